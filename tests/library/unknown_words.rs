//! Unknown words never win a ranking.

use tallygram::*;

use crate::common::{Dice, assert_near, sample_parts};
use crate::support::*;

fn random_letters(lines: usize) -> Vec<String> {
    let mut dice = Dice::new(1);
    let mut word = || String::from_iter((0..7).map(|_| char::from(b'a' + dice.below(26) as u8)));
    (0..lines).map(|line| Vec::from_iter((0..3 + line % 12).map(|_| word())).join(" ")).collect()
}

fn ranks(model: &Model, lines: &[impl AsRef<str> + Sync]) -> Vec<f64> {
    Scorer::par_perplexities(model, lines).unwrap().into_iter().map(Option::unwrap).collect()
}

/// Counts in which UNK stands for a class of words, in each way that it can.
fn counts_with_a_class(text: &str) -> [Counts; 4] {
    let counts = count(text, 3);
    let listed = Vocabulary::open(counts.vocabulary().tokens().take(400)).unwrap();
    let mut counter = SparseCounter::with_vocabulary(3, listed).unwrap();
    counter.add_text(text).unwrap();
    [
        counts.cut_vocabulary(2, None).unwrap(),
        counts.cut_vocabulary(0, Some(300)).unwrap(),
        counter.finish().unwrap(),
        count(&text.replace(" the ", " <unk> "), 3),
    ]
}

#[test]
fn random_letters_rank_below_nine_real_lines_in_ten() {
    let (text, test) = sample_parts();
    let gibberish = random_letters(50);
    for counts in counts_with_a_class(&text).into_iter().chain([count(&text, 3)]) {
        for method in Method::ALL {
            let model: Model = method.model(&counts);
            // MLE finds nearly every new line impossible, so it is asked about those that are not.
            let real = if method == Method::Mle { &text } else { &test };
            let mut real = ranks(&model, &Vec::from_iter(real.lines()));
            real.retain(|rank| rank.is_finite() || method != Method::Mle);
            let best = ranks(&model, &gibberish).into_iter().fold(f64::INFINITY, f64::min);
            let better = real.iter().filter(|&&real| real < best).count();
            assert!(better > 100 && 10 * better >= 9 * real.len(), "{method:?}: {better}");
        }
    }
}

#[test]
fn an_unknown_word_is_as_likely_as_the_rarest_known_one_and_a_written_unk_pays_nothing() {
    // Unigrams by MLE: a 2/8, UNK 5/8 and EOS 1/8.
    let counts = count("a a v w x y z", 1).cut_vocabulary(2, None).unwrap();
    let model: Model = Method::Mle.model(&counts);
    assert_near(model.unknown_penalty(), (2.0f64 / 5.0).ln(), 1e-6);
    let [known, unknown, class] = ranks(&model, &["a", "q", "<unk>"])[..] else { panic!() };
    assert_near(unknown, known, 1e-5);
    assert_near(class, (8.0f64 * 8.0 / 5.0).sqrt(), 1e-5);
    assert_near(perplexity(&model, "q"), class, 1e-9);

    let filter = Filter::default().annotate(true);
    let annotated = written(|output| filter.run(&model, Input::from_text("q"), output).map(drop));
    assert_eq!(annotated, format!("{unknown}\tq").as_bytes());
}

#[test]
fn a_model_that_knows_all_its_text_pays_no_penalty() {
    let counts = count(&sample_parts().0, 3);
    for method in Method::ALL.into_iter().filter(|method| method.backs_off()) {
        assert_eq!(method.model::<str, f32>(&counts).unknown_penalty(), 0.0, "{method:?}");
    }
}

#[test]
fn a_model_gains_no_weight_in_a_mix_by_not_knowing_words() {
    let (text, test) = sample_parts();
    let town = train(&text, 3);
    let tiny = train("hello world", 3);
    let mixture = Mixture::of(&town).and(&tiny).unwrap();
    let held_out = encode(mixture.vocabulary(), &test);
    assert!(mixture.tune(&held_out).unwrap().weights()[1] < 0.005);
}

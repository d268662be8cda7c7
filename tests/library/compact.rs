//! The compact layout is small and nearly exact.

use tallygram::*;

use crate::common::{SAMPLE, assert_near, babble, sample_parts};
use crate::support::{LAYOUTS, Method, count, encode, head, perplexity, scores, written};

#[test]
fn quantising_moves_perplexity_by_less_than_a_fifth_of_a_percent() {
    let (text, test) = sample_parts();
    let counts = count(&text, 4);
    for method in &Method::ALL[1..] {
        let estimate: Estimate = method.estimate(&counts);
        let [exact, compact] =
            LAYOUTS.map(|layout| perplexity(&estimate.pack(layout).unwrap(), &test));
        assert_near(compact / exact, 1.0, 0.002);
    }
}

#[test]
fn a_compact_file_is_under_half_the_size_and_loses_no_ngram() {
    let text = babble(1, 5000, 1500);
    let estimate: Estimate = Method::KneserNey.estimate(&count(&text, 4));
    let [fast, compact] = LAYOUTS.map(|layout| estimate.pack(layout).unwrap());
    let size = |model: &Model| written(|output| model.save(output)).len();
    assert!(2 * size(&compact) < size(&fast));
    let ids = encode(fast.vocabulary(), &(text + &babble(2, 1000, 1600)));
    let orders = |model| Vec::from_iter(scores(model, &ids).into_iter().map(Score::order));
    assert!(orders(&compact) == orders(&fast));
}

#[test]
fn quantising_keeps_zero_and_undefined_apart() {
    let estimate: Estimate = Method::Mle.estimate(&count(&head(SAMPLE, 500), 3));
    let [fast, compact] = LAYOUTS.map(|layout| {
        let model = estimate.pack(layout).unwrap();
        let scores = scores(&model, &encode(model.vocabulary(), SAMPLE));
        Vec::from_iter(scores.into_iter().map(|score| score.prob().map(|prob| prob > 0.0)))
    });
    assert!(fast == compact);
    assert!([None, Some(false), Some(true)].iter().all(|kind| compact.contains(kind)));
}

//! The exact mixture, and the back-off model that stands for it.

use tallygram::*;

use crate::common::{assert_all_near, assert_near, sample_parts};
use crate::support::*;

/// Models of two domains, of different orders and vocabularies, and held-out text from both.
fn domains() -> (Model, Model, String) {
    let (town, town_test) = sample_parts();
    let harbour = case("corpus/clean.txt");
    let harbour_test = head(&case("arpa/probe.txt"), 3);
    (train(&town, 3), train(&harbour, 2), head(&town_test, 12) + &harbour_test.repeat(3))
}

fn mix(models: &[&Model], weights: &[f64]) -> Model {
    Model::mix(models, weights).unwrap().into_model().unwrap()
}

#[test]
fn a_word_that_one_model_lacks_has_probability_zero_there() {
    // Add-one unigrams: each model gives its own word and EOS 2/5, and UNK 1/5.
    let [rain, sun] = ["rain", "sun"].map(|text| Method::AddAlpha.model(&count(text, 1)));
    let exact = Mixture::of(&rain).and(&sun).unwrap().with_weights([0.75, 0.25]).unwrap();
    let merged = mix(&[&rain, &sun], &[0.75, 0.25]);
    for row in [exact.distribution(&exact.start()), merged.distribution(&merged.start())] {
        // BOS, EOS, UNK, rain and sun.
        assert_all_near(&row.unwrap().mapv(f64::from).to_vec(), &[0.0, 0.4, 0.2, 0.3, 0.1], 1e-6);
    }
}

#[test]
fn mixes_of_different_orders_and_vocabularies_obey_the_laws() {
    let (town, harbour, _) = domains();
    let text = head(&case("arpa/probe.txt"), 4);
    let katz: Model = Method::Katz.model(&count(&text, 10));
    assert_lawful(&mix(&[&town, &harbour, &katz], &[0.5, 0.3, 0.2]), &text);
    let dense = DenseModel::new(&harbour).unwrap();
    let mle: Model = Method::Mle.model(&count(&text, 2));
    assert_lawful(&Mixture::of(&katz).and(&dense).unwrap().and(&mle).unwrap(), &text);
}

#[test]
fn an_ngram_that_a_part_lists_has_its_exact_mixed_probability() {
    let (town, harbour, _) = domains();
    let exact = Mixture::of(&town).and(&harbour).unwrap().with_weights([0.3, 0.7]).unwrap();
    // Every trigram of this text is listed by the first part.
    let text = head(&sample_parts().0, 50);
    let merged = mix(&[&town, &harbour], &[0.3, 0.7]);
    assert_all_near(&totals(&merged, &text), &totals(&exact, &text), 1e-4);
}

#[test]
fn mixing_a_model_with_itself_or_with_a_weight_of_zero_changes_no_score() {
    let (town, harbour, text) = domains();
    for same in [mix(&[&town, &town], &[0.4, 0.6]), mix(&[&town, &harbour], &[1.0, 0.0])] {
        assert_all_near(&totals(&same, &text), &totals(&town, &text), 1e-4);
    }
}

#[test]
fn a_tuned_mix_beats_its_parts_and_is_within_two_percent_of_the_exact_mixture() {
    let (town, harbour, text) = domains();
    let mixture = || Mixture::of(&town).and(&harbour).unwrap();
    let exact = mixture().tune(&encode(mixture().vocabulary(), &text)).unwrap();
    let best = perplexity(&exact, &text);
    let weight = exact.weights()[0];
    let known = |mixture: &Mixture| evaluate(mixture, &text).perplexity_excluding_oov().unwrap();
    for other in [weight - 0.02, weight + 0.02] {
        assert!(known(&exact) < known(&mixture().with_weights([other, 1.0 - other]).unwrap()));
    }
    let merged = perplexity(&mix(&[&town, &harbour], exact.weights()), &text);
    assert!(merged < perplexity(&town, &text) && merged < perplexity(&harbour, &text));
    assert_near(merged / best, 1.0, 0.02);
}

#[test]
fn bad_weights_different_tokenizers_and_mle_are_refused() {
    let model = train("a b", 2);
    for weights in [&[0.5, 0.6][..], &[1.5, -0.5], &[1.0], &[f64::NAN, 1.0]] {
        assert_refused(Model::mix(&[&model, &model], weights), &["weights"]);
        assert_refused(
            Mixture::of(&model).and(&model).unwrap().with_weights(weights),
            &["weights"],
        );
    }
    let bytes = Method::KneserNey.model(&count_with(Tokenizer::bytes(), "a b", 2));
    assert_refused(Model::mix(&[&model, &bytes], &[0.5, 0.5]), &["different tokenizers"]);
    assert_refused(Mixture::of(&model).and(&bytes), &["different tokenizers"]);
    assert_refused(
        Model::mix(&[&model, &Method::Mle.model(&count("a", 2))], &[0.5, 0.5]),
        &["MLE"],
    );
    assert_refused(Mixture::of(&model).tune(&[]), &["held-out"]);
}

#[test]
fn a_model_with_almost_nothing_left_for_unseen_words_is_itself_when_mixed_with_itself() {
    let (text, test) = sample_parts();
    let counts = count_with(Tokenizer::characters(), &text.repeat(20), 10);
    for method in Method::ALL.into_iter().filter(|&method| method != Method::Mle) {
        for layout in LAYOUTS {
            let model: Model = method.estimate(&counts).pack(layout).unwrap();
            let same = mix(&[&model, &model], &[0.3, 0.7]);
            assert_all_near(&totals(&same, &test), &totals(&model, &test), 1e-4);
        }
    }
}

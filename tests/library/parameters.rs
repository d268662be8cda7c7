//! Parameters of smoothers: given, fitted, fallen back and refused.

use tallygram::*;

use crate::common::{SAMPLE, assert_near, sample_parts};
use crate::support::{Method, assert_refused, count, encode, perplexity};

/// Unigram counts: a 3, b 2, EOS 2 and UNK 0. After a: a 1 and b 2.
fn b_after_a(smoother: &dyn Smoother<str, f64>) -> f64 {
    count("a a b\na b", 2).estimate(smoother).unwrap().prob(["a"], "b").unwrap()
}

#[test]
fn interpolation_weights_are_given_from_unigrams_up() {
    let unigram = 0.6 * 2.0 / 7.0 + 0.4 / 4.0;
    let smoother = Interpolated::new([0.6, 0.9]).unwrap();
    assert_near(b_after_a(&smoother), 0.9 * 2.0 / 3.0 + 0.1 * unigram, 1e-12);
}

#[test]
fn a_given_absolute_discount_applies_at_every_order() {
    let unigram = (2.0 - 0.25 + 0.25 * 3.0 / 4.0) / 7.0;
    let smoother = AbsoluteDiscount::with_discount(0.25).unwrap();
    assert_near(b_after_a(&smoother), (2.0 - 0.25 + 0.25 * 2.0 * unigram) / 3.0, 1e-12);
}

#[test]
fn given_kneser_ney_discounts_apply_by_count() {
    // Continuation counts: a 2, b 1 and EOS 1.
    let unigram = (1.0 - 0.25 + (0.75 + 0.25 + 0.25) / 4.0) / 4.0;
    let smoother = KneserNey::with_discounts([0.25, 0.75, 1.0]).unwrap();
    assert_near(b_after_a(&smoother), (2.0 - 0.75 + (0.25 + 0.75) * unigram) / 3.0, 1e-12);
}

#[test]
fn katz_discounts_by_good_turing_up_to_its_threshold() {
    // With EOS, n1 = 12, n2 = 3 and n3 = 1 in 21 tokens. A = 3/12, d(1) = (6/12 − A) / (1 − A) = 1/3,
    // and d(2) = (3/6 − A) / (1 − A) = 1/3. The count 3 is kept whole, and the 17 outcomes share n1 / 21.
    let counts = count("a b c d e f g h i j k p p q q r r z z z", 1);
    let model: Model<str, f64> = counts.estimate(&Katz::with_threshold(2).unwrap()).unwrap();
    for (word, kept) in [("a", 1.0 / 3.0), ("p", 2.0 / 3.0), ("z", 3.0), ("unknown", 0.0)] {
        assert_near(model.prob([""; 0], word).unwrap(), (kept + 12.0 / 17.0) / 21.0, 1e-12);
    }
    assert!(model.notices().is_empty());
}

#[test]
fn kneser_ney_falls_back_only_at_the_orders_that_need_it_and_says_so() {
    let estimate = |text: &str| Method::KneserNey.estimate::<str, f32>(&count(text, 3));
    assert!(estimate(SAMPLE).notices().is_empty());
    // Doubling leaves no trigram that occurs once, but changes no continuation count.
    let doubled = estimate(&SAMPLE.repeat(2));
    assert_eq!(doubled.notices().len(), 1);
    assert!(doubled.notices()[0].starts_with("at order 3 "), "{:?}", doubled.notices());
}

#[test]
fn fitted_parameters_beat_their_neighbours_on_the_held_out_text() {
    let (train, held_out) = sample_parts();
    let counts = count(&train, 3);
    let ids = encode(counts.vocabulary(), &held_out);
    for order in 1..=3 {
        let measure = |smoother: &dyn Smoother<str, f64>| {
            let estimate = counts.estimator().order(order).run(smoother).unwrap();
            perplexity(&estimate.into_model().unwrap(), &held_out)
        };
        let alpha = AddAlpha::fit(&counts, order, &ids).unwrap();
        let weights = Interpolated::fit(&counts, order, &ids).unwrap();
        for factor in [0.97, 1.03] {
            assert!(measure(&alpha) < measure(&AddAlpha::new(alpha.alpha() * factor).unwrap()));
            for at in 0..order {
                let mut other = weights.weights().to_vec();
                other[at] = (other[at] * factor).min(1.0);
                assert!(measure(&weights) < measure(&Interpolated::new(other).unwrap()));
            }
        }
    }
}

#[test]
fn a_bad_parameter_is_refused_by_name() {
    let counts = count("a b", 3);
    assert_refused(Interpolated::new([]), &["weights"]);
    assert_refused(Interpolated::new([0.5, 1.5]), &["weights"]);
    assert_refused(Interpolated::new([f64::NAN]), &["weights"]);
    assert_refused(counts.estimate::<f32>(&Interpolated::new([0.5; 2]).unwrap()), &["weights"]);
    assert_refused(KneserNey::with_discounts([0.5, 2.5, 1.0]), &["discounts"]);
    assert_refused(AbsoluteDiscount::with_discount(0.0), &["discount"]);
    assert_refused(Katz::with_threshold(1), &["threshold"]);
    assert_refused(AddAlpha::fit(&counts, 3, &[]), &["held-out"]);
    assert_refused(Interpolated::fit(&counts, 3, &[]), &["held-out"]);
    assert_refused(counts.estimator().order(4).run::<f32>(&Mle), &["order"]);
    assert_refused(counts.estimator().order(0).run::<f32>(&Mle), &["order"]);
    assert_refused(SparseCounter::<str>::new(0), &["order"]);
    assert_refused(SparseCounter::<str>::new(MAX_ORDER + 1), &["order"]);
}

#[test]
fn a_discount_of_exactly_zero_falls_back() {
    // With EOS, n1 = 25, n2 = 15 and n3 = 22. So D(2) = 2 − 3·(25/55)·22/15 = 0.
    let counts = [(24, 1), (15, 2), (22, 3)].into_iter().flat_map(|(n, count)| vec![count; n]);
    let text = String::from_iter(counts.zip(0..).map(|(count, n)| format!("w{n} ").repeat(count)));
    assert_eq!(Method::KneserNey.estimate::<str, f64>(&count(&text, 1)).notices().len(), 1);
}

//! Splits, and the comparison of smoothers on one.

use tallygram::compare::Comparison;
use tallygram::*;

use crate::common::{assert_near, sample_parts};
use crate::support::{assert_refused, perplexity, train};

#[test]
fn a_split_puts_each_document_in_one_part_in_order() {
    let Parts { train, validation, test } = Split::new().validation(0.1).apply(0..200).unwrap();
    assert_eq!([train.len(), validation.len(), test.len()], [130, 20, 50]);
    assert!(train.is_sorted() && validation.is_sorted() && test.is_sorted());
    let mut all = [train, validation, test].concat();
    all.sort();
    assert_eq!(all, Vec::from_iter(0..200));
}

#[test]
fn one_seed_gives_one_split() {
    let test = |seed| Split::new().seed(seed).apply(0..20).unwrap().test;
    assert_eq!(test(7), [0, 1, 6, 13, 17]);
    assert_ne!(test(8), test(7));
}

#[test]
fn a_bad_ratio_or_too_few_documents_are_refused() {
    for share in [-0.1, 1.0, f64::NAN] {
        assert_refused(Split::new().test(share).apply(0..100), &["ratio"]);
    }
    assert_refused(Split::new().apply(0..1), &["too small to split"]);
}

#[test]
fn the_comparison_gives_the_figures_of_models_trained_alone() {
    let (text, test) = sample_parts();
    let [train_lines, test_lines] = [&text, &test].map(|text| Vec::from_iter(text.lines()));
    let rows = Comparison::new().run(&train_lines, &test_lines).unwrap();
    assert_eq!(rows.len(), 9 * 3);
    let row = |name, order| rows.iter().find(|r| r.smoother == name && r.order == order).unwrap();
    let figure = |name, order| row(name, order).metrics.perplexity().unwrap();
    for order in 1..=3 {
        assert_near(figure("kneser-ney", order), perplexity(&train(&text, order), &test), 1e-3);
    }
    let worse_to_better = ["mle", "add-one", "add-alpha", "witten-bell", "kneser-ney"];
    assert!(worse_to_better.is_sorted_by(|a, b| figure(a, 3) > figure(b, 3)));
    // An unseen unigram is an unknown word: 142 of the 2544 tokens.
    assert_near(row("mle", 1).unseen_ngrams, 142.0 / 2544.0, 1e-12);
    let mle = &row("mle", 3).metrics;
    let impossible = (mle.zero_probability() + mle.undefined()) as f64;
    assert_near(row("mle", 3).unseen_ngrams, impossible / 2544.0, 1e-12);
}

//! Perplexity and its relatives.

use std::f64::consts::LN_2;

use tallygram::metrics::{entropy, kl_divergence};
use tallygram::ndarray::array;
use tallygram::*;

use crate::common::{assert_near, sample_parts};
use crate::support::{Method, assert_refused, count, encode, evaluate, train};

#[test]
fn every_figure_has_its_own_denominator() {
    // Add-one unigrams: a 4/8, EOS 2/8, b and UNK 1/8 each with b never counted.
    let vocabulary = Vocabulary::open(["a", "b"]).unwrap();
    let mut counter = SparseCounter::with_vocabulary(1, vocabulary).unwrap();
    counter.add_text("a a a").unwrap();
    let model: Model<str, f64> = Method::AddAlpha.model(&counter.finish().unwrap());
    // The lines cost 1 + 2 bits and 3 + 3 + 2 bits. With line ends they have 5 words and 8 bytes.
    let metrics = evaluate(&model, "a\n\nb xyz\n");
    assert_eq!((metrics.lines(), metrics.tokens(), metrics.oov()), (2, 5, 1));
    for (figure, expected) in [
        (metrics.total_nll(), 11.0 * LN_2),
        (metrics.nll(), 11.0 / 5.0 * LN_2),
        (metrics.nll_per_line(), 11.0 / 2.0 * LN_2),
        (metrics.mean_line_nll(), (3.0 / 2.0 + 8.0 / 3.0) / 2.0 * LN_2),
        (metrics.perplexity(), f64::exp2(11.0 / 5.0)),
        (metrics.perplexity_excluding_oov(), f64::exp2(8.0 / 4.0)),
        (metrics.mean_line_perplexity(), (f64::exp2(3.0 / 2.0) + f64::exp2(8.0 / 3.0)) / 2.0),
        (metrics.perplexity_per_word(), f64::exp2(11.0 / 5.0)),
        (metrics.bits_per_byte(), 11.0 / 8.0),
    ] {
        assert_near(figure.unwrap(), expected, 1e-12);
    }
}

#[test]
fn words_and_bytes_are_the_same_for_every_tokenizer() {
    for tokenizer in [Tokenizer::words(), Tokenizer::characters(), Tokenizer::bytes()] {
        let counts = crate::support::count_with(tokenizer, "oui, café", 2);
        // Two words and ten bytes, and a line end.
        let metrics = evaluate(&Method::WittenBell.model::<str, f64>(&counts), "oui, café");
        let nll = metrics.total_nll().unwrap();
        assert_near(metrics.perplexity_per_word().unwrap(), (nll / 3.0).exp(), 1e-6);
        assert_near(metrics.bits_per_byte().unwrap(), nll / LN_2 / 11.0, 1e-12);
    }
}

#[test]
fn zero_and_undefined_tokens_are_counted_apart() {
    // `x` is impossible after `a`, and then `b` has no distribution.
    let model: Model = Method::Mle.model(&count("a b", 2));
    let metrics = evaluate(&model, "a x b");
    assert_eq!((metrics.oov(), metrics.zero_probability(), metrics.undefined()), (1, 1, 1));
    assert_eq!(metrics.perplexity(), Some(f64::INFINITY));
    assert_eq!(metrics.perplexity_excluding_oov(), None);
}

#[test]
fn no_text_has_no_figures() {
    assert!(Metrics::new().figures().iter().all(|(_, figure)| figure.is_none()));
}

#[test]
fn merged_parts_equal_the_whole() {
    let (text, test) = sample_parts();
    let model = train(&text, 3);
    let mut merged = Metrics::new();
    let mut batch = Metrics::new();
    for line in test.lines() {
        let mut part = Metrics::new();
        part.add(&model, line.split(' '));
        merged.merge(&part);
    }
    batch.add_batch(&model, &encode(model.vocabulary(), &test));
    for whole in [batch, evaluate(&model, &test)] {
        assert_eq!(merged.counts(), whole.counts());
        for figure in [Metrics::perplexity, Metrics::mean_line_perplexity] {
            assert_near(figure(&merged).unwrap(), figure(&whole).unwrap(), 1e-9);
        }
    }
}

#[test]
fn a_floor_must_be_a_probability() {
    for floor in [0.0, 1.0, -0.1, f64::NAN] {
        assert_refused(Metrics::with_floor(floor), &["floor"]);
    }
}

#[test]
fn entropy_and_divergence_are_in_nats() {
    let p = array![0.5, 0.5, 0.0];
    let q = array![0.25, 0.25, 0.5];
    assert_near(entropy(&p), LN_2, 1e-12);
    assert_near(entropy(&q), 1.5 * LN_2, 1e-12);
    assert_near(kl_divergence(&p, &q).unwrap(), LN_2, 1e-12);
    assert_eq!(kl_divergence(&q, &p).unwrap(), f64::INFINITY);
    assert_refused(kl_divergence(&p, &array![1.0]), &["lengths"]);
}

#[test]
fn figures_per_byte_and_word_need_every_line_to_be_text() {
    let model = crate::support::train("a b", 2);
    let mut metrics = Metrics::of_text(&model, Input::from_text("a b")).unwrap();
    assert!(metrics.bits_per_byte().is_some() && metrics.perplexity_per_word().is_some());
    metrics.add(&model, ["b", "a"]);
    assert_eq!((metrics.bits_per_byte(), metrics.perplexity_per_word()), (None, None));
}

//! Kneser-Ney gives the figures of KenLM's `lmplz` and `query`. They were taken by training on the
//! sample without every fourth line, and querying those lines.

use tallygram::*;

use crate::common::{assert_all_near, sample_parts};
use crate::support::{arpa_text, count, evaluate, head, totals, train};

/// `perplexities` are with and without unknown words.
#[track_caller]
fn assert_figures(prune: &[u64], ngrams: &[usize], perplexities: [f64; 2], unknown: u64) {
    let (text, test) = sample_parts();
    let counts = count(&text, ngrams.len());
    let estimate = counts.estimator().prune(prune).run(&KneserNey::new()).unwrap();
    let model: Model = estimate.into_model().unwrap();
    let metrics = evaluate(&model, &test);
    assert_eq!((model.ngrams(), metrics.tokens(), metrics.oov()), (ngrams, 2544, unknown));
    let found = [metrics.perplexity().unwrap(), metrics.perplexity_excluding_oov().unwrap()];
    assert_all_near(&found, &perplexities, 1e-4 * perplexities[1]);
}

#[test]
fn ngram_counts_and_perplexities_are_those_of_lmplz() {
    assert_figures(&[], &[1066, 3624], [52.234781, 39.132980], 142);
    assert_figures(&[], &[1066, 3624, 5356], [47.326420, 35.126162], 142);
    assert_figures(&[], &[1066, 3624, 5356, 5610], [46.644319, 34.568548], 142);
    assert_figures(&[], &[1066, 3624, 5356, 5610, 5286], [46.627661, 34.561166], 142);
}

#[test]
fn count_pruning_gives_what_lmplz_gives() {
    assert_figures(&[0, 1, 1], &[1066, 926, 730], [56.317830, 42.787232], 142);
    assert_figures(&[0, 0, 1], &[1066, 3624, 730, 324], [48.600408, 36.276085], 142);
    assert_figures(&[1, 1, 2], &[622, 926, 319], [51.416617, 31.480281], 280);
}

#[test]
fn line_scores_are_those_of_query() {
    let (text, test) = sample_parts();
    let expected = [-12.7085, -17.436234, -13.914934, -14.277044, -8.714729];
    assert_all_near(&totals(&train(&text, 3), &head(&test, 5)), &expected, 1e-4);
}

#[test]
fn arpa_entries_are_those_of_lmplz() {
    let arpa = arpa_text(&train(&sample_parts().0, 3));
    for (ngram, expected) in [
        ("<unk>", &[-3.5511441, 0.0][..]),
        ("</s>", &[-3.3659837, 0.0]),
        ("the", &[-1.3305413, -0.28534704]),
        (".", &[-1.096347, -2.2270756]),
        ("<s> the", &[-0.37589782, -0.274247]),
        ("of the", &[-0.44398052, -0.20669433]),
        ("in the morning", &[-1.4746983]),
        ("<s> the train", &[-1.5038303]),
    ] {
        let line = arpa.lines().find(|line| line.split('\t').nth(1) == Some(ngram)).unwrap();
        let weights = Vec::from_iter(line.split('\t').step_by(2).map(|text| text.parse().unwrap()));
        assert_all_near(&weights, expected, 1e-4);
    }
}

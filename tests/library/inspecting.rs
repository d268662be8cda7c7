//! Tables and explanations.

use tallygram::inspect::{Arithmetic, Explanation, Formula, Selection, Table};
use tallygram::*;

use crate::common::{SAMPLE, assert_mentions, assert_near, babble};
use crate::support::{Method, assert_refused, count, count_with, head, totals};

/// What a reader gets by working out the formula that is shown.
fn on_paper(order: &Arithmetic) -> f64 {
    let &Arithmetic { count, discount, reserve, total, lower, .. } = order;
    match order.formula {
        Formula::Interpolated => (count - discount + reserve * lower) / total,
        Formula::Discounted => (count - discount) / total,
        Formula::BackedOff { left } => reserve / total * lower / left,
        _ => lower,
    }
}

#[test]
fn the_figures_that_are_shown_give_the_probability_for_every_smoother_and_kind_of_counts() {
    let whole = count(&babble(1, 150, 12), 4);
    let frequent =
        whole.entries().filter(|(ngram, count)| ngram.len() == 1 || *count > Weight::ONE);
    let cut_off = Counts::from_entries(whole.vocabulary().clone(), 4, frequent).unwrap();
    let text = babble(2, 6, 16);
    for counts in [whole.without_markers().unwrap(), cut_off, whole] {
        for method in Method::ALL {
            let explanation =
                Explanation::from_counts(&counts, 3, &method.smoother(), &text).unwrap();
            for token in explanation.tokens.iter().filter(|token| token.prob.is_some()) {
                let prob = token.prob.unwrap();
                let factors = token.attempts.iter().map(|attempt| attempt.factor);
                assert_near(factors.product(), if method.backs_off() { prob } else { 1.0 }, 1e-6);
                assert_near(token.arithmetic.last().unwrap().prob, prob, 1e-6);
                token
                    .arithmetic
                    .iter()
                    .for_each(|order| assert_near(on_paper(order), order.prob, 1e-6));
            }
            if method != Method::Mle {
                let estimate: Estimate =
                    counts.estimator().order(3).run(&method.smoother()).unwrap();
                let total = totals(&estimate.into_model().unwrap(), &text).iter().sum();
                assert_near(explanation.log10_prob.unwrap(), total, 1e-9);
            }
        }
    }
}

#[test]
fn an_explanation_says_what_is_undefined_or_outside_a_closed_vocabulary() {
    let mut counter = SparseCounter::closed(2).unwrap();
    counter.add_text("a b").unwrap();
    let text =
        Explanation::from_counts(&counter.finish().unwrap(), 2, &Mle, "x b").unwrap().to_string();
    assert_mentions(&text, &["P(x | <s>) = 0, as a word outside", "P(b | <unk>) is undefined"]);
}

#[test]
fn a_large_table_has_the_most_frequent_tokens_and_contexts() {
    let counts = count(SAMPLE, 3);
    let table = |order, selection| {
        let estimate: Estimate = counts.estimator().order(order).run(&WittenBell).unwrap();
        Table::new(&counts, &estimate.into_model().unwrap(), &selection)
    };
    let bigrams = table(2, Selection::Default).unwrap();
    assert_eq!(
        (bigrams.probs.dim(), &bigrams.tokens[..3]),
        ((10, 10), &["the", "</s>", "."].map(String::from)[..])
    );
    assert_eq!(
        table(3, Selection::Top(3)).unwrap().contexts,
        [&["<s>"][..], &["<s>", "the"], &["in", "the"]]
    );
    assert_eq!(table(1, Selection::Top(1)).unwrap().totals[0], counts.transitions() as f64);

    let chosen = |tokens: &str| Selection::Tokens(tokens.split(' ').map(String::from).collect());
    let river = table(3, chosen("the river is")).unwrap();
    assert_eq!(
        (&river.contexts[0][..], river.counts[[0, 2]]),
        (&["the", "river"].map(String::from)[..], 9.0)
    );
    assert_refused(table(2, chosen("the zork")), &["'zork' is not in the vocabulary"]);
    assert_refused(table(2, Selection::Top(301)), &["too large to print", "300"]);
    let other = count(&head(SAMPLE, 9), 3).model(&Mle).unwrap();
    assert_refused(Table::new(&counts, &other, &Selection::Default), &["not made from these"]);
}

#[test]
fn tokens_stay_text_in_columns_in_html_and_in_svg() {
    let counts = count("<b>&amp; \u{1}\u{ffff} 中文", 2);
    let model = counts.model(&WittenBell).unwrap();
    let table = Table::new(&counts, &model, &Selection::Default).unwrap();
    let explanation = Explanation::new(&model, "<b>&amp; \u{1}\u{ffff}").unwrap();
    for markup in [table.html(), table.heat_map(), explanation.html()] {
        assert!(markup.contains("&lt;b&gt;&amp;amp;") && !markup.contains(['\u{1}', '\u{ffff}']));
    }

    let counts = count_with(Tokenizer::characters(), "中 a", 2);
    let text =
        Table::new(&counts, &counts.model(&Mle).unwrap(), &Selection::Default).unwrap().to_string();
    assert_mentions(
        &text,
        &["  </s>  <unk>  中  ␠  a  total\n", "  中        0      0   0  1  0      1\n"],
    );
}

#[test]
fn a_model_of_add_alpha_does_not_pass_off_its_uniform_base_as_unigrams() {
    let model = count("a a b", 2).model(&AddAlpha::default()).unwrap();
    let text = Explanation::new(&model, "b").unwrap().to_string();
    assert_mentions(&text, &["P(b | <s>) = 0.8 × 0.25 = 0.2", "every outcome has 1 / V = 0.25"]);
}

#[test]
fn after_a_cut_off_a_row_has_the_total_that_it_is_divided_by() {
    let mut counter = SparseCounter::<str>::new(2).unwrap();
    counter.read_text_counts(Input::from_text("a 10\n</s> 6\na </s> 6")).unwrap();
    let counts = counter.finish().unwrap();
    let table = Table::new(&counts, &counts.model(&Mle).unwrap(), &Selection::Default).unwrap();
    assert_eq!(table.totals.last(), Some(&10.0));
}

//! The fitted smoother.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use tallygram::tasks::{self, Counting, Smoothing, Training};
use tallygram::*;

use crate::common::{Folder, SAMPLE, assert_all_near, assert_near, babble, fixture, sample_parts};
use crate::support::{
    assert_refused, count, encode, evaluate, head, listing, perplexity, totals, train, written,
};

fn holding_out(tokenizer: Tokenizer, text: &str, order: usize, workspace: Workspace) -> Counts {
    let counter = SparseCounter::new(order).unwrap().tokenizer(tokenizer);
    let mut counter = counter.workspace(workspace).holding_out();
    counter.read(Input::from_text(text)).unwrap();
    counter.finish().unwrap()
}

fn words(text: &str, order: usize) -> Counts {
    holding_out(Tokenizer::whitespace(), text, order, Workspace::default())
}

fn fit(text: &str, order: usize) -> Fitted {
    Fitted::cross_validate(&words(text, order), order).unwrap()
}

/// The formula as the manual gives it, on a map of n-grams, in 64 bits and one probability at a time.
struct Oracle {
    raw: BTreeMap<Vec<Id>, f64>,
    unigrams: Model<str, f64>,
    parameters: Value,
}

impl Oracle {
    fn raw(&self, ngram: &[Id]) -> f64 {
        self.raw.get(ngram).copied().unwrap_or(0.0)
    }

    fn count(&self, ngram: &[Id]) -> f64 {
        if ngram.len() == self.unigrams.order() || ngram[0] == BOS {
            return self.raw(ngram);
        }
        self.raw.keys().filter(|longer| longer[1..] == *ngram).count() as f64
    }

    fn prob(&self, context: &[Id], id: Id) -> f64 {
        let Some(shorter) = context.get(1..) else {
            let prob = |id| self.unigrams.step(&self.unigrams.no_context(), id).0.prob().unwrap();
            let unk = self.unigrams.vocabulary().unk();
            let extra = f64::min(
                (self.parameters["unseen_factor"].as_f64().unwrap() - 1.0) * prob(unk),
                0.002,
            );
            return (prob(id) + if id == unk { extra } else { 0.0 }) / (1.0 + extra);
        };
        let with = |id: Id| [context, &[id]].concat();
        let successors = Vec::from_iter(
            self.unigrams.vocabulary().outcomes().filter(|&id| self.raw(&with(id)) > 0.0),
        );
        if successors.is_empty() {
            return self.prob(shorter, id);
        }
        let terms = |id: Id| {
            let c = self.count(&with(id));
            let r = self.raw(&with(id));
            let q = self.prob(shorter, id);
            let beyond = f64::max(c - 3.0, 0.0);
            let [once, twice, often, echo] =
                [c == 1.0, c == 2.0, c >= 3.0, c == 1.0 && r > 1.0].map(f64::from);
            let repeats = (r - c).ln_1p();
            let by_count = [once, twice, often, beyond, beyond.sqrt(), r - c, repeats, echo];
            let by_lower =
                [q, q.sqrt(), once * q.powf(0.25), (c - 1.0) * q.sqrt(), repeats * q.sqrt()];
            [&by_count[..], &by_lower].concat()
        };
        let all = Vec::from_iter(successors.iter().map(|&id| terms(id)));
        let sum = |term: usize| all.iter().map(|terms| terms[term]).sum::<f64>();
        let rarity = |id: &Id| 20.0 / (1.0 + self.raw(&[*id])).sqrt();
        let distinct = successors.len() as f64;
        let total: f64 = successors.iter().map(|&id| self.count(&with(id))).sum();
        let sizes = [
            ("total", total),
            ("distinct", distinct),
            ("n1", 1.0 + sum(0)),
            ("n2", 1.0 + sum(1)),
            ("n3", 1.0 + sum(2)),
            ("repeats", 1.0 + sum(5)),
            ("log_repeats", 1.0 + sum(6)),
            ("echoes", 1.0 + sum(7)),
            ("covered", sum(8)),
            ("uncovered", f64::max(1.0 - sum(8), 1e-4)),
            ("roots", sum(9)),
            ("mean_root", (sum(9) + sum(11)) / total),
            ("single_root", (0.05 + sum(10)) / (0.2 + sum(0))),
            ("first_rarity", rarity(&context[0])),
            ("last_rarity", rarity(&context[context.len() - 1])),
            ("successor_rarity", successors.iter().map(rarity).sum::<f64>() / distinct),
        ];
        let flags = [
            ("one_successor", distinct == 1.0),
            ("one_count", total == 1.0),
            ("starts_document", context[0] == BOS),
            ("constant", true),
        ];
        let logs = sizes.map(|(name, size)| (name, 0.3 * size.ln()));
        let features = [&logs[..], &flags.map(|(name, flag)| (name, flag.into()))].concat();

        let order = &self.parameters["orders"][context.len() - 1];
        let number = |value: &Value| value.as_f64().unwrap();
        let a = |j: usize| {
            features
                .iter()
                .map(|(name, x)| x * number(&order["weights"][name][j]))
                .sum::<f64>()
                .exp()
        };
        let discounted: f64 = (0..3).map(|j| number(&order["discounts"][j]) * sum(j)).sum();
        let reserved = a(13) * discounted + a(14) + a(15) * sum(4);
        let kept = |terms: &Vec<f64>| (0..13).map(|j| a(j) * terms[j]).sum::<f64>();
        let own = successors.binary_search(&id).map_or(0.0, |at| kept(&all[at]));
        (own + reserved * self.prob(shorter, id)) / (all.iter().map(kept).sum::<f64>() + reserved)
    }
}

#[test]
fn the_model_is_what_the_formula_says() {
    let fitted = fit(SAMPLE, 3);
    let counts = count(&babble(1, 40, 7), 3);
    let oracle = Oracle {
        raw: counts.entries().map(|(ngram, count)| (ngram, count.as_f64())).collect(),
        unigrams: counts.estimate(&KneserNey::new()).unwrap(),
        parameters: serde_json::from_str(&fitted.to_json()).unwrap(),
    };
    let model: Model<str, f64> = counts.estimate(&fitted).unwrap();
    let ids = encode(model.vocabulary(), &babble(2, 6, 9));
    for document in ids.split_inclusive(|&id| id == EOS) {
        for at in 1..document.len() {
            let context = &document[at.saturating_sub(2)..at];
            let found = model.step(&model.state_after(context), document[at]).0.prob().unwrap();
            assert_near(found / oracle.prob(context, document[at]), 1.0, 1e-4);
        }
    }
}

#[test]
fn it_obeys_the_laws() {
    let text = babble(3, 12, 5);
    let documents = Vec::from_iter(
        text.lines().map(|line| Vec::from_iter(line.split_whitespace().map(String::from))),
    );
    laws::check_both_precisions(&fit(SAMPLE, 3), &documents, 3).unwrap();
}

#[test]
fn it_beats_kneser_ney_on_the_sample_for_any_tokens_and_order() {
    let (text, test) = sample_parts();
    let mut tokenizers = vec![Tokenizer::whitespace(), Tokenizer::characters()];
    if cfg!(feature = "subword") {
        tokenizers.push(Tokenizer::default().train_bpe(&[&text], 600).unwrap());
    }
    for tokenizer in tokenizers {
        for order in [2, 3, 8] {
            let counts = holding_out(tokenizer.clone(), &text, order, Workspace::default());
            let perplexity = |smoother: &dyn Smoother| {
                evaluate(&counts.model(smoother).unwrap(), &test)
                    .perplexity_excluding_oov()
                    .unwrap()
            };
            let fitted = Fitted::cross_validate(&counts, order).unwrap();
            assert!(perplexity(&fitted) < perplexity(&KneserNey::new()), "{tokenizer} at {order}");
        }
    }
}

#[test]
fn it_is_no_worse_with_unknown_words_or_on_lines_that_its_corpus_repeats() {
    let (text, test) = sample_parts();
    let twice = text.repeat(2);
    let drawn = Split::new().apply(twice.lines()).unwrap();
    let [repeating, repeated] = [drawn.train, drawn.test].map(|lines| lines.join("\n"));
    let with_unk = format!("{text}<unk>");
    let unknown = test.replace("train ", "zeppelin ");
    for (text, test) in
        [(&text, &unknown), (&with_unk, &unknown), (&twice, &test), (&repeating, &repeated)]
    {
        for order in [2, 5] {
            let counts = words(text, order);
            let fitted = counts.model(&Fitted::cross_validate(&counts, order).unwrap()).unwrap();
            let ratio = perplexity(&fitted, test) / perplexity(&train(text, order), test);
            assert!(ratio < 1.005, "{ratio} at order {order} on {} bytes", test.len());
        }
    }
}

#[test]
fn a_fold_has_the_counts_of_the_other_lines() {
    let text = head(SAMPLE, 200) + &head(SAMPLE, 30).repeat(2);
    for has_markers in [true, false] {
        let strip =
            |counts: Counts| if has_markers { counts } else { counts.without_markers().unwrap() };
        let counts = strip(words(&text, 3));
        let mut all = BTreeSet::new();
        for fold in counts.folds(usize::MAX).map(Result::unwrap) {
            let documents = fold.held_out.split_inclusive(|&id| id == EOS);
            let held_out =
                Vec::from_iter(documents.map(|ids| counts.vocabulary().decode_text(ids).unwrap()));
            let mut others = Vec::from_iter(text.lines());
            for (line, shares) in held_out.iter().zip(&fold.shares) {
                match others.iter().position(|other| other == line).filter(|_| shares.new == 0.0) {
                    Some(copy) => others[copy] = "",
                    None => others.retain(|other| other != line),
                }
            }
            assert!(listing(&fold.counts) == listing(&strip(count(&others.join("\n"), 3))));
            assert!(held_out.into_iter().all(|line| all.insert(line)));
        }
        assert!(all.len() > 180);
    }
}

#[test]
fn the_fit_does_not_depend_on_threads_budget_shards_or_the_order_of_lines() {
    // More than a sample holds, so that some lines must be chosen.
    let text = SAMPLE.to_owned() + &babble(4, 30_000, 60);
    let lines = Vec::from_iter(text.lines());
    let expected = fit(&text, 3);
    assert_ne!(expected, fit("a", 3));

    let tight =
        holding_out(Tokenizer::whitespace(), &text, 3, Workspace::with_memory(2 << 20).unwrap());
    let watch = |_| std::ops::ControlFlow::Continue(());
    assert_eq!(
        workers::run(Some(3), || Fitted::cross_validate(&tight, 3), watch).unwrap(),
        expected
    );

    let folder = Folder::new();
    let mut counter = SparseCounter::new(3).unwrap().holding_out();
    for (number, part) in lines.rchunks(11_000).enumerate() {
        let backwards = Vec::from_iter(part.iter().rev().copied()).join("\n");
        let shard = written(|output| words(&backwards, 3).save(output));
        counter.read(folder.write(&number.to_string(), shard)).unwrap();
    }
    let counts = counter.finish().unwrap();
    let scores = |fitted: &Fitted| totals(&counts.model(fitted).unwrap(), &head(SAMPLE, 50));
    assert_all_near(
        &scores(&Fitted::cross_validate(&counts, 3).unwrap()),
        &scores(&expected),
        1e-3,
    );
}

#[test]
fn with_too_little_text_it_is_kneser_ney_and_says_so() {
    for (text, order) in [
        (head(SAMPLE, 100), 3),
        ("rain\n".repeat(5000), 2),
        (SAMPLE.to_owned(), 1),
        (SAMPLE.replace('\n', " "), 3),
    ] {
        let model = count(&text, order).model(&fit(&text, order)).unwrap();
        assert!(model.notices()[0].contains("this is the Kneser-Ney model"));
        assert_eq!(totals(&model, SAMPLE), totals(&train(&text, order), SAMPLE));
    }
}

#[test]
fn it_is_fitted_after_a_cut_of_the_vocabulary_and_without_markers() {
    let counting = Counting { min_count: Some(2), no_markers: true, ..Counting::default() };
    let smoothing = Smoothing { method: tasks::Method::Fitted, ..Smoothing::default() };
    let estimate: Estimate = Training { counting, smoothing, ..Training::default() }
        .run(Input::from_text(SAMPLE))
        .unwrap();
    assert_eq!(estimate.method(), "fitted");
    laws::sums_to_one(&estimate.into_model().unwrap(), &[3, 4]).unwrap();
}

#[test]
fn parameters_are_saved_and_used_again_at_their_order() {
    let fitted = fit(SAMPLE, 3);
    let json = fitted.to_json();
    assert_eq!(Fitted::open(Input::from_text(&json)).unwrap(), fitted);
    assert_refused(count(SAMPLE, 4).model(&fitted), &["fitted for order 3, not 4"]);
    assert_refused(Fitted::open(Input::from_text(json.replace("n2", "n9"))), &["'n2' is missing"]);
    assert_refused(
        Fitted::open(fixture("cases/corpus/clean.txt")),
        &["clean.txt", "not parameters"],
    );
    assert_refused(Fitted::cross_validate(&count(SAMPLE, 3), 3), &["--tune"]);
}

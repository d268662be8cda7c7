//! States and steps, as a decoder uses them.

use std::collections::HashMap;
use std::hint::black_box;

use tallygram::*;

use crate::common::{SAMPLE, assert_near, sample_parts};
use crate::support::{LAYOUTS, Method, count, count_with, encode, head, scores, train};

/// Models of characters, whose n-grams match at every length, in both layouts.
fn character_models(method: Method, order: usize) -> [Model; 2] {
    let counts = count_with(Tokenizer::characters(), &head(SAMPLE, 60), order);
    LAYOUTS.map(|layout| method.estimate(&counts).pack(layout).unwrap())
}

/// One long document of lines that were counted and lines that were not.
fn long_document(model: &Model) -> Vec<Id> {
    let lines = Vec::from_iter(SAMPLE.lines().skip(50).take(20));
    encode(model.vocabulary(), &(head(SAMPLE, 5) + &lines.join(" ")))
}

#[test]
fn a_state_takes_32_bytes() {
    assert_eq!(size_of::<State>(), 32);
}

#[test]
fn a_state_forgets_the_context_that_cannot_matter() {
    let model = train("a b c d\nx b c e", 4);
    assert_eq!(model.after(["a", "b", "c"]).context_len(), 3);
    // Neither `d b c` nor `e b c` was seen, so only `b c` counts.
    assert_eq!(model.after(["d", "b", "c"]), model.after(["e", "b", "c"]));
    assert_eq!(model.after(["d", "b", "c"]).context_len(), 2);
    assert_ne!(model.after(["a", "b", "c"]), model.after(["x", "b", "c"]));
    // Nothing ever followed UNK or EOS.
    assert_eq!(model.after(["a", "walrus"]), model.no_context());
    assert_eq!(model.step(&model.after(["c", "d"]), EOS).1, model.no_context());
}

#[test]
fn a_state_is_the_longest_context_that_was_ever_continued() {
    for order in [2, 5, 8, 9, 12, 33] {
        let counts = count_with(Tokenizer::characters(), &head(SAMPLE, 60), order);
        for model in character_models(Method::KneserNey, order) {
            let mut states = HashMap::new();
            let mut contexts = HashMap::new();
            let ids = long_document(&model);
            for end in 1..ids.len() {
                let recent = &ids[end.saturating_sub(order - 1)..end];
                let mut suffixes = (0..=recent.len()).map(|start| &recent[start..]);
                let context = suffixes.find(|suffix| counts.total(suffix) > 0).unwrap();
                let state = model.state_after(&ids[end.saturating_sub(2 * order)..end]);
                assert_eq!(state.context_len(), context.len());
                assert_eq!(*states.entry(context).or_insert(state), state);
                assert_eq!(*contexts.entry(state).or_insert(context), context);
            }
        }
    }
}

#[test]
fn high_orders_answer_alike_by_batch_step_and_top_k_in_both_layouts() {
    for (method, order) in Method::ALL.into_iter().flat_map(|m| [8, 9, 10, 34].map(|n| (m, n))) {
        let [fast, compact] = character_models(method, order);
        let ids = long_document(&fast);
        for model in [&fast, &compact] {
            laws::batch_equals_steps(model, &ids).unwrap();
            for end in (1..ids.len()).step_by(17) {
                laws::predictions_agree(model, &ids[..end]).unwrap();
            }
        }
        let pairs = scores(&fast, &ids).into_iter().zip(scores(&compact, &ids));
        for (exact, rounded) in pairs.clone() {
            assert_eq!(exact.order(), rounded.order());
            let [exact, rounded] = [exact, rounded].map(|s| s.log10_prob().unwrap_or(f64::MAX));
            assert_near(rounded, exact, 0.05);
        }
        assert_eq!(pairs.map(|(exact, _)| exact.order()).max(), Some(order));
    }
}

#[test]
fn a_step_allocates_nothing() {
    for model in [5, 12].into_iter().flat_map(|order| character_models(Method::KneserNey, order)) {
        let ids = long_document(&model);
        let heap = allocation_counter::measure(|| {
            black_box(ids.iter().fold(model.start(), |state, &id| model.step(&state, id).1));
            black_box(model.vocabulary().id("a"));
        });
        assert_eq!(heap.count_total, 0);
    }
}

#[test]
fn a_beam_equals_its_single_steps() {
    for model in [1, 4, 12].into_iter().flat_map(|order| character_models(Method::Katz, order)) {
        let ids = long_document(&model);
        let beam = Vec::from_iter((0..300).map(|at| (model.state_after(&ids[..at]), ids[at])));
        let mut results = vec![Default::default(); 3];
        model.step_many(&beam, &mut results);
        assert_eq!(results, Vec::from_iter(beam.iter().map(|(state, id)| model.step(state, *id))));
    }
}

#[test]
fn an_id_outside_the_vocabulary_has_probability_zero() {
    for model in character_models(Method::KneserNey, 3) {
        for id in [model.vocabulary().len() as Id, Id::MAX] {
            assert_eq!(model.step(&model.start(), id).0.prob(), Some(0.0));
            laws::batch_equals_steps(&model, &[BOS, 3, id, 4, 5, id, id, EOS]).unwrap();
        }
    }
}

#[test]
fn text_can_be_scored_with_or_without_each_marker() {
    let model: Model<str, f64> = Method::KneserNey.model(&count(SAMPLE, 3));
    let lines = ["the train is late", "", "walrus"];
    for (bos, eos) in [(true, true), (true, false), (false, true), (false, false)] {
        let mut scorer = Scorer::new();
        let totals = scorer.markers(bos, eos).totals(&model, &lines).unwrap();
        for (line, total) in lines.into_iter().zip(totals) {
            let mut state = if bos { model.start() } else { model.no_context() };
            let ids = line.split_whitespace().map(|word| model.vocabulary().id(word));
            let steps = ids.chain(eos.then_some(EOS)).map(|id| {
                let score;
                (score, state) = model.step(&state, id);
                score.ln_prob().unwrap()
            });
            assert_near(total.unwrap(), steps.sum(), 1e-9);
        }
    }
}

#[test]
fn scoring_lines_on_all_threads_keeps_their_order() {
    let model = train(&sample_parts().0, 3);
    let lines = Vec::from_iter(SAMPLE.lines()).repeat(3);
    let one_by_one = Vec::from_iter(lines.iter().map(|line| model.ln_prob(line.split(' '))));
    assert!(Scorer::new().par_totals(&model, &lines).unwrap() == one_by_one);
}

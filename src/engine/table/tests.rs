//! Both layouts beside the trie that they were packed from.

use super::pack::pack;
use super::shape::Layout;
use super::state::State;
use super::writer::Columns;
use super::{Mergeable, Table};
use crate::engine::id::{BOS, Id};
use crate::engine::runtime::column::Column;
use crate::engine::runtime::workspace::Workspace;
use crate::engine::trie::tests::{sorted, text};
use crate::engine::trie::{Trie, ngram};

const IDS: usize = 200;

/// Weights of few values, so that the compact layout keeps them exactly.
fn weight(index: usize) -> f32 {
    -0.25 * (1 + index % 23) as f32
}

fn packed(trie: &Trie, layout: Layout) -> Table<f32> {
    let column = |len| Column::from(Vec::from_iter((0..len).map(weight)));
    let weights = Vec::from_iter(trie.levels.iter().map(|level| column(level.len())));
    let columns = Columns { trie, ln_probs: &weights, ln_backoffs: &weights[..trie.order() - 1] };
    let mut bytes = Vec::new();
    let mut out = |piece: &[u8]| {
        bytes.extend(piece);
        Ok(())
    };
    let shape = pack(&columns, layout, &mut out).unwrap();
    Table::new(bytes.into(), shape, IDS, false).unwrap()
}

/// The slot of `ngram`, by looking at every slot of each row.
fn slot_of(table: &Table<f32>, ngram: &[Id]) -> u32 {
    (1..ngram.len()).fold(ngram[0], |parent, level| {
        let mut row = table.row(level, parent);
        row.find(|&slot| table.word(level, slot) == ngram[level]).unwrap() as u32
    })
}

#[test]
fn a_search_finds_the_words_of_its_row_and_no_others() {
    let run = sorted(&text(1, 5000, IDS), 3, IDS, Workspace::with_memory(1 << 20).unwrap());
    for layout in [Layout::Fast, Layout::Compact] {
        let table = packed(&run.trie, layout);
        for level in 0..2 {
            for index in 0..run.trie.levels[level].len() {
                let context = ngram(&run.trie.levels[..=level], index);
                let row = table.context(level, slot_of(&table, &context)).row;
                for word in BOS + 1..IDS as Id {
                    let expected = run.trie.find(&[&context[..], &[word]].concat()).map(weight);
                    assert_eq!(table.find(level + 1, row, word), expected, "{layout:?}");
                }
            }
        }
    }
}

/// The back-off recursion as a textbook has it.
fn ln_prob(trie: &Trie, ngram: &[Id]) -> f32 {
    match trie.find(ngram) {
        Some(index) => weight(index),
        None => {
            trie.find(&ngram[..ngram.len() - 1]).map_or(0.0, weight) + ln_prob(trie, &ngram[1..])
        }
    }
}

#[test]
fn steps_and_batches_give_the_back_off_recursion() {
    let training = text(2, 3000, IDS);
    let test = [&training[..700], &text(3, 700, IDS)].concat();
    for order in [1, 2, 5, 8, 9, 12] {
        let run = sorted(&training, order, IDS, Workspace::unbounded());
        for layout in [Layout::Fast, Layout::Compact] {
            let table = packed(&run.trie, layout);
            let mut batch = Vec::new();
            table.score_batch(&test, &mut batch);
            let mut state = State::default();
            let mut document_start = 0;
            for (at, &id) in test.iter().enumerate() {
                let (score, next) = table.step(&state, id);
                state = next;
                if id == BOS {
                    document_start = at;
                    continue;
                }
                let ngram = &test[document_start.max((at + 1).saturating_sub(order))..=at];
                assert_eq!(score.ln_prob(), Some(ln_prob(&run.trie, ngram)), "{order} {layout:?}");
                assert_eq!(batch[at], score);
            }
        }
    }
}

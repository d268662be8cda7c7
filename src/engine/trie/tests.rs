//! The sort, the merge and the links beside a map of n-grams.

use std::collections::BTreeMap;

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::ngram;
use super::run::Run;
use super::sorter::Sorter;
use crate::engine::id::{BOS, EOS, Id};
use crate::engine::runtime::workspace::Workspace;
use crate::weight::Weight;

type Map = BTreeMap<Vec<Id>, u64>;

/// At least `len` ids of documents, in which low ids are the most frequent.
pub(crate) fn text(seed: u64, len: usize, vocabulary_len: usize) -> Vec<Id> {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let mut below = |bound: u32| rng.next_u32() % bound;
    let mut ids = Vec::new();
    while ids.len() < len {
        ids.push(BOS);
        for _ in 0..below(30) {
            let bound = if below(2) == 0 { 2 } else { vocabulary_len as u32 - 2 };
            ids.push(2 + below(bound));
        }
        ids.push(EOS);
    }
    ids
}

pub(crate) fn sorted(
    text: &[Id],
    order: usize,
    vocabulary_len: usize,
    workspace: Workspace,
) -> Run {
    let mut sorter = Sorter::new(order, workspace);
    sorter.add_text(text, Weight::ONE, vocabulary_len).unwrap();
    sorter.finish(vocabulary_len).unwrap()
}

fn counted_slowly(text: &[Id], order: usize) -> Map {
    let mut map = Map::new();
    for document in text.split_inclusive(|&id| id == EOS) {
        for ngram in (1..=order).flat_map(|len| document.windows(len)) {
            *map.entry(ngram.to_vec()).or_default() += 1;
        }
    }
    map
}

/// The n-grams that occur, each of which must come after the one before it in its level.
fn listed(run: &Run) -> Map {
    let mut map = Map::new();
    for (level, tally) in run.tallies.iter().enumerate() {
        let levels = &run.trie.levels[..=level];
        let ngrams = Vec::from_iter((0..levels[level].len()).map(|index| ngram(levels, index)));
        assert!(ngrams.is_sorted_by(|a, b| a < b));
        let counts = (0..).map(|index| tally.get(index));
        map.extend(ngrams.into_iter().zip(counts).filter(|&(_, count)| count > 0));
    }
    map
}

fn small_workspace() -> Workspace {
    Workspace::with_memory(1 << 20).unwrap()
}

#[test]
fn sorting_counts_every_ngram_whether_or_not_it_fits_one_key() {
    for (order, vocabulary_len) in [(1, 4), (3, 4), (4, 256), (4, 257), (9, 70_000), (25, 300)] {
        let text = text(1, 2000, vocabulary_len);
        let run = sorted(&text, order, vocabulary_len, Workspace::unbounded());
        assert!(listed(&run) == counted_slowly(&text, order), "{order}, {vocabulary_len}");
    }
}

#[test]
fn a_word_that_is_half_or_nearly_all_of_a_long_text_is_counted_like_any_other() {
    for kept_in_each in [2, 40] {
        let words = text(3, 330_000, 20).into_iter().filter(|&id| id > EOS).enumerate();
        let words = words.map(|(at, id)| if at % kept_in_each == 0 { id } else { 7 });
        let text = Vec::from_iter([BOS].into_iter().chain(words).chain([EOS]));
        let run = sorted(&text, 3, 20, Workspace::unbounded());
        assert!(listed(&run) == counted_slowly(&text, 3), "{kept_in_each}");
    }
}

#[test]
fn runs_that_spill_merge_to_the_same_counts() {
    let text = text(2, 150_000, 60);
    let workspace = small_workspace();
    let run = sorted(&text, 4, 60, workspace.clone());
    assert!(workspace.peak_temp_bytes() > 0);
    assert!(listed(&run) == counted_slowly(&text, 4));
}

#[test]
fn listed_ngrams_add_their_own_counts_of_any_size() {
    let mut sorter = Sorter::new(3, Workspace::unbounded());
    let mut expected = Map::new();
    let counts = [1, u64::from(u32::MAX) - 1, u32::MAX.into(), 1 << 40].into_iter().cycle();
    for (ngram, count) in counted_slowly(&text(3, 500, 9), 3).into_keys().rev().zip(counts) {
        sorter.add_ngram(&ngram, count, 9).unwrap();
        sorter.add_ngram(&ngram, 1, 9).unwrap();
        expected.insert(ngram, count + 1);
    }
    assert_eq!(listed(&sorter.finish(9).unwrap()), expected);
}

#[test]
fn a_union_under_new_ids_equals_counting_the_renumbered_text() {
    let reversed = Vec::from_iter([BOS, EOS].into_iter().chain((2..40).rev()));
    let folded = Vec::from_iter((0..40).map(|id| id.min(7)));
    let mut sorter = Sorter::new(4, small_workspace());
    let mut renumbered = Vec::new();
    for (seed, ids) in [(4, reversed), (5, folded)] {
        let text = text(seed, 3000, 40);
        renumbered.extend(text.iter().map(|&id| ids[id as usize]));
        sorter.add_run(sorted(&text, 4, 40, small_workspace()), ids, Weight::ONE, 45).unwrap();
    }
    assert!(listed(&sorter.finish(45).unwrap()) == counted_slowly(&renumbered, 4));
}

#[test]
fn each_link_leads_to_the_ngram_without_its_first_word() {
    // In the small workspace the longest levels are on disk, and are searched window by window.
    for (len, workspace) in [(3000, Workspace::unbounded()), (250_000, small_workspace())] {
        let trie = sorted(&text(6, len, 500), 5, 500, workspace).trie;
        for level in 1..trie.order() {
            for (index, &suffix) in trie.suffixes(level).unwrap().iter().enumerate() {
                let words = ngram(&trie.levels[..=level], index);
                assert_eq!(trie.find(&words[1..]), Some(suffix as usize));
            }
        }
    }
}

#[test]
fn an_ngram_whose_suffix_is_missing_is_reported() {
    let mut sorter = Sorter::new(3, Workspace::unbounded());
    sorter.add_ngram(&[2, 3, 4], 1, 5).unwrap();
    let trie = sorter.finish(5).unwrap().trie;
    assert_eq!(trie.link().unwrap(), [(2, 0)]);
    assert!(trie.suffixes(2).is_err());
}

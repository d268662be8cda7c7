//! The index of a large vocabulary in a model file, with which it opens without being read.
//!
//! It is a table of `u64`. Each holds a word's number, from 1, in its low bits and the word's hash
//! in the rest. The search for a word starts at its hash scaled to the table, and
//! ends at a zero. Words are known by their hashes alone, as in KenLM.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::container::Container;
use super::kenlm::hash::{hash, hash_within};
use crate::engine::runtime::memory::{self, PREFETCH_GROUP, prefetch};
use crate::error::Error;
use crate::text::pieces::Span;
use crate::vocabulary::filed::FiledWords;
use crate::vocabulary::token::Id;

/// A smaller vocabulary is read whole in a few milliseconds, and has no index.
pub(super) const INDEXED_WORDS: usize = 1 << 17;

/// The id before that of the first word of an open vocabulary.
const BEFORE_WORDS: Id = 2;

#[derive(Serialize, Deserialize)]
pub(super) struct StoredIndex {
    pub(super) words: u32,
    pub(super) slots: Range<usize>,
}

/// The bits of a slot that hold the number of one of so many `words`.
fn number_mask(words: u32) -> u64 {
    (u64::from(words) + 1).next_power_of_two() - 1
}

/// The rotation has the low bits of the hash, which a slot lacks, choose the place.
fn home(hash: u64, slots: usize) -> usize {
    ((u128::from(hash.rotate_right(24)) * slots as u128) >> 64) as usize
}

/// The slots for `words`, unless two of them could not be told apart.
pub(super) fn build<'a>(words: impl Iterator<Item = &'a [u8]>) -> Option<Vec<u64>> {
    let hashes = Vec::from_iter(words.map(hash));
    let mask = number_mask(hashes.len() as u32);
    let mut slots: Vec<u64> = memory::zeroed(hashes.len() / 3 * 4 + 4);
    for (at, &hash) in hashes.iter().enumerate() {
        prefetch(&slots, hashes.get(at + 16).map_or(0, |&later| home(later, slots.len())));
        let mut place = home(hash, slots.len());
        while slots[place] != 0 {
            if (slots[place] ^ hash) & !mask == 0 {
                return None;
            }
            place = if place + 1 == slots.len() { 0 } else { place + 1 };
        }
        slots[place] = hash & !mask | (at as u64 + 1);
    }
    Some(slots)
}

/// The words of a file that has not been verified.
pub(super) struct IndexedWords {
    file: Arc<Container>,
    index: StoredIndex,
    spellings: Range<usize>,
}

impl IndexedWords {
    /// `None` if the sections do not fit the file.
    pub(super) fn new(
        file: &Arc<Container>,
        index: StoredIndex,
        spellings: Range<usize>,
    ) -> Option<Self> {
        let has_room = (index.words as usize) < file.map.get(index.slots.clone())?.len() / 8;
        file.map.get(spellings.clone())?;
        (has_room && index.words < 1 << 31).then(|| Self {
            file: Arc::clone(file),
            index,
            spellings,
        })
    }

    fn slots(&self) -> &[[u8; 8]] {
        self.file.map[self.index.slots.clone()].as_chunks().0
    }

    #[inline]
    fn find_hash(&self, slots: &[[u8; 8]], hash: u64) -> Option<Id> {
        let mask = number_mask(self.index.words);
        let (before, from_home) = slots.split_at(home(hash, slots.len()));
        let mut full = from_home
            .iter()
            .chain(before)
            .map(|&slot| u64::from_le_bytes(slot))
            .take_while(|&slot| slot != 0);
        let number = (full.find(|slot| (slot ^ hash) & !mask == 0)? & mask) as u32;
        (1..=self.index.words).contains(&number).then(|| BEFORE_WORDS + number)
    }
}

impl FiledWords for IndexedWords {
    fn len(&self) -> usize {
        self.index.words as usize
    }

    fn find(&self, word: &[u8]) -> Option<Id> {
        self.find_hash(self.slots(), hash(word))
    }

    fn look_up(&self, bytes: &[u8], spans: &[Span], missing: Id, ids: &mut Vec<Id>) {
        let slots = self.slots();
        let mut hashes = Vec::new();
        for group in spans.chunks(PREFETCH_GROUP) {
            hashes.extend(group.iter().map(|span| hash_within(bytes, span.range())));
            hashes.iter().for_each(|&hash| prefetch(slots, home(hash, slots.len())));
            ids.extend(hashes.drain(..).map(|hash| self.find_hash(slots, hash).unwrap_or(missing)));
        }
    }

    fn spell(&self) -> (Vec<String>, Option<String>) {
        let spellings = super::vocabulary::spellings(&self.file.map[self.spellings.clone()]);
        let is_at = |(word, id): (&String, Id)| self.find(word.as_bytes()) == Some(id);
        let words: Option<Vec<String>> = spellings.map(|word| word.map(str::to_owned)).collect();
        match words.filter(|words| {
            words.len() == self.len() && words.iter().zip(BEFORE_WORDS + 1..).all(is_at)
        }) {
            Some(words) => (words, None),
            None => (
                (0..self.len()).map(|at| at.to_string()).collect(),
                Some("its vocabulary is unreadable".into()),
            ),
        }
    }

    fn refusal(&self, problem: &str) -> Error {
        self.file.damaged(problem)
    }
}

//! A hash index of the bigrams. Every longer entry starts its search for its context there, and
//! their rows are so long that binary search would take most of the time of reading a file.

use crate::engine::id::scaled_hash;
use crate::engine::runtime::memory::{self, PREFETCH_GROUP, prefetch};
use crate::engine::trie::{ABSENT, Level};
use crate::vocabulary::token::{BOS, Id};

pub(super) struct Bigrams {
    /// Two for each bigram, so that each row has a stretch twice its length. Each holds a second
    /// word and the bigram's index, or BOS if it is empty.
    slots: Vec<[u32; 2]>,
}

/// The slots of one row, and the one at which the search for some word begins.
#[derive(Clone, Copy, Default)]
struct Stretch {
    start: usize,
    home: usize,
    end: usize,
}

impl Stretch {
    #[inline]
    fn of(level: &Level, first: Id, second: Id) -> Self {
        let row = level.row(first as usize);
        let start = 2 * row.start;
        let home = start + scaled_hash(second, 2 * row.len() as u64) as usize;
        Self { start, home, end: 2 * row.end }
    }

    /// The slots in the order in which they are tried.
    #[inline]
    fn slots(self) -> impl Iterator<Item = usize> {
        (self.home..self.end).chain(self.start..self.home)
    }
}

impl Bigrams {
    /// `level` must have no duplicates.
    pub(super) fn new(level: &Level) -> Self {
        let mut slots: Vec<[u32; 2]> = memory::zeroed(2 * level.len() + 1);
        for first in 0..level.starts.len() - 1 {
            for index in level.row(first) {
                let second = level.words[index];
                let free =
                    Stretch::of(level, first as Id, second).slots().find(|&at| slots[at][0] == BOS);
                slots[free.expect("half the slots stay empty")] = [second, index as u32];
            }
        }
        Self { slots }
    }

    /// Appends the index in `level` of each pair of words, or `ABSENT`.
    pub(super) fn find_all(&self, level: &Level, pairs: &[[Id; 2]], found: &mut Vec<u32>) {
        let mut stretches = [Stretch::default(); PREFETCH_GROUP];
        for pairs in pairs.chunks(PREFETCH_GROUP) {
            pairs.iter().for_each(|&[first, _]| prefetch(&level.starts, first as usize));
            for (stretch, &[first, second]) in stretches.iter_mut().zip(pairs) {
                *stretch = Stretch::of(level, first, second);
            }
            stretches[..pairs.len()].iter().for_each(|stretch| prefetch(&self.slots, stretch.home));
            found.extend(pairs.iter().zip(&stretches).map(|(&[_, second], stretch)| {
                let slots = stretch.slots().map(|at| self.slots[at]);
                let mut filled = slots.take_while(|&[word, _]| word != BOS);
                filled.find(|&[word, _]| word == second).map_or(ABSENT, |[_, index]| index)
            }));
        }
    }
}

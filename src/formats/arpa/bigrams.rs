//! A hash index of the bigrams. Every longer entry starts its search for its context there, and
//! their rows are so long that binary search would take most of the time of reading a file.

use crate::engine::runtime::memory::{self, PREFETCH_GROUP, prefetch};
use crate::engine::trie::{ABSENT, Level};
use crate::vocabulary::token::{BOS, Id};

pub(super) struct Bigrams {
    /// Two for each bigram, so that each row has a stretch twice its length. Each holds a second
    /// word and the bigram's index, or BOS if it is empty.
    slots: Vec<[u32; 2]>,
}

/// The stretch of slots for `first`, and the one at which the search for `second` begins.
#[inline]
fn locate(level: &Level, first: Id, second: Id) -> [usize; 3] {
    let row = level.row(first as usize);
    let home = (u64::from(second.wrapping_mul(0x9e37_79b1)) * row.len() as u64) >> 31;
    [2 * row.start, 2 * row.end, 2 * row.start + home as usize]
}

impl Bigrams {
    /// `level` must have no duplicates.
    pub(super) fn new(level: &Level) -> Self {
        let mut slots: Vec<[u32; 2]> = memory::zeroed(2 * level.len() + 1);
        for first in 0..level.starts.len() - 1 {
            for index in level.row(first) {
                let second = level.words[index];
                let [start, end, home] = locate(level, first as Id, second);
                let free = (home..end).chain(start..home).find(|&at| slots[at][0] == BOS);
                slots[free.expect("half the slots stay empty")] = [second, index as u32];
            }
        }
        Self { slots }
    }

    /// Appends the index in `level` of each pair of words, or `ABSENT`.
    pub(super) fn find_all(&self, level: &Level, pairs: &[[Id; 2]], found: &mut Vec<u32>) {
        let mut places = [[0; 3]; PREFETCH_GROUP];
        for pairs in pairs.chunks(PREFETCH_GROUP) {
            pairs.iter().for_each(|pair| prefetch(&level.starts, pair[0] as usize));
            for (place, &[first, second]) in places.iter_mut().zip(pairs) {
                *place = locate(level, first, second);
            }
            places[..pairs.len()].iter().for_each(|place| prefetch(&self.slots, place[2]));
            found.extend(pairs.iter().zip(&places).map(|(pair, &[start, end, home])| {
                let slots = (home..end).chain(start..home).map(|at| self.slots[at]);
                let mut filled = slots.take_while(|slot| slot[0] != BOS);
                filled.find(|slot| slot[0] == pair[1]).map_or(ABSENT, |slot| slot[1])
            }));
        }
    }
}

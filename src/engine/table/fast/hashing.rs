//! Where in its row a word goes.
//!
//! A row of up to [`WINDOW`] words is stored as it is. A longer one is a small hash table. Each
//! word has a *window* of slots there, from its [`home`], and a search compares all of them.
//!
//! # Invariants
//! A word is in its window, or else it has *overflowed*: its home is flagged, and it lies further
//! on, wrapping round, before the first empty slot.

use std::hint::select_unpredictable;
use std::ops::Range;

use crate::engine::id::{Id, scaled_hash};

pub(super) const WINDOW: u32 = 4;

/// The slots in a row of each size class: exact up to 16, then eight steps to each doubling. So
/// a byte tells the length of any row.
pub(super) const CAPACITY: [u32; 256] = {
    let mut capacities = [u32::MAX; 256];
    let mut class = 0;
    while class < 240 {
        capacities[class] =
            if class < 8 { class as u32 } else { (8 + class as u32 % 8) << (class / 8 - 1) };
        class += 1;
    }
    capacities
};

/// The size class for a row of `len` entries. Hashed rows are at most four fifths full.
#[inline]
pub(super) fn class_for(len: usize) -> usize {
    // Nearly all rows are short, and looking theirs up takes half the time.
    const SHORT: [u8; 256] = {
        let mut classes = [0; 256];
        let mut len = 0;
        while len < classes.len() {
            classes[len] = work_out_class(len);
            len += 1;
        }
        classes
    };
    SHORT.get(len).copied().unwrap_or_else(|| work_out_class(len)).into()
}

const fn work_out_class(len: usize) -> u8 {
    let wanted = len + if len > WINDOW as usize { len.div_ceil(4) } else { 0 };
    let doublings = (wanted | 8).ilog2() as usize - 3;
    let steps = (wanted + (1 << doublings) - 1) >> doublings;
    let class = 8 * doublings + steps;
    if class < 255 { class as u8 } else { 255 }
}

/// The first slot of the window for `word`, within a row of `capacity`.
#[inline(always)]
pub(super) fn home(capacity: u32, word: Id) -> u32 {
    let windows = capacity.saturating_sub(WINDOW - 1);
    scaled_hash(word, windows.into()) as u32
}

/// What a slot is to hold: an entry or none, and the overflow flag in the highest bit.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Occupant(u32);

impl Occupant {
    const NONE: Self = Self(0);
    const OVERFLOWED: u32 = 1 << 31;

    #[inline]
    fn new(entry: usize) -> Self {
        Self(entry as u32 + 1)
    }

    #[inline]
    pub(super) fn entry(self) -> Option<usize> {
        ((self.0 & !Self::OVERFLOWED) as usize).checked_sub(1)
    }

    /// Whether some word whose home this is lies outside its window.
    #[inline]
    pub(super) fn has_overflowed(self) -> bool {
        self.0 & Self::OVERFLOWED != 0
    }
}

/// The slots of consecutive rows.
#[derive(Default)]
pub(super) struct Placement {
    pub(super) slots: Vec<Occupant>,
    overflowed: Vec<usize>,
}

impl Placement {
    /// Places all of `words`, hashing those of `rows` that are longer than a window.
    #[inline]
    pub(super) fn fill(&mut self, words: &[Id], rows: impl Iterator<Item = Range<usize>>) {
        self.slots.clear();
        let mut placed = 0;
        for row in rows.filter(|row| row.len() > WINDOW as usize) {
            self.slots.extend((placed..row.start).map(Occupant::new));
            placed = row.end;
            self.hash_row(words, row);
        }
        self.slots.extend((placed..words.len()).map(Occupant::new));
    }

    #[inline]
    fn hash_row(&mut self, words: &[Id], row: Range<usize>) {
        let capacity = CAPACITY[class_for(row.len())];
        let first = self.slots.len();
        self.slots.resize(first + capacity as usize, Occupant::NONE);
        let slots = &mut self.slots[first..];
        // Low ids, which tend to be the frequent words, come first and so rarely overflow.
        for entry in row {
            let window = &mut slots[home(capacity, words[entry]) as usize..][..WINDOW as usize];
            let free = first_in_window(|at| window[at as usize] == Occupant::NONE);
            match window.get_mut(free as usize) {
                Some(slot) => *slot = Occupant::new(entry),
                None => self.overflowed.push(entry),
            }
        }
        for entry in self.overflowed.drain(..) {
            let home = home(capacity, words[entry]) as usize;
            let free = (home..slots.len()).chain(0..home).find(|&at| slots[at] == Occupant::NONE);
            slots[free.expect("a row has more slots than entries")] = Occupant::new(entry);
            debug_assert!(slots[home].entry().is_some());
            slots[home].0 |= Occupant::OVERFLOWED;
        }
    }
}

/// The first place in a window that `is_wanted`, or `u32::MAX`. All are tried, because stopping
/// early would be a branch that cannot be predicted.
#[inline(always)]
pub(super) fn first_in_window(is_wanted: impl Fn(u32) -> bool) -> u32 {
    (0..WINDOW).rev().fold(u32::MAX, |first, at| select_unpredictable(is_wanted(at), at, first))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_gets_the_smallest_class_that_leaves_a_fifth_free() {
        for len in (0..5000).chain([1 << 20, (1 << 31) - 1]) {
            let class = class_for(len);
            let wanted = if len > 4 { len + len.div_ceil(4) } else { len };
            assert!(CAPACITY[class] as usize >= wanted, "{len}");
            assert!(class == 0 || (CAPACITY[class - 1] as usize) < wanted, "{len}");
        }
    }

    #[test]
    fn every_word_is_in_its_window_or_reachable_from_a_flagged_home() {
        let mut overflows = 0;
        for len in 5..300 {
            let words = Vec::from_iter((1..=len).map(|n| n * n));
            let mut placement = Placement::default();
            placement.fill(&words, std::iter::once(0..words.len()));
            let slots = placement.slots;
            assert_eq!(slots.iter().filter_map(|slot| slot.entry()).count(), words.len());
            for (entry, &word) in words.iter().enumerate() {
                let home = home(slots.len() as u32, word) as usize;
                let from_home = || slots.iter().cycle().skip(home).take(slots.len());
                let distance = from_home().position(|slot| slot.entry() == Some(entry)).unwrap();
                if distance >= WINDOW as usize {
                    overflows += 1;
                    assert!(slots[home].has_overflowed());
                    assert!(from_home().take(distance).all(|slot| slot.entry().is_some()));
                }
            }
        }
        assert!(overflows > 100);
    }
}

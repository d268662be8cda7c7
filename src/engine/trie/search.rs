//! Many binary searches in step, so that their cache misses overlap.

use std::hint::select_unpredictable;

use crate::engine::branchless::push_if;
use crate::engine::id::Id;
use crate::engine::runtime::memory::PREFETCH_GROUP;

/// A search for `word` among the `len` entries from `start`. In a hashed row, `start` is instead
/// the slot where the word should be.
#[derive(Clone, Copy, Default)]
pub(crate) struct Probe {
    pub(crate) start: u32,
    pub(crate) len: u32,
    pub(crate) word: Id,
    /// Where the token is in its block, when a batch is scored.
    pub(crate) position: u32,
}

impl Probe {
    /// The entry to compare with next.
    #[inline(always)]
    pub(crate) fn middle(&self) -> u32 {
        self.start.wrapping_add(self.len / 2)
    }

    /// Keeps the half that can hold the word, given the word at the middle.
    #[inline(always)]
    pub(crate) fn halve(&mut self, middle_word: Id) {
        self.start = select_unpredictable(middle_word <= self.word, self.middle(), self.start);
        self.len -= self.len / 2;
    }
}

/// Moves the `start` of each probe that is not empty to the one entry that can be its word.
#[inline]
pub(crate) fn narrow(probes: &mut [Probe], word_at: impl Fn(u32) -> Id, prefetch: impl Fn(u32)) {
    for group in probes.chunks_mut(PREFETCH_GROUP) {
        // The places in `group` of the searches that have more than one entry left.
        let mut unfinished = [0u8; PREFETCH_GROUP];
        let mut count = 0;
        for (at, probe) in group.iter().enumerate() {
            prefetch(probe.middle());
            push_if(&mut unfinished, &mut count, at as u8, probe.len > 1);
        }
        while count > 0 {
            for index in 0..std::mem::take(&mut count).min(PREFETCH_GROUP) {
                let at = unfinished[index];
                let probe = &mut group[usize::from(at)];
                probe.halve(word_at(probe.middle()));
                prefetch(probe.middle());
                push_if(&mut unfinished, &mut count, at, probe.len > 1);
            }
        }
    }
}

const _: () = assert!(PREFETCH_GROUP <= 256, "a place in a group is one byte");

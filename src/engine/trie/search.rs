//! Many binary searches in step, so that their cache misses overlap.

use std::hint::select_unpredictable;

use crate::engine::id::Id;

/// A search for `word` among the `len` entries from `start`.
#[derive(Clone, Copy, Default)]
pub(crate) struct Probe {
    pub(crate) start: u32,
    pub(crate) len: u32,
    pub(crate) word: Id,
    /// For the caller.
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
    for group in probes.chunks_mut(256) {
        let mut active = [0u8; 256];
        let mut count = 0;
        for (at, probe) in group.iter().enumerate() {
            prefetch(probe.middle());
            active[count % 256] = at as u8;
            count += usize::from(probe.len > 1);
        }
        while count > 0 {
            for index in 0..std::mem::take(&mut count) {
                let at = active[index % 256];
                let probe = &mut group[usize::from(at)];
                probe.halve(word_at(probe.middle()));
                prefetch(probe.middle());
                active[count % 256] = at;
                count += usize::from(probe.len > 1);
            }
        }
    }
}

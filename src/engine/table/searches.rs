//! Many searches in one level, side by side so that their cache misses overlap.

use super::level::SearchedLevel;
use crate::engine::branchless::push_if;
use crate::engine::runtime::memory::visit_prefetched;
use crate::engine::trie::search::Probe;

/// Up to `N` probes.
pub(super) struct Searches<const N: usize> {
    probes: [Probe; N],
    len: usize,
}

impl<const N: usize> Searches<N> {
    #[inline(always)]
    pub(super) fn new() -> Self {
        Self { probes: [Probe::default(); N], len: 0 }
    }

    #[inline(always)]
    pub(super) fn probes(&self) -> &[Probe] {
        &self.probes[..self.len]
    }

    /// Replaces the probes by those of `candidates` that are wanted, without branching on that.
    #[inline(always)]
    pub(super) fn refill(&mut self, candidates: impl Iterator<Item = (Probe, bool)>) {
        let mut len = 0;
        for (probe, is_wanted) in candidates {
            push_if(&mut self.probes, &mut len, probe, is_wanted);
        }
        self.len = len;
    }

    /// Runs the searches, and leaves in `hits` those that find their word, each with its slot as its
    /// `start`. What is done with them belongs in a later loop, so that this one stays short.
    #[inline(always)]
    pub(super) fn run<F>(&mut self, level: &impl SearchedLevel<F>, bytes: &[u8], hits: &mut Self) {
        let probes = &mut self.probes[..self.len];
        level.narrow_all(bytes, probes);
        let mut len = 0;
        visit_prefetched(
            probes,
            #[inline(always)]
            |probe| level.prefetch(bytes, probe),
            #[inline(always)]
            |probe| {
                let (is_found, start) = level.locate(bytes, probe);
                push_if(&mut hits.probes, &mut len, Probe { start, ..*probe }, is_found);
            },
        );
        hits.len = len;
    }
}

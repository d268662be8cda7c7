//! Scoring one token at a time.
//!
//! A token's score is the probability of the longest n-gram that matches, plus the back-off
//! weights of the longer contexts that did not. The table holds the suffix of each of its
//! n-grams, so the search stops at the first length that fails.

use std::hint::select_unpredictable;

use super::level::{ContextSlot, Entry, PackedLevel, SlotRange};
use super::score::Score;
use super::shape::INLINE;
use super::state::{Contexts, State};
use super::{Table, View, with_view};
use crate::engine::id::{BOS, Id};
use crate::engine::trie::MAX_ORDER;
use crate::engine::trie::search::Probe;
use crate::float::Float;

/// Slots in a row that is worth loading before its word is known.
const SHORT_ROW: u32 = 64;

impl<F: Float> Table<F> {
    #[inline(always)]
    pub(crate) fn step(&self, state: &State, id: Id) -> (Score<F>, State) {
        with_view!(self, |view| view.step(state, id))
    }
}

impl<L> View<'_, L> {
    /// Starts loading a row that the next step will search. If it is short, its start is near the
    /// word, whatever that turns out to be. On a large model this saves about a tenth.
    #[inline(always)]
    fn prefetch_if_short<F>(&self, level: &L, row: SlotRange)
    where
        L: PackedLevel<F>,
    {
        let start = select_unpredictable(row.len <= SHORT_ROW, row.start, 0);
        level.prefetch(self.bytes, &Probe { start, ..Probe::default() });
    }

    #[inline(always)]
    fn step<F: Float>(&self, state: &State, id: Id) -> (Score<F>, State)
    where
        L: PackedLevel<F>,
    {
        if self.levels.len() > INLINE + 1 {
            return self.step_with_links(state, id);
        }
        self.advance::<F, INLINE>(&state.slots, id)
    }

    /// [`Self::step`] where a state cannot hold all of its contexts.
    #[inline(never)]
    fn step_with_links<F: Float>(&self, state: &State, id: Id) -> (Score<F>, State)
    where
        L: PackedLevel<F>,
    {
        let contexts = state.contexts(self.levels.len(), self.links, self.bytes);
        self.advance::<F, MAX_ORDER>(&contexts.slots[..contexts.len], id)
    }

    /// Scores `id` after `contexts`, shortest first, in a table with at most `N` levels of them.
    #[inline(always)]
    fn advance<F: Float, const N: usize>(
        &self,
        contexts: &[ContextSlot],
        id: Id,
    ) -> (Score<F>, State)
    where
        L: PackedLevel<F>,
    {
        let bytes = self.bytes;
        let longer_levels = &self.levels[1..];

        // All searches begin before any ends, so that their cache misses overlap.
        let mut probes = [Probe::default(); N];
        let mut ln_backoffs = [F::zero(); N];
        let mut is_defined = !self.seen_contexts_only;
        for (level, ([this, above], &slot)) in self.levels.array_windows().zip(contexts).enumerate()
        {
            let context = this.context_at(bytes, slot);
            probes[level] = above.begin(bytes, context.row, id);
            above.prefetch(bytes, &probes[level]);
            ln_backoffs[level] = context.ln_backoff;
            is_defined = is_defined || self.is_full(level, slot, context.row);
        }
        let mut is_searching = true;
        while is_searching {
            is_searching = false;
            for (above, probe) in longer_levels.iter().zip(&mut probes) {
                is_searching |= above.narrow(bytes, probe);
            }
        }

        let mut next = Contexts { slots: [ContextSlot::NONE; N], len: 0 };
        let mut score = Score::impossible();
        if id < self.levels[0].slots() {
            let mut matched = self.levels[0].entry(bytes, id);
            let mut matched_level = 0;
            for (above, probe) in longer_levels.iter().zip(&probes) {
                next.remember(matched_level, &matched);
                self.prefetch_if_short::<F>(above, matched.context.row);
                let (found, longer) = above.finish(bytes, probe);
                if !found || id == BOS {
                    break;
                }
                matched = longer;
                matched_level += 1;
            }
            let unmatched = &ln_backoffs[matched_level..longer_levels.len()];
            let ln_prob = unmatched.iter().fold(matched.ln_prob, |sum, &weight| sum + weight);
            score = Score::new(ln_prob, matched_level + 1);
        }
        (if is_defined { score } else { Score::undefined() }, State::of(&next))
    }
}

impl<const N: usize> Contexts<N> {
    /// Takes `entry` as the context of `level` if it can change a later score.
    #[inline(always)]
    fn remember<F: Float>(&mut self, level: usize, entry: &Entry<F>) {
        let matters = entry.context.matters();
        self.slots[level] =
            select_unpredictable(matters, ContextSlot::new(entry.slot), ContextSlot::NONE);
        self.len = select_unpredictable(matters, level + 1, self.len);
    }
}

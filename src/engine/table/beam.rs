//! One step for each hypothesis of a beam, to the same bits as [`super::step`].
//!
//! As in [`super::batch`], a group goes up the levels together, so that its cache misses overlap,
//! and nothing branches on whether a search succeeded.

use std::hint::select_unpredictable;

use super::level::{Context, ContextSlot, PackedLevel};
use super::score::Score;
use super::shape::INLINE;
use super::state::{Contexts, State};
use super::{Table, View, with_view};
use crate::engine::branchless::push_if;
use crate::engine::id::{BOS, Id};
use crate::engine::trie::search::Probe;
use crate::float::Float;

const GROUP: usize = 64;

/// A smaller beam is not worth setting up a group for.
const SMALL_BEAM: usize = 4;

impl<F: Float> Table<F> {
    pub(crate) fn step_many(&self, steps: &[(State, Id)], results: &mut Vec<(Score<F>, State)>) {
        results.clear();
        if steps.len() < SMALL_BEAM || self.seen_contexts_only || self.order() > INLINE + 1 {
            results.extend(steps.iter().map(|(state, id)| self.step(state, *id)));
            return;
        }
        with_view!(self, |view| steps
            .chunks(GROUP)
            .for_each(|group| view.step_group(group, results)));
    }
}

/// What has been found for one hypothesis.
#[derive(Clone, Copy)]
struct Hypothesis<F> {
    /// Of the longest n-gram so far.
    ln_prob: F,
    matched_level: usize,
    next: Contexts<INLINE>,
}

impl<L> View<'_, L> {
    fn step_group<F: Float>(&self, steps: &[(State, Id)], results: &mut Vec<(Score<F>, State)>)
    where
        L: PackedLevel<F>,
    {
        let bytes = self.bytes;
        let unigrams = self.levels[0];
        let top = self.levels.len() - 1;
        for (state, id) in steps {
            unigrams.prefetch_slot(bytes, *id);
            for (level, slot) in self.levels[..top].iter().zip(state.slots) {
                level.prefetch_slot(bytes, slot.get().unwrap_or(0));
            }
        }

        let next = Contexts { slots: [ContextSlot::NONE; INLINE], len: 0 };
        let mut found = [Hypothesis { ln_prob: F::zero(), matched_level: 0, next }; GROUP];
        // The hypotheses that have matched at every level so far, by `position`.
        let mut probes = [Probe::default(); GROUP];
        let mut searches = 0;
        for (position, (&(_, id), own)) in (0..).zip(steps.iter().zip(&mut found)) {
            if id < unigrams.slots() {
                let entry = unigrams.entry(bytes, id);
                own.ln_prob = entry.ln_prob;
                if top > 0 {
                    own.next.remember(0, &entry, true);
                }
                push_if(
                    &mut probes,
                    &mut searches,
                    Probe { position, ..Probe::default() },
                    id != BOS,
                );
            }
        }

        for (level, &[below, this]) in (1..).zip(self.levels.array_windows()) {
            let candidates = std::mem::take(&mut searches);
            for index in 0..candidates.min(GROUP) {
                let position = probes[index].position;
                let (state, id) = &steps[position as usize];
                let Context { row, .. } = below.context_at(bytes, state.slots[level - 1]);
                let probe = Probe { position, ..this.begin(bytes, row, *id) };
                this.prefetch(bytes, &probe);
                push_if(&mut probes, &mut searches, probe, row.len > 0);
            }
            this.narrow_all(bytes, &mut probes[..searches]);
            let begun = std::mem::take(&mut searches);
            for index in 0..begun.min(GROUP) {
                let probe = probes[index];
                let (is_found, entry) = this.finish(bytes, &probe);
                let own = &mut found[probe.position as usize % GROUP];
                own.ln_prob = select_unpredictable(is_found, entry.ln_prob, own.ln_prob);
                own.matched_level += usize::from(is_found);
                if level < top {
                    own.next.remember(level, &entry, is_found);
                }
                push_if(&mut probes, &mut searches, probe, is_found);
            }
        }

        for (level, this) in self.levels[..top].iter().copied().enumerate() {
            for ((state, _), own) in steps.iter().zip(&mut found) {
                // An absent context has the weight one.
                let slot = select_unpredictable(
                    level < own.matched_level,
                    ContextSlot::NONE,
                    state.slots[level],
                );
                own.ln_prob = own.ln_prob + this.context_at(bytes, slot).ln_backoff;
            }
        }
        results.extend(steps.iter().zip(&found).map(|(&(_, id), own)| {
            let score = Score::new(own.ln_prob, own.matched_level + 1);
            (if id < unigrams.slots() { score } else { Score::impossible() }, State::of(&own.next))
        }));
    }
}

//! One step for each hypothesis of a beam, to the same bits as [`super::step`].
//!
//! As in [`super::batch`], a group goes up the levels together, so that its cache misses overlap,
//! and a match replaces the sum of what shorter n-grams gave.

use std::hint::select_unpredictable;

use super::level::{ContextSlot, Entry, PackedLevel};
use super::score::Score;
use super::searches::Searches;
use super::shape::INLINE;
use super::state::State;
use super::{Table, View, with_view};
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

impl<L> View<'_, L> {
    fn step_group<F: Float>(&self, steps: &[(State, Id)], results: &mut Vec<(Score<F>, State)>)
    where
        L: PackedLevel<F>,
    {
        let bytes = self.bytes;
        let first = results.len();
        results.resize(first + steps.len(), (Score::impossible(), State::default()));
        let results = &mut results[first..];
        let mut searches = Searches::<GROUP>::new();
        let mut hits = Searches::<GROUP>::new();
        for (level, this) in self.levels.iter().copied().enumerate() {
            if level == 0 {
                hits.refill(steps.iter().zip(0..).map(|(&(_, id), position)| {
                    this.prefetch_slot(bytes, id);
                    (Probe { start: id, len: 1, word: id, position }, id < this.slots())
                }));
            } else {
                let below = self.levels[level - 1];
                searches.refill(steps.iter().zip(&mut *results).zip(0..).map(
                    #[inline(always)]
                    |(((state, id), (score, _)), position)| {
                        // An absent context has the weight one.
                        let context = below.context_at(bytes, state.slots[level - 1]);
                        score.ln_prob = score.ln_prob + context.ln_backoff;
                        let search = Probe { position, ..this.begin(bytes, context.row, *id) };
                        let has_matched = score.order() == level;
                        (search, has_matched & (context.row.len > 0) & (*id != BOS))
                    },
                ));
                searches.run(&this, bytes, &mut hits);
            }
            let is_top = level + 1 == self.levels.len();
            for hit in hits.probes() {
                let entry = this.entry(bytes, hit.start);
                let (score, next) = &mut results[hit.position as usize];
                *score = Score::new(entry.ln_prob, level + 1);
                if !is_top {
                    next.remember(level, &entry);
                }
            }
        }
    }
}

impl State {
    /// Takes `entry` as the context of `level`, if it can change a later score.
    #[inline(always)]
    fn remember<F: Float>(&mut self, level: usize, entry: &Entry<F>) {
        let matters = entry.context.matters();
        self.slots[level] =
            select_unpredictable(matters, ContextSlot::new(entry.slot), ContextSlot::NONE);
        self.len = select_unpredictable(matters, level as u32 + 1, self.len);
    }
}

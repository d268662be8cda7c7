//! Scoring one token at a time, or one for each hypothesis of a beam.
//!
//! A token's score is the probability of the longest n-gram that matches, plus the back-off
//! weights of the longer contexts that did not. The table holds the suffix of each of its
//! n-grams, so the search stops at the first length that fails.

use std::hint::select_unpredictable;

use super::state::{INLINE, Score, State};
use super::{Level, Table, View, with_view};
use crate::engine::id::{BOS, Id};
use crate::engine::trie::search::Probe;
use crate::float::Float;

/// Calls `visit` with each level below `N` until it gives `None`. For a state's own levels the
/// loop is written out, so that each context is a variable of its own.
#[inline(always)]
fn while_levels<const N: usize>(mut visit: impl FnMut(usize) -> Option<()>) -> Option<()> {
    if N != 7 {
        return (0..N).try_for_each(visit);
    }
    [visit(0)?, visit(1)?, visit(2)?, visit(3)?, visit(4)?, visit(5)?, visit(6)?].first().copied()
}

impl<F: Float> Table<F> {
    /// The usual case is inlined, so that the state stays in registers from token to token.
    #[inline(always)]
    pub(crate) fn step(&self, state: &State, id: Id) -> (Score<F>, State) {
        match self.usual().filter(|view| view.levels.len() <= INLINE + 1) {
            Some(view) => view.step(state, id),
            None => {
                // Taken apart, so that the two ways meet in registers.
                let (score, State { held: [a, b, c, d, e, f, g], len }) =
                    with_view!(self, |view| view.deep_step(&{ *state }, id));
                (score, State { held: [a, b, c, d, e, f, g], len })
            }
        }
    }

    pub(crate) fn step_many(&self, steps: &[(State, Id)], results: &mut Vec<(Score<F>, State)>) {
        results.clear();
        with_view!(self, |view| {
            for group in steps.chunks(32) {
                group.iter().for_each(|(state, id)| view.prefetch_contexts::<F>(state, *id));
                group.iter().for_each(|(state, id)| view.prefetch_rows::<F>(state, *id));
                results.extend(group.iter().map(|(state, id)| view.deep_step::<F>(state, *id)));
            }
        });
    }
}

impl<L> View<'_, L> {
    #[inline(always)]
    fn prefetch_contexts<F>(&self, state: &State, id: Id)
    where
        L: Level<F>,
    {
        self.levels[0].prefetch_slot(self.image, id);
        for (level, held) in self.levels.iter().zip(state.held) {
            level.prefetch_slot(self.image, held.saturating_sub(1));
        }
    }

    #[inline(always)]
    fn prefetch_rows<F: Float>(&self, state: &State, id: Id)
    where
        L: Level<F>,
    {
        for (pair, held) in self.levels.windows(2).zip(state.held) {
            pair[1].prefetch(self.image, &pair[1].begin(pair[0].held(self.image, held).row, id));
        }
    }

    #[inline(always)]
    fn step<F: Float>(&self, state: &State, id: Id) -> (Score<F>, State)
    where
        L: Level<F>,
    {
        let (score, held, len) = self.advance(&state.held, state.context_len(), id);
        (score, State { held, len })
    }

    /// [`Self::step`] for any order.
    #[inline(never)]
    fn deep_step<F: Float>(&self, state: &State, id: Id) -> (Score<F>, State)
    where
        L: Level<F>,
    {
        if self.levels.len() <= INLINE + 1 {
            return self.step(state, id);
        }
        let (contexts, len) = state.expand(self.shape, self.image);

        let (score, held, len) = self.advance(&contexts, len, id);
        (score, State::holding(&held[..len as usize]))
    }

    /// Scores `id` after the first `count` contexts, and gives the next contexts and their number.
    #[inline(always)]
    fn advance<F: Float, const N: usize>(
        &self,
        contexts: &[u32; N],
        count: usize,
        id: Id,
    ) -> (Score<F>, [u32; N], u32)
    where
        L: Level<F>,
    {
        let image = self.image;
        let levels = self.levels;
        // All searches begin before any ends, so that their cache misses overlap.
        let mut probes = [Probe::default(); N];
        let mut full = false;
        // Twice as long as needed, with zeros after the weights.
        let mut ln_backoffs = [[F::zero(); N]; 2];
        while_levels::<N>(
            #[inline(always)]
            |level| {
                let [this, above] =
                    levels.get(level..level + 2).filter(|_| N == INLINE || level < count)?
                else {
                    return None;
                };
                let context = this.held(image, contexts[level]);
                probes[level] = above.begin(context.row, id);
                above.prefetch(image, &probes[level]);
                ln_backoffs[0][level] = context.ln_backoff;
                full |= self.partial
                    && self.is_full(level, contexts[level].wrapping_sub(1), context.row);
                Some(())
            },
        );
        while levels[1..]
            .iter()
            .zip(&mut probes)
            .fold(false, |more, (above, probe)| above.narrow(image, probe) | more)
        {}
        let mut next = [0; N];
        let mut len = 0;
        let mut score = Score::new(F::neg_infinity(), 0);
        if id < levels[0].slots() {
            let mut longest = 0;
            let mut entry = levels[0].entry(image, id);
            while_levels::<N>(
                #[inline(always)]
                |level| {
                    let above = levels.get(level + 1)?;
                    let row = entry.context.row;
                    // If the row is small, the next step will read it near here whatever its word.
                    above.prefetch(
                        image,
                        &Probe {
                            start: select_unpredictable(row.len <= 64, row.start, 0),
                            ..Probe::default()
                        },
                    );
                    // A context with no successors and no back-off weight changes no later score.
                    let matters = (row.len > 0) | !entry.context.ln_backoff.is_zero();
                    next[level] = select_unpredictable(matters, entry.slot.wrapping_add(1), 0);
                    len = select_unpredictable(matters, level as u32 + 1, len);

                    let (found, longer) = above.finish(image, &probes[level]);
                    (found && id != BOS).then(|| (longest, entry) = (level + 1, longer))
                },
            );
            let unmatched = ln_backoffs.as_flattened()[longest..].iter().take(levels.len() - 1);
            score =
                Score::new(unmatched.fold(entry.ln_prob, |sum, &weight| sum + weight), longest + 1);
        }
        (if self.partial && !full { Score::undefined() } else { score }, next, len)
    }
}

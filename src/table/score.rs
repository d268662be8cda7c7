//! Scoring: one token at a time, a beam at a time, and in batches.
//!
//! A token's score is the probability of the longest n-gram that matches, plus the back-off
//! weights of the longer contexts that did not. The table holds the suffix of each of its
//! n-grams, so the search stops at the first length that fails.

use std::hint::select_unpredictable;

use super::fast::FastLevel;
use super::state::{INLINE, Score, State};
use super::{Entry, Level, Levels, Row, Table, View, with_view};
use crate::float::Float;
use crate::trie::search::Probe;
use crate::vocabulary::token::{BOS, Id};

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

    /// The usual kind of table, for which the compiler makes a copy of the code without the rest.
    #[inline(always)]
    fn usual(&self) -> Option<View<'_, FastLevel<F>>> {
        let Levels::Fast(levels) = &self.levels else { return None };
        (!self.partial).then_some(View {
            image: &self.image,
            levels,
            shape: &self.shape,
            partial: false,
        })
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

    pub(crate) fn score_batch(&self, ids: &[Id], scores: &mut Vec<Score<F>>) {
        // Setting up a full block would take longer than scoring a short line.
        match ids.len() {
            ..=32 => self.score_blocks::<32>(ids, scores),
            _ => self.score_blocks::<256>(ids, scores),
        }
    }

    fn score_blocks<const BLOCK: usize>(&self, ids: &[Id], scores: &mut Vec<Score<F>>) {
        scores.clear();
        scores.reserve(ids.len());
        let mut block = Block {
            probes: [Probe::default(); BLOCK],
            scores: [[Score::default(); BLOCK]; 3],
            full: [[false; BLOCK]; 3],
        };
        while scores.len() < ids.len() {
            // Each block repeats the end of the one before, for context.
            let overlap = scores.len().min(self.order() - 1);
            let ids = &ids[scores.len() - overlap..];
            let ids = &ids[..ids.len().min(BLOCK)];
            match self.usual() {
                Some(view) => view.score_block(ids, &mut block),
                None => with_view!(self, |view| view.score_block(ids, &mut block)),
            }
            let fresh = block.scores[0].iter().zip(ids).skip(overlap);
            scores.extend(
                fresh.map(|(&score, &id)| select_unpredictable(id == BOS, Score::default(), score)),
            );
        }
    }
}

/// Tokens that go through the levels together: enough for their cache misses to overlap, and few
/// enough for what they load to stay in cache. Only the first array of three is read.
struct Block<F, const BLOCK: usize> {
    probes: [Probe; BLOCK],
    scores: [[Score<F>; BLOCK]; 3],
    /// Whether each token follows a full context that was seen.
    full: [[bool; BLOCK]; 3],
}

impl<L> View<'_, L> {
    /// Whether the context in `slot`, whose successors are `row`, is a full one that was seen.
    #[inline]
    pub(super) fn is_full(&self, level: usize, slot: u32, row: Row) -> bool {
        row.len > 0 && (level + 2 == self.levels.len() || slot < self.shape.bos_slots[level])
    }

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
        let (image, levels) = (self.image, self.levels);
        // All searches begin before any ends, so that their cache misses overlap.
        let (mut probes, mut full) = ([Probe::default(); N], false);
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
        let (mut next, mut len, mut score) = ([0; N], 0, Score::new(F::neg_infinity(), 0));
        if id < levels[0].slots() {
            let (mut longest, mut entry) = (0, levels[0].entry(image, id));
            while_levels::<N>(
                #[inline(always)]
                |level| {
                    let (above, row) = (levels.get(level + 1)?, entry.context.row);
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

    /// Scores `ids` level by level.
    #[inline(always)]
    fn score_block<F: Float, const BLOCK: usize>(&self, ids: &[Id], block: &mut Block<F, BLOCK>)
    where
        L: Level<F>,
    {
        let (image, first) = (self.image, self.levels[0]);
        for ((position, &id), probe) in ids.iter().enumerate().rev().zip(&mut block.probes) {
            *probe = Probe { start: id, len: 1, word: id, position: position as u32 };
        }
        ids.iter().for_each(|&id| first.prefetch_slot(image, id));
        block.scores[0][..ids.len()].fill(Score::new(F::neg_infinity(), 0));
        if self.partial {
            block.full[0].fill(false);
        }
        let mut probes = self.pass(0, ids.len(), block, |probe| {
            (probe.word < first.slots(), first.entry(image, probe.word))
        });
        for (level, &this) in self.levels.iter().enumerate().skip(1) {
            block.probes[..probes].iter().for_each(|probe| this.prefetch(image, probe));
            this.narrow_all(image, &mut block.probes[..probes]);
            probes = self.pass(
                level,
                probes,
                block,
                #[inline(always)]
                |probe| this.finish(image, probe),
            );
        }
        if self.partial {
            let lacking = block.scores[0].iter_mut().zip(block.full[0]).filter(|(_, full)| !full);
            lacking.for_each(|(score, _)| *score = Score::undefined());
        }
    }

    /// Ends the first `count` searches, which are in `level`, and replaces them by those of the
    /// next level, whose number it returns. No
    /// branch depends on the text: a search that fails writes where nothing is read. Tokens come
    /// last first, so that a context's back-off weight is added after the next token's match.
    #[inline(always)]
    fn pass<F: Float, const BLOCK: usize>(
        &self,
        level: usize,
        count: usize,
        block: &mut Block<F, BLOCK>,
        finish: impl Fn(&Probe) -> (bool, Entry<F>),
    ) -> usize
    where
        L: Level<F>,
    {
        let Block { probes, scores, full } = block;
        let (scores, full) = (scores.as_flattened_mut(), full.as_flattened_mut());
        let place = |probe: &Probe, found: bool| {
            (probe.position as usize + usize::from(!found) * BLOCK) % (2 * BLOCK)
        };
        let Some(&next) = self.levels.get(level + 1) else {
            for probe in &probes[..count] {
                let (found, entry) = finish(probe);
                scores[place(probe, found)] = Score::new(entry.ln_prob, level + 1);
            }
            return 0;
        };
        // The search before this one, which is for a later token, and where its score went.
        let (mut later, mut later_place, mut searches) = (Probe::default(), 0, 0);
        for at in 0..count {
            let probe = probes[at % BLOCK];
            let (found, entry) = finish(&probe);
            let (place, context) = (place(&probe, found), entry.context);
            scores[place] = Score::new(entry.ln_prob, level + 1);
            scores[place + 1].ln_prob = scores[place + 1].ln_prob + context.ln_backoff;
            if self.partial {
                full[place + 1] |= self.is_full(level, entry.slot, context.row);
            }
            let search = (place + 1 == later_place) & (context.row.len > 0);
            probes[searches % BLOCK] =
                Probe { position: later.position, ..next.begin(context.row, later.word) };
            searches += usize::from(search);
            (later, later_place) =
                (probe, select_unpredictable(found & (probe.word != BOS), place, 0));
        }
        searches
    }
}

//! Scoring: one token at a time, a beam at a time, and in batches.
//!
//! A token's score is the probability of the longest n-gram that matches, plus the back-off
//! weights of the longer contexts that did not. The table holds the suffix of each of its
//! n-grams, so a batch drops a token at the first length that fails.

use std::hint::select_unpredictable;

use super::state::{INLINE, Score, State};
use super::{Level, Levels, Row, Table, View, with_view};
use crate::float::Float;
use crate::trie::search::Probe;
use crate::vocabulary::token::{BOS, Id};

impl<F: Float> Table<F> {
    /// The usual case is inlined, so that the state stays in registers from token to token.
    #[inline(always)]
    pub(crate) fn step(&self, state: &State, id: Id) -> (Score<F>, State) {
        match &self.levels {
            Levels::Fast(levels) if levels.len() <= INLINE + 1 && !self.partial => {
                View { image: &self.image, levels, shape: &self.shape, partial: false }
                    .step(state, id)
            }
            _ => with_view!(self, |view| view.deep_step(&{ *state }, id)),
        }
    }

    pub(crate) fn step_many(&self, steps: &[(State, Id)], results: &mut Vec<(Score<F>, State)>) {
        results.clear();
        with_view!(self, |view| {
            for group in steps.chunks(16) {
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
            with_view!(self, |view| view.score_block(ids, &mut block));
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
            pair[1].begin(self.image, pair[0].held(self.image, held).row, id);
        }
    }

    #[inline(always)]
    fn step<F: Float>(&self, state: &State, id: Id) -> (Score<F>, State)
    where
        L: Level<F>,
    {
        let (score, held, len) = self.advance(&state.held, self.levels.len() - 1, id);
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
        let (score, held, len) = self.advance(&contexts, (len + 1).min(self.levels.len() - 1), id);
        (score, State::holding(&held[..len as usize]))
    }

    /// Scores `id` after the first `count` contexts, and gives the next contexts and their number.
    ///
    /// No level waits for another and no branch depends on the text, so the processor overlaps
    /// the cache misses of all levels, and of the next token if that is known.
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
        let (image, levels) = (self.image, &self.levels[..=count]);
        let known = id < levels[0].slots();
        let (mut found, mut slot) = (known, id.min(levels[0].slots() - 1));
        let (mut longest, mut longest_slot) = (0, slot);
        let (mut next, mut len, mut full) = ([0; N], 0, false);
        // Twice as long as needed, with zeros after the weights.
        let mut ln_backoffs = [[F::zero(); N]; 2];
        for level in 0..N {
            let Some([this, above]) = levels.get(level..level + 2) else { break };
            // A context with no successors and no back-off weight changes no later score.
            let made = this.context(image, slot);
            let matters = found & ((made.row.len > 0) | !made.ln_backoff.is_zero());
            next[level] = select_unpredictable(matters, slot.wrapping_add(1), 0);
            len = select_unpredictable(matters, level as u32 + 1, len);

            let context = this.held(image, contexts[level]);
            ln_backoffs[0][level] = context.ln_backoff;
            full |=
                self.partial && self.is_full(level, contexts[level].wrapping_sub(1), context.row);
            let probes = &mut [above.begin(image, context.row, id)];
            above.advance(image, probes);
            (found, slot) = above.finish(image, &probes[0]);
            found &= id != BOS;
            longest = select_unpredictable(found, level + 1, longest);
            longest_slot = select_unpredictable(found, slot, longest_slot);
        }
        let unmatched = ln_backoffs.as_flattened()[longest..].iter().take(count);
        let ln_prob = unmatched
            .fold(levels[longest].ln_prob(image, longest_slot), |sum, &weight| sum + weight);
        let score = match known {
            _ if self.partial && !full => Score::undefined(),
            true => Score::new(ln_prob, longest + 1),
            false => Score::new(F::neg_infinity(), 0),
        };
        (score, next, len)
    }

    /// Scores `ids` level by level.
    #[inline(always)]
    fn score_block<F: Float, const BLOCK: usize>(&self, ids: &[Id], block: &mut Block<F, BLOCK>)
    where
        L: Level<F>,
    {
        let (image, first) = (self.image, self.levels[0]);
        for ((position, &id), probe) in ids.iter().enumerate().rev().zip(&mut block.probes) {
            first.prefetch_slot(image, id);
            *probe = Probe { start: id, len: 1, word: id, position: position as u32 };
        }
        block.scores[0][..ids.len()].fill(Score::new(F::neg_infinity(), 0));
        if self.partial {
            block.full[0].fill(false);
        }
        let mut probes = self.pass(0, ids.len(), block, |probe| {
            (probe.word < first.slots(), probe.word.min(first.slots() - 1))
        });
        for (level, &this) in self.levels.iter().enumerate().skip(1) {
            this.advance(image, &mut block.probes[..probes]);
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
    /// next level, whose number it returns. Doing both at once keeps memory busy throughout. No
    /// branch depends on the text: a search that fails writes where nothing is read. Tokens come
    /// last first, so that a context's back-off weight is added after the next token's match.
    #[inline(always)]
    fn pass<F: Float, const BLOCK: usize>(
        &self,
        level: usize,
        count: usize,
        block: &mut Block<F, BLOCK>,
        finish: impl Fn(&Probe) -> (bool, u32),
    ) -> usize
    where
        L: Level<F>,
    {
        let (image, this, Block { probes, scores, full }) = (self.image, self.levels[level], block);
        let (scores, full) = (scores.as_flattened_mut(), full.as_flattened_mut());
        let place = |probe: &Probe, found: bool| {
            (probe.position as usize + usize::from(!found) * BLOCK) % (2 * BLOCK)
        };
        let Some(&next) = self.levels.get(level + 1) else {
            for probe in &probes[..count] {
                let (found, slot) = finish(probe);
                scores[place(probe, found)] = Score::new(this.ln_prob(image, slot), level + 1);
            }
            return 0;
        };
        // The search before this one, which is for a later token, and where its score went.
        let (mut later, mut later_place, mut searches) = (Probe::default(), 0, 0);
        for at in 0..count {
            let probe = probes[at % BLOCK];
            let (found, slot) = finish(&probe);
            let (place, context) = (place(&probe, found), this.context(image, slot));
            scores[place] = Score::new(this.ln_prob(image, slot), level + 1);
            scores[place + 1].ln_prob = scores[place + 1].ln_prob + context.ln_backoff;
            if self.partial {
                full[place + 1] |= self.is_full(level, slot, context.row);
            }
            let search = (place + 1 == later_place) & (context.row.len > 0);
            let row = select_unpredictable(search, context.row, Row::default());
            probes[searches % BLOCK] =
                Probe { position: later.position, ..next.begin(image, row, later.word) };
            searches += usize::from(search);
            (later, later_place) =
                (probe, select_unpredictable(found & (probe.word != BOS), place, 0));
        }
        searches
    }
}

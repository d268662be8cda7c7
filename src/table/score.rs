//! Scoring: one token at a time, a beam at a time, and in batches.
//!
//! A token's score is the probability of the longest n-gram that matches, plus the back-off
//! weights of the longer contexts that did not. The table holds the suffix of each of its
//! n-grams, so the search stops at the first length that fails.

use std::hint::select_unpredictable;

use super::state::{INLINE, Score, State};
use super::{Context, Level, Row, Table, View, with_view};
use crate::float::Float;
use crate::trie::search::Probe;
use crate::trie::{ABSENT, MAX_ORDER};
use crate::vocabulary::token::{BOS, Id};

/// Tokens that go through the levels together: enough for their cache misses to overlap, and
/// few enough for what they load to stay in cache.
const BLOCK: usize = 256;

impl<F: Float> Table<F> {
    #[inline]
    pub(crate) fn step(&self, state: &State, id: Id) -> (Score<F>, State) {
        with_view!(self, |view| view.step(state, id))
    }

    pub(crate) fn step_many(&self, steps: &[(State, Id)], results: &mut Vec<(Score<F>, State)>) {
        results.clear();
        with_view!(self, |view| {
            for group in steps.chunks(16) {
                group.iter().for_each(|(state, id)| view.prefetch_contexts::<F>(state, *id));
                group.iter().for_each(|(state, id)| view.prefetch_rows::<F>(state, *id));
                results.extend(group.iter().map(|(state, id)| view.step::<F>(state, *id)));
            }
        });
    }

    pub(crate) fn score_batch(&self, ids: &[Id], scores: &mut Vec<Score<F>>) {
        scores.clear();
        scores.reserve(ids.len());
        let mut block = Block {
            probes: [Probe::default(); BLOCK],
            scores: [Score::default(); BLOCK + 1],
            full: [false; BLOCK + 1],
        };
        while scores.len() < ids.len() {
            // Each block repeats the end of the one before, for context.
            let overlap = scores.len().min(self.order() - 1);
            let ids = &ids[scores.len() - overlap..];
            let ids = &ids[..ids.len().min(BLOCK)];
            with_view!(self, |view| view.score_block(ids, &mut block));
            let fresh = block.scores.iter().zip(ids).skip(overlap);
            scores.extend(
                fresh.map(|(&score, &id)| select_unpredictable(id == BOS, Score::default(), score)),
            );
        }
    }
}

struct Block<F> {
    probes: [Probe; BLOCK],
    scores: [Score<F>; BLOCK + 1],
    /// Whether each token follows a full context that was seen.
    full: [bool; BLOCK + 1],
}

impl<L> View<'_, L> {
    /// Whether the context in `slot`, whose successors are `row`, is a full one that was seen.
    #[inline]
    pub(super) fn is_full(&self, level: usize, slot: u32, row: Row) -> bool {
        row.len > 0 && (level + 2 == self.levels.len() || slot < self.shape.bos_slots[level])
    }

    #[inline(always)]
    fn inline_contexts<'s>(&self, state: &'s State) -> &'s [u32] {
        &state.slots[..state.context_len().min(self.levels.len() - 1).min(INLINE)]
    }

    #[inline(always)]
    fn prefetch_contexts<F>(&self, state: &State, id: Id)
    where
        L: Level<F>,
    {
        self.levels[0].prefetch_slot(self.image, id);
        for (level, &slot) in self.levels.iter().zip(self.inline_contexts(state)) {
            level.prefetch_slot(self.image, slot);
        }
    }

    #[inline(always)]
    fn prefetch_rows<F>(&self, state: &State, id: Id)
    where
        L: Level<F>,
    {
        for (pair, &slot) in self.levels.windows(2).zip(self.inline_contexts(state)) {
            pair[1].prefetch_row(self.image, pair[0].context(self.image, slot).row, id);
        }
    }

    #[inline(always)]
    fn step<F: Float>(&self, state: &State, id: Id) -> (Score<F>, State)
    where
        L: Level<F>,
    {
        if self.levels.len() > INLINE + 1 {
            return self.deep_step(state, id);
        }
        let mut next = State::default();
        let (score, len) = self.advance(self.inline_contexts(state), id, &mut next.slots);
        next.len = len as u32;
        (score, next)
    }

    #[inline(never)]
    fn deep_step<F: Float>(&self, state: &State, id: Id) -> (Score<F>, State)
    where
        L: Level<F>,
    {
        let ((contexts, len), mut next) = (state.expand(self.shape, self.image), [0; MAX_ORDER]);
        let (score, len) = self.advance(&contexts[..len], id, &mut next);
        (score, State::holding(&next[..len]))
    }

    /// Scores `id` after `contexts`, and writes the next contexts over the zeros in `next`.
    /// Returns the score and their number.
    #[inline(always)]
    fn advance<F: Float, const N: usize>(
        &self,
        contexts: &[u32],
        id: Id,
        next: &mut [u32; N],
    ) -> (Score<F>, usize)
    where
        L: Level<F>,
    {
        let (image, levels) = (self.image, self.levels);
        let mut found = [Context::default(); N];
        for ((pair, &slot), found) in levels.windows(2).zip(contexts).zip(&mut found) {
            *found = pair[0].context(image, slot);
            pair[1].prefetch_row(image, found.row, id);
        }
        let found = &found[..contexts.len().min(N)];
        let (mut score, mut len) = (Score::new(F::neg_infinity(), 0), 0);
        if id < levels[0].slots() {
            let (mut level, mut slot) = (0, id);
            while level + 1 < levels.len() {
                // A context with no successors and no back-off weight changes no later score.
                let context = levels[level].context(image, slot);
                let matters = (context.row.len > 0) | !context.ln_backoff.is_zero();
                next[level] = slot;
                len = select_unpredictable(matters, level + 1, len);
                let Some(context) = found.get(level).filter(|_| id != BOS) else { break };
                match levels[level + 1].find(image, context.row, id) {
                    ABSENT => break,
                    longer => (level, slot) = (level + 1, longer),
                }
            }
            score = Score::new(levels[level].ln_prob(image, slot), level + 1);
            for (at, slot) in next.iter_mut().enumerate() {
                *slot = if at < len { *slot } else { 0 };
            }
        }
        for (length, context) in (1..).zip(found) {
            let ln_backoff =
                select_unpredictable(length >= score.order, context.ln_backoff, F::zero());
            score.ln_prob = score.ln_prob + ln_backoff;
        }
        if self.partial
            && !found.last().is_some_and(|last| {
                self.is_full(found.len() - 1, contexts[found.len() - 1], last.row)
            })
        {
            score = Score::undefined();
        }
        (score, len)
    }

    /// Scores `ids` level by level. Each pass goes over the n-grams that matched, and starts
    /// loading the rows that the next pass will search.
    #[inline(always)]
    fn score_block<F: Float>(&self, ids: &[Id], block: &mut Block<F>)
    where
        L: Level<F>,
    {
        let (image, Block { probes, scores, full }) = (self.image, block);
        let mut hits = 0;
        for (position, &id) in ids.iter().enumerate() {
            self.levels[0].prefetch_slot(image, id);
            scores[position] = Score::new(F::neg_infinity(), 0);
            probes[hits % BLOCK] = Probe { start: id, len: 1, word: id, position: position as u32 };
            hits += usize::from(id < self.levels[0].slots());
        }
        if self.partial {
            full.fill(false);
        }
        for (level, this) in self.levels.iter().enumerate() {
            let Some(next) = self.levels.get(level + 1).filter(|_| hits > 0) else {
                for hit in &probes[..hits] {
                    scores[hit.position as usize % BLOCK] =
                        Score::new(this.ln_prob(image, hit.start), level + 1);
                }
                break;
            };
            // The context that the last hit makes, and the position it is the context of.
            let (mut before, mut follower, mut searches) = (Context::default(), usize::MAX, 0);
            for at in 0..hits {
                let hit = probes[at % BLOCK];
                let (position, context) =
                    (hit.position as usize % BLOCK, this.context(image, hit.start));
                let adjacent = position == follower;
                let ln_backoff = select_unpredictable(adjacent, before.ln_backoff, F::zero());
                scores[position] =
                    Score::new(this.ln_prob(image, hit.start) + ln_backoff, level + 1);
                scores[position + 1].ln_prob = scores[position + 1].ln_prob + context.ln_backoff;
                if self.partial {
                    full[position + 1] |= self.is_full(level, hit.start, context.row);
                }
                let search = adjacent & (before.row.len > 0) & (hit.word != BOS);
                let row = Row {
                    start: select_unpredictable(search, before.row.start, 0),
                    len: select_unpredictable(search, before.row.len, 0),
                };
                next.prefetch_row(image, row, hit.word);
                probes[searches % BLOCK] = Probe { start: row.start, len: row.len, ..hit };
                searches += usize::from(search);
                (before, follower) = (context, position + 1);
            }
            hits = next.find_all(image, &mut probes[..searches]);
        }
        if self.partial {
            scores
                .iter_mut()
                .zip(full)
                .filter(|(_, full)| !**full)
                .for_each(|(score, _)| *score = Score::undefined());
        }
    }
}

//! Scoring many tokens at once, to the same bits as [`super::step`]. BOS has probability one.
//!
//! One token's searches each wait for a cache miss, but those of different tokens need not wait
//! for each other. So a *block* of tokens goes up the levels together. At each level there is a
//! search for every token that may end an n-gram of that length, and one that finds its n-gram:
//!
//! 1. sets the token's score to the n-gram's probability, in place of what shorter ones gave;
//! 2. adds the n-gram's back-off weight to the score of the next token, whose context it is. That
//!    stands unless the next token finds a longer n-gram, at the next level;
//! 3. starts that search, if the next token was found at this level too. It is for that token in
//!    this n-gram's row or, if rows are reversed, for this n-gram's first word in that token's row.
//!
//! Searches are kept last token first, so that a token's step 1 comes before it receives step 2.

use std::hint::select_unpredictable;

use super::level::{ContextSlot, Entry, SearchedLevel, SlotRange};
use super::score::Score;
use super::searches::Searches;
use super::{Table, View, with_view};
use crate::engine::id::{BOS, Id};
use crate::engine::trie::search::Probe;
use crate::float::Float;

/// Enough tokens for their cache misses to overlap, and few enough for what they load to stay in
/// cache. It is more than the longest context, so that each block gets further than the last.
const LONG_BLOCK: usize = 256;

/// For text that fits in one. Setting up a long block would take longer than scoring it.
const SHORT_BLOCK: usize = 32;

impl<F: Float> Table<F> {
    pub(crate) fn score_batch(&self, ids: &[Id], scores: &mut Vec<Score<F>>) {
        with_view!(self, |view| view.score_batch(ids, scores));
    }
}

impl<L> View<'_, L> {
    pub(super) fn score_batch<F: Float>(&self, ids: &[Id], scores: &mut Vec<Score<F>>)
    where
        L: SearchedLevel<F>,
    {
        if ids.len() <= SHORT_BLOCK {
            self.score_blocks::<F, SHORT_BLOCK>(ids, scores);
        } else {
            self.score_blocks::<F, LONG_BLOCK>(ids, scores);
        }
    }

    fn score_blocks<F: Float, const BLOCK: usize>(&self, ids: &[Id], scores: &mut Vec<Score<F>>)
    where
        L: SearchedLevel<F>,
    {
        scores.clear();
        scores.reserve(ids.len());
        let mut block = Block::<F, BLOCK>::new();
        while scores.len() < ids.len() {
            // Each block repeats the end of the one before, for context.
            let overlap = scores.len().min(self.levels.len() - 1);
            let rest = &ids[scores.len() - overlap..];
            let ids = &rest[..rest.len().min(BLOCK)];
            debug_assert!(ids.len() > overlap);
            self.score_block(ids, &mut block);
            let fresh = block.scores.as_flattened().iter().zip(ids).skip(overlap);
            scores.extend(
                fresh.map(|(&score, &id)| select_unpredictable(id == BOS, Score::default(), score)),
            );
        }
    }
}

/// The work on up to `BLOCK` consecutive tokens.
struct Block<F, const BLOCK: usize> {
    /// Those of the present level, by falling [`Probe::position`].
    searches: Searches<BLOCK>,
    /// Those of them that succeeded.
    hits: Searches<BLOCK>,
    /// By position. The second array is for the position after the last.
    scores: [[Score<F>; BLOCK]; 2],
    /// Whether each token follows a full context that was seen. Only MLE needs it.
    is_defined: [[bool; BLOCK]; 2],
}

impl<F: Float, const BLOCK: usize> Block<F, BLOCK> {
    #[inline(always)]
    fn new() -> Self {
        Self {
            searches: Searches::new(),
            hits: Searches::new(),
            scores: [[Score::default(); BLOCK]; 2],
            is_defined: [[false; BLOCK]; 2],
        }
    }
}

impl<L> View<'_, L> {
    /// Leaves the scores of `ids` in `block`.
    #[inline(always)]
    fn score_block<F: Float, const BLOCK: usize>(&self, ids: &[Id], block: &mut Block<F, BLOCK>)
    where
        L: SearchedLevel<F>,
    {
        block.scores[0][..ids.len()].fill(Score::impossible());
        // Copies of the levels can stay in registers.
        for (level, this) in self.levels.iter().cloned().enumerate() {
            if level == 0 {
                // A unigram's slot is its id, so there is nothing to search.
                block.hits.refill(ids.iter().enumerate().rev().map(|(position, &id)| {
                    let start = this.stored_id(id);
                    this.prefetch_slot(self.bytes, start);
                    let hit = Probe { start, len: 1, word: id, position: position as u32 };
                    (hit, start < this.slots())
                }));
            } else {
                block.searches.run(&this, self.bytes, &mut block.hits);
            }
            self.use_hits(level, ids, block);
            if self.seen_contexts_only {
                self.note_full_contexts(level, block);
            }
        }
        if self.seen_contexts_only {
            for (score, is_defined) in block.scores[0].iter_mut().zip(&mut block.is_defined[0]) {
                if !std::mem::take(is_defined) {
                    *score = Score::undefined();
                }
            }
        }
    }

    /// Takes the three steps for each hit of `level`.
    #[inline(always)]
    fn use_hits<F: Float, const BLOCK: usize>(
        &self,
        level: usize,
        ids: &[Id],
        block: &mut Block<F, BLOCK>,
    ) where
        L: SearchedLevel<F>,
    {
        let bytes = self.bytes;
        let this = self.levels[level].clone();
        let scores = block.scores.as_flattened_mut();
        // The remainder changes nothing, and stands in for a bounds check.
        let position_of = |hit: &Probe| hit.position as usize % BLOCK;
        let Some(above) = self.levels.get(level + 1).cloned() else {
            // The longest n-grams are no contexts, so they take step 1 alone.
            for hit in block.hits.probes() {
                let ln_prob = this.entry(bytes, hit.start).ln_prob;
                scores[position_of(hit)] = Score::new(ln_prob, level + 1);
            }
            return;
        };
        // The hit just before, which is later in the text. The first extends to no position.
        let mut later = Probe::default();
        let mut later_row = SlotRange::default();
        block.searches.refill(block.hits.probes().iter().map(
            #[inline(always)]
            |hit| {
                let Entry { ln_prob, context, .. } = this.entry(bytes, hit.start);
                let position = position_of(hit);
                scores[position] = Score::new(ln_prob, level + 1);
                scores[position + 1].ln_prob = scores[position + 1].ln_prob + context.ln_backoff;

                let (row, word) = match L::IS_REVERSED {
                    true => (later_row, above.stored_id(ids[position - level])),
                    false => (context.row, later.word),
                };
                let is_context = !L::IS_REVERSED || context.may_have_successors();
                let is_next = (hit.position + 1 == later.position) & (later.word != BOS);
                let search = Probe { position: later.position, ..above.begin(bytes, row, word) };
                later =
                    Probe { word: if L::IS_REVERSED { ids[position] } else { hit.word }, ..*hit };
                later_row = context.row;
                (search, is_next & (row.len > 0) & is_context)
            },
        ));
    }

    fn note_full_contexts<F: Float, const BLOCK: usize>(
        &self,
        level: usize,
        block: &mut Block<F, BLOCK>,
    ) where
        L: SearchedLevel<F>,
    {
        for hit in block.hits.probes().iter().filter(|_| level + 1 < self.levels.len()) {
            let row = self.levels[level].entry(self.bytes, hit.start).context.row;
            block.is_defined.as_flattened_mut()[hit.position as usize + 1] |=
                self.is_full(level, ContextSlot::new(hit.start), row);
        }
    }
}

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
use super::{Table, View, with_view};
use crate::engine::branchless::push_if;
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
            let fresh = block.scores.values().iter().zip(ids).skip(overlap);
            scores.extend(
                fresh.map(|(&score, &id)| select_unpredictable(id == BOS, Score::default(), score)),
            );
        }
    }
}

/// The work on up to `BLOCK` consecutive tokens.
struct Block<F, const BLOCK: usize> {
    /// The first `searches` are those of the present level, by falling [`Probe::position`].
    probes: [Probe; BLOCK],
    searches: usize,
    scores: ByPosition<Score<F>, BLOCK>,
    /// Whether each token follows a full context that was seen. Only MLE needs it.
    is_defined: ByPosition<bool, BLOCK>,
}

impl<F: Float, const BLOCK: usize> Block<F, BLOCK> {
    #[inline(always)]
    fn new() -> Self {
        Self {
            probes: [Probe::default(); BLOCK],
            searches: 0,
            scores: ByPosition::default(),
            is_defined: ByPosition::default(),
        }
    }
}

/// A value for each position of a block, which a search can write whether or not it succeeded.
///
/// Success cannot be predicted, so there is no branch on it: a failed search writes to the second
/// array, which nothing reads. The third is for the position after the last of the second.
struct ByPosition<V, const BLOCK: usize>([[V; BLOCK]; 3]);

impl<V: Copy + Default, const BLOCK: usize> Default for ByPosition<V, BLOCK> {
    #[inline(always)]
    fn default() -> Self {
        Self([[V::default(); BLOCK]; 3])
    }
}

impl<V, const BLOCK: usize> ByPosition<V, BLOCK> {
    #[inline(always)]
    fn values(&mut self) -> &mut [V; BLOCK] {
        &mut self.0[0]
    }

    /// The values at `position` and after it if `found`, and otherwise two that are discarded.
    #[inline(always)]
    fn pair_or_discard(&mut self, position: u32, found: bool) -> &mut [V; 2] {
        debug_assert!((position as usize) < BLOCK);
        let at = position as usize + usize::from(!found) * BLOCK;
        // The remainder changes nothing, and stands in for a bounds check.
        let from_there = &mut self.0.as_flattened_mut()[at % (2 * BLOCK)..];
        from_there.first_chunk_mut().expect("the third array follows")
    }
}

impl<L> View<'_, L> {
    /// Leaves the scores of `ids` in `block`.
    #[inline(always)]
    fn score_block<F: Float, const BLOCK: usize>(&self, ids: &[Id], block: &mut Block<F, BLOCK>)
    where
        L: SearchedLevel<F>,
    {
        let bytes = self.bytes;
        block.scores.values()[..ids.len()].fill(Score::impossible());
        if self.seen_contexts_only {
            block.is_defined.values().fill(false);
        }

        // A unigram's slot is its id, so these searches have nothing to look through.
        // Copies of the levels can stay in registers.
        let unigrams = self.levels[0].clone();
        for (position, &id) in ids.iter().enumerate() {
            let stored = unigrams.stored_id(id);
            block.probes[ids.len() - 1 - position] =
                Probe { start: stored, len: 1, word: id, position: position as u32 };
        }
        block.searches = ids.len();
        ids.iter().for_each(|&id| unigrams.prefetch_slot(bytes, unigrams.stored_id(id)));
        self.finish_level(0, ids, block, |probe| {
            (probe.start < unigrams.slots(), unigrams.entry(bytes, probe.start))
        });

        for (level, this) in self.levels.iter().cloned().enumerate().skip(1) {
            let probes = &mut block.probes[..block.searches];
            probes.iter().for_each(|probe| this.prefetch(bytes, probe));
            this.narrow_all(bytes, probes);
            self.finish_level(
                level,
                ids,
                block,
                #[inline(always)]
                |probe| this.finish(bytes, probe),
            );
        }

        if self.seen_contexts_only {
            for (score, is_defined) in
                block.scores.values().iter_mut().zip(block.is_defined.values())
            {
                if !*is_defined {
                    *score = Score::undefined();
                }
            }
        }
    }

    /// Ends the searches of `level`, and replaces them by those of the next.
    #[inline(always)]
    fn finish_level<F: Float, const BLOCK: usize>(
        &self,
        level: usize,
        ids: &[Id],
        block: &mut Block<F, BLOCK>,
        finish: impl Fn(&Probe) -> (bool, Entry<F>),
    ) where
        L: SearchedLevel<F>,
    {
        let Some(above) = self.levels.get(level + 1).cloned() else {
            // The longest n-grams are no contexts, so they take step 1 alone.
            for probe in &block.probes[..block.searches] {
                let (found, entry) = finish(probe);
                let [score, _] = block.scores.pair_or_discard(probe.position, found);
                *score = Score::new(entry.ln_prob, level + 1);
            }
            return;
        };
        // The token that was handled just before, which is later in the text. Its position is given
        // as zero if it missed or is BOS: no `position + 1` is zero, so nothing extends to it.
        let mut later_word = BOS;
        let mut later_position = 0;
        let mut later_row = SlotRange::default();
        let mut new_searches = 0;
        // The minimum changes nothing, and stands in for a bounds check.
        for index in 0..block.searches.min(BLOCK) {
            let probe = block.probes[index];
            let (found, entry) = finish(&probe);
            let context = entry.context;

            let [score, next_score] = block.scores.pair_or_discard(probe.position, found);
            *score = Score::new(entry.ln_prob, level + 1);
            next_score.ln_prob = next_score.ln_prob + context.ln_backoff;
            if self.seen_contexts_only {
                let [_, next_is_defined] = block.is_defined.pair_or_discard(probe.position, found);
                *next_is_defined |= self.is_full(level, ContextSlot::new(entry.slot), context.row);
            }

            let position = probe.position as usize;
            let (row, word) = match L::IS_REVERSED {
                true => (later_row, above.stored_id(ids[position - level])),
                false => (context.row, later_word),
            };
            let is_context = !L::IS_REVERSED || context.may_have_successors();
            let extends =
                found & (probe.position + 1 == later_position) & (row.len > 0) & is_context;
            let search = Probe { position: later_position, ..above.begin(self.bytes, row, word) };
            // New searches overwrite old ones, which are ahead of them and so already read.
            push_if(&mut block.probes, &mut new_searches, search, extends);

            later_row = context.row;
            later_word = if L::IS_REVERSED { ids[position] } else { probe.word };
            later_position = select_unpredictable(found & (later_word != BOS), probe.position, 0);
        }
        block.searches = new_searches;
    }
}

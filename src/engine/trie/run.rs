//! Sorted counts.

use std::ops::Range;
use std::sync::Arc;

use super::retain::Keep;
use super::tally::{Tally, TallyBuilder};
use super::{Trie, lacks_shorter_forms, ngrams};
use crate::engine::id::{BOS, EOS, Id};
use crate::error::Result;
use crate::weight::Weight;

/// A trie with a count for each n-gram: all the counts of a corpus, or of a part that fitted in
/// memory.
///
/// # Invariants
/// There is a tally for each level, and it is as long as that level.
#[derive(Clone)]
pub(crate) struct Run {
    pub(crate) trie: Arc<Trie>,
    pub(crate) tallies: Arc<[Tally]>,
    /// What the tallies are divided by to give the counts: 1, or a million if those have fractions.
    pub(crate) denominator: u64,
    /// Whether what a context has beyond the sum of its row stands for successors that are not listed.
    pub(crate) is_cut_off: bool,
}

impl Run {
    pub(crate) fn new(trie: Trie, tallies: Vec<TallyBuilder>, denominator: u64) -> Result<Self> {
        let tallies: Arc<[Tally]> =
            tallies.into_iter().map(TallyBuilder::finish).collect::<Result<_>>()?;
        let lens = trie.levels.iter().map(|level| level.len());
        debug_assert!(lens.eq(tallies.iter().map(|tally| tally.small.len())));
        Ok(Self { trie: Arc::new(trie), tallies, denominator, is_cut_off: false })
    }

    /// Whether BOS or EOS occurs.
    pub(crate) fn has_markers(&self) -> bool {
        [BOS, EOS].into_iter().any(|id| self.tallies[0].get(id as usize) > 0)
    }

    /// A copy of the first `order` levels.
    pub(crate) fn cut_to(&self, order: usize) -> Result<Self> {
        self.retain(order, &|_, _| true)
    }

    /// The first `order` levels with only the n-grams to `keep`, which must include every unigram.
    pub(crate) fn retain(&self, order: usize, keep: &impl Keep) -> Result<Self> {
        let ids = Vec::from_iter(0..self.trie.levels[0].len() as Id);
        let trie = Arc::new(self.trie.retain(order, keep, &ids)?);
        let retain =
            |level: usize| self.tallies[level].retain(&trie.workspace, |at| keep(level, at));
        let tallies: Arc<[Tally]> = (0..order).map(retain).collect::<Result<_>>()?;
        self.trie.check()?;
        if trie.levels.iter().zip(&*tallies).any(|(level, tally)| level.len() != tally.small.len())
        {
            return Err(lacks_shorter_forms());
        }
        Ok(Self { trie, tallies, ..*self })
    }

    /// The exact count of an n-gram.
    #[inline]
    pub(crate) fn weight(&self, level: usize, index: usize) -> Weight {
        Weight::of_parts(self.tallies[level].get(index), self.denominator)
    }

    /// Visits each n-gram of `levels` with its tally, in order. The words are a copy.
    pub(crate) fn for_each(
        &self,
        levels: Range<usize>,
        mut visit: impl FnMut(&mut [Id], u64) -> Result<()>,
    ) -> Result<()> {
        for level in levels {
            self.trie.workspace.in_turn(self.trie.even_chunks(level)?, |chunk| {
                let mut words = ngrams(&self.trie.levels[..=level], chunk.entries.clone());
                let mut entries = words.chunks_mut(level + 1).zip(chunk.entries);
                entries.try_for_each(|(ngram, index)| visit(ngram, self.tallies[level].get(index)))
            })?;
        }
        self.trie.check()
    }
}

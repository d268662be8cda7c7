//! Sorted counts.

use std::ops::Range;
use std::sync::Arc;

use super::tally::{Tally, TallyBuilder};
use super::{Trie, ngrams};
use crate::engine::id::Id;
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
}

impl Run {
    pub(crate) fn new(trie: Trie, tallies: Vec<TallyBuilder>, denominator: u64) -> Result<Self> {
        let tallies: Arc<[Tally]> =
            tallies.into_iter().map(TallyBuilder::finish).collect::<Result<_>>()?;
        let lens = trie.levels.iter().map(|level| level.len());
        debug_assert!(lens.eq(tallies.iter().map(|tally| tally.small.len())));
        Ok(Self { trie: Arc::new(trie), tallies, denominator })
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

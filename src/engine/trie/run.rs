//! Sorted counts.

use std::sync::Arc;

use super::Trie;
use super::tally::{Tally, TallyBuilder};
use crate::error::Result;

/// A trie with a count for each n-gram: all the counts of a corpus, or of a part that fitted in
/// memory.
///
/// # Invariants
/// There is a tally for each level, and it is as long as that level.
#[derive(Clone)]
pub(crate) struct Run {
    pub(crate) trie: Arc<Trie>,
    pub(crate) tallies: Arc<[Tally]>,
}

impl Run {
    pub(crate) fn new(trie: Trie, tallies: Vec<TallyBuilder>) -> Result<Self> {
        let tallies: Arc<[Tally]> =
            tallies.into_iter().map(TallyBuilder::finish).collect::<Result<_>>()?;
        let lens = trie.levels.iter().map(|level| level.len());
        debug_assert!(lens.eq(tallies.iter().map(|tally| tally.small.len())));
        Ok(Self { trie: Arc::new(trie), tallies })
    }
}

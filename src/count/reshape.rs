//! Counts that are made of other counts.

use std::cmp::Reverse;

use super::counts::Counts;
use crate::engine::trie::sorter::Sorter;
use crate::error::{Error, Result};
use crate::vocabulary::token::{Id, Token};
use crate::weight::Weight;

impl<T: Token + ?Sized> Counts<T> {
    /// The counts as they would be if only the `max_size` most frequent tokens seen at least
    /// `min_count` times were known, and the rest were UNK. Ties go to the lower id.
    ///
    /// # Errors
    /// If the vocabulary is closed, no token would be left, or a temporary file cannot be written.
    pub fn cut_vocabulary(&self, min_count: u64, max_size: Option<usize>) -> Result<Self> {
        if !self.vocabulary.is_open() {
            return Err(Error::parameter("vocabulary", "a closed one has no UNK to cut tokens to"));
        }
        let count = |id: Id| self.run.weight(0, id as usize);
        let ids = self.vocabulary.first()..self.vocabulary.len() as Id;
        let mut kept: Vec<Id> = ids.filter(|&id| count(id) >= min_count.into()).collect();
        kept.sort_by_key(|&id| Reverse(count(id)));
        kept.truncate(max_size.unwrap_or(usize::MAX));
        if kept.is_empty() {
            let problem = "no token is left; lower the minimum count or raise the size";
            return Err(Error::parameter("vocabulary cut", problem));
        }
        kept.sort_unstable();
        let (vocabulary, ids) = self.vocabulary.subset(|id| kept.binary_search(&id).is_ok())?;
        let vocabulary_len = vocabulary.len();
        let mut sorter = Sorter::new(self.order(), self.run.trie.workspace.clone());
        sorter.add_run(self.run.clone(), ids, Weight::ONE, vocabulary_len)?;
        Self::new(vocabulary, sorter.finish(vocabulary_len)?)
    }
}

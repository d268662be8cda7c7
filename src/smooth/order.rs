//! What a smoother is told of one order.

use crate::engine::trie::run::Run;
use crate::vocabulary::Vocabulary;
use crate::vocabulary::token::{Id, Token};

/// What a [`Smoother`](super::Smoother) may know about the n-grams of one length.
pub struct Order<'a, T: Token + ?Sized> {
    pub(crate) n: usize,
    pub(crate) highest: usize,
    pub(crate) counts_of_counts: &'a [(u64, u64)],
    /// Nothing when a smoother is only being checked.
    pub(crate) run: Option<&'a Run>,
    pub(crate) vocabulary: &'a Vocabulary<T>,
}

impl<'a, T: Token + ?Sized> Order<'a, T> {
    /// The length of these n-grams, from 1.
    pub fn n(&self) -> usize {
        self.n
    }

    /// The order of the model.
    pub fn highest(&self) -> usize {
        self.highest
    }

    /// How many of these n-grams have exactly `count`: the n_r of Good-Turing. N-grams that were
    /// never seen are not counted, so it is zero for a count of zero.
    pub fn with_count(&self, count: u64) -> u64 {
        let found = self.counts_of_counts.binary_search_by_key(&count, |&(count, _)| count);
        found.map_or(0, |at| self.counts_of_counts[at].1)
    }

    /// Each count that some n-gram has, in rising order, with [how many](Self::with_count) do.
    pub fn counts_of_counts(&self) -> &'a [(u64, u64)] {
        self.counts_of_counts
    }

    /// How often a token occurs in all, to the nearest whole number.
    pub fn occurrences(&self, id: Id) -> u64 {
        let run = self.run.filter(|_| (id as usize) < self.vocabulary.len());
        run.map_or(0, |run| run.weight(0, id as usize).as_f64().round() as u64)
    }

    /// The model's vocabulary.
    pub fn vocabulary(&self) -> &'a Vocabulary<T> {
        self.vocabulary
    }
}

impl<T: Token + ?Sized> std::fmt::Debug for Order<'_, T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Order")
            .field("n", &self.n)
            .field("highest", &self.highest)
            .finish_non_exhaustive()
    }
}

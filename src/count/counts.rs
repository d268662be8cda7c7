//! Finished counts, and ways to look at them.

use std::cmp::Reverse;
use std::sync::Arc;

use ndarray::Array1;

use crate::engine::trie::run::Run;
use crate::engine::trie::sorter::Sorter;
use crate::engine::trie::tally;
use crate::error::{Error, Result};
use crate::float::Float;
use crate::vocabulary::Vocabulary;
use crate::vocabulary::token::{AsToken, BOS, EOS, Id, Token};

/// Exact counts of every n-gram up to an order. One `Counts` serves any number of smoothers and
/// lower orders, and nothing changes it.
///
/// N-grams and contexts are given as ids, so that they can hold [`BOS`] and [`EOS`].
///
/// ```
/// use tallygram::{Counter, SparseCounter};
///
/// let mut counter = SparseCounter::<str>::new(2)?;
/// counter.add_text("to be or not to be")?;
/// let counts = counter.finish()?;
/// assert_eq!(counts.count_of(["to", "be"]), 2);
/// assert_eq!(counts.total(&[counts.vocabulary().id("be")]), 2);
/// # Ok::<(), tallygram::Error>(())
/// ```
pub struct Counts<T: Token + ?Sized = str> {
    pub(crate) vocabulary: Arc<Vocabulary<T>>,
    pub(crate) run: Run,
    transitions: u64,
}

/// What the counts say of one token after one context.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Evidence {
    /// How often the token followed the context.
    pub count: u64,
    /// How often anything did.
    pub total: u64,
}

impl<T: Token + ?Sized> Counts<T> {
    pub(crate) fn new(vocabulary: Arc<Vocabulary<T>>, run: Run) -> Result<Self> {
        let mut unigrams = (EOS as usize..vocabulary.len()).map(|id| run.tallies[0].get(id));
        match unigrams.try_fold(0, tally::add)? {
            0 => Err(Error::EmptyCorpus),
            transitions => Ok(Self { vocabulary, run, transitions }),
        }
    }

    /// The length of the longest n-grams.
    pub fn order(&self) -> usize {
        self.run.trie.order()
    }

    /// The tokens and their ids.
    pub fn vocabulary(&self) -> &Vocabulary<T> {
        &self.vocabulary
    }

    /// The number of documents.
    pub fn documents(&self) -> u64 {
        self.count(&[EOS])
    }

    /// The number of predicted tokens: those of the documents, and one EOS for each.
    pub fn transitions(&self) -> u64 {
        self.transitions
    }

    /// The number of distinct n-grams of each length from 1. Every id is a unigram.
    pub fn ngrams(&self) -> Vec<usize> {
        self.run.trie.levels.iter().map(|level| level.len()).collect()
    }

    /// How often `ngram` occurs; zero if it is longer than the order.
    pub fn count(&self, ngram: &[Id]) -> u64 {
        self.run.trie.find(ngram).map_or(0, |at| self.run.tallies[ngram.len() - 1].get(at))
    }

    /// [`count`](Self::count) for tokens. Strings are read as [`Vocabulary::word_id`] reads them,
    /// and unknown tokens stand for UNK.
    pub fn count_of<Via>(&self, ngram: impl IntoIterator<Item: AsToken<T, Via>>) -> u64 {
        self.count(&self.vocabulary.query_ids(ngram))
    }

    /// The ids seen after `context`, in order, with their counts.
    pub fn successors(&self, context: &[Id]) -> impl Iterator<Item = (Id, u64)> + use<'_, T> {
        let trie = &self.run.trie;
        let level = context.len();
        let parent = if level == 0 { Some(0) } else { trie.find(context) };
        let row = parent.filter(|_| level < self.order()).map(|at| trie.levels[level].row(at));
        let entries = row.unwrap_or_default();
        entries
            .map(move |at| (trie.levels[level].words[at], self.run.tallies[level].get(at)))
            .filter(|&(id, count)| id != BOS && count > 0)
    }

    /// The count of every id after `context`.
    pub fn row(&self, context: &[Id]) -> Array1<u64> {
        let mut row = Array1::zeros(self.vocabulary.len());
        self.successors(context).for_each(|(id, count)| row[id as usize] = count);
        row
    }

    /// The sum of [`row`](Self::row).
    pub fn total(&self, context: &[Id]) -> u64 {
        self.successors(context).fold(0, |sum, (_, count)| sum.saturating_add(count))
    }

    /// [`row`](Self::row) divided by its total, or `None` if nothing followed `context`.
    pub fn relative_frequencies<F: Float>(&self, context: &[Id]) -> Option<Array1<F>> {
        let total = Some(self.total(context)).filter(|&total| total > 0)? as f64;
        Some(self.row(context).mapv(|count| F::of(count as f64 / total)))
    }

    /// Walks `documents`, which are ids back to back with their markers, for tuning a smoother.
    ///
    /// For each id but BOS, `visit` gets the evidence after its contexts of 0, 1, ... tokens, as
    /// far as they were seen and `order` allows, and whether the last of them is the full context.
    pub fn evidence(
        &self,
        documents: &[Id],
        order: usize,
        mut visit: impl FnMut(&[Evidence], bool),
    ) {
        let levels = &self.run.trie.levels;
        let tallies = &self.run.tallies;
        let longest = order.clamp(1, self.order()) - 1;
        let mut contexts = vec![];
        let mut matches = vec![];
        let mut seen = vec![];
        let mut history = 0;
        for &id in documents {
            if id == BOS {
                contexts.clear();
                history = 0;
            }
            seen.clear();
            matches.clear();
            for (level, parent) in [0].into_iter().chain(contexts.iter().copied()).enumerate() {
                let row = levels[level].row(parent);
                let total =
                    if level == 0 { self.transitions } else { tallies[level - 1].get(parent) };
                if row.is_empty() {
                    break;
                }
                let found = match level {
                    0 => Some(id as usize).filter(|id| row.contains(id)),
                    _ if matches.len() < level => None,
                    _ => levels[level].words[row.clone()].binary_search(&id).ok(),
                };
                matches.extend(found.map(|at| row.start + at));
                let count = found.map_or(0, |at| tallies[level].get(row.start + at));
                seen.push(Evidence { count, total: total.max(count).max(1) });
            }
            if id != BOS {
                visit(&seen, seen.len() == history + 1);
            }
            history = longest.min(history + 1);
            matches.truncate(longest);
            std::mem::swap(&mut contexts, &mut matches);
        }
    }

    /// The counts as they would be if only the `max_size` most frequent tokens seen at least
    /// `min_count` times were known, and the rest were UNK. Ties go to the lower id.
    ///
    /// # Errors
    /// If the vocabulary is closed, no token would be left, or a temporary file cannot be written.
    pub fn cut_vocabulary(&self, min_count: u64, max_size: Option<usize>) -> Result<Self> {
        if !self.vocabulary.is_open() {
            return Err(Error::parameter("vocabulary", "a closed one has no UNK to cut tokens to"));
        }
        let count = |id: Id| self.run.tallies[0].get(id as usize);
        let ids = self.vocabulary.first()..self.vocabulary.len() as Id;
        let mut kept: Vec<Id> = ids.filter(|&id| count(id) >= min_count).collect();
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
        sorter.add_run(self.run.clone(), ids, vocabulary_len)?;
        Self::new(Arc::new(vocabulary), sorter.finish(vocabulary_len)?)
    }
}

impl<T: Token + ?Sized> std::fmt::Debug for Counts<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Counts").field("ngrams", &self.ngrams()).finish_non_exhaustive()
    }
}

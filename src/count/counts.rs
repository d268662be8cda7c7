//! Finished counts, and ways to look at them.

use std::sync::Arc;

use ndarray::Array1;

use super::sample::Sample;
use crate::engine::trie::run::Run;
use crate::engine::trie::tally;
use crate::error::{Error, Result};
use crate::float::Float;
use crate::vocabulary::Vocabulary;
use crate::vocabulary::token::{AsToken, BOS, EOS, Id, Token};
use crate::weight::Weight;

/// Exact counts of every n-gram up to an order. One `Counts` serves any number of smoothers and
/// lower orders, and nothing changes it.
///
/// N-grams and contexts are given as ids, so that they can hold [`BOS`] and [`EOS`]. Where counts
/// have fractions, the methods that give integers round to the nearest, and
/// [`weight`](Self::weight) is exact.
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
    pub(super) transitions: u64,
    /// Some of the documents, to hold out.
    pub(crate) sample: Option<Arc<Sample>>,
}

impl<T: Token + ?Sized> Counts<T> {
    pub(crate) fn new(mut vocabulary: Vocabulary<T>, run: Run) -> Result<Self> {
        vocabulary.has_markers = run.has_markers();
        Self::of(Arc::new(vocabulary), run)
    }

    /// Other counts over the same vocabulary.
    pub(super) fn with_run(&self, run: Run) -> Result<Self> {
        Self::of(Arc::clone(&self.vocabulary), run)
    }

    fn of(vocabulary: Arc<Vocabulary<T>>, run: Run) -> Result<Self> {
        let mut unigrams = (EOS as usize..vocabulary.len()).map(|id| run.tallies[0].get(id));
        match unigrams.try_fold(0, tally::add)? {
            0 => Err(Error::EmptyCorpus),
            transitions => Ok(Self { vocabulary, run, transitions, sample: None }),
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

    /// The number of documents, or zero without markers.
    pub fn documents(&self) -> u64 {
        self.count(&[EOS])
    }

    /// The number of predicted tokens: those of the documents, and each EOS.
    pub fn transitions(&self) -> u64 {
        self.rounded(self.transitions)
    }

    /// Whether some weight that was counted was not whole.
    pub fn has_fractions(&self) -> bool {
        self.run.denominator > 1
    }

    fn rounded(&self, tally: u64) -> u64 {
        tally.saturating_add(self.run.denominator / 2) / self.run.denominator
    }

    /// The number of distinct n-grams of each length from 1. Every id is a unigram.
    pub fn ngrams(&self) -> Vec<usize> {
        self.run.trie.levels.iter().map(|level| level.len()).collect()
    }

    /// How often `ngram` occurs; zero if it is longer than the order.
    pub fn count(&self, ngram: &[Id]) -> u64 {
        self.rounded(
            self.run.trie.find(ngram).map_or(0, |at| self.run.tallies[ngram.len() - 1].get(at)),
        )
    }

    /// [`count`](Self::count) with any fraction.
    pub fn weight(&self, ngram: &[Id]) -> Weight {
        self.run.trie.find(ngram).map_or(Weight::ZERO, |at| self.run.weight(ngram.len() - 1, at))
    }

    /// [`count`](Self::count) for tokens. Strings are read as [`Vocabulary::word_id`] reads them,
    /// and unknown tokens stand for UNK.
    pub fn count_of<Via>(&self, ngram: impl IntoIterator<Item: AsToken<T, Via>>) -> u64 {
        self.count(&self.vocabulary.query_ids(ngram))
    }

    /// The ids seen after `context`, in order, with their counts.
    pub fn successors(&self, context: &[Id]) -> impl Iterator<Item = (Id, u64)> + use<'_, T> {
        self.tallies_after(context).map(|(id, tally)| (id, self.rounded(tally)))
    }

    fn tallies_after(&self, context: &[Id]) -> impl Iterator<Item = (Id, u64)> + use<'_, T> {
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
        self.rounded(self.total_tally(context))
    }

    /// [`total`](Self::total) with any fraction.
    pub fn total_weight(&self, context: &[Id]) -> Weight {
        Weight::of_parts(self.total_tally(context), self.run.denominator)
    }

    /// How often `id` followed `context`. BOS follows nothing.
    pub(crate) fn weight_after(&self, context: &[Id], id: Id) -> Weight {
        if id == BOS { Weight::ZERO } else { self.weight(&[context, &[id]].concat()) }
    }

    fn total_tally(&self, context: &[Id]) -> u64 {
        self.tallies_after(context).fold(0, |sum, (_, tally)| sum.saturating_add(tally))
    }

    /// [`row`](Self::row) divided by its total, or `None` if nothing followed `context`.
    pub fn relative_frequencies<F: Float>(&self, context: &[Id]) -> Option<Array1<F>> {
        let total = Some(self.total_tally(context)).filter(|&total| total > 0)? as f64;
        let mut row = Array1::from_elem(self.vocabulary.len(), F::zero());
        self.tallies_after(context)
            .for_each(|(id, tally)| row[id as usize] = F::of(tally as f64 / total));
        Some(row)
    }
}

/// Clones share the same tables.
impl<T: Token + ?Sized> Clone for Counts<T> {
    fn clone(&self) -> Self {
        Self {
            vocabulary: Arc::clone(&self.vocabulary),
            run: self.run.clone(),
            sample: self.sample.clone(),
            ..*self
        }
    }
}

impl<T: Token + ?Sized> std::fmt::Debug for Counts<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Counts").field("ngrams", &self.ngrams()).finish_non_exhaustive()
    }
}

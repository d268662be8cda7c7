//! Pruning by relative entropy.

mod frequencies;
pub(super) mod keep;
mod losses;
mod ranked;
mod refit;

use std::sync::Arc;

use self::ranked::Ranked;
use super::linear::require_backoff;
use crate::engine::trie::run::Run;
use crate::error::{Error, Result};
use crate::estimate::Estimate;
use crate::estimate::estimator::Estimator;
use crate::float::Float;
use crate::model::backoff::Model;
use crate::smooth::Smoother;
use crate::vocabulary::token::Token;

/// The memory that pruning a fresh estimate takes for each of its n-grams.
const BYTES_PER_NGRAM: usize = 60;

/// How much of a model [`Model::prune`] removes. Unigrams always stay.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Prune {
    /// Keep this many n-grams of all orders together.
    Keep(usize),
    /// Remove each n-gram whose loss alone would raise perplexity by less than this fraction, as
    /// with SRILM's `-prune`. Usual values are from 1e-9 to 1e-6.
    Threshold(f64),
}

impl Prune {
    /// Checks what can be checked without the model.
    pub(crate) fn check(self) -> Result<()> {
        match self {
            Self::Threshold(threshold) if !(threshold >= 0.0 && threshold.is_finite()) => {
                let problem = format!("{threshold}; use 0 or more, such as 1e-8");
                Err(Error::parameter("threshold", problem))
            }
            _ => Ok(()),
        }
    }

    /// `counts`, if there are any, have the same n-grams as `whole`.
    fn apply<T: Token + ?Sized, F: Float>(
        self,
        whole: Estimate<T, F>,
        counts: Option<&Run>,
    ) -> Result<Estimate<T, F>> {
        let unigrams = whole.ngrams()[0];
        let all = whole.ngrams().iter().sum();
        match self {
            Self::Keep(keep) if keep < unigrams => {
                let problem = format!(
                    "{keep}; the {unigrams} unigrams always stay, so keep at least those or cut the vocabulary"
                );
                Err(Error::parameter("number to keep", problem))
            }
            Self::Keep(keep) if keep >= all => Ok(whole),
            _ if unigrams == all || self == Self::Threshold(0.0) => Ok(whole),
            _ => Ranked::new(whole, counts)?.cut(self),
        }
    }
}

impl<T: Token + ?Sized, F: Float> Model<T, F> {
    /// A smaller model, as close to this one in relative entropy as its size allows.
    ///
    /// N-grams are ranked by Stolcke's criterion, applied to the frequencies that the model
    /// itself generates, and those that stay are re-estimated. An n-gram stays while a longer one
    /// that begins or ends with it does.
    ///
    /// # Errors
    /// If the threshold is negative or not finite, fewer than the unigrams are to stay, or the model
    /// is MLE or damaged.
    pub fn prune(&self, target: Prune) -> Result<Estimate<T, F>> {
        target.check()?;
        require_backoff(&self.origin, "prune")?;
        target.apply(self.to_estimate()?, None)
    }
}

impl<T: Token + ?Sized> Estimator<'_, T> {
    /// [`run`](Self::run) and then [`Model::prune`], which does better with the counts at hand: they
    /// correct the frequencies that the model generates.
    ///
    /// ```
    /// use tallygram::{Counter, Estimate, KneserNey, Prune, SparseCounter};
    ///
    /// let mut counter = SparseCounter::new(4)?;
    /// counter.read("examples/sample.txt")?;
    /// let counts = counter.finish()?;
    /// let small: Estimate = counts.estimator().run_pruned(&KneserNey::new(), Prune::Keep(3000))?;
    /// assert_eq!(small.ngrams().iter().sum::<usize>(), 3000);
    /// # Ok::<(), tallygram::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for those two, or if the whole model is too large to prune within the memory budget.
    pub fn run_pruned<F: Float>(
        &self,
        smoother: &(impl Smoother<T, F> + ?Sized),
        target: Prune,
    ) -> Result<Estimate<T, F>> {
        target.check()?;
        let (whole, counts) = self.run_for_pruning(smoother)?;
        target.apply(whole, counts.as_ref())
    }

    /// The estimate without spare levels, and the counts of its n-grams if it has just those.
    pub(super) fn run_for_pruning<F: Float>(
        &self,
        smoother: &(impl Smoother<T, F> + ?Sized),
    ) -> Result<(Estimate<T, F>, Option<Run>)> {
        let mut whole = self.run(smoother)?;
        require_backoff(&whole.origin, "prune")?;
        let ngrams: usize = whole.ngrams().iter().sum();
        if !whole.trie.workspace.could_hold(ngrams * BYTES_PER_NGRAM) {
            return Err(Error::Limit(format!(
                "choosing among {ngrams} n-grams takes about {} MiB, which is past the memory budget; \
                 raise --memory, or leave out the rarest first with --prune 0,0,1",
                (ngrams * BYTES_PER_NGRAM) >> 20
            )));
        }
        let counts = self
            .surviving_counts()?
            .filter(|counts| counts.trie.levels.iter().map(|level| level.len()).eq(whole.ngrams()));
        if let Some(counts) = &counts {
            whole.trie = Arc::clone(&counts.trie);
        }
        Ok((whole, counts))
    }
}

//! Counts together with the smoother and the order that are chosen for them.

use super::destination::Destination;
use super::prune::keep::Keep;
use super::smoothing::AnySmoother;
use crate::count::counts::Counts;
use crate::error::Result;
use crate::estimate::Estimate;
use crate::float::Float;
use crate::inspect::{Explanation, Selection, Table};

/// All that a model is made from, to estimate it or to look inside it. A
/// [`Training`](super::Training) gives one.
pub struct Recipe<F: Float = f32> {
    pub(super) counts: Counts,
    pub(super) order: usize,
    pub(super) smoother: AnySmoother<F>,
    pub(super) prune: Vec<u64>,
    pub(super) keep: Option<Keep>,
}

impl<F: Float> Recipe<F> {
    /// Estimates the model. A size in bytes is that of a native file in the fast layout.
    ///
    /// # Errors
    /// As for [`Estimator::run_pruned`](crate::Estimator::run_pruned).
    pub fn estimate(&self) -> Result<Estimate<str, F>> {
        self.estimate_for(&Destination::default())
    }

    pub(super) fn estimate_for(&self, destination: &Destination<'_>) -> Result<Estimate<str, F>> {
        let estimator = self.counts.estimator().order(self.order).prune(&*self.prune);
        let Some(keep) = self.keep else { return estimator.run(&self.smoother) };
        let (whole, counts) = estimator.run_for_pruning(&self.smoother)?;
        keep.apply(whole, counts.as_ref(), destination)
    }

    /// The table of the model before any pruning.
    ///
    /// # Errors
    /// As for [`estimate`](Self::estimate) and [`Table::new`].
    pub fn table(&self, selection: &Selection) -> Result<Table> {
        let estimate = self.counts.estimator().order(self.order).run(&self.smoother)?;
        Table::new(&self.counts, &estimate.into_model()?, selection)
    }

    /// How the model, before any pruning, gives the probabilities of `text`.
    ///
    /// # Errors
    /// As for [`Explanation::from_counts`].
    pub fn explain(&self, text: &str) -> Result<Explanation> {
        Explanation::in_precision(&self.counts, self.order, &self.smoother, text)
    }
}

impl<F: Float> std::fmt::Debug for Recipe<F> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut fields = f.debug_struct("Recipe");
        fields
            .field("order", &self.order)
            .field("smoother", &self.smoother.name())
            .finish_non_exhaustive()
    }
}

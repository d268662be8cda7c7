//! From a corpus to a model.

use std::sync::Arc;

use super::corpus::Corpus;
use super::counting::Counting;
use super::destination::Destination;
use super::prune::keep::Keep;
use super::recipe::Recipe;
use super::smoothing::{AnySmoother, Method, Smoothing};
use crate::count::counts::Counts;
use crate::engine::trie::check_order;
use crate::error::{Error, Result};
use crate::estimate::Estimate;
use crate::estimate::estimator::{check_settings, check_takes_fractions};
use crate::float::Float;
use crate::formats::arpa::write::no_arpa_form;
use crate::io::format::Format;
use crate::io::input::Input;
use crate::io::output::Existing;
use crate::model::backoff::Model;
use crate::smooth::Smoother;

/// Counting, tuning and estimating. The default is Kneser-Ney of order 3 on words between white
/// space. See the [module](super) for an example.
#[derive(Debug, Default)]
pub struct Training {
    /// What is counted, and how.
    pub counting: Counting,
    /// How the counts become probabilities.
    pub smoothing: Smoothing,
    /// Count thresholds; see [`Estimator::prune`](crate::Estimator::prune).
    pub prune: Vec<u64>,
    /// The size to prune to; see [`Estimator::run_pruned`](crate::Estimator::run_pruned).
    pub keep: Option<Keep>,
}

impl Training {
    /// Trains on `corpus`.
    ///
    /// # Errors
    /// As for [`Counting::run`], or if the smoother's parameters do not suit it or the order.
    pub fn run<F: Float>(self, corpus: impl Into<Corpus>) -> Result<Estimate<str, F>> {
        self.recipe(corpus)?.estimate()
    }

    /// Counts `corpus` and tunes the smoother, but does not yet estimate.
    ///
    /// # Errors
    /// As for [`run`](Self::run).
    pub fn recipe<F: Float>(self, corpus: impl Into<Corpus>) -> Result<Recipe<F>> {
        self.count(corpus.into(), &Arc::default())
    }

    /// [`recipe`](Self::recipe) for counts that are made already. Of the settings for counting, only
    /// the order applies.
    ///
    /// # Errors
    /// If the smoother's parameters do not suit it, or the text to tune on cannot be read.
    pub fn recipe_of<F: Float>(mut self, counts: Counts) -> Result<Recipe<F>> {
        let order = self.counting.order.unwrap_or(counts.order());
        self.smoothing.build::<F>()?;
        let held_out = self.smoothing.tune.take().map(Corpus::held_out).transpose()?;
        let smoother = tuned(&counts, order, self.smoothing, held_out)?;
        Ok(Recipe { counts, order, smoother, prune: self.prune, keep: self.keep })
    }

    /// Trains on `corpus` and writes the model, within the memory budget.
    ///
    /// # Errors
    /// As for [`run`](Self::run) and [`Destination::write`], or if the output is an input.
    pub fn write<F: Float>(
        self,
        corpus: impl Into<Corpus>,
        destination: Destination<'_>,
    ) -> Result<Estimate<str, F>> {
        if self.smoothing.method == Method::Mle
            && destination.output.model_format() != Format::Native
        {
            return Err(no_arpa_form());
        }
        if self
            .smoothing
            .save_parameters
            .as_ref()
            .is_some_and(|other| other.name() == destination.output.name())
        {
            return Err(Error::parameter(
                "--save-parameters",
                "the model goes there; choose another output",
            ));
        }
        let existing = Arc::new(destination.output.existing());
        let mut corpus = corpus.into();
        corpus.protect(&existing)?;
        destination.check()?;
        self.counting.order.map(|order| destination.check_order(order)).transpose()?;
        let estimate = self.count(corpus, &existing)?.estimate_for(&destination)?;
        destination.write(estimate)
    }

    fn count<F: Float>(self, corpus: Corpus, output: &Arc<Existing>) -> Result<Recipe<F>> {
        let Self { mut counting, mut smoothing, prune, keep } = self;
        let smoother = smoothing.build::<F>()?;
        if keep.is_some() && smoothing.method == Method::Mle {
            return Err(Error::parameter(
                "--keep",
                "MLE has no lower order to prune to; choose another smoother",
            ));
        }
        if corpus.has_fractions() {
            check_takes_fractions(&smoother)?;
        }
        // The order of a shard is known only once the corpus has been asked for its first input.
        if let Some(order) = counting.order {
            check_order(order)?;
            check_settings(&*smoother, order, &prune)?;
        }
        smoothing.tune.as_mut().map(|text| text.protect(output)).transpose()?;
        counting.hold_out |= smoothing.holds_out();
        let ready = counting.prepare(corpus, output)?;
        let order = ready.order;
        check_settings(&*smoother, order, &prune)?;
        let held_out = smoothing.tune.take().map(Corpus::held_out).transpose()?;

        let counts = ready.count()?;
        let smoother = tuned(&counts, order, smoothing, held_out)?;
        Ok(Recipe { counts, order, smoother, prune, keep })
    }
}

/// The smoother, fitted on `held_out` if there is such a text.
fn tuned<F: Float>(
    counts: &Counts,
    order: usize,
    smoothing: Smoothing,
    held_out: Option<Input>,
) -> Result<AnySmoother<F>> {
    let ids = held_out.map(|text| counts.vocabulary().encode_all(text)).transpose()?;
    smoothing.fit(counts, order, ids.as_deref())
}

impl Model {
    /// The model of `order` that `smoother` makes of a corpus, in words between white space.
    ///
    /// ```
    /// use tallygram::{KneserNey, LanguageModel, Model};
    ///
    /// let model = Model::train("examples/sample.txt", 3, &KneserNey::new())?;
    /// assert!(model.prob(["the", "train"], "is") > model.prob(["the", "train"], "the"));
    /// # Ok::<(), tallygram::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`Counting::run`] and [`Counts::estimate`].
    pub fn train(
        corpus: impl Into<Corpus>,
        order: usize,
        smoother: &(impl Smoother + ?Sized),
    ) -> Result<Self> {
        Counting { order: Some(order), ..Counting::default() }.run(corpus)?.model(smoother)
    }
}

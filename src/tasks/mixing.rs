//! From models to their mix.

use std::sync::Arc;

use super::corpus::Corpus;
use super::destination::Destination;
use crate::error::{Error, Result};
use crate::estimate::Estimate;
use crate::float::Float;
use crate::model::LanguageModel;
use crate::model::any::AnyModel;
use crate::model::backoff::Model;
use crate::model::mixture::{Mixture, checked_weights};

/// [`Model::mix`] with weights that are equal, given or fitted.
#[derive(Debug, Default)]
pub struct Mixing {
    /// One weight for each model. They sum to one.
    pub weights: Option<Vec<f64>>,
    /// Held-out text to fit the weights on.
    pub tune: Option<Corpus>,
}

impl Mixing {
    /// Fails now for whatever would stop a mix of so many `models`, before they are read.
    ///
    /// # Errors
    /// If the weights do not suit them, or the destination cannot or must not be written.
    pub fn check(&mut self, models: usize, destination: Option<&Destination<'_>>) -> Result<()> {
        if models == 0 {
            return Err(Error::parameter("models", "none given"));
        }
        if let Some(weights) = &self.weights {
            checked_weights(weights, models)?;
            if self.tune.is_some() {
                return Err(Error::parameter("weights", "give either weights or tune"));
            }
        }
        if let Some((text, destination)) = self.tune.as_mut().zip(destination) {
            text.protect(&Arc::new(destination.output.existing()))?;
        }
        destination.map_or(Ok(()), Destination::check)
    }

    /// The mix of `models` in precision `F`, and the weights that it has.
    ///
    /// # Errors
    /// As for [`check`](Self::check) and [`Model::mix`], or if the held-out text is unusable.
    pub fn run<F: Float>(mut self, models: &[AnyModel]) -> Result<(Estimate<str, F>, Vec<f64>)> {
        self.check(models.len(), None)?;
        let models = models.iter().map(|model| model.clone().into_precision());
        let models: Vec<Model<str, F>> = models.collect::<Result<_>>()?;
        let weights = match (self.weights, self.tune) {
            (Some(weights), _) => weights,
            (None, None) => vec![1.0 / models.len() as f64; models.len()],
            (None, Some(text)) => {
                let mixture = models[1..].iter().try_fold(Mixture::of(&models[0]), Mixture::and)?;
                let held_out = mixture.vocabulary().encode_all(text.held_out()?)?;
                mixture.tune(&held_out)?.weights().to_vec()
            }
        };
        Ok((Model::mix(&Vec::from_iter(&models), &weights)?, weights))
    }
}

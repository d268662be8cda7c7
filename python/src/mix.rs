//! `mix`.

use pyo3::prelude::*;
use tallygram::{Input, LanguageModel, Mixture, Result};

use crate::error::invalid;
use crate::job::Jobs;
use crate::model::Model;
use crate::options::Reading;
use crate::precision::Precision;
use crate::source::Source;

/// Interpolate models into one. They may differ in order and vocabulary.
///
/// The weights are equal, unless given or fitted on `tune`: a path or an iterable of lines.
#[pyfunction]
#[pyo3(signature = (models, weights = None, *, tune = None, encoding = None, field = None, threads = None))]
pub(crate) fn mix<'py>(
    py: Python<'py>,
    models: Vec<Py<Model>>,
    weights: Option<Vec<f64>>,
    tune: Option<Source<'py>>,
    encoding: Option<String>,
    field: Option<String>,
    threads: Option<usize>,
) -> PyResult<Model> {
    if models.is_empty() {
        return Err(invalid("models", "none given"));
    }
    if weights.is_some() && tune.is_some() {
        return Err(invalid("weights", "give either weights or tune"));
    }
    let (jobs, reading) = (Jobs::new(py, threads), Reading { encoding, field });
    let held_out = tune.map(|mut tune| tune.gather(jobs, &reading)).transpose()?;
    let weights = weights.unwrap_or_else(|| vec![1.0 / models.len() as f64; models.len()]);
    jobs.run(|| match models.iter().any(|model| model.get().inner.bits() == 64) {
        true => mix_as::<f64>(&models, weights, held_out),
        false => mix_as::<f32>(&models, weights, held_out),
    })
}

fn mix_as<F: Precision>(
    models: &[Py<Model>],
    mut weights: Vec<f64>,
    held_out: Option<Input>,
) -> Result<Model> {
    let parts: Vec<_> = models.iter().map(|m| F::convert(&m.get().inner)).collect::<Result<_>>()?;
    if let Some(text) = held_out {
        let mixture = parts[1..].iter().try_fold(Mixture::of(&parts[0]), Mixture::and)?;
        let ids = mixture.vocabulary().encode_all(text)?;
        weights = mixture.tune(&ids)?.weights().into();
    }
    Ok(tallygram::Model::mix(&Vec::from_iter(&parts), &weights)?.into_model()?.into())
}

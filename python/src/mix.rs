//! `mix`.

use pyo3::prelude::*;
use tallygram::AnyModel;
use tallygram::tasks::Mixing;

use crate::job::Job;
use crate::model::Model;
use crate::reading::Reading;
use crate::source::Source;

/// Interpolate models into one. They may differ in order and vocabulary.
///
/// The weights are equal, unless given or fitted on `tune`: a path or an iterable of lines.
#[pyfunction]
#[pyo3(signature = (
    models, weights = None, *, tune = None, encoding = None, field = None, plain_text = false,
    threads = None
))]
#[expect(clippy::too_many_arguments, reason = "they are keyword arguments")]
pub(crate) fn mix(
    py: Python<'_>,
    models: Vec<Py<Model>>,
    weights: Option<Vec<f64>>,
    tune: Option<Source>,
    encoding: Option<String>,
    field: Option<String>,
    plain_text: bool,
    threads: Option<usize>,
) -> PyResult<Model> {
    let job = Job::new(py, threads);
    let reading = Reading { encoding, field, plain_text, ..Reading::default() };
    let mixing =
        Mixing { weights, tune: tune.map(|tune| tune.corpus(&job, &reading)).transpose()? };
    let models = Vec::from_iter(models.iter().map(|model| model.get().inner.clone()));
    let mixed = job.run(move || match models.iter().map(AnyModel::precision).max() {
        Some(64) => mixing.run(&models)?.0.into_model().map(AnyModel::Double),
        _ => mixing.run(&models)?.0.into_model().map(AnyModel::Single),
    });
    mixed.map(Model::from)
}

//! `train` and `train_to_file`.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::PyDict;
use tallygram::AnyModel;
use tallygram::tasks::{Corpus, Method, Training};

use crate::error::OrRaise;
use crate::job::Job;
use crate::model::Model;
use crate::options::Options;
use crate::source::Source;
use crate::stored;

/// What `train` and `train_to_file` are given.
struct Call<'py> {
    job: Job<'py>,
    corpus: Corpus,
    training: Training,
    is_double: bool,
}

impl<'py> Call<'py> {
    fn new(py: Python<'py>, source: Source, given: Option<&Bound<'py, PyDict>>) -> PyResult<Self> {
        let options = Options::new(py, given)?;
        let job = options.job()?;
        let reading = options.weighted_reading()?;
        let training = Training {
            smoothing: options.smoothing(Method::default(), &job, &reading)?,
            counting: options.counting(&job, &reading)?,
            prune: options.take("prune")?.unwrap_or_default(),
            keep: options.keep()?,
        };
        let is_double = options.is_double()?;
        options.finish()?;
        Ok(Self { corpus: source.corpus(&job, &reading)?, job, training, is_double })
    }
}

/// Train a model, by default of order 3 with modified Kneser-Ney smoothing.
///
/// `source` is the path of a text or count shard, or an iterable in which each `str` is text and
/// each `pathlib.Path` a file. Either may come in a pair with its weight. Each line that is not
/// blank is one document. The options are those of `TrainOptions`.
#[pyfunction]
#[pyo3(signature = (source, **options))]
pub(crate) fn train<'py>(
    py: Python<'py>,
    source: Source,
    options: Option<&Bound<'py, PyDict>>,
) -> PyResult<Model> {
    let Call { job, corpus, training, is_double } = Call::new(py, source, options)?;
    let model = job.run(move || match is_double {
        true => training.run(corpus)?.into_model().map(AnyModel::Double),
        false => training.run(corpus)?.into_model().map(AnyModel::Single),
    });
    model.map(Model::from)
}

/// `train` and `Model.save` in one, without ever holding the model in memory.
///
/// Returns what the smoother had to report, and what `save` would warn of.
#[pyfunction]
#[pyo3(signature = (source, output, *, format = None, unk = None, compact = false, force = false, **options))]
#[expect(clippy::too_many_arguments, reason = "they are keyword arguments")]
pub(crate) fn train_to_file<'py>(
    py: Python<'py>,
    source: Source,
    output: PathBuf,
    format: Option<&str>,
    unk: Option<String>,
    compact: bool,
    force: bool,
    options: Option<&Bound<'py, PyDict>>,
) -> PyResult<Vec<String>> {
    let Call { job, corpus, training, is_double } = Call::new(py, source, options)?;
    let destination = stored::destination(output, format, unk, compact, force).or_raise()?;
    job.run(move || match is_double {
        true => Ok(training.write::<f64>(corpus, destination)?.notices().to_vec()),
        false => Ok(training.write::<f32>(corpus, destination)?.notices().to_vec()),
    })
}

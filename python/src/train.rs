//! `train` and `train_to_file`.

use std::path::{Path, PathBuf};

use pyo3::prelude::*;
use pyo3::types::PyDict;
use tallygram::{Estimate, Layout, Output};

use crate::count::{Corpus, trial_counts};
use crate::error::invalid;
use crate::model::Model;
use crate::options::Options;
use crate::precision::Precision;
use crate::smoothing::Smoothing;
use crate::source::Source;

struct Training<'py> {
    corpus: Corpus<'py>,
    smoothing: Smoothing,
    tune: Option<Source<'py>>,
    prune: Vec<u64>,
    double: bool,
}

struct Destination<'a> {
    path: &'a Path,
    compact: bool,
}

impl Destination<'_> {
    fn write<F: Precision>(
        &self,
        estimate: &Estimate<str, F>,
        output: Output<'_>,
    ) -> tallygram::Result<()> {
        if self.compact {
            estimate.write_native(output, Layout::Compact)
        } else {
            estimate.save(output)
        }
    }
}

impl<'py> Training<'py> {
    fn new(
        py: Python<'py>,
        source: Source<'py>,
        options: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Self> {
        let options = Options::new(py, options)?;
        let training = Self {
            corpus: Corpus::take(source, &options)?,
            smoothing: Smoothing::take(&options)?,
            tune: options.take("tune")?,
            prune: options.take("prune")?.unwrap_or_default(),
            double: match options.take::<i64>("precision")? {
                None | Some(32) => false,
                Some(64) => true,
                Some(bits) => return Err(invalid("precision", format!("{bits}; use 32 or 64"))),
            },
        };
        options.finish().map(|()| training)
    }

    /// Estimates a model and hands it to `finish`. The arguments are checked before any counting.
    fn run<F: Precision, R: Send>(
        self,
        destination: Option<&Destination<'_>>,
        finish: impl FnOnce(Estimate<str, F>) -> tallygram::Result<R> + Send,
    ) -> PyResult<R> {
        let Self { mut corpus, smoothing, tune, prune, .. } = self;
        let (jobs, order, tuned) = (corpus.jobs, corpus.order()?, tune.is_some());
        jobs.run(|| {
            let smoother = smoothing.build::<F>(tuned)?;
            let trial = trial_counts(order)?.estimator().prune(&*prune).run(&*smoother)?;
            destination.into_iter().try_for_each(|destination| {
                Output::from(destination.path).check()?;
                destination.write(&trial, Output::to_writer(destination.path, std::io::sink()))
            })
        })?;
        let output = destination.map(|destination| destination.path);
        let held_out = tune.map(|mut tune| {
            tune.protect(output);
            tune.gather(jobs, &corpus.reading)
        });
        let (held_out, counted_order) = (held_out.transpose()?, corpus.counted_order()?);
        let counts = corpus.count(counted_order, output)?;
        jobs.run(|| {
            let smoother = match held_out {
                Some(text) => smoothing.fit(&counts, order, text)?,
                None => smoothing.build(false)?,
            };
            let estimate = counts.estimator().order(order).prune(prune).run(&*smoother)?;
            drop(counts);
            finish(estimate)
        })
    }

    fn into_model<F: Precision>(self) -> PyResult<Model> {
        self.run::<F, _>(None, |estimate| estimate.into_model().map(Model::from))
    }

    fn into_file<F: Precision>(self, destination: &Destination<'_>) -> PyResult<Vec<String>> {
        self.run::<F, _>(Some(destination), |estimate| {
            destination.write(&estimate, destination.path.into())?;
            Ok(estimate.notices().to_vec())
        })
    }
}

/// Train a model, by default of order 3 with modified Kneser-Ney smoothing.
///
/// `source` is the path of a text or count shard, or an iterable in which each `str` is text and
/// each `pathlib.Path` a file. Each line that is not blank is one document. The options are those
/// of `TrainOptions`.
#[pyfunction]
#[pyo3(signature = (source, **options))]
pub(crate) fn train<'py>(
    py: Python<'py>,
    source: Source<'py>,
    options: Option<&Bound<'py, PyDict>>,
) -> PyResult<Model> {
    let training = Training::new(py, source, options)?;
    if training.double { training.into_model::<f64>() } else { training.into_model::<f32>() }
}

/// `train` and `Model.save` in one, without ever holding the model in memory.
///
/// Returns what the smoother had to report, as in `Model.notices`.
#[pyfunction]
#[pyo3(signature = (source, output, *, compact = false, **options))]
pub(crate) fn train_to_file<'py>(
    py: Python<'py>,
    source: Source<'py>,
    output: PathBuf,
    compact: bool,
    options: Option<&Bound<'py, PyDict>>,
) -> PyResult<Vec<String>> {
    let (training, to) =
        (Training::new(py, source, options)?, Destination { path: &output, compact });
    if training.double { training.into_file::<f64>(&to) } else { training.into_file::<f32>(&to) }
}

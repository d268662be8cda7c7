//! `train`, `train_to_file` and `count`.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::PyDict;
use tallygram::tasks::{Corpus, CountFormat, Counting, Destination, Smoothing, Training};
use tallygram::{AnyModel, Output, Workspace};

use crate::error::{OrRaise, invalid};
use crate::job::Job;
use crate::model::Model;
use crate::options::Options;
use crate::reading::Reading;
use crate::source::Source;

/// One number, or a sequence of them.
#[derive(FromPyObject)]
enum Numbers {
    #[pyo3(annotation = "float")]
    One(f64),
    #[pyo3(annotation = "Sequence[float]")]
    Many(Vec<f64>),
}

impl Numbers {
    fn into_vec(self) -> Vec<f64> {
        match self {
            Self::One(number) => vec![number],
            Self::Many(numbers) => numbers,
        }
    }
}

fn counting(options: &Options<'_>, job: &Job<'_>, reading: &Reading) -> PyResult<Counting> {
    let plain = Reading { field: None, ..reading.clone() };
    let temp_dir: Option<PathBuf> = options.take("temp_dir")?;
    Ok(Counting {
        order: options.take("order")?,
        tokenizing: options.tokenizing()?,
        word_list: options.corpus("vocabulary", job, &plain)?,
        min_count: options.take("min_count")?,
        max_vocabulary: options.take("max_vocabulary")?,
        from_text_counts: options.take("from_text_counts")?.unwrap_or(false),
        workspace: Workspace::new(options.take("memory")?, temp_dir.as_deref()).or_raise()?,
    })
}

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
        let reading = options.reading()?;
        let method = options.take::<String>("smoother")?.map(|name| name.parse());
        let smoothing = Smoothing {
            method: method.transpose().or_raise()?.unwrap_or_default(),
            discounts: options.take("discounts")?.map(Numbers::into_vec),
            alpha: options.take("alpha")?,
            weights: options.take("weights")?.map(Numbers::into_vec),
            katz_threshold: options.take("katz_threshold")?,
            tune: options.corpus("tune", &job, &reading)?,
        };
        let training = Training {
            counting: counting(&options, &job, &reading)?,
            smoothing,
            prune: options.take("prune")?.unwrap_or_default(),
        };
        let is_double = match options.take::<i64>("precision")? {
            None | Some(32) => false,
            Some(64) => true,
            Some(bits) => return Err(invalid("precision", format!("{bits}; use 32 or 64"))),
        };
        options.finish()?;
        Ok(Self { corpus: source.corpus(&job, &reading)?, job, training, is_double })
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
/// Returns what the smoother had to report, as in `Model.notices`.
#[pyfunction]
#[pyo3(signature = (source, output, *, compact = false, force = false, **options))]
pub(crate) fn train_to_file<'py>(
    py: Python<'py>,
    source: Source,
    output: PathBuf,
    compact: bool,
    force: bool,
    options: Option<&Bound<'py, PyDict>>,
) -> PyResult<Vec<String>> {
    let Call { job, corpus, training, is_double } = Call::new(py, source, options)?;
    let destination = Destination::new(Output::from(output).force(force)).compact(compact);
    job.run(move || match is_double {
        true => Ok(training.write::<f64>(corpus, destination)?.notices().to_vec()),
        false => Ok(training.write::<f32>(corpus, destination)?.notices().to_vec()),
    })
}

/// Count the n-grams of `source` into a shard at `output`, which `train` and `count` can read.
///
/// `source` is as for `train`, so shards can be merged. `force` replaces a file that is not counts,
/// or is read-only. The options are those of `CountOptions`.
#[pyfunction]
#[pyo3(signature = (source, output, *, force = false, **options))]
pub(crate) fn count<'py>(
    py: Python<'py>,
    source: Source,
    output: PathBuf,
    force: bool,
    options: Option<&Bound<'py, PyDict>>,
) -> PyResult<()> {
    let options = Options::new(py, options)?;
    let job = options.job()?;
    let reading = options.reading()?;
    let counting = counting(&options, &job, &reading)?;
    options.finish()?;
    let corpus = source.corpus(&job, &reading)?;
    job.run(move || counting.write(corpus, Output::from(output).force(force), CountFormat::Shard))
}

//! `filter_corpus`.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict};
use tallygram::{Buckets, Filter, Output, Outputs};

use crate::error::OrRaise;
use crate::model::Model;
use crate::options::Options;
use crate::precision::with_model;

#[derive(FromPyObject)]
enum BucketOption {
    #[pyo3(annotation = "bool")]
    OfCorpus(bool),
    #[pyo3(annotation = "tuple[float, float]")]
    At([f64; 2]),
}

/// Keep or annotate the records of a file, or of a folder of files, as `tallygram filter` does.
///
/// The options are those of `FilterOptions`. Returns the numbers of its summary.
#[pyfunction]
#[pyo3(signature = (model, source, output, **options))]
pub(crate) fn filter_corpus<'py>(
    py: Python<'py>,
    model: &Model,
    source: PathBuf,
    output: PathBuf,
    options: Option<&Bound<'py, PyDict>>,
) -> PyResult<Bound<'py, PyDict>> {
    let options = Options::new(py, options)?;
    let job = options.job()?;
    let input = options.reading()?.file(source).or_raise()?;
    let filter = filter_of(&options)?;
    let force = options.take("force")?.unwrap_or(false);
    let to = |path: PathBuf| Output::from(path).force(force);
    let outputs = Outputs {
        kept: to(output),
        rejected: options.take("rejected")?.map(to),
        bad: options.take("bad")?.map(to),
    };
    options.finish()?;
    let model = model.inner.clone();
    let done =
        job.run(move || with_model!(&model, |model| filter.run_corpus(model, input, outputs)))?;
    [
        ("records", done.records),
        ("kept", done.kept),
        ("bad", done.bad),
        ("tokens", done.tokens),
        ("oov", done.oov),
        ("shards", done.shards),
        ("finished_before", done.finished_before),
    ]
    .into_py_dict(py)
}

fn filter_of(options: &Options<'_>) -> PyResult<Filter> {
    let mut filter = Filter::new(options.take("min_perplexity")?, options.take("max_perplexity")?)
        .or_raise()?
        .annotate(options.take("annotate")?.unwrap_or(false))
        .skip_bad(options.take("skip_bad")?.unwrap_or(false));
    if let Some(key) = options.take::<String>("key")? {
        filter = filter.key(&key);
    }
    if let Some(general) = options.take::<Py<Model>>("against")? {
        filter = filter.against(general.get().inner.clone());
    }
    if let Some(fraction) = options.take("keep_fraction")? {
        filter = filter.keep_fraction(fraction).or_raise()?;
    }
    if let Some(max) = options.take("max_difference")? {
        filter = filter.max_difference(max).or_raise()?;
    }
    match options.take("buckets")? {
        None | Some(BucketOption::OfCorpus(false)) => Ok(filter),
        Some(BucketOption::OfCorpus(true)) => filter.buckets(Buckets::OfCorpus).or_raise(),
        Some(BucketOption::At([head, middle])) => {
            filter.buckets(Buckets::At(head, middle)).or_raise()
        }
    }
}

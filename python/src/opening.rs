//! Opening a model, from a file or a pickle.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyDict;
use tallygram::tasks::Opening;
use tallygram::{AnyModel, Error, Tokenizer};

use crate::error::{OrRaise, invalid};
use crate::job::Job;
use crate::model::Model;
use crate::options::Options;
use crate::precision::{Precision, with_model};
use crate::reading::Reading;
use crate::stored::{self, Fingerprint};

/// Map a native file or a KenLM binary, or read an ARPA file, which may be compressed.
///
/// `lazy` skips verifying a native file, so that only the pages that queries touch are read. The
/// other options are those of `LoadOptions`.
#[pyfunction]
#[pyo3(signature = (path, *, lazy = false, **options))]
pub(crate) fn load<'py>(
    py: Python<'py>,
    path: PathBuf,
    lazy: bool,
    options: Option<&Bound<'py, PyDict>>,
) -> PyResult<Model> {
    let options = Options::new(py, options)?;
    let job = options.job()?;
    let reading = Reading { encoding: options.take("encoding")?, ..Reading::default() };
    let opening = Opening {
        lazy,
        repair: options.take("repair")?.unwrap_or(false),
        words: options.corpus("words", &job, &Reading::default())?,
        restrict_to: None,
        tokenizing: options.tokenizing()?,
    };
    options.finish()?;
    let is_plain = reading.encoding.is_none() && opening.words.is_none() && !opening.repair;
    let has_given_tokenizer = opening.tokenizing.is_given();
    let input = reading.file(path).or_raise()?;
    let (inner, backing) = job.run(move || stored::open(input, opening, is_plain))?;
    Ok(Model { backing, has_given_tokenizer, ..inner.into() })
}

/// Unpickle a model that was pickled as a reference to its file.
#[pyfunction(name = "_reopen")]
#[pyo3(signature = (path, fingerprint, lazy, tokenizer = None))]
pub(crate) fn reopen(
    py: Python<'_>,
    path: PathBuf,
    fingerprint: Fingerprint,
    lazy: bool,
    tokenizer: Option<&str>,
) -> PyResult<Model> {
    let model = load(py, path.clone(), lazy, None)?;
    if model.backing.as_ref().is_none_or(|backing| backing.fingerprint != fingerprint) {
        let problem = "it has changed since the model was pickled; restore it, or load it anew";
        return Err(Error::Format { path, line: None, problem: problem.into() }).or_raise();
    }
    with_tokenizer(model, tokenizer)
}

/// Unpickle a model that was pickled whole.
#[pyfunction(name = "_from_bytes")]
#[pyo3(signature = (bytes, tokenizer = None))]
pub(crate) fn from_bytes(
    py: Python<'_>,
    bytes: PyBackedBytes,
    tokenizer: Option<&str>,
) -> PyResult<Model> {
    let inner = Job::new(py, None).run(move || AnyModel::from_bytes(bytes.to_vec()))?;
    with_tokenizer(inner.into(), tokenizer)
}

fn with_tokenizer(model: Model, json: Option<&str>) -> PyResult<Model> {
    let Some(json) = json else { return Ok(model) };
    let tokenizer: Tokenizer =
        serde_json::from_str(json).map_err(|error| invalid("pickle", error.to_string()))?;
    let inner = with_model!(model.inner, |inner| Precision::erase(inner.with_tokenizer(tokenizer)));
    Ok(Model { inner, has_given_tokenizer: true, ..model })
}

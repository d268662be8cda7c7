//! Keyword arguments that several functions share.

use std::path::PathBuf;

use pyo3::exceptions::{PyOverflowError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use tallygram::tasks::{Corpus, Tokenizing};

use crate::error::invalid;
use crate::job::Job;
use crate::reading::Reading;
use crate::source::Source;

/// The keyword arguments of a call that are still to be used.
pub(crate) struct Options<'py>(Bound<'py, PyDict>);

impl<'py> Options<'py> {
    pub(crate) fn new(py: Python<'py>, given: Option<&Bound<'py, PyDict>>) -> PyResult<Self> {
        given.map_or_else(|| Ok(PyDict::new(py)), |given| given.copy()).map(Self)
    }

    /// Removes an argument. `None` stands for one that was not given.
    pub(crate) fn take<T>(&self, name: &'static str) -> PyResult<Option<T>>
    where
        T: FromPyObjectOwned<'py>,
    {
        let py = self.0.py();
        let value = self.0.call_method1("pop", (name, None::<bool>))?;
        value.extract::<Option<T>>().map_err(|error| match error.into() {
            error if error.is_instance_of::<PyOverflowError>(py) => {
                invalid(name, format!("{value} is out of range"))
            }
            error if error.is_instance_of::<PyTypeError>(py) => {
                PyTypeError::new_err(format!("argument '{name}': {}", error.value(py)))
            }
            error => error,
        })
    }

    pub(crate) fn job(&self) -> PyResult<Job<'py>> {
        Ok(Job::new(self.0.py(), self.take("threads")?))
    }

    pub(crate) fn reading(&self) -> PyResult<Reading> {
        Ok(Reading {
            encoding: self.take("encoding")?,
            field: self.take("field")?,
            plain_text: self.take("plain_text")?.unwrap_or(false),
        })
    }

    pub(crate) fn tokenizing(&self) -> PyResult<Tokenizing> {
        let name = self.take::<PathBuf>("tokenizer")?;
        Ok(Tokenizing {
            name: name.map(|name| name.to_string_lossy().into_owned()),
            bpe_size: self.take("bpe_size")?,
            lowercase: self.take("lowercase")?.unwrap_or(false),
            nfc: self.take("nfc")?.unwrap_or(false),
        })
    }

    /// The source in the argument `name`, if it is given.
    pub(crate) fn corpus(
        &self,
        name: &'static str,
        job: &Job<'_>,
        reading: &Reading,
    ) -> PyResult<Option<Corpus>> {
        self.take::<Source>(name)?.map(|source| source.corpus(job, reading)).transpose()
    }

    /// Fails if an argument was not used.
    pub(crate) fn finish(self) -> PyResult<()> {
        match self.0.iter().next() {
            Some((name, _)) => {
                Err(PyTypeError::new_err(format!("unexpected keyword argument '{name}'")))
            }
            None => Ok(()),
        }
    }
}

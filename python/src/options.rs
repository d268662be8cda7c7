//! Keyword arguments that several functions share.

use std::path::PathBuf;

use pyo3::exceptions::{PyOverflowError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use tallygram::{Input, Tokenizer};

use crate::error::{OrRaise, invalid};
use crate::job::Jobs;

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
        let (py, value) = (self.0.py(), self.0.call_method1("pop", (name, None::<bool>))?);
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

    pub(crate) fn jobs(&self) -> PyResult<Jobs<'py>> {
        Ok(Jobs::new(self.0.py(), self.take("threads")?))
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

/// How files of text are read.
#[derive(Clone, Default)]
pub(crate) struct Reading {
    pub(crate) encoding: Option<String>,
    pub(crate) field: Option<String>,
}

impl Reading {
    pub(crate) fn take(options: &Options<'_>) -> PyResult<Self> {
        Ok(Self { encoding: options.take("encoding")?, field: options.take("field")? })
    }

    pub(crate) fn input(&self, path: &PathBuf) -> tallygram::Result<Input> {
        let input = self.field.iter().fold(Input::from(path), |input, name| input.field(name));
        self.encoding.iter().try_fold(input, |input, label| input.encoding(label))
    }
}

/// How text is cut into tokens.
pub(crate) struct Tokenizing {
    /// `None` if the caller chose nothing.
    pub(crate) chosen: Option<Tokenizer>,
    /// The size of a BPE that has yet to be learned.
    pub(crate) bpe_size: Option<usize>,
}

impl Tokenizing {
    pub(crate) fn take(options: &Options<'_>) -> PyResult<Self> {
        let name = options.take::<PathBuf>("tokenizer")?;
        let name = name.as_ref().map(|name| name.to_string_lossy());
        let lowercase = options.take("lowercase")?.unwrap_or(false);
        let nfc = options.take("nfc")?.unwrap_or(false);
        let (plain, bpe_size) = match (name.as_deref(), options.take("bpe_size")?) {
            (Some("bpe"), size) => (Tokenizer::default(), size.or(Some(8000))),
            (_, Some(_)) => return Err(invalid("bpe_size", "it needs tokenizer='bpe'")),
            (name, None) => (Tokenizer::named(name.unwrap_or("whitespace")).or_raise()?, None),
        };
        let given = name.is_some() || lowercase || nfc;
        Ok(Self { chosen: given.then(|| plain.lowercase(lowercase).nfc(nfc)), bpe_size })
    }

    /// The tokenizer, which a BPE learns from `documents`.
    pub(crate) fn build(&self, documents: &[String]) -> tallygram::Result<Tokenizer> {
        let tokenizer = self.chosen.clone().unwrap_or_default();
        self.bpe_size
            .into_iter()
            .try_fold(tokenizer, |plain, size| plain.train_bpe(documents, size))
    }
}

//! Keyword arguments that several functions share.

use std::path::PathBuf;

use pyo3::exceptions::{PyOverflowError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use tallygram::tasks::{Corpus, Counting, Keep, Method, Smoothing, Tokenizing};
use tallygram::{Fitted, LineWeights, Output, Workspace};

use crate::error::{OrRaise, invalid};
use crate::job::Job;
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

/// A number of n-grams, or the size of a file.
pub(crate) enum Size {
    Ngrams(usize),
    Text(String),
}

impl<'py> FromPyObject<'_, 'py> for Size {
    type Error = PyErr;

    fn extract(size: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        size.extract().map(Self::Text).or_else(|_| size.extract().map(Self::Ngrams))
    }
}

impl Size {
    pub(crate) fn keep(self) -> PyResult<Keep> {
        match self {
            Self::Ngrams(ngrams) => Ok(Keep::Ngrams(ngrams)),
            Self::Text(text) => text.parse().or_raise(),
        }
    }
}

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
            separator: self.take("separator")?,
            joins_lines: self.0.get_item("normalize")?.is_some_and(|tool| !tool.is_none()),
            ..Reading::default()
        })
    }

    /// [`Self::reading`] for a text that is counted.
    pub(crate) fn weighted_reading(&self) -> PyResult<Reading> {
        let place: Option<String> = self.take("line_weights")?;
        let line_weights = match (place.as_deref(), self.take("weight_field")?) {
            (None, field) => field.map(LineWeights::Field),
            (Some("first"), None) => Some(LineWeights::First),
            (Some("last"), None) => Some(LineWeights::Last),
            _ => {
                return Err(invalid(
                    "line_weights",
                    "use 'first' or 'last', or weight_field alone",
                ));
            }
        };
        let running_text = self.take("running_text")?.unwrap_or(false);
        Ok(Reading { line_weights, running_text, ..self.reading()? })
    }

    pub(crate) fn counting(&self, job: &Job<'_>, reading: &Reading) -> PyResult<Counting> {
        let plain = Reading { encoding: reading.encoding.clone(), ..Reading::default() };
        let temp_dir: Option<PathBuf> = self.take("temp_dir")?;
        Ok(Counting {
            order: self.take("order")?,
            tokenizing: self.tokenizing()?,
            word_list: self.corpus("vocabulary", job, &plain)?,
            min_count: self.take("min_count")?,
            max_vocabulary: self.take("max_vocabulary")?,
            closed: self.take("closed")?.unwrap_or(false),
            bos_as_outcome: self.take("bos_as_outcome")?.unwrap_or(false),
            no_markers: !self.take("markers")?.unwrap_or(true),
            hold_out: self.take("hold_out")?.unwrap_or(false),
            from_text_counts: self.take("from_text_counts")?.unwrap_or(false),
            workspace: Workspace::new(self.take("memory")?, temp_dir.as_deref()).or_raise()?,
        })
    }

    pub(crate) fn smoothing(
        &self,
        default: Method,
        job: &Job<'_>,
        reading: &Reading,
    ) -> PyResult<Smoothing> {
        let method = self.take::<String>("smoother")?.map(|name| name.parse());
        Ok(Smoothing {
            method: method.transpose().or_raise()?.unwrap_or(default),
            discounts: self.take("discounts")?.map(Numbers::into_vec),
            alpha: self.take("alpha")?,
            weights: self.take("weights")?.map(Numbers::into_vec),
            parameters: self
                .take::<PathBuf>("parameters")?
                .map(Fitted::open)
                .transpose()
                .or_raise()?,
            save_parameters: self.take::<PathBuf>("save_parameters")?.map(Output::from),
            katz_threshold: self.take("katz_threshold")?,
            tune: self.corpus("tune", job, &Reading { line_weights: None, ..reading.clone() })?,
        })
    }

    pub(crate) fn keep(&self) -> PyResult<Option<Keep>> {
        self.take::<Size>("keep")?.map(Size::keep).transpose()
    }

    /// Whether the precision is 64 bits.
    pub(crate) fn is_double(&self) -> PyResult<bool> {
        match self.take::<i64>("precision")? {
            None | Some(32) => Ok(false),
            Some(64) => Ok(true),
            Some(bits) => Err(invalid("precision", format!("{bits}; use 32 or 64"))),
        }
    }

    pub(crate) fn tokenizing(&self) -> PyResult<Tokenizing> {
        let name = self.take::<PathBuf>("tokenizer")?;
        Ok(Tokenizing {
            name: name.map(|name| name.to_string_lossy().into_owned()),
            bpe_size: self.take("bpe_size")?,
            lowercase: self.take("lowercase")?.unwrap_or(false),
            nfc: self.take("nfc")?.unwrap_or(false),
            normalizer: self
                .take::<String>("normalize")?
                .map(|tool| tool.parse())
                .transpose()
                .or_raise()?,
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

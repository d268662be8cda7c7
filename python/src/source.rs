//! Text from Python: a path, or an iterable of lines and paths.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyIterator, PyList, PyString, PyTuple};
use tallygram::tasks::Corpus;
use tallygram::{Input, Result};

use crate::error::OrRaise;
use crate::job::{Caller, Job};
use crate::reading::Reading;

/// Lines are handed to the library in pieces of about this size.
const PIECE_BYTES: usize = 1 << 18;

pub(crate) enum Source {
    Files(Vec<PathBuf>),
    /// Read as it is needed. `name` is the path of an open file.
    Items {
        items: Py<PyIterator>,
        name: PathBuf,
    },
}

impl<'py> FromPyObject<'_, 'py> for Source {
    type Error = PyErr;

    fn extract(source: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        if let Ok(path) = source.extract() {
            return Ok(Self::Files(vec![path]));
        }
        if source.is_instance_of::<PyList>() || source.is_instance_of::<PyTuple>() {
            let path = |item: Bound<'_, PyAny>| match item.is_instance_of::<PyString>() {
                true => None,
                false => item.extract().ok(),
            };
            if let Some(paths) = source.try_iter()?.map(|item| path(item.ok()?)).collect() {
                return Ok(Self::Files(paths));
            }
        }
        let name = file_name(&source).unwrap_or_else(|| "the lines".into());
        Ok(Self::Items { items: source.try_iter()?.unbind(), name })
    }
}

/// A path that leads to the file that `source` has open, if it is an open file.
fn file_name(source: &Bound<'_, PyAny>) -> Option<PathBuf> {
    let descriptor: i32 = source.call_method0("fileno").ok()?.extract().ok()?;
    let name = source.getattr("name").and_then(|name| name.extract::<PathBuf>());
    name.ok().filter(|name| name.is_file()).or(Some(format!("/dev/fd/{descriptor}").into()))
}

impl Source {
    /// The source as inputs that `job` can read.
    pub(crate) fn corpus(self, job: &Job<'_>, reading: &Reading) -> PyResult<Corpus> {
        // Whatever is wrong with the options is said now, though no file may come.
        reading.file("".into()).or_raise()?;
        match self {
            Self::Files(paths) => {
                paths.into_iter().map(|path| reading.file(path)).collect::<Result<_>>().or_raise()
            }
            Self::Items { items, name } => {
                let feed = Feed {
                    items: Arc::new(items),
                    caller: job.caller(),
                    next_file: Arc::default(),
                };
                let inputs = Inputs { feed, name, reading: reading.clone(), has_files: false };
                Ok(Corpus::lazy(inputs))
            }
        }
    }
}

/// An iterable, as a job reads it.
#[derive(Clone)]
struct Feed {
    items: Arc<Py<PyIterator>>,
    caller: Caller,
    /// The path that ended the last run of lines.
    next_file: Arc<Mutex<Option<PathBuf>>>,
}

impl Feed {
    /// The next lines, or `None` at a path or at the end.
    fn lines(&self) -> Result<Option<String>> {
        let mut next_file = self.next_file.lock().unwrap_or_else(PoisonError::into_inner);
        if next_file.is_some() {
            return Ok(None);
        }
        let items = Arc::clone(&self.items);
        let text;
        (text, *next_file) = self.caller.ask(move |py| read_piece(items.bind(py).clone()))?;
        Ok(Some(text).filter(|text| !text.is_empty()))
    }

    fn take_file(&self) -> Option<PathBuf> {
        self.next_file.lock().unwrap_or_else(PoisonError::into_inner).take()
    }
}

/// Some lines, and the path that ended them, if one did.
fn read_piece(items: Bound<'_, PyIterator>) -> PyResult<(String, Option<PathBuf>)> {
    let mut text = String::new();
    for item in items {
        let item = item?;
        let Ok(line) = item.cast::<PyString>() else {
            return Ok((text, Some(item.extract().map_err(|_| not_text(&item))?)));
        };
        let line = line.to_str()?;
        text.extend([line, if line.ends_with('\n') { "" } else { "\n" }]);
        if text.len() >= PIECE_BYTES {
            break;
        }
    }
    Ok((text, None))
}

fn not_text(item: &Bound<'_, PyAny>) -> PyErr {
    PyTypeError::new_err(format!("expected a str or a path object, not {}", item.get_type()))
}

/// An input for each path of an iterable, and one for each run of lines.
struct Inputs {
    feed: Feed,
    name: PathBuf,
    reading: Reading,
    /// Whether a path has come.
    has_files: bool,
}

impl Iterator for Inputs {
    type Item = Result<Input>;

    fn next(&mut self) -> Option<Result<Input>> {
        let first = match self.feed.lines() {
            Ok(Some(first)) => first,
            Ok(None) => {
                self.has_files = true;
                return self.feed.take_file().map(|path| self.reading.file(path));
            }
            Err(error) => return Some(Err(error)),
        };
        // Among files of JSON Lines, a string that is no record is text.
        let may_be_records = !self.has_files || first.trim_start().starts_with('{');
        let feed = self.feed.clone();
        let rest = std::iter::from_fn(move || feed.lines().transpose());
        let input = Input::from_pieces(&self.name, [Ok(first)].into_iter().chain(rest));
        Some(Ok(if may_be_records { self.reading.lines(input) } else { input }))
    }
}

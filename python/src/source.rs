//! Text from Python: a path, or an iterable of lines and paths.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyIterator, PyList, PyString, PyTuple};
use tallygram::{Counts, Input, Tokenizer};

use crate::error::{OrRaise, invalid};
use crate::job::Jobs;
use crate::options::Reading;

/// Lines are handed to the library in pieces of about this size.
const PIECE_BYTES: usize = 1 << 20;

pub(crate) enum Piece {
    File(PathBuf),
    Lines(String),
}

impl Piece {
    pub(crate) fn input(self, reading: &Reading) -> tallygram::Result<Input> {
        match self {
            Self::File(path) => reading.input(&path),
            Self::Lines(text) => Ok(Input::from_text(text)),
        }
    }
}

/// An iterable is read as it is needed, and on the calling thread, as a database cursor must be.
pub(crate) struct Source<'py> {
    ready: VecDeque<Piece>,
    items: Option<Bound<'py, PyIterator>>,
    /// An existing file that the call will replace.
    output: Option<PathBuf>,
}

impl<'py> Source<'py> {
    pub(crate) fn new(source: &Bound<'py, PyAny>) -> PyResult<Self> {
        if let Ok(path) = source.extract() {
            return Ok(Self { ready: [Piece::File(path)].into(), items: None, output: None });
        }
        if names_files(source)? {
            let problem = "a str in a list is a line of text, but these all name files; give each \
                           as a pathlib.Path, or pass iter(lines) if they are text";
            return Err(invalid("source", problem));
        }
        Ok(Self { ready: VecDeque::new(), items: Some(source.try_iter()?), output: None })
    }

    /// Makes a piece ready, unless none is left.
    fn fill(&mut self) -> PyResult<()> {
        let (mut text, mut file) = (String::new(), None);
        while self.ready.is_empty() && file.is_none() && text.len() < PIECE_BYTES {
            let Some(item) = self.items.as_mut().and_then(Iterator::next).transpose()? else {
                self.items = None;
                break;
            };
            item.py().check_signals()?;
            match item.cast::<PyString>() {
                Ok(line) => text.extend([line.to_str()?, "\n"]),
                Err(_) => file = Some(item.extract().map_err(|_| not_text(&item))?),
            }
        }
        self.ready.extend((!text.is_empty()).then_some(Piece::Lines(text)));
        self.ready.extend(file.map(Piece::File));
        Ok(())
    }

    pub(crate) fn next(&mut self) -> PyResult<Option<Piece>> {
        self.fill()?;
        let piece = self.ready.pop_front();
        if let (Some(Piece::File(path)), Some(output)) = (&piece, &self.output)
            && path.canonicalize().is_ok_and(|path| path == *output)
            && Counts::peek(path).or_raise()?.is_none()
        {
            let problem = format!("{} is also an input; choose another", path.display());
            return Err(invalid("output", problem));
        }
        Ok(piece)
    }

    /// Refuses a file of text that writing `output` would replace.
    pub(crate) fn protect(&mut self, output: Option<&Path>) {
        self.output =
            output.and_then(|path| path.canonicalize().ok()).filter(|path| path.is_file());
    }

    /// The order and tokenizer of the count shard that comes next, if one does.
    pub(crate) fn peek_shard(&mut self) -> PyResult<Option<(usize, Tokenizer)>> {
        self.fill()?;
        match self.ready.front() {
            Some(Piece::File(path)) => Counts::peek(path).or_raise(),
            _ => Ok(None),
        }
    }

    /// Every line that is not blank.
    pub(crate) fn documents(&mut self, jobs: Jobs<'_>, reading: &Reading) -> PyResult<Vec<String>> {
        let mut documents = Vec::new();
        while let Some(piece) = self.next()? {
            documents.append(&mut jobs.run(|| piece.input(reading)?.documents())?);
        }
        Ok(documents)
    }

    /// All of the text as one input.
    pub(crate) fn gather(&mut self, jobs: Jobs<'_>, reading: &Reading) -> PyResult<Input> {
        Ok(Input::from_text(self.documents(jobs, reading)?.join("\n")))
    }
}

impl<'py> FromPyObject<'_, 'py> for Source<'py> {
    type Error = PyErr;

    fn extract(source: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        Self::new(&source)
    }
}

/// Whether `source` is a list of strings that were surely meant as paths.
fn names_files(source: &Bound<'_, PyAny>) -> PyResult<bool> {
    let listed = source.is_instance_of::<PyList>() || source.is_instance_of::<PyTuple>();
    let names_file = |item: Bound<'_, PyAny>| {
        item.is_instance_of::<PyString>()
            && item.extract().is_ok_and(|path: PathBuf| path.is_file())
    };
    Ok(listed && source.len()? > 0 && source.try_iter()?.all(|item| item.is_ok_and(names_file)))
}

fn not_text(item: &Bound<'_, PyAny>) -> PyErr {
    PyTypeError::new_err(format!("expected a str or a path object, not {}", item.get_type()))
}

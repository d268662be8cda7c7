//! Text from Python: a path, an array of token ids, or an iterable of lines, ids and paths, each of
//! which may have a weight.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyIterator, PyList, PyMapping, PyString, PyTuple};
use tallygram::tasks::Corpus;
use tallygram::{Error, Input, LineWeights, Normalizer, Result, Weight};

use crate::error::OrRaise;
use crate::ids::{Ids, is_arrow_scalar, refuse_table};
use crate::job::{Caller, Job};
use crate::reading::Reading;

/// Lines are handed to the library in pieces of about this size.
const PIECE_BYTES: usize = 1 << 18;

/// And an array in pieces of this many ids.
const PIECE_IDS: usize = 1 << 15;

type WeightedFile = (PathBuf, Weight);

pub(crate) enum Source {
    Files(Vec<WeightedFile>),
    /// One sequence of token ids.
    Ids(Py<PyAny>),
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
            return Ok(Self::Files(vec![(path, Weight::ONE)]));
        }
        refuse_table(&source)?;
        if let Some(ids) = Ids::of(&source).filter(|ids| ids.len().is_ok_and(|len| len > 0)) {
            return Ok(Self::Ids(ids.into_object()));
        }
        if let Ok(mapping) = source.cast::<PyMapping>()
            && mapping.values()?.iter().all(|value| value.extract::<f64>().is_ok())
        {
            return mapping.items()?.extract();
        }
        if source.is_instance_of::<PyList>() || source.is_instance_of::<PyTuple>() {
            let path = |item: Bound<'_, PyAny>| match with_weight(item).ok()? {
                (item, _) if item.is_instance_of::<PyString>() => None,
                (item, weight) => Some((item.extract().ok()?, weight.unwrap_or(Weight::ONE))),
            };
            if let Some(paths) = source.try_iter()?.map(|item| path(item.ok()?)).collect() {
                return Ok(Self::Files(paths));
            }
        }
        let name = file_name(&source).unwrap_or_else(|| "the lines".into());
        Ok(Self::Items { items: source.try_iter()?.unbind(), name })
    }
}

/// The two parts of a pair, or any other item alone.
fn with_weight(item: Bound<'_, PyAny>) -> PyResult<(Bound<'_, PyAny>, Option<Weight>)> {
    let pair = item.extract::<(Bound<'_, PyAny>, Bound<'_, PyAny>)>().ok();
    let Some((item, number)) = pair.filter(|_| Ids::of(&item).is_none()) else {
        return Ok((item, None));
    };
    let weight = match number.extract::<u64>() {
        Ok(whole) => whole.into(),
        Err(_) => Weight::new(number.extract::<f64>()?).or_raise()?,
    };
    Ok((item, Some(weight)))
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
            Self::Files(paths) => paths
                .into_iter()
                .map(|(path, weight)| Ok(reading.file(path)?.weight(weight)))
                .collect::<Result<_>>()
                .or_raise(),
            Self::Ids(ids) => {
                refuse_ids(reading)?;
                let ids = Arc::new(ids);
                let caller = job.caller();
                let separator = reading.separator;
                let piece = move |start| {
                    let ids = Arc::clone(&ids);
                    caller.ask(move |py| {
                        Ids::from_object(ids.bind(py).clone())
                            .part(start, PIECE_IDS)?
                            .to_text(separator)
                    })
                };
                let pieces = (0..)
                    .step_by(PIECE_IDS)
                    .map(piece)
                    .take_while(|piece| !piece.as_ref().is_ok_and(String::is_empty));
                Ok(reading.lines(Input::from_pieces("the ids", pieces)).token_ids(separator).into())
            }
            Self::Items { items, name } => {
                let feed = Feed {
                    items: Arc::new(items),
                    caller: job.caller(),
                    ending: Arc::default(),
                    is_weighted: false,
                    reading: reading.clone(),
                    has_ids: Arc::default(),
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
    /// What ended the last run of lines.
    ending: Arc<Mutex<Option<Ending>>>,
    /// Whether each line is handed over with a weight at its end.
    is_weighted: bool,
    reading: Reading,
    /// Whether the documents are token ids, once one has come.
    has_ids: Arc<OnceLock<bool>>,
}

enum Ending {
    File(WeightedFile),
    /// The first lines with a weight, after some without.
    WeightedLines(String),
}

impl Feed {
    /// The next lines, or `None` at the end of their run.
    fn lines(&self) -> Result<Option<String>> {
        let mut ending = self.ending.lock().unwrap_or_else(PoisonError::into_inner);
        if ending.is_some() {
            return Ok(None);
        }
        let feed = self.clone();
        let text;
        (text, *ending) = self.caller.ask(move |py| feed.read_piece(py))?;
        Ok(Some(text).filter(|text| !text.is_empty()))
    }

    fn take_ending(&self) -> Option<Ending> {
        self.ending.lock().unwrap_or_else(PoisonError::into_inner).take()
    }

    /// The run of lines that begins with `first`.
    fn into_input(self, name: &Path, first: String) -> Input {
        let ids = (self.has_ids.get() == Some(&true)).then_some(self.reading.separator);
        let rest = std::iter::from_fn(move || self.lines().transpose());
        ids.into_iter()
            .fold(Input::from_pieces(name, [Ok(first)].into_iter().chain(rest)), Input::token_ids)
    }

    /// Some lines, and what ended their run, if anything did.
    fn read_piece(&self, py: Python<'_>) -> PyResult<(String, Option<Ending>)> {
        let mut text = String::new();
        for item in self.items.bind(py).clone() {
            let Some(item) = without_arrow(item?)? else { continue };
            let (item, weight) =
                if item.is_instance_of::<PyString>() { (item, None) } else { with_weight(item)? };
            let Some(lines) = self.lines_of(&item)? else {
                let path = item.extract().map_err(|_| not_text(&item))?;
                return Ok((text, Some(Ending::File((path, weight.unwrap_or(Weight::ONE))))));
            };
            match weight {
                _ if self.is_weighted => text += &weighted(&lines, weight.unwrap_or(Weight::ONE)),
                Some(weight) => {
                    return Ok((text, Some(Ending::WeightedLines(weighted(&lines, weight)))));
                }
                None => text.extend([&*lines, if lines.ends_with('\n') { "" } else { "\n" }]),
            }
            if text.len() >= PIECE_BYTES {
                break;
            }
        }
        Ok((text, None))
    }

    /// `None` if `item` is neither text nor token ids.
    fn lines_of<'a>(&self, item: &'a Bound<'_, PyAny>) -> PyResult<Option<Cow<'a, str>>> {
        let reading = &self.reading;
        let lines = match item.cast::<PyString>() {
            Ok(text) if reading.joins_lines && reading.field.is_none() => {
                Normalizer::one_line(text.to_str()?.trim_ascii_end()).into()
            }
            Ok(text) => text.to_str()?.into(),
            Err(_) => {
                let Some(ids) = Ids::of(item) else { return Ok(None) };
                refuse_ids(reading)?;
                ids.to_text(reading.separator)?.into()
            }
        };
        let is_ids = !item.is_instance_of::<PyString>();
        if *self.has_ids.get_or_init(|| is_ids) != is_ids {
            return Err(PyTypeError::new_err(
                "expected each document as a str, or each as token ids",
            ));
        }
        Ok(Some(lines))
    }
}

/// `item`, or the string in it if it is from an Arrow column. `None` for a null there.
fn without_arrow(item: Bound<'_, PyAny>) -> PyResult<Option<Bound<'_, PyAny>>> {
    if item.is_instance_of::<PyString>() || !is_arrow_scalar(&item) || Ids::of(&item).is_some() {
        return Ok(Some(item));
    }
    Ok(Some(item.call_method0("as_py")?).filter(|value| !value.is_none()))
}

fn refuse_ids(reading: &Reading) -> PyResult<()> {
    match reading.refuses_ids {
        true => Err(PyTypeError::new_err(
            "the model was not trained on token ids; give text, or use score_batch",
        )),
        false => Ok(()),
    }
}

/// Each of `lines` with `weight` at its end.
fn weighted(lines: &str, weight: Weight) -> String {
    lines.lines().map(|line| format!("{line}\t{weight}\n")).collect()
}

fn not_text(item: &Bound<'_, PyAny>) -> PyErr {
    PyTypeError::new_err(format!(
        "expected a str, a path object or token ids, alone or in a pair with its weight, not {}",
        item.get_type()
    ))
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
        self.read().transpose()
    }
}

impl Inputs {
    fn read(&mut self) -> Result<Option<Input>> {
        let reading = &self.reading;
        if let Some(first) = self.feed.lines()? {
            // Among files of JSON Lines, a string that is no record is text.
            let is_text =
                self.has_files && reading.field.is_some() && !first.trim_start().starts_with('{');
            let input = self.feed.clone().into_input(&self.name, first);
            return Ok(Some(if is_text { input } else { reading.lines(input) }));
        }
        match self.feed.take_ending() {
            Some(Ending::File((path, weight))) => {
                self.has_files = true;
                Ok(Some(reading.file(path)?.weight(weight)))
            }
            Some(Ending::WeightedLines(_))
                if reading.field.is_some() || reading.line_weights.is_some() =>
            {
                Err(Error::parameter(
                    "source",
                    "a text in a pair takes no field= and no line_weights=",
                ))
            }
            Some(Ending::WeightedLines(first)) => {
                let feed = Feed { is_weighted: true, ..self.feed.clone() };
                Ok(Some(
                    reading
                        .lines(feed.into_input(&self.name, first))
                        .line_weights(LineWeights::Last),
                ))
            }
            None => Ok(None),
        }
    }
}

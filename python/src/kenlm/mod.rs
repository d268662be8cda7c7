//! The classes of `tallygram.kenlm`, with the names and conventions of the `kenlm` module.

mod state;

use std::borrow::Cow;
use std::path::PathBuf;
use std::sync::OnceLock;

use pyo3::exceptions::{PyOSError, PyRuntimeError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyIterator, PyString, PyTuple};
use tallygram::{BOS, EOS, Id, LanguageModel};

pub(crate) use self::state::{FullScoreReturn, State};
use crate::error::OrRaise;
use crate::job::list;
use crate::model::Model;
use crate::opening::load;
use crate::precision::with_model;
use crate::scoring::{TokenScore, token_score};

/// `LoadMethod.LAZY`.
const LAZY: u32 = 0;

/// A model from an ARPA file, a KenLM binary or a native file, with the interface of `kenlm.Model`.
#[pyclass(frozen, subclass, name = "Model", module = "tallygram.kenlm")]
#[derive(Default)]
pub(crate) struct KenlmModel(OnceLock<Loaded>);

struct Loaded {
    model: Py<Model>,
    path: Py<PyBytes>,
}

/// Any object, taken as Python takes a condition.
struct Flag(bool);

impl FromPyObject<'_, '_> for Flag {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        object.is_truthy().map(Self)
    }
}

/// The text of a `str` or of `bytes`, in which invalid UTF-8 becomes U+FFFD.
#[inline]
fn text<'a>(object: &'a Bound<'_, PyAny>) -> PyResult<Cow<'a, str>> {
    if let Ok(string) = object.cast::<PyString>() {
        return string.to_str().map(Cow::Borrowed);
    }
    match object.cast::<PyBytes>() {
        Ok(bytes) => Ok(String::from_utf8_lossy(bytes.as_bytes())),
        Err(_) => {
            Err(PyTypeError::new_err(format!("expected str or bytes, not {}", object.get_type())))
        }
    }
}

/// Whether `<s>` or `</s>` may be written in `text`. The `kenlm` module scores them wherever they
/// stand, whereas tallygram takes them as the ends of documents.
#[inline]
fn may_have_markers(text: &str) -> bool {
    text.contains("s>")
}

impl Model {
    #[inline]
    fn step(&self, state: &tallygram::State, id: Id) -> PyResult<(TokenScore, tallygram::State)> {
        // No model predicts `<s>`. It starts a sentence at no cost, as in the files of lmplz.
        if id == BOS {
            return Ok(((0.0, 1, false), self.start()));
        }
        with_model!(&self.inner, |model| {
            let (score, next) = model.step(state, id);
            if score.ln_prob().is_none() {
                model.check().or_raise()?;
            }
            Ok((token_score(score, id == model.vocabulary().unk()), next))
        })
    }

    fn start(&self) -> tallygram::State {
        with_model!(&self.inner, |model| model.start())
    }

    fn literal_scores(
        &self,
        py: Python<'_>,
        text: &str,
        bos: bool,
        eos: bool,
    ) -> PyResult<Vec<TokenScore>> {
        if !may_have_markers(text) {
            return self.token_scores(py, text, bos, eos);
        }
        let vocabulary = self.words();
        let mut ids = Vec::new();
        let mut words = String::new();
        for word in text.split_inclusive(|c: char| c.is_ascii_whitespace()) {
            let marker @ ("<s>" | "</s>") = word.trim_ascii_end() else {
                words.push_str(word);
                continue;
            };
            let tokens = self.tokenize(py, &std::mem::take(&mut words))?;
            ids.extend(tokens.iter().map(|token| vocabulary.word_id(token)));
            ids.push(vocabulary.word_id(marker));
        }
        ids.extend(self.tokenize(py, &words)?.iter().map(|token| vocabulary.word_id(token)));
        ids.extend(eos.then_some(EOS));
        let mut state = if bos { self.start() } else { tallygram::State::default() };
        let step = |id| {
            let score;
            (score, state) = self.step(&state, id)?;
            Ok(score)
        };
        ids.into_iter().map(step).collect()
    }
}

impl KenlmModel {
    #[inline]
    fn loaded(&self) -> PyResult<&Loaded> {
        self.0.get().ok_or_else(|| PyRuntimeError::new_err("Model.__init__ has not been called"))
    }

    #[inline]
    fn model(&self) -> PyResult<&Model> {
        Ok(self.loaded()?.model.get())
    }

    fn set(&self, model: Py<Model>, path: Py<PyBytes>) -> PyResult<()> {
        let again = |_| PyRuntimeError::new_err("the model is loaded already; make a new Model");
        self.0.set(Loaded { model, path }).map_err(again)
    }

    #[inline]
    fn advance(
        &self,
        from: &Bound<'_, State>,
        word: &str,
        to: &Bound<'_, State>,
    ) -> PyResult<TokenScore> {
        let model = self.model()?;
        let state = from.try_borrow()?.0;
        let (score, next) = model.step(&state, model.words().word_id(word))?;
        to.try_borrow_mut()?.0 = next;
        Ok(score)
    }
}

#[pymethods]
impl KenlmModel {
    // Loading is left to `__init__`, so that a subclass can have arguments of its own.
    #[new]
    #[pyo3(signature = (*_args, **_kwargs), text_signature = "(path, config=None)")]
    fn new(_args: &Bound<'_, PyTuple>, _kwargs: Option<&Bound<'_, PyDict>>) -> Self {
        Self::default()
    }

    #[pyo3(signature = (path, config = None))]
    fn __init__(&self, path: &Bound<'_, PyAny>, config: Option<&Bound<'_, PyAny>>) -> PyResult<()> {
        let py = path.py();
        let os = path.py().import("os")?;
        let path = os.getattr("path")?.call_method1("abspath", (path,))?;
        let file: PathBuf = os.call_method1("fsdecode", (&path,))?.extract()?;
        let lazy = config.map_or(Ok(false), |config| config.getattr("load_method")?.eq(LAZY))?;
        // Callers of the `kenlm` module catch `OSError` for a file that is not a model, too.
        let model = load(py, file, lazy, None).map_err(|error| {
            match error.is_instance_of::<PyValueError>(py) {
                true => PyOSError::new_err(error.value(py).to_string()),
                false => error,
            }
        })?;
        self.set(Py::new(py, model)?, os.call_method1("fsencode", (path,))?.cast_into()?.unbind())
    }

    /// The absolute path of the file.
    #[getter]
    fn path(&self) -> PyResult<&Py<PyBytes>> {
        Ok(&self.loaded()?.path)
    }

    /// The length of the longest n-grams.
    #[getter]
    fn order(&self) -> PyResult<usize> {
        Ok(self.model()?.order())
    }

    /// The same model as a `tallygram.Model`, for its vocabulary, batches and predictions.
    #[getter]
    fn tallygram(&self) -> PyResult<&Py<Model>> {
        Ok(&self.loaded()?.model)
    }

    /// The log10 probability of `sentence`, after `<s>` if `bos` and followed by `</s>` if `eos`.
    #[pyo3(signature = (sentence, bos = Flag(true), eos = Flag(true)))]
    #[pyo3(text_signature = "($self, sentence, bos=True, eos=True)")]
    fn score(&self, sentence: &Bound<'_, PyAny>, bos: Flag, eos: Flag) -> PyResult<f64> {
        let py = sentence.py();
        let model = self.model()?;
        let text = text(sentence)?;
        match may_have_markers(&text) {
            true => Ok(model.literal_scores(py, &text, bos.0, eos.0)?.iter().map(|s| s.0).sum()),
            false => model.score(py, &text, bos.0, eos.0),
        }
    }

    /// Iterate over the tokens that `score` adds up, as `(log_prob, ngram_length, oov)`.
    #[pyo3(signature = (sentence, bos = Flag(true), eos = Flag(true)))]
    #[pyo3(text_signature = "($self, sentence, bos=True, eos=True)")]
    fn full_scores<'py>(
        &self,
        sentence: &Bound<'py, PyAny>,
        bos: Flag,
        eos: Flag,
    ) -> PyResult<Bound<'py, PyIterator>> {
        let scores = self.model()?.literal_scores(sentence.py(), &text(sentence)?, bos.0, eos.0)?;
        list(sentence.py(), scores)?.try_iter()
    }

    /// The perplexity of `sentence` as one document, over its tokens and `</s>`.
    fn perplexity(&self, sentence: &Bound<'_, PyAny>) -> PyResult<f64> {
        let scores = self.model()?.literal_scores(sentence.py(), &text(sentence)?, true, true)?;
        Ok(10f64.powf(-scores.iter().map(|score| score.0).sum::<f64>() / scores.len() as f64))
    }

    /// Make `state` that of the start of a sentence.
    #[pyo3(name = "BeginSentenceWrite")]
    fn begin_sentence_write(&self, state: &Bound<'_, State>) -> PyResult<()> {
        state.try_borrow_mut()?.0 = self.model()?.start();
        Ok(())
    }

    /// Make `state` one without context.
    #[pyo3(name = "NullContextWrite")]
    fn null_context_write(&self, state: &Bound<'_, State>) -> PyResult<()> {
        state.try_borrow_mut()?.0 = tallygram::State::default();
        Ok(())
    }

    /// The log10 probability of `word` after `in_state`. `out_state` becomes the state after it.
    #[pyo3(name = "BaseScore")]
    fn base_score(
        &self,
        in_state: &Bound<'_, State>,
        word: &str,
        out_state: &Bound<'_, State>,
    ) -> PyResult<f64> {
        Ok(self.advance(in_state, word, out_state)?.0)
    }

    /// `BaseScore`, with the length of the match and whether the word is unknown.
    #[pyo3(name = "BaseFullScore")]
    fn base_full_score(
        &self,
        in_state: &Bound<'_, State>,
        word: &str,
        out_state: &Bound<'_, State>,
    ) -> PyResult<FullScoreReturn> {
        Ok(self.advance(in_state, word, out_state)?.into())
    }

    fn __contains__(&self, word: &Bound<'_, PyAny>) -> PyResult<bool> {
        let vocabulary = self.model()?.words();
        Ok(vocabulary.word_id(&text(word)?) != vocabulary.unk())
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        let name = py.import("os.path")?.call_method1("basename", (self.path()?,))?;
        Ok(format!("<Model from {}>", name.repr()?))
    }

    fn __reduce__<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyTuple>> {
        let py = this.py();
        let Loaded { model, path } = this.get().loaded()?;
        let create = py.import("copyreg")?.getattr("__newobj__")?;
        let state = (model, path, this.getattr_opt("__dict__")?);
        (create, (this.get_type(),), state).into_pyobject(py)
    }

    fn __setstate__(
        this: &Bound<'_, Self>,
        state: (Py<Model>, Py<PyBytes>, Option<Py<PyDict>>),
    ) -> PyResult<()> {
        let (model, path, attributes) = state;
        if let Some(attributes) = attributes {
            this.getattr("__dict__")?.call_method1("update", (attributes,))?;
        }
        this.get().set(model, path)
    }
}

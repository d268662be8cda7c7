//! `tallygram.Model`, and opening one.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyList, PyTuple};
use tallygram::{Error, Float, LanguageModel, Layout, Metrics, Prune, Sampler, Score};

use crate::error::{OrRaise, invalid};
use crate::job::Jobs;
use crate::options::Reading;
use crate::precision::{AnyModel, Precision, with_model};
use crate::scoring::{self, Markers, Texts};
use crate::source::Source;
use crate::stored::{self, Backing, Fingerprint};

/// An n-gram model, from `train`, `load` or `mix`. It never changes, and can be shared between
/// threads and pickled.
#[pyclass(frozen, weakref, module = "tallygram")]
pub(crate) struct Model {
    pub(crate) inner: AnyModel,
    backing: Option<Backing>,
}

impl<F: Precision> From<tallygram::Model<str, F>> for Model {
    fn from(model: tallygram::Model<str, F>) -> Self {
        Self { inner: F::erase(model), backing: None }
    }
}

/// Map a native model file or read an ARPA file, which may be compressed.
///
/// `lazy` skips verifying a native file, so that only the pages that queries touch are read.
/// `encoding` is that of an ARPA file.
#[pyfunction]
#[pyo3(signature = (path, *, lazy = false, encoding = None, threads = None))]
pub(crate) fn load(
    py: Python<'_>,
    path: PathBuf,
    lazy: bool,
    encoding: Option<String>,
    threads: Option<usize>,
) -> PyResult<Model> {
    let input = Reading { encoding, field: None }.input(&path).or_raise()?;
    let (inner, backing) = Jobs::new(py, threads).run(|| stored::open(input, lazy))?;
    Ok(Model { inner, backing })
}

/// Unpickle a model that was pickled as a reference to its file.
#[pyfunction(name = "_reopen")]
pub(crate) fn reopen(
    py: Python<'_>,
    path: PathBuf,
    fingerprint: Fingerprint,
    lazy: bool,
) -> PyResult<Model> {
    let model = load(py, path.clone(), lazy, None, None)?;
    if model.backing.as_ref().is_none_or(|backing| backing.fingerprint != fingerprint) {
        let problem = "it has changed since the model was pickled; restore it, or load it anew";
        return Err(Error::Format { path, line: None, problem: problem.into() }).or_raise();
    }
    Ok(model)
}

/// Unpickle a model that was pickled whole.
#[pyfunction(name = "_from_bytes")]
pub(crate) fn from_bytes(py: Python<'_>, bytes: &[u8]) -> PyResult<Model> {
    Ok(Model { inner: Jobs::new(py, None).run(|| stored::from_bytes(bytes))?, backing: None })
}

/// Every figure and count of `metrics`, by name.
pub(crate) fn figures<'py>(py: Python<'py>, metrics: &Metrics) -> PyResult<Bound<'py, PyDict>> {
    let dict = PyDict::new(py);
    metrics.figures().into_iter().try_for_each(|(name, figure)| dict.set_item(name, figure))?;
    metrics.counts().into_iter().try_for_each(|(name, count)| dict.set_item(name, count))?;
    Ok(dict)
}

#[pymethods]
impl Model {
    /// The length of the longest n-grams.
    #[getter]
    pub(crate) fn order(&self) -> usize {
        with_model!(&self.inner, |model| model.order())
    }

    /// The number of n-grams of each length from 1.
    #[getter]
    fn ngrams(&self) -> &[usize] {
        with_model!(&self.inner, |model| model.ngrams())
    }

    /// How the model was made: its smoother and parameters, and any pruning or mixing.
    #[getter]
    fn method(&self) -> &str {
        with_model!(&self.inner, |model| model.method())
    }

    /// What the smoother had to report, such as a discount that fell back.
    #[getter]
    fn notices(&self) -> &[String] {
        with_model!(&self.inner, |model| model.notices())
    }

    /// Bits in each weight: 32 or 64.
    #[getter]
    fn precision(&self) -> usize {
        self.inner.bits()
    }

    /// A description of the tokenizer that the model applies to text.
    #[getter]
    fn tokenizer(&self) -> String {
        self.inner.vocabulary().tokenizer().to_string()
    }

    /// A new list of the known tokens, without `<s>`, `</s>` and `<unk>`.
    pub(crate) fn vocabulary<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        PyList::new(py, self.inner.vocabulary().tokens())
    }

    fn __contains__(&self, token: &str) -> bool {
        self.inner.vocabulary().get(token).is_some()
    }

    /// The tokens of `text`, as the model cuts it.
    fn tokenize(&self, text: &str) -> PyResult<Vec<String>> {
        self.inner.vocabulary().tokenizer().tokenize(text).or_raise()
    }

    /// The log10 probability of `text` as one document, or NaN if it is undefined.
    ///
    /// `bos` starts it after `<s>`, and `eos` scores `</s>` at its end.
    #[pyo3(signature = (text, *, bos = true, eos = true))]
    pub(crate) fn score(&self, py: Python<'_>, text: &str, bos: bool, eos: bool) -> PyResult<f64> {
        let markers = Markers { bos, eos };
        let total = with_model!(&self.inner, |model| {
            scoring::line(py, model, text, markers, |_, scores| Score::total(scores))
        });
        total.map(scoring::log10)
    }

    /// The `score` of each of `texts`. This is the quickest way to score.
    #[pyo3(signature = (texts, *, bos = true, eos = true, threads = None))]
    fn score_batch(
        &self,
        texts: &Bound<'_, PyAny>,
        bos: bool,
        eos: bool,
        threads: Option<usize>,
    ) -> PyResult<Vec<f64>> {
        let (jobs, texts) = (Jobs::new(texts.py(), threads), Texts::new(texts)?);
        with_model!(&self.inner, |model| texts.scores(jobs, model, Markers { bos, eos }))
    }

    /// For each token that `score` adds up: its log10 probability, the length of the n-gram that
    /// matched, and whether the token is unknown.
    #[pyo3(signature = (text, *, bos = true, eos = true))]
    pub(crate) fn token_scores(
        &self,
        py: Python<'_>,
        text: &str,
        bos: bool,
        eos: bool,
    ) -> PyResult<Vec<scoring::TokenScore>> {
        let unk = self.inner.vocabulary().unk();
        with_model!(&self.inner, |model| {
            scoring::line(py, model, text, Markers { bos, eos }, |ids, scores| {
                scores.iter().zip(ids).map(|(&s, &id)| scoring::token_score(s, id == unk)).collect()
            })
        })
    }

    /// The perplexity over the lines of `text` that are not blank, or NaN if it is undefined.
    fn perplexity(&self, py: Python<'_>, text: &str) -> PyResult<f64> {
        with_model!(&self.inner, |model| scoring::perplexity(py, model, text))
    }

    /// The `perplexity` of each of `texts`.
    #[pyo3(signature = (texts, *, threads = None))]
    fn perplexity_batch(
        &self,
        texts: &Bound<'_, PyAny>,
        threads: Option<usize>,
    ) -> PyResult<Vec<f64>> {
        let (jobs, texts) = (Jobs::new(texts.py(), threads), Texts::new(texts)?);
        with_model!(&self.inner, |model| texts.perplexities(jobs, model))
    }

    /// Perplexity and the other figures of `tallygram eval`, on a path or an iterable of lines.
    ///
    /// A figure that is undefined is None. With `floor`, any lower, zero or undefined probability
    /// counts as that one.
    #[pyo3(signature = (source, *, floor = None, encoding = None, field = None, threads = None))]
    fn evaluate<'py>(
        &self,
        py: Python<'py>,
        mut source: Source<'py>,
        floor: Option<f64>,
        encoding: Option<String>,
        field: Option<String>,
        threads: Option<usize>,
    ) -> PyResult<Bound<'py, PyDict>> {
        let (jobs, reading) = (Jobs::new(py, threads), Reading { encoding, field });
        let mut metrics = floor.map_or(Ok(Metrics::new()), Metrics::with_floor).or_raise()?;
        while let Some(piece) = source.next()? {
            let input = piece.input(&reading).or_raise()?;
            jobs.run(|| with_model!(&self.inner, |model| metrics.read(model, input)))?;
        }
        match metrics.lines() {
            0 => Err(invalid("source", "the text is empty; give at least one line")),
            _ => figures(py, &metrics),
        }
    }

    /// The `k` likeliest tokens after the start of a line, best first, with their probabilities.
    ///
    /// With `complete`, the last word is taken as partly typed, and its completions are listed.
    #[pyo3(signature = (prefix = "", k = 10, *, complete = false))]
    fn predict(&self, prefix: &str, k: usize, complete: bool) -> PyResult<Vec<(String, f64)>> {
        let vocabulary = self.inner.vocabulary();
        with_model!(&self.inner, |model| {
            let best = match complete {
                true => model.complete_text(prefix, k),
                false => vocabulary
                    .encode_prefix(prefix)
                    .map(|ids| model.top_k(&model.state_after(&ids), k)),
            };
            let best = best.and_then(|best| best.ok_or(Error::Undefined)).or_raise()?;
            Ok(best.iter().map(|p| (vocabulary.spell(p.id).into(), p.prob().as_f64())).collect())
        })
    }

    /// Generate `lines` lines, each beginning with `prompt`.
    ///
    /// One `seed` gives one text; without one, each call differs. `<unk>` is excluded first, then
    /// `temperature` applies, then `top_k` (1 is greedy), then `top_p`. Many lines are quicker in
    /// one call than in many.
    #[pyo3(signature = (
        lines = 1, *, seed = None, prompt = "", temperature = 1.0, top_k = None, top_p = 1.0,
        exclude_unk = false, max_tokens = 1000
    ))]
    #[expect(clippy::too_many_arguments, reason = "they are keyword arguments")]
    fn sample(
        &self,
        py: Python<'_>,
        lines: usize,
        seed: Option<u64>,
        prompt: &str,
        temperature: f64,
        top_k: Option<usize>,
        top_p: f64,
        exclude_unk: bool,
        max_tokens: usize,
    ) -> PyResult<Vec<String>> {
        let fresh_seed = || py.import("secrets")?.call_method1("randbits", (64,))?.extract();
        let seed = seed.map_or_else(fresh_seed, Ok)?;
        Jobs::new(py, Some(1)).run(|| {
            with_model!(&self.inner, |model| {
                let sampler = Sampler::new(model, seed).temperature(temperature)?.top_p(top_p)?;
                let sampler =
                    top_k.into_iter().try_fold(sampler, Sampler::top_k)?.max_len(max_tokens);
                let mut sampler = if exclude_unk { sampler.exclude_unk() } else { sampler };
                (0..lines).map(|_| sampler.text(prompt)).collect()
            })
        })
    }

    /// A smaller model, by relative entropy. Unigrams always stay.
    ///
    /// Give `keep`, the number of n-grams of all orders together, or `threshold`, which removes
    /// each n-gram whose loss raises perplexity by less than that fraction.
    #[pyo3(signature = (*, keep = None, threshold = None, threads = None))]
    fn prune(
        &self,
        py: Python<'_>,
        keep: Option<usize>,
        threshold: Option<f64>,
        threads: Option<usize>,
    ) -> PyResult<Self> {
        let target = match (keep, threshold) {
            (Some(keep), None) => Prune::Keep(keep),
            (None, Some(threshold)) => Prune::Threshold(threshold),
            _ => return Err(invalid("size", "give either keep or threshold")),
        };
        Jobs::new(py, threads)
            .run(|| with_model!(&self.inner, |model| Ok(model.prune(target)?.into_model()?.into())))
    }

    /// Write ARPA if the name ends in `.arpa` or `.arpa.gz`, and otherwise a native file.
    ///
    /// `compact` makes a native file about a third the size, with quantised weights.
    #[pyo3(signature = (path, *, compact = false, threads = None))]
    fn save(
        &self,
        py: Python<'_>,
        path: PathBuf,
        compact: bool,
        threads: Option<usize>,
    ) -> PyResult<()> {
        fn save_compact<F: Float>(
            model: &tallygram::Model<str, F>,
            path: PathBuf,
        ) -> tallygram::Result<()> {
            model.to_estimate::<F>()?.write_native(path, Layout::Compact)
        }
        Jobs::new(py, threads).run(|| {
            with_model!(&self.inner, |model| match compact && model.layout() != Layout::Compact {
                true => save_compact(model, path),
                false => model.save(path),
            })
        })
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let module = py.import("tallygram._native")?;
        if let Some(file) = self.backing.as_ref().filter(|file| file.is_current()) {
            let arguments = (file.path.as_os_str(), file.fingerprint, file.lazy);
            return (module.getattr("_reopen")?, arguments).into_pyobject(py);
        }
        let bytes = Jobs::new(py, Some(1)).run(|| stored::to_bytes(&self.inner))?;
        (module.getattr("_from_bytes")?, (PyBytes::new(py, &bytes),)).into_pyobject(py)
    }

    fn __repr__(&self) -> String {
        let (order, ngrams) = (self.order(), self.ngrams().iter().sum::<usize>());
        format!("<tallygram.Model: order {order}, {ngrams} n-grams, {}>", self.method())
    }
}

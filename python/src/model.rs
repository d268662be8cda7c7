//! `tallygram.Model`, and opening one.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyBytes, PyDict, PyList, PyTuple};
use tallygram::inspect::Explanation;
use tallygram::tasks::{Destination, Opening};
use tallygram::{
    AnyModel, EOS, Error, Float, LanguageModel, Metrics, Prune, Sampler, Vocabulary, WithoutMarkers,
};

use crate::error::{OrRaise, invalid};
use crate::job::{Job, list};
use crate::options::Size;
use crate::precision::{Precision, with_model};
use crate::reading::Reading;
use crate::scoring::{self, Markers, Texts};
use crate::source::Source;
use crate::stored::{self, Backing, Fingerprint};
use crate::tokens::Tokens;
use crate::views;

/// An n-gram model, from `train`, `load` or `mix`. It never changes, and can be shared between
/// threads and pickled.
#[pyclass(frozen, weakref, module = "tallygram")]
pub(crate) struct Model {
    pub(crate) inner: AnyModel,
    backing: Option<Backing>,
}

impl From<AnyModel> for Model {
    fn from(inner: AnyModel) -> Self {
        Self { inner, backing: None }
    }
}

impl Model {
    pub(crate) fn tokenize(&self, py: Python<'_>, text: &str) -> PyResult<Vec<String>> {
        with_model!(&self.inner, |model| {
            scoring::with_scorer(py, model, text, |_, model, text| {
                model.vocabulary().tokenizer().tokenize(text)
            })
        })
    }

    pub(crate) fn token_scores(
        &self,
        py: Python<'_>,
        text: &str,
        bos: bool,
        eos: bool,
    ) -> PyResult<Vec<scoring::TokenScore>> {
        with_model!(&self.inner, |model| scoring::token_scores(
            py,
            model,
            text,
            Markers { bos, eos }
        ))
    }

    #[inline]
    pub(crate) fn words(&self) -> &Vocabulary {
        with_model!(&self.inner, |model| model.vocabulary())
    }
}

/// Map a native file or a KenLM binary, or read an ARPA file, which may be compressed.
///
/// `lazy` skips verifying a native file, so that only the pages that queries touch are read.
/// `encoding` is that of a model that is not UTF-8. `words` lists the words of a KenLM binary that
/// was built without them. `repair` mends a broken ARPA file, and tells how in `Model.notices`.
#[pyfunction]
#[pyo3(signature = (
    path, *, lazy = false, encoding = None, words = None, repair = false, threads = None
))]
pub(crate) fn load(
    py: Python<'_>,
    path: PathBuf,
    lazy: bool,
    encoding: Option<String>,
    words: Option<Source>,
    repair: bool,
    threads: Option<usize>,
) -> PyResult<Model> {
    let job = Job::new(py, threads);
    let is_plain = encoding.is_none() && words.is_none() && !repair;
    let input = Reading { encoding, ..Reading::default() }.file(path).or_raise()?;
    let words = words.map(|list| list.corpus(&job, &Reading::default())).transpose()?;
    let opening = Opening { lazy, repair, words, restrict_to: None };
    let (inner, backing) = job.run(move || stored::open(input, opening, is_plain))?;
    Ok(Model { inner, backing })
}

/// `load` with no option but `lazy`.
pub(crate) fn load_plain(py: Python<'_>, path: PathBuf, lazy: bool) -> PyResult<Model> {
    load(py, path, lazy, None, None, false, None)
}

/// Unpickle a model that was pickled as a reference to its file.
#[pyfunction(name = "_reopen")]
pub(crate) fn reopen(
    py: Python<'_>,
    path: PathBuf,
    fingerprint: Fingerprint,
    lazy: bool,
) -> PyResult<Model> {
    let model = load_plain(py, path.clone(), lazy)?;
    if model.backing.as_ref().is_none_or(|backing| backing.fingerprint != fingerprint) {
        let problem = "it has changed since the model was pickled; restore it, or load it anew";
        return Err(Error::Format { path, line: None, problem: problem.into() }).or_raise();
    }
    Ok(model)
}

/// Unpickle a model that was pickled whole.
#[pyfunction(name = "_from_bytes")]
pub(crate) fn from_bytes(py: Python<'_>, bytes: PyBackedBytes) -> PyResult<Model> {
    Job::new(py, None).run(move || AnyModel::from_bytes(bytes.to_vec())).map(Model::from)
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

    /// What the smoother took off a count of 1, 2 and so on, at each order from 1.
    #[getter]
    fn discounts(&self) -> Vec<Vec<f64>> {
        with_model!(&self.inner, |model| model.discounts().to_vec())
    }

    /// Bits in each weight: 32 or 64.
    #[getter]
    fn precision(&self) -> usize {
        self.inner.precision()
    }

    /// A description of the tokenizer that the model applies to text.
    #[getter]
    fn tokenizer(&self) -> String {
        self.words().tokenizer().to_string()
    }

    /// A new list of the known tokens, without `<s>`, `</s>` and `<unk>`.
    pub(crate) fn vocabulary<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        self.words().check_spelled().or_raise()?;
        PyList::new(py, self.words().tokens())
    }

    fn __contains__(&self, token: &str) -> bool {
        let id = self.words().shown_id(token);
        id > EOS && id != self.words().unk()
    }

    /// The tokens of `text`, as the model cuts it.
    #[pyo3(name = "tokenize")]
    fn token_list<'py>(&self, py: Python<'py>, text: &str) -> PyResult<Bound<'py, PyList>> {
        list(py, self.tokenize(py, text)?)
    }

    /// The probability of `token` after `context`, or NaN if the context has no distribution.
    ///
    /// The context is a sequence of tokens, or a string that the tokenizer cuts. It may lie anywhere
    /// in a document, unless it begins with `<s>`.
    #[pyo3(signature = (token, context = Tokens::default()), text_signature = "($self, token, context='')")]
    fn prob(&self, token: &str, context: Tokens) -> PyResult<f64> {
        let words = self.words();
        let id = words.shown_id(token);
        if id == words.unk() && self.words().encode_fragment(token).or_raise()?.len() != 1 {
            return Err(invalid(
                "token",
                format!("{token:?} is not one token; give the token first, and then its context"),
            ));
        }
        let context = context.ids(words)?;
        with_model!(&self.inner, |model| {
            let prob = model.step(&model.state_within(&context), id).0.prob();
            model.check().or_raise().map(|()| prob.map_or(f64::NAN, Float::as_f64))
        })
    }

    /// How the probability of each token of `text` arises: the n-grams that are tried, and their
    /// back-off weights. `markers=False` takes each line as a fragment.
    #[pyo3(signature = (text, *, markers = true))]
    fn explain<'py>(
        &self,
        py: Python<'py>,
        text: String,
        markers: bool,
    ) -> PyResult<Bound<'py, PyAny>> {
        let model = self.inner.clone();
        let explanation = Job::new(py, Some(1)).run(move || {
            with_model!(&model, |model| match markers {
                true => Explanation::new(model, &text),
                false => Explanation::new(&WithoutMarkers(model), &text),
            })
        })?;
        views::explanation(py, &explanation)
    }

    /// The log10 probability of `text` as one document, or NaN if it is undefined.
    ///
    /// `bos` starts it after `<s>`, and `eos` scores `</s>` at its end.
    #[pyo3(signature = (text, *, bos = true, eos = true))]
    pub(crate) fn score(&self, py: Python<'_>, text: &str, bos: bool, eos: bool) -> PyResult<f64> {
        let total = with_model!(&self.inner, |model| {
            scoring::with_scorer(py, model, text, move |scorer, model, text| {
                scorer.markers(bos, eos).total(model, text)
            })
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
        let py = texts.py();
        let texts = Texts::new(texts)?;
        with_model!(&self.inner, |model| texts.scores(py, threads, model, Markers { bos, eos }))
    }

    /// For each token that `score` adds up: its log10 probability, the length of the n-gram that
    /// matched, and whether the token is unknown.
    #[pyo3(signature = (text, *, bos = true, eos = true))]
    #[pyo3(name = "token_scores")]
    fn token_score_list<'py>(
        &self,
        py: Python<'py>,
        text: &str,
        bos: bool,
        eos: bool,
    ) -> PyResult<Bound<'py, PyList>> {
        list(py, self.token_scores(py, text, bos, eos)?)
    }

    /// The perplexity over the lines of `text` that are not blank, or NaN if it is undefined.
    ///
    /// It is for ranking texts: an unknown word counts as no likelier than the rarest known one.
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
        let py = texts.py();
        let texts = Texts::new(texts)?;
        with_model!(&self.inner, |model| texts.perplexities(py, threads, model))
    }

    /// Perplexity and the other figures of `tallygram eval`, on a path or an iterable of lines.
    ///
    /// A figure that is undefined is None. With `floor`, any lower, zero or undefined probability
    /// counts as that one. `markers=False` scores each line as a fragment, and `running_text` takes
    /// all lines as one document.
    #[pyo3(signature = (
        source, *, floor = None, markers = true, running_text = false, encoding = None, field = None,
        plain_text = false, threads = None
    ))]
    #[expect(clippy::too_many_arguments, reason = "they are keyword arguments")]
    fn evaluate<'py>(
        &self,
        py: Python<'py>,
        source: Source,
        floor: Option<f64>,
        markers: bool,
        running_text: bool,
        encoding: Option<String>,
        field: Option<String>,
        plain_text: bool,
        threads: Option<usize>,
    ) -> PyResult<Bound<'py, PyDict>> {
        let job = Job::new(py, threads);
        let metrics = floor.map_or(Ok(Metrics::new()), Metrics::with_floor).or_raise()?;
        let corpus = source.corpus(
            &job,
            &Reading { encoding, field, plain_text, running_text, line_weights: None },
        )?;
        let model = self.inner.clone();
        let metrics = job.run(move || {
            with_model!(&model, |model| match markers {
                true => corpus.evaluate(model, metrics),
                false => corpus.evaluate(&WithoutMarkers(model), metrics),
            })
        })?;
        figures(py, &metrics)
    }

    /// The `k` likeliest tokens after the start of a line, best first, with their probabilities.
    ///
    /// With `complete`, the last word is taken as partly typed, and its completions are listed.
    #[pyo3(signature = (prefix = "", k = 10, *, complete = false))]
    fn predict(&self, prefix: &str, k: usize, complete: bool) -> PyResult<Vec<(String, f64)>> {
        let vocabulary = self.words();
        with_model!(&self.inner, |model| {
            let best = model.predict(prefix, k, complete).or_raise()?;
            Ok(best.iter().map(|p| (vocabulary.show(p.id), p.prob().as_f64())).collect())
        })
    }

    /// Generate `lines` lines, each beginning with `prompt`.
    ///
    /// One `seed` gives one text; without one, each call differs. `<unk>` is excluded first, then
    /// `temperature` applies, then `top_k` (1 is greedy), then `top_p`. Many lines are quicker in
    /// one call than in many.
    #[pyo3(signature = (
        lines = 1, *, seed = None, prompt = String::new(), temperature = 1.0, top_k = None, top_p = 1.0,
        exclude_unk = false, max_tokens = 1000
    ))]
    #[pyo3(text_signature = "($self, lines=1, *, seed=None, prompt='', temperature=1.0, \
                             top_k=None, top_p=1.0, exclude_unk=False, max_tokens=1000)")]
    #[expect(clippy::too_many_arguments, reason = "they are keyword arguments")]
    fn sample(
        &self,
        py: Python<'_>,
        lines: usize,
        seed: Option<u64>,
        prompt: String,
        temperature: f64,
        top_k: Option<usize>,
        top_p: f64,
        exclude_unk: bool,
        max_tokens: usize,
    ) -> PyResult<Vec<String>> {
        let fresh_seed = || py.import("secrets")?.call_method1("randbits", (64,))?.extract();
        let seed = seed.map_or_else(fresh_seed, Ok)?;
        let model = self.inner.clone();
        Job::new(py, Some(1)).run(move || {
            with_model!(&model, |model| {
                let sampler = Sampler::new(model, seed).temperature(temperature)?.top_p(top_p)?;
                let sampler =
                    top_k.into_iter().try_fold(sampler, Sampler::top_k)?.max_len(max_tokens);
                let mut sampler = if exclude_unk { sampler.exclude_unk() } else { sampler };
                (0..lines).map(|_| sampler.text(&prompt)).collect()
            })
        })
    }

    /// A smaller model, by relative entropy. Unigrams always stay.
    ///
    /// Give `keep`, the number of n-grams of all orders together or the size of a native file such as
    /// `"50MB"`, or `threshold`, which removes each n-gram whose loss raises perplexity by less than that fraction.
    #[pyo3(signature = (*, keep = None, threshold = None, threads = None))]
    fn prune(
        &self,
        py: Python<'_>,
        keep: Option<Size>,
        threshold: Option<f64>,
        threads: Option<usize>,
    ) -> PyResult<Self> {
        if keep.is_some() == threshold.is_some() {
            return Err(invalid("size", "give either keep or threshold"));
        }
        let keep = keep.map(Size::keep).transpose()?;
        let model = self.inner.clone();
        let pruned = Job::new(py, threads).run(move || {
            with_model!(&model, |model| {
                let pruned = match keep {
                    Some(keep) => model.prune_to(keep, &Destination::default()),
                    None => model.prune(Prune::Threshold(threshold.unwrap_or(0.0))),
                };
                pruned?.into_model().map(Precision::erase)
            })
        });
        pruned.map(Self::from)
    }

    /// The model of just those of its tokens that are in `words`, normalised again. That is the
    /// path of a word list or a lexicon, or an iterable of words.
    #[pyo3(signature = (words, *, threads = None))]
    fn restrict(&self, py: Python<'_>, words: Source, threads: Option<usize>) -> PyResult<Self> {
        let job = Job::new(py, threads);
        let list = words.corpus(&job, &Reading::default())?;
        let model = self.inner.clone();
        let restricted = job.run(move || {
            with_model!(&model, |model| model.restrict_to(list)?.into_model().map(Precision::erase))
        });
        restricted.map(Self::from)
    }

    /// Write ARPA if the name ends in `.arpa` or `.lm` (and perhaps `.gz`), a KenLM binary if it ends
    /// in `.klm` or `.binary`, and otherwise a native file. `format` overrides the name.
    ///
    /// `unk` is how ARPA spells the unknown word. `compact` makes a native file about a third the
    /// size, with quantised weights. `force` replaces a file that is not a model, or is read-only.
    /// A word or a setting that other programs will misread gives a `UserWarning`.
    #[pyo3(signature = (
        path, *, format = None, unk = None, compact = false, force = false, threads = None
    ))]
    #[expect(clippy::too_many_arguments, reason = "they are keyword arguments")]
    fn save(
        &self,
        py: Python<'_>,
        path: PathBuf,
        format: Option<&str>,
        unk: Option<String>,
        compact: bool,
        force: bool,
        threads: Option<usize>,
    ) -> PyResult<()> {
        let destination = stored::destination(path, format, unk, compact, force).or_raise()?;
        let model = self.inner.clone();
        let notices = Job::new(py, threads)
            .run(move || with_model!(&model, |model| destination.write_model(model)))?;
        let warn = py.import("warnings")?.getattr("warn")?;
        notices.iter().try_for_each(|notice| warn.call1((notice,)).map(drop))
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let module = py.import("tallygram._native")?;
        if let Some(file) = self.backing.as_ref().filter(|file| file.is_current()) {
            let arguments = (file.path.as_os_str(), file.fingerprint, file.lazy);
            return (module.getattr("_reopen")?, arguments).into_pyobject(py);
        }
        let model = self.inner.clone();
        let bytes = Job::new(py, Some(1)).run(move || stored::to_bytes(&model))?;
        (module.getattr("_from_bytes")?, (PyBytes::new(py, &bytes),)).into_pyobject(py)
    }

    fn __repr__(&self) -> String {
        let order = self.order();
        let ngrams = self.ngrams().iter().sum::<usize>();
        format!("<tallygram.Model: order {order}, {ngrams} n-grams, {}>", self.method())
    }
}

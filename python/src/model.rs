//! `tallygram.Model`.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyList, PyString, PyTuple};
use tallygram::inspect::Explanation;
use tallygram::tasks::Destination;
use tallygram::{
    AnyModel, EOS, Float, LanguageModel, Metrics, Prune, Sampler, TokenIds, Vocabulary,
    WithoutMarkers,
};

use crate::batch::{Batch, Figure};
use crate::by_ids::ByIds;
use crate::error::{OrRaise, invalid};
use crate::ids::{Ids, in_range};
use crate::job::{Job, list};
use crate::options::Size;
use crate::precision::{Precision, with_model};
use crate::reading::Reading;
use crate::scoring::{self, Markers};
use crate::source::Source;
use crate::stored::{self, Backing};
use crate::tokens::Tokens;
use crate::views;

/// An n-gram model, from `train`, `load` or `mix`. It never changes, and can be shared between
/// threads and pickled.
#[pyclass(frozen, weakref, module = "tallygram")]
pub(crate) struct Model {
    pub(crate) inner: AnyModel,
    pub(crate) backing: Option<Backing>,
    /// Whether the tokenizer came from an option, and not from the file.
    pub(crate) has_given_tokenizer: bool,
    pub(crate) token_ids: OnceLock<Arc<TokenIds>>,
}

impl From<AnyModel> for Model {
    fn from(inner: AnyModel) -> Self {
        Self { inner, backing: None, has_given_tokenizer: false, token_ids: OnceLock::new() }
    }
}

/// Evaluates `$body` with a [`ByIds`] for a [`Model`].
macro_rules! by_ids {
    ($model:expr, |$by_ids:ident| $body:expr) => {
        with_model!(&$model.inner, |model| {
            let $by_ids = ByIds { model, ids: $model.token_ids()? };
            $body
        })
    };
}

/// The ids of a document that is not a string.
fn ids_of(document: &Bound<'_, PyAny>) -> PyResult<Vec<u32>> {
    Ids::expect(document)?.read()
}

impl Model {
    fn token_ids(&self) -> PyResult<&Arc<TokenIds>> {
        if let Some(ids) = self.token_ids.get() {
            return Ok(ids);
        }
        let ids = with_model!(&self.inner, |model| TokenIds::new(model)).or_raise()?;
        Ok(self.token_ids.get_or_init(|| ids.into()))
    }

    /// `given`, or else an empty text or no ids, as suits the model.
    fn or_empty<'py>(
        &self,
        py: Python<'py>,
        given: Option<Bound<'py, PyAny>>,
    ) -> Bound<'py, PyAny> {
        given.unwrap_or_else(|| match self.words().tokenizer().takes_ids() {
            true => PyList::empty(py).into_any(),
            false => PyString::new(py, "").into_any(),
        })
    }

    /// How a source is read for this model.
    fn reading(&self) -> PyResult<Reading> {
        let tokenizer = self.words().tokenizer();
        Ok(Reading {
            separator: if tokenizer.takes_ids() { self.token_ids()?.token_id(EOS) } else { None },
            refuses_ids: !tokenizer.takes_ids(),
            joins_lines: tokenizer.has_normalizer(),
            ..Reading::default()
        })
    }

    fn figures(
        &self,
        texts: &Bound<'_, PyAny>,
        figure: Figure,
        threads: Option<usize>,
    ) -> PyResult<Vec<Option<f64>>> {
        let batch = Batch::new(texts, || self.token_ids().cloned())?;
        with_model!(&self.inner, |model| batch.figures(texts.py(), threads, model, figure))
    }

    pub(crate) fn score(&self, py: Python<'_>, text: &str, bos: bool, eos: bool) -> PyResult<f64> {
        let total = with_model!(&self.inner, |model| {
            scoring::with_scorer(py, model, text, move |scorer, model, text| {
                scorer.markers(bos, eos).total(model, text)
            })
        });
        total.map(scoring::log10)
    }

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

enum Prompt {
    Text(String),
    Ids(Vec<u32>, Arc<TokenIds>),
}

#[derive(IntoPyObject)]
enum Line {
    Text(String),
    Ids(Vec<u32>),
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
    ///
    /// The token and the context may also be token ids.
    #[pyo3(signature = (token, context = None))]
    fn prob<'py>(
        &self,
        token: &Bound<'py, PyAny>,
        context: Option<Bound<'py, PyAny>>,
    ) -> PyResult<f64> {
        let Ok(token) = token.cast::<PyString>() else {
            let token_id = in_range(token.extract::<i128>()?)?;
            let context = self.or_empty(token.py(), context);
            return by_ids!(self, |by_ids| {
                let prob = by_ids
                    .model
                    .step(&by_ids.state(&context, false)?, by_ids.ids.own(token_id))
                    .0
                    .prob();
                by_ids.model.check().or_raise().map(|()| prob.map_or(f64::NAN, Float::as_f64))
            });
        };
        let token = token.to_str()?;
        let context: Tokens =
            context.map(|context| context.extract()).transpose()?.unwrap_or_default();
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

    /// The log10 probability of a string or of token ids as one document, or NaN if it is undefined.
    ///
    /// `bos` starts it after `<s>`, and `eos` scores `</s>` at its end.
    #[pyo3(signature = (text, *, bos = true, eos = true))]
    #[pyo3(name = "score")]
    fn score_any(&self, text: &Bound<'_, PyAny>, bos: bool, eos: bool) -> PyResult<f64> {
        match text.cast::<PyString>() {
            Ok(text) => self.score(text.py(), text.to_str()?, bos, eos),
            Err(_) => by_ids!(self, |by_ids| by_ids
                .total(&ids_of(text)?, Markers { bos, eos })
                .or_raise()),
        }
    }

    /// The `score` of each of `texts`. This is the quickest way to score.
    ///
    /// They may be an Arrow column, which is not copied. A missing text has the score None.
    #[pyo3(signature = (texts, *, bos = true, eos = true, threads = None))]
    fn score_batch(
        &self,
        texts: &Bound<'_, PyAny>,
        bos: bool,
        eos: bool,
        threads: Option<usize>,
    ) -> PyResult<Vec<Option<f64>>> {
        self.figures(texts, Figure::Log10Prob(Markers { bos, eos }), threads)
    }

    /// For each token that `score` adds up: its log10 probability, the length of the n-gram that
    /// matched, and whether the token is unknown.
    #[pyo3(signature = (text, *, bos = true, eos = true))]
    #[pyo3(name = "token_scores")]
    fn token_score_list<'py>(
        &self,
        py: Python<'py>,
        text: &Bound<'py, PyAny>,
        bos: bool,
        eos: bool,
    ) -> PyResult<Bound<'py, PyList>> {
        let scores = match text.cast::<PyString>() {
            Ok(text) => self.token_scores(py, text.to_str()?, bos, eos),
            Err(_) => by_ids!(self, |by_ids| by_ids
                .token_scores(&ids_of(text)?, Markers { bos, eos })
                .or_raise()),
        };
        list(py, scores?)
    }

    /// The perplexity over the lines of `text` that are not blank, or NaN if it is undefined.
    ///
    /// It is for ranking texts: an unknown word counts as no likelier than the rarest known one.
    fn perplexity(&self, py: Python<'_>, text: &Bound<'_, PyAny>) -> PyResult<f64> {
        match text.cast::<PyString>() {
            Ok(text) => {
                with_model!(&self.inner, |model| scoring::perplexity(py, model, text.to_str()?))
            }
            Err(_) => by_ids!(self, |by_ids| by_ids.perplexity(&ids_of(text)?).or_raise()),
        }
    }

    /// The `perplexity` of each of `texts`.
    #[pyo3(signature = (texts, *, threads = None))]
    fn perplexity_batch(
        &self,
        texts: &Bound<'_, PyAny>,
        threads: Option<usize>,
    ) -> PyResult<Vec<Option<f64>>> {
        self.figures(texts, Figure::Perplexity, threads)
    }

    /// The probability of each next token, as a NumPy array of `float32` that token ids index.
    ///
    /// `context` is token ids or a string, and begins a document unless `bos` is false. `size` is the
    /// length, such as that of a neural model's logits. Ids that the model lacks share the probability
    /// of `<unk>`, and the end of a document has the place of the separator.
    #[pyo3(signature = (context = None, *, bos = true, size = None))]
    fn distribution<'py>(
        &self,
        py: Python<'py>,
        context: Option<Bound<'py, PyAny>>,
        bos: bool,
        size: Option<usize>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let context = self.or_empty(py, context);
        by_ids!(self, |by_ids| Ok(by_ids
            .distributions(py, &[by_ids.state(&context, bos)?], size, Some(1))?
            .0))
    }

    /// The `distribution` after each of `contexts`, as the rows of one array.
    #[pyo3(signature = (contexts, *, bos = true, size = None, threads = None))]
    fn distribution_batch<'py>(
        &self,
        contexts: &Bound<'py, PyAny>,
        bos: bool,
        size: Option<usize>,
        threads: Option<usize>,
    ) -> PyResult<Bound<'py, PyAny>> {
        if contexts.is_instance_of::<PyString>() {
            return Err(invalid("contexts", "it is one str; use distribution"));
        }
        by_ids!(self, |by_ids| {
            let states = contexts.try_iter()?.map(|context| by_ids.state(&context?, bos));
            let states = states.collect::<PyResult<Vec<_>>>()?;
            let (array, size) = by_ids.distributions(contexts.py(), &states, size, threads)?;
            array.call_method1("reshape", (states.len(), size))
        })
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
        let reading = Reading { encoding, field, plain_text, running_text, ..self.reading()? };
        let corpus = source.corpus(&job, &reading)?;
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
    /// After token ids, the tokens are ids too, and those without one are left out.
    #[pyo3(signature = (prefix = None, k = 10, *, complete = false))]
    fn predict<'py>(
        &self,
        py: Python<'py>,
        prefix: Option<Bound<'py, PyAny>>,
        k: usize,
        complete: bool,
    ) -> PyResult<Bound<'py, PyAny>> {
        let prefix = self.or_empty(py, prefix);
        let Ok(prefix) = prefix.cast::<PyString>() else {
            if complete {
                return Err(invalid("complete", "token ids are never partly typed"));
            }
            return by_ids!(self, |by_ids| by_ids
                .predict(&by_ids.state(&prefix, true)?, k)
                .or_raise()?
                .into_bound_py_any(py));
        };
        let prefix = prefix.to_str()?;
        let vocabulary = self.words();
        with_model!(&self.inner, |model| {
            let best = model.predict(prefix, k, complete).or_raise()?;
            Vec::from_iter(best.iter().map(|p| (vocabulary.show(p.id), p.prob().as_f64())))
                .into_bound_py_any(py)
        })
    }

    /// Generate `lines` lines, each beginning with `prompt`.
    ///
    /// One `seed` gives one text; without one, each call differs. `<unk>` is excluded first, then
    /// `temperature` applies, then `top_k` (1 is greedy), then `top_p`. Many lines are quicker in
    /// one call than in many. After a prompt of token ids, each line is a list of ids.
    #[pyo3(signature = (
        lines = 1, *, seed = None, prompt = None, temperature = 1.0, top_k = None, top_p = 1.0,
        exclude_unk = false, max_tokens = 1000
    ))]
    #[expect(clippy::too_many_arguments, reason = "they are keyword arguments")]
    fn sample<'py>(
        &self,
        py: Python<'py>,
        lines: usize,
        seed: Option<u64>,
        prompt: Option<Bound<'py, PyAny>>,
        temperature: f64,
        top_k: Option<usize>,
        top_p: f64,
        exclude_unk: bool,
        max_tokens: usize,
    ) -> PyResult<Bound<'py, PyAny>> {
        let fresh_seed = || py.import("secrets")?.call_method1("randbits", (64,))?.extract();
        let seed = seed.map_or_else(fresh_seed, Ok)?;
        let prompt = self.or_empty(py, prompt);
        let prompt = match prompt.cast::<PyString>() {
            Ok(text) => Prompt::Text(text.to_str()?.to_owned()),
            Err(_) => Prompt::Ids(ids_of(&prompt)?, Arc::clone(self.token_ids()?)),
        };
        let exclude_unk = exclude_unk || matches!(prompt, Prompt::Ids(..));
        let model = self.inner.clone();
        let drawn: Vec<Line> = Job::new(py, Some(1)).run(move || {
            with_model!(&model, |model| {
                let sampler = Sampler::new(model, seed).temperature(temperature)?.top_p(top_p)?;
                let sampler =
                    top_k.into_iter().try_fold(sampler, Sampler::top_k)?.max_len(max_tokens);
                let mut sampler = if exclude_unk { sampler.exclude_unk() } else { sampler };
                let line = |_| match &prompt {
                    Prompt::Text(text) => sampler.text(text).map(Line::Text),
                    Prompt::Ids(start, ids) => {
                        ByIds { model, ids }.sample(&mut sampler, start).map(Line::Ids)
                    }
                };
                (0..lines).map(line).collect()
            })
        })?;
        drawn.into_bound_py_any(py)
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
        let tokenizer = self
            .has_given_tokenizer
            .then(|| serde_json::to_string(self.words().tokenizer()).expect("it is plain data"));
        if let Some(file) = self.backing.as_ref().filter(|file| file.is_current()) {
            let arguments = (file.path.as_os_str(), file.fingerprint, file.lazy, tokenizer);
            return (module.getattr("_reopen")?, arguments).into_pyobject(py);
        }
        let model = self.inner.clone();
        let bytes = Job::new(py, Some(1)).run(move || stored::to_bytes(&model))?;
        (module.getattr("_from_bytes")?, (PyBytes::new(py, &bytes), tokenizer)).into_pyobject(py)
    }

    fn __repr__(&self) -> String {
        let order = self.order();
        let ngrams = self.ngrams().iter().sum::<usize>();
        format!("<tallygram.Model: order {order}, {ngrams} n-grams, {}>", self.method())
    }
}

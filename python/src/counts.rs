//! `tallygram.Counts`, and making one.

use std::path::PathBuf;

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyTuple};
use tallygram::inspect::Selection;
use tallygram::tasks::{CountFormat, Method, Training};
use tallygram::{AnyModel, BOS, Id, Output, Weight};

use crate::error::invalid;
use crate::job::{Job, list};
use crate::model::Model;
use crate::options::Options;
use crate::reading::Reading;
use crate::source::Source;
use crate::tokens::Tokens;
use crate::views;

/// The counts of every n-gram up to an order, from `count`. They never change.
///
/// An n-gram or a context is a sequence of tokens, or a string that the tokenizer cuts. `<s>` and
/// `</s>` are the markers, and a word outside the vocabulary stands for `<unk>`.
#[pyclass(frozen, mapping, module = "tallygram")]
pub(crate) struct Counts(tallygram::Counts);

/// Count the n-grams of `source`: in memory, or into a shard at `output`.
///
/// `source` is as for `train`, so shards can be opened and merged. `force` replaces a file that is
/// not counts, or is read-only. The options are those of `CountOptions`.
#[pyfunction]
#[pyo3(signature = (source, output = None, *, force = false, **options))]
pub(crate) fn count<'py>(
    py: Python<'py>,
    source: Source,
    output: Option<PathBuf>,
    force: bool,
    options: Option<&Bound<'py, PyDict>>,
) -> PyResult<Option<Counts>> {
    let options = Options::new(py, options)?;
    let job = options.job()?;
    let reading = options.weighted_reading()?;
    let counting = options.counting(&job, &reading)?;
    options.finish()?;
    let corpus = source.corpus(&job, &reading)?;
    job.run(move || match output {
        Some(path) => counting
            .write(corpus, Output::from(path).force(force), CountFormat::Shard)
            .map(|()| None),
        None => counting.run(corpus).map(|counts| Some(Counts(counts))),
    })
}

/// An `int` if `count` is whole, and otherwise a `float`.
fn number(py: Python<'_>, count: Weight) -> PyResult<Bound<'_, PyAny>> {
    count
        .whole()
        .map_or_else(|| count.as_f64().into_bound_py_any(py), |whole| whole.into_bound_py_any(py))
}

impl Counts {
    /// The ids of `tokens`, which must leave room for `more` within the order.
    fn ids(&self, tokens: Tokens, more: usize) -> PyResult<Vec<Id>> {
        let ids = tokens.ids(self.0.vocabulary())?;
        if ids.len() + more > self.0.order() {
            let problem =
                format!("it needs counts of order {}, not {}", ids.len() + more, self.0.order());
            return Err(invalid("n-gram", problem));
        }
        Ok(ids)
    }

    /// The job and the settings for a call with these options.
    fn call<'py>(options: &Options<'py>, default: Method) -> PyResult<(Job<'py>, Training)> {
        let job = options.job()?;
        let mut training = Training::default();
        training.counting.order = options.take("order")?;
        training.smoothing = options.smoothing(default, &job, &Reading::default())?;
        Ok((job, training))
    }
}

#[pymethods]
impl Counts {
    /// The length of the longest n-grams.
    #[getter]
    fn order(&self) -> usize {
        self.0.order()
    }

    /// The number of distinct n-grams of each length from 1.
    #[getter]
    fn ngrams(&self) -> Vec<usize> {
        self.0.ngrams()
    }

    /// A new list of the known tokens, without `<s>`, `</s>` and `<unk>`.
    fn vocabulary<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        PyList::new(py, self.0.vocabulary().tokens())
    }

    fn __getitem__<'py>(&self, py: Python<'py>, ngram: Tokens) -> PyResult<Bound<'py, PyAny>> {
        number(py, self.0.weight(&self.ids(ngram, 0)?))
    }

    fn __contains__(&self, ngram: Tokens) -> PyResult<bool> {
        Ok(self.0.weight(&self.ids(ngram, 0)?) > Weight::ZERO)
    }

    /// How often anything followed `context`. Without one, that is the number of tokens.
    #[pyo3(signature = (context = Tokens::default()), text_signature = "($self, context='')")]
    fn total<'py>(&self, py: Python<'py>, context: Tokens) -> PyResult<Bound<'py, PyAny>> {
        number(py, self.0.total_weight(&self.ids(context, 1)?))
    }

    /// Each token that followed `context`, with its count, the most frequent first.
    #[pyo3(signature = (context = Tokens::default()), text_signature = "($self, context='')")]
    fn successors<'py>(&self, py: Python<'py>, context: Tokens) -> PyResult<Bound<'py, PyDict>> {
        let context = self.ids(context, 1)?;
        let counted = |(id, _)| (id, self.0.weight(&[&context[..], &[id]].concat()));
        let mut successors = Vec::from_iter(self.0.successors(&context).map(counted));
        successors.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        let dict = PyDict::new(py);
        for (id, count) in successors {
            dict.set_item(self.0.vocabulary().show(id), number(py, count)?)?;
        }
        Ok(dict)
    }

    /// Each n-gram of `length` tokens, or of any length, as a tuple with its count.
    #[pyo3(signature = (length = None))]
    fn entries<'py>(&self, py: Python<'py>, length: Option<usize>) -> PyResult<Bound<'py, PyList>> {
        let vocabulary = self.0.vocabulary();
        let tokens =
            list(py, Vec::from_iter((BOS..vocabulary.len() as Id).map(|id| vocabulary.show(id))))?;
        let entries = PyList::empty(py);
        for (ngram, count) in self
            .0
            .entries()
            .take_while(|(ngram, _)| length.is_none_or(|length| ngram.len() <= length))
        {
            py.check_signals()?;
            if length.is_none_or(|length| ngram.len() == length) {
                let ngram = ngram.iter().map(|&id| tokens.get_item(id as usize));
                let ngram = PyTuple::new(py, ngram.collect::<PyResult<Vec<_>>>()?)?;
                entries.append((ngram, number(py, count)?))?;
            }
        }
        Ok(entries)
    }

    /// A model of these counts. The options are those of `EstimateOptions`.
    #[pyo3(signature = (**options))]
    fn estimate<'py>(
        &self,
        py: Python<'py>,
        options: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Model> {
        let options = Options::new(py, options)?;
        let (job, mut training) = Self::call(&options, Method::default())?;
        training.prune = options.take("prune")?.unwrap_or_default();
        training.keep = options.keep()?;
        let is_double = options.is_double()?;
        options.finish()?;
        let counts = self.0.clone();
        let model = job.run(move || match is_double {
            true => training.recipe_of(counts)?.estimate()?.into_model().map(AnyModel::Double),
            false => training.recipe_of(counts)?.estimate()?.into_model().map(AnyModel::Single),
        });
        model.map(Model::from)
    }

    /// Counts and probabilities as a table of context by token, by default of bigrams under MLE.
    ///
    /// It shows `tokens`, or the `top` most frequent, or else all of up to 30 and otherwise 10. The
    /// options are those of `SmoothingOptions`.
    #[pyo3(signature = (*, tokens = None, top = None, **options))]
    fn table<'py>(
        &self,
        py: Python<'py>,
        tokens: Option<Tokens>,
        top: Option<usize>,
        options: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let selection = match (tokens, top) {
            (Some(_), Some(_)) => return Err(invalid("table", "give either tokens or top")),
            (Some(Tokens::Each(tokens)), None) => Selection::Tokens(tokens),
            (Some(Tokens::Text(text)), None) => {
                Selection::Tokens(text.split_ascii_whitespace().map(Into::into).collect())
            }
            (None, top) => top.map_or(Selection::Default, Selection::Top),
        };
        let options = Options::new(py, options)?;
        let (job, mut training) = Self::call(&options, Method::Mle)?;
        options.finish()?;
        training.counting.order.get_or_insert(self.0.order().min(2));
        let counts = self.0.clone();
        let table = job.run(move || {
            selection.check()?;
            training.recipe_of::<f64>(counts)?.table(&selection)
        })?;
        views::table(py, &table)
    }

    /// `Model.explain`, which also shows each order's count, discount and reserve in the formula.
    ///
    /// The options are those of `SmoothingOptions`.
    #[pyo3(signature = (text, **options))]
    fn explain<'py>(
        &self,
        py: Python<'py>,
        text: String,
        options: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let options = Options::new(py, options)?;
        let (job, training) = Self::call(&options, Method::default())?;
        options.finish()?;
        let counts = self.0.clone();
        views::explanation(py, &job.run(move || training.recipe_of::<f64>(counts)?.explain(&text))?)
    }

    /// Write a count shard. `force` replaces a file that is not counts, or is read-only.
    #[pyo3(signature = (path, *, force = false))]
    fn save(&self, py: Python<'_>, path: PathBuf, force: bool) -> PyResult<()> {
        let counts = self.0.clone();
        Job::new(py, None).run(move || counts.save(Output::from(path).force(force)))
    }

    fn __repr__(&self) -> String {
        let ngrams = self.ngrams().iter().sum::<usize>();
        format!("<tallygram.Counts: order {}, {ngrams} n-grams>", self.order())
    }
}

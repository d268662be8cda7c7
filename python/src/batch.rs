//! Scoring many documents. Little is scored at once on the calling thread, and much as a job.

use std::sync::Arc;

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::{PyFloat, PyString};
use rayon::prelude::*;
use tallygram::{Model, Result, Scorer, TokenIds, workers};

use crate::arrow::Column;
use crate::by_ids::ByIds;
use crate::error::OrRaise;
use crate::ids::{Ids, refuse_table};
use crate::job::Job;
use crate::precision::Precision;
use crate::scoring::{JOB_BYTES, Markers, log10};

/// What is asked of each document.
#[derive(Clone, Copy)]
pub(crate) enum Figure {
    Log10Prob(Markers),
    Perplexity,
}

/// Documents that can be read without the GIL. `None` is a missing one.
enum Documents {
    Strings(Vec<Option<PyBackedStr>>),
    Column(Column),
    Ids(Vec<Option<Vec<u32>>>, Arc<TokenIds>),
}

pub(crate) struct Batch {
    /// Shared with a job, so that they are dropped where the GIL is held.
    documents: Arc<Documents>,
    bytes: usize,
}

impl Batch {
    pub(crate) fn new(
        iterable: &Bound<'_, PyAny>,
        token_ids: impl FnOnce() -> PyResult<Arc<TokenIds>>,
    ) -> PyResult<Self> {
        if iterable.is_instance_of::<PyString>() {
            return Err(PyTypeError::new_err("expected an iterable of str, not one str"));
        }
        refuse_table(iterable)?;
        if let Some(column) = Column::of(iterable)? {
            return Ok(Self { bytes: column.bytes(), documents: Documents::Column(column).into() });
        }
        let mut texts = Vec::new();
        let mut ids = Vec::new();
        let mut bytes = 0;
        for item in iterable.try_iter()? {
            let item = item?;
            if let Ok(text) = item.cast::<PyString>() {
                let text = PyBackedStr::try_from(text.clone())?;
                bytes += text.len() + 1;
                texts.push(Some(text));
            } else if is_missing(&item)? {
                texts.push(None);
            } else {
                let document = Ids::expect(&item)?.read()?;
                bytes += size_of_val(&*document);
                ids.resize(texts.len(), None);
                ids.push(Some(document));
                texts.push(None);
            }
            if texts.len().is_multiple_of(4096) {
                iterable.py().check_signals()?;
            }
        }
        if ids.is_empty() {
            return Ok(Self { documents: Documents::Strings(texts).into(), bytes });
        }
        if texts.iter().any(Option::is_some) {
            return Err(PyTypeError::new_err(
                "expected each document as a str, or each as token ids",
            ));
        }
        ids.resize(texts.len(), None);
        Ok(Self { documents: Documents::Ids(ids, token_ids()?).into(), bytes })
    }

    /// The figure of each document, which is NaN if it is undefined and `None` if that is missing.
    pub(crate) fn figures<F: Precision>(
        &self,
        py: Python<'_>,
        threads: Option<usize>,
        model: &Model<str, F>,
        figure: Figure,
    ) -> PyResult<Vec<Option<f64>>> {
        if self.bytes < JOB_BYTES {
            return self.documents.figures(model, figure, false).or_raise();
        }
        let documents = Arc::clone(&self.documents);
        let model = model.clone();
        Job::new(py, threads).run(move || documents.figures(&model, figure, true))
    }
}

/// None, or what pandas has for it.
fn is_missing(item: &Bound<'_, PyAny>) -> PyResult<bool> {
    let is_nan = item.cast::<PyFloat>().is_ok_and(|number| number.value().is_nan());
    Ok(item.is_none() || is_nan || item.get_type().name()? == "NAType")
}

impl Documents {
    fn figures<F: Precision>(
        &self,
        model: &Model<str, F>,
        figure: Figure,
        is_job: bool,
    ) -> Result<Vec<Option<f64>>> {
        let texts = match self {
            Self::Strings(texts) => texts.iter().map(Option::as_deref).collect(),
            Self::Column(column) => column.texts()?,
            Self::Ids(documents, ids) => {
                let by_ids = ByIds { model, ids };
                let of = |document: &Option<Vec<u32>>| {
                    workers::checkpoint()?;
                    let of = |document| match figure {
                        Figure::Log10Prob(markers) => by_ids.total(document, markers),
                        Figure::Perplexity => by_ids.perplexity(document),
                    };
                    document.as_deref().map(of).transpose()
                };
                return if is_job {
                    documents.par_iter().map(of).collect()
                } else {
                    documents.iter().map(of).collect()
                };
            }
        };
        let present = Vec::from_iter(texts.iter().flatten().copied());
        let figures = match (figure, is_job) {
            (Figure::Log10Prob(Markers { bos, eos }), true) => {
                Scorer::new().markers(bos, eos).par_totals(model, &present)
            }
            (Figure::Log10Prob(Markers { bos, eos }), false) => {
                F::SCORER.with_borrow_mut(|scorer| scorer.markers(bos, eos).totals(model, &present))
            }
            (Figure::Perplexity, true) => Scorer::par_perplexities(model, &present),
            (Figure::Perplexity, false) => F::SCORER.with_borrow_mut(|scorer| {
                present.iter().map(|text| scorer.perplexity(model, text)).collect()
            }),
        };
        let mut figures = figures?.into_iter().map(|value| match figure {
            Figure::Log10Prob(_) => log10(value),
            Figure::Perplexity => value.unwrap_or(f64::NAN),
        });
        Ok(texts.iter().map(|text| text.and_then(|_| figures.next())).collect())
    }
}

//! Scoring strings. Little text is scored at once on the calling thread, and much text as a job.

use std::f64::consts::LOG10_E;

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::PyString;
use rayon::prelude::*;
use tallygram::{Id, LanguageModel, Metrics, Model, Result, Score, Scorer, workers};

use crate::error::OrRaise;
use crate::job::Jobs;
use crate::precision::Precision;

/// Below this much text, starting threads costs more than it saves.
const JOB_BYTES: usize = 1 << 16;

/// Whether a string starts after `<s>`, and whether `</s>` is scored at its end.
#[derive(Clone, Copy)]
pub(crate) struct Markers {
    pub(crate) bos: bool,
    pub(crate) eos: bool,
}

/// A token's log10 probability, the length of the n-gram that matched, and whether it is unknown.
pub(crate) type TokenScore = (f64, usize, bool);

#[inline]
pub(crate) fn token_score<F: Precision>(score: Score<F>, unknown: bool) -> TokenScore {
    (score.log10_prob().unwrap_or(f64::NAN), score.order(), unknown)
}

#[inline]
pub(crate) fn log10(ln_prob: Option<f64>) -> f64 {
    ln_prob.unwrap_or(f64::NAN) * LOG10_E
}

/// Calls `work` with a scorer for `bytes` of text.
#[inline]
fn with_scorer<F: Precision, R: Send>(
    py: Python<'_>,
    bytes: usize,
    work: impl FnOnce(&mut Scorer<F>) -> Result<R> + Send,
) -> PyResult<R> {
    match bytes < JOB_BYTES {
        true => F::SCORER.with_borrow_mut(work).or_raise(),
        false => Jobs::new(py, Some(1)).run(|| work(&mut Scorer::new())),
    }
}

/// Scores `text` as one document, and gives `read` the id and score of each token.
#[inline]
pub(crate) fn line<F: Precision, R: Send>(
    py: Python<'_>,
    model: &Model<str, F>,
    text: &str,
    Markers { bos, eos }: Markers,
    read: impl FnOnce(&[Id], &[Score<F>]) -> R + Send,
) -> PyResult<R> {
    with_scorer(py, text.len(), |scorer| {
        scorer.markers(bos, eos).line(model, text).map(|(ids, scores)| read(ids, scores))
    })
}

/// The strings of an iterable, borrowed so that they can be read without the GIL.
pub(crate) struct Texts {
    texts: Vec<PyBackedStr>,
    bytes: usize,
}

impl Texts {
    pub(crate) fn new(iterable: &Bound<'_, PyAny>) -> PyResult<Self> {
        if iterable.is_instance_of::<PyString>() {
            return Err(PyTypeError::new_err("expected an iterable of str, not one str"));
        }
        let (mut texts, mut bytes) = (Vec::new(), 0);
        for item in iterable.try_iter()? {
            let text = PyBackedStr::try_from(item?.cast_into::<PyString>()?)?;
            bytes += text.len() + 1;
            texts.push(text);
            if texts.len().is_multiple_of(4096) {
                iterable.py().check_signals()?;
            }
        }
        Ok(Self { texts, bytes })
    }

    /// The log10 probability of each.
    pub(crate) fn scores<F: Precision>(
        &self,
        jobs: Jobs<'_>,
        model: &Model<str, F>,
        Markers { bos, eos }: Markers,
    ) -> PyResult<Vec<f64>> {
        let texts = &self.texts;
        let totals = match self.bytes < JOB_BYTES {
            true => with_scorer(jobs.py, 0, |scorer| scorer.markers(bos, eos).totals(model, texts)),
            false => jobs.run(|| Scorer::new().markers(bos, eos).par_totals(model, texts)),
        };
        Ok(totals?.into_iter().map(log10).collect())
    }

    /// The [`perplexity`] of each.
    pub(crate) fn perplexities<F: Precision>(
        &self,
        jobs: Jobs<'_>,
        model: &Model<str, F>,
    ) -> PyResult<Vec<f64>> {
        if self.bytes < JOB_BYTES {
            return self.texts.iter().map(|text| perplexity(jobs.py, model, text)).collect();
        }
        let measure = |scorer: &mut _, text: &PyBackedStr| measure(scorer, model, text);
        jobs.run(|| self.texts.par_iter().map_init(Scorer::new, measure).collect())
    }
}

/// The perplexity over the lines of `text` that are not blank, or NaN if it has none.
pub(crate) fn perplexity<F: Precision>(
    py: Python<'_>,
    model: &Model<str, F>,
    text: &str,
) -> PyResult<f64> {
    with_scorer(py, text.len(), |scorer| measure(scorer, model, text))
}

fn measure<F: Precision>(scorer: &mut Scorer<F>, model: &Model<str, F>, text: &str) -> Result<f64> {
    let (mut metrics, unk) = (Metrics::new(), model.vocabulary().unk());
    for line in text.lines().filter(|line| !line.trim_ascii().is_empty()) {
        workers::checkpoint()?;
        let (ids, scores) = scorer.markers(true, true).line(model, line)?;
        metrics.add_line(scores.iter().zip(ids).map(|(&score, &id)| (score, id == unk)));
    }
    Ok(metrics.perplexity().unwrap_or(f64::NAN))
}

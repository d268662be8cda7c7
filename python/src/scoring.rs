//! Scoring one string. Little text is scored at once on the calling thread, and much text as a job.

use std::f64::consts::LOG10_E;

use pyo3::prelude::*;
use tallygram::{LanguageModel, Model, Result, Score, Scorer};

use crate::error::OrRaise;
use crate::job::Job;
use crate::precision::Precision;

/// Below this much text, starting threads costs more than it saves.
pub(crate) const JOB_BYTES: usize = 1 << 16;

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

/// Calls `work` with a scorer for one text.
#[inline]
pub(crate) fn with_scorer<F: Precision, R: Send + 'static>(
    py: Python<'_>,
    model: &Model<str, F>,
    text: &str,
    work: impl FnOnce(&mut Scorer<F>, &Model<str, F>, &str) -> Result<R> + Send + 'static,
) -> PyResult<R> {
    if text.len() < JOB_BYTES {
        return F::SCORER.with_borrow_mut(|scorer| work(scorer, model, text)).or_raise();
    }
    let model = model.clone();
    let text = text.to_owned();
    Job::new(py, Some(1)).run(move || work(&mut Scorer::new(), &model, &text))
}

/// The score of each token of `text` as one document.
pub(crate) fn token_scores<F: Precision>(
    py: Python<'_>,
    model: &Model<str, F>,
    text: &str,
    Markers { bos, eos }: Markers,
) -> PyResult<Vec<TokenScore>> {
    with_scorer(py, model, text, move |scorer, model, text| {
        let unk = model.vocabulary().unk();
        let (ids, scores) = scorer.markers(bos, eos).line(model, text)?;
        Ok(scores.iter().zip(ids).map(|(&score, &id)| token_score(score, id == unk)).collect())
    })
}

/// The perplexity to rank `text` by, or NaN if it has none.
pub(crate) fn perplexity<F: Precision>(
    py: Python<'_>,
    model: &Model<str, F>,
    text: &str,
) -> PyResult<f64> {
    let figure =
        with_scorer(py, model, text, |scorer, model, text| scorer.perplexity(model, text))?;
    Ok(figure.unwrap_or(f64::NAN))
}

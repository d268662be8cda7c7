//! Checks that any model or smoother should pass. A failure is an [`Error::Law`] with an example.
//!
//! The checks visit every outcome after every context, so give them small corpora. They cannot
//! tell whether a formula is the intended one, because the library normalises whatever weights
//! it is given: also test a few probabilities worked out on paper.
//!
//! ```
//! use tallygram::{WittenBell, laws};
//!
//! let documents = ["abracadabra", "cadabra", "bar"].map(|text| Vec::from_iter(text.chars()));
//! laws::check_both_precisions(&WittenBell, &documents, 3)?;
//! # Ok::<(), tallygram::Error>(())
//! ```

mod smoother;

use std::collections::BTreeMap;

pub use self::smoother::{
    check_both_precisions, check_smoother, seen_keep_ranking, unseen_keep_ranking,
};
use crate::engine::table::score::{Prediction, Score, keep_best};
use crate::error::{Error, Result};
use crate::float::Float;
use crate::model::LanguageModel;
use crate::vocabulary::token::{BOS, EOS, Id, Token};

/// How far a sum of probabilities may be from one, and two log probabilities from each other.
pub fn tolerance<F: Float>() -> f64 {
    if size_of::<F>() == 4 { 1e-5 } else { 1e-9 }
}

fn require(holds: bool, law: &'static str, example: impl FnOnce() -> String) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::Law { law, example: example() }) }
}

fn close<F: Float>(a: Score<F>, b: Score<F>) -> bool {
    match (a.ln_prob().map(F::as_f64), b.ln_prob().map(F::as_f64)) {
        (Some(a), Some(b)) => {
            a == b || (a - b).abs() <= tolerance::<F>() * a.abs().min(b.abs()).max(1.0)
        }
        (a, b) => a == b,
    }
}

/// The score of each outcome after `context`.
fn scores<T: Token + ?Sized, F: Float>(
    model: &impl LanguageModel<T, F>,
    context: &[Id],
) -> Vec<(Id, Score<F>)> {
    let state = model.state_after(context);
    model.vocabulary().outcomes().map(|id| (id, model.step(&state, id).0)).collect()
}

/// After `context`, the probabilities of all outcomes sum to one, or all are undefined.
/// Contexts are read as [`LanguageModel::state_after`] reads them.
///
/// # Errors
/// [`Error::Law`], with an example, if that does not hold.
pub fn sums_to_one<T: Token + ?Sized, F: Float>(
    model: &impl LanguageModel<T, F>,
    context: &[Id],
) -> Result<()> {
    let probs: Vec<_> = scores(model, context)
        .iter()
        .map(|(_, s)| s.ln_prob().map(|ln| ln.as_f64().exp()))
        .collect();
    let sum: Option<f64> = probs.iter().copied().sum();
    let holds =
        sum.map_or(probs.iter().all(Option::is_none), |sum| (sum - 1.0).abs() <= tolerance::<F>());
    require(holds, "sums to one", || format!("after ids {context:?} the sum is {sum:?}"))
}

/// After `context`, the distribution and the top k are what single steps give.
///
/// # Errors
/// [`Error::Law`], with an example, if that does not hold.
pub fn predictions_agree<T: Token + ?Sized, F: Float>(
    model: &impl LanguageModel<T, F>,
    context: &[Id],
) -> Result<()> {
    let state = model.state_after(context);
    let scores = scores(model, context);
    let distribution = model.distribution(&state);
    for &(id, score) in &scores {
        let listed = distribution.as_ref().and_then(|all| all.get(id as usize).copied());
        let stepped = score.prob();
        let holds = listed
            .zip(stepped)
            .map_or(listed == stepped, |(a, b)| (a - b).abs().as_f64() <= tolerance::<F>());
        require(holds, "distribution equals steps", || {
            format!("id {id} after ids {context:?}: {listed:?}, not {stepped:?}")
        })?;
    }
    let all: Option<Vec<_>> =
        scores.iter().map(|&(id, s)| Some(Prediction { id, ln_prob: s.ln_prob()? })).collect();
    [1, 3, scores.len()].into_iter().try_for_each(|k| {
        let mut expected = all.clone();
        if let Some(best) = &mut expected {
            best.retain(|prediction| prediction.ln_prob > F::neg_infinity());
            keep_best(best, k);
        }
        let found = model.top_k(&state, k);
        require(found == expected, "top k equals steps", || {
            format!("after ids {context:?}: {found:?}, not {expected:?}")
        })
    })
}

/// After `context`, the model's [`backoff_rows`](LanguageModel::backoff_rows), if it has them, give
/// what single steps give.
///
/// # Errors
/// [`Error::Law`], with an example, if that does not hold.
pub fn rows_agree<T: Token + ?Sized, F: Float>(
    model: &impl LanguageModel<T, F>,
    context: &[Id],
) -> Result<()> {
    const LAW: &str = "rows equal steps";
    let Some(rows) = model.backoff_rows(&model.state_after(context)) else { return Ok(()) };
    let mut ln_probs = BTreeMap::new();
    for level in 0..rows.levels() {
        let mut entries = Vec::new();
        rows.list(level, &mut entries);
        ln_probs.values_mut().for_each(|ln_prob| *ln_prob = *ln_prob + rows.ln_backoff(level));
        for Prediction { id, ln_prob } in entries {
            let is_nested = level == 0 || rows.get(level - 1, id).is_some();
            require(is_nested && rows.get(level, id) == Some(ln_prob), LAW, || {
                format!(
                    "after ids {context:?}, row {level} lists id {id}, which `get` does not find there and below"
                )
            })?;
            ln_probs.insert(id, ln_prob);
        }
    }
    scores(model, context).into_iter().try_for_each(|(id, stepped)| {
        let listed = ln_probs.get(&id).copied().unwrap_or(F::neg_infinity());
        require(close(Score::new(listed, 0), stepped), LAW, || {
            format!("id {id} after ids {context:?}: {listed}, not {stepped:?}")
        })
    })
}

/// Scoring `ids` as a batch, or as a beam, gives what single steps give.
///
/// # Errors
/// [`Error::Law`], with an example, if that does not hold.
pub fn batch_equals_steps<T: Token + ?Sized, F: Float>(
    model: &impl LanguageModel<T, F>,
    ids: &[Id],
) -> Result<()> {
    let mut batch = Vec::new();
    let mut beam = Vec::new();
    let mut state = model.no_context();
    model.score_batch(ids, &mut batch);
    require(batch.len() == ids.len(), "batch equals steps", || {
        format!("{} scores for {} ids", batch.len(), ids.len())
    })?;
    for (at, (&id, &batched)) in ids.iter().zip(&batch).enumerate() {
        let (score, next) = model.step(&state, id);
        model.step_many(&[(state, id)], &mut beam);
        let holds = (id == BOS || close(score, batched))
            && beam.first().is_some_and(|step| close(score, step.0));
        require(holds, "batch equals steps", || {
            format!("the last of ids {:?} has {batched:?}, not {score:?}", &ids[..=at])
        })?;
        state = if id == BOS { model.start() } else { next };
    }
    Ok(())
}

/// Two models with the same ids give the same scores after `context`.
///
/// # Errors
/// [`Error::Law`], with an example, if that does not hold.
pub fn models_agree<T: Token + ?Sized, F: Float>(
    a: &impl LanguageModel<T, F>,
    b: &impl LanguageModel<T, F>,
    context: &[Id],
) -> Result<()> {
    let a = scores(a, context);
    let b = scores(b, context);
    let holds = a.len() == b.len() && a.iter().zip(&b).all(|(a, b)| close(a.1, b.1));
    require(holds, "models agree", || format!("after ids {context:?}: {a:?} and {b:?}"))
}

/// Contexts to check: every prefix of `documents`, which are ids back to back with their markers,
/// and each again without BOS, reversed, and with an unknown token first or last.
pub fn contexts<T: Token + ?Sized, F: Float>(
    model: &impl LanguageModel<T, F>,
    documents: &[Id],
) -> Vec<Vec<Id>> {
    let unk = [model.vocabulary().unk()];
    let mut contexts = vec![vec![], vec![BOS]];
    for document in documents.split(|&id| id <= EOS) {
        for prefix in (1..=document.len()).map(|len| &document[..len]) {
            let reversed = prefix.iter().rev().copied().collect();
            contexts.extend([
                [&[BOS], prefix].concat(),
                prefix.to_vec(),
                reversed,
                [&unk, prefix].concat(),
                [prefix, &unk].concat(),
            ]);
        }
    }
    contexts.sort_unstable();
    contexts.dedup();
    contexts
}

/// The laws that hold for any model, on the [`contexts`] of `documents`.
///
/// # Errors
/// [`Error::Law`] for the first that fails.
pub fn check_model<T: Token + ?Sized, F: Float>(
    model: &impl LanguageModel<T, F>,
    documents: &[Id],
) -> Result<()> {
    batch_equals_steps(model, documents)?;
    contexts(model, documents).iter().try_for_each(|context| {
        sums_to_one(model, context)?;
        predictions_agree(model, context)?;
        rows_agree(model, context)?;
        batch_equals_steps(model, context)
    })
}

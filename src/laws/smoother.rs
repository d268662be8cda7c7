//! The laws for smoothers.

use std::borrow::Borrow;

use super::{check_model, close, contexts, require, scores, tolerance};
use crate::count::Counter;
use crate::count::counts::Counts;
use crate::count::sparse::SparseCounter;
use crate::error::Result;
use crate::float::Float;
use crate::model::LanguageModel;
use crate::model::backoff::Model;
use crate::smooth::{Ranking, Smoother, Unseen};
use crate::vocabulary::token::{BOS, Id, Token};

/// Outcomes never seen after `context` keep the ranking that they have after the context without
/// its first token. `model` must have been made from `counts`.
///
/// # Errors
/// [`Error::Law`](crate::Error::Law), with an example, if that does not hold.
pub fn unseen_keep_ranking<T: Token + ?Sized, F: Float>(
    model: &Model<T, F>,
    counts: &Counts<T>,
    context: &[Id],
) -> Result<()> {
    let start = context
        .iter()
        .rposition(|&id| id == BOS)
        .unwrap_or(0)
        .max(context.len().saturating_sub(model.order() - 1));
    let Some((context, shorter)) = Some(&context[start..]).zip(context.get(start + 1..)) else {
        return Ok(());
    };
    let row = counts.row(context);
    let pairs = scores(model, shorter)
        .into_iter()
        .zip(scores(model, context))
        .filter(|((id, _), _)| row[*id as usize] == 0);
    let mut pairs: Vec<_> =
        pairs.filter_map(|((_, lower), (_, own))| lower.ln_prob().zip(own.ln_prob())).collect();
    pairs.sort_by(|a, b| a.0.as_f64().total_cmp(&b.0.as_f64()));
    let holds = pairs.is_sorted_by(|a, b| a.1.as_f64() <= b.1.as_f64() + tolerance::<F>());
    require(holds, "unseen successors keep their ranking", || {
        format!("after ids {context:?}: {pairs:?}")
    })
}

/// After every context that was seen, the outcomes keep the [ranking](Smoother::ranking) that
/// `smoother` promises. `model` must have been made from `counts` by `smoother`, without pruning.
///
/// # Errors
/// [`Error::Law`](crate::Error::Law), with an example, if that does not hold.
pub fn seen_keep_ranking<T: Token + ?Sized, F: Float>(
    model: &Model<T, F>,
    counts: &Counts<T>,
    smoother: &(impl Smoother<T, F> + ?Sized),
) -> Result<()> {
    let ranking = smoother.ranking();
    let (_, rows) = counts.estimator().order(model.order()).observe(smoother, |_| true)?;
    for (context, row) in rows {
        let shorter = context.get(1..).filter(|_| smoother.unseen() == Unseen::BackOff);
        let ln_prob = |context: &[Id], id| {
            model.step(&model.state_after(context), id).0.ln_prob().map_or(f64::NAN, F::as_f64)
        };
        let contender = |id| Contender {
            id,
            count: row.successors.binary_search(&id).map_or(0.0, |at| row.counts[at]),
            ln_lower: shorter.map_or(0.0, |shorter| ln_prob(shorter, id)),
            ln_prob: ln_prob(&context, id),
        };
        let contenders = Vec::from_iter(model.vocabulary().outcomes().map(contender));
        for (a, b) in contenders.iter().flat_map(|a| contenders.iter().map(move |b| (a, b))) {
            require(
                a.keeps_lead(b, ranking, tolerance::<F>()),
                "seen successors keep their ranking",
                || {
                    format!(
                        "after ids {context:?}, {a:?} is not ahead of {b:?}, though the smoother's \
                     `ranking` is {ranking:?}"
                    )
                },
            )?;
        }
    }
    Ok(())
}

/// One outcome after one context.
#[derive(Debug)]
struct Contender {
    #[expect(dead_code, reason = "it is printed in the example")]
    id: Id,
    count: f64,
    ln_lower: f64,
    ln_prob: f64,
}

impl Contender {
    /// Whether this is as far ahead of `other` as `ranking` promises, if it promises anything.
    fn keeps_lead(&self, other: &Self, ranking: Ranking, tolerance: f64) -> bool {
        let is_tied = self.count == other.count;
        let is_covered = |from: u64| {
            self.count >= other.count && (other.count >= from as f64 || is_tied && self.count > 0.0)
        };
        let is_no_less_likely = self.ln_prob + tolerance >= other.ln_prob;
        match ranking {
            Ranking::ByCount { from } if is_covered(from) && !is_tied => {
                self.ln_prob > other.ln_prob
            }
            Ranking::ByCount { from } if is_covered(from) => is_no_less_likely,
            Ranking::ByCountAndLowerOrder { from } if is_covered(from) => {
                self.ln_lower < other.ln_lower || is_no_less_likely
            }
            _ => true,
        }
    }
}

/// [`check_smoother`] in `f32` and in `f64`, so that no type need be named.
///
/// # Errors
/// As for [`check_smoother`].
pub fn check_both_precisions<T: Token>(
    smoother: &(impl Smoother<T, f32> + Smoother<T, f64>),
    documents: &[Vec<T>],
    order: usize,
) -> Result<()> {
    check_smoother::<T, f32>(smoother, documents, order)?;
    check_smoother::<T, f64>(smoother, documents, order)
}

/// Trains on `documents` at `order`, and at each lower order that the smoother does not refuse.
/// Checks the laws for any model, that the order of documents changes no probability, and that
/// unseen and seen successors keep their ranking.
///
/// # Errors
/// [`Error::Law`](crate::Error::Law) for the first law that fails, or any error of training.
pub fn check_smoother<T: Token + ?Sized, F: Float>(
    smoother: &(impl Smoother<T, F> + ?Sized),
    documents: &[Vec<impl Borrow<T>>],
    order: usize,
) -> Result<()> {
    let count = |documents: &mut dyn Iterator<Item = &Vec<_>>| {
        let mut counter = SparseCounter::<T>::new(order)?;
        for document in documents {
            counter.add(document.iter().map(Borrow::<T>::borrow))?;
        }
        counter.finish()
    };
    let counts = count(&mut documents.iter())?;
    let backwards = count(&mut documents.iter().rev())?;
    let vocabulary = counts.vocabulary();
    let ids: Vec<Id> = documents
        .iter()
        .flat_map(|d| vocabulary.encode(d.iter().map(Borrow::<T>::borrow)))
        .collect();
    let renumber =
        |&id: &Id| vocabulary.token(id).map_or(id, |token| backwards.vocabulary().id(token));
    let suited = (1..order).filter(|&lower| counts.estimator().order(lower).suits(smoother));
    for order in suited.chain([order]) {
        let model = counts.estimator().order(order).run(smoother)?.into_model()?;
        let other = backwards.estimator().order(order).run(smoother)?.into_model()?;
        check_model(&model, &ids)?;
        for context in contexts(&model, &ids) {
            if smoother.unseen() == Unseen::BackOff {
                unseen_keep_ranking(&model, &counts, &context)?;
            }
            let state = other.state_after(&Vec::from_iter(context.iter().map(renumber)));
            let holds = scores(&model, &context)
                .iter()
                .all(|(id, score)| close(*score, other.step(&state, renumber(id)).0));
            require(holds, "document order does not matter", || format!("after ids {context:?}"))?;
        }
        seen_keep_ranking(&model, &counts, smoother)?;
    }
    Ok(())
}

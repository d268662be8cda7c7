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
use crate::smooth::{Smoother, Unseen};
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

/// Trains on `documents` at every order up to `order`, and checks the laws for any model, that
/// unseen successors keep their ranking, and that the order of documents changes no probability.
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
    for order in 1..=order {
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
    }
    Ok(())
}

//! Merging back-off models into one.

use std::sync::Arc;

use super::linear::{Graph, normalised, require_backoff};
use super::mixture::checked_weights;
use crate::error::Result;
use crate::estimate::Estimate;
use crate::float::Float;
use crate::model::backoff::Model;
use crate::runtime::memory;
use crate::runtime::workspace::Workspace;
use crate::trie::ABSENT;
use crate::trie::union::{Source, union};
use crate::vocabulary::Vocabulary;
use crate::vocabulary::token::Token;

impl<T: Token + ?Sized, F: Float> Model<T, F> {
    /// One normalised back-off model close to the [`Mixture`](crate::Mixture) of `models`, which
    /// can also fit the weights.
    ///
    /// Each n-gram that any model lists gets the weighted sum of their probabilities, in which a
    /// model gives zero to a word it does not know. Back-off weights are then computed afresh.
    pub fn mix(models: &[&Self], weights: &[f64]) -> Result<Estimate<T, F>> {
        let weights = checked_weights(weights, models.len())?;
        models.iter().try_for_each(|model| require_backoff(model, "mix"))?;
        let method = format!(
            "mix of {:?} with weights {weights:.4?}",
            Vec::from_iter(models.iter().map(|m| m.method()))
        );
        // A model without weight would add only words that are impossible.
        let (models, weights): (Vec<&Self>, Vec<f64>) =
            models.iter().zip(weights).filter(|(_, w)| *w > 0.0).unzip();
        let (vocabulary, ids) =
            Vocabulary::union(&Vec::from_iter(models.iter().map(|model| &*model.vocabulary)))?;
        let sources: Vec<_> = models
            .iter()
            .zip(&ids)
            .map(|(model, ids)| Source { rows: &*model.table, ids: Some(ids) })
            .collect();
        let (order, parts) =
            (models.iter().map(|model| model.order()).fold(1, usize::max), models.len());

        // For each n-gram of each level, its slot in each model.
        let mut slots = vec![Vec::new(); order];
        let trie = union(
            &Workspace::unbounded(),
            &sources,
            order,
            vocabulary.len(),
            |_, members, found: &mut Vec<u32>| {
                let first = found.len();
                found.resize(first + parts, ABSENT);
                members
                    .iter()
                    .for_each(|member| found[first + member.source as usize] = member.slot);
                Ok(())
            },
            |level, found| {
                memory::reserve(&mut slots[level], found.len());
                slots[level].extend_from_slice(found);
                Ok(())
            },
        )?;

        let graph = Graph::new(&trie)?;
        let (mut mixed, mut own) = (graph.zeros(), graph.zeros());
        for (part, (model, weight)) in models.iter().zip(weights).enumerate() {
            let stored = |level: usize, index: usize, which: usize| match slots[level]
                [index * parts + part]
            {
                ABSENT => None,
                slot => Some(libm::exp(model.table.weights(level, slot)[which].as_f64())),
            };
            for (id, prob) in own[0].iter_mut().enumerate() {
                *prob = weight * stored(0, id, 0).unwrap_or(0.0);
            }
            for level in 1..order {
                let [below, this] = own.get_disjoint_mut([level - 1, level]).expect("two levels");
                graph.rows(level, this, |parent, entries, probs| {
                    let backoff =
                        stored(level - 1, parent, 1).filter(|_| !probs.is_empty()).unwrap_or(1.0);
                    for (entry, prob) in entries.zip(probs) {
                        let backed_off = backoff * graph.below(level, entry, below);
                        *prob = stored(level, entry, 0).map_or(backed_off, |prob| weight * prob);
                    }
                })?;
            }
            for (mixed, own) in mixed.iter_mut().zip(&own) {
                mixed.iter_mut().zip(own).for_each(|(sum, prob)| *sum += prob);
            }
        }
        normalised(Arc::new(vocabulary), Arc::new(trie), mixed, method)
    }
}

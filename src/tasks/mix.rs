//! Merging back-off models into one.
//!
//! For a context h, let Lᵢ(h) be the weighted probability that component i gives, after h without
//! its first token, to the words that the merged row of h lacks. Those words get bᵢ(h)·Lᵢ(h) from
//! it, where bᵢ is its back-off weight. So the merged weight is an average of the components' own:
//!
//! b(h) = Σ bᵢ(h)·Lᵢ(h) / Σ Lᵢ(h)
//!
//! Taking a row's sum from one would give the same on paper, but a long context can leave less
//! for its unseen words than the rounding error of that sum.

use std::sync::Arc;

use bytemuck::Zeroable;
use rayon::prelude::*;

use super::linear::{LinkedTrie, PerNgram, logarithms, require_backoff};
use crate::engine::runtime::memory;
use crate::engine::runtime::workspace::Workspace;
use crate::engine::table::Table;
use crate::engine::trie::union::{Operand, union};
use crate::engine::trie::{ABSENT, Trie};
use crate::error::Result;
use crate::estimate::{Estimate, Origin};
use crate::float::{Float, ln};
use crate::model::LanguageModel;
use crate::model::backoff::Model;
use crate::model::mixture::checked_weights;
use crate::vocabulary::Vocabulary;
use crate::vocabulary::token::{Id, Token};

impl<T: Token + ?Sized, F: Float> Model<T, F> {
    /// One back-off model close to the [`Mixture`](crate::Mixture) of `models`, which can also fit
    /// the weights. It is normalised if they are.
    ///
    /// Each n-gram that any model lists gets the weighted sum of their probabilities, in which a
    /// model gives zero to a word it does not know. Back-off weights are then computed afresh.
    ///
    /// # Errors
    /// Unless there is a weight for each model and they sum to one, or if the models have
    /// different ways of cutting text, or one is MLE or damaged.
    pub fn mix(models: &[&Self], weights: &[f64]) -> Result<Estimate<T, F>> {
        let weights = checked_weights(weights, models.len())?;
        models.iter().try_for_each(|model| require_backoff(&model.origin, "mix"))?;
        models
            .iter()
            .try_for_each(|model| model.verify().map(|()| model.table.bytes().release()))?;
        let methods = Vec::from_iter(models.iter().map(|model| model.method()));
        let method = format!("mix of {methods:?} with weights {weights:.4?}");
        // A model without weight would add only words that are impossible.
        let (models, weights): (Vec<&Self>, Vec<f64>) =
            models.iter().zip(weights).filter(|(_, weight)| *weight > 0.0).unzip();
        let vocabularies = Vec::from_iter(models.iter().map(|model| &*model.vocabulary));
        let (vocabulary, ids) = Vocabulary::union(&vocabularies)?;
        let models =
            models.iter().map(|model| model.with_native_table()).collect::<Result<Vec<_>>>()?;
        let tables = Vec::from_iter(models.iter().filter_map(|model| model.table.native()));
        let (trie, slots) = merge(&tables, &ids, vocabulary.len())?;

        let linked = LinkedTrie::new(&trie)?;
        let mut sums = Sums::new(linked.order());
        for (component, (table, weight)) in tables.iter().zip(weights).enumerate() {
            let slot_of = |level: usize, index: usize| {
                Some(slots[level][index * tables.len() + component]).filter(|&slot| slot != ABSENT)
            };
            sums.add(&linked, weight, table, slot_of)?;
        }
        drop(slots);
        let tokenizer = vocabulary.tokenizer();
        let differs = models.iter().any(|model| model.vocabulary.tokenizer() != tokenizer);
        let notice = differs.then(|| format!("the models normalise text differently; the mix has the tokenizer that suits all their words ({tokenizer})"));
        models.iter().try_for_each(|model| model.check())?;
        Ok(Estimate {
            vocabulary: Arc::new(vocabulary),
            ln_backoffs: sums.backoffs.into_iter().map(|level| ln_averages(level).into()).collect(),
            ln_probs: logarithms(sums.probs)?,
            trie: Arc::new(trie),
            origin: Origin { method, notices: notice.into_iter().collect(), ..Origin::default() },
        })
    }
}

/// The union of `tables`, and for each n-gram of each level, its slot in each table or `ABSENT`.
fn merge<F: Float>(
    tables: &[&Table<F>],
    ids: &[Vec<Id>],
    vocabulary_len: usize,
) -> Result<(Trie, Vec<Vec<u32>>)> {
    let operands =
        tables.iter().zip(ids).map(|(&rows, ids)| Operand { ngrams: rows, ids: Some(ids) });
    let order = tables.iter().map(|table| table.order()).fold(1, usize::max);
    let mut slots = vec![Vec::new(); order];
    let trie = union(
        &Workspace::unbounded(),
        &Vec::from_iter(operands),
        order,
        vocabulary_len,
        |_, members, found: &mut Vec<u32>| {
            let first = found.len();
            found.resize(first + tables.len(), ABSENT);
            for member in members {
                found[first + member.operand as usize] = member.slot;
            }
            Ok(())
        },
        |level, found| {
            // A mapped table is read one level at a time, so only that need be resident.
            if slots[level].is_empty() {
                tables.iter().for_each(|table| table.bytes.release());
            }
            memory::reserve(&mut slots[level], found.len());
            slots[level].extend_from_slice(found);
            Ok(())
        },
    )?;
    tables.iter().for_each(|table| table.bytes.release());
    Ok((trie, slots))
}

/// The sums over the components so far. Before the first, each level is empty.
struct Sums {
    probs: PerNgram,
    /// For each context, Σ bᵢ·Lᵢ and Σ Lᵢ.
    backoffs: Vec<Vec<[f64; 2]>>,
}

/// One component's weighted probabilities after one context.
#[derive(Clone, Copy, Default, Zeroable)]
struct RowMass {
    /// Of the words in the merged row.
    listed: f64,
    /// Of all others: bᵢ·Lᵢ.
    unlisted: f64,
    /// Of those same words after the shorter context: Lᵢ.
    unlisted_below: f64,
}

impl Sums {
    fn new(order: usize) -> Self {
        Self { probs: vec![Vec::new(); order], backoffs: vec![Vec::new(); order - 1] }
    }

    /// Adds a component. `slot_of` gives the slot in its `table` for a level and index, if any.
    fn add<F: Float>(
        &mut self,
        linked: &LinkedTrie<'_>,
        weight: f64,
        table: &Table<F>,
        slot_of: impl Fn(usize, usize) -> Option<u32> + Sync,
    ) -> Result<()> {
        let prob = |level, index| {
            Some(weight * libm::exp(table.ln_prob(level, slot_of(level, index)?).as_f64()))
        };
        let mut probs =
            Vec::from_iter((0..linked.trie.levels[0].len()).map(|id| prob(0, id).unwrap_or(0.0)));
        let mut masses = vec![RowMass { listed: probs.iter().sum(), ..RowMass::default() }];
        for level in 1..linked.order() {
            let probs_below =
                std::mem::replace(&mut probs, memory::zeroed(linked.trie.levels[level].len()));
            let masses_below = masses;
            masses = linked.rows(level, &mut probs, |context, entries, row| {
                let backoff = slot_of(level - 1, context)
                    .map_or(1.0, |slot| libm::exp(table.ln_backoff(level - 1, slot).as_f64()));
                let mut listed_below = 0.0;
                for (entry, own) in entries.zip(&mut *row) {
                    let below = linked.below(level, entry, &probs_below);
                    listed_below += below;
                    *own = prob(level, entry).unwrap_or(backoff * below);
                }
                // Both rows are summed in the order of their words, so equal ones cancel exactly.
                let shorter = match level {
                    1 => masses_below[0],
                    _ => linked.below(level - 1, context, &masses_below),
                };
                let unlisted_below = (shorter.listed - listed_below).max(0.0) + shorter.unlisted;
                RowMass {
                    listed: row.iter().sum(),
                    unlisted: backoff * unlisted_below,
                    unlisted_below,
                }
            })?;
            table.bytes.release();
            add_to(&mut self.probs[level - 1], probs_below);
            add_masses(&mut self.backoffs[level - 1], &masses);
        }
        add_to(&mut self.probs[linked.order() - 1], probs);
        Ok(())
    }
}

/// The first `values` become the sums, which saves a pass and an allocation.
fn add_to(sums: &mut Vec<f64>, values: Vec<f64>) {
    if sums.is_empty() {
        *sums = values;
    } else {
        sums.par_iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
    }
}

fn add_masses(sums: &mut Vec<[f64; 2]>, masses: &[RowMass]) {
    if sums.is_empty() {
        memory::reserve(sums, masses.len());
        sums.par_extend(masses.par_iter().map(|mass| [mass.unlisted, mass.unlisted_below]));
    } else {
        sums.par_iter_mut().zip(masses).for_each(|([unlisted, unlisted_below], mass)| {
            *unlisted += mass.unlisted;
            *unlisted_below += mass.unlisted_below;
        });
    }
}

/// A context whose row lacks no possible word needs no back-off weight.
fn ln_averages<F: Float>(sums: Vec<[f64; 2]>) -> Vec<F> {
    let average =
        |[sum, weights]: [f64; 2]| if weights > 0.0 { ln(sum / weights) } else { F::zero() };
    sums.into_par_iter().map(average).collect()
}

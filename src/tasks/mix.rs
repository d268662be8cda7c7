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

use bytemuck::{Pod, Zeroable};

use super::linear::require_backoff;
use crate::engine::runtime::column::{Column, ColumnBuilder};
use crate::engine::runtime::memory::{self, prefetch, visit_prefetched};
use crate::engine::runtime::workspace::Workspace;
use crate::engine::table::Table;
use crate::engine::trie::union::{Operand, union};
use crate::engine::trie::{ABSENT, Chunk, Trie};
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
        let components = Components { trie: &trie, tables: &tables, weights: &weights };
        let [ln_probs, ln_backoffs] = components.mix(slots)?;
        let tokenizer = vocabulary.tokenizer();
        let differs = models.iter().any(|model| model.vocabulary.tokenizer() != tokenizer);
        let notice = differs.then(|| format!("the models normalise text differently; the mix has the tokenizer that suits all their words ({tokenizer})"));
        models.iter().try_for_each(|model| model.check())?;
        Ok(Estimate {
            vocabulary: Arc::new(vocabulary),
            ln_probs,
            ln_backoffs,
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
    let mut shares = 0;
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
            release_at_times(tables, shares);
            shares += 1;
            memory::reserve(&mut slots[level], found.len());
            slots[level].extend_from_slice(found);
            Ok(())
        },
    )?;
    Ok((trie, slots))
}

/// Gives back the pages of mapped tables every so many steps. Each part of them is read just once.
fn release_at_times<F: Float>(tables: &[&Table<F>], step: usize) {
    if step.is_multiple_of(32) {
        tables.iter().for_each(|table| table.bytes.release());
    }
}

/// The models of a mix, and the union of their n-grams. They are mixed one level at a time.
struct Components<'a, F> {
    trie: &'a Trie,
    tables: &'a [&'a Table<F>],
    weights: &'a [f64],
}

/// One component's weighted probabilities after one context.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
struct RowMass {
    /// Of the words in the merged row.
    listed: f64,
    /// Of all others: bᵢ·Lᵢ.
    unlisted: f64,
}

/// What a level leaves for the next. Each column has an item for every component in turn.
struct Lower {
    /// For each n-gram.
    slots: Vec<u32>,
    /// For each n-gram.
    probs: Column<f64>,
    /// For each row.
    masses: Column<RowMass>,
}

/// One chunk. The first two begin as those of the suffixes, and end as its own.
#[derive(Default)]
struct MixingBuffers<F> {
    probs: Vec<f64>,
    masses: Vec<RowMass>,
    ln_probs: Vec<F>,
    ln_backoffs: Vec<F>,
}

impl<F: Float> Components<'_, F> {
    /// The log probabilities and back-off weights of the mix, given the `slots` from [`merge`].
    fn mix(&self, mut slots: Vec<Vec<u32>>) -> Result<[Vec<Column<F>>; 2]> {
        let mut lower = self.unigrams(std::mem::take(&mut slots[0]));
        let mut ln_probs = vec![Vec::from_iter(self.ln_sums(&lower.probs)).into()];
        let mut ln_backoffs = Vec::new();
        for (level, slots) in slots.into_iter().enumerate().skip(1) {
            let (next, [probs, backoffs]) = self.level(level, slots, &lower)?;
            lower = next;
            ln_probs.push(probs);
            ln_backoffs.push(backoffs);
        }
        Ok([ln_probs, ln_backoffs])
    }

    fn unigrams(&self, slots: Vec<u32>) -> Lower {
        let width = self.tables.len();
        let prob = |(&slot, component)| self.prob(component, 0, slot).unwrap_or(0.0);
        let probs = Vec::from_iter(slots.iter().zip((0..width).cycle()).map(prob));
        let mass = |component: usize| RowMass {
            listed: probs[component..].iter().step_by(width).sum(),
            unlisted: 0.0,
        };
        let masses = Vec::from_iter((0..width).map(mass));
        Lower { slots, probs: probs.into(), masses: masses.into() }
    }

    /// The log probabilities of `level` and the back-off weights of the one below.
    fn level(
        &self,
        level: usize,
        slots: Vec<u32>,
        lower: &Lower,
    ) -> Result<(Lower, [Column<F>; 2])> {
        let workspace = &self.trie.workspace;
        let this = &self.trie.levels[level];
        let rows = this.starts.len() - 1;
        let width = self.tables.len();
        let kept_width = if level + 1 < self.trie.order() { width } else { 0 };
        let mut probs = ColumnBuilder::new(workspace, this.len() * kept_width);
        let mut masses = ColumnBuilder::new(workspace, rows * kept_width);
        let mut ln_probs = ColumnBuilder::new(workspace, this.len());
        let mut ln_backoffs = ColumnBuilder::new(workspace, rows);
        let suffixes = self.trie.suffixes(level)?;
        // The suffix of every unigram is the empty context.
        let row_suffixes =
            if level == 1 { &vec![0; rows] } else { self.trie.suffixes(level - 1)? };
        workspace.each(
            "Mixing",
            &self.trie.chunks(level)?,
            |chunk, buffers: &mut MixingBuffers<F>| {
                gather(&lower.probs, width, &suffixes[chunk.entries.clone()], &mut buffers.probs);
                gather(
                    &lower.masses,
                    width,
                    &row_suffixes[chunk.rows.clone()],
                    &mut buffers.masses,
                );
                self.mix_rows(level, chunk, [&lower.slots, &slots], buffers);
                Ok(())
            },
            |chunk, buffers| {
                release_at_times(self.tables, chunk.number);
                if kept_width > 0 {
                    probs.push(&buffers.probs)?;
                    masses.push(&buffers.masses)?;
                }
                ln_probs.push(&buffers.ln_probs)?;
                ln_backoffs.push(&buffers.ln_backoffs)
            },
        )?;
        let next = Lower { slots, probs: probs.finish()?, masses: masses.finish()? };
        Ok((next, [ln_probs.finish()?, ln_backoffs.finish()?]))
    }

    fn mix_rows(
        &self,
        level: usize,
        chunk: &Chunk,
        [context_slots, slots]: [&[u32]; 2],
        buffers: &mut MixingBuffers<F>,
    ) {
        let MixingBuffers { probs, masses, ln_probs, ln_backoffs } = buffers;
        let width = self.tables.len();
        let slots = &slots[chunk.entries.start * width..];
        let rows = self.trie.levels[level].rows(chunk.rows.clone()).zip(chunk.rows.clone());
        ln_backoffs.clear();
        for ((row, context), masses) in rows.zip(masses.chunks_exact_mut(width)) {
            let mut all_unlisted = 0.0;
            let mut all_unlisted_below = 0.0;
            for (component, mass) in masses.iter_mut().enumerate() {
                let backoff = match context_slots[context * width + component] {
                    ABSENT => 1.0,
                    slot => libm::exp(self.tables[component].ln_backoff(level - 1, slot).as_f64()),
                };
                let mut listed = 0.0;
                let mut listed_below = 0.0;
                for at in row.clone().map(|entry| entry * width + component) {
                    let below = probs[at];
                    probs[at] = self.prob(component, level, slots[at]).unwrap_or(backoff * below);
                    listed += probs[at];
                    listed_below += below;
                }
                // Both rows are summed in the order of their words, so equal ones cancel exactly.
                let unlisted_below = (mass.listed - listed_below).max(0.0) + mass.unlisted;
                *mass = RowMass { listed, unlisted: backoff * unlisted_below };
                all_unlisted += mass.unlisted;
                all_unlisted_below += unlisted_below;
            }
            // A context whose row lacks no possible word needs no back-off weight.
            let lacks_words = all_unlisted_below > 0.0;
            ln_backoffs.push(if lacks_words {
                ln(all_unlisted / all_unlisted_below)
            } else {
                F::zero()
            });
        }
        ln_probs.clear();
        ln_probs.extend(self.ln_sums(probs));
    }

    /// The weighted probability in a component's `slot`, unless that is `ABSENT`.
    #[inline]
    fn prob(&self, component: usize, level: usize, slot: u32) -> Option<f64> {
        let ln_prob = (slot != ABSENT).then(|| self.tables[component].ln_prob(level, slot))?;
        Some(self.weights[component] * libm::exp(ln_prob.as_f64()))
    }

    fn ln_sums(&self, probs: &[f64]) -> impl Iterator<Item = F> {
        probs.chunks_exact(self.tables.len()).map(|parts| ln(parts.iter().sum()))
    }
}

/// Replaces `out` by the `width` items that `column` has for each of `indices`.
fn gather<V: Copy>(column: &[V], width: usize, indices: &[u32], out: &mut Vec<V>) {
    out.clear();
    visit_prefetched(
        indices,
        |&index| prefetch(column, index as usize * width),
        |&index| column[index as usize * width..][..width].iter().for_each(|&item| out.push(item)),
    );
}

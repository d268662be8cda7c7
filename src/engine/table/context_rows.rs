//! The next-token distribution after a state, as a stack of rows.
//!
//! A state has a row at each level: that of all unigrams, then that of each of its contexts. Each
//! row's words are among those of the row below, and a word's probability comes from the highest
//! row that has it. So prediction and sampling need not visit the whole vocabulary.

use std::ops::Range;
use std::sync::{Arc, PoisonError};

use super::level::{Context, PackedLevel, SlotRange};
use super::score::{Prediction, Score, keep_best};
use super::state::State;
use super::{RowKey, Table, with_view};
use crate::engine::id::{BOS, Id};
use crate::engine::trie::union::Mergeable;
use crate::float::Float;

/// Rows with more slots than this are worth preparing once and keeping.
const SMALL_ROW: u32 = 24;

/// See the module.
pub(crate) struct ContextRows<'a, F> {
    table: &'a Table<F>,
    /// The context whose row is in each level. That of level 0 is empty, and has no weight.
    contexts: Vec<Context<F>>,
    first_outcome: Id,
}

impl<F: Float> Table<F> {
    /// `None` if the context has no distribution.
    pub(crate) fn context_rows(
        &self,
        state: &State,
        first_outcome: Id,
    ) -> Option<ContextRows<'_, F>> {
        let remembered = state.contexts(self.order(), &self.shape.links, &self.bytes);
        let unigrams = SlotRange { start: 0, len: self.slots(0) as u32 };
        let mut contexts = Vec::with_capacity(remembered.len + 1);
        contexts.push(Context { row: unigrams, ln_backoff: F::zero() });
        let mut longest_is_full = false;
        with_view!(self, |view| {
            for (level, &slot) in remembered.slots[..remembered.len].iter().enumerate() {
                let context: Context<F> = view.levels[level].context_at(view.bytes, slot);
                longest_is_full = view.is_full(level, slot, context.row);
                contexts.push(context);
            }
        });
        let is_defined = longest_is_full || !self.seen_contexts_only;
        is_defined.then_some(ContextRows { table: self, contexts, first_outcome })
    }
}

impl<F: Float> ContextRows<'_, F> {
    /// The levels that have a row.
    pub(crate) fn levels(&self) -> Range<usize> {
        0..self.contexts.len()
    }

    /// What identifies the row of `level`, if it is large.
    pub(crate) fn key(&self, level: usize) -> Option<RowKey> {
        let row = self.contexts[level].row;
        (row.len > SMALL_ROW).then_some((level, row.start))
    }

    /// The log back-off weight of the context whose row is in `level`.
    pub(crate) fn ln_backoff(&self, level: usize) -> F {
        self.contexts[level].ln_backoff
    }

    /// An entry of `level` with its back-off weights, summed in the order in which scoring sums.
    #[inline]
    fn backed_off(&self, level: usize, entry: Prediction<F>) -> Prediction<F> {
        let longer = self.contexts[level + 1..].iter();
        let ln_prob = longer.fold(entry.ln_prob, |sum, context| sum + context.ln_backoff);
        Prediction { ln_prob, ..entry }
    }

    /// The words of a row, with their stored weights.
    #[inline]
    pub(crate) fn entries(&self, level: usize) -> impl Iterator<Item = Prediction<F>> {
        let table = self.table;
        let first = if level == 0 { self.first_outcome } else { BOS + 1 };
        let outcomes = first..table.slots(0) as Id;
        table.slots_of(level, self.contexts[level].row).filter_map(move |slot| {
            let id = if level == 0 { slot as Id } else { table.word(level, slot) };
            outcomes
                .contains(&id)
                .then(|| Prediction { id, ln_prob: table.ln_prob(level, slot as u32) })
        })
    }

    /// The stored weight of `id` in the row of `level`, if there is such a row and it has one.
    #[inline]
    pub(crate) fn stored(&self, level: usize, id: Id) -> Option<F> {
        match level {
            0 => Some(self.table.ln_prob(0, id)),
            _ if id == BOS => None,
            _ => self.table.find(level, self.contexts.get(level)?.row, id),
        }
    }

    /// Writes the score of each outcome at its id.
    pub(crate) fn fill(&self, scores: &mut [Score<F>]) {
        for level in self.levels() {
            for entry in self.entries(level) {
                scores[entry.id as usize] =
                    Score::new(self.backed_off(level, entry).ln_prob, level + 1);
            }
        }
    }

    /// The `k` likeliest `wanted` outcomes whose probability is above zero, in rank order.
    pub(crate) fn top_k(&self, k: usize, wanted: impl Fn(Id) -> bool) -> Vec<Prediction<F>> {
        let mut best: Vec<Prediction<F>> = Vec::new();
        if k == 0 {
            return best;
        }
        for level in self.levels().rev() {
            let to_beat = best.get(k - 1).map_or(F::min_value(), |worst| worst.ln_prob);
            let is_candidate = |id| wanted(id) && self.stored(level + 1, id).is_none();
            match self.key(level) {
                Some(key) => self.take_best(key, k, to_beat, is_candidate, &mut best),
                None => {
                    let entries = self.entries(level).map(|entry| self.backed_off(level, entry));
                    best.extend(
                        entries.filter(|entry| entry.ln_prob >= to_beat && is_candidate(entry.id)),
                    );
                }
            }
            keep_best(&mut best, k);
        }
        best
    }

    /// Appends the candidates of a large row that reach `to_beat` and may be among its best `k`.
    ///
    /// Different stored weights can round to one score, and then ids decide. So up to `k` are taken
    /// of each stored weight whose score is that of the `k`th.
    fn take_best(
        &self,
        key @ (level, _): RowKey,
        k: usize,
        mut to_beat: F,
        is_candidate: impl Fn(Id) -> bool,
        best: &mut Vec<Prediction<F>>,
    ) {
        let ranking = self.ranking(key);
        let mut rest = &ranking[..];
        let mut taken = 0;
        let mut taken_of_this_weight = 0;
        while let Some(&entry) = rest.split_off_first() {
            let scored = self.backed_off(level, entry);
            if scored.ln_prob.is_nan() || scored.ln_prob < to_beat {
                break;
            }
            if is_candidate(entry.id) {
                best.push(scored);
                taken += 1;
                taken_of_this_weight += 1;
                if taken == k {
                    to_beat = scored.ln_prob;
                }
            }
            let has_this_weight = |other: &Prediction<F>| other.ln_prob == entry.ln_prob;
            if taken_of_this_weight == k {
                rest = &rest[rest.partition_point(has_this_weight)..];
            }
            if !rest.first().is_some_and(has_this_weight) {
                taken_of_this_weight = 0;
            }
        }
    }

    /// The entries of a large row in rank order, which the table keeps once they are sorted.
    fn ranking(&self, key @ (level, _): RowKey) -> Arc<[Prediction<F>]> {
        let rankings = &self.table.rankings;
        if let Some(ranking) = rankings.read().unwrap_or_else(PoisonError::into_inner).get(&key) {
            return Arc::clone(ranking);
        }
        let mut entries: Vec<_> = self.entries(level).collect();
        entries.sort_unstable_by(Prediction::rank);
        let mut rankings = rankings.write().unwrap_or_else(PoisonError::into_inner);
        Arc::clone(rankings.entry(key).or_insert(entries.into()))
    }
}

//! The next-token distribution of a reversed table, as a stack of rows.
//!
//! The successors of a context are found by trying each successor of its suffix. For one word of
//! context that is the whole vocabulary, so those rows are kept.

use std::sync::{Arc, PoisonError};

use super::{KenlmTable, with_view};
use crate::engine::id::{BOS, Id};
use crate::engine::runtime::memory::PREFETCH_GROUP;
use crate::engine::table::View;
use crate::engine::table::level::{Entry, SearchedLevel, SlotRange};
use crate::engine::table::score::{Prediction, Score, keep_best};
use crate::engine::table::state::{State, Words};
use crate::float::Float;

pub(crate) struct KenlmRows<'a, F> {
    table: &'a KenlmTable,
    context: Words,
    /// The suffixes of the context, shortest first. The row of each is one level above it.
    contexts: Vec<Entry<F>>,
}

impl KenlmTable {
    pub(crate) fn rows<F: Float>(&self, state: &State) -> KenlmRows<'_, F> {
        let context = self.context(state);
        let contexts = with_view!(self, |view| view.contexts(&context).collect());
        KenlmRows { table: self, context, contexts }
    }

    fn successors(&self, word: Id) -> Arc<[Id]> {
        if let Some(ids) = self.successors.read().unwrap_or_else(PoisonError::into_inner).get(&word)
        {
            return Arc::clone(ids);
        }
        let outcomes = Vec::from_iter(BOS + 1..self.numbering.len() as Id);
        let mut row = Vec::<Prediction>::new();
        with_view!(self, |view| view.list_after(&[word], &outcomes, &mut row));
        let mut kept = self.successors.write().unwrap_or_else(PoisonError::into_inner);
        Arc::clone(kept.entry(word).or_insert(row.iter().map(|entry| entry.id).collect()))
    }
}

impl<F: Float> KenlmRows<'_, F> {
    pub(crate) fn levels(&self) -> usize {
        self.contexts.len() + 1
    }

    pub(crate) fn list(&self, level: usize, entries: &mut Vec<Prediction<F>>) {
        let candidates = match level {
            0 => (BOS + 1..self.table.numbering.len() as Id).collect(),
            _ => self.table.successors(self.context[0]),
        };
        with_view!(self.table, |view| view.list_after(
            &self.context[..level],
            &candidates,
            entries
        ));
    }

    pub(crate) fn get(&self, level: usize, id: Id) -> Option<F> {
        let entry: Entry<F> =
            with_view!(self.table, |view| view.matches(&self.context, id).nth(level))?;
        Some(if id == BOS { F::neg_infinity() } else { entry.ln_prob })
    }

    pub(crate) fn ln_backoff(&self, level: usize) -> F {
        level.checked_sub(1).map_or(F::zero(), |below| self.contexts[below].context.ln_backoff)
    }

    /// What identifies the row of `level` within it.
    pub(crate) fn key(&self, level: usize) -> u32 {
        level.checked_sub(1).map_or(0, |below| self.contexts[below].slot)
    }

    /// The `k` likeliest `wanted` outcomes whose probability is above zero, in rank order.
    pub(crate) fn top_k(&self, k: usize, wanted: impl Fn(Id) -> bool) -> Vec<Prediction<F>> {
        let mut scores = vec![Score::impossible(); self.table.numbering.len()];
        self.fill(&mut scores);
        let all =
            scores.iter().zip(0..).map(|(score, id)| Prediction { id, ln_prob: score.ln_prob });
        let mut best = Vec::from_iter(
            all.filter(|entry| entry.ln_prob > F::neg_infinity() && wanted(entry.id)),
        );
        keep_best(&mut best, k);
        best
    }

    /// Writes the score of each outcome at its id.
    pub(crate) fn fill(&self, scores: &mut [Score<F>]) {
        let mut entries = Vec::new();
        for level in 0..self.levels() {
            self.list(level, &mut entries);
            for Prediction { id, ln_prob } in entries.drain(..) {
                let longer = self.contexts[level..].iter();
                let ln_prob = longer.fold(ln_prob, |sum, entry| sum + entry.context.ln_backoff);
                scores[id as usize] = Score::new(ln_prob, level + 1);
            }
        }
    }
}

impl<L> View<'_, L> {
    /// Appends those of `candidates` that are listed after the whole of `context`.
    fn list_after<F: Float>(&self, context: &[Id], candidates: &[Id], out: &mut Vec<Prediction<F>>)
    where
        L: SearchedLevel<F>,
    {
        let bytes = self.bytes;
        let unigrams = &self.levels[0];
        let mut matched: Vec<(Prediction<F>, SlotRange)> = Vec::new();
        let mut probes = Vec::new();
        let keep =
            |id, entry: Entry<F>| (Prediction { id, ln_prob: entry.ln_prob }, entry.context.row);
        for group in candidates.chunks(PREFETCH_GROUP) {
            matched.extend(
                group.iter().map(|&id| keep(id, unigrams.entry(bytes, unigrams.stored_id(id)))),
            );
            for (level, &word) in self.levels[1..].iter().zip(context) {
                let word = level.stored_id(word);
                let extended = matched.drain(..).filter(|(_, row)| row.len > 0);
                probes.extend(extended.map(|(suffix, row)| {
                    let mut probe = level.begin(bytes, row, word);
                    probe.position = suffix.id;
                    probe
                }));
                probes.iter().for_each(|probe| level.prefetch(bytes, probe));
                level.narrow_all(bytes, &mut probes);
                matched.extend(probes.drain(..).filter_map(|probe| {
                    let (found, entry) = level.finish(bytes, &probe);
                    found.then(|| keep(probe.position, entry))
                }));
            }
            out.extend(matched.drain(..).map(|(prediction, _)| prediction));
        }
    }
}

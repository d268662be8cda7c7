//! How often a model uses each of its n-grams in the text that it generates itself.
//!
//! Kneser-Ney's lower orders are not frequencies, so multiplying them out, as Stolcke's pruning
//! does, misjudges how common a context is. Instead the model is taken as a Markov chain over its
//! contexts, whose stationary distribution is found by iteration. Each round finds how often a
//! context h gives the word w of its row, and from that where the chain goes next:
//!
//! used(hw) = P(w | h)·(visits(h) + fallbacks(h) − blocked(hw))

use std::ops::RangeInclusive;

use rayon::prelude::*;

use crate::engine::runtime::{memory, workers};
use crate::engine::trie::run::Run;
use crate::error::Result;
use crate::tasks::linear::{LinkedTrie, PerNgram, clear, copy, sum};
use crate::vocabulary::token::{BOS, EOS};

/// The fewest and the most rounds. Text that repeats itself has long cycles, which fill slowly.
const ROUNDS: RangeInclusive<usize> = 4..=20;

/// The share of the longest contexts' visits that may still move in a round, once they have settled.
const SETTLED: f64 = 0.02;

/// The share of the frequencies that comes from counts, where there are any.
const COUNTED: f64 = 0.3;

/// The whole model's probabilities or back-off weights. They only steer the pruning, so half the
/// precision serves, and saves an eighth of the memory.
pub(super) type Weights = Vec<Vec<f32>>;

pub(super) struct Frequencies {
    /// For each n-gram, the share of positions at which the text ends in it.
    pub(super) ngrams: PerNgram,
    /// For each n-gram below the highest order, the share of tokens that follow it.
    pub(super) contexts: PerNgram,
}

struct Chain<'a> {
    linked: &'a LinkedTrie<'a>,
    probs: &'a Weights,
    backoffs: &'a Weights,
    /// For each context, how often it is the longest that matches.
    visits: PerNgram,
    /// For each context, how often it is backed off to.
    fallbacks: PerNgram,
    /// For each n-gram, those of its context's fallbacks that cannot give its word, because the
    /// longer context that they come from lists it.
    blocked: PerNgram,
    /// For each n-gram, how often it is the one that gives a token.
    used: PerNgram,
    /// A buffer as long as the longest level.
    spare: Vec<f64>,
}

impl Frequencies {
    /// The model must be of order 2 or more.
    pub(super) fn of(linked: &LinkedTrie<'_>, probs: &Weights, backoffs: &Weights) -> Result<Self> {
        let contexts = || backoffs.iter().map(|level| memory::zeroed(level.len())).collect();
        let spare = memory::zeroed(probs.iter().map(Vec::len).fold(0, usize::max));
        let visits = contexts();
        let fallbacks = contexts();
        let blocked = contexts();
        let used = linked.zeros();
        let mut chain = Chain { linked, probs, backoffs, visits, fallbacks, blocked, used, spare };
        chain.used[0] = probs[0].iter().copied().map(f64::from).collect();
        let top = backoffs.len();
        for round in 0..=*ROUNDS.end() {
            workers::report("Weighing", round as u64, Some(*ROUNDS.end() as u64));
            copy(&chain.visits[top - 1], &mut chain.spare[..backoffs[top - 1].len()]);
            // Using each level's new visits at once converges sooner than whole steps would.
            for level in 0..top {
                chain.arrive(level);
                chain.emit(level + 1)?;
            }
            let moved = moved(&chain.spare, &chain.visits[top - 1]);
            chain.back_off()?;
            chain.emit(0)?;
            if ROUNDS.contains(&round) && moved < SETTLED {
                break;
            }
        }
        // With the visits held still, what enters each context equals what leaves it.
        (1..=top).try_for_each(|level| chain.emit(level))?;

        let Chain { mut used, mut visits, .. } = chain;
        let total: f64 = visits.iter().map(|level| total_of(level)).sum();
        for values in [&mut used, &mut visits] {
            values
                .iter_mut()
                .for_each(|level| level.par_iter_mut().for_each(|value| *value /= total));
            for level in (1..values.len()).rev() {
                let [below, this] =
                    values.get_disjoint_mut([level - 1, level]).expect("two levels");
                linked.add_to_suffixes(level, below, |at| this[at]);
            }
        }
        Ok(Self { ngrams: used, contexts: visits })
    }

    /// Draws the frequencies towards the `counts` of the same n-grams, each less one. A model can
    /// misjudge how common a repeated phrase is, but one occurrence says little.
    pub(super) fn blend(
        &mut self,
        linked: &LinkedTrie<'_>,
        probs: &Weights,
        counts: &Run,
    ) -> Result<()> {
        let repeats = |level: usize, index| {
            counts.tallies[level].get(index).saturating_sub(counts.denominator) as f64
        };
        let unigrams = EOS as usize..probs[0].len();
        let total: f64 = unigrams.clone().map(|id| repeats(0, id)).sum();
        if total == 0.0 {
            return Ok(());
        }
        let blend = |value: &mut f64, repeats: f64| *value += COUNTED * (repeats / total - *value);
        // What the smoother gives to UNK and other unseen words is no business of the counts.
        for id in unigrams.filter(|&id| counts.tallies[0].get(id) > 0) {
            blend(&mut self.ngrams[0][id], repeats(0, id));
        }
        for level in 1..linked.order() {
            let of_contexts =
                linked.rows(level, &mut self.ngrams[level], |context, entries, row| {
                    let listed: f64 = entries.clone().map(|entry| repeats(level, entry)).sum();
                    row.iter_mut()
                        .zip(entries.clone())
                        .for_each(|(value, entry)| blend(value, repeats(level, entry)));
                    // What the row gave up goes to the lower order, of which only a part is unlisted.
                    let given_up =
                        if row.is_empty() { 0.0 } else { repeats(level - 1, context) - listed };
                    let unlisted = 1.0 - linked.sum_below(level, entries, &probs[level - 1]);
                    listed + given_up.max(0.0) * unlisted.max(0.0)
                })?;
            self.contexts[level - 1]
                .iter_mut()
                .zip(of_contexts)
                .for_each(|(value, repeats)| blend(value, repeats));
        }
        Ok(())
    }
}

/// The share of `new` that differs from `old`, which may be longer, once both are scaled alike.
fn moved(old: &[f64], new: &[f64]) -> f64 {
    let old = &old[..new.len()];
    let [old_scale, new_scale] = [old, new].map(|visits| 1.0 / total_of(visits));
    sum(new.len(), |at| (old[at] * old_scale - new[at] * new_scale).abs()) / 2.0
}

/// It is never zero, so that it can be divided by.
fn total_of(visits: &[f64]) -> f64 {
    sum(visits.len(), |at| visits[at]).max(f64::MIN_POSITIVE)
}

impl Chain<'_> {
    /// Sets the visits of `level` from the n-grams that lead there. EOS leads to BOS.
    fn arrive(&mut self, level: usize) {
        let levels = &self.linked.trie.levels;
        let top = self.backoffs.len();
        let visits = &mut self.visits[level];
        copy(&self.used[level], visits);
        if level + 1 == top {
            self.linked.add_to_suffixes(top, visits, |at| self.used[top][at]);
        }
        let words = levels[level].words.par_iter();
        visits
            .par_iter_mut()
            .zip(words)
            .for_each(|(visits, &word)| *visits *= f64::from(word != EOS));
        if level == 0 {
            for (level, used) in levels.iter().zip(&self.used) {
                let words = &level.words[..];
                visits[BOS as usize] +=
                    sum(used.len(), |at| used[at] * f64::from(words[at] == EOS));
            }
        }
    }

    /// Sets how often the n-grams of `level` are used.
    fn emit(&mut self, level: usize) -> Result<()> {
        let Self { visits, fallbacks, probs, backoffs, .. } = &*self;
        let leaving = |id: usize| (visits[0][id] + fallbacks[0][id]) * f64::from(backoffs[0][id]);
        let root: f64 = if level == 0 { sum(probs[0].len(), leaving) } else { 0.0 };
        let probs = &self.probs[level];
        let blocked = self.blocked.get(level);
        let context =
            level.checked_sub(1).map(|below| (&self.visits[below], &self.fallbacks[below]));
        self.linked.rows(level, &mut self.used[level], |parent, entries, row| {
            let arriving =
                context.map_or(root, |(visits, fallbacks)| visits[parent] + fallbacks[parent]);
            for (entry, used) in entries.zip(row) {
                *used = f64::from(probs[entry])
                    * (arriving - blocked.map_or(0.0, |all| all[entry])).max(0.0);
            }
        })?;
        Ok(())
    }

    /// Sets the fallbacks, and what of them is blocked, from the visits.
    fn back_off(&mut self) -> Result<()> {
        for level in (0..self.backoffs.len()).rev() {
            let (below, this) = self.fallbacks.split_at_mut(level);
            let visits = &self.visits[level];
            let fallbacks = &this[0];
            let backoffs = &self.backoffs[level];
            let leaving = |at: usize| (visits[at] + fallbacks[at]) * f64::from(backoffs[at]);
            self.linked
                .rows(level + 1, &mut self.spare, |parent, _, row| row.fill(leaving(parent)))?;
            clear(&mut self.blocked[level]);
            self.linked
                .add_to_suffixes(level + 1, &mut self.blocked[level], |entry| self.spare[entry]);
            if let Some(below) = below.last_mut() {
                clear(below);
                self.linked.add_to_suffixes(level, below, leaving);
            }
        }
        Ok(())
    }
}

//! The next-token distribution after a state, as a stack of rows.
//!
//! The rows of a state's contexts are *tiers*, from the longest context down to the unigrams.
//! Each tier's words are among those of the next, and a word's probability comes from the first
//! tier that has it. So prediction and sampling need not visit the whole vocabulary.

use std::sync::{Arc, PoisonError, RwLock};

use foldhash::HashMap;

use super::state::{Prediction, Score, State, keep_best};
use super::{Context, Level, Row, Table, with_view};
use crate::engine::id::{BOS, Id};
use crate::engine::trie::union::Rows;
use crate::float::Float;

/// Rows with more slots than this are worth preparing once and keeping.
const SMALL_ROW: u32 = 24;

/// Identifies a row within its table.
pub(crate) type RowKey = (usize, u32);

/// The large rows that have been asked for, in rank order.
pub(super) type Rankings<F> = RwLock<HashMap<RowKey, Arc<[Prediction<F>]>>>;

/// See the module. Public only because a hidden trait method returns it.
pub struct Tiers<'a, F> {
    table: &'a Table<F>,
    /// The row and back-off weight of each level's context, from level 0, which has none.
    rows: Vec<(Row, F)>,
    first_outcome: Id,
}

impl<F> std::fmt::Debug for Tiers<'_, F> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Tiers").finish_non_exhaustive()
    }
}

impl<F: Float> Table<F> {
    /// `None` if the context has no distribution.
    pub(crate) fn tiers(&self, state: &State, first_outcome: Id) -> Option<Tiers<'_, F>> {
        let (contexts, len) = state.expand(&self.shape, &self.image);
        let mut rows = Vec::with_capacity(len + 1);
        rows.push((Row { start: 0, len: self.slots(0) as u32 }, F::zero()));
        rows.extend(
            (0..len)
                .map(|level| {
                    with_view!(self, |view| view.levels[level].held(view.image, contexts[level]))
                })
                .map(|c: Context<F>| (c.row, c.ln_backoff)),
        );
        let full = || {
            len > 0
                && with_view!(self, |view| view.is_full(
                    len - 1,
                    contexts[len - 1].wrapping_sub(1),
                    rows[len].0
                ))
        };
        (!self.partial || full()).then_some(Tiers { table: self, rows, first_outcome })
    }
}

impl<F: Float> Tiers<'_, F> {
    /// The levels that have a tier.
    pub(crate) fn levels(&self) -> std::ops::Range<usize> {
        0..self.rows.len()
    }

    /// What identifies the row of `level`, if it is large.
    pub(crate) fn key(&self, level: usize) -> Option<RowKey> {
        let row = self.rows[level].0;
        (row.len > SMALL_ROW).then_some((level, row.start))
    }

    /// The log back-off weights that apply to the tier of `level`.
    #[inline]
    pub(crate) fn ln_backoffs(&self, level: usize) -> impl Iterator<Item = F> {
        self.rows[level + 1..].iter().map(|&(_, ln_backoff)| ln_backoff)
    }

    /// A stored weight of `level` as a score, summed in the order in which scoring sums it.
    #[inline]
    fn score(&self, level: usize, stored: F) -> F {
        self.ln_backoffs(level).fold(stored, |sum, ln_backoff| sum + ln_backoff)
    }

    /// The words of a tier, with their stored weights.
    #[inline]
    pub(crate) fn entries(&self, level: usize) -> impl Iterator<Item = Prediction<F>> {
        let table = self.table;
        let ids = self.table.slots(0) as Id;
        let first = if level == 0 { self.first_outcome } else { BOS + 1 };
        table.slots_of(level, self.rows[level].0).filter_map(move |slot| {
            let id = if level == 0 { slot as Id } else { table.word(level, slot) };
            (first..ids)
                .contains(&id)
                .then(|| Prediction { id, ln_prob: table.ln_prob(level, slot as u32) })
        })
    }

    /// The stored weight of `id` in the tier of `level`, if there is such a tier and it has one.
    #[inline]
    pub(crate) fn stored(&self, level: usize, id: Id) -> Option<F> {
        let &(row, _) = self.rows.get(level).filter(|_| level == 0 || id != BOS)?;
        if level == 0 { Some(self.table.ln_prob(0, id)) } else { self.table.find(level, row, id) }
    }

    /// Writes the score of each outcome at its id.
    pub(crate) fn fill(&self, scores: &mut [Score<F>]) {
        for level in self.levels() {
            for entry in self.entries(level) {
                scores[entry.id as usize] = Score::new(self.score(level, entry.ln_prob), level + 1);
            }
        }
    }

    fn ranking(&self, key: RowKey) -> Arc<[Prediction<F>]> {
        let rankings = &self.table.rankings;
        if let Some(ranking) = rankings.read().unwrap_or_else(PoisonError::into_inner).get(&key) {
            return Arc::clone(ranking);
        }
        let mut entries: Vec<_> = self.entries(key.0).collect();
        entries.sort_unstable_by(Prediction::rank);
        let mut rankings = rankings.write().unwrap_or_else(PoisonError::into_inner);
        Arc::clone(rankings.entry(key).or_insert(entries.into()))
    }

    /// The `k` likeliest `wanted` outcomes whose probability is above zero, in rank order.
    pub(crate) fn top_k(&self, k: usize, wanted: impl Fn(Id) -> bool) -> Vec<Prediction<F>> {
        let mut best: Vec<Prediction<F>> = Vec::new();
        for level in self.levels().rev().filter(|_| k > 0) {
            let bar = best.get(k - 1).map_or(F::min_value(), |worst| worst.ln_prob);
            let scored = |entry: &Prediction<F>| Prediction {
                ln_prob: self.score(level, entry.ln_prob),
                ..*entry
            };
            let counts = |entry: &Prediction<F>| {
                wanted(entry.id) && self.stored(level + 1, entry.id).is_none()
            };
            match self.key(level) {
                None => best.extend(
                    self.entries(level)
                        .map(|e| scored(&e))
                        .filter(|e| e.ln_prob >= bar && counts(e)),
                ),
                Some(key) => {
                    let ranking = self.ranking(key);
                    let mut bar = bar;
                    let mut taken = 0;
                    // Different stored weights can round to one score, so ties are settled by
                    // taking the first `k` of each stored weight down to the bar.
                    let mut rest = &ranking[..];
                    let mut tied = 0;
                    while let Some(entry) =
                        rest.first().filter(|entry| scored(entry).ln_prob >= bar)
                    {
                        if counts(entry) {
                            best.push(scored(entry));
                            taken = taken + 1;
                            tied = tied + 1;
                            bar = if taken == k { scored(entry).ln_prob } else { bar };
                        }
                        let skip = if tied == k {
                            rest.partition_point(|e| e.ln_prob == entry.ln_prob)
                        } else {
                            1
                        };
                        rest = &rest[skip.max(1)..];
                        tied = if rest.first().is_some_and(|next| next.ln_prob == entry.ln_prob) {
                            tied
                        } else {
                            0
                        };
                    }
                }
            }
            keep_best(&mut best, k);
        }
        best
    }
}

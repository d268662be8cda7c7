//! Arithmetic on whole levels of a back-off model, in memory and outside log space.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::Zeroable;
use rayon::prelude::*;

use crate::engine::branchless::push_if;
use crate::engine::runtime::column::{Column, ranges};
use crate::engine::runtime::memory::{self, PREFETCH_GROUP, prefetch};
use crate::engine::runtime::workers;
use crate::engine::trie::Trie;
use crate::error::{Error, Result};
use crate::estimate::{Estimate, Origin};
use crate::float::{Float, ln};
use crate::vocabulary::Vocabulary;
use crate::vocabulary::token::Token;

/// A number for each n-gram of each level.
pub(super) type PerNgram = Vec<Vec<f64>>;

/// A trie with its suffix links.
pub(super) struct LinkedTrie<'a> {
    pub(super) trie: &'a Trie,
    /// Empty for level 0.
    pub(super) suffixes: Vec<&'a [u32]>,
}

impl<'a> LinkedTrie<'a> {
    pub(super) fn new(trie: &'a Trie) -> Result<Self> {
        let links = (1..trie.order()).map(|level| trie.suffixes(level));
        Ok(Self { trie, suffixes: [Ok(&[][..])].into_iter().chain(links).collect::<Result<_>>()? })
    }

    pub(super) fn order(&self) -> usize {
        self.trie.order()
    }

    pub(super) fn zeros(&self) -> PerNgram {
        self.trie.levels.iter().map(|level| memory::zeroed(level.len())).collect()
    }

    /// Visits the rows of `level` in parallel, each with its parent, its entries, and its part
    /// of `values`. Returns what `visit` gives for each.
    pub(super) fn rows<R: Send + Zeroable>(
        &self,
        level: usize,
        mut values: &mut [f64],
        visit: impl Fn(usize, Range<usize>, &mut [f64]) -> R + Sync,
    ) -> Result<Vec<R>> {
        workers::checkpoint()?;
        let this = &self.trie.levels[level];
        let mut results = memory::zeroed(this.starts.len() - 1);
        let mut later_results = &mut results[..];
        let mut shares = Vec::new();
        for chunk in self.trie.chunks(level)? {
            let values =
                values.split_off_mut(..chunk.entries.len()).expect("a value for each entry");
            let results =
                later_results.split_off_mut(..chunk.rows.len()).expect("a result for each row");
            shares.push((chunk, values, results));
        }
        shares.into_par_iter().for_each(|(chunk, values, results)| {
            let first = chunk.entries.start;
            let rows = chunk.rows.clone().zip(this.rows(chunk.rows));
            for ((parent, row), result) in rows.zip(results) {
                *result = visit(parent, first + row.start..first + row.end, &mut values[row]);
            }
        });
        Ok(results)
    }

    /// Adds `value` of each n-gram of `level` to `sums` at its suffix.
    pub(super) fn add_to_suffixes(
        &self,
        level: usize,
        sums: &mut [f64],
        value: impl Fn(usize) -> f64 + Sync,
    ) {
        self.update_suffixes(level, sums, |sum, index| *sum += value(index));
    }

    /// Has each n-gram of `level` `update` the item of `sums` at its suffix. Each thread owns a part
    /// of `sums` and reads all links, so the order never depends on the threads.
    pub(super) fn update_suffixes(
        &self,
        level: usize,
        sums: &mut [f64],
        update: impl Fn(&mut f64, usize) + Sync,
    ) {
        let suffixes = self.suffixes[level];
        let share = sums.len().div_ceil(rayon::current_num_threads().min(4)).max(1 << 16);
        sums.par_chunks_mut(share).enumerate().for_each(|(part, sums)| {
            // The n-grams of one group whose suffixes are this thread's, each with its place in `sums`.
            let mut own = [(0, 0); PREFETCH_GROUP];
            for (group, first) in suffixes.chunks(PREFETCH_GROUP).zip((0..).step_by(PREFETCH_GROUP))
            {
                let mut count = 0;
                for (index, &suffix) in (first..).zip(group) {
                    let at = (suffix as usize).wrapping_sub(part * share);
                    push_if(&mut own, &mut count, (index, at), at < sums.len());
                }
                own[..count].iter().for_each(|&(_, at)| prefetch(sums, at));
                own[..count].iter().for_each(|&(index, at)| update(&mut sums[at], index));
            }
        });
    }

    /// The sum of `below` at the suffixes of `entries` of `level`.
    #[inline]
    pub(super) fn sum_below(
        &self,
        level: usize,
        entries: Range<usize>,
        below: &[impl Copy + Into<f64>],
    ) -> f64 {
        entries.map(|entry| self.below(level, entry, below).into()).sum()
    }

    /// The item of `below` at the suffix of `entry` of `level`.
    #[inline]
    pub(super) fn below<V: Copy>(&self, level: usize, entry: usize, below: &[V]) -> V {
        let suffixes = self.suffixes[level];
        prefetch(below, suffixes.get(entry + 32).map_or(0, |&later| later as usize));
        below[suffixes[entry] as usize]
    }
}

/// The sum of `term` over `0..len`, on all threads. It is the same however many those are.
pub(super) fn sum(len: usize, term: impl Fn(usize) -> f64 + Sync) -> f64 {
    let parts = ranges(len, SHARE).into_par_iter().map(|part| part.map(&term).sum::<f64>());
    parts.collect::<Vec<_>>().iter().sum()
}

/// `copy_from_slice` on all threads.
pub(super) fn copy(from: &[f64], to: &mut [f64]) {
    let parts = to.par_chunks_mut(SHARE).zip(from.par_chunks(SHARE));
    parts.for_each(|(to, from)| to.copy_from_slice(from));
}

/// `fill(0.0)` on all threads.
pub(super) fn clear(values: &mut [f64]) {
    values.par_chunks_mut(SHARE).for_each(|part| part.fill(0.0));
}

/// The items that one thread takes at a time.
const SHARE: usize = 1 << 16;

/// Mass below this is rounding error.
pub(super) const NEGLIGIBLE: f64 = 1e-10;

/// The model with these probabilities, and back-off weights that make every context sum to one.
pub(super) fn normalised<T: Token + ?Sized, F: Float>(
    vocabulary: Arc<Vocabulary<T>>,
    trie: Arc<Trie>,
    mut probs: PerNgram,
    method: String,
) -> Result<Estimate<T, F>> {
    let rescale = |row: &mut [f64], sum: f64| {
        row.iter_mut().for_each(|prob| *prob /= sum.max(f64::MIN_POSITIVE))
    };
    let total = probs[0].iter().sum();
    rescale(&mut probs[0], total);
    let linked = LinkedTrie::new(&trie)?;
    let mut ln_backoffs = Vec::new();
    for level in 1..linked.order() {
        let [below, this] = probs.get_disjoint_mut([level - 1, level]).expect("two levels");
        let backoffs = linked.rows(level, this, |_, entries, row| {
            let sum = row.iter().sum::<f64>();
            let left_below = 1.0 - linked.sum_below(level, entries, below);
            if left_below < NEGLIGIBLE {
                rescale(row, sum);
                return F::zero();
            }
            // Rounding can leave nothing for the unseen words, which must stay possible.
            let left = (1.0 - sum).max(NEGLIGIBLE);
            rescale(row, sum + left);
            ln(left / left_below)
        })?;
        ln_backoffs.push(backoffs.into());
    }
    let ln_probs = logarithms(probs)?;
    let origin = Origin { method, ..Origin::default() };
    Ok(Estimate { vocabulary, trie, ln_probs, ln_backoffs, origin })
}

pub(super) fn logarithms<F: Float>(levels: PerNgram) -> Result<Vec<Column<F>>> {
    let logs = |level: Vec<f64>| {
        workers::checkpoint()?;
        Ok(level.into_par_iter().map(ln).collect::<Vec<F>>().into())
    };
    levels.into_iter().map(logs).collect()
}

pub(super) fn exponentials<F: Float>(levels: Vec<Column<F>>) -> PerNgram {
    levels
        .into_iter()
        .map(|level| level.par_iter().map(|ln| libm::exp(ln.as_f64())).collect())
        .collect()
}

/// Fails for a model that has contexts without a distribution.
pub(super) fn require_backoff(origin: &Origin, action: &str) -> Result<()> {
    match origin.seen_contexts_only {
        true => Err(Error::Incompatible(format!(
            "cannot {action} an MLE model, which does not back off; smooth it"
        ))),
        false => Ok(()),
    }
}

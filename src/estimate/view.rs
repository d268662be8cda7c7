//! The counts of one level as a smoother sees them.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::engine::runtime::column::{Column, ranges};
use crate::engine::runtime::join::histogram;
use crate::engine::runtime::workspace::Workspace;
use crate::engine::trie::lacks_shorter_forms;
use crate::engine::trie::run::Run;
use crate::engine::trie::tally::Tally;
use crate::error::Result;
use crate::float::Float;

/// Counts below this are tallied in an array, and the few others in a map.
const SMALL: usize = 64;

pub(super) struct CountView<'a> {
    raw: &'a Tally,
    continuation: Column<u32>,
    /// The n-grams before this one keep their raw counts.
    raw_until: usize,
    level: usize,
    denominator: u64,
}

impl<'a> CountView<'a> {
    pub(super) fn new(run: &'a Run, level: usize, continuation: bool) -> Result<Self> {
        let trie = &run.trie;
        let raw = &run.tallies[level];
        let len = trie.levels[level].len();
        let denominator = run.denominator;
        if !continuation {
            return Ok(Self {
                raw,
                continuation: Vec::new().into(),
                raw_until: len,
                level,
                denominator,
            });
        }
        // Each n-gram one longer is one more token before its suffix.
        let continuation = histogram(&trie.workspace, trie.suffixes(level + 1)?, len)?;
        Ok(Self { raw, continuation, raw_until: trie.starting_with_bos(level), level, denominator })
    }

    /// Replaces `counts` as [`Self::read`] does, and `exact` by the same with any fractions.
    #[inline]
    pub(super) fn read_exact<F: Float>(
        &self,
        range: Range<usize>,
        counts: &mut Vec<u64>,
        exact: &mut Vec<F>,
    ) {
        self.read(range.clone(), counts);
        exact.clear();
        exact.extend(counts.iter().map(|&count| F::of_count(count)));
        if self.denominator > 1 {
            for (exact, at) in exact.iter_mut().zip(range.start..self.raw_until) {
                *exact = F::of(self.raw.get(at) as f64 / self.denominator as f64);
            }
        }
    }

    /// Replaces `out` by the counts in `range`, rounded up.
    fn read(&self, range: Range<usize>, out: &mut Vec<u64>) {
        let split = self.raw_until.clamp(range.start, range.end);
        out.clear();
        self.raw.read(range.start..split, out);
        if self.denominator > 1 {
            out.iter_mut().for_each(|count| *count = count.div_ceil(self.denominator));
        }
        if split < range.end {
            // Something precedes every n-gram that occurs, unless the counts were cut off.
            let occurs = self.raw.small[split..range.end].iter().map(|&raw| raw.min(1));
            let counts = self.continuation[split..range.end].iter().zip(occurs);
            out.extend(counts.map(|(&count, occurs)| u64::from(count.max(occurs))));
        }
    }

    /// Each count above zero, and how many n-grams have it. The unigram BOS is no successor, and is
    /// left out.
    pub(super) fn counts_of_counts(&self, workspace: &Workspace) -> Result<Vec<(u64, u64)>> {
        let mut totals = BTreeMap::new();
        workspace.each(
            "Smoothing",
            &ranges(self.raw.small.len(), workspace.chunk_len()),
            |range, (counts, found): &mut (Vec<u64>, BTreeMap<u64, u64>)| {
                self.read(range.start.max(usize::from(self.level == 0))..range.end, counts);
                // Most counts are 1, and four copies of each bin keep the increments independent.
                let mut bins = [[0; 4]; SMALL];
                for (at, &count) in counts.iter().enumerate() {
                    match count < SMALL as u64 {
                        true => bins[count as usize][at % 4] += 1,
                        false => *found.entry(count).or_default() += 1,
                    }
                }
                found.extend((0..).zip(bins.map(|copies| copies.iter().sum())));
                Ok(())
            },
            |_, (_, found)| {
                for (count, ngrams) in std::mem::take(found) {
                    *totals.entry(count).or_default() += ngrams;
                }
                Ok(())
            },
        )?;
        if totals.remove(&0) > Some(0) && self.level > 0 {
            return Err(lacks_shorter_forms());
        }
        Ok(totals.into_iter().filter(|&(_, ngrams)| ngrams > 0).collect())
    }
}

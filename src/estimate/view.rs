//! The counts of one level as a smoother sees them.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::engine::runtime::column::{Column, ranges};
use crate::engine::runtime::join::histogram;
use crate::engine::runtime::workspace::Workspace;
use crate::engine::trie::complete::sum_by_suffix;
use crate::engine::trie::lacks_shorter_forms;
use crate::engine::trie::run::Run;
use crate::engine::trie::tally::Tally;
use crate::error::Result;
use crate::float::Float;

/// Counts below this are tallied in an array, and the few others in a map.
const SMALL: usize = 64;

pub(super) struct CountView<'a> {
    raw: &'a Tally,
    continuation: Option<Continuation>,
    /// The n-grams before this one keep their raw counts.
    raw_until: usize,
    level: usize,
    denominator: u64,
}

/// What gives the continuation counts of a level.
enum Continuation {
    /// The number of different tokens before each n-gram.
    Distinct(Column<u32>),
    /// How often each n-gram follows a token that it has followed before, as far as the counts list
    /// those. Every occurrence that was cut off is thus taken to follow a token of its own, which is
    /// exact where only the n-grams that occur once were cut.
    Repeats(Tally),
}

impl Continuation {
    fn new(run: &Run, level: usize) -> Result<Self> {
        let trie = &run.trie;
        if run.is_cut_off {
            let repeats = |count: u64| count.saturating_sub(run.denominator);
            return sum_by_suffix(trie, level + 1, &run.tallies[level + 1], repeats)
                .map(Self::Repeats);
        }
        // Each n-gram one longer is one more token before its suffix.
        let len = trie.levels[level].len();
        histogram(&trie.workspace, trie.suffixes(level + 1)?, len).map(Self::Distinct)
    }
}

impl<'a> CountView<'a> {
    pub(super) fn new(run: &'a Run, level: usize, continuation: bool) -> Result<Self> {
        let trie = &run.trie;
        let raw = &run.tallies[level];
        let len = trie.levels[level].len();
        let denominator = run.denominator;
        let mut view = Self { raw, continuation: None, raw_until: len, level, denominator };
        if continuation {
            view.raw_until = trie.starting_with_bos(level);
            view.continuation = Some(Continuation::new(run, level)?);
        }
        Ok(view)
    }

    /// Whether these are the raw counts, with nothing rounded.
    pub(super) fn is_plain(&self) -> bool {
        self.continuation.is_none() && self.denominator == 1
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
        match self.continuation.as_ref().filter(|_| split < range.end) {
            Some(Continuation::Distinct(distinct)) => {
                // Without markers, nothing need precede an n-gram that occurs.
                let occurs = self.raw.small[split..range.end].iter().map(|&raw| raw.min(1));
                let counts = distinct[split..range.end].iter().zip(occurs);
                out.extend(counts.map(|(&count, occurs)| u64::from(count.max(occurs))));
            }
            Some(Continuation::Repeats(repeats)) => out.extend((split..range.end).map(|at| {
                self.raw.get(at).saturating_sub(repeats.get(at)).div_ceil(self.denominator)
            })),
            None => {}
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

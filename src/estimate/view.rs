//! The counts of one level as a smoother sees them.

use std::ops::Range;

use crate::engine::runtime::column::{Column, ranges};
use crate::engine::runtime::join::histogram;
use crate::engine::runtime::workspace::Workspace;
use crate::engine::trie::lacks_shorter_forms;
use crate::engine::trie::run::Run;
use crate::engine::trie::tally::Tally;
use crate::error::Result;
use crate::smooth::MAX_COUNT_OF_COUNTS;

const BINS: usize = MAX_COUNT_OF_COUNTS as usize + 2;

pub(super) struct CountView<'a> {
    raw: &'a Tally,
    continuation: Column<u32>,
    /// The n-grams before this one keep their raw counts.
    raw_until: usize,
    level: usize,
}

impl<'a> CountView<'a> {
    pub(super) fn new(run: &'a Run, level: usize, continuation: bool) -> Result<Self> {
        let trie = &run.trie;
        let raw = &run.tallies[level];
        let len = trie.levels[level].len();
        if !continuation {
            return Ok(Self { raw, continuation: Vec::new().into(), raw_until: len, level });
        }
        // Each n-gram one longer is one more token before its suffix.
        let continuation = histogram(&trie.workspace, trie.suffixes(level + 1)?, len)?;
        Ok(Self { raw, continuation, raw_until: trie.starting_with_bos(level), level })
    }

    /// Replaces `out` by the counts in `range`.
    pub(super) fn read(&self, range: Range<usize>, out: &mut Vec<u64>) {
        let split = self.raw_until.clamp(range.start, range.end);
        out.clear();
        self.raw.read(range.start..split, out);
        if split < range.end {
            // Something precedes every n-gram that occurs, unless the counts were cut off.
            let occurs = self.raw.small[split..range.end].iter().map(|&raw| raw.min(1));
            let counts = self.continuation[split..range.end].iter().zip(occurs);
            out.extend(counts.map(|(&count, occurs)| u64::from(count.max(occurs))));
        }
    }

    /// How many n-grams have each small count. The unigram BOS is no successor, and is left out.
    pub(super) fn counts_of_counts(&self, workspace: &Workspace) -> Result<[u64; BINS]> {
        let mut totals = [0; BINS];
        workspace.each(
            "Smoothing",
            &ranges(self.raw.small.len(), workspace.chunk_len()),
            |range, (counts, bins): &mut (Vec<u64>, Vec<[u64; 4]>)| {
                self.read(range.start.max(usize::from(self.level == 0))..range.end, counts);
                // Most counts are 1, and four copies of each bin keep the increments independent.
                *bins = vec![[0; 4]; BINS];
                for (at, &count) in counts.iter().enumerate() {
                    bins[count.min(BINS as u64 - 1) as usize][at % 4] += 1;
                }
                Ok(())
            },
            |_, (_, bins)| {
                totals
                    .iter_mut()
                    .zip(bins)
                    .for_each(|(total, bin)| *total += bin.iter().sum::<u64>());
                Ok(())
            },
        )?;
        if self.level > 0 && totals[0] > 0 {
            return Err(lacks_shorter_forms());
        }
        Ok(totals)
    }
}

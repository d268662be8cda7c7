//! A column of 64-bit counts in 32 bits each.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::engine::runtime::column::{Column, ColumnBuilder, ranges};
use crate::engine::runtime::workspace::Workspace;
use crate::error::Result;
use crate::weight::overflow;

/// Says that the count is in [`Tally::large`].
const LARGE: u32 = u32::MAX;

/// The sum of two counts.
#[inline]
pub(crate) fn add(a: u64, b: u64) -> Result<u64> {
    a.checked_add(b).ok_or_else(overflow)
}

/// The product of a count and a factor.
#[inline]
pub(crate) fn multiply(count: u64, factor: u64) -> Result<u64> {
    count.checked_mul(factor).ok_or_else(overflow)
}

/// # Invariants
/// `large` has exactly the indices at which `small` is [`LARGE`].
pub(crate) struct Tally {
    pub(crate) small: Column<u32>,
    pub(crate) large: BTreeMap<usize, u64>,
}

impl Tally {
    #[inline]
    pub(crate) fn get(&self, index: usize) -> u64 {
        match self.small[index] {
            LARGE => self.large.get(&index).copied().unwrap_or(LARGE.into()),
            count => count.into(),
        }
    }

    /// A copy of the counts whose indices are to `keep`.
    pub(crate) fn retain(
        &self,
        workspace: &Workspace,
        keep: impl Fn(usize) -> bool,
    ) -> Result<Self> {
        let mut kept = TallyBuilder::new(workspace, 0);
        workspace.in_turn(ranges(self.small.len(), workspace.chunk_len()), |range| {
            kept.push(&Vec::from_iter(range.filter(|&at| keep(at)).map(|at| self.get(at))))
        })?;
        kept.finish()
    }

    /// Appends the counts in `range` to `out`.
    pub(crate) fn read(&self, range: Range<usize>, out: &mut Vec<u64>) {
        let before = out.len();
        out.extend(self.small[range.clone()].iter().map(|&count| u64::from(count)));
        for (index, &count) in self.large.range(range.clone()) {
            out[before + index - range.start] = count;
        }
    }
}

pub(crate) struct TallyBuilder {
    small: ColumnBuilder<u32>,
    large: BTreeMap<usize, u64>,
    narrowed: Vec<u32>,
}

impl TallyBuilder {
    pub(crate) fn new(workspace: &Workspace, expected: usize) -> Self {
        let small = ColumnBuilder::new(workspace, expected);
        Self { small, large: BTreeMap::new(), narrowed: Vec::new() }
    }

    pub(crate) fn push(&mut self, counts: &[u64]) -> Result<()> {
        counts.chunks(1 << 15).try_for_each(|counts| {
            self.narrowed.clear();
            self.narrowed.extend(counts.iter().map(|&count| count as u32));
            // A vectorised test passes over nearly every chunk.
            if counts.iter().fold(0, |bits, count| bits | count) >= LARGE.into() {
                for (at, &count) in counts.iter().enumerate().filter(|(_, c)| **c >= LARGE.into()) {
                    self.narrowed[at] = LARGE;
                    self.large.insert(self.small.len() + at, count);
                }
            }
            self.small.push(&self.narrowed)
        })
    }

    pub(crate) fn finish(self) -> Result<Tally> {
        Ok(Tally { small: self.small.finish()?, large: self.large })
    }
}

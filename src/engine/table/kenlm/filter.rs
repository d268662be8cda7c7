//! Finding the pairs from two lists of numbers whose XOR is among the keys of a table.
//!
//! Every pair has to be tried, so a try must take about a cycle. Each key sets the bit that its top
//! bits number. Both lists are grouped by their topmost bits, and all the pairs of groups that fall
//! in one slice of the bitmap are tried together, while the slice is in the nearest cache.

use std::ops::Range;

use crate::engine::branchless::push_if;
use crate::engine::runtime::memory;

/// A slice has up to 2 to this many bits, which is 32 KiB.
const SLICE_BITS: u32 = 18;

/// Groups much shorter than this cost more to start than their order saves.
const GROUP_LEN: usize = 32;

/// Numbers of the inner list that are tried at a time, so that a place among them is one byte.
const RUN: usize = 256;

/// The keys of a table, as two tests that let few other numbers pass.
pub(super) struct KeyFilter {
    /// At least 64 bits for each key.
    first: Vec<u32>,
    /// A key sets four bits of one word here, by other parts of itself.
    second: Vec<u64>,
    /// How many top bits of a key number its bit in `first`.
    bits: u32,
}

/// A number of a list, with what it stands for.
#[derive(Clone, Copy)]
pub(super) struct Half {
    pub(super) value: u64,
    pub(super) index: u32,
}

/// Two lists, ready for their pairs to be tried.
pub(super) struct Pairs {
    outer: Grouped,
    /// The longer.
    inner: Grouped,
    first_is_outer: bool,
    group_bits: u32,
}

struct Grouped {
    halves: Vec<Half>,
    /// The bit that each numbers in the filter.
    bits: Vec<u32>,
    starts: Vec<usize>,
}

impl KeyFilter {
    pub(super) fn new(keys: impl Iterator<Item = u64>, count: usize) -> Self {
        let bits = (count.max(4).next_power_of_two().ilog2() + 6).min(32);
        let first = memory::zeroed(1 << (bits - 5));
        let mut filter = Self { first, second: memory::zeroed(1 << (bits - 8)), bits };
        for key in keys {
            let bit = filter.bit(key);
            filter.first[bit as usize / 32] |= 1 << (bit % 32);
            filter.second[bit as usize / 256] |= second_mask(key);
        }
        filter
    }

    #[inline(always)]
    fn bit(&self, key: u64) -> u32 {
        (key >> (64 - self.bits)) as u32
    }

    pub(super) fn pairs(&self, first: Vec<Half>, second: Vec<Half>) -> Pairs {
        let first_is_outer = first.len() <= second.len();
        let [outer, inner] = if first_is_outer { [first, second] } else { [second, first] };
        let useful = (inner.len() / GROUP_LEN).max(1).ilog2();
        let group_bits = useful.min(self.bits.saturating_sub(SLICE_BITS));
        Pairs {
            outer: self.group(outer, group_bits),
            inner: self.group(inner, group_bits),
            first_is_outer,
            group_bits,
        }
    }

    fn group(&self, mut halves: Vec<Half>, group_bits: u32) -> Grouped {
        let group_of = |half: &Half| half.value.unbounded_shr(64 - group_bits);
        halves.sort_unstable_by_key(group_of);
        let start = |group| halves.partition_point(|half| group_of(half) < group);
        let starts = (0..=1 << group_bits).map(start).collect();
        Grouped { bits: halves.iter().map(|half| self.bit(half.value)).collect(), starts, halves }
    }

    /// Gives `visit` the first and second half of each pair in `slices` that may be a key.
    pub(super) fn search(
        &self,
        pairs: &Pairs,
        slices: Range<usize>,
        mut visit: impl FnMut([Half; 2]),
    ) {
        let Pairs { outer, inner, .. } = pairs;
        let mut passed = [0; RUN];
        for slice in slices {
            for group in 0..pairs.slices() {
                let inners = inner.group(group ^ slice);
                let runs =
                    inner.bits[inners.clone()].chunks(RUN).zip(inner.halves[inners].chunks(RUN));
                for (bits, halves) in runs {
                    for at in outer.group(group) {
                        let count = self.first_test(outer.bits[at], bits, &mut passed);
                        let others =
                            passed[..count].iter().map(|&place| halves[usize::from(place)]);
                        let one = outer.halves[at];
                        others.filter(|other| self.second_test(one.value ^ other.value)).for_each(
                            |other| {
                                visit(if pairs.first_is_outer {
                                    [one, other]
                                } else {
                                    [other, one]
                                })
                            },
                        );
                    }
                }
            }
        }
    }

    /// Lists the places in `run` that pass with `outer`, and returns how many do.
    #[inline(always)]
    fn first_test(&self, outer: u32, run: &[u32], passed: &mut [u8; RUN]) -> usize {
        let last_word = self.first.len() - 1;
        let words = &self.first[..=last_word];
        let mut count = 0;
        for (place, &inner) in run.iter().enumerate() {
            let bit = outer ^ inner;
            // The mask changes nothing, and stands in for a bounds check.
            let word = words[(bit as usize / 32) & last_word];
            push_if(passed, &mut count, place as u8, word >> (bit % 32) & 1 == 1);
        }
        count
    }

    #[inline(always)]
    fn second_test(&self, key: u64) -> bool {
        let mask = second_mask(key);
        self.second[self.bit(key) as usize / 256] & mask == mask
    }
}

#[inline(always)]
fn second_mask(key: u64) -> u64 {
    [8, 14, 20, 26].into_iter().fold(0, |mask, shift| mask | 1 << ((key >> shift) % 64))
}

impl Pairs {
    pub(super) fn slices(&self) -> usize {
        1 << self.group_bits
    }
}

impl Grouped {
    #[inline(always)]
    fn group(&self, group: usize) -> Range<usize> {
        self.starts[group]..self.starts[group + 1]
    }
}

//! Sorting n-grams that are in memory into a trie.
//!
//! Positions are dealt into a bucket for each first word. Each bucket is sorted by the words
//! that follow, packed into one integer, and all orders are read off in one scan.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

use super::tally::{Tally, TallyBuilder, add};
use super::{Level, LevelBuilder, Trie};
use crate::engine::id::{BOS, Id};
use crate::engine::runtime::column::ranges;
use crate::engine::runtime::join::{atomic_zeros, from_atomics};
use crate::engine::runtime::memory::prefetch;
use crate::engine::runtime::workspace::Workspace;
use crate::error::Result;

/// Bits of a sort key that hold words. The other 32 hold the position.
const KEY_BITS: usize = 96;

/// A trie with a number for each n-gram.
#[derive(Clone)]
pub(crate) struct Run {
    pub(crate) trie: Arc<Trie>,
    pub(crate) tallies: Arc<[Tally]>,
}

impl Run {
    pub(crate) fn new(trie: Trie, tallies: Vec<TallyBuilder>) -> Result<Self> {
        let tallies = tallies.into_iter().map(TallyBuilder::finish).collect::<Result<_>>()?;
        Ok(Self { trie: Arc::new(trie), tallies })
    }
}

/// What to sort. An n-gram runs from its position up to the next BOS, and `ids` ends in enough
/// BOS for the longest.
#[derive(Clone, Copy)]
pub(super) struct Pile<'a> {
    pub(super) ids: &'a [Id],
    /// Where listed n-grams start. Each is followed by BOS and its number, as [`push_number`]
    /// writes it. With `None`, `ids` is text and every n-gram at every position counts once.
    pub(super) listed: Option<&'a [u32]>,
    pub(super) order: usize,
    pub(super) vocabulary_len: usize,
}

pub(super) fn push_number(ids: &mut Vec<Id>, number: u64) {
    match u32::try_from(number) {
        Ok(small) if small < u32::MAX => ids.push(small),
        _ => ids.extend([u32::MAX, number as u32, (number >> 32) as u32]),
    }
}

fn read_number(ids: &[Id]) -> u64 {
    match ids[0] {
        u32::MAX => u64::from(ids[1]) | u64::from(ids[2]) << 32,
        small => small.into(),
    }
}

/// The new n-grams of one level from one job.
#[derive(Default)]
struct Fragment {
    words: Vec<Id>,
    numbers: Vec<u64>,
    /// Where the row of each starts in the next level's fragment.
    rows: Vec<u32>,
}

#[derive(Default)]
struct Job {
    keys: Vec<u128>,
    levels: Vec<Fragment>,
}

impl Pile<'_> {
    /// Sorts the given positions, or listed n-grams, into runs. There is one run unless the
    /// largest buckets need more than `spare` bytes.
    pub(super) fn sort(
        &self,
        items: Range<usize>,
        spare: usize,
        workspace: &Workspace,
        runs: &mut Vec<Run>,
    ) -> Result<()> {
        let threads = rayon::current_num_threads();
        let shares = threads.min(items.len() / (2 * self.vocabulary_len + 4096)).max(1);
        let shares: Vec<_> = ranges(items.len(), items.len().div_ceil(shares).max(1))
            .into_iter()
            .map(|share| items.start + share.start..items.start + share.end)
            .collect();
        let sizes = shares.par_iter().map(|share| {
            let mut sizes = vec![0u32; self.vocabulary_len];
            self.positions(share.clone(), |at| sizes[self.ids[at] as usize] += 1);
            sizes
        });
        // Each share's sizes become the places where it writes in each bucket.
        let mut cursors: Vec<Vec<u32>> = sizes.collect();
        let mut buckets = vec![0u32; self.vocabulary_len + 1];
        for word in 0..self.vocabulary_len {
            let place =
                |at: u32, share: &mut Vec<u32>| at + std::mem::replace(&mut share[word], at);
            buckets[word + 1] = cursors.iter_mut().fold(buckets[word], place);
        }

        let mut large: Vec<usize> = buckets
            .windows(2)
            .map(|ends| (ends[1] - ends[0]) as usize)
            .filter(|&len| len > 1024)
            .collect();
        large.sort_unstable();
        if large.iter().rev().take(threads + 1).sum::<usize>() * (16 + 8 * self.order) > spare {
            drop((cursors, buckets));
            let middle = items.start + items.len() / 2;
            self.sort(items.start..middle, spare, workspace, runs)?;
            return self.sort(middle..items.end, spare, workspace, runs);
        }

        let positions = atomic_zeros(items.len());
        shares.into_par_iter().zip(cursors).for_each(|(share, mut cursors)| {
            self.positions(share, |at| {
                let cursor = &mut cursors[self.ids[at] as usize];
                positions[*cursor as usize].store(at as u32, Relaxed);
                *cursor += 1;
            });
        });
        runs.push(self.sort_buckets(&buckets, &from_atomics(positions), workspace)?);
        Ok(())
    }

    #[inline]
    fn positions(&self, items: Range<usize>, mut visit: impl FnMut(usize)) {
        match self.listed {
            Some(starts) => starts[items].iter().for_each(|&at| visit(at as usize)),
            None => items.for_each(visit),
        }
    }

    fn sort_buckets(
        &self,
        buckets: &[u32],
        positions: &[u32],
        workspace: &Workspace,
    ) -> Result<Run> {
        let size = workspace.chunk_len();
        let mut tasks = Vec::new();
        let mut first = 0;
        for end in 1..buckets.len() {
            if (buckets[end] - buckets[first]) as usize + end - first >= size
                || end + 1 == buckets.len()
            {
                tasks.push(std::mem::replace(&mut first, end)..end);
            }
        }
        let expected = positions.len().min(workspace.room());
        let mut levels: Vec<_> =
            (1..self.order).map(|k| LevelBuilder::new(workspace, k, expected)).collect();
        let mut tallies: Vec<_> =
            (0..self.order).map(|_| TallyBuilder::new(workspace, expected)).collect();
        workspace.each(
            "Sorting",
            &tasks,
            |words, job: &mut Job| {
                job.levels.resize_with(self.order + 1, Fragment::default);
                let first = buckets[words.start] as usize;
                let positions = &positions[first..buckets[words.end] as usize];
                job.keys.clear();
                job.keys.extend(positions.iter().map(|&at| u128::from(at)));
                self.pack(&mut job.keys, 1);
                for word in words.clone() {
                    let bucket = buckets[word] as usize - first..buckets[word + 1] as usize - first;
                    let number = if self.listed.is_none() { bucket.len() as u64 } else { 0 };
                    open(&mut job.levels, 0, word as Id, number);
                    self.scan(&mut job.keys[bucket], 1, &mut job.levels)?;
                }
                Ok(())
            },
            |_, job| {
                for (level, tally) in tallies.iter_mut().enumerate() {
                    let [this, next] = &mut job.levels[level..level + 2] else { unreachable!() };
                    tally.push(&this.numbers)?;
                    if let Some(builder) = levels.get_mut(level) {
                        builder.push(&mut this.rows, &next.words)?;
                    }
                    this.words.clear();
                    this.numbers.clear();
                    this.rows.clear();
                }
                if job.keys.len() > (workspace.room() / 1024).max(1 << 15) {
                    *job = Job::default();
                }
                Ok(())
            },
        )?;
        let unigrams = Level::unigrams(self.vocabulary_len, workspace);
        let levels = [unigrams].into_iter().chain(levels.into_iter().map(LevelBuilder::finish));
        Run::new(Trie::new(levels.collect::<Result<_>>()?, workspace), tallies)
    }

    /// The bits in a word, and how many words from `depth` on go in a key.
    #[inline]
    fn key_shape(&self, depth: usize) -> (usize, usize) {
        let bits = (self.vocabulary_len - 1).ilog2() as usize + 1;
        (bits, (KEY_BITS / bits).min(self.order - depth))
    }

    /// Puts the words from `depth` on above the position in each key, with zeros past the end.
    fn pack(&self, keys: &mut [u128], depth: usize) {
        let (bits, width) = self.key_shape(depth);
        for index in 0..keys.len() {
            if index % 256 == 0 {
                for &key in keys[index..].iter().take(256) {
                    prefetch(self.ids, key as u32 as usize + depth);
                    prefetch(self.ids, key as u32 as usize + depth + width);
                }
            }
            let position = keys[index] as u32;
            let mut words = 0u128;
            let mut live = Id::MAX;
            for &word in &self.ids[position as usize + depth..][..width] {
                live &= Id::from(word == BOS).wrapping_sub(1);
                words = words << (bits % 64) | u128::from(word & live);
            }
            keys[index] = words << 32 | u128::from(position);
        }
    }

    /// Sorts packed `keys` that agree on their first `depth` words, and emits their n-grams.
    fn scan(&self, keys: &mut [u128], depth: usize, levels: &mut [Fragment]) -> Result<()> {
        let (bits, width) = self.key_shape(depth);
        keys.sort_unstable_by_key(|key| key >> 32);
        let mut previous = 0;
        if self.listed.is_some() {
            keys.iter().for_each(|&key| prefetch(self.ids, key as u32 as usize + depth + 1));
        }
        for equal in keys.chunk_by_mut(|a, b| a >> 32 == b >> 32) {
            let words = equal[0] >> 32;
            let number = if self.listed.is_none() { equal.len() as u64 } else { 0 };
            let mut len = depth;
            for shift in (0..width).rev().map(|place| place * bits) {
                let word = (words >> shift) as Id & (Id::MAX >> (32 - bits));
                if word == BOS {
                    break;
                }
                match levels[len].numbers.last_mut() {
                    Some(last) if (words ^ previous) >> shift == 0 => *last += number,
                    _ => open(levels, len, word, number),
                }
                len += 1;
            }
            previous = words;
            if len == depth + width && len < self.order {
                self.pack(equal, len);
                self.scan(equal, len, levels)?;
            } else if let (Some(_), Some(last)) = (self.listed, levels[len - 1].numbers.last_mut())
            {
                for key in equal {
                    let number = read_number(&self.ids[*key as u32 as usize + len + 1..]);
                    *last = add(*last, number)?;
                }
            }
        }
        Ok(())
    }
}

/// Begins a new n-gram.
#[inline]
fn open(levels: &mut [Fragment], level: usize, word: Id, number: u64) {
    let row = levels[level + 1].words.len() as u32;
    let fragment = &mut levels[level];
    fragment.words.push(word);
    fragment.numbers.push(number);
    fragment.rows.push(row);
}

//! Sorting n-grams that are in memory into a trie.
//!
//! Positions are dealt into a bucket for each first word. Each bucket is sorted by the words
//! that follow, packed into one integer, and all orders are read off in one scan: in sorted order,
//! an n-gram is new exactly where the words up to its last differ from those of the key before.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

use super::run::Run;
use super::tally::{TallyBuilder, add};
use super::{Level, LevelBuilder, Trie};
use crate::engine::id::{BOS, Id};
use crate::engine::runtime::column::ranges;
use crate::engine::runtime::join::{atomic_zeros, from_atomics};
use crate::engine::runtime::memory::{PREFETCH_GROUP, prefetch};
use crate::engine::runtime::workspace::Workspace;
use crate::error::Result;

/// Buckets up to this long need too little memory to count.
const SMALL_BUCKET: usize = 1024;

/// What to sort.
///
/// # Invariants
/// An n-gram runs from its position up to the next BOS, and `ids` ends in `order` of them. Every
/// word is below `vocabulary_len`.
#[derive(Clone, Copy)]
pub(super) struct Unsorted<'a> {
    pub(super) ids: &'a [Id],
    /// Where listed n-grams start. Each is followed by BOS and its count, as [`push_count`]
    /// writes it. With `None`, `ids` is text and every n-gram at every position counts.
    pub(super) listed: Option<&'a [u32]>,
    /// What each position of text counts for, or nothing if each counts once. Their sum fits.
    pub(super) weights: &'a [u64],
    pub(super) denominator: u64,
    pub(super) order: usize,
    pub(super) vocabulary_len: usize,
}

/// Appends a count as one number, or if it is large, as a marker and its two halves.
pub(super) fn push_count(ids: &mut Vec<Id>, count: u64) {
    match u32::try_from(count) {
        Ok(small) if small < u32::MAX => ids.push(small),
        _ => ids.extend([u32::MAX, count as u32, (count >> 32) as u32]),
    }
}

fn read_count(ids: &[Id]) -> u64 {
    match ids[0] {
        u32::MAX => u64::from(ids[1]) | u64::from(ids[2]) << 32,
        small => small.into(),
    }
}

/// A position, below some of the words there. The first word is highest, and those past the end of
/// the n-gram are BOS, which is zero. So keys sort as their n-grams do, the shorter first.
#[derive(Clone, Copy)]
struct SortKey(u128);

impl SortKey {
    const WORDS_BITS: usize = 96;

    #[inline(always)]
    fn new(words: u128, position: usize) -> Self {
        debug_assert_eq!(words >> Self::WORDS_BITS, 0);
        Self(words << 32 | position as u128)
    }

    #[inline(always)]
    fn words(self) -> u128 {
        self.0 >> 32
    }

    #[inline(always)]
    fn position(self) -> usize {
        self.0 as u32 as usize
    }
}

/// The n-grams of one level that some buckets give.
#[derive(Default)]
struct Fragment {
    words: Vec<Id>,
    counts: Vec<u64>,
    /// Where the row of each starts in the next level's fragment.
    row_starts: Vec<u32>,
}

#[derive(Default)]
struct SortBuffers {
    keys: Vec<SortKey>,
    /// One for each level, and an empty one above.
    fragments: Vec<Fragment>,
}

/// Positions, grouped by their first word.
struct Buckets {
    /// Where the bucket of each word starts, and where the last one ends.
    starts: Vec<u32>,
    positions: Vec<u32>,
}

impl Buckets {
    /// Where the buckets of `words` are.
    fn range(&self, words: Range<usize>) -> Range<usize> {
        self.starts[words.start] as usize..self.starts[words.end] as usize
    }

    /// Cuts the words into ranges, each of which reaches `size` with its positions.
    fn cut(&self, size: usize) -> Vec<Range<usize>> {
        let words = self.starts.len() - 1;
        let mut pieces = Vec::new();
        let mut first = 0;
        for end in 1..=words {
            if self.range(first..end).len() + end - first >= size || end == words {
                pieces.push(first..end);
                first = end;
            }
        }
        pieces
    }
}

impl Unsorted<'_> {
    /// Sorts the given positions, or listed n-grams, into runs. There is one run unless the
    /// largest buckets need more than `spare` bytes.
    pub(super) fn sort(
        &self,
        items: Range<usize>,
        spare: usize,
        workspace: &Workspace,
        runs: &mut Vec<Run>,
    ) -> Result<()> {
        debug_assert!(self.ids.iter().rev().take(self.order).all(|&id| id == BOS));
        match self.deal(items.clone(), spare) {
            Some(buckets) => runs.push(self.sort_buckets(&buckets, workspace)?),
            None => {
                let middle = items.start + items.len() / 2;
                self.sort(items.start..middle, spare, workspace, runs)?;
                self.sort(middle..items.end, spare, workspace, runs)?;
            }
        }
        Ok(())
    }

    /// A counting sort by first word, or `None` if the buckets would be too large for `spare`.
    fn deal(&self, items: Range<usize>, spare: usize) -> Option<Buckets> {
        // Each thread needs a number for every word, so a short text gets fewer threads.
        let worthwhile = items.len() / (2 * self.vocabulary_len + 4096);
        let threads = rayon::current_num_threads().min(worthwhile).max(1);
        let stretches: Vec<_> = ranges(items.len(), items.len().div_ceil(threads).max(1))
            .into_iter()
            .map(|stretch| items.start + stretch.start..items.start + stretch.end)
            .collect();
        let sizes = stretches.par_iter().map(|stretch| {
            let mut sizes = vec![0u32; self.vocabulary_len];
            self.for_each_position(stretch.clone(), |at| sizes[self.ids[at] as usize] += 1);
            sizes
        });

        // Each stretch's sizes become the places where it writes in each bucket.
        let mut cursors: Vec<Vec<u32>> = sizes.collect();
        let mut starts = vec![0u32; self.vocabulary_len + 1];
        let mut filled = 0;
        for word in 0..self.vocabulary_len {
            for cursors in &mut cursors {
                let size = cursors[word];
                cursors[word] = filled;
                filled += size;
            }
            starts[word + 1] = filled;
        }
        if self.bytes_to_sort(&starts) > spare {
            return None;
        }

        let positions = atomic_zeros(items.len());
        stretches.into_par_iter().zip(cursors).for_each(|(stretch, mut cursors)| {
            self.for_each_position(stretch, |at| {
                let cursor = &mut cursors[self.ids[at] as usize];
                positions[*cursor as usize].store(at as u32, Relaxed);
                *cursor += 1;
            });
        });
        Some(Buckets { starts, positions: from_atomics(positions) })
    }

    /// The memory for keys and fragments if the largest buckets are all being sorted at once.
    fn bytes_to_sort(&self, bucket_starts: &[u32]) -> usize {
        let sizes = bucket_starts.array_windows().map(|[start, end]| (end - start) as usize);
        let mut large = Vec::from_iter(sizes.filter(|&size| size > SMALL_BUCKET));
        large.sort_unstable();
        let at_once: usize = large.iter().rev().take(rayon::current_num_threads() + 1).sum();
        at_once * (size_of::<SortKey>() + 8 * self.order)
    }

    #[inline]
    fn for_each_position(&self, items: Range<usize>, mut visit: impl FnMut(usize)) {
        match self.listed {
            Some(starts) => starts[items].iter().for_each(|&at| visit(at as usize)),
            None => items.for_each(visit),
        }
    }

    /// What equal n-grams add to their count. Listed ones bring their own instead.
    #[inline]
    fn occurrences(&self, keys: &[SortKey]) -> u64 {
        match (self.listed, self.weights) {
            (Some(_), _) => 0,
            (None, []) => keys.len() as u64,
            (None, weights) => keys.iter().map(|key| weights[key.position()]).sum(),
        }
    }

    fn sort_buckets(&self, buckets: &Buckets, workspace: &Workspace) -> Result<Run> {
        let expected = buckets.positions.len().min(workspace.room());
        let mut longer_levels: Vec<_> =
            (1..self.order).map(|level| LevelBuilder::new(workspace, level, expected)).collect();
        let mut tallies: Vec<_> =
            (0..self.order).map(|_| TallyBuilder::new(workspace, expected)).collect();
        workspace.each(
            "Sorting",
            &buckets.cut(workspace.chunk_len()),
            |words, SortBuffers { keys, fragments }| {
                fragments.resize_with(self.order + 1, Fragment::default);
                let positions = &buckets.positions[buckets.range(words.clone())];
                keys.clear();
                keys.extend(positions.iter().map(|&at| SortKey::new(0, at as usize)));
                self.load_words(keys, 1);
                let mut rest = &mut keys[..];
                for word in words.clone() {
                    let (bucket, later) = rest.split_at_mut(buckets.range(word..word + 1).len());
                    begin_ngram(fragments, 0, word as Id, self.occurrences(bucket));
                    self.scan(bucket, 1, fragments)?;
                    rest = later;
                }
                Ok(())
            },
            |_, buffers| {
                for (level, tally) in tallies.iter_mut().enumerate() {
                    let [this, above] =
                        buffers.fragments.get_disjoint_mut([level, level + 1]).expect("two levels");
                    tally.push(&this.counts)?;
                    if let Some(builder) = longer_levels.get_mut(level) {
                        builder.push(&mut this.row_starts, &above.words)?;
                    }
                    this.words.clear();
                    this.counts.clear();
                    this.row_starts.clear();
                }
                // Buffers that a very frequent word has stretched are not worth keeping.
                if buffers.keys.len() > (workspace.room() / 1024).max(1 << 15) {
                    *buffers = SortBuffers::default();
                }
                Ok(())
            },
        )?;
        let mut levels = vec![Level::unigrams(self.vocabulary_len, workspace)?];
        for builder in longer_levels {
            levels.push(builder.finish()?);
        }
        Run::new(Trie::new(levels, workspace), tallies, self.denominator)
    }

    #[inline]
    fn word_bits(&self) -> usize {
        (self.vocabulary_len - 1).ilog2() as usize + 1
    }

    /// How many words from `depth` on go in a key.
    #[inline]
    fn words_per_key(&self, depth: usize) -> usize {
        (SortKey::WORDS_BITS / self.word_bits()).min(self.order - depth)
    }

    /// Gives each key the words of its position from `depth` on.
    fn load_words(&self, keys: &mut [SortKey], depth: usize) {
        let word_bits = self.word_bits();
        let width = self.words_per_key(depth);
        for group in keys.chunks_mut(PREFETCH_GROUP) {
            for key in &*group {
                prefetch(self.ids, key.position() + depth);
                prefetch(self.ids, key.position() + depth + width);
            }
            for key in group {
                let mut words = 0u128;
                // All ones up to the first BOS, and zero from there. Where a line ends cannot be
                // predicted, so this is no branch.
                let mut within_ngram = Id::MAX;
                for &word in &self.ids[key.position() + depth..][..width] {
                    within_ngram &= Id::from(word == BOS).wrapping_sub(1);
                    words = words << (word_bits % 64) | u128::from(word & within_ngram);
                }
                *key = SortKey::new(words, key.position());
            }
        }
    }

    /// Sorts `keys`, whose n-grams agree on their first `depth` words and which hold the next
    /// ones, and adds those n-grams to `fragments`.
    fn scan(&self, keys: &mut [SortKey], depth: usize, fragments: &mut [Fragment]) -> Result<()> {
        let word_bits = self.word_bits();
        let word_mask = Id::MAX >> (32 - word_bits);
        let width = self.words_per_key(depth);
        keys.sort_unstable_by_key(|key| key.words());
        if self.listed.is_some() {
            keys.iter().for_each(|key| prefetch(self.ids, key.position() + depth + 1));
        }
        let mut previous_words = 0;
        for equal in keys.chunk_by_mut(|a, b| a.words() == b.words()) {
            let words = equal[0].words();
            let count = self.occurrences(equal);
            let mut len = depth;
            for shift in (0..width).rev().map(|place| place * word_bits) {
                let word = (words >> shift) as Id & word_mask;
                if word == BOS {
                    break;
                }
                let is_as_before = (words ^ previous_words) >> shift == 0;
                match fragments[len].counts.last_mut() {
                    Some(last) if is_as_before => *last += count,
                    _ => begin_ngram(fragments, len, word, count),
                }
                len += 1;
            }
            previous_words = words;

            let outgrows_key = len == depth + width && len < self.order;
            if outgrows_key {
                self.load_words(equal, len);
                self.scan(equal, len, fragments)?;
            } else if self.listed.is_some()
                && let Some(last) = fragments[len - 1].counts.last_mut()
            {
                for key in equal {
                    *last = add(*last, read_count(&self.ids[key.position() + len + 1..]))?;
                }
            }
        }
        Ok(())
    }
}

/// Adds an n-gram to `level`, as a child of the last one below, with an empty row so far.
#[inline]
fn begin_ngram(fragments: &mut [Fragment], level: usize, word: Id, count: u64) {
    let row_start = fragments[level + 1].words.len() as u32;
    let fragment = &mut fragments[level];
    fragment.words.push(word);
    fragment.counts.push(count);
    fragment.row_starts.push(row_start);
}

//! Sorting n-grams that are in memory into a trie.
//!
//! Positions are dealt into a bucket for each first word. Each bucket is sorted by the words
//! that follow, packed into one integer, and all orders are read off in one scan: in sorted order,
//! an n-gram is new exactly where the words up to its last differ from those of the key before.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use bytemuck::Zeroable;
use rayon::prelude::*;

use super::run::Run;
use super::tally::{TallyBuilder, add};
use super::{Level, LevelBuilder, Trie};
use crate::engine::id::{BOS, Id};
use crate::engine::runtime::column::ranges;
use crate::engine::runtime::join::{atomic_zeros, from_atomics};
use crate::engine::runtime::memory::{self, PREFETCH_GROUP, prefetch, visit_prefetched};
use crate::engine::runtime::workspace::Workspace;
use crate::error::Result;

/// Buckets up to this long need too little memory to count.
const SMALL_BUCKET: usize = 1024;

/// From this many keys on, the threads share the work on one bucket.
const SHARED_KEYS: usize = 1 << 17;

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
#[derive(Clone, Copy, Zeroable)]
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

/// Where positions are to go.
struct Plan {
    /// The items that each thread deals.
    stretches: Vec<Range<usize>>,
    /// For each stretch, where it writes in each bucket.
    cursors: Vec<Vec<u32>>,
    /// As in [`Buckets`].
    starts: Vec<u32>,
}

impl Plan {
    fn largest_bucket(&self) -> usize {
        self.starts.array_windows().map(|[start, end]| end - start).fold(0, u32::max) as usize
    }
}

/// `items` cut into ranges of at most `len`.
fn parts(items: Range<usize>, len: usize) -> Vec<Range<usize>> {
    let shifted = |part: Range<usize>| items.start + part.start..items.start + part.end;
    ranges(items.len(), len).into_iter().map(shifted).collect()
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
    /// largest buckets need more than `spare` bytes, or one word is nearly all of a long text.
    pub(super) fn sort(
        &self,
        items: Range<usize>,
        spare: usize,
        workspace: &Workspace,
    ) -> Result<Vec<Run>> {
        debug_assert!(self.ids.iter().rev().take(self.order).all(|&id| id == BOS));
        let plan = self.plan(items.clone());
        let sort = |part| self.sort(part, spare, workspace);
        let piece_len = (items.len() / 64).max(16 * self.vocabulary_len).max(SHARED_KEYS);
        let runs: Result<Vec<_>> = if self.bytes_to_sort(&plan.starts) > spare {
            drop(plan);
            parts(items.clone(), items.len().div_ceil(2)).into_iter().map(sort).collect()
        } else if items.len() > 2 * piece_len && plan.largest_bucket() > items.len() / 10 * 9 {
            // Such a text has few different n-grams, so merging costs less than a key for each word.
            parts(items, piece_len).into_par_iter().map(sort).collect()
        } else {
            return Ok(vec![self.sort_buckets(&self.deal(plan), workspace)?]);
        };
        Ok(runs?.into_iter().flatten().collect())
    }

    /// The first half of a counting sort by first word.
    fn plan(&self, items: Range<usize>) -> Plan {
        // Each thread needs a number for every word, so a short text gets fewer threads.
        let worthwhile = items.len() / (2 * self.vocabulary_len + 4096);
        let threads = rayon::current_num_threads().min(worthwhile).max(1);
        let stretches = parts(items.clone(), items.len().div_ceil(threads).max(1));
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
        Plan { stretches, cursors, starts }
    }

    fn deal(&self, Plan { stretches, cursors, starts }: Plan) -> Buckets {
        let positions = atomic_zeros(starts[self.vocabulary_len] as usize);
        stretches.into_par_iter().zip(cursors).for_each(|(stretch, mut cursors)| {
            self.for_each_position(stretch, |at| {
                let cursor = &mut cursors[self.ids[at] as usize];
                positions[*cursor as usize].store(at as u32, Relaxed);
                *cursor += 1;
            });
        });
        Buckets { starts, positions: from_atomics(positions) }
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
                if positions.len() < SHARED_KEYS {
                    keys.resize(positions.len(), SortKey::zeroed());
                    self.load_words(positions, 1, keys);
                } else {
                    *keys = memory::zeroed(positions.len());
                    let parts =
                        positions.par_chunks(SHARED_KEYS).zip(keys.par_chunks_mut(SHARED_KEYS));
                    parts.for_each(|(positions, keys)| self.load_words(positions, 1, keys));
                }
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

    /// Gives each of `keys` one of `positions`, and its words from `depth` on.
    fn load_words(&self, positions: &[u32], depth: usize, keys: &mut [SortKey]) {
        let word_bits = self.word_bits();
        let width = self.words_per_key(depth);
        let ids = &self.ids[depth..];
        let mut keys = keys.iter_mut();
        let load = |&position: &u32| {
            prefetch(ids, position as usize);
            prefetch(ids, (position as usize + width).wrapping_sub(1));
        };
        visit_prefetched(positions, load, |&position| {
            let mut words = 0u128;
            // All ones up to the first BOS, and zero from there. Where a line ends cannot be
            // predicted, so this is no branch.
            let mut within_ngram = Id::MAX;
            for &word in &ids[position as usize..][..width] {
                within_ngram &= Id::from(word == BOS).wrapping_sub(1);
                words = words << (word_bits % 64) | u128::from(word & within_ngram);
            }
            *keys.next().expect("a key for each position") = SortKey::new(words, position as usize);
        });
    }

    /// [`Self::load_words`] for the positions that `keys` have.
    fn reload_words(&self, keys: &mut [SortKey], depth: usize) {
        let mut positions = [0; PREFETCH_GROUP];
        for keys in keys.chunks_mut(PREFETCH_GROUP) {
            positions.iter_mut().zip(&*keys).for_each(|(at, key)| *at = key.position() as u32);
            self.load_words(&positions[..keys.len()], depth, keys);
        }
    }

    /// Sorts `keys`, whose n-grams agree on their first `depth` words and which hold the next
    /// ones, and adds those n-grams to `fragments`.
    fn scan(&self, keys: &mut [SortKey], depth: usize, fragments: &mut [Fragment]) -> Result<()> {
        let word_bits = self.word_bits();
        let word_mask = Id::MAX >> (32 - word_bits);
        let width = self.words_per_key(depth);
        if keys.len() < SHARED_KEYS {
            keys.sort_unstable_by_key(|key| key.words());
        } else {
            keys.par_sort_unstable_by_key(|key| key.words());
        }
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
                self.reload_words(equal, len);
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

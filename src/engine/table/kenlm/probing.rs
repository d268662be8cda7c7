//! KenLM's probing layout: for each length, a hash table whose keys stand for the n-grams.
//!
//! A bucket has a 64-bit key and then the weights. Unigrams have no key, and are indexed by id.
//! A log probability has its sign cleared if some longer n-gram ends with this one.

use super::numbering::Numbering;
use super::{SIGN, natural};
use crate::engine::id::Id;
use crate::engine::runtime::memory::prefetch;
use crate::engine::table::bits::read;
use crate::engine::table::level::{Context, Entry, SearchedLevel, SlotRange};
use crate::engine::trie::search::Probe;
use crate::float::Float;

pub(crate) const KEY_BYTES: usize = 8;

/// The key of an empty bucket.
pub(crate) const EMPTY: u64 = 0;

/// The key of a unigram is its id. That of a longer n-gram is this of its suffix's key, XOR
/// [`first_word_part`].
#[inline(always)]
pub(crate) fn suffix_part(key: u64) -> u64 {
    key.wrapping_mul(8_978_948_897_894_561_157)
}

#[inline(always)]
pub(crate) fn first_word_part(stored_id: u32) -> u64 {
    u64::from(stored_id.wrapping_add(1)).wrapping_mul(17_894_857_484_156_487_943)
}

/// An array of records that begin with a key, which is searched by linear probing.
#[derive(Clone, Copy)]
pub(crate) struct Buckets {
    pub(crate) at: usize,
    /// At least one.
    pub(crate) len: u32,
    pub(crate) record_bytes: usize,
    /// The most buckets that a search tries, since a damaged table may have no empty one.
    pub(crate) reach: u32,
}

impl Buckets {
    #[inline(always)]
    pub(crate) fn offset(&self, bucket: u32) -> usize {
        self.at.wrapping_add((bucket as usize).wrapping_mul(self.record_bytes))
    }

    #[inline(always)]
    pub(crate) fn key(&self, bytes: &[u8], bucket: u32) -> u64 {
        read(bytes, self.offset(bucket))
    }

    #[inline(always)]
    pub(crate) fn home(&self, key: u64) -> u32 {
        (key % u64::from(self.len)) as u32
    }

    #[inline(always)]
    pub(crate) fn after(&self, bucket: u32) -> u32 {
        if bucket + 1 == self.len { 0 } else { bucket + 1 }
    }

    /// The first bucket from `start` that has `key`.
    #[inline(always)]
    pub(crate) fn find_from(&self, bytes: &[u8], start: u32, key: u64) -> Option<u32> {
        let mut bucket = start;
        for _ in 0..self.reach {
            let found = self.key(bytes, bucket);
            if (found == key) | (found == EMPTY) {
                return (found != EMPTY).then_some(bucket);
            }
            bucket = self.after(bucket);
        }
        None
    }

    /// Most searches end within two cache lines.
    #[inline(always)]
    pub(crate) fn prefetch(&self, bytes: &[u8], bucket: u32) {
        prefetch(bytes, self.offset(bucket));
        prefetch(bytes, self.offset(bucket).wrapping_add(64));
    }
}

/// The row of an n-gram is its own slot, with a length of one if any longer n-gram ends with it.
/// A probe has its bucket as its `start`, and the halves of its key as its `len` and `word`.
#[derive(Clone, Copy)]
pub(crate) struct ProbingLevel {
    pub(crate) buckets: Buckets,
    /// Where the weights are in a record.
    pub(crate) weights_at: usize,
    /// The level below, unless its keys are ids.
    pub(crate) below: Option<Buckets>,
    pub(crate) numbering: Numbering,
}

impl<F: Float> SearchedLevel<F> for ProbingLevel {
    const IS_REVERSED: bool = true;

    #[inline(always)]
    fn slots(&self) -> u32 {
        self.buckets.len
    }

    #[inline(always)]
    fn stored_id(&self, id: Id) -> Id {
        self.numbering.stored(id)
    }

    #[inline(always)]
    fn entry(&self, bytes: &[u8], slot: u32) -> Entry<F> {
        let weights = self.buckets.offset(slot).wrapping_add(self.weights_at);
        let prob: u32 = read(bytes, weights);
        let row = SlotRange { start: slot, len: u32::from(prob & SIGN == 0) };
        let ln_backoff = natural(read(bytes, weights.wrapping_add(size_of::<f32>())));
        Entry { slot, ln_prob: natural(prob | SIGN), context: Context { row, ln_backoff } }
    }

    #[inline(always)]
    fn begin(&self, bytes: &[u8], row: SlotRange, word: Id) -> Probe {
        let suffix = self.below.map_or(row.start.into(), |below| below.key(bytes, row.start));
        let key = suffix_part(suffix) ^ first_word_part(word);
        Probe {
            start: self.buckets.home(key),
            len: key as u32,
            word: (key >> 32) as u32,
            position: 0,
        }
    }

    #[inline(always)]
    fn narrow_all(&self, _: &[u8], _: &mut [Probe]) {}

    #[inline(always)]
    fn locate(&self, bytes: &[u8], probe: &Probe) -> (bool, u32) {
        let key = u64::from(probe.word) << 32 | u64::from(probe.len);
        let found = self.buckets.find_from(bytes, probe.start, key);
        (found.is_some(), found.unwrap_or(probe.start))
    }

    #[inline(always)]
    fn prefetch(&self, bytes: &[u8], probe: &Probe) {
        self.buckets.prefetch(bytes, probe.start);
    }

    #[inline(always)]
    fn prefetch_slot(&self, bytes: &[u8], slot: u32) {
        prefetch(bytes, self.buckets.offset(slot));
    }
}

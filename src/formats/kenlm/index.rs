//! From the hash of a word to its id in a KenLM binary. UNK is 0, and is not listed.

use super::hash::hash;
use crate::engine::runtime::memory::prefetch;
use crate::engine::table::bits::read;
use crate::engine::table::kenlm::damaged;
use crate::engine::table::kenlm::numbering::Numbering;
use crate::engine::table::kenlm::probing::{Buckets, KEY_BYTES};
use crate::text::markers::{BOS_MARKER, EOS_MARKER};

pub(super) enum WordIndex {
    /// Each bucket has a hash and its id.
    Probing { buckets: Buckets, ids: u32 },
    /// The hashes are in order from `at`, and the first is that of id 1. `starts` has the first
    /// place of each value of their top bits, which saves most of a binary search.
    Sorted { at: usize, starts: Vec<u32>, shift: u32 },
}

impl WordIndex {
    pub(super) fn sorted(bytes: &[u8], at: usize, words: u32) -> Self {
        let shift = 64 - words.max(2).ilog2();
        let mut starts = vec![0; (1 << (64 - shift)) + 1];
        for place in 0..words as usize {
            starts[(read::<u64>(bytes, at + 8 * place) >> shift) as usize + 1] += 1;
        }
        (1..starts.len()).for_each(|top| starts[top] += starts[top - 1]);
        Self::Sorted { at, starts, shift }
    }

    /// The number of ids, with UNK.
    pub(super) fn ids(&self) -> u32 {
        match self {
            Self::Probing { ids, .. } => *ids,
            Self::Sorted { starts, .. } => starts[starts.len() - 1] + 1,
        }
    }

    /// Starts loading the first of the two places that a search may read.
    #[inline]
    pub(super) fn prefetch(&self, bytes: &[u8], hash: u64) {
        match self {
            Self::Probing { buckets, .. } => prefetch(bytes, buckets.offset(buckets.home(hash))),
            Self::Sorted { starts, shift, .. } => prefetch(starts, (hash >> shift) as usize),
        }
    }

    /// Starts loading the second.
    #[inline]
    pub(super) fn prefetch_further(&self, bytes: &[u8], hash: u64) {
        if let Self::Sorted { at, starts, shift } = self {
            prefetch(bytes, at + 8 * starts[(hash >> shift) as usize] as usize);
        }
    }

    /// The first id that has `hash`.
    #[inline]
    pub(super) fn find(&self, bytes: &[u8], hash: u64) -> Option<u32> {
        match self {
            Self::Probing { buckets, .. } => {
                let bucket = buckets.find_from(bytes, buckets.home(hash), hash)?;
                Some(read(bytes, buckets.offset(bucket) + KEY_BYTES))
            }
            Self::Sorted { at, starts, shift } => {
                let top = (hash >> shift) as usize;
                let place = |top: usize| at + 8 * starts[top] as usize;
                let (near, _) = bytes[place(top)..place(top + 1)].as_chunks::<8>();
                let before = near.partition_point(|&other| u64::from_le_bytes(other) < hash);
                (near.get(before) == Some(&hash.to_le_bytes()))
                    .then(|| starts[top] + before as u32 + 1)
            }
        }
    }

    /// The second id that has `hash`.
    fn find_again(&self, bytes: &[u8], hash: u64) -> Option<u32> {
        match self {
            Self::Probing { buckets, .. } => {
                let first = buckets.find_from(bytes, buckets.home(hash), hash)?;
                let second = buckets.find_from(bytes, buckets.after(first), hash)?;
                (second != first).then(|| read(bytes, buckets.offset(second) + KEY_BYTES))
            }
            Self::Sorted { at, .. } => {
                let second = self.find(bytes, hash)? + 1;
                (second < self.ids() && read::<u64>(bytes, at + 8 * (second as usize - 1)) == hash)
                    .then_some(second)
            }
        }
    }

    /// Of two `</s>`, the first counts unless it is not `in_use`.
    pub(super) fn numbering(
        &self,
        bytes: &[u8],
        in_use: impl Fn(u32) -> bool,
    ) -> Result<Numbering, String> {
        let eos_hash = hash(EOS_MARKER.as_bytes());
        let mut eos = self.find(bytes, eos_hash);
        let mut spare = self.find_again(bytes, eos_hash);
        if spare.is_some() && !eos.is_some_and(in_use) {
            std::mem::swap(&mut eos, &mut spare);
        }
        let bos = self.find(bytes, hash(BOS_MARKER.as_bytes()));
        Numbering::new(self.ids(), [bos, eos, spare])
            .ok_or_else(|| damaged("its markers have no ids"))
    }
}

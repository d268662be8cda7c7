//! The compact layout: sorted rows of bit-packed records, each a word and two codes for weights.
//!
//! Where rows end is stored apart, in blocks of 64: a base, and 64 offsets from it in as many bits
//! as the largest needs. A block is then that many 64-bit words long, so its width is implied by
//! where the next one begins.

mod quantize;
mod write;

use std::hint::select_unpredictable;

use serde::{Deserialize, Serialize};

pub(super) use self::write::write_level;
use super::{Context, Entry, Level, Row, mask, read};
use crate::engine::id::Id;
use crate::engine::runtime::memory::prefetch;
use crate::engine::trie::search::{Probe, narrow};
use crate::float::Float;

const BLOCK: usize = 64;

/// Bits for the codes of a probability and of a back-off weight.
const UNIGRAM_BITS: [u8; 2] = [12, 12];
const NGRAM_BITS: [u8; 2] = [8, 7];

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct CompactLevel {
    slots: u32,
    word_bits: u8,
    prob_bits: u8,
    backoff_bits: u8,
    records: usize,
    probs: usize,
    backoffs: usize,
    offsets: usize,
    blocks: usize,
}

impl CompactLevel {
    pub(super) fn fits(&self, image_len: usize) -> bool {
        self.word_bits <= 31
            && (1..=12).contains(&self.prob_bits)
            && self.backoff_bits <= 12
            && [self.records, self.probs, self.backoffs, self.offsets, self.blocks]
                .iter()
                .all(|&at| at <= image_len)
            && self.bit(self.slots) / 8 <= (image_len - self.records) as u64
    }

    #[inline(always)]
    fn bit(&self, slot: u32) -> u64 {
        u64::from(slot) * u64::from(self.word_bits + self.prob_bits + self.backoff_bits)
    }

    #[inline(always)]
    fn record(&self, image: &[u8], slot: u32) -> u64 {
        read_bits(image, self.records, self.bit(slot))
    }

    #[inline(always)]
    fn word_at(&self, image: &[u8], slot: u32) -> Id {
        (self.record(image, slot) & mask(self.word_bits)) as Id
    }

    #[inline(always)]
    fn prefetch_record(&self, image: &[u8], slot: u32) {
        prefetch(image, self.records.wrapping_add((self.bit(slot) / 8) as usize));
    }

    #[inline(always)]
    fn block_at(&self, slot: u32) -> usize {
        self.blocks.wrapping_add(slot as usize / BLOCK * 8)
    }

    /// The base of the block of `slot`, the width of its offsets, and the bit where that of
    /// `slot` begins.
    #[inline(always)]
    fn block(&self, image: &[u8], slot: u32) -> (u32, u8, u64) {
        let [base, word, _, next_word]: [u32; 4] = read(image, self.block_at(slot));
        let width = next_word.wrapping_sub(word) as u8;
        (base, width, u64::from(word) * 64 + u64::from(slot) % BLOCK as u64 * u64::from(width))
    }
}

/// At least 57 bits, from `bit` of the section at byte `section`.
#[inline(always)]
fn read_bits(image: &[u8], section: usize, bit: u64) -> u64 {
    read::<u64>(image, section.wrapping_add((bit / 8) as usize)) >> (bit % 8)
}

#[inline(always)]
fn decode<F: Float>(image: &[u8], codebook: usize, code: u64) -> F {
    read(image, codebook.wrapping_add(code as usize * size_of::<F>()))
}

impl<F: Float> Level<F> for CompactLevel {
    #[inline(always)]
    fn slots(&self) -> u32 {
        self.slots
    }

    #[inline(always)]
    fn word(&self, image: &[u8], slot: u32) -> Id {
        self.word_at(image, slot)
    }

    #[inline(always)]
    fn entry(&self, image: &[u8], slot: u32) -> Entry<F> {
        let (base, width, bit) = self.block(image, slot);
        let offset = |bit| (read_bits(image, self.offsets, bit) & mask(width)) as u32;
        let before = offset(bit.saturating_sub(width.into()));
        let start = select_unpredictable((slot as usize).is_multiple_of(BLOCK), 0, before);
        let row = Row { start: base.wrapping_add(start), len: offset(bit).saturating_sub(start) };
        let codes = self.record(image, slot) >> self.word_bits;
        let ln_backoff =
            decode(image, self.backoffs, codes >> self.prob_bits & mask(self.backoff_bits));
        let ln_prob = decode(image, self.probs, codes & mask(self.prob_bits));
        Entry { slot, ln_prob, context: Context { row, ln_backoff } }
    }

    #[inline(always)]
    fn held(&self, image: &[u8], held: u32) -> Context<F> {
        held.checked_sub(1).map_or_else(Context::default, |slot| self.entry(image, slot).context)
    }

    #[inline(always)]
    fn begin(&self, row: Row, word: Id) -> Probe {
        Probe { start: row.start, len: row.len, word, position: 0 }
    }

    #[inline(always)]
    fn prefetch(&self, image: &[u8], probe: &Probe) {
        self.prefetch_record(image, probe.middle());
        prefetch(image, self.block_at(probe.middle()));
    }

    #[inline(always)]
    fn narrow(&self, image: &[u8], probe: &mut Probe) -> bool {
        if probe.len <= 1 {
            return false;
        }
        // Both places where the search may look next, and the offsets if it is nearly there.
        let middle = probe.middle();
        let quarter = probe.len / 4;
        self.prefetch_record(image, middle.wrapping_sub(quarter));
        self.prefetch_record(image, middle.wrapping_add(quarter));
        prefetch(image, self.block_at(select_unpredictable(probe.len <= BLOCK as u32, middle, 0)));
        probe.halve(self.word_at(image, middle));
        true
    }

    #[inline(always)]
    fn narrow_all(&self, image: &[u8], probes: &mut [Probe]) {
        narrow(probes, |slot| self.word_at(image, slot), |slot| self.prefetch_record(image, slot));
        if self.backoff_bits > 0 {
            probes.iter().for_each(|probe| prefetch(image, self.block_at(probe.start)));
            for probe in probes {
                prefetch(
                    image,
                    self.offsets.wrapping_add((self.block(image, probe.start).2 / 8) as usize),
                );
            }
        }
    }

    #[inline(always)]
    fn finish(&self, image: &[u8], probe: &Probe) -> (bool, Entry<F>) {
        (
            (probe.len > 0) & (self.word_at(image, probe.start) == probe.word),
            self.entry(image, probe.start),
        )
    }

    #[inline(always)]
    fn prefetch_slot(&self, image: &[u8], slot: u32) {
        self.prefetch_record(image, slot);
        prefetch(image, self.block_at(slot));
    }
}

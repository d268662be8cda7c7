//! The compact layout: sorted rows of bit-packed records, each a word and two codes for weights.
//! An n-gram's slot is its index in the trie.
//!
//! Where rows end is stored apart, in groups of 64: a base, and 64 offsets from it in as many bits
//! as the largest needs. A group is then that many `u64`s long, so its header needs only the
//! base and its first `u64`, and the next header implies its width.

mod quantize;
pub(super) mod write;

use std::hint::select_unpredictable;

use super::bits::{mask, read, read_bits};
use super::level::{Context, ContextSlot, Entry, PackedLevel, SearchedLevel, SlotRange};
use crate::engine::id::Id;
use crate::engine::runtime::memory::prefetch;
use crate::engine::trie::search::{Probe, narrow};
use crate::float::Float;

const ROWS_PER_HEADER: usize = 64;

/// Bits for the codes of a probability and of a back-off weight.
const UNIGRAM_BITS: [u8; 2] = [12, 12];
const NGRAM_BITS: [u8; 2] = [8, 7];

/// The widths of a record's fields, lowest first, and the byte at which each section starts.
#[derive(Clone, Copy, Default)]
pub(crate) struct CompactLevel {
    pub(crate) slots: u32,
    pub(crate) word_bits: u8,
    pub(crate) prob_bits: u8,
    pub(crate) backoff_bits: u8,
    pub(crate) records: usize,
    /// The weight that each code stands for.
    pub(crate) probs: usize,
    pub(crate) backoffs: usize,
    pub(crate) offsets: usize,
    /// The headers of the groups.
    pub(crate) blocks: usize,
}

/// Where the end of one row is stored.
struct RowEnd {
    base: u32,
    /// The place and width of its offset from the base.
    bit: u64,
    width: u8,
}

impl CompactLevel {
    pub(super) fn fits(&self, table_len: usize) -> bool {
        self.word_bits <= 31
            && (1..=12).contains(&self.prob_bits)
            && self.backoff_bits <= 12
            && [self.records, self.probs, self.backoffs, self.offsets, self.blocks]
                .iter()
                .all(|&at| at <= table_len)
            && self.bit(self.slots) / 8 <= (table_len - self.records) as u64
    }

    #[inline(always)]
    fn record_bits(&self) -> u8 {
        self.word_bits + self.prob_bits + self.backoff_bits
    }

    #[inline(always)]
    fn bit(&self, slot: u32) -> u64 {
        u64::from(slot) * u64::from(self.record_bits())
    }

    #[inline(always)]
    fn record(&self, bytes: &[u8], slot: u32) -> u64 {
        read_bits(bytes, self.records, self.bit(slot))
    }

    #[inline(always)]
    fn word_at(&self, bytes: &[u8], slot: u32) -> Id {
        (self.record(bytes, slot) & mask(self.word_bits)) as Id
    }

    #[inline(always)]
    fn prefetch_record(&self, bytes: &[u8], slot: u32) {
        prefetch(bytes, self.records.wrapping_add((self.bit(slot) / 8) as usize));
    }

    #[inline(always)]
    fn header_at(&self, slot: u32) -> usize {
        self.blocks.wrapping_add(slot as usize / ROWS_PER_HEADER * 8)
    }

    #[inline(always)]
    fn row_end(&self, bytes: &[u8], slot: u32) -> RowEnd {
        let [base, first_u64, _, next_u64]: [u32; 4] = read(bytes, self.header_at(slot));
        let width = next_u64.wrapping_sub(first_u64) as u8;
        let bit =
            u64::from(first_u64) * 64 + u64::from(slot) % ROWS_PER_HEADER as u64 * u64::from(width);
        RowEnd { base, bit, width }
    }
}

#[inline(always)]
fn decode<F: Float>(bytes: &[u8], codebook: usize, code: u64) -> F {
    read(bytes, codebook.wrapping_add(code as usize * size_of::<F>()))
}

impl<F: Float> SearchedLevel<F> for CompactLevel {
    #[inline(always)]
    fn slots(&self) -> u32 {
        self.slots
    }

    #[inline(always)]
    fn entry(&self, bytes: &[u8], slot: u32) -> Entry<F> {
        let RowEnd { base, bit, width } = self.row_end(bytes, slot);
        let offset = |bit| (read_bits(bytes, self.offsets, bit) & mask(width)) as u32;
        // A row starts where the one before it ends, or at the base if it is the first of its group.
        let before = offset(bit.saturating_sub(width.into()));
        let start =
            select_unpredictable((slot as usize).is_multiple_of(ROWS_PER_HEADER), 0, before);
        let row =
            SlotRange { start: base.wrapping_add(start), len: offset(bit).saturating_sub(start) };
        let codes = self.record(bytes, slot) >> self.word_bits;
        let ln_backoff =
            decode(bytes, self.backoffs, codes >> self.prob_bits & mask(self.backoff_bits));
        let ln_prob = decode(bytes, self.probs, codes & mask(self.prob_bits));
        Entry { slot, ln_prob, context: Context { row, ln_backoff } }
    }

    #[inline(always)]
    fn begin(&self, _: &[u8], row: SlotRange, word: Id) -> Probe {
        Probe { start: row.start, len: row.len, word, position: 0 }
    }

    #[inline(always)]
    fn prefetch(&self, bytes: &[u8], probe: &Probe) {
        self.prefetch_record(bytes, probe.middle());
        prefetch(bytes, self.header_at(probe.middle()));
    }

    #[inline(always)]
    fn narrow_all(&self, bytes: &[u8], probes: &mut [Probe]) {
        narrow(probes, |slot| self.word_at(bytes, slot), |slot| self.prefetch_record(bytes, slot));
        if self.backoff_bits > 0 {
            probes.iter().for_each(|probe| prefetch(bytes, self.header_at(probe.start)));
            for probe in probes {
                let bit = self.row_end(bytes, probe.start).bit;
                prefetch(bytes, self.offsets.wrapping_add((bit / 8) as usize));
            }
        }
    }

    #[inline(always)]
    fn locate(&self, bytes: &[u8], probe: &Probe) -> (bool, u32) {
        let found = (probe.len > 0) & (self.word_at(bytes, probe.start) == probe.word);
        (found, probe.start)
    }

    #[inline(always)]
    fn prefetch_slot(&self, bytes: &[u8], slot: u32) {
        self.prefetch_record(bytes, slot);
        prefetch(bytes, self.header_at(slot));
    }
}

impl<F: Float> PackedLevel<F> for CompactLevel {
    #[inline(always)]
    fn word(&self, bytes: &[u8], slot: u32) -> Id {
        self.word_at(bytes, slot)
    }

    #[inline(always)]
    fn context_at(&self, bytes: &[u8], slot: ContextSlot) -> Context<F> {
        slot.get().map_or_else(Context::default, |slot| self.entry(bytes, slot).context)
    }

    #[inline(always)]
    fn narrow(&self, bytes: &[u8], probe: &mut Probe) -> bool {
        if probe.len <= 1 {
            return false;
        }
        // Both places where the search may look next, and the offsets if it is nearly there.
        let middle = probe.middle();
        let quarter = probe.len / 4;
        self.prefetch_record(bytes, middle.wrapping_sub(quarter));
        self.prefetch_record(bytes, middle.wrapping_add(quarter));
        prefetch(
            bytes,
            self.header_at(select_unpredictable(probe.len <= ROWS_PER_HEADER as u32, middle, 0)),
        );
        probe.halve(self.word_at(bytes, middle));
        true
    }
}

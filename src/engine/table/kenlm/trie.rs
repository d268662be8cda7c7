//! KenLM's trie layout: sorted rows of bit-packed records.
//!
//! A record has the n-gram's first word, its weights, and the slot in the next level where its row
//! starts. The row ends where that of the next record starts.

use std::hint::select_unpredictable;
use std::sync::Arc;

use super::numbering::Numbering;
use super::{SIGN, natural};
use crate::engine::id::Id;
use crate::engine::runtime::memory::prefetch;
use crate::engine::table::bits::{mask, read, read_bits};
use crate::engine::table::level::{Context, Entry, SearchedLevel, SlotRange};
use crate::engine::trie::search::{Probe, narrow};
use crate::float::Float;

/// Some bits of a record.
#[derive(Clone, Copy, Default)]
pub(crate) struct Field {
    pub(crate) start: u8,
    pub(crate) bits: u8,
}

impl Field {
    /// The field of `bits` that follows this one.
    pub(crate) fn then(self, bits: u8) -> Self {
        Self { start: self.start + self.bits, bits }
    }
}

/// A float, a negative one without its sign, or the index of one.
#[derive(Clone, Copy, Default)]
pub(crate) struct WeightField {
    pub(crate) field: Field,
    /// The byte at which the floats start, if the field is an index.
    pub(crate) codebook: Option<usize>,
}

/// Where pointers are compressed, a record has only the low bits of its row's start. For each value
/// of the high bits, an array of `u64` has the first slot whose row starts at or after it.
#[derive(Clone)]
pub(crate) struct HighBits {
    at: usize,
    len: u32,
    /// The value for each multiple of 2 to the `shift`. Searching the whole array instead would
    /// double the time of a look-up.
    guesses: Arc<[u32]>,
    shift: u32,
}

impl HighBits {
    /// For the array of `len` from byte `at`, in a level of `slots`.
    pub(crate) fn new(bytes: &[u8], at: usize, len: u32, slots: u32) -> Self {
        let shift = (slots / len.max(1)).max(1).ilog2();
        let array = Self { at, len, guesses: Arc::new([]), shift };
        let mut value = 0;
        let guess = |multiple: u64| {
            while value + 1 < len && array.first_slot(bytes, value + 1) <= multiple << shift {
                value += 1;
            }
            value
        };
        Self { guesses: (0..u64::from(slots >> shift) + 2).map(guess).collect(), ..array }
    }

    #[inline(always)]
    fn first_slot(&self, bytes: &[u8], value: u32) -> u64 {
        read(bytes, self.at.wrapping_add(value as usize * size_of::<u64>()))
    }

    #[inline(always)]
    fn of(&self, bytes: &[u8], slot: u64) -> u32 {
        let nearby =
            self.guesses.get((slot >> self.shift) as usize..).and_then(<[u32]>::first_chunk);
        let &[mut value, most] = nearby.unwrap_or(&[0; 2]);
        let mut left = most - value + 1;
        while left > 1 {
            let middle = value + left / 2;
            value = select_unpredictable(self.first_slot(bytes, middle) <= slot, middle, value);
            left -= left / 2;
        }
        value
    }

    /// The high bits for `slot` and for the one after it, which nearly always has the same.
    #[inline(always)]
    fn of_pair(&self, bytes: &[u8], slot: u64) -> [u32; 2] {
        let first = self.of(bytes, slot);
        let is_same = first + 1 >= self.len || self.first_slot(bytes, first + 1) > slot + 1;
        [first, if is_same { first } else { self.of(bytes, slot + 1) }]
    }

    #[inline(always)]
    fn prefetch(&self, bytes: &[u8], slot: u32) {
        let guess = self.guesses.get((slot >> self.shift) as usize).copied().unwrap_or(0);
        prefetch(bytes, self.at.wrapping_add((guess as usize + 1) * size_of::<u64>()));
    }
}

#[derive(Clone)]
pub(crate) struct TrieLevel {
    pub(crate) slots: u32,
    pub(crate) slots_above: u32,
    /// The byte at which the records start.
    pub(crate) records: usize,
    pub(crate) record_bits: u8,
    pub(crate) word: Field,
    pub(crate) prob: WeightField,
    pub(crate) backoff: WeightField,
    pub(crate) row_start: Field,
    pub(crate) high_bits: Option<HighBits>,
    pub(crate) numbering: Numbering,
}

impl TrieLevel {
    #[inline(always)]
    fn field(&self, bytes: &[u8], slot: u64, field: Field) -> u64 {
        let bit = slot * u64::from(self.record_bits) + u64::from(field.start);
        read_bits(bytes, self.records, bit) & mask(field.bits)
    }

    #[inline(always)]
    pub(super) fn word_at(&self, bytes: &[u8], slot: u32) -> u32 {
        self.field(bytes, slot.into(), self.word) as u32
    }

    #[inline(always)]
    fn weight<F: Float>(&self, bytes: &[u8], slot: u32, weight: WeightField) -> F {
        let value = self.field(bytes, slot.into(), weight.field) as u32;
        natural(match weight.codebook {
            Some(at) => read(bytes, at.wrapping_add(value as usize * size_of::<f32>())),
            None if weight.field.bits == 31 => value | SIGN,
            None => value,
        })
    }

    #[inline(always)]
    fn row(&self, bytes: &[u8], slot: u32) -> SlotRange {
        let slot = u64::from(slot);
        let pointer = |slot, high: u32| {
            let whole =
                u64::from(high) << self.row_start.bits | self.field(bytes, slot, self.row_start);
            whole.min(self.slots_above.into()) as u32
        };
        let [high, next_high] =
            self.high_bits.as_ref().map_or([0; 2], |high| high.of_pair(bytes, slot));
        let start = pointer(slot, high);
        SlotRange { start, len: pointer(slot + 1, next_high).saturating_sub(start) }
    }

    #[inline(always)]
    fn byte_of(&self, slot: u32) -> usize {
        self.records.wrapping_add((u64::from(slot) * u64::from(self.record_bits) / 8) as usize)
    }
}

impl<F: Float> SearchedLevel<F> for TrieLevel {
    const IS_REVERSED: bool = true;

    #[inline(always)]
    fn slots(&self) -> u32 {
        self.slots
    }

    #[inline(always)]
    fn stored_id(&self, id: Id) -> Id {
        self.numbering.stored(id)
    }

    #[inline(always)]
    fn entry(&self, bytes: &[u8], slot: u32) -> Entry<F> {
        let ln_backoff = self.weight(bytes, slot, self.backoff);
        let context = Context { row: self.row(bytes, slot), ln_backoff };
        Entry { slot, ln_prob: self.weight(bytes, slot, self.prob), context }
    }

    #[inline(always)]
    fn begin(&self, _: &[u8], row: SlotRange, word: Id) -> Probe {
        Probe { start: row.start, len: row.len, word, position: 0 }
    }

    #[inline(always)]
    fn narrow_all(&self, bytes: &[u8], probes: &mut [Probe]) {
        narrow(
            probes,
            |slot| self.word_at(bytes, slot),
            |slot| prefetch(bytes, self.byte_of(slot)),
        );
        for probe in probes {
            SearchedLevel::<F>::prefetch_slot(self, bytes, probe.start);
            if let Some(high_bits) = &self.high_bits {
                high_bits.prefetch(bytes, probe.start);
            }
        }
    }

    #[inline(always)]
    fn locate(&self, bytes: &[u8], probe: &Probe) -> (bool, u32) {
        let found = (probe.len > 0) & (self.word_at(bytes, probe.start) == probe.word);
        (found, probe.start)
    }

    #[inline(always)]
    fn prefetch(&self, _: &[u8], _: &Probe) {}

    /// An entry reaches to the end of the next record.
    #[inline(always)]
    fn prefetch_slot(&self, bytes: &[u8], slot: u32) {
        prefetch(bytes, self.byte_of(slot));
        prefetch(bytes, self.byte_of(slot.wrapping_add(2)));
    }
}

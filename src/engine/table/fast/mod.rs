//! The fast layout: a record of a fixed size in each slot, and each large row hashed.
//!
//! ```text
//! word | overflow flag | row's size class | row's start | to a byte | ln_prob | ln_backoff
//! bits:  1               8
//! ```
//!
//! The row is that of the n-gram's successors, in the next level. The highest level has no row and
//! no back-off weight, and an empty slot is all zeros. [`hashing`] says which slot a word is in.

mod hashing;
pub(super) mod write;

use std::hint::select_unpredictable;
use std::marker::PhantomData;

use self::hashing::{CAPACITY, WINDOW, first_in_window, home};
use super::bits::{mask, read};
use super::level::{Context, ContextSlot, Entry, PackedLevel, SearchedLevel, SlotRange};
use crate::engine::id::{BOS, Id};
use crate::engine::runtime::memory::prefetch;
use crate::engine::trie::search::Probe;
use crate::float::Float;

/// Bytes that can be read from the start of any record, enough for a window of the largest. A table
/// ends in this many zeros.
pub(super) const REACH: usize = 128;

const CLASS_BITS: u8 = 8;

/// No record is this long, and no record's bit fields are half as long.
const RECORD_BOUND: usize = REACH / WINDOW as usize;

/// Where a level lies, and how wide its fields are.
#[derive(Clone, Copy)]
pub(crate) struct FastShape {
    /// The byte at which its records start.
    pub(crate) at: usize,
    pub(crate) slots: u32,
    pub(crate) word_bits: u8,
    pub(crate) start_bits: u8,
}

/// A [`FastShape`] that has been checked, with what follows from it.
#[derive(Clone, Copy)]
pub(super) struct FastLevel<F> {
    at: usize,
    slots: u32,
    word_bits: u8,
    word_mask: u32,
    start_mask: u32,
    field_bytes: usize,
    record_bytes: usize,
    precision: PhantomData<F>,
}

/// The bytes from `at` on, or the zeros that end the table.
#[inline(always)]
fn bytes_from(bytes: &[u8], at: usize) -> &[u8; REACH] {
    let last = bytes.len().checked_sub(REACH).expect("a table ends in padding");
    bytes[at.min(last)..].first_chunk().expect("there is room")
}

/// `value`, which is below `bound`. The compiler then knows that too, and drops the bounds checks
/// on reads from [`bytes_from`].
#[inline(always)]
fn known_below(bound: usize, value: usize) -> usize {
    debug_assert!(value < bound);
    value % bound
}

impl<F: Float> FastLevel<F> {
    /// `None` unless the level fits in a table of `table_len` bytes.
    pub(super) fn new(shape: &FastShape, is_top: bool, table_len: usize) -> Option<Self> {
        let &FastShape { at, slots, word_bits, start_bits } = shape;
        if word_bits > 31 || start_bits > 32 {
            return None;
        }
        let row_bits = if is_top { 0 } else { CLASS_BITS + start_bits };
        let field_bytes = usize::from(word_bits + 1 + row_bits).div_ceil(8);
        let record_bytes = field_bytes + size_of::<F>() * if is_top { 1 } else { 2 };
        let end = (slots as usize).checked_mul(record_bytes)?.checked_add(at)?;
        (end <= table_len.checked_sub(REACH)?).then_some(Self {
            at,
            slots,
            word_bits,
            word_mask: mask(word_bits) as u32,
            start_mask: mask(start_bits) as u32,
            field_bytes,
            record_bytes,
            precision: PhantomData,
        })
    }

    #[inline(always)]
    fn offset(&self, slot: u32) -> usize {
        self.at.wrapping_add((slot as usize).wrapping_mul(self.record_bytes))
    }

    /// The window that starts at `slot`.
    #[inline(always)]
    fn window<'a>(&self, bytes: &'a [u8], slot: u32) -> &'a [u8; REACH] {
        bytes_from(bytes, self.offset(slot))
    }

    /// The byte at which record number `place` of a window starts.
    #[inline(always)]
    fn start_of(&self, place: u32) -> usize {
        place as usize * known_below(RECORD_BOUND, self.record_bytes)
    }

    #[inline(always)]
    fn word_in(&self, window: &[u8; REACH], place: u32) -> Id {
        read::<u32>(window, self.start_of(place)) & self.word_mask
    }

    /// The first record of `window`, which is in `slot`.
    #[inline(always)]
    fn entry_in(&self, window: &[u8; REACH], slot: u32) -> Entry<F> {
        let row_bit = known_below(32, self.word_bits.into()) + 1;
        let row_fields = read::<u64>(window, row_bit / 8) >> (row_bit % 8);
        let row = SlotRange {
            start: (row_fields >> CLASS_BITS) as u32 & self.start_mask,
            len: CAPACITY[usize::from(row_fields as u8)],
        };
        let weights = known_below(RECORD_BOUND / 2, self.field_bytes);
        let ln_backoff = read(window, weights + size_of::<F>());
        Entry { slot, ln_prob: read(window, weights), context: Context { row, ln_backoff } }
    }

    /// Whether a search failed in a `window` whose home has overflowed.
    ///
    /// That is rare, but failure alone cannot be predicted. So the two are tested in one comparison,
    /// which the compiler cannot turn into two branches: no flag is above the mask of a success.
    #[inline(always)]
    fn must_look_further(&self, window: &[u8; REACH], found: bool) -> bool {
        let overflow_flag = read::<u32>(window, 0) & (self.word_mask + 1);
        let all_ones_if_found = u32::from(found).wrapping_neg();
        overflow_flag > all_ones_if_found
    }

    /// The slot of a word that is outside its window. It takes a probe's fields, because a whole
    /// probe would be copied to the stack for every search.
    #[cold]
    #[inline(never)]
    fn find_overflowed(self, bytes: &[u8], start: u32, len: u32, word: Id) -> Option<u32> {
        let home = home(len, word);
        let row_start = start.wrapping_sub(home);
        let row_len = len.min(self.slots);
        for place in (home + WINDOW..row_len).chain(0..home.min(row_len)) {
            let slot = row_start.wrapping_add(place);
            match self.word(bytes, slot) {
                BOS => break,
                found if found == word => return Some(slot),
                _ => {}
            }
        }
        None
    }
}

/// A probe's `start` is the word's home, and its `len` is that of the whole row.
impl<F: Float> SearchedLevel<F> for FastLevel<F> {
    #[inline(always)]
    fn slots(&self) -> u32 {
        self.slots
    }

    #[inline(always)]
    fn entry(&self, bytes: &[u8], slot: u32) -> Entry<F> {
        self.entry_in(self.window(bytes, slot), slot)
    }

    #[inline(always)]
    fn begin(&self, _: &[u8], row: SlotRange, word: Id) -> Probe {
        Probe {
            start: row.start.wrapping_add(home(row.len, word)),
            len: row.len,
            word,
            position: 0,
        }
    }

    #[inline(always)]
    fn narrow_all(&self, _: &[u8], _: &mut [Probe]) {}

    #[inline(always)]
    fn locate(&self, bytes: &[u8], probe: &Probe) -> (bool, u32) {
        let window = self.window(bytes, probe.start);
        let place = first_in_window(|place| self.word_in(window, place) == probe.word);
        // The window of a short row reaches into the next.
        let found = place < probe.len;
        if self.must_look_further(window, found)
            && let Some(further) = self.find_overflowed(bytes, probe.start, probe.len, probe.word)
        {
            return (true, further);
        }
        (found, probe.start.wrapping_add(place % WINDOW))
    }

    #[inline(always)]
    fn prefetch(&self, bytes: &[u8], probe: &Probe) {
        // A window can touch two cache lines, or three with `f64` weights.
        let start = self.offset(probe.start);
        prefetch(bytes, start);
        if size_of::<F>() == 8 {
            prefetch(bytes, start.wrapping_add(2 * self.record_bytes));
        }
        prefetch(bytes, start.wrapping_add(WINDOW as usize * self.record_bytes - 1));
    }

    #[inline(always)]
    fn prefetch_slot(&self, bytes: &[u8], slot: u32) {
        prefetch(bytes, self.offset(slot));
    }
}

impl<F: Float> PackedLevel<F> for FastLevel<F> {
    #[inline(always)]
    fn word(&self, bytes: &[u8], slot: u32) -> Id {
        self.word_in(self.window(bytes, slot), 0)
    }

    #[inline(always)]
    fn context_at(&self, bytes: &[u8], slot: ContextSlot) -> Context<F> {
        // The zeros that end the table read as the default context, which saves a branch.
        let offset = self.offset(slot.get().unwrap_or(0));
        let at = select_unpredictable(slot == ContextSlot::NONE, usize::MAX, offset);
        self.entry_in(bytes_from(bytes, at), 0).context
    }

    #[inline(always)]
    fn narrow(&self, _: &[u8], _: &mut Probe) -> bool {
        false
    }
}

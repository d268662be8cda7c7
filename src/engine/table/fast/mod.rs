//! The fast layout: fixed-size records, with each large row a small hash table of its own.
//!
//! A record is a bit field (word, *spilled* flag, then the size class and start of the row of its
//! successors) followed by its weights. A word is looked for in a window of four slots, without
//! branching. The rare word that did not fit its window is further on, and the window's first
//! slot is flagged to say so.

mod write;

use std::hint::select_unpredictable;
use std::marker::PhantomData;

use serde::{Deserialize, Serialize};

pub(super) use self::write::{slots_in, write_level};
use super::{Context, Entry, Level, Row, mask, read};
use crate::engine::id::{BOS, Id};
use crate::engine::runtime::memory::prefetch;
use crate::engine::trie::search::Probe;
use crate::float::Float;

const WINDOW: u32 = 4;

/// Bytes that can be read from the start of any record, enough for a window of the largest.
pub(super) const REACH: usize = 128;

/// The slots in a row of each size class: exact up to 16, then eight steps to each doubling.
const CAPACITY: [u32; 256] = {
    let mut capacities = [u32::MAX; 256];
    let mut class = 0;
    while class < 240 {
        capacities[class] =
            if class < 8 { class as u32 } else { (8 + class as u32 % 8) << (class / 8 - 1) };
        class += 1;
    }
    capacities
};

/// The size class for a row of `len` entries. Hashed rows are at most four fifths full.
#[inline]
fn class_for(len: usize) -> usize {
    let wanted = len + if len > WINDOW as usize { len.div_ceil(4) } else { 0 };
    let shift = (wanted | 8).ilog2() as usize - 3;
    (8 * shift + ((wanted + (1 << shift) - 1) >> shift)).min(255)
}

/// The first slot of the window for `word`, within a row of `capacity`.
#[inline(always)]
fn home(capacity: u32, word: Id) -> u32 {
    let hash = word.wrapping_mul(0x9e37_79b1);
    ((u64::from(hash) * u64::from(capacity.saturating_sub(WINDOW - 1))) >> 32) as u32
}

/// The bytes from `at` on, or the table's last. Offsets into them are taken modulo a small number,
/// which changes none and lets the compiler drop their bounds checks.
#[inline(always)]
fn bytes_from(image: &[u8], at: usize) -> &[u8; REACH] {
    let last = image.len().checked_sub(REACH).expect("a table ends in padding");
    image[at.min(last)..].first_chunk().expect("there is room")
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct StoredFastLevel {
    at: usize,
    slots: u32,
    word_bits: u8,
    start_bits: u8,
}

#[derive(Clone, Copy)]
pub(super) struct FastLevel<F> {
    at: usize,
    slots: u32,
    word_bits: u8,
    word_mask: u32,
    start_mask: u32,
    /// Bytes before the weights.
    head: usize,
    stride: usize,
    precision: PhantomData<F>,
}

impl<F: Float> FastLevel<F> {
    pub(super) fn new(stored: &StoredFastLevel, top: bool, image_len: usize) -> Option<Self> {
        let &StoredFastLevel { at, slots, word_bits, start_bits } = stored;
        if word_bits > 31 || start_bits > 32 {
            return None;
        }
        let head = usize::from(word_bits + 1 + if top { 0 } else { 8 + start_bits }).div_ceil(8);
        let stride = head + size_of::<F>() * if top { 1 } else { 2 };
        let word_mask = mask(word_bits) as u32;
        let start_mask = mask(start_bits) as u32;
        let fits = (slots as usize).checked_mul(stride)?.checked_add(at)?
            <= image_len.checked_sub(REACH)?;
        fits.then_some(Self {
            at,
            slots,
            word_bits,
            word_mask,
            start_mask,
            head,
            stride,
            precision: PhantomData,
        })
    }

    #[inline(always)]
    fn offset(&self, slot: u32) -> usize {
        self.at.wrapping_add((slot as usize).wrapping_mul(self.stride))
    }

    #[inline(always)]
    fn record<'a>(&self, image: &'a [u8], slot: u32) -> &'a [u8; REACH] {
        bytes_from(image, self.offset(slot))
    }

    /// The entry that starts at byte `at` of `bytes`.
    #[inline(always)]
    fn entry_in(&self, bytes: &[u8; REACH], at: usize, slot: u32) -> Entry<F> {
        let skip = self.word_bits % 32 + 1;
        let weights = at + self.head % 16;
        let field = read::<u64>(bytes, at + usize::from(skip / 8)) >> (skip % 8);
        let row = Row {
            start: (field >> 8) as u32 & self.start_mask,
            len: CAPACITY[field as u8 as usize],
        };
        let context = Context { row, ln_backoff: read(bytes, weights + size_of::<F>()) };
        Entry { slot, ln_prob: read(bytes, weights), context }
    }

    #[cold]
    #[inline(never)]
    fn find_spilled(self, image: &[u8], probe: Probe) -> Option<u32> {
        let home = home(probe.len, probe.word);
        let len = probe.len.min(self.slots);
        let start = probe.start.wrapping_sub(home);
        let slots = (home + WINDOW..len).chain(0..home.min(len)).map(|at| start.wrapping_add(at));
        let mut candidates =
            slots.map(|slot| (slot, self.word(image, slot))).take_while(|&(_, w)| w != BOS);
        candidates.find(|&(_, found)| found == probe.word).map(|(slot, _)| slot)
    }

    /// Writes one record, overwriting some bytes after it.
    #[inline(always)]
    fn write(&self, out: &mut [u8], field: u128, weights: [F; 2]) {
        let out: &mut [u8; 32] = out.first_chunk_mut().expect("the buffer is padded");
        out[..16].copy_from_slice(&field.to_le_bytes());
        out[self.head % 16..][..size_of_val(&weights)]
            .copy_from_slice(bytemuck::bytes_of(&weights));
    }
}

impl<F: Float> Level<F> for FastLevel<F> {
    #[inline(always)]
    fn slots(&self) -> u32 {
        self.slots
    }

    #[inline(always)]
    fn word(&self, image: &[u8], slot: u32) -> Id {
        read::<u32>(self.record(image, slot), 0) & self.word_mask
    }

    #[inline(always)]
    fn entry(&self, image: &[u8], slot: u32) -> Entry<F> {
        self.entry_in(self.record(image, slot), 0, slot)
    }

    #[inline(always)]
    fn held(&self, image: &[u8], held: u32) -> Context<F> {
        // Past the end lie the zeros that end the table.
        let at = select_unpredictable(held > 0, self.offset(held.wrapping_sub(1)), usize::MAX);
        self.entry_in(bytes_from(image, at), 0, 0).context
    }

    #[inline(always)]
    fn begin(&self, row: Row, word: Id) -> Probe {
        Probe {
            start: row.start.wrapping_add(home(row.len, word)),
            len: row.len,
            word,
            position: 0,
        }
    }

    #[inline(always)]
    fn prefetch(&self, image: &[u8], probe: &Probe) {
        prefetch(image, self.offset(probe.start));
        if size_of::<F>() == 8 {
            prefetch(image, self.offset(probe.start).wrapping_add(2 * self.stride));
        }
        prefetch(image, self.offset(probe.start).wrapping_add(WINDOW as usize * self.stride - 1));
    }

    #[inline(always)]
    fn narrow(&self, _: &[u8], _: &mut Probe) -> bool {
        false
    }

    #[inline(always)]
    fn narrow_all(&self, _: &[u8], _: &mut [Probe]) {}

    #[inline(always)]
    fn finish(&self, image: &[u8], probe: &Probe) -> (bool, Entry<F>) {
        let mut window = self.record(image, probe.start);
        let stride = self.stride % 32;
        let mut at = u32::MAX;
        for candidate in (0..WINDOW).rev() {
            let word = read::<u32>(window, candidate as usize * stride) & self.word_mask;
            at = select_unpredictable(word == probe.word, candidate, at);
        }
        let mut found = at < probe.len;
        let mut slot = probe.start.wrapping_add(at);
        let spilled = read::<u32>(window, 0) & (self.word_mask + 1);
        // One rare branch, rather than a first on `found`, which cannot be predicted.
        if spilled > u32::from(found).wrapping_neg()
            && let Some(further) = self.find_spilled(image, *probe)
        {
            found = true;
            slot = further;
            window = self.record(image, further);
            at = 0;
        }
        (found, self.entry_in(window, (at % WINDOW) as usize * stride, slot))
    }

    #[inline(always)]
    fn prefetch_slot(&self, image: &[u8], slot: u32) {
        prefetch(image, self.offset(slot));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_gets_the_smallest_class_that_leaves_a_fifth_free() {
        for len in (0..5000).chain([1 << 20, (1 << 31) - 1]) {
            let class = class_for(len);
            let wanted = if len > 4 { len + len.div_ceil(4) } else { len };
            assert!(CAPACITY[class] as usize >= wanted, "{len}");
            assert!(class == 0 || (CAPACITY[class - 1] as usize) < wanted, "{len}");
        }
    }
}

//! The fast layout: fixed-size records, with each large row a small hash table of its own.
//!
//! A record is a bit field (word, *spilled* flag, then the size class and start of the row of its
//! successors) followed by its weights. A word is looked for in a window of four slots, without
//! branching. The rare word that did not fit its window is further on, and the window's first
//! slot is flagged to say so.

use std::hint::select_unpredictable;
use std::marker::PhantomData;

use serde::{Deserialize, Serialize};

use super::pack::{Columns, Image};
use super::{Context, Entry, Level, Row, bits_for, mask, read};
use crate::error::Result;
use crate::float::Float;
use crate::runtime::column::ColumnBuilder;
use crate::runtime::memory::prefetch;
use crate::runtime::pipeline::each;
use crate::trie::search::Probe;
use crate::trie::{self, MAX_NGRAMS, too_many};
use crate::vocabulary::token::{BOS, Id};

const WINDOW: u32 = 4;

/// Bytes that can be read from the start of any record, enough for a window of the largest.
pub(super) const REACH: usize = 128;

/// The slots in a row of each size class: exact up to 16, then eight steps to each doubling.
const CAPACITY: [u32; 256] = {
    let (mut capacities, mut class) = ([u32::MAX; 256], 0);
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
        let (word_mask, start_mask) = (mask(word_bits) as u32, mask(start_bits) as u32);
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
        let (skip, weights) = (self.word_bits % 32 + 1, at + self.head % 16);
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
        let (home, len) = (home(probe.len, probe.word), probe.len.min(self.slots));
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
        let (mut window, stride) = (self.record(image, probe.start), self.stride % 32);
        let mut at = u32::MAX;
        for candidate in (0..WINDOW).rev() {
            let word = read::<u32>(window, candidate as usize * stride) & self.word_mask;
            at = select_unpredictable(word == probe.word, candidate, at);
        }
        let (mut found, mut slot) = (at < probe.len, probe.start.wrapping_add(at));
        let spilled = read::<u32>(window, 0) & (self.word_mask + 1);
        // One rare branch, rather than a first on `found`, which cannot be predicted.
        if spilled > u32::from(found).wrapping_neg() {
            if let Some(further) = self.find_spilled(image, *probe) {
                (found, slot, window, at) = (true, further, self.record(image, further), 0);
            }
        }
        (found, self.entry_in(window, (at % WINDOW) as usize * stride, slot))
    }

    #[inline(always)]
    fn prefetch_slot(&self, image: &[u8], slot: u32) {
        prefetch(image, self.offset(slot));
    }
}

/// The slots that `rows` of `level` take.
pub(super) fn slots_in(level: &trie::Level, rows: std::ops::Range<usize>) -> usize {
    level.rows(rows).map(|row| CAPACITY[class_for(row.len())] as usize).sum()
}

#[derive(Default)]
struct Job {
    /// For each slot, its entry counted from 1, or 0; and the [`SPILLED`] flag.
    slots: Vec<u32>,
    waiting: Vec<u32>,
    /// For each entry, the size class and start of its row.
    rows: Vec<u64>,
    bytes: Vec<u8>,
    len: usize,
    /// For each entry, its slot.
    places: Vec<u32>,
}

const SPILLED: u32 = 1 << 31;

impl Job {
    /// Gives slots to `row`, a range of `words`.
    #[inline]
    fn place(&mut self, words: &[Id], row: std::ops::Range<usize>) {
        let (capacity, first) = (CAPACITY[class_for(row.len())], self.slots.len());
        self.slots.resize(first + capacity as usize, 0);
        let slots = &mut self.slots[first..];
        // Low ids, which tend to be the frequent words, come first and so rarely spill.
        for entry in row {
            let window = &mut slots[home(capacity, words[entry]) as usize..][..WINDOW as usize];
            let free = (0..WINDOW as usize)
                .rev()
                .fold(usize::MAX, |free, at| select_unpredictable(window[at] == 0, at, free));
            match window.get_mut(free) {
                Some(slot) => *slot = entry as u32 + 1,
                None => self.waiting.push(entry as u32),
            }
        }
        for entry in self.waiting.drain(..) {
            let home = home(capacity, words[entry as usize]) as usize;
            let free = (home..slots.len()).chain(0..home).find(|&at| slots[at] == 0);
            slots[free.expect("a row has more slots than entries")] = entry + 1;
            slots[home] |= SPILLED;
        }
    }
}

/// Writes one level. If `places` is given, it receives the slot of each n-gram.
pub(super) fn write_level<F: Float>(
    columns: &Columns<'_, F>,
    level: usize,
    image: &mut Image<'_>,
    mut places: Option<&mut ColumnBuilder<u32>>,
) -> Result<StoredFastLevel> {
    let (trie, workspace) = (columns.trie, &columns.trie.workspace);
    let (this, next) = (&trie.levels[level], trie.levels[..columns.order()].get(level + 1));
    let chunks = trie.chunks(level);
    // Where each chunk starts among the slots of this level and of the next.
    let mut firsts = vec![[0, 0]];
    each(
        "Packing",
        &chunks,
        |chunk, slots: &mut [usize; 2]| {
            slots[0] = if level == 0 { this.len() } else { slots_in(this, chunk.rows.clone()) };
            slots[1] = next.map_or(0, |next| slots_in(next, chunk.entries.clone()));
            workspace.passed(4 * (chunk.rows.len() + chunk.entries.len()));
            Ok(())
        },
        |chunk, slots| {
            firsts.push([0, 1].map(|at| firsts[chunk.number][at] + slots[at]));
            Ok(())
        },
    )?;
    let [slots, next_slots] = firsts[chunks.len()];
    if slots.max(next_slots) > MAX_NGRAMS {
        return Err(too_many(level + usize::from(next_slots > slots)));
    }
    let word_bits = if level == 0 { 0 } else { bits_for(trie.levels[0].len() - 1) };
    let stored = StoredFastLevel {
        at: image.align()?,
        slots: slots as u32,
        word_bits,
        start_bits: bits_for(next_slots),
    };
    let packed =
        FastLevel::<F>::new(&stored, next.is_none(), usize::MAX).ok_or_else(|| too_many(level))?;
    let wants_places = places.is_some();
    each(
        "Packing",
        &chunks,
        |chunk, job: &mut Job| {
            let [first_slot, mut start] = firsts[chunk.number];
            let words = &this.words[chunk.entries.clone()];
            job.slots.clear();
            let mut placed = 0;
            for row in
                this.rows(chunk.rows.clone()).filter(|row| level > 0 && row.len() > WINDOW as usize)
            {
                job.slots.extend(placed + 1..row.start as u32 + 1);
                placed = row.end as u32;
                job.place(words, row);
            }
            job.slots.extend(placed + 1..words.len() as u32 + 1);

            job.rows.clear();
            job.rows.extend(
                next.into_iter().flat_map(|next| next.rows(chunk.entries.clone())).map(|row| {
                    let class = class_for(row.len());
                    let field = (start as u64) << 8 | class as u64;
                    start += CAPACITY[class] as usize;
                    field
                }),
            );
            job.len = job.slots.len() * packed.stride;
            job.bytes.resize(job.bytes.len().max(job.len + 32), 0);
            let ln_probs = &columns.ln_probs[level][chunk.entries.clone()];
            let ln_backoffs =
                columns.ln_backoffs.get(level).map_or(&[][..], |all| &all[chunk.entries.clone()]);
            for (at, &slot) in job.slots.iter().enumerate() {
                let (entry, used) = ((slot & !SPILLED).saturating_sub(1) as usize, slot != 0);
                let flags = job.rows.get(entry).map_or(0, |row| row << 1) | u64::from(slot >> 31);
                let field = u128::from(flags) << (word_bits % 32)
                    | u128::from(words[entry] & packed.word_mask);
                let weights =
                    [ln_probs[entry], ln_backoffs.get(entry).copied().unwrap_or_default()];
                let (field, weights) =
                    select_unpredictable(used, (field, weights), (0, [F::zero(); 2]));
                packed.write(&mut job.bytes[at * packed.stride..], field, weights);
            }
            if wants_places {
                job.places.resize(words.len(), 0);
                for (at, slot) in job.slots.iter().enumerate().filter(|(_, slot)| **slot != 0) {
                    job.places[(slot & !SPILLED) as usize - 1] = (first_slot + at) as u32;
                }
            }
            workspace.passed(20 * words.len());
            Ok(())
        },
        |_, job| {
            places.iter_mut().try_for_each(|places| places.push(&job.places))?;
            image.put(&job.bytes[..job.len])
        },
    )?;
    Ok(stored)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_gets_the_smallest_class_that_leaves_a_fifth_free() {
        for len in (0..5000).chain([1 << 20, (1 << 31) - 1]) {
            let (class, wanted) =
                (class_for(len), if len > 4 { len + len.div_ceil(4) } else { len });
            assert!(CAPACITY[class] as usize >= wanted, "{len}");
            assert!(class == 0 || (CAPACITY[class - 1] as usize) < wanted, "{len}");
        }
    }
}

//! Writing the fast layout.

use super::{CAPACITY, FastLevel, StoredFastLevel, WINDOW, class_for, home};
use crate::engine::id::Id;
use crate::engine::runtime::column::ColumnBuilder;
use crate::engine::table::bits_for;
use crate::engine::table::pack::{Columns, Image};
use crate::engine::trie::{self, MAX_NGRAMS, too_many};
use crate::error::Result;
use crate::float::Float;
use std::hint::select_unpredictable;

/// The slots that `rows` of `level` take.
pub(in crate::engine::table) fn slots_in(
    level: &trie::Level,
    rows: std::ops::Range<usize>,
) -> usize {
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
        let capacity = CAPACITY[class_for(row.len())];
        let first = self.slots.len();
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
pub(in crate::engine::table) fn write_level<F: Float>(
    columns: &Columns<'_, F>,
    level: usize,
    image: &mut Image<'_>,
    mut places: Option<&mut ColumnBuilder<u32>>,
) -> Result<StoredFastLevel> {
    let trie = columns.trie;
    let workspace = &columns.trie.workspace;
    let this = &trie.levels[level];
    let next = trie.levels[..columns.order()].get(level + 1);
    let chunks = trie.chunks(level)?;
    // Where each chunk starts among the slots of this level and of the next.
    let mut firsts = vec![[0, 0]];
    workspace.each(
        "Packing",
        &chunks,
        |chunk, slots: &mut [usize; 2]| {
            slots[0] = if level == 0 { this.len() } else { slots_in(this, chunk.rows.clone()) };
            slots[1] = next.map_or(0, |next| slots_in(next, chunk.entries.clone()));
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
    workspace.each(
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
                let entry = (slot & !SPILLED).saturating_sub(1) as usize;
                let used = slot != 0;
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
            Ok(())
        },
        |_, job| {
            places.iter_mut().try_for_each(|places| places.push(&job.places))?;
            image.put(&job.bytes[..job.len])
        },
    )?;
    Ok(stored)
}

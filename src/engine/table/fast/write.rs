//! Writing the fast layout.

use std::hint::select_unpredictable;
use std::ops::Range;

use super::hashing::{CAPACITY, Placement, class_for};
use super::{CLASS_BITS, FastLevel, FastShape, RECORD_BOUND, known_below};
use crate::engine::id::Id;
use crate::engine::runtime::column::ColumnBuilder;
use crate::engine::runtime::workspace::Workspace;
use crate::engine::table::bits::bits_for;
use crate::engine::table::writer::{Columns, TableWriter};
use crate::engine::trie::{Chunk, Level, MAX_NGRAMS, too_many};
use crate::error::Result;
use crate::float::Float;

/// The slots that `rows` of `level` take.
pub(in crate::engine::table) fn slots_in(level: &Level, rows: Range<usize>) -> usize {
    level.rows(rows).map(|row| CAPACITY[class_for(row.len())] as usize).sum()
}

/// A number of slots in the level being written, and in the one above it.
#[derive(Clone, Copy, Default)]
struct SlotCounts {
    this: usize,
    above: usize,
}

/// One chunk on its way to bytes.
#[derive(Default)]
struct PackingBuffers {
    placement: Placement,
    /// For each entry, the start and size class of its row, as a record has them.
    row_fields: Vec<u64>,
    /// The records, and some padding.
    bytes: Vec<u8>,
    /// For each entry, its slot.
    slots: Vec<u32>,
}

/// Writes one level. If `slots` is given, it receives the slot of each n-gram.
pub(in crate::engine::table) fn write_level<F: Float>(
    columns: &Columns<'_, F>,
    level: usize,
    writer: &mut TableWriter<'_>,
    mut slots: Option<&mut ColumnBuilder<u32>>,
) -> Result<FastShape> {
    let trie = columns.trie;
    let this = &trie.levels[level];
    let above = trie.levels[..columns.order()].get(level + 1);
    let chunks = trie.chunks(level)?;
    // Unigrams are not hashed: the slot is the id.
    let hashed = (level > 0).then_some(this);
    let firsts = slots_before(&trie.workspace, &chunks, hashed, above)?;
    let total = firsts[chunks.len()];
    if total.this.max(total.above) > MAX_NGRAMS {
        return Err(too_many(level + usize::from(total.above > total.this)));
    }
    let shape = FastShape {
        at: writer.align()?,
        slots: total.this as u32,
        word_bits: if level == 0 { 0 } else { bits_for(trie.levels[0].len() - 1) },
        start_bits: bits_for(total.above),
    };
    let packed =
        FastLevel::<F>::new(&shape, above.is_none(), usize::MAX).ok_or_else(|| too_many(level))?;
    let wants_slots = slots.is_some();
    trie.workspace.each(
        "Packing",
        &chunks,
        |chunk, buffers: &mut PackingBuffers| {
            let first = firsts[chunk.number];
            let entries = || chunk.entries.clone();
            let words = &this.words[entries()];
            buffers.placement.fill(words, this.rows(chunk.rows.clone()).filter(|_| level > 0));
            buffers.row_fields.clear();
            if let Some(above) = above {
                buffers.describe_rows(above.rows(entries()), first.above);
            }
            let ln_backoffs = columns.ln_backoffs.get(level).map_or(&[][..], |all| &all[entries()]);
            buffers.write_records(&packed, words, &columns.ln_probs[level][entries()], ln_backoffs);
            if wants_slots {
                buffers.list_slots(words.len(), first.this);
            }
            Ok(())
        },
        |chunk, buffers| {
            let len = buffers.placement.slots.len();
            debug_assert_eq!(firsts[chunk.number].this + len, firsts[chunk.number + 1].this);
            if let Some(slots) = &mut slots {
                slots.push(&buffers.slots)?;
            }
            writer.put(&buffers.bytes[..len * packed.record_bytes])
        },
    )?;
    Ok(shape)
}

/// The slots taken before each chunk, and then by all, so that chunks can be packed side by side.
fn slots_before(
    workspace: &Workspace,
    chunks: &[Chunk],
    hashed: Option<&Level>,
    above: Option<&Level>,
) -> Result<Vec<SlotCounts>> {
    let mut total = SlotCounts::default();
    let mut firsts = vec![total];
    workspace.each(
        "Packing",
        chunks,
        |chunk, own: &mut SlotCounts| {
            own.this =
                hashed.map_or(chunk.entries.len(), |this| slots_in(this, chunk.rows.clone()));
            own.above = above.map_or(0, |above| slots_in(above, chunk.entries.clone()));
            Ok(())
        },
        |_, own| {
            total.this += own.this;
            total.above += own.above;
            firsts.push(total);
            Ok(())
        },
    )?;
    Ok(firsts)
}

impl PackingBuffers {
    /// Notes the `rows` of the entries' successors, of which the first begins at slot `start`.
    #[inline]
    fn describe_rows(&mut self, rows: impl Iterator<Item = Range<usize>>, mut start: usize) {
        self.row_fields.extend(rows.map(|row| {
            let class = class_for(row.len());
            let fields = (start as u64) << CLASS_BITS | class as u64;
            start += CAPACITY[class] as usize;
            fields
        }));
    }

    #[inline]
    fn write_records<F: Float>(
        &mut self,
        level: &FastLevel<F>,
        words: &[Id],
        ln_probs: &[F],
        ln_backoffs: &[F],
    ) {
        let padded_len = self.placement.slots.len() * level.record_bytes + RECORD_BOUND;
        self.bytes.resize(self.bytes.len().max(padded_len), 0);
        for (slot, occupant) in self.placement.slots.iter().enumerate() {
            // Empty slots come at random, so one is worked out as entry 0 and then zeroed.
            let entry = occupant.entry().unwrap_or(0);
            let row_fields = self.row_fields.get(entry).copied().unwrap_or(0);
            let after_word = row_fields << 1 | u64::from(occupant.has_overflowed());
            let fields = u128::from(after_word) << known_below(32, level.word_bits.into())
                | u128::from(words[entry] & level.word_mask);
            let weights = [ln_probs[entry], ln_backoffs.get(entry).copied().unwrap_or_default()];
            let is_used = occupant.entry().is_some();
            let (fields, weights) =
                select_unpredictable(is_used, (fields, weights), (0, [F::zero(); 2]));

            // Both copies have a fixed width. What runs over is replaced by the next.
            let record = &mut self.bytes[slot * level.record_bytes..][..RECORD_BOUND];
            record[..size_of_val(&fields)].copy_from_slice(&fields.to_le_bytes());
            record[known_below(RECORD_BOUND / 2, level.field_bytes)..][..size_of_val(&weights)]
                .copy_from_slice(bytemuck::bytes_of(&weights));
        }
    }

    fn list_slots(&mut self, entries: usize, first_slot: usize) {
        self.slots.resize(entries, 0);
        for (slot, occupant) in (first_slot..).zip(&self.placement.slots) {
            if let Some(entry) = occupant.entry() {
                self.slots[entry] = slot as u32;
            }
        }
    }
}

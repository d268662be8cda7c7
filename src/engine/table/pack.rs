//! Packing sorted columns into a table's bytes, front to back.

use super::shape::{Layout, LevelShapes, Shape, linked_levels};
use super::writer::{Columns, TableWriter};
use super::{compact, fast};
use crate::engine::runtime::column::{Column, ColumnBuilder};
use crate::engine::runtime::join::Join;
use crate::engine::trie::Trie;
use crate::error::Result;
use crate::float::Float;

/// Gives `out` the bytes of the table, piece by piece.
pub(crate) fn pack<F: Float>(
    columns: &Columns<'_, F>,
    layout: Layout,
    out: &mut (dyn FnMut(&[u8]) -> Result<()> + Send),
) -> Result<Shape> {
    debug_assert_eq!(columns.ln_backoffs.len() + 1, columns.order());
    let mut writer = TableWriter::new(out);
    let shape = match layout {
        Layout::Fast => pack_fast(columns, &mut writer)?,
        Layout::Compact => pack_compact(columns, &mut writer)?,
    };
    writer.section(&[0; fast::REACH])?;
    Ok(shape)
}

fn ngram_counts<F: Float>(columns: &Columns<'_, F>) -> Vec<usize> {
    columns.ln_probs.iter().map(|level| level.len()).collect()
}

/// In this layout an n-gram's slot is its index in the trie, so the trie's links serve as they are.
fn pack_compact<F: Float>(columns: &Columns<'_, F>, writer: &mut TableWriter<'_>) -> Result<Shape> {
    let trie = columns.trie;
    let mut levels = Vec::new();
    let mut bos_slots = Vec::new();
    let mut links = Vec::new();
    for level in 0..columns.order() {
        levels.push(compact::write::write_level(columns, level, writer)?);
        bos_slots.push(trie.starting_with_bos(level) as u32);
        if linked_levels(columns.order()).contains(&level) {
            links.push(writer.align()?);
            let suffixes = trie.suffixes(level)?;
            trie.workspace.in_turn(trie.chunks(level)?, |chunk| {
                writer.put(bytemuck::cast_slice(&suffixes[chunk.entries]))
            })?;
        }
    }
    Ok(Shape {
        ngrams: ngram_counts(columns),
        levels: LevelShapes::Compact(levels),
        bos_slots,
        links,
    })
}

fn pack_fast<F: Float>(columns: &Columns<'_, F>, writer: &mut TableWriter<'_>) -> Result<Shape> {
    let trie = columns.trie;
    let linked = linked_levels(columns.order());
    let mut levels = Vec::new();
    let mut bos_slots = vec![1];
    let mut links = Vec::new();
    let mut slots_below = None;
    for level in 0..columns.order() {
        // Hashing moves the n-grams, so links need the slots of both of their ends.
        let has_link_ends = linked.contains(&level) || linked.contains(&(level + 1));
        let mut slots =
            has_link_ends.then(|| ColumnBuilder::new(&trie.workspace, trie.levels[level].len()));
        levels.push(fast::write::write_level(columns, level, writer, slots.as_mut())?);
        let slots = slots.map(ColumnBuilder::finish).transpose()?;
        if level > 0 {
            let bos_rows = 0..trie.starting_with_bos(level - 1);
            bos_slots.push(fast::write::slots_in(&trie.levels[level], bos_rows) as u32);
        }
        if linked.contains(&level)
            && let Some((slots, slots_below)) = slots.as_ref().zip(slots_below.as_ref())
        {
            links.push(writer.align()?);
            write_hashed_links(trie, level, slots, slots_below, writer)?;
        }
        slots_below = slots;
    }
    Ok(Shape { ngrams: ngram_counts(columns), levels: LevelShapes::Fast(levels), bos_slots, links })
}

/// Writes, for each slot of `level`, the slot of its suffix. `slots` has the slot of each n-gram
/// of this level, and `slots_below` that of each one below.
fn write_hashed_links(
    trie: &Trie,
    level: usize,
    slots: &Column<u32>,
    slots_below: &Column<u32>,
    writer: &mut TableWriter<'_>,
) -> Result<()> {
    let suffixes = trie.suffixes(level)?;
    let chunks = trie.chunks(level)?;
    let ask =
        |chunk: usize, out: &mut Vec<u32>| out.extend(&suffixes[chunks[chunk].entries.clone()]);
    let slots_below = Join::new(&trie.workspace, &slots_below, chunks.len(), ask)?;
    let mut links = Vec::new();
    let mut first_slot = 0;
    trie.workspace.each(
        "Packing",
        &chunks,
        |chunk, targets: &mut Vec<u32>| {
            slots_below.answer(chunk.number, &suffixes[chunk.entries.clone()], targets);
            Ok(())
        },
        |chunk, targets| {
            links.clear();
            links.resize(fast::write::slots_in(&trie.levels[level], chunk.rows.clone()), 0u32);
            for (&slot, &target) in slots[chunk.entries.clone()].iter().zip(&*targets) {
                links[slot as usize - first_slot] = target;
            }
            first_slot += links.len();
            writer.put(bytemuck::cast_slice(&links))
        },
    )
}

//! Packing sorted columns into a table's bytes, front to back.

use super::state::linked_levels;
use super::{Layout, Shape, StoredLevels, compact, fast};
use crate::engine::runtime::column::{Column, ColumnBuilder};
use crate::engine::runtime::join::Join;
use crate::engine::trie::Trie;
use crate::error::Result;
use crate::float::Float;

/// What is packed.
pub(crate) struct Columns<'a, F> {
    pub(crate) trie: &'a Trie,
    pub(crate) ln_probs: &'a [Column<F>],
    pub(crate) ln_backoffs: &'a [Column<F>],
}

impl<F> Columns<'_, F> {
    pub(super) fn order(&self) -> usize {
        self.ln_probs.len()
    }
}

/// Receives the bytes.
pub(super) struct Image<'a> {
    out: &'a mut (dyn FnMut(&[u8]) -> Result<()> + Send),
    len: usize,
}

impl Image<'_> {
    pub(super) fn put(&mut self, bytes: &[u8]) -> Result<()> {
        self.len += bytes.len();
        (self.out)(bytes)
    }

    /// Pads to a multiple of 8, and returns the length.
    pub(super) fn align(&mut self) -> Result<usize> {
        self.put(&[0; 8][..self.len.next_multiple_of(8) - self.len])?;
        Ok(self.len)
    }

    /// Writes `bytes` at the next multiple of 8, and returns where.
    pub(super) fn section(&mut self, bytes: &[u8]) -> Result<usize> {
        let at = self.align()?;
        self.put(bytes)?;
        Ok(at)
    }
}

pub(crate) fn pack<F: Float>(
    columns: &Columns<'_, F>,
    layout: Layout,
    out: &mut (dyn FnMut(&[u8]) -> Result<()> + Send),
) -> Result<Shape> {
    let trie = columns.trie;
    let order = columns.order();
    let image = &mut Image { out, len: 0 };
    let linked = linked_levels(order);
    let mut fast_levels = Vec::new();
    let mut compact_levels = Vec::new();
    let mut links = Vec::new();
    let mut bos_slots = vec![1];
    let mut places_below = None;
    for level in 0..order {
        let mut places = None;
        match layout {
            Layout::Fast => {
                let needed = linked.contains(&level) || linked.contains(&(level + 1));
                let mut builder =
                    needed.then(|| ColumnBuilder::new(&trie.workspace, trie.levels[level].len()));
                fast_levels.push(fast::write_level(columns, level, image, builder.as_mut())?);
                places = builder.map(ColumnBuilder::finish).transpose()?;
            }
            Layout::Compact => compact_levels.push(compact::write_level(columns, level, image)?),
        }
        if level > 0 {
            bos_slots.push(match layout {
                Layout::Fast => {
                    fast::slots_in(&trie.levels[level], 0..trie.starting_with_bos(level - 1))
                }
                Layout::Compact => trie.starting_with_bos(level),
            } as u32);
        }
        if linked.contains(&level) {
            links.push(image.align()?);
            write_links(trie, level, places.as_ref().zip(places_below.as_ref()), image)?;
        }
        places_below = places;
    }
    image.section(&[0; fast::REACH])?;
    let levels = match layout {
        Layout::Fast => StoredLevels::Fast(fast_levels),
        Layout::Compact => StoredLevels::Compact(compact_levels),
    };
    Ok(Shape {
        ngrams: columns.ln_probs.iter().map(|level| level.len()).collect(),
        levels,
        bos_slots,
        links,
    })
}

/// Writes, for each slot of `level`, the slot of its suffix. `places` has the slot of each n-gram
/// of this level and of the one below, unless slots are in sorted order.
fn write_links(
    trie: &Trie,
    level: usize,
    places: Option<(&Column<u32>, &Column<u32>)>,
    image: &mut Image<'_>,
) -> Result<()> {
    let suffixes = trie.suffixes(level)?;
    let chunks = trie.chunks(level)?;
    let Some((places, below)) = places else {
        return trie.workspace.in_turn(chunks, |chunk| {
            image.put(bytemuck::cast_slice(&suffixes[chunk.entries.clone()]))
        });
    };
    let ask =
        |chunk: usize, out: &mut Vec<u32>| out.extend(&suffixes[chunks[chunk].entries.clone()]);
    let below = Join::new(&trie.workspace, &below, chunks.len(), ask)?;
    let mut links = Vec::new();
    let mut first_slot = 0;
    trie.workspace.each(
        "Packing",
        &chunks,
        |chunk, targets: &mut Vec<u32>| {
            below.answer(chunk.number, &suffixes[chunk.entries.clone()], targets);
            Ok(())
        },
        |chunk, targets| {
            links.clear();
            links.resize(fast::slots_in(&trie.levels[level], chunk.rows.clone()), 0u32);
            for (&place, &target) in places[chunk.entries.clone()].iter().zip(&*targets) {
                links[place as usize - first_slot] = target;
            }
            first_slot += links.len();
            image.put(bytemuck::cast_slice(&links))
        },
    )
}

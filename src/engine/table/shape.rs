//! Where things are in a table's bytes.

use std::ops::Range;

use serde::Serialize;

use super::compact::CompactLevel;
use super::fast::FastShape;

/// How a model's table is laid out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Layout {
    /// Exact weights, and large rows hashed: about 14 bytes per n-gram.
    #[default]
    Fast,
    /// Quantised weights, packed ids and offsets, and sorted rows: about 5 bytes per n-gram.
    Compact,
}

/// Contexts that a state holds itself. Files depend on it, through [`linked_levels`].
pub(super) const INLINE: usize = 7;

/// The levels whose n-grams need a stored link to their suffix.
pub(super) fn linked_levels(order: usize) -> Range<usize> {
    INLINE..order.saturating_sub(1)
}

/// All that is needed, beside its bytes, to query a table. Each list has an item for each level,
/// except `links`.
#[derive(Clone)]
pub(crate) struct Shape {
    pub(crate) ngrams: Vec<usize>,
    pub(crate) levels: LevelShapes,
    /// How many slots hold n-grams that start with BOS. They come first.
    pub(crate) bos_slots: Vec<u32>,
    /// For each of the [`linked_levels`], the byte where its suffix links start: a `u32` a slot.
    pub(crate) links: Vec<usize>,
}

#[derive(Clone)]
pub(crate) enum LevelShapes {
    Fast(Vec<FastShape>),
    Compact(Vec<CompactLevel>),
}

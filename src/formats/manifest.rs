//! The manifest of a model file, field for field as its JSON has it.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::vocabulary::StoredVocabulary;
use crate::engine::table::compact::CompactLevel;
use crate::engine::table::fast::FastShape;
use crate::engine::table::shape::{LevelShapes, Shape};
use crate::estimate::Origin;

#[derive(Serialize, Deserialize)]
pub(super) struct Manifest {
    pub(super) precision: usize,
    pub(super) origin: StoredOrigin,
    pub(super) vocabulary: StoredVocabulary,
    pub(super) table: Range<usize>,
    pub(super) shape: StoredShape,
}

#[derive(Serialize, Deserialize)]
pub(super) struct StoredOrigin {
    method: String,
    notices: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    discounts: Vec<Vec<f64>>,
    #[serde(rename = "partial")]
    seen_contexts_only: bool,
}

#[derive(Serialize, Deserialize)]
pub(super) struct StoredShape {
    ngrams: Vec<usize>,
    levels: StoredLevels,
    bos_slots: Vec<u32>,
    links: Vec<usize>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum StoredLevels {
    Fast(Vec<StoredFastLevel>),
    Compact(Vec<StoredCompactLevel>),
}

#[derive(Serialize, Deserialize)]
struct StoredFastLevel {
    at: usize,
    slots: u32,
    word_bits: u8,
    start_bits: u8,
}

#[derive(Serialize, Deserialize)]
struct StoredCompactLevel {
    slots: u32,
    word_bits: u8,
    prob_bits: u8,
    backoff_bits: u8,
    records: usize,
    probs: usize,
    backoffs: usize,
    offsets: usize,
    blocks: usize,
}

/// Conversions both ways between a stored struct and the one in use, by these fields. If the two
/// come to differ, this fails to compile, where a derive would have changed the file.
macro_rules! mirror {
    ($stored:ident, $used:ident: $($field:ident),*) => {
        mirror!($stored => $used: $($field),*);
        mirror!($used => $stored: $($field),*);
    };
    ($from:ident => $to:ident: $($field:ident),*) => {
        impl From<$from> for $to {
            fn from($from { $($field),* }: $from) -> Self {
                Self { $($field: $field.into()),* }
            }
        }
    };
}

mirror!(StoredOrigin, Origin: method, notices, discounts, seen_contexts_only);
mirror!(StoredShape, Shape: ngrams, levels, bos_slots, links);
mirror!(StoredFastLevel, FastShape: at, slots, word_bits, start_bits);
mirror!(StoredCompactLevel, CompactLevel:
    slots, word_bits, prob_bits, backoff_bits, records, probs, backoffs, offsets, blocks);

fn convert_all<A, B: From<A>>(items: Vec<A>) -> Vec<B> {
    items.into_iter().map(B::from).collect()
}

impl From<StoredLevels> for LevelShapes {
    fn from(levels: StoredLevels) -> Self {
        match levels {
            StoredLevels::Fast(levels) => Self::Fast(convert_all(levels)),
            StoredLevels::Compact(levels) => Self::Compact(convert_all(levels)),
        }
    }
}

impl From<LevelShapes> for StoredLevels {
    fn from(levels: LevelShapes) -> Self {
        match levels {
            LevelShapes::Fast(levels) => Self::Fast(convert_all(levels)),
            LevelShapes::Compact(levels) => Self::Compact(convert_all(levels)),
        }
    }
}

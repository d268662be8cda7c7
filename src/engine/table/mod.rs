//! A model's n-grams packed into one block of bytes, and the queries on it.
//!
//! The bytes are the same in memory and in a file. They are never trusted: every read is checked
//! and every loop is bounded, so damage gives wrong numbers at worst. Two layouts implement
//! [`PackedLevel`], and all query code is written once against that trait.

mod batch;
mod beam;
pub(crate) mod bits;
pub(crate) mod compact;
pub(crate) mod context_rows;
pub(crate) mod fast;
pub(crate) mod kenlm;
mod level;
pub(crate) mod pack;
pub(crate) mod score;
mod searches;
pub(crate) mod shape;
pub(crate) mod state;
mod step;
#[cfg(test)]
mod tests;
pub(crate) mod writer;

use std::ops::Range;
use std::sync::{Arc, RwLock};

use foldhash::HashMap;

use self::compact::CompactLevel;
use self::fast::FastLevel;
use self::level::{Context, ContextSlot, PackedLevel, SearchedLevel, SlotRange};
use self::score::Prediction;
use self::shape::{Layout, LevelShapes, Shape, linked_levels};
use crate::engine::id::Id;
use crate::engine::runtime::column::Column;
use crate::engine::trie::MAX_ORDER;
use crate::engine::trie::union::Mergeable;
use crate::float::Float;

/// Identifies a row within its table: its level and first slot.
pub(crate) type RowKey = (usize, u32);

/// # Invariants
/// [`Table::new`] checks that `shape` has every level and lies within `bytes`, which is all that
/// queries need to be safe. For right answers, the table must also hold the prefix and the suffix
/// of each of its n-grams, and no n-gram may have BOS after its first word.
pub(crate) struct Table<F> {
    pub(crate) bytes: Column<u8>,
    pub(crate) shape: Shape,
    levels: Levels<F>,
    /// Whether only full contexts that were seen have a distribution, as under MLE.
    seen_contexts_only: bool,
    /// The large rows that have been asked for, in rank order.
    rankings: RwLock<HashMap<RowKey, Arc<[Prediction<F>]>>>,
}

enum Levels<F> {
    Fast(Vec<FastLevel<F>>),
    Compact(Vec<CompactLevel>),
}

/// A table whose layout is known at compile time.
struct View<'a, L> {
    bytes: &'a [u8],
    levels: &'a [L],
    /// See [`Shape`] for these two.
    bos_slots: &'a [u32],
    links: &'a [usize],
    seen_contexts_only: bool,
}

impl<L> View<'_, L> {
    /// Whether the context in `slot`, whose successors are `row`, was seen and is *full*: as long
    /// as the order allows, or reaching back to BOS.
    #[inline]
    fn is_full(&self, level: usize, slot: ContextSlot, row: SlotRange) -> bool {
        let is_longest = level + 2 == self.levels.len();
        let starts_with_bos = || slot.get().is_some_and(|slot| slot < self.bos_slots[level]);
        row.len > 0 && (is_longest || starts_with_bos())
    }
}

/// Evaluates `$body` with `$view` bound to the table's [`View`]. It is a macro because a closure
/// cannot be generic.
macro_rules! with_view {
    ($table:expr, |$view:ident| $body:expr) => {
        match &$table.levels {
            $crate::engine::table::Levels::Fast(levels) => {
                let $view = $table.view(levels);
                $body
            }
            $crate::engine::table::Levels::Compact(levels) => {
                let $view = $table.view(levels);
                $body
            }
        }
    };
}
use with_view;

impl<F: Float> Table<F> {
    /// `None` if `shape` does not fit the bytes or the vocabulary.
    pub(crate) fn new(
        bytes: Column<u8>,
        shape: Shape,
        vocabulary_len: usize,
        seen_contexts_only: bool,
    ) -> Option<Self> {
        let order = shape.ngrams.len();
        let levels = match &shape.levels {
            LevelShapes::Fast(shapes) if shapes.len() == order => {
                let level = |(shape, n)| FastLevel::new(shape, n == order, bytes.len());
                Levels::Fast(shapes.iter().zip(1..).map(level).collect::<Option<_>>()?)
            }
            LevelShapes::Compact(levels)
                if levels.len() == order && levels.iter().all(|level| level.fits(bytes.len())) =>
            {
                Levels::Compact(levels.clone())
            }
            _ => return None,
        };
        let table = Self {
            bytes,
            shape,
            levels,
            seen_contexts_only: seen_contexts_only && order > 1,
            rankings: RwLock::default(),
        };
        let is_whole = (1..=MAX_ORDER).contains(&order)
            && table.shape.bos_slots.len() == order
            && table.shape.links.len() == linked_levels(order).len()
            && table.slots(0) == vocabulary_len
            && (0..order).all(|level| table.shape.ngrams[level] <= table.slots(level));
        is_whole.then_some(table)
    }

    #[inline(always)]
    fn view<'a, L>(&'a self, levels: &'a [L]) -> View<'a, L> {
        View {
            bytes: &self.bytes,
            levels,
            bos_slots: &self.shape.bos_slots,
            links: &self.shape.links,
            seen_contexts_only: self.seen_contexts_only,
        }
    }

    pub(crate) fn order(&self) -> usize {
        self.shape.ngrams.len()
    }

    pub(crate) fn layout(&self) -> Layout {
        match self.levels {
            Levels::Fast(_) => Layout::Fast,
            Levels::Compact(_) => Layout::Compact,
        }
    }

    /// The log probability and log back-off weight in a slot.
    #[inline]
    pub(crate) fn weights(&self, level: usize, slot: u32) -> [F; 2] {
        [self.ln_prob(level, slot), self.ln_backoff(level, slot)]
    }

    /// Zero in the highest level.
    #[inline]
    pub(crate) fn ln_backoff(&self, level: usize, slot: u32) -> F {
        if level + 1 == self.order() {
            return F::zero();
        }
        with_view!(self, |view| view.levels[level].entry(view.bytes, slot).context.ln_backoff)
    }

    #[inline]
    pub(crate) fn ln_prob(&self, level: usize, slot: u32) -> F {
        with_view!(self, |view| view.levels[level].entry(view.bytes, slot).ln_prob)
    }

    #[inline]
    fn context(&self, level: usize, slot: u32) -> Context<F> {
        with_view!(self, |view| view.levels[level].entry(view.bytes, slot).context)
    }

    /// The log probability of `word` in `row`.
    #[inline]
    fn find(&self, level: usize, row: SlotRange, word: Id) -> Option<F> {
        with_view!(self, |view| find_in(&view.levels[level], view.bytes, row, word))
    }

    /// The slots of `row`, cut to those that exist.
    #[inline]
    fn slots_of(&self, level: usize, row: SlotRange) -> Range<usize> {
        let end = (row.start as usize + row.len as usize).min(self.slots(level));
        (row.start as usize).min(end)..end
    }
}

/// One search, from beginning to end.
#[inline]
fn find_in<F>(level: &impl PackedLevel<F>, bytes: &[u8], row: SlotRange, word: Id) -> Option<F> {
    let mut probe = level.begin(bytes, row, word);
    while level.narrow(bytes, &mut probe) {}
    let (found, entry) = level.finish(bytes, &probe);
    found.then_some(entry.ln_prob)
}

impl<F: Float> Mergeable for Table<F> {
    #[inline]
    fn slots(&self, level: usize) -> usize {
        with_view!(self, |view| view.levels.get(level).map_or(0, SearchedLevel::<F>::slots))
            as usize
    }

    #[inline]
    fn row(&self, level: usize, parent: u32) -> Range<usize> {
        self.slots_of(level, self.context(level - 1, parent).row)
    }

    #[inline]
    fn word(&self, level: usize, slot: usize) -> Id {
        let slot = slot as u32;
        with_view!(self, |view| PackedLevel::<F>::word(&view.levels[level], view.bytes, slot))
    }
}

//! A model's n-grams packed into one block of bytes, and the queries on it.
//!
//! The bytes are the same in memory and in a file. They are never trusted: every read is checked
//! and every loop is bounded, so damage gives wrong numbers at worst. Two layouts implement
//! [`Level`], and all query code is written once against that trait.

mod batch;
mod compact;
pub(crate) mod context_rows;
mod fast;
pub(crate) mod pack;
pub(crate) mod state;
mod step;

use std::ops::Range;

use serde::{Deserialize, Serialize};

use self::compact::CompactLevel;
use self::context_rows::Rankings;
use self::fast::{FastLevel, StoredFastLevel};
use crate::engine::id::Id;
use crate::engine::runtime::column::Column;
use crate::engine::trie::MAX_ORDER;
use crate::engine::trie::search::Probe;
use crate::engine::trie::union::Rows;
use crate::float::Float;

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

/// The slots of a level that hold the successors of one context.
#[derive(Clone, Copy, Default)]
pub(crate) struct Row {
    start: u32,
    len: u32,
}

/// An n-gram in its role as a context.
#[derive(Clone, Copy, Default)]
pub(crate) struct Context<F> {
    row: Row,
    pub(crate) ln_backoff: F,
}

/// What is stored of an n-gram. It is inlined away, so only the parts that are used are read.
#[derive(Clone, Copy)]
pub(crate) struct Entry<F> {
    slot: u32,
    ln_prob: F,
    /// Meaningless in the highest level.
    context: Context<F>,
}

/// The n-grams of one length. In level 0 the slot is the id.
pub(crate) trait Level<F>: Copy {
    fn slots(&self) -> u32;
    /// BOS if the slot is empty. Not for level 0.
    fn word(&self, image: &[u8], slot: u32) -> Id;
    fn entry(&self, image: &[u8], slot: u32) -> Entry<F>;
    /// Begins the search for `word`, which is not BOS.
    fn begin(&self, row: Row, word: Id) -> Probe;
    /// Starts loading what a search will read first.
    fn prefetch(&self, image: &[u8], probe: &Probe);
    /// Takes one search a step nearer its end, unless it is ready for [`Self::finish`].
    fn narrow(&self, image: &[u8], probe: &mut Probe) -> bool;
    /// Makes many searches ready, in step so that their cache misses overlap.
    fn narrow_all(&self, image: &[u8], probes: &mut [Probe]);
    /// Ends a search: whether it found its word, and an entry, which is then that of the word.
    fn finish(&self, image: &[u8], probe: &Probe) -> (bool, Entry<F>);
    fn prefetch_slot(&self, image: &[u8], slot: u32);

    /// The context that a state holds as `held`: its slot plus one, or zero for none.
    fn held(&self, image: &[u8], held: u32) -> Context<F>;
}

/// Where things are in the bytes.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Shape {
    pub(crate) ngrams: Vec<usize>,
    levels: StoredLevels,
    /// For each level, how many slots hold n-grams that start with BOS. They come first.
    bos_slots: Vec<u32>,
    /// For each level that needs them, where its suffix links start. See [`state`].
    links: Vec<usize>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum StoredLevels {
    Fast(Vec<StoredFastLevel>),
    Compact(Vec<CompactLevel>),
}

enum Levels<F> {
    Fast(Vec<FastLevel<F>>),
    Compact(Vec<CompactLevel>),
}

pub(crate) struct Table<F> {
    pub(crate) image: Column<u8>,
    pub(crate) shape: Shape,
    levels: Levels<F>,
    /// Whether only full contexts that were seen have a distribution.
    partial: bool,
    rankings: Rankings<F>,
}

/// A table whose layout is known at compile time.
struct View<'a, L> {
    image: &'a [u8],
    levels: &'a [L],
    shape: &'a Shape,
    partial: bool,
}

impl<L> View<'_, L> {
    /// Whether the context in `slot`, whose successors are `row`, is a full one that was seen.
    #[inline]
    fn is_full(&self, level: usize, slot: u32, row: Row) -> bool {
        row.len > 0 && (level + 2 == self.levels.len() || slot < self.shape.bos_slots[level])
    }
}

/// Evaluates `$body` with `$view` bound to the table's [`View`].
macro_rules! with_view {
    ($table:expr, |$view:ident| $body:expr) => {{
        let image = &$table.image[..];
        let shape = &$table.shape;
        let partial = $table.partial;
        match &$table.levels {
            $crate::engine::table::Levels::Fast(levels) => {
                let $view = $crate::engine::table::View { image, levels, shape, partial };
                $body
            }
            $crate::engine::table::Levels::Compact(levels) => {
                let $view = $crate::engine::table::View { image, levels, shape, partial };
                $body
            }
        }
    }};
}
use with_view;

impl<F: Float> Table<F> {
    /// `None` if `shape` does not fit the bytes or the vocabulary.
    pub(crate) fn new(
        image: Column<u8>,
        shape: Shape,
        vocabulary_len: usize,
        partial: bool,
    ) -> Option<Self> {
        let order = shape.ngrams.len();
        let levels = match &shape.levels {
            StoredLevels::Fast(levels) if levels.len() == order => {
                let checked =
                    levels.iter().zip(1..).map(|(l, n)| FastLevel::new(l, n == order, image.len()));
                Levels::Fast(checked.collect::<Option<_>>()?)
            }
            StoredLevels::Compact(levels) if levels.len() == order => levels
                .iter()
                .all(|level| level.fits(image.len()))
                .then(|| Levels::Compact(levels.clone()))?,
            _ => return None,
        };
        let table = Self {
            image,
            shape,
            levels,
            partial: partial && order > 1,
            rankings: Rankings::default(),
        };
        let whole = (1..=MAX_ORDER).contains(&order)
            && table.shape.bos_slots.len() == order
            && table.shape.links.len() == state::linked_levels(order).len()
            && table.slots(0) == vocabulary_len
            && (0..order).all(|level| table.shape.ngrams[level] <= table.slots(level));
        whole.then_some(table)
    }

    /// The usual kind of table, for which the compiler makes a copy of the code without the rest.
    #[inline(always)]
    fn usual(&self) -> Option<View<'_, FastLevel<F>>> {
        let Levels::Fast(levels) = &self.levels else { return None };
        (!self.partial).then_some(View {
            image: &self.image,
            levels,
            shape: &self.shape,
            partial: false,
        })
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
        let top = level + 1 == self.order();
        let ln_backoff = if top { F::zero() } else { self.context(level, slot).ln_backoff };
        [self.ln_prob(level, slot), ln_backoff]
    }

    #[inline]
    fn ln_prob(&self, level: usize, slot: u32) -> F {
        with_view!(self, |view| view.levels[level].entry(view.image, slot).ln_prob)
    }

    #[inline]
    fn context(&self, level: usize, slot: u32) -> Context<F> {
        with_view!(self, |view| view.levels[level].entry(view.image, slot).context)
    }

    /// The log probability of `word` in `row`.
    #[inline]
    fn find(&self, level: usize, row: Row, word: Id) -> Option<F> {
        with_view!(self, |view| {
            let level = &view.levels[level];
            let mut probe = Level::<F>::begin(level, row, word);
            while Level::<F>::narrow(level, view.image, &mut probe) {}
            let (found, entry) = Level::<F>::finish(level, view.image, &probe);
            found.then_some(entry.ln_prob)
        })
    }

    /// The slots of `row`, cut to those that exist.
    #[inline]
    fn slots_of(&self, level: usize, row: Row) -> Range<usize> {
        let end = (row.start as usize + row.len as usize).min(self.slots(level));
        (row.start as usize).min(end)..end
    }
}

impl<F: Float> Rows for Table<F> {
    #[inline]
    fn slots(&self, level: usize) -> usize {
        with_view!(self, |view| view.levels.get(level).map_or(0, |l| Level::<F>::slots(l) as usize))
    }

    #[inline]
    fn row(&self, level: usize, parent: u32) -> Range<usize> {
        self.slots_of(level, self.context(level - 1, parent).row)
    }

    #[inline]
    fn word(&self, level: usize, slot: usize) -> Id {
        with_view!(self, |view| Level::<F>::word(&view.levels[level], view.image, slot as u32))
    }
}

/// The value at byte `at`, or zero if that is outside `image`.
#[inline(always)]
fn read<V: bytemuck::Pod>(image: &[u8], at: usize) -> V {
    image.get(at..at.wrapping_add(size_of::<V>())).map_or(V::zeroed(), bytemuck::pod_read_unaligned)
}

/// The bits needed to write `value`.
fn bits_for(value: usize) -> u8 {
    (usize::BITS - value.leading_zeros()) as u8
}

#[inline(always)]
fn mask(bits: u8) -> u64 {
    (1 << (bits % 64)) - 1
}

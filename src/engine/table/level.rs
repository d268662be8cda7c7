//! What the queries need of a layout.

use bytemuck::{Pod, Zeroable};

use crate::engine::id::Id;
use crate::engine::trie::search::Probe;
use crate::float::Float;

/// The slots of a level that hold one row. In the fast layout some of them are empty.
#[derive(Clone, Copy, Default)]
pub(super) struct SlotRange {
    pub(super) start: u32,
    pub(super) len: u32,
}

/// An n-gram in its role as a context. The default has no successors and changes no score.
#[derive(Clone, Copy, Default)]
pub(super) struct Context<F> {
    pub(super) row: SlotRange,
    pub(super) ln_backoff: F,
}

impl<F: Float> Context<F> {
    /// Whether it can change a later score.
    #[inline(always)]
    pub(super) fn matters(&self) -> bool {
        (self.row.len > 0) | !self.ln_backoff.is_zero()
    }

    /// Where rows are reversed, a back-off weight of minus zero says that there are none.
    #[inline(always)]
    pub(super) fn may_have_successors(&self) -> bool {
        !(self.ln_backoff.is_zero() & self.ln_backoff.is_sign_negative())
    }
}

/// What is stored of an n-gram. It is inlined away, so only the parts that are used are read.
#[derive(Clone, Copy)]
pub(super) struct Entry<F> {
    pub(super) slot: u32,
    pub(super) ln_prob: F,
    /// Meaningless in the highest level.
    pub(super) context: Context<F>,
}

/// The slot of a context, or none, in the 32 bits that a state has for it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
#[repr(transparent)]
pub(super) struct ContextSlot {
    slot_plus_one: u32,
}

impl ContextSlot {
    pub(super) const NONE: Self = Self { slot_plus_one: 0 };

    #[inline(always)]
    pub(super) fn new(slot: u32) -> Self {
        Self { slot_plus_one: slot.wrapping_add(1) }
    }

    #[inline(always)]
    pub(super) fn get(self) -> Option<u32> {
        self.slot_plus_one.checked_sub(1)
    }
}

/// The n-grams of one length, as a batch of tokens is scored on them. In level 0 the slot is the
/// [stored id](Self::stored_id).
///
/// A search for a word in a row has three parts, so that a caller can run many side by side:
/// [`begin`](Self::begin), [`narrow_all`](Self::narrow_all) and [`locate`](Self::locate).
pub(super) trait SearchedLevel<F>: Clone {
    /// Whether the row of an n-gram holds the words that can come before it, and not those after.
    const IS_REVERSED: bool = false;

    fn slots(&self) -> u32;

    /// The number that the table has for an id.
    #[inline(always)]
    fn stored_id(&self, id: Id) -> Id {
        id
    }

    fn entry(&self, bytes: &[u8], slot: u32) -> Entry<F>;

    /// Begins the search for the stored id `word`. It reads at most the entry that gave `row`.
    fn begin(&self, bytes: &[u8], row: SlotRange, word: Id) -> Probe;

    /// Makes many searches ready, in step so that their cache misses overlap.
    fn narrow_all(&self, bytes: &[u8], probes: &mut [Probe]);

    /// Ends a search: whether it found its word, and a slot, which is then that of the word. It is
    /// no `Option`, so that a caller can go on without a branch.
    fn locate(&self, bytes: &[u8], probe: &Probe) -> (bool, u32);

    /// [`locate`](Self::locate), and the entry in that slot.
    #[inline(always)]
    fn finish(&self, bytes: &[u8], probe: &Probe) -> (bool, Entry<F>) {
        let (found, slot) = self.locate(bytes, probe);
        (found, self.entry(bytes, slot))
    }

    /// Starts loading what a search will read first.
    fn prefetch(&self, bytes: &[u8], probe: &Probe);

    /// Starts loading the entry in `slot`.
    fn prefetch_slot(&self, bytes: &[u8], slot: u32);
}

/// A level whose rows hold the successors of a context, so that a slot can stand for one.
///
/// A search for BOS can match an empty slot, so its result must be discarded.
pub(super) trait PackedLevel<F>: SearchedLevel<F> + Copy {
    /// The last word of the n-gram in `slot`, or BOS if the slot is empty. Not for level 0.
    fn word(&self, bytes: &[u8], slot: u32) -> Id;

    /// The context in `slot`, or the default one for none.
    fn context_at(&self, bytes: &[u8], slot: ContextSlot) -> Context<F>;

    /// Takes one search a step nearer its end. False if it is ready to finish.
    fn narrow(&self, bytes: &[u8], probe: &mut Probe) -> bool;
}

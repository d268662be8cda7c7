//! What a query carries from one token to the next.

use std::ops::Deref;

use super::bits::{mask, read, read_bits};
use super::level::ContextSlot;
use super::shape::INLINE;
use crate::engine::id::Id;
use crate::engine::trie::MAX_ORDER;

/// What a [`Model`](crate::Model) remembers of the tokens so far, in 32 bytes at any order.
///
/// It keeps only the context that can affect a later score, so hypotheses with equal states can
/// be recombined. The default state has no context. A state means nothing to another model.
///
/// ```
/// use tallygram::{Counter, KneserNey, LanguageModel, Model, SparseCounter};
///
/// let mut counter = SparseCounter::<str>::new(2)?;
/// counter.add_text("heavy rain falls\nlight rain stops")?;
/// let model: Model = counter.finish()?.estimate(&KneserNey::new())?;
/// // A bigram model has forgotten all but the last word.
/// assert_eq!(model.after(["heavy", "rain"]), model.after(["light", "rain"]));
/// # Ok::<(), tallygram::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct State {
    /// The slot of the context of each length from 1: none if it is absent, changes no score, or
    /// is longer than `len`. With more than [`INLINE`] contexts, the last here is the longest, and
    /// the table's suffix links lead from it to those in between.
    ///
    /// For a reversed table, these bits hold the [`Words`] of the context instead.
    pub(super) slots: [ContextSlot; INLINE],
    pub(super) len: u32,
}

/// Every context of a state, shortest first. Those from `len` on are none.
#[derive(Clone, Copy)]
pub(super) struct Contexts<const N: usize> {
    pub(super) slots: [ContextSlot; N],
    pub(super) len: usize,
}

impl State {
    /// How many tokens of context the state stands for.
    pub fn context_len(&self) -> usize {
        self.len as usize
    }

    /// The state for `contexts`, which leaves out those that links can find again.
    #[inline(always)]
    pub(super) fn of<const N: usize>(contexts: &Contexts<N>) -> Self {
        let mut slots = std::array::from_fn(|level| contexts.slots[level]);
        if N > INLINE && contexts.len > INLINE {
            slots[INLINE - 1] = contexts.slots[contexts.len - 1];
        }
        Self { slots, len: contexts.len as u32 }
    }

    /// The reverse of [`Self::of`], in the table of this order with these links and bytes.
    pub(super) fn contexts(
        &self,
        order: usize,
        links: &[usize],
        bytes: &[u8],
    ) -> Contexts<MAX_ORDER> {
        let len = self.context_len().min(order - 1);
        let mut slots = [ContextSlot::NONE; MAX_ORDER];
        slots[..INLINE].copy_from_slice(&self.slots);
        if len > INLINE {
            slots[len - 1] = self.slots[INLINE - 1];
            for level in (INLINE..len).rev() {
                let slot = slots[level].get().unwrap_or(0) as usize;
                let link = links[level - INLINE].wrapping_add(slot * size_of::<u32>());
                slots[level - 1] = ContextSlot::new(read(bytes, link));
            }
        }
        Contexts { slots, len }
    }
}

/// The ids of a context, latest first.
pub(super) struct Words {
    ids: [Id; MAX_ORDER],
    len: usize,
}

impl Deref for Words {
    type Target = [Id];

    #[inline]
    fn deref(&self) -> &[Id] {
        &self.ids[..self.len]
    }
}

impl State {
    /// How many ids of `bits` each a state can hold.
    pub(super) fn room_for_words(bits: u8) -> usize {
        INLINE * 32 / usize::from(bits)
    }

    /// The state that holds `ids`, for which it must have room.
    #[inline]
    pub(super) fn of_words(ids: impl Iterator<Item = Id>, bits: u8) -> Self {
        let mut packed = [0u32; INLINE + 1];
        let mut len = 0;
        for id in ids {
            let bit = len * usize::from(bits);
            let shifted = u64::from(id) << (bit % 32);
            packed[bit / 32] |= shifted as u32;
            packed[bit / 32 + 1] |= (shifted >> 32) as u32;
            len += 1;
        }
        Self { slots: std::array::from_fn(|at| bytemuck::cast(packed[at])), len: len as u32 }
    }

    /// The reverse of [`Self::of_words`], for up to `most` ids.
    #[inline]
    pub(super) fn words(&self, bits: u8, most: usize) -> Words {
        let mut padded = [ContextSlot::NONE; INLINE + 2];
        padded[..INLINE].copy_from_slice(&self.slots);
        let mut words = Words { ids: [0; MAX_ORDER], len: self.context_len().min(most) };
        for (id, place) in words.ids[..words.len].iter_mut().zip(0..) {
            let from_there = read_bits(bytemuck::cast_slice(&padded), 0, place * u64::from(bits));
            *id = (from_there & mask(bits)) as Id;
        }
        words
    }
}

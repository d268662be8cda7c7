//! The hash table from tokens to ids. Short tokens are held inline, so that a look-up touches
//! one cache line, and that line can be prefetched.

use std::hash::BuildHasher;

use castaway::cast;
use foldhash::fast::RandomState;

use super::token::{Id, Token, as_word};
use crate::engine::runtime::memory::{self, prefetch};

const INLINE_BYTES: usize = 11;
const KEY_BITS: u32 = 96;
const KEY_MASK: u128 = (1 << KEY_BITS) - 1;
const HASHED: u128 = 0xff << 88;

/// Up to 11 bytes and their number, which identify a token, or else a hash of it. Never zero.
#[derive(Clone, Copy, Default)]
pub(crate) struct Key(u128);

impl Key {
    #[inline]
    fn inline(bytes: [u8; 16], len: usize) -> Self {
        const MASKS: [u128; INLINE_BYTES + 1] = {
            let mut masks = [0; INLINE_BYTES + 1];
            let mut len = 0;
            while len <= INLINE_BYTES {
                masks[len] = (1 << (8 * len)) - 1;
                len += 1;
            }
            masks
        };
        Self(u128::from_le_bytes(bytes) & MASKS[len] | (len as u128 + 1) << 88)
    }

    #[inline]
    pub(crate) fn is_exact(self) -> bool {
        self.0 < HASHED
    }
}

#[derive(Clone)]
pub(crate) struct Index {
    /// A key in the low bits and its id in the high bits, or zero. A power of two in number.
    slots: Vec<u128>,
    len: usize,
    hasher: RandomState,
}

impl Index {
    pub(crate) fn with_capacity(capacity: usize) -> Self {
        let slots = memory::resident_zeros(Self::slots_for(capacity));
        Self { slots, len: 0, hasher: RandomState::default() }
    }

    /// Small tables are kept sparse for speed, and large ones full for memory.
    fn slots_for(len: usize) -> usize {
        (len * 4)
            .clamp(16, 1 << 16)
            .max((len * 2).min(1 << 21))
            .max(len / 3 * 4 + 4)
            .next_power_of_two()
    }

    pub(crate) fn bytes(&self) -> usize {
        size_of_val(self.slots.as_slice())
    }

    #[inline]
    pub(crate) fn key<T: Token + ?Sized>(&self, token: &T) -> Key {
        let number = |value: u64| Key::inline(u128::from(value).to_le_bytes(), 8);
        if let Some(word) = as_word(token) {
            self.key_of_bytes(word.as_bytes())
        } else if let Ok(&value) = cast!(token, &u32) {
            number(value.into())
        } else {
            Key(u128::from(self.hasher.hash_one(token)) | HASHED)
        }
    }

    #[inline]
    pub(crate) fn key_of_bytes(&self, bytes: &[u8]) -> Key {
        let mut padded = [0; 16];
        match padded[..INLINE_BYTES].get_mut(..bytes.len()) {
            Some(start) => start.copy_from_slice(bytes),
            None => return Key(u128::from(self.hasher.hash_one(bytes)) | HASHED),
        }
        Key::inline(padded, bytes.len())
    }

    /// The key of `buffer[start..start + len]`, quicker where the buffer goes on past it.
    #[inline]
    pub(crate) fn key_within(&self, buffer: &[u8], start: usize, len: usize) -> Key {
        match buffer[start..].first_chunk() {
            Some(&bytes) if len <= INLINE_BYTES => Key::inline(bytes, len),
            _ => self.key_of_bytes(&buffer[start..start + len]),
        }
    }

    /// The slot where the search for `key` begins.
    #[inline]
    pub(crate) fn home(&self, key: Key) -> usize {
        self.hasher.hash_one(key.0) as usize & (self.slots.len() - 1)
    }

    #[inline]
    pub(crate) fn prefetch(&self, slot: usize) {
        prefetch(&self.slots, slot);
    }

    /// The id under `key`. `matches` settles whether an id found by hash is the right token.
    #[inline]
    pub(crate) fn find(&self, key: Key, matches: impl Fn(Id) -> bool) -> Option<Id> {
        self.find_from(self.home(key), key, matches)
    }

    #[inline]
    pub(crate) fn find_from(
        &self,
        mut at: usize,
        key: Key,
        matches: impl Fn(Id) -> bool,
    ) -> Option<Id> {
        loop {
            let slot = self.slots[at];
            let id = (slot >> KEY_BITS) as Id;
            if slot & KEY_MASK == key.0 && (key.is_exact() || matches(id)) {
                return Some(id);
            }
            if slot == 0 {
                return None;
            }
            at = (at + 1) & (self.slots.len() - 1);
        }
    }

    /// Adds a token that is not there yet.
    pub(crate) fn insert(&mut self, key: Key, id: Id) {
        self.len += 1;
        let wanted = Self::slots_for(self.len);
        if wanted > self.slots.len() {
            let old = std::mem::replace(&mut self.slots, memory::resident_zeros(wanted));
            old.into_iter().filter(|&slot| slot != 0).for_each(|slot| self.place(slot));
        }
        self.place(key.0 | u128::from(id) << KEY_BITS);
    }

    /// Lower ids are, by and large, the frequent tokens, so they get the slots nearer home.
    fn place(&mut self, mut slot: u128) {
        let mut at = self.home(Key(slot & KEY_MASK));
        while self.slots[at] != 0 {
            if slot < self.slots[at] {
                std::mem::swap(&mut slot, &mut self.slots[at]);
            }
            at = (at + 1) & (self.slots.len() - 1);
        }
        self.slots[at] = slot;
    }
}

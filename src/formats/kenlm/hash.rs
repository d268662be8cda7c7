//! The hash that stands for a word: Austin Appleby's MurmurHash64A, with a seed of zero.

use std::hint::select_unpredictable;
use std::ops::Range;

const MULTIPLIER: u64 = 0xc6a4_a793_5bd1_e995;

pub(crate) fn hash(word: &[u8]) -> u64 {
    let (blocks, tail) = word.as_chunks::<8>();
    let state = blocks.iter().fold(start(word.len()), |state, &block| absorb(state, block));
    let mut padded = [0; 8];
    padded[..tail.len()].copy_from_slice(tail);
    finish(state, padded, tail.len())
}

/// [`hash`] of `buffer[word]`. A word's length cannot be predicted, so where the buffer goes on
/// past a short one, there is no branch on it.
#[inline]
pub(crate) fn hash_within(buffer: &[u8], word: Range<usize>) -> u64 {
    let len = word.len();
    let Some(bytes) = buffer[word.start..].first_chunk::<24>().filter(|_| len < 24) else {
        return hash(&buffer[word]);
    };
    let (blocks, _) = bytes.as_chunks::<8>();
    let mut state = start(len);
    for (number, &block) in blocks[..2].iter().enumerate() {
        state = select_unpredictable(number < len / 8, absorb(state, block), state);
    }
    finish(state, blocks[len / 8], len % 8)
}

#[inline(always)]
fn start(len: usize) -> u64 {
    (len as u64).wrapping_mul(MULTIPLIER)
}

#[inline(always)]
fn absorb(state: u64, block: [u8; 8]) -> u64 {
    let mixed = fold(u64::from_le_bytes(block).wrapping_mul(MULTIPLIER)).wrapping_mul(MULTIPLIER);
    (state ^ mixed).wrapping_mul(MULTIPLIER)
}

/// Takes in the first `len` bytes of `tail`, which are fewer than 8.
#[inline(always)]
fn finish(state: u64, tail: [u8; 8], len: usize) -> u64 {
    let tail = u64::from_le_bytes(tail) & ((1 << (8 * len)) - 1);
    let state = select_unpredictable(len > 0, (state ^ tail).wrapping_mul(MULTIPLIER), state);
    fold(fold(state).wrapping_mul(MULTIPLIER))
}

#[inline(always)]
fn fold(value: u64) -> u64 {
    value ^ value >> 47
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_word_has_one_hash_whatever_follows_it() {
        let buffer = Vec::from_iter(1..=60);
        for len in 0..=55 {
            assert_eq!(super::hash_within(&buffer, 5..5 + len), super::hash(&buffer[5..5 + len]));
        }
    }
}

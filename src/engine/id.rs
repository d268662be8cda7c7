//! Tokens as the engine sees them.

/// A token's number in a [`Vocabulary`](crate::Vocabulary).
pub type Id = u32;

/// The id of the marker that begins every document.
pub const BOS: Id = 0;

/// The id of the marker that ends every document.
pub const EOS: Id = 1;

/// A number below `bound` for `id`, by Fibonacci hashing. The fast layout's files depend on it.
#[inline(always)]
pub(crate) fn scaled_hash(id: Id, bound: u64) -> u64 {
    (u64::from(id.wrapping_mul(0x9e37_79b1)) * bound) >> 32
}

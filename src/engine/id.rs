//! Tokens as the engine sees them.

/// A token's number in a [`Vocabulary`](crate::Vocabulary).
pub type Id = u32;

/// The id of the marker that begins every document.
pub const BOS: Id = 0;

/// The id of the marker that ends every document.
pub const EOS: Id = 1;

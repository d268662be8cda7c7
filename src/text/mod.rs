//! From text to tokens and back.

pub(crate) mod pieces;
pub(crate) mod split;
#[cfg(feature = "subword")]
mod subword;
pub(crate) mod tokenizer;

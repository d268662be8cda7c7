//! From text to tokens and back.

pub(crate) mod markers;
pub(crate) mod normalizer;
pub(crate) mod passage;
pub(crate) mod pieces;
pub(crate) mod split;
#[cfg_attr(not(feature = "subword"), path = "subword/absent.rs")]
pub(crate) mod subword;
pub(crate) mod tokenizer;

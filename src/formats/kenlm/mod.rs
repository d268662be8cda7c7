//! KenLM's binary files, at version 5 of their format. See `docs/formats.md`.
//!
//! A file is a [`header`], an index of the words by their hashes, the n-grams, and then perhaps the
//! words themselves. It stores no offsets: the [`plan`] follows from the header.

pub(crate) mod hash;
mod header;
mod index;
mod plan;
pub(crate) mod read;
mod words;
pub(crate) mod write;

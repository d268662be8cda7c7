//! Counts and models to and from bytes.
//!
//! Whatever is stored has plain structs of its own here, whose field names are those in the file.
//! They change only with a new version of the format; see `docs/formats.md`.

pub(crate) mod arpa;
mod cautions;
pub(crate) mod container;
mod counts;
pub(crate) mod kenlm;
mod listing;
mod manifest;
pub(crate) mod native;
pub(crate) mod opening;
mod saving;
mod tokenizer;
pub(crate) mod vocabulary;
mod word_bytes;
mod word_index;

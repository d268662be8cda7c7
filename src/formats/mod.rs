//! Counts and models to and from bytes.
//!
//! Whatever is stored has plain structs of its own here, whose field names are those in the file.
//! They change only with a new version of the format; see `docs/formats.md`.

pub(crate) mod arpa;
pub(crate) mod container;
mod counts;
mod listing;
mod manifest;
pub(crate) mod native;
mod tokenizer;
pub(crate) mod vocabulary;

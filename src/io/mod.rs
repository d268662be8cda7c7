//! Files: one reader for all text, and one writer for all output.

#[cfg_attr(not(feature = "compression"), path = "codecs/absent.rs")]
mod codecs;
pub(crate) mod compression;
pub(crate) mod content;
pub(crate) mod encoding;
pub(crate) mod folder;
pub(crate) mod format;
pub(crate) mod input;
pub(crate) mod json;
pub(crate) mod lines;
pub(crate) mod output;
#[cfg(feature = "parquet")]
pub(crate) mod parquet;
pub(crate) mod prose;
pub(crate) mod reader;
pub(crate) mod records;
pub(crate) mod table;
mod target;
pub(crate) mod weighting;

//! Files: one reader for all text, one writer for all output, and the envelope of native files.

pub(crate) mod container;
pub(crate) mod input;
pub(crate) mod output;
pub(crate) mod reader;
pub(crate) mod records;

//! Sorting, storing and searching n-grams. It knows only ids and floats.

pub(crate) mod branchless;
pub(crate) mod id;
pub(crate) mod runtime;
pub(crate) mod table;
pub(crate) mod trie;

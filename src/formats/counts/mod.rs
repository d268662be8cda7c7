//! Counts in files: native shards, and text.

mod shard;
mod srilm;

//! Counts in files: native shards, and text.

mod sample;
mod shard;
mod srilm;

//! The library, through its public API alone. Each module is one topic.

#[path = "../common/mod.rs"]
mod common;
#[path = "../common/exercise.rs"]
mod exercise;
mod support;
mod tables;
mod textbook;

mod arpa;
mod cases;
mod compact;
mod comparison;
mod corpora;
mod counting;
mod damage;
mod decoding;
mod filter;
mod fitted;
mod foreign_arpa;
mod foreign_counts;
mod formulas;
mod input;
mod inspecting;
mod kenlm;
mod laws;
mod layers;
mod lmplz;
mod long_lines;
mod markers;
mod metrics;
mod mixing;
mod native;
mod other_tools;
mod overwriting;
mod parameters;
mod prediction;
mod properties;
mod prose;
mod pruning;
mod pruning_oracle;
mod recipes;
mod sampling;
mod shards;
mod spilling;
#[cfg(feature = "subword")]
mod subwords;
mod threads;
mod token_ids;
mod tokenizers;
mod unknown_words;
mod version_1;
mod version_2;
mod weights;
mod word_lists;
mod worked_examples;

//! N-gram language models: textbook formulas behind three small traits, for any token type and in
//! either precision.
//!
//! ```
//! use tallygram::{Counter, Input, KneserNey, LanguageModel, Metrics, SparseCounter};
//!
//! let mut counter = SparseCounter::new(3)?;
//! counter.read("examples/sample.txt")?;
//! let model = counter.finish()?.model(&KneserNey::new())?;
//! assert!(model.prob(["the", "train"], "is") > model.prob(["the", "train"], "the"));
//! let metrics = Metrics::of_text(&model, Input::from_text("the river is high ."))?;
//! println!("{:?}", metrics.perplexity());
//! # Ok::<(), tallygram::Error>(())
//! ```
//!
//! | Trait | Turns | Built in |
//! |---|---|---|
//! | [`Counter`] | documents into [`Counts`] | [`SparseCounter`], [`DenseCounter`] |
//! | [`Smoother`] | counts into a [`Model`] | [`KneserNey`], [`Fitted`] and the rest of [`smooth`] |
//! | [`LanguageModel`] | a context into probabilities | [`Model`], [`DenseModel`], [`Mixture`] |
//!
//! | To | Use |
//! |---|---|
//! | Measure, generate or filter text | [`Metrics`], [`Scorer`], [`Sampler`], [`Filter`] |
//! | Test a smoother or model of your own | [`laws`], [`compare`] |
//! | See how a probability arises | [`inspect`] |
//! | Choose what a token is | [`Tokenizer`], [`Vocabulary`], [`Token`] |
//! | Read and write ARPA and native files | [`Model::open`], [`Model::save`] |
//! | Make a model smaller, or merge several | [`Model::prune`], [`Layout`], [`Model::mix`] |
//! | Train within a memory budget, or stop a job | [`Workspace`], [`workers`] |
//! | Do what the command line does | [`tasks`] |
//!
//! The default features are `cli`, `compression`, `subword` and `system-memory`. Without them the
//! crate is all Rust. The manual is the `docs` folder of the source.

#![deny(unsafe_code)]
#![warn(missing_docs, missing_debug_implementations)]
#![warn(clippy::missing_errors_doc, clippy::return_self_not_must_use)]
#![warn(rustdoc::missing_crate_level_docs, rustdoc::unescaped_backticks)]

// In the order of the flow. Each module imports only from those above it.
mod error;
mod float;
mod weight;

mod engine;

mod io;

mod text;

mod vocabulary;

mod count;

pub mod smooth;

mod estimate;

mod model;

mod dense;
pub mod inspect;
pub mod laws;
pub mod metrics;
mod sample;

mod formats;

pub mod tasks;

#[cfg(feature = "cli")]
pub mod cli;

/// Runs the code in the README.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;

/// Runs the code in the library guide.
#[cfg(doctest)]
#[doc = include_str!("../docs/library.md")]
struct Guide;

pub use ndarray;

pub use crate::count::Counter;
pub use crate::count::counts::Counts;
pub use crate::count::evidence::Evidence;
pub use crate::count::folds::{Fold, Shares};
pub use crate::count::sparse::SparseCounter;
pub use crate::dense::counter::DenseCounter;
pub use crate::dense::model::{DenseModel, DenseState};
pub use crate::engine::runtime::workers;
pub use crate::engine::runtime::workspace::Workspace;
pub use crate::engine::table::score::{Prediction, Score};
pub use crate::engine::table::shape::Layout;
pub use crate::engine::table::state::State;
pub use crate::engine::trie::{MAX_NGRAMS, MAX_ORDER};
pub use crate::error::{Error, Result};
pub use crate::estimate::Estimate;
pub use crate::estimate::estimator::Estimator;
pub use crate::float::Float;
pub use crate::formats::native::FileInfo;
pub use crate::io::format::Format;
pub use crate::io::input::Input;
pub use crate::io::lines::MAX_LINE_BYTES;
pub use crate::io::output::Output;
pub use crate::io::weighting::LineWeights;
pub use crate::metrics::Metrics;
pub use crate::metrics::scorer::Scorer;
pub use crate::model::LanguageModel;
pub use crate::model::any::AnyModel;
pub use crate::model::backoff::{Model, ToModel};
pub use crate::model::entries::Entry;
pub use crate::model::mixture::{Mixture, MixtureState};
pub use crate::model::rows::BackoffRows;
pub use crate::model::token_ids::TokenIds;
pub use crate::model::without_markers::WithoutMarkers;
pub use crate::sample::Sampler;
pub use crate::smooth::{
    AbsoluteDiscount, AddAlpha, Fitted, Interpolated, Katz, KneserNey, Mle, Smoother, WittenBell,
};
#[doc(inline)]
pub use crate::tasks::compare;
pub use crate::tasks::filter::{Buckets, Filter, Filtered, Outputs};
pub use crate::tasks::prune::Prune;
pub use crate::text::normalizer::Normalizer;
pub use crate::text::split::{Parts, Split};
pub use crate::text::tokenizer::Tokenizer;
pub use crate::vocabulary::token::{AsToken, BOS, EOS, Id, Spell, Token, Word};
pub use crate::vocabulary::{MAX_VOCABULARY, Vocabulary};
pub use crate::weight::{IntoWeight, Weight};

#![doc = include_str!("../README.md")]
#![deny(unsafe_code)]
#![warn(missing_docs, missing_debug_implementations)]

// In the order of the flow. Each module imports only from those above it.
mod error;
mod float;

mod engine;

mod io;

mod text;

mod vocabulary;

mod count;

pub mod smooth;

mod estimate;

mod model;

mod dense;
pub mod laws;
pub mod metrics;
mod sample;

mod formats;

pub mod tasks;

#[cfg(feature = "cli")]
pub mod cli;

/// Runs the code in the library guide.
#[cfg(doctest)]
#[doc = include_str!("../docs/library.md")]
struct Guide;

pub use ndarray;

pub use crate::count::Counter;
pub use crate::count::counts::{Counts, Evidence};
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
pub use crate::io::input::Input;
pub use crate::io::lines::MAX_LINE_BYTES;
pub use crate::io::output::Output;
pub use crate::metrics::Metrics;
pub use crate::metrics::scorer::Scorer;
pub use crate::model::LanguageModel;
pub use crate::model::any::AnyModel;
pub use crate::model::backoff::Model;
pub use crate::model::mixture::{Mixture, MixtureState};
pub use crate::sample::Sampler;
pub use crate::smooth::{
    AbsoluteDiscount, AddAlpha, Interpolated, Katz, KneserNey, Mle, Smoother, WittenBell,
};
#[doc(inline)]
pub use crate::tasks::compare;
pub use crate::tasks::filter::{Filter, Filtered};
pub use crate::tasks::prune::Prune;
pub use crate::text::split::{Parts, Split};
pub use crate::text::tokenizer::Tokenizer;
pub use crate::vocabulary::token::{BOS, EOS, Id, Spell, Token, Word};
pub use crate::vocabulary::{MAX_VOCABULARY, Vocabulary};

//! The ARPA text format for back-off models.

mod bigrams;
mod decimal;
mod entries;
mod extras;
mod outline;
pub(super) mod read;
pub(crate) mod repairs;
mod section;
mod unigrams;
pub(crate) mod write;

/// The log10 that is written for a weight of zero.
pub(super) const ZERO: f64 = -99.0;

/// The log10 probability of `<unk>` in a file that has none, as in KenLM.
pub(super) const MISSING_UNK: f64 = -100.0;

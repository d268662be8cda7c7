//! The ARPA text format for back-off models.

mod bigrams;
mod entries;
mod outline;
pub(crate) mod read;
mod section;
mod unigrams;
pub(crate) mod write;

use serde::{Deserialize, Serialize};

use crate::formats::vocabulary::Settings;

/// Begins the comment lines that hold [`Extras`].
const COMMENT: &str = "# tallygram: ";

/// The log10 that is written for a weight of zero.
const ZERO: f64 = -99.0;

/// What ARPA has no place for. It is written, as JSON, only if it differs from the default.
#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Extras {
    #[serde(flatten)]
    settings: Settings,
    /// Whether tokens are percent-encoded.
    escaped: bool,
    /// Whether [`ZERO`] stands for a weight of zero. In other files it is the number that it says,
    /// as it is for KenLM and the decoders that were tuned on its scores.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    zeros: bool,
}

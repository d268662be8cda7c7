//! The ARPA text format for back-off models.

mod bigrams;
mod entries;
mod outline;
pub(crate) mod read;
mod repair;
mod section;
mod unigrams;
pub(crate) mod write;

use serde::{Deserialize, Serialize};

use crate::vocabulary::stored::Settings;

/// Begins the comment lines that hold [`Extras`].
const COMMENT: &str = "# tallygram: ";

/// What ARPA has no place for. It is written, as JSON, only if it differs from the default.
#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Extras {
    #[serde(flatten)]
    settings: Settings,
    /// Whether tokens are percent-encoded.
    escaped: bool,
}

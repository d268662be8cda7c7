//! Seeded splits of documents into training, validation and test parts.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::error::{Error, Result};

/// How to divide documents: by default 75% for training and 25% for testing, with seed 0.
///
/// ```
/// let parts = tallygram::Split::new().seed(7).validation(0.1).apply(0..100)?;
/// assert_eq!((parts.train.len(), parts.validation.len(), parts.test.len()), (65, 10, 25));
/// # Ok::<(), tallygram::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Split {
    test: f64,
    validation: f64,
    seed: u64,
}

/// The result of a [`Split`]. Each part keeps its documents in their original order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parts<D> {
    /// Documents to count.
    pub train: Vec<D>,
    /// Documents to tune parameters on; empty unless asked for.
    pub validation: Vec<D>,
    /// Documents to evaluate on.
    pub test: Vec<D>,
}

impl Default for Split {
    fn default() -> Self {
        Self { test: 0.25, validation: 0.0, seed: 0 }
    }
}

impl Split {
    /// The default split.
    pub fn new() -> Self {
        Self::default()
    }

    /// The share of all documents that goes to the test part.
    #[must_use]
    pub fn test(self, share: f64) -> Self {
        Self { test: share, ..self }
    }

    /// The share of all documents that goes to the validation part.
    #[must_use]
    pub fn validation(self, share: f64) -> Self {
        Self { validation: share, ..self }
    }

    /// One seed gives one split on every platform.
    #[must_use]
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Divides `documents`. Every part with a share above zero gets at least one.
    ///
    /// # Errors
    /// If a share is negative, the shares leave nothing for training, or there are too few documents.
    pub fn apply<D>(&self, documents: impl IntoIterator<Item = D>) -> Result<Parts<D>> {
        let Self { test, validation, seed } = *self;
        if !(test >= 0.0 && validation >= 0.0 && test + validation < 1.0) {
            let problem = format!(
                "test {test} and validation {validation}; use shares from 0 that sum to less than 1"
            );
            return Err(Error::parameter("split ratio", problem));
        }
        let documents: Vec<D> = documents.into_iter().collect();
        let total = documents.len();
        let size =
            |share: f64| ((share * total as f64).round() as usize).max(usize::from(share > 0.0));
        let test = size(test);
        let validation = size(validation);
        if test + validation >= total {
            let problem = format!("too small to split: {total} left for all parts; add lines");
            return Err(Error::parameter("corpus", problem));
        }
        // Selection sampling: a document joins a part in proportion to the places left in it.
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let mut parts = Parts { train: Vec::new(), validation: Vec::new(), test: Vec::new() };
        for (document, left) in documents.into_iter().zip((1..=total).rev()) {
            let place = ((u128::from(rng.next_u64()) * left as u128) >> 64) as usize;
            let test_places = test - parts.test.len();
            if place < test_places {
                parts.test.push(document);
            } else if place < test_places + validation - parts.validation.len() {
                parts.validation.push(document);
            } else {
                parts.train.push(document);
            }
        }
        Ok(parts)
    }
}

//! From counts and a smoother to probabilities.

pub(crate) mod estimator;
pub(crate) mod observe;
pub(crate) mod repair;
pub(crate) mod row;
mod view;

use std::sync::Arc;

use crate::engine::runtime::column::Column;
use crate::engine::trie::Trie;
use crate::error::Result;
use crate::float::Float;
use crate::vocabulary::Vocabulary;
use crate::vocabulary::token::{Spell, Token};

/// A back-off model as sorted columns, which may lie on disk: ready to be saved or packed into a
/// [`Model`](crate::Model), but not to be queried.
///
/// Saving it directly keeps training within its [`Workspace`](crate::Workspace).
///
/// ```
/// use tallygram::{Counter, Estimate, KneserNey, Layout, SparseCounter};
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("model.arpa");
///
/// let mut counter = SparseCounter::new(3)?;
/// counter.read("examples/sample.txt")?;
/// let estimate: Estimate = counter.finish()?.estimator().run(&KneserNey::new())?;
/// estimate.save(&path)?;
/// let model = estimate.pack(Layout::Compact)?;
/// assert_eq!(model.ngrams(), estimate.ngrams());
/// # Ok::<(), tallygram::Error>(())
/// ```
pub struct Estimate<T: Token + ?Sized = str, F: Float = f32> {
    pub(crate) vocabulary: Arc<Vocabulary<T>>,
    /// Holds the prefix and the suffix of each of its n-grams. It may have spare levels.
    pub(crate) trie: Arc<Trie>,
    pub(crate) ln_probs: Vec<Column<F>>,
    /// For every level but the highest.
    pub(crate) ln_backoffs: Vec<Column<F>>,
    pub(crate) origin: Origin,
}

/// How a model was made.
#[derive(Clone, Default)]
pub(crate) struct Origin {
    pub(crate) method: String,
    pub(crate) notices: Vec<String>,
    /// For each order, or for none.
    pub(crate) discounts: Vec<Vec<f64>>,
    /// Whether only the full contexts that were seen have a distribution, as under MLE.
    pub(crate) seen_contexts_only: bool,
}

impl<T: Token + ?Sized, F: Float> Estimate<T, F> {
    /// The length of the longest n-grams.
    pub fn order(&self) -> usize {
        self.ln_probs.len()
    }

    /// The number of n-grams of each length from 1.
    pub fn ngrams(&self) -> Vec<usize> {
        self.ln_probs.iter().map(|level| level.len()).collect()
    }

    /// How the estimate was made: its smoother and parameters, and any pruning or mixing.
    pub fn method(&self) -> &str {
        &self.origin.method
    }

    /// What the smoother wants its user to know, one line each.
    pub fn notices(&self) -> &[String] {
        &self.origin.notices
    }
}

impl<T: Spell + ?Sized, F: Float> Estimate<T, F> {
    /// The same model, whose ARPA file has `spelling` for UNK, such as the `<UNK>` of a lexicon.
    ///
    /// # Errors
    /// If that is no single word or is a token, or the vocabulary is closed.
    pub fn with_unk_spelling(mut self, spelling: &str) -> Result<Self> {
        Arc::make_mut(&mut self.vocabulary).set_unk_spelling(spelling)?;
        Ok(self)
    }
}

impl<T: Token + ?Sized, F: Float> std::fmt::Debug for Estimate<T, F> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Estimate").field("ngrams", &self.ngrams()).finish_non_exhaustive()
    }
}

//! What a query gives back.

use std::f64::consts::LOG10_E;

use crate::engine::id::Id;
use crate::float::Float;

/// How likely one token was.
///
/// ```
/// use tallygram::Score;
///
/// let half = Score::new(0.5f64.ln(), 1);
/// assert_eq!(Score::total(&[half, half]), Some(0.25f64.ln()));
/// assert_eq!(Score::total(&[half, Score::undefined()]), None);
/// # Ok::<(), tallygram::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Score<F = f32> {
    /// NaN if undefined.
    pub(super) ln_prob: F,
    pub(super) order: u32,
}

impl<F: Float> Score<F> {
    /// A natural-log probability, and the length of the n-gram that gave it.
    #[inline]
    pub fn new(ln_prob: F, order: usize) -> Self {
        Self { ln_prob, order: order as u32 }
    }

    /// The score after a context that has no distribution. That is not probability zero.
    #[inline]
    pub fn undefined() -> Self {
        Self::new(F::nan(), 0)
    }

    /// The score of an id that is outside the vocabulary.
    #[inline]
    pub(crate) fn impossible() -> Self {
        Self::new(F::neg_infinity(), 0)
    }

    /// The natural log of the probability, or `None` if the context has no distribution.
    #[inline]
    pub fn ln_prob(self) -> Option<F> {
        Some(self.ln_prob).filter(|ln_prob| !ln_prob.is_nan())
    }

    /// The base-10 log of the probability, as ARPA files and KenLM give it.
    #[inline]
    pub fn log10_prob(self) -> Option<f64> {
        self.ln_prob().map(|ln_prob| ln_prob.as_f64() * LOG10_E)
    }

    /// The probability.
    #[inline]
    pub fn prob(self) -> Option<F> {
        self.ln_prob().map(F::exp)
    }

    /// The length of the longest n-gram that matched, this token included.
    #[inline]
    pub fn order(self) -> usize {
        self.order as usize
    }

    /// The natural log of the probability of all of `scores`. It is minus infinity if any has
    /// probability zero, and otherwise `None` if any is undefined.
    #[inline]
    pub fn total(scores: &[Self]) -> Option<f64> {
        let sum: f64 = scores.iter().fold(0.0, |sum, score| sum + score.ln_prob.as_f64());
        if !sum.is_nan() {
            return Some(sum);
        }
        scores.iter().any(|score| score.ln_prob == F::neg_infinity()).then_some(f64::NEG_INFINITY)
    }
}

impl<F: Float> PartialEq for Score<F> {
    fn eq(&self, other: &Self) -> bool {
        (self.ln_prob(), self.order) == (other.ln_prob(), other.order)
    }
}

/// A possible next token.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Prediction<F = f32> {
    /// The token, or EOS or UNK.
    pub id: Id,
    /// The natural log of its probability.
    pub ln_prob: F,
}

impl<F: Float> Prediction<F> {
    /// The probability.
    pub fn prob(&self) -> F {
        self.ln_prob.exp()
    }

    /// Likelier first, and ties in id order.
    #[inline]
    pub(crate) fn rank(&self, other: &Self) -> std::cmp::Ordering {
        // Adding zero makes the two zeros equal.
        let key = |prediction: &Self| prediction.ln_prob.as_f64() + 0.0;
        key(other).total_cmp(&key(self)).then(self.id.cmp(&other.id))
    }
}

/// Keeps the best `k` of `predictions`, in rank order.
pub(crate) fn keep_best<F: Float>(predictions: &mut Vec<Prediction<F>>, k: usize) {
    if k < predictions.len() {
        predictions.select_nth_unstable_by(k, Prediction::rank);
        predictions.truncate(k);
    }
    predictions.sort_unstable_by(Prediction::rank);
}

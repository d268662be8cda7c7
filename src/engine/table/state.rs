//! What a query carries from one token to the next, and what it gives back.

use std::f64::consts::LOG10_E;
use std::ops::Range;

use super::{Shape, read};
use crate::engine::id::Id;
use crate::engine::trie::MAX_ORDER;
use crate::float::Float;

/// Contexts that a state holds itself.
pub(super) const INLINE: usize = 7;

/// The levels whose n-grams need a stored link to their suffix.
pub(super) fn linked_levels(order: usize) -> Range<usize> {
    INLINE..order.saturating_sub(1)
}

/// What a [`Model`](crate::Model) remembers of the tokens so far, in 32 bytes at any order.
///
/// It keeps only the context that can affect a later score, so hypotheses with equal states can
/// be recombined. The default state has no context. A state means nothing to another model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct State {
    /// For the context of each length from 1, its slot plus one, or zero if it is absent or
    /// changes no score. With more than [`INLINE`], the last is the longest, and stored links lead
    /// from it to those in between.
    pub(super) held: [u32; INLINE],
    pub(super) len: u32,
}

impl State {
    /// How many tokens of context the state stands for.
    pub fn context_len(&self) -> usize {
        self.len as usize
    }

    /// Every context, shortest first, and their number.
    pub(super) fn expand(&self, shape: &Shape, image: &[u8]) -> ([u32; MAX_ORDER], usize) {
        let mut held = [0; MAX_ORDER];
        let len = self.context_len().min(shape.ngrams.len() - 1);
        held[..INLINE].copy_from_slice(&self.held);
        if len > INLINE {
            held[len - 1] = self.held[INLINE - 1];
            for level in (INLINE..len).rev() {
                let at = shape.links[level - INLINE]
                    .wrapping_add(4 * held[level].wrapping_sub(1) as usize);
                held[level - 1] = read::<u32>(image, at).wrapping_add(1);
            }
        }
        (held, len)
    }

    /// The state for these contexts, shortest first.
    pub(super) fn holding(contexts: &[u32]) -> Self {
        let mut state = Self { len: contexts.len() as u32, ..Self::default() };
        let inline = contexts.len().min(INLINE);
        state.held[..inline].copy_from_slice(&contexts[..inline]);
        if contexts.len() > INLINE {
            state.held[INLINE - 1] = contexts[contexts.len() - 1];
        }
        state
    }
}

/// How likely one token was.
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

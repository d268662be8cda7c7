//! Normalising the weights of one row.

use crate::error::{Error, Result};
use crate::float::Float;
use crate::smooth::row::Place;
use crate::smooth::{Row, Rule};
use crate::vocabulary::token::Id;

/// Lower-order mass below this is rounding error: the row covers every possible outcome.
pub(crate) const NOTHING_LEFT: f64 = 1e-11;

/// Consecutive entries of one level.
pub(super) struct RowWeights<'a, F> {
    pub(super) words: &'a [Id],
    pub(super) counts: &'a [u64],
    /// The counts as floats, for the rule to change.
    pub(super) kept: &'a mut [F],
    /// Which entries give their weight to the reserve. Empty if none does.
    pub(super) pruned: &'a [bool],
    /// The lower order's probabilities, which become this order's.
    pub(super) probs: &'a mut [f64],
}

impl<F: Float> RowWeights<'_, F> {
    /// Applies `rule` to the entries of one row, and returns its back-off weight.
    #[inline]
    pub(super) fn smooth(
        &mut self,
        row: std::ops::Range<usize>,
        place: Place<'_>,
        rule: &Rule<'_, F>,
    ) -> Result<f64> {
        let counts = &self.counts[row.clone()];
        let kept = &mut self.kept[row.clone()];
        let probs = &mut self.probs[row.clone()];
        let total = counts.iter().fold(0u64, |sum, &count| sum.saturating_add(count));
        let seen = Row { successors: &self.words[row.clone()], counts, total, lower: probs, place };
        let mut reserved = (rule.weigh)(&seen, kept).as_f64();
        let mut valid = reserved >= 0.0;
        if place.rows.run.is_cut_off {
            reserved += seen.cut_off();
        }
        let mut sum = reserved;
        for kept in &*kept {
            sum += kept.as_f64();
            valid &= *kept >= F::zero();
        }
        if !(valid && sum > 0.0 && sum.is_finite()) {
            return Err(bad_weights(counts));
        }
        if !self.pruned.is_empty() {
            for (kept, _) in kept.iter_mut().zip(&self.pruned[row]).filter(|(_, pruned)| **pruned) {
                reserved += std::mem::take(kept).as_f64();
            }
        }
        if rule.interpolates {
            let scale = 1.0 / sum;
            for (prob, kept) in probs.iter_mut().zip(&*kept) {
                *prob = (kept.as_f64() + reserved * *prob) * scale;
            }
            return Ok(reserved * scale);
        }
        let covered: f64 =
            probs.iter().zip(&*kept).filter(|(_, kept)| !kept.is_zero()).map(|(p, _)| p).sum();
        let (scale, backoff) = match 1.0 - covered {
            left if left > NOTHING_LEFT => (1.0 / sum, reserved / sum / left),
            _ => (1.0 / (sum - reserved), 1.0),
        };
        for (prob, kept) in probs.iter_mut().zip(&*kept) {
            *prob = if kept.is_zero() { backoff * *prob } else { kept.as_f64() * scale };
        }
        Ok(backoff)
    }
}

#[cold]
fn bad_weights(counts: &[u64]) -> Error {
    let counts = &counts[..counts.len().min(8)];
    let problem =
        format!("its weights for the counts {counts:?} are negative, not finite or all zero");
    Error::parameter("smoother", problem)
}

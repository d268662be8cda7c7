//! Outcomes with running totals of their weights.

use crate::engine::table::score::Prediction;
use crate::float::Float;

/// The weight of an entry is its probability relative to the likeliest, raised to a power.
#[derive(Default)]
pub(super) struct Weighted<F> {
    pub(super) entries: Vec<Prediction<F>>,
    /// The total weight up to and including each entry.
    running: Vec<f64>,
    /// The highest log probability.
    pub(super) peak: f64,
}

impl<F: Float> Weighted<F> {
    /// Starts over with `entries`, leaving out those of probability zero.
    pub(super) fn fill(
        &mut self,
        entries: impl Iterator<Item = Prediction<F>>,
        sharpness: f64,
        ranked: bool,
    ) {
        self.entries.clear();
        self.entries.extend(entries.filter(|entry| entry.ln_prob.is_finite()));
        if ranked {
            self.entries.sort_unstable_by(Prediction::rank);
        }
        self.peak = self
            .entries
            .iter()
            .map(|entry| entry.ln_prob.as_f64())
            .fold(f64::NEG_INFINITY, f64::max);
        let mut total = 0.0;
        self.running.clear();
        self.running.extend(self.entries.iter().map(|entry| {
            total += libm::exp((entry.ln_prob.as_f64() - self.peak) * sharpness);
            total
        }));
    }

    pub(super) fn weight_of_first(&self, count: usize) -> f64 {
        count.checked_sub(1).map_or(0.0, |last| self.running[last])
    }

    pub(super) fn total(&self) -> f64 {
        self.weight_of_first(self.entries.len())
    }

    /// Keeps the fewest first entries whose weight reaches `weight`.
    pub(super) fn cut_at(&mut self, weight: f64) {
        self.entries.truncate(self.running.partition_point(|&total| total < weight) + 1);
    }

    /// The entry that covers `fraction` of the way through the total weight.
    pub(super) fn pick(&self, fraction: f64) -> Option<Prediction<F>> {
        let weight = fraction * self.total();
        let last = self.entries.len().checked_sub(1)?;
        Some(self.entries[self.running[..last].partition_point(|&total| total <= weight)])
    }
}

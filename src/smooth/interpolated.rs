use rayon::prelude::*;

use crate::smooth::{Order, Ranking, Rule, Smoother};
use crate::{Counts, Error, Float, Id, Result, Token, workers};

/// Jelinek-Mercer interpolation: P(w | h) = λ·c(h w) / c(h) + (1 − λ)·P(w | h′), where h′ is h
/// without its first token. The recursion ends in the uniform distribution.
///
/// There is one λ for each order. The default is 0.5 for all.
///
/// ```
/// # use tallygram::{Counter, Interpolated, LanguageModel, Model, SparseCounter};
/// let mut counter = SparseCounter::<str>::new(1)?;
/// counter.add_text("rain rain sun")?;
/// let model: Model<str, f64> = counter.finish()?.estimate(&Interpolated::new([0.8])?)?;
/// // Two of the four tokens with EOS, and one of the four outcomes with UNK.
/// let expected = 0.8 * 2.0 / 4.0 + 0.2 / 4.0;
/// assert!((model.prob([""; 0], "rain").unwrap() - expected).abs() < 1e-12);
/// # Ok::<(), tallygram::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Interpolated {
    weights: Vec<f64>,
}

impl Default for Interpolated {
    fn default() -> Self {
        Self { weights: vec![0.5] }
    }
}

impl Interpolated {
    /// Takes a λ for each order, unigrams first, or one for all. Each is from 0 to 1.
    ///
    /// # Errors
    /// If there is no weight, or one is outside that range.
    pub fn new(weights: impl Into<Vec<f64>>) -> Result<Self> {
        let weights = weights.into();
        if weights.is_empty() || !weights.iter().all(|weight| (0.0..=1.0).contains(weight)) {
            return Err(Error::parameter(
                "weights",
                format!("{weights:?}; use numbers from 0 to 1"),
            ));
        }
        Ok(Self { weights })
    }

    /// Fits the weights for a model of `order` by EM on `held_out`: documents that were not
    /// counted, as ids back to back with their markers. Counted text would drive every λ to 1.
    ///
    /// # Errors
    /// If `held_out` has no token.
    pub fn fit<T: Token + ?Sized>(
        counts: &Counts<T>,
        order: usize,
        held_out: &[Id],
    ) -> Result<Self> {
        let mut frequencies = Vec::new();
        let mut ends = vec![0];
        counts.evidence(held_out, order, |seen, _| {
            frequencies.extend(seen.iter().map(|e| e.count as f64 / e.total as f64));
            ends.push(frequencies.len());
        });
        if frequencies.is_empty() {
            return Err(Error::empty_held_out());
        }
        let uniform = 1.0 / counts.vocabulary().outcomes().len() as f64;
        let mut weights = vec![0.5; order.clamp(1, counts.order())];
        let tokens: Vec<&[f64]> =
            ends.windows(2).map(|ends| &frequencies[ends[0]..ends[1]]).collect();
        for _ in 0..200 {
            workers::checkpoint()?;
            // Parts of a fixed size, added in order, keep the result the same on any threads.
            let parts: Vec<_> =
                tokens.par_chunks(4096).map(|part| expect(part, &weights, uniform)).collect();
            let sum = |level: usize, which: usize| {
                parts.iter().map(|part| part[level][which]).sum::<f64>()
            };
            let expected = (0..weights.len()).map(|level| (sum(level, 0), sum(level, 1)));
            let mut change: f64 = 0.0;
            for (weight, (reached, gave)) in weights.iter_mut().zip(expected) {
                // Never quite 1, or a token that the held-out text lacks would be impossible.
                let next = if reached > 0.0 { f64::min(gave / reached, 0.9999) } else { *weight };
                change = change.max((next - std::mem::replace(weight, next)).abs());
            }
            if change < 1e-5 {
                break;
            }
        }
        Self::new(weights)
    }

    /// The weights, unigrams first.
    pub fn weights(&self) -> &[f64] {
        &self.weights
    }
}

/// The E step. Each token is its relative frequency at each order whose context was seen. Gives,
/// for each order, how often it is expected to be reached, and how often to give the token.
fn expect(tokens: &[&[f64]], weights: &[f64], uniform: f64) -> Vec<[f64; 2]> {
    let mut expected = vec![[0.0; 2]; weights.len()];
    let mut probs = weights.to_vec();
    for token in tokens {
        let mut prob = uniform;
        for ((frequency, weight), kept) in token.iter().zip(weights).zip(&mut probs) {
            prob = weight * frequency + (1.0 - weight) * prob;
            *kept = prob;
        }
        let mut share = 1.0 / prob;
        for (level, frequency) in token.iter().enumerate().rev() {
            expected[level][0] += share * probs[level];
            expected[level][1] += share * weights[level] * frequency;
            share *= 1.0 - weights[level];
        }
    }
    expected
}

impl<T: Token + ?Sized, F: Float> Smoother<T, F> for Interpolated {
    fn name(&self) -> String {
        format!("interpolated (weights {:.4?})", self.weights)
    }

    fn rule(&self, order: &Order<'_, T>) -> Result<Rule<'_, F>> {
        let weight = match self.weights[..] {
            [only] => only,
            ref each if each.len() == order.highest() => each[order.n() - 1],
            ref each => {
                let given = each.len();
                let order = order.highest();
                let problem =
                    format!("{given} given for order {order}; give one, or one per order");
                return Err(Error::parameter("weights", problem));
            }
        };
        let rest = F::of(1.0 - weight);
        let weight = F::of(weight);
        Ok(Rule::interpolated(move |row, kept: &mut [F]| {
            kept.iter_mut().for_each(|count| *count = weight * *count);
            rest * F::of(row.raw_total())
        }))
    }

    fn takes_fractions(&self) -> bool {
        true
    }

    fn ranking(&self) -> Ranking {
        Ranking::ByCountAndLowerOrder { from: 0 }
    }
}

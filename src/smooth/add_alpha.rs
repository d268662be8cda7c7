use std::collections::BTreeMap;

use crate::smooth::{Order, Ranking, Rule, Smoother, Unseen};
use crate::{Counts, Error, Float, Id, Result, Token};

/// Add-α (Lidstone): P(w | h) = (c(h w) + α) / (c(h) + α·V), for V outcomes.
///
/// The default, α = 1, is Laplace smoothing. An unseen context is uniform.
///
/// ```
/// # use tallygram::{AddAlpha, Counter, LanguageModel, Model, SparseCounter};
/// let mut counter = SparseCounter::<str>::new(1)?;
/// counter.add_text("rain rain sun")?;
/// let model: Model<str, f64> = counter.finish()?.estimate(&AddAlpha::new(1.0)?)?;
/// // Four tokens with EOS, and four outcomes with UNK.
/// let expected = (2.0 + 1.0) / (4.0 + 4.0);
/// assert!((model.prob([""; 0], "rain").unwrap() - expected).abs() < 1e-12);
/// # Ok::<(), tallygram::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct AddAlpha {
    alpha: f64,
}

impl Default for AddAlpha {
    fn default() -> Self {
        Self { alpha: 1.0 }
    }
}

impl AddAlpha {
    /// Adds `alpha` to every count.
    ///
    /// # Errors
    /// Unless `alpha` is finite and above zero.
    pub fn new(alpha: f64) -> Result<Self> {
        match alpha.is_finite() && alpha > 0.0 {
            true => Ok(Self { alpha }),
            false => {
                Err(Error::parameter("alpha", format!("{alpha}; use a finite number above 0")))
            }
        }
    }

    /// The α from 1e-9 to 1000 that gives a model of `order` the highest likelihood on
    /// `held_out`: documents that were not counted, as ids back to back with their markers.
    ///
    /// # Errors
    /// If `held_out` is empty.
    pub fn fit<T: Token + ?Sized>(
        counts: &Counts<T>,
        order: usize,
        held_out: &[Id],
    ) -> Result<Self> {
        if held_out.is_empty() {
            return Err(Error::empty_held_out());
        }
        let mut cases = BTreeMap::new();
        counts.evidence(held_out, order, |seen, full| {
            if let Some(last) = seen.last().filter(|_| full) {
                *cases.entry((last.count, last.total)).or_insert(0.0) += 1.0;
            }
        });
        let outcomes = counts.vocabulary().outcomes().len() as f64;
        let unit = if counts.has_fractions() { 1e-6 } else { 1.0 };
        let slope = |alpha: f64| -> f64 {
            let slopes = cases.iter().map(|(&(count, total), times)| {
                let [count, total] = [count, total].map(|figure| figure as f64 * unit);
                times * (1.0 / (count + alpha) - outcomes / (total + alpha * outcomes))
            });
            slopes.sum()
        };
        let mut low = 1e-9;
        let mut high = 1e3;
        for _ in 0..40 {
            let middle = f64::sqrt(low * high);
            if slope(middle) >= 0.0 { low = middle } else { high = middle }
        }
        Self::new(low)
    }

    /// The α.
    pub fn alpha(&self) -> f64 {
        self.alpha
    }
}

impl<T: Token + ?Sized, F: Float> Smoother<T, F> for AddAlpha {
    fn name(&self) -> String {
        format!("add-alpha (alpha {})", self.alpha)
    }

    fn rule(&self, order: &Order<'_, T>) -> Result<Rule<'_, F>> {
        let reserved = F::of(self.alpha * order.vocabulary().outcomes().len() as f64);
        if !reserved.is_normal() {
            let problem = format!(
                "{:e} times the vocabulary size is out of range; use a value nearer 1",
                self.alpha
            );
            return Err(Error::parameter("alpha", problem));
        }
        Ok(Rule::interpolated(move |_, _| reserved))
    }

    fn unseen(&self) -> Unseen {
        Unseen::Uniform
    }

    fn takes_fractions(&self) -> bool {
        true
    }

    fn ranking(&self) -> Ranking {
        Ranking::ByCount { from: 0 }
    }
}

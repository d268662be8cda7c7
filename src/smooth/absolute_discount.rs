use crate::smooth::{Order, Ranking, Rule, Smoother};
use crate::{Error, Float, Result, Token};

/// Interpolated absolute discounting: P(w | h) = (max(c(h w) − D, 0) + D·t(h)·P(w | h′)) / c(h),
/// where t(h) is the number of distinct successors of h, and h′ is h without its first token.
///
/// By default each order has D = n₁ / (n₁ + 2·n₂), where n_r n-grams occur r times.
///
/// ```
/// # use tallygram::{AbsoluteDiscount, Counter, LanguageModel, Model, SparseCounter};
/// let mut counter = SparseCounter::<str>::new(1)?;
/// counter.add_text("rain rain sun")?;
/// let model: Model<str, f64> = counter.finish()?.estimate(&AbsoluteDiscount::with_discount(0.5)?)?;
/// // Three different tokens, with EOS, each give 0.5 to the four outcomes, with UNK.
/// let expected = (2.0 - 0.5 + 1.5 / 4.0) / 4.0;
/// assert!((model.prob([""; 0], "rain").unwrap() - expected).abs() < 1e-12);
/// # Ok::<(), tallygram::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct AbsoluteDiscount {
    discount: Option<f64>,
}

impl AbsoluteDiscount {
    /// Estimates the discounts from the counts.
    pub fn new() -> Self {
        Self::default()
    }

    /// Uses one discount, above 0 and at most 1, at every order.
    ///
    /// # Errors
    /// If `discount` is outside that range.
    pub fn with_discount(discount: f64) -> Result<Self> {
        if !(discount > 0.0 && discount <= 1.0) {
            return Err(Error::parameter("discount", format!("{discount}; use 0 < D <= 1")));
        }
        Ok(Self { discount: Some(discount) })
    }
}

impl<T: Token + ?Sized, F: Float> Smoother<T, F> for AbsoluteDiscount {
    fn name(&self) -> String {
        let given = self.discount.map(|discount| format!(" (discount {discount})"));
        format!("absolute-discount{}", given.unwrap_or_default())
    }

    fn rule(&self, order: &Order<'_, T>) -> Result<Rule<'_, F>> {
        let [once, twice] = [1, 2].map(|count| order.with_count(count) as f64);
        let estimate = (once > 0.0 && twice > 0.0).then(|| once / (once + 2.0 * twice));
        let chosen = self.discount.or(estimate);
        let recorded = [chosen.unwrap_or(0.5)];
        let discount = F::of(recorded[0]);
        let rule = Rule::interpolated(move |_, kept: &mut [F]| {
            kept.iter_mut().for_each(|count| *count = *count - discount);
            discount * F::of_count(kept.len() as u64)
        });
        Ok(rule.discounts(recorded).notice(
            chosen.is_none().then_some("the counts give no discount, so it falls back to 0.5"),
        ))
    }

    fn ranking(&self) -> Ranking {
        Ranking::ByCountAndLowerOrder { from: 0 }
    }
}

use crate::smooth::{CountKind, Order, Ranking, Rule, Smoother};
use crate::{Error, Float, Result, Token};

/// Interpolated, modified Kneser-Ney (Chen and Goodman, 1998):
///
/// P(w | h) = (c(h w) − D(c(h w)) + γ(h)·P(w | h′)) / c(h), where γ(h) = Σᵥ D(c(h v)).
///
/// Here h′ is h without its first token, and below the highest order c counts the distinct
/// tokens that precede an n-gram. D takes one value for each of the counts 1, 2, and 3 or more.
/// By default each order estimates them from n_r, its number of n-grams with count r:
///
/// D(r) = r − (r + 1)·Y·n_{r+1} / n_r, where Y = n₁ / (n₁ + 2·n₂).
///
/// Where that fails, as on tiny or duplicated text, the order uses 0.5, 1 and 1.5 and the model
/// has a [notice](crate::Model::notices).
///
/// ```
/// # use tallygram::{Counter, KneserNey, LanguageModel, Model, SparseCounter};
/// let mut counter = SparseCounter::<str>::new(2)?;
/// counter.add_text("hong kong\nhong kong\nhong kong\nred wine\nwhite wine")?;
/// let model: Model = counter.finish()?.estimate(&KneserNey::new())?;
/// // "kong" is more frequent, but "wine" follows more words.
/// assert!(model.prob(["new"], "wine") > model.prob(["new"], "kong"));
/// # Ok::<(), tallygram::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct KneserNey {
    discounts: Option<[f64; 3]>,
}

const FALLBACK: [f64; 3] = [0.5, 1.0, 1.5];

impl KneserNey {
    /// Estimates the discounts from the counts.
    pub const fn new() -> Self {
        Self { discounts: None }
    }

    /// Uses these discounts for the counts 1, 2, and 3 or more, at every order. Three equal ones
    /// give the original, unmodified method.
    ///
    /// # Errors
    /// If a discount is outside its range.
    pub fn with_discounts(discounts: [f64; 3]) -> Result<Self> {
        if !in_range(&discounts) {
            let problem = format!("{discounts:?}; use values above 0 and at most 1, 2 and 3");
            return Err(Error::parameter("discounts", problem));
        }
        Ok(Self { discounts: Some(discounts) })
    }

    /// The discounts that it uses at `order`.
    pub fn discounts<T: Token + ?Sized>(&self, order: &Order<'_, T>) -> [f64; 3] {
        self.discounts.or_else(|| estimate(order)).unwrap_or(FALLBACK)
    }
}

fn in_range(discounts: &[f64; 3]) -> bool {
    discounts
        .iter()
        .zip([1.0, 2.0, 3.0])
        .all(|(&discount, count)| 0.0 < discount && discount <= count)
}

fn estimate<T: Token + ?Sized>(order: &Order<'_, T>) -> Option<[f64; 3]> {
    let n = |count: u64| order.with_count(count) as f64;
    // One division, so that a discount of exactly zero is not rounded to just above it.
    let discount = |r: u64| {
        let whole = (n(1) + 2.0 * n(2)) * n(r);
        (r as f64 * whole - (r + 1) as f64 * n(1) * n(r + 1)) / whole
    };
    Some([1, 2, 3].map(discount)).filter(in_range)
}

impl<T: Token + ?Sized, F: Float> Smoother<T, F> for KneserNey {
    fn name(&self) -> String {
        let given = self.discounts.map(|discounts| format!(" (discounts {discounts:?})"));
        format!("kneser-ney{}", given.unwrap_or_default())
    }

    fn rule(&self, order: &Order<'_, T>) -> Result<Rule<'_, F>> {
        let discounts = self.discounts(order);
        let fell_back = self.discounts.or_else(|| estimate(order)).is_none();
        let rule = Rule::interpolated(move |row, kept: &mut [F]| {
            let mut reserved = 0.0;
            for (kept, &count) in kept.iter_mut().zip(row.counts) {
                let discount = discounts[count.clamp(1, 3) as usize - 1];
                *kept = *kept - F::of(discount);
                reserved += discount;
            }
            F::of(reserved)
        });
        let notice = "the counts give no discounts, so they fall back to 0.5, 1 and 1.5";
        Ok(rule.discounts(discounts).notice(fell_back.then_some(notice)))
    }

    fn counts(&self) -> CountKind {
        CountKind::Continuation
    }

    /// Below 3 the discounts differ, and a count of 2 can keep less than a count of 1.
    fn ranking(&self) -> Ranking {
        Ranking::ByCountAndLowerOrder { from: 3 }
    }
}

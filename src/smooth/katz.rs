use crate::smooth::{Order, Ranking, Row, Rule, Smoother};
use crate::{Error, Float, Result, Token};

/// Katz back-off: a successor seen r times has P(w | h) = d(r)·r / c(h), and the unseen ones share
/// the remainder as the lower order does. The unigrams' remainder is shared evenly among all
/// outcomes, since UNK is often the only unseen one and would get the whole of it.
///
/// Counts above a threshold k (5 by default) are not discounted. Up to it, with n_r n-grams of
/// count r, Good-Turing gives d(r) = ((r + 1)·n_{r+1} / (r·n_r) − A) / (1 − A), where
/// A = (k + 1)·n_{k+1} / n₁.
///
/// If some d(r) is not in (0, 1], that order lowers k until all are, and failing that takes 0.5
/// from each count up to k. A row that discounts nothing reserves a count of 1, so that no token
/// is impossible.
///
/// ```
/// # use tallygram::{Counter, Katz, LanguageModel, Model, SparseCounter};
/// let mut counter = SparseCounter::new(2)?;
/// counter.read("examples/sample.txt")?;
/// let model: Model = counter.finish()?.estimate(&Katz::new())?;
/// assert!(model.prob(["the"], "the") > Some(0.0));
/// # Ok::<(), tallygram::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Katz {
    threshold: u64,
}

impl Default for Katz {
    fn default() -> Self {
        Self { threshold: 5 }
    }
}

impl Katz {
    /// Discounts counts up to 5.
    pub fn new() -> Self {
        Self::default()
    }

    /// Discounts counts up to `threshold`, which is from 2 to 31.
    ///
    /// # Errors
    /// If `threshold` is outside that range.
    pub fn with_threshold(threshold: u64) -> Result<Self> {
        match (2..=31).contains(&threshold) {
            true => Ok(Self { threshold }),
            false => Err(Error::parameter("threshold", format!("{threshold}; use 2 to 31"))),
        }
    }
}

/// What the counts 1 to `threshold` each give up, if Good-Turing holds that far.
fn good_turing<T: Token + ?Sized>(order: &Order<'_, T>, threshold: u64) -> Option<Vec<f64>> {
    let mass = |count: u64| (count * order.with_count(count)) as f64;
    let above = mass(threshold + 1) / mass(1);
    let discounts = (1..=threshold).map(|count| {
        let ratio = (mass(count + 1) / mass(count) - above) / (1.0 - above);
        (0.0 < ratio && ratio <= 1.0).then_some((1.0 - ratio) * count as f64)
    });
    discounts.collect()
}

impl<T: Token + ?Sized, F: Float> Smoother<T, F> for Katz {
    fn name(&self) -> String {
        format!("katz (threshold {})", self.threshold)
    }

    fn rule(&self, order: &Order<'_, T>) -> Result<Rule<'_, F>> {
        let found = (2..=self.threshold).rev().find_map(|threshold| good_turing(order, threshold));
        let notice = match &found {
            None => Some("the counts give no Good-Turing discounts, so they fall back to 0.5"),
            Some(found) if found.len() < self.threshold as usize => {
                Some("the Good-Turing discounts fall back to a lower threshold")
            }
            Some(_) => None,
        };
        let discounts = found.unwrap_or_else(|| vec![0.5; self.threshold as usize]);
        let recorded = discounts.clone();
        let weigh = move |row: &Row<'_>, kept: &mut [F]| {
            let mut reserved = 0.0;
            for (kept, &count) in kept.iter_mut().zip(row.counts) {
                let discount = discounts.get(count as usize - 1).copied().unwrap_or(0.0);
                *kept = *kept - F::of(discount);
                reserved += discount;
            }
            F::of(if reserved > 0.0 { reserved } else { 1.0 })
        };
        let rule = if order.n() == 1 { Rule::interpolated(weigh) } else { Rule::backed_off(weigh) };
        Ok(rule.discounts(recorded).notice(notice))
    }

    /// Below the threshold, Good-Turing can leave a count less than a lower one.
    fn ranking(&self) -> Ranking {
        Ranking::ByCount { from: self.threshold }
    }
}

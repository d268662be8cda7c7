use std::collections::BTreeMap;

use tallygram::smooth::{Order, Ranking, Rule};
use tallygram::{Float, Result, Smoother, Token};

/// Simple Good-Turing (Gale and Sampson, 1995). A count r becomes r* = (r + 1)·n_{r+1} / n_r. Once
/// that is no longer clearly different, n_r is read off a straight line through log n_r against
/// log r instead. Each row reserves what its counts give up.
pub struct SimpleGoodTuring;

impl SimpleGoodTuring {
    /// r* for each count r of an order, or `None` if the line does not fall steeply enough.
    pub fn adjusted<T: Token + ?Sized>(order: &Order<'_, T>) -> Option<BTreeMap<u64, f64>> {
        let slope = Some(slope(order.counts_of_counts())).filter(|&slope| slope < -1.0)?;
        let mut trusts_turing = true;
        let adjust = |&(count, ngrams): &(u64, u64)| {
            let r = count as f64;
            let next = order.with_count(count + 1) as f64;
            let ratio = next / ngrams as f64;
            let turing = (r + 1.0) * ratio;
            let fitted = (r + 1.0) * ((r + 1.0) / r).powf(slope);
            let deviation = (r + 1.0) * (ratio / ngrams as f64 * (1.0 + ratio)).sqrt();
            trusts_turing &= next > 0.0 && turing < r && (turing - fitted).abs() > 1.96 * deviation;
            (count, if trusts_turing { turing } else { fitted })
        };
        Some(order.counts_of_counts().iter().map(adjust).collect())
    }
}

/// The least-squares slope of log n_r against log r, with each n_r spread over the gap around r.
fn slope(counts_of_counts: &[(u64, u64)]) -> f64 {
    let count = |at: usize| counts_of_counts.get(at).map(|&(count, _)| count as f64);
    let point = |(at, &(r, ngrams)): (usize, &(u64, u64))| {
        let before = at.checked_sub(1).and_then(count).unwrap_or(0.0);
        let after = count(at + 1).unwrap_or(2.0 * r as f64 - before);
        ((r as f64).ln(), (2.0 * ngrams as f64 / (after - before)).ln())
    };
    let points = Vec::from_iter(counts_of_counts.iter().enumerate().map(point));
    let mean = points.iter().map(|(x, _)| x).sum::<f64>() / points.len() as f64;
    let covariance: f64 = points.iter().map(|(x, y)| (x - mean) * y).sum();
    covariance / points.iter().map(|(x, _)| (x - mean).powi(2)).sum::<f64>()
}

impl<T: Token + ?Sized, F: Float> Smoother<T, F> for SimpleGoodTuring {
    fn name(&self) -> String {
        "simple-good-turing".into()
    }

    fn rule(&self, order: &Order<'_, T>) -> Result<Rule<'_, F>> {
        let adjusted = Self::adjusted(order);
        let notice = adjusted.is_none().then_some("the counts fit no line, so each gives up 0.5");
        let rule = Rule::interpolated(move |row, kept: &mut [F]| {
            let mut reserved = 0.0;
            for (kept, &count) in kept.iter_mut().zip(row.counts) {
                let keeps = adjusted.as_ref().map_or(count as f64 - 0.5, |all| all[&count]);
                reserved += count as f64 - keeps;
                *kept = F::of(keeps);
            }
            F::of(reserved)
        });
        Ok(rule.notice(notice))
    }

    /// Turing's estimates need not rise with the count, so only equal counts can be compared.
    fn ranking(&self) -> Ranking {
        Ranking::ByCountAndLowerOrder { from: u64::MAX }
    }
}

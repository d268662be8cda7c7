//! The seven smoothers straight from their formulas. There are no tables: every count is found by
//! reading the corpus again.

use std::collections::BTreeSet;

use crate::support::Method;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Symbol {
    Start,
    End,
    Unknown,
    Letter(u8),
}

pub struct Textbook {
    method: Method,
    order: usize,
    documents: Vec<Vec<Symbol>>,
    outcomes: Vec<Symbol>,
    /// For each length from 1, the count of each distinct n-gram.
    counts: Vec<Vec<usize>>,
}

impl Textbook {
    /// `documents` have their markers.
    pub fn new(
        method: Method,
        order: usize,
        documents: Vec<Vec<Symbol>>,
        outcomes: Vec<Symbol>,
    ) -> Self {
        let book = Self { method, order, documents, outcomes, counts: Vec::new() };
        let counts = (1..=order).map(|n| {
            let distinct: BTreeSet<_> = book.windows(n).collect();
            let predicted = distinct.into_iter().filter(|&ngram| ngram != [Symbol::Start]);
            predicted.map(|ngram| book.count(ngram)).collect()
        });
        Self { counts: counts.collect(), ..book }
    }

    /// The probability of each outcome after `context`, unless that is undefined.
    pub fn row(&self, context: &[Symbol]) -> Option<Vec<f64>> {
        let history = &context[context.len().saturating_sub(self.order - 1)..];
        if self.method.backs_off() {
            return Some(self.smoothed(history));
        }
        // A fragment too short for the order is a context that was never seen.
        let full = history.len() + 1 == self.order || history.first() == Some(&Symbol::Start);
        let counts = if full { self.counts_after(history) } else { vec![0; self.outcomes.len()] };
        let alpha = if self.method == Method::AddAlpha { 1.0 } else { 0.0 };
        let total = counts.iter().sum::<usize>() as f64 + alpha * counts.len() as f64;
        (total > 0.0).then(|| counts.iter().map(|&c| (c as f64 + alpha) / total).collect())
    }

    fn windows(&self, n: usize) -> impl Iterator<Item = &[Symbol]> {
        self.documents.iter().flat_map(move |document| document.windows(n))
    }

    fn count(&self, ngram: &[Symbol]) -> usize {
        let n = ngram.len();
        if self.method == Method::KneserNey && n < self.order && ngram[0] != Symbol::Start {
            let longer = self.windows(n + 1).filter(|window| window[1..] == *ngram);
            return BTreeSet::from_iter(longer.map(|window| window[0])).len();
        }
        self.windows(n).filter(|&window| window == ngram).count()
    }

    fn counts_after(&self, history: &[Symbol]) -> Vec<usize> {
        self.outcomes.iter().map(|&next| self.count(&[history, &[next]].concat())).collect()
    }

    /// The n_r of the n-grams of length `n`.
    fn with_count(&self, n: usize, r: usize) -> f64 {
        self.counts[n - 1].iter().filter(|&&count| count == r).count() as f64
    }

    fn smoothed(&self, history: &[Symbol]) -> Vec<f64> {
        let lower = match history {
            [] => vec![1.0 / self.outcomes.len() as f64; self.outcomes.len()],
            [_, shorter @ ..] => self.smoothed(shorter),
        };
        let n = history.len() + 1;
        let counts = self.counts_after(history);
        let total = counts.iter().sum::<usize>() as f64;
        let distinct = counts.iter().filter(|&&count| count > 0).count() as f64;
        let each = |formula: &dyn Fn(f64, f64) -> f64| -> Vec<f64> {
            counts.iter().zip(&lower).map(|(&c, &p)| formula(c as f64, p)).collect()
        };
        match self.method {
            _ if total == 0.0 => lower.clone(),
            Method::Interpolated => each(&|c, p| 0.5 * c / total + 0.5 * p),
            Method::WittenBell => each(&|c, p| (c + distinct * p) / (total + distinct)),
            Method::AbsoluteDiscount => {
                let n1 = self.with_count(n, 1);
                let n2 = self.with_count(n, 2);
                let d = if n1 > 0.0 && n2 > 0.0 { n1 / (n1 + 2.0 * n2) } else { 0.5 };
                each(&|c, p| ((c - d).max(0.0) + d * distinct * p) / total)
            }
            Method::KneserNey => {
                let [one, two, more] = self.chen_goodman(n);
                let d = |c: f64| [0.0, one, two, more][(c as usize).min(3)];
                let gamma: f64 = counts.iter().map(|&c| d(c as f64)).sum();
                each(&|c, p| (c - d(c) + gamma * p) / total)
            }
            Method::Katz => {
                let d = self.good_turing(n);
                let kept = |c: f64| c * d.get(c as usize).unwrap_or(&1.0);
                let all_kept: f64 = counts.iter().map(|&c| kept(c as f64)).sum();
                let unseen: f64 = each(&|c, p| if c == 0.0 { p } else { 0.0 }).iter().sum();
                let total = if all_kept == total { total + 1.0 } else { total };
                if n == 1 {
                    return each(&|c, p| (kept(c) + (total - all_kept) * p) / total);
                }
                if unseen == 0.0 {
                    return each(&|c, _| kept(c) / all_kept);
                }
                let alpha = (1.0 - all_kept / total) / unseen;
                each(&|c, p| if c > 0.0 { kept(c) / total } else { alpha * p })
            }
            Method::Mle | Method::AddAlpha => unreachable!("these have no lower order"),
        }
    }

    /// D(r) = r − (r + 1)·Y·n_{r+1} / n_r, over one denominator so that zero is exactly zero.
    fn chen_goodman(&self, n: usize) -> [f64; 3] {
        let n_r = |r: f64| self.with_count(n, r as usize);
        let discounts = [1.0, 2.0, 3.0].map(|r| {
            let denominator = (n_r(1.0) + 2.0 * n_r(2.0)) * n_r(r);
            (r * denominator - (r + 1.0) * n_r(1.0) * n_r(r + 1.0)) / denominator
        });
        if discounts.iter().all(|&d| d > 0.0) { discounts } else { [0.5, 1.0, 1.5] }
    }

    /// Katz's d(r) for each r from 0 up to the threshold.
    fn good_turing(&self, n: usize) -> Vec<f64> {
        let n_r = |r: u8| self.with_count(n, r.into());
        let up_to = |k: u8| -> Vec<f64> {
            let a = f64::from(k + 1) * n_r(k + 1) / n_r(1);
            let d = |r| (f64::from(r + 1) * n_r(r + 1) / (f64::from(r) * n_r(r)) - a) / (1.0 - a);
            (1..=k).map(d).collect()
        };
        let found = (2..=5).rev().map(up_to).find(|d| d.iter().all(|&d| 0.0 < d && d <= 1.0));
        let halves = || (1..=5).map(|r| 1.0 - 0.5 / f64::from(r)).collect();
        [vec![1.0], found.unwrap_or_else(halves)].concat()
    }
}

//! The formula of [`Fitted`](super::Fitted), for one order.

use wide::f32x16;

use crate::smooth::{Order, Row};
use crate::{BOS, Float, Id, Token};

/// The terms that a successor keeps, and with those of the reserve, the coefficients.
pub(super) const TERMS: usize = 13;
pub(super) const COEFFICIENTS: usize = 16;
pub(super) const FEATURES: usize = 20;

/// No coefficient is further than e to this from 1, so that no weight overflows or vanishes.
const MAX_EXPONENT: f32 = 25.0;

/// The terms φ of a successor with count `c`, raw count `r`, and probability `q` in the lower order.
#[inline]
pub(super) fn terms(c: u64, r: u64, q: f64) -> [f32; TERMS] {
    let once = f32::from(c == 1);
    let twice = f32::from(c == 2);
    let often = f32::from(c >= 3);
    let beyond = c.saturating_sub(3) as f32;
    let repeats = r.saturating_sub(c) as f32;
    let ln_repeats = if repeats > 0.0 { libm::logf(1.0 + repeats) } else { 0.0 };
    let echo = f32::from(c == 1 && r > 1);
    let q = q as f32;
    let root = q.sqrt();
    #[rustfmt::skip]
    let terms = [
        once, twice, often, beyond, beyond.sqrt(), repeats, ln_repeats, echo,
        q, root, once * root.sqrt(), (c as f32 - 1.0) * root, ln_repeats * root,
    ];
    terms
}

#[inline]
fn successors<'a>(row: &Row<'a>) -> impl Iterator<Item = [f32; TERMS]> + use<'a> {
    row.counts.iter().zip(row.raw_counts()).zip(row.lower).map(|((&c, r), &q)| terms(c, r, q))
}

/// For each id, 1 / √(1 + its occurrences). A rare word predicts its neighbours unusually well.
pub(super) fn rarities<T: Token + ?Sized>(order: &Order<'_, T>) -> Vec<f32> {
    let rarity = |id| 1.0 / (1.0 + order.occurrences(id) as f32).sqrt();
    (0..order.vocabulary().len() as Id).map(rarity).collect()
}

/// All that the formula needs of a row.
#[derive(Clone, Copy)]
pub(super) struct Summary {
    /// Each term, summed over the successors.
    pub(super) sums: [f32; TERMS],
    /// That of the context's first token and of its last, and the sum of those of the successors.
    rarities: [f32; 3],
    starts_document: bool,
}

impl Summary {
    #[inline]
    pub(super) fn of(row: &Row<'_>, rarities: &[f32]) -> Self {
        // In 64 bits, the order of the successors does not show in the sums.
        let mut sums = [0.0; TERMS];
        for successor in successors(row) {
            sums.iter_mut().zip(successor).for_each(|(sum, term)| *sum += f64::from(term));
        }
        let rarity = |id: Id| rarities[id as usize];
        let following: f64 = row.successors.iter().map(|&id| f64::from(rarity(id))).sum();
        let context = row.context();
        Self {
            sums: sums.map(|sum| sum as f32),
            rarities: [rarity(context[0]), rarity(context[context.len() - 1]), following as f32],
            starts_document: context[0] == BOS,
        }
    }

    /// The features x: the logs of sixteen sizes, three flags, and 1.
    #[inline]
    pub(super) fn features(&self) -> [f32; FEATURES] {
        let [n1, n2, n3, beyond, _, repeats, ln_repeats, echoes, q, root, single, multiple, _] =
            self.sums;
        let [first, last, following] = self.rarities.map(|rarity| 20.0 * rarity);
        let distinct = n1 + n2 + n3;
        let total = n1 + 2.0 * n2 + 3.0 * n3 + beyond;
        #[rustfmt::skip]
        let sizes = [
            total, distinct, 1.0 + n1, 1.0 + n2, 1.0 + n3,
            1.0 + repeats, 1.0 + ln_repeats, 1.0 + echoes,
            q.max(1e-9), (1.0 - q).max(1e-4), root.max(1e-5),
            ((root + multiple) / total).max(1e-5), (0.05 + single) / (0.2 + n1),
            first, last, following / distinct,
        ];
        let flags = [distinct == 1.0, total == 1.0, self.starts_document, true];
        let mut features = [0.0; FEATURES];
        features[..sizes.len()].copy_from_slice(&(f32x16::from_array(sizes).ln() * 0.3).to_array());
        features[sizes.len()..].copy_from_slice(&flags.map(f32::from));
        features
    }

    /// What each coefficient is multiplied by in the whole row.
    #[inline]
    pub(super) fn totals(&self, [d1, d2, d3]: [f32; 3]) -> f32x16 {
        let [n1, n2, n3, _, roots, ..] = self.sums;
        join(self.sums, [d1 * n1 + d2 * n2 + d3 * n3, 1.0, roots])
    }
}

/// A number for each coefficient.
#[inline]
pub(super) fn join(kept: [f32; TERMS], reserved: [f32; 3]) -> f32x16 {
    let number = |at| if at < TERMS { kept[at] } else { reserved[at - TERMS] };
    f32x16::from_array(std::array::from_fn(number))
}

/// The parameters of one order.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Formula {
    /// Kneser-Ney's, which give the first term of the reserve.
    pub(super) discounts: [f32; 3],
    /// W: for each feature, its weight in the log of each coefficient.
    pub(super) weights: [f32x16; FEATURES],
}

impl Formula {
    /// The coefficients a = exp(W·x).
    #[inline]
    pub(super) fn coefficients(&self, features: &[f32; FEATURES]) -> f32x16 {
        let products = self.weights.iter().zip(features).map(|(&weights, &x)| weights * x);
        let exponents = products.fold(f32x16::ZERO, |sum, product| sum + product);
        let most = f32x16::splat(MAX_EXPONENT);
        exponents.fast_max(-most).fast_min(most).exp()
    }

    /// Sets what each successor keeps, and returns what is reserved.
    #[inline]
    pub(super) fn weigh<F: Float>(&self, row: &Row<'_>, rarities: &[f32], kept: &mut [F]) -> F {
        let summary = Summary::of(row, rarities);
        let coefficients = self.coefficients(&summary.features());
        for (kept, terms) in kept.iter_mut().zip(successors(row)) {
            *kept = F::of((coefficients * join(terms, [0.0; 3])).reduce_add().into());
        }
        let shares = (coefficients * summary.totals(self.discounts)).to_array();
        F::of(shares[TERMS..].iter().sum::<f32>().into())
    }
}

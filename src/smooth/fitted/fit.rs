//! Fitting: gradient ascent on the log likelihood of held-out tokens, through all orders at once.
//!
//! At one order P = (kept + reserved·P′) / total, and each of those is a sum of coefficients a times
//! known numbers. As a = exp(y), ∂P/∂y = a·(own − P·totals) / total, where `own` is the token's term
//! for a coefficient that is kept, and `totals`·P′ for one of the reserve. An order passes on
//! reserved / total of any change in the order below.

use std::f32::consts::PI;
use std::ops::Range;

use rayon::prelude::*;
use wide::f32x16;

use super::Fitted;
use super::cases::{Case, Cases, HeldRow};
use super::formula::{COEFFICIENTS, FEATURES, Formula, TERMS, join, terms};
use crate::{Result, Shares, workers};

/// With fewer held-out tokens than this, no gain could be told from chance.
const MIN_TOKENS: usize = 2000;

const STEPS: usize = 1000;
const RATE: f32 = 0.1;

/// How hard each weight is drawn towards Kneser-Ney, against the sum over all tokens.
const PRIOR: f32 = 1.0;

/// Tokens that one thread takes at a time. Sums are made in this order, whatever the threads.
const PART: usize = 256;

/// A probability that underflows counts as this.
const LEAST: f32 = 1e-30;

/// How much the tokens of a document count for.
type Objective = fn(Shares) -> f32;

/// A number for each weight of each order.
type Gradient = Vec<[f32x16; FEATURES]>;

/// `None` unless the fit beats Kneser-Ney on tokens that it has not seen, both as new text and as
/// more of the same.
pub(super) fn fit(cases: &Cases) -> Result<Option<Fitted>> {
    if cases.tokens() < MIN_TOKENS {
        return Ok(None);
    }
    let start = Vec::from_iter(cases.discounts.iter().copied().map(near_kneser_ney));
    let fitted_on = cases.tokens() - (cases.tokens() / 5).min(20_000);
    // Repeated lines would steer the fit, so they count only if it is otherwise worse on them.
    let objectives: [Objective; 2] =
        [|shares| shares.new, |shares| (shares.new + shares.drawn.min(8.0)) / 2.0];
    for objective in objectives {
        let formulas = climb(&start, cases, fitted_on, objective)?;
        let gain = |token| {
            let prob = predict(&formulas, cases.token(token), &mut Vec::new());
            f64::from(libm::logf(prob / kneser_ney(&start, cases.token(token))))
        };
        let gains = |share: Objective| {
            let seen = (fitted_on..cases.tokens()).filter(|&token| cases.is_seen[token]);
            seen.map(|token| f64::from(share(cases.shares[token])) * gain(token)).sum::<f64>() > 0.0
        };
        if gains(|shares| shares.new) && gains(|shares| shares.drawn) {
            let unseen = Vec::from_iter(
                (0..cases.tokens()).filter(|&token| !cases.is_seen[token]).map(gain),
            );
            let loss = -unseen.iter().sum::<f64>() / unseen.len().max(1) as f64;
            let unseen_factor = (libm::exp(loss).max(1.0) * 1e4).round() as f32 / 1e4;
            return Ok(Some(Fitted { formulas, unseen_factor }));
        }
    }
    Ok(None)
}

/// Kneser-Ney with these discounts, and a trace of each other term for the fit to build on.
fn near_kneser_ney(discounts: [f32; 3]) -> Formula {
    const TRACE: f32 = 0.01;
    let [d1, d2, d3] = discounts;
    let mut coefficients = [TRACE; COEFFICIENTS];
    coefficients[..4].copy_from_slice(&[1.0 - d1, 2.0 - d2, 3.0 - d3, 1.0]);
    coefficients[TERMS] = 1.0;
    let mut weights = [f32x16::ZERO; FEATURES];
    weights[FEATURES - 1] = f32x16::from_array(coefficients.map(|a| libm::logf(a.max(TRACE))));
    Formula { discounts, weights }
}

/// Adam (Kingma and Ba, 2015) on the first `tokens`, at a rate that falls as a cosine.
fn climb(
    start: &[Formula],
    cases: &Cases,
    tokens: usize,
    objective: Objective,
) -> Result<Vec<Formula>> {
    let batch = (tokens / 48).max(PART);
    let mut formulas = start.to_vec();
    let mut means = zeros(start.len());
    let mut squares = zeros(start.len());
    for step in 0..STEPS {
        workers::report("Fitting", step as u64, Some(STEPS as u64));
        workers::checkpoint()?;
        let first = step % tokens.div_ceil(batch) * batch;
        let gradient = gradient(&formulas, cases, first..tokens.min(first + batch), objective);
        let rate = RATE * 0.5 * (1.0 + libm::cosf(PI * step as f32 / STEPS as f32));
        let [mean_bias, square_bias] =
            [0.9, 0.99].map(|decay| 1.0 - libm::powf(decay, step as f32 + 1.0));
        for (order, formula) in formulas.iter_mut().enumerate() {
            for (feature, weights) in formula.weights.iter_mut().enumerate() {
                let pull = (start[order].weights[feature] - *weights) * (PRIOR / tokens as f32);
                let slope = gradient[order][feature] / batch as f32 + pull;
                let mean = &mut means[order][feature];
                let square = &mut squares[order][feature];
                *mean = *mean * 0.9 + slope * 0.1;
                *square = *square * 0.99 + slope * slope * 0.01;
                *weights += *mean * (rate / mean_bias) / ((*square / square_bias).sqrt() + 1e-7);
            }
        }
    }
    // Four decimals lose nothing, and can be read.
    let weights = formulas.iter_mut().flat_map(|formula| &mut formula.weights);
    weights.for_each(|weights| *weights = (*weights * 1e4).round() / 1e4);
    Ok(formulas)
}

fn zeros(orders: usize) -> Gradient {
    vec![[f32x16::ZERO; FEATURES]; orders]
}

/// How one order's probability of a token changes.
struct Slopes {
    features: [f32; FEATURES],
    /// With the log of each coefficient.
    by_exponent: f32x16,
    /// With the probability in the order below.
    by_lower: f32,
}

/// A token's probability. Replaces `slopes` by those of each order that has its context.
#[inline]
fn predict<'a>(
    formulas: &[Formula],
    (unigram, cases): (f32, impl Iterator<Item = (&'a HeldRow, &'a Case)>),
    slopes: &mut Vec<Slopes>,
) -> f32 {
    slopes.clear();
    formulas.iter().zip(cases).fold(unigram, |lower, (formula, (row, case))| {
        let features = row.summary.features();
        let coefficients = formula.coefficients(&features);
        let shares = coefficients * row.summary.totals(formula.discounts);
        let [.., first, second, third] = shares.to_array();
        let terms = match case.count {
            0 => [0.0; TERMS],
            count => terms(count.into(), case.raw_count.into(), case.lower.into()),
        };
        let own = coefficients * join(terms, [0.0; 3])
            + join([0.0; TERMS], [first, second, third]) * lower;
        let total = shares.reduce_add() + row.cut_off;
        let prob = ((own.reduce_add() + row.cut_off * lower) / total).max(LEAST);
        let by_lower = (first + second + third + row.cut_off) / total;
        slopes.push(Slopes { features, by_exponent: (own - shares * prob) / total, by_lower });
        prob
    })
}

/// A token's probability under Kneser-Ney, with the discounts of `formulas`.
fn kneser_ney<'a>(
    formulas: &[Formula],
    (unigram, cases): (f32, impl Iterator<Item = (&'a HeldRow, &'a Case)>),
) -> f32 {
    formulas.iter().zip(cases).fold(unigram, |lower, (&Formula { discounts, .. }, (row, case))| {
        let [n1, n2, n3, beyond, ..] = row.summary.sums;
        let reserved = row.summary.totals(discounts).to_array()[TERMS] + row.cut_off;
        let kept = match case.count {
            0 => 0.0,
            count => count as f32 - discounts[count.min(3) as usize - 1],
        };
        let total = n1 + 2.0 * n2 + 3.0 * n3 + beyond + row.cut_off;
        ((kept + reserved * lower) / total).max(LEAST)
    })
}

/// The gradient of the log likelihood of those of `tokens` that the counts have seen.
fn gradient(
    formulas: &[Formula],
    cases: &Cases,
    tokens: Range<usize>,
    objective: Objective,
) -> Gradient {
    let of_part = |first: usize| {
        let mut gradient = zeros(formulas.len());
        let mut slopes = Vec::new();
        for token in (first..tokens.end.min(first + PART)).filter(|&token| cases.is_seen[token]) {
            let prob = predict(formulas, cases.token(token), &mut slopes);
            let mut reach = objective(cases.shares[token]) / prob;
            for (sums, slopes) in gradient.iter_mut().zip(&slopes).rev() {
                let by_exponent = slopes.by_exponent * reach;
                sums.iter_mut().zip(slopes.features).for_each(|(sum, x)| *sum += by_exponent * x);
                reach *= slopes.by_lower;
            }
        }
        gradient
    };
    let parts: Vec<Gradient> = tokens.clone().into_par_iter().step_by(PART).map(of_part).collect();
    let mut sum = zeros(formulas.len());
    for part in parts {
        let sums = sum.as_flattened_mut().iter_mut();
        sums.zip(part.as_flattened()).for_each(|(sum, &part)| *sum += part);
    }
    sum
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Counter, KneserNey, LanguageModel, SparseCounter};

    /// The cases of one fold of the sample, and their log likelihood under a Kneser-Ney model.
    fn fold() -> (Cases, f64) {
        let mut counter = SparseCounter::new(4).unwrap().holding_out();
        counter.read("examples/sample.txt").unwrap();
        let fold = counter.finish().unwrap().folds(usize::MAX).next().unwrap().unwrap();
        let mut cases = Cases::default();
        cases.add(&fold.counts, 4, &fold.held_out, fold.shares.into_iter()).unwrap();
        let mut scores = Vec::new();
        fold.counts.model(&KneserNey::new()).unwrap().score_batch(&fold.held_out, &mut scores);
        let known =
            scores.iter().zip(&fold.held_out).filter(|(_, id)| fold.counts.count(&[**id]) > 0);
        (cases, known.map(|(score, _)| f64::from(score.ln_prob().unwrap())).sum())
    }

    fn likelihood(cases: &Cases, prob: impl Fn(usize) -> f32) -> f64 {
        (0..cases.tokens())
            .filter(|&token| cases.is_seen[token])
            .map(|token| f64::from(prob(token)).ln())
            .sum()
    }

    #[test]
    fn the_cases_give_the_likelihood_of_the_model_that_they_were_taken_from() {
        let (cases, expected) = fold();
        let start = Vec::from_iter(cases.discounts.iter().copied().map(near_kneser_ney));
        let found = likelihood(&cases, |token| kneser_ney(&start, cases.token(token)));
        assert!((found - expected).abs() < 1e-2, "{found} is not {expected}");
    }

    #[test]
    fn the_gradient_agrees_with_finite_differences() {
        let (cases, _) = fold();
        let mut formulas = Vec::from_iter(cases.discounts.iter().copied().map(near_kneser_ney));
        // Away from the start, so that every term counts for something.
        for (at, weights) in
            formulas.iter_mut().flat_map(|formula| &mut formula.weights).enumerate()
        {
            let wave = |lane: usize| 0.3 * ((7 * at + 3 * lane) as f32).sin();
            *weights = f32x16::from_array(std::array::from_fn(wave));
        }
        let gradient = gradient(&formulas, &cases, 0..cases.tokens(), |_| 1.0);
        let weights =
            (0..3).flat_map(|order| (0..FEATURES * COEFFICIENTS).map(move |at| (order, at)));
        for (order, at) in weights.step_by(7) {
            let moved = |step: f32| {
                let mut formulas = formulas.clone();
                bytemuck::cast_slice_mut::<_, f32>(&mut formulas[order].weights)[at] += step;
                likelihood(&cases, |token| predict(&formulas, cases.token(token), &mut Vec::new()))
            };
            let expected = (moved(0.01) - moved(-0.01)) / 0.02;
            let found = f64::from(bytemuck::cast_slice::<_, f32>(&gradient[order])[at]);
            assert!(
                (found - expected).abs() < 2e-3 * (1.0 + expected.abs()),
                "{found} is not {expected}"
            );
        }
    }
}

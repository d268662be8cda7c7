//! Re-estimating a pruned model, so that it is as close as it can be to the whole one.
//!
//! The whole model's [`Frequencies`] serve as counts. For a context h and a word w of its row:
//!
//! - direct(hw) is the frequency of hw that no longer n-gram which is left accounts for;
//! - escaping(h) is the frequency of the words after h that its row lacks.
//!
//! A context that is backed off to never sees the words of the row above, so these are truncated
//! data, and EM finds their maximum-likelihood probabilities. Think of backing off from a longer
//! context g as drawing from h until the word is not in the row of g. That takes, on average,
//!
//! draws(g) = escaping(g) / (1 − Σ P(w | h) over the row of g)
//!
//! and each round counts the draws that were thrown away, too:
//!
//! P(w | h) ∝ direct(hw) + P(w | h)·Σ draws(g) over each g whose row has w

use super::frequencies::Frequencies;
use crate::error::Result;
use crate::tasks::linear::{LinkedTrie, NEGLIGIBLE, PerNgram};

const ROUNDS: usize = 10;

/// The part of a context's frequency that is spread as the old probabilities were, and the least
/// such amount. They decide the rows that the text never reaches.
const TRACE_SHARE: f64 = 1e-9;
const LEAST_TRACE: f64 = 1e-200;

/// The counts of one level.
struct Observed {
    /// For each n-gram.
    direct: Vec<f64>,
    /// For each row.
    escaping: Vec<f64>,
}

/// `frequencies` and `probs` are those of the n-grams that are left. Updates `probs`.
pub(super) fn refit(
    linked: &LinkedTrie<'_>,
    frequencies: &Frequencies,
    probs: &mut PerNgram,
) -> Result<()> {
    let mut escaping_above: Option<Vec<f64>> = None;
    for (level, probs) in probs.iter_mut().enumerate().rev() {
        let observed = observe(linked, level, frequencies, probs)?;
        let mut hidden_draws = vec![0.0; probs.len()];
        match escaping_above {
            // Nothing backs off to the highest level, so its counts are whole.
            None => maximise(linked, level, &observed, &hidden_draws, probs)?,
            Some(escaping) => {
                let mut draws = vec![0.0; frequencies.ngrams[level + 1].len()];
                for _ in 0..ROUNDS {
                    expect_draws(linked, level + 1, &escaping, probs, &mut draws)?;
                    hidden_draws.fill(0.0);
                    linked.add_to_suffixes(level + 1, &mut hidden_draws, |entry| draws[entry]);
                    maximise(linked, level, &observed, &hidden_draws, probs)?;
                }
            }
        }
        escaping_above = Some(observed.escaping);
    }
    Ok(())
}

fn observe(
    linked: &LinkedTrie<'_>,
    level: usize,
    frequencies: &Frequencies,
    old_probs: &[f64],
) -> Result<Observed> {
    let ngrams = &frequencies.ngrams[level];
    let mut direct = ngrams.clone();
    if let Some(longer) = frequencies.ngrams.get(level + 1) {
        linked.add_to_suffixes(level + 1, &mut direct, |entry| -longer[entry]);
    }
    let escaping = linked.rows(level, &mut direct, |context, entries, row| {
        let arriving = if level == 0 { 1.0 } else { frequencies.contexts[level - 1][context] };
        let trace = arriving * TRACE_SHARE + LEAST_TRACE;
        let old_probs = &old_probs[entries.clone()];
        for (direct, old_prob) in row.iter_mut().zip(old_probs) {
            *direct = direct.max(0.0) + trace * old_prob;
        }
        if level == 0 {
            return 0.0;
        }
        let escaping = arriving - ngrams[entries].iter().sum::<f64>();
        let old_escaping = 1.0 - old_probs.iter().sum::<f64>();
        escaping.max(0.0) + trace * old_escaping.max(0.0)
    })?;
    Ok(Observed { direct, escaping })
}

/// The E step: sets `draws`, for each n-gram of `level`, to those of its context.
fn expect_draws(
    linked: &LinkedTrie<'_>,
    level: usize,
    escaping: &[f64],
    probs_below: &[f64],
    draws: &mut [f64],
) -> Result<()> {
    linked.rows(level, draws, |context, entries, row| {
        let accepted = 1.0 - linked.sum_below(level, entries, probs_below);
        row.fill(if accepted > NEGLIGIBLE { escaping[context] / accepted } else { 0.0 });
    })?;
    Ok(())
}

/// The M step. `hidden_draws` has, for each n-gram, the draws that would have thrown its word away.
fn maximise(
    linked: &LinkedTrie<'_>,
    level: usize,
    observed: &Observed,
    hidden_draws: &[f64],
    probs: &mut [f64],
) -> Result<()> {
    linked.rows(level, probs, |context, entries, row| {
        for (entry, prob) in entries.zip(&mut *row) {
            *prob = observed.direct[entry] + *prob * hidden_draws[entry];
        }
        let total = (row.iter().sum::<f64>() + observed.escaping[context]).max(f64::MIN_POSITIVE);
        row.iter_mut().for_each(|prob| *prob /= total);
    })?;
    Ok(())
}

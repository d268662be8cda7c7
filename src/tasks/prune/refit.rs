//! Re-estimating a pruned model, so that it is as close as it can be to the whole one.
//!
//! The whole model's [`Flow`] serves as counts. Each n-gram that is left gets the flow that no
//! longer one takes, and each context's back-off gets the flow of the words its row lacks. A
//! context that is backed off to never sees the words of the row above, so these are truncated
//! data, and EM finds their maximum-likelihood probabilities.

use super::frequencies::Flow;
use crate::error::Result;
use crate::tasks::linear::{Graph, NEGLIGIBLE, Values};

const ROUNDS: usize = 10;

/// `flow` and `probs` are those of the n-grams that are left. Updates `probs`.
pub(super) fn refit(graph: &Graph<'_>, flow: &Flow, probs: &mut Values) -> Result<()> {
    let top = graph.order() - 1;
    // For the rows of the level above the one being fitted, the flow that backs off.
    let mut failing_above: Vec<f64> = Vec::new();
    for level in (0..=top).rev() {
        let probs = &mut probs[level];
        let ngrams = &flow.ngrams[level];
        let mut own = ngrams.clone();
        if level < top {
            graph.add_to_suffixes(level + 1, &mut own, |at| -flow.ngrams[level + 1][at]);
        }
        // A trace of the old probabilities decides the rows that nothing flows through.
        let failing = graph.rows(level, &mut own, |parent, entries, row| {
            let arriving = if level == 0 { 1.0 } else { flow.contexts[level - 1][parent] };
            let trace = arriving * 1e-9 + 1e-200;
            let old = &probs[entries.clone()];
            row.iter_mut().zip(old).for_each(|(own, old)| *own = own.max(0.0) + trace * old);
            let left = arriving - ngrams[entries].iter().sum::<f64>();
            if level == 0 {
                0.0
            } else {
                left.max(0.0) + trace * (1.0 - old.iter().sum::<f64>()).max(0.0)
            }
        })?;
        let mut unseen = vec![0.0; probs.len()];
        let mut each_entry = vec![0.0; flow.ngrams.get(level + 1).map_or(0, Vec::len)];
        for _ in 0..if level < top { ROUNDS } else { 1 } {
            if level < top {
                // The draws it takes, on average, to get the flow that each row above lets by.
                graph.rows(level + 1, &mut each_entry, |parent, entries, row| {
                    let left = 1.0 - graph.sum_below(level + 1, entries, probs);
                    row.fill(if left > NEGLIGIBLE { failing_above[parent] / left } else { 0.0 });
                })?;
                unseen.fill(0.0);
                graph.add_to_suffixes(level + 1, &mut unseen, |at| each_entry[at]);
            }
            graph.rows(level, probs, |parent, entries, row| {
                entries
                    .zip(&mut *row)
                    .for_each(|(entry, prob)| *prob = own[entry] + *prob * unseen[entry]);
                let total = (row.iter().sum::<f64>() + failing[parent]).max(f64::MIN_POSITIVE);
                row.iter_mut().for_each(|prob| *prob /= total);
            })?;
        }
        failing_above = failing;
    }
    Ok(())
}

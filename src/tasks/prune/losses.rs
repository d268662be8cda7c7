//! What removing each n-gram would cost.

use rayon::prelude::*;

use super::frequencies::Frequencies;
use crate::engine::runtime::memory;
use crate::error::Result;
use crate::tasks::linear::{LinkedTrie, NEGLIGIBLE, PerNgram};

/// For each n-gram, the most relative entropy that its removal, or that of a longer one that needs
/// it, would cost. With p its probability, u that of the unlisted words, p′ and u′ the same
/// after the shorter context, and b = (u + p) / (u′ + p′), removing it alone costs
///
/// frequency(context)·(p·ln(p / (b·p′)) + u·ln(u / (b·u′)))
pub(super) fn losses(linked: &LinkedTrie<'_>, frequencies: &Frequencies) -> Result<PerNgram> {
    let mut probs_below = frequencies.ngrams[0].clone();
    let mut losses = linked.zeros();
    losses[0].fill(f64::INFINITY);
    for (level, losses) in losses.iter_mut().enumerate().skip(1) {
        let contexts = &frequencies.contexts[level - 1];
        // These frequencies become probabilities after their contexts.
        let joint = &frequencies.ngrams[level];
        let mut probs = memory::zeroed(joint.len());
        linked.rows(level, &mut probs, |context, entries, row| {
            for (prob, joint) in row.iter_mut().zip(&joint[entries]) {
                *prob = joint / contexts[context].max(f64::MIN_POSITIVE);
            }
        })?;
        linked.rows(level, losses, |context, entries, row| {
            let unlisted = (1.0 - probs[entries.clone()].iter().sum::<f64>()).max(NEGLIGIBLE);
            let listed_below = linked.sum_below(level, entries.clone(), &probs_below);
            let unlisted_below = (1.0 - listed_below).max(NEGLIGIBLE);
            for (entry, loss) in entries.zip(row) {
                let prob = probs[entry];
                let prob_below = linked.below(level, entry, &probs_below);
                // Without the n-gram, its word joins the unlisted ones under a new weight.
                let backoff = (unlisted + prob) / (unlisted_below + prob_below);
                let divergence = prob * libm::log(prob / (backoff * prob_below))
                    + unlisted * libm::log(unlisted / (backoff * unlisted_below));
                *loss = (contexts[context] * divergence).max(0.0);
            }
        })?;
        probs_below = probs;
    }
    drop(probs_below);
    raise_prefixes_and_suffixes(linked, &mut losses)?;
    Ok(losses)
}

/// Makes each n-gram's loss at least that of the longer ones that begin or end with it.
fn raise_prefixes_and_suffixes(linked: &LinkedTrie<'_>, losses: &mut PerNgram) -> Result<()> {
    for level in (2..linked.order()).rev() {
        let [below, this] = losses.get_disjoint_mut([level - 1, level]).expect("two levels");
        let highest =
            linked.rows(level, this, |_, _, row| row.iter().copied().fold(0.0, f64::max))?;
        below.par_iter_mut().zip(highest).for_each(|(loss, child)| *loss = loss.max(child));
        linked.update_suffixes(level, below, |loss, longer| *loss = loss.max(this[longer]));
    }
    Ok(())
}

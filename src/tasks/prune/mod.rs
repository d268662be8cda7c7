//! Pruning by relative entropy.

mod frequencies;
mod refit;

use std::sync::Arc;

use self::frequencies::Frequencies;
use self::refit::refit;
use super::linear::{LinkedTrie, NEGLIGIBLE, PerNgram, exponentials, normalised, require_backoff};
use crate::error::{Error, Result};
use crate::estimate::Estimate;
use crate::float::Float;
use crate::model::backoff::Model;
use crate::vocabulary::token::{Id, Token};

/// How much of a model [`Model::prune`] removes. Unigrams always stay.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Prune {
    /// Keep this many n-grams of all orders together.
    Keep(usize),
    /// Remove each n-gram whose loss alone would raise perplexity by less than this fraction, as
    /// with SRILM's `-prune`. Usual values are from 1e-9 to 1e-6.
    Threshold(f64),
}

impl Prune {
    /// Checks what can be checked without the model.
    pub(crate) fn check(self) -> Result<()> {
        match self {
            Self::Threshold(threshold) if !(threshold >= 0.0 && threshold.is_finite()) => {
                let problem = format!("{threshold}; use 0 or more, such as 1e-8");
                Err(Error::parameter("threshold", problem))
            }
            _ => Ok(()),
        }
    }
}

impl<T: Token + ?Sized, F: Float> Model<T, F> {
    /// A smaller model, as close to this one in relative entropy as its size allows.
    ///
    /// N-grams are ranked by Stolcke's criterion, applied to the frequencies that the model
    /// itself generates, and those that stay are re-estimated. An n-gram stays while a longer one
    /// that begins or ends with it does.
    ///
    /// # Errors
    /// If the threshold is negative or not finite, fewer than the unigrams are to stay, or the model
    /// is MLE or damaged.
    pub fn prune(&self, target: Prune) -> Result<Estimate<T, F>> {
        target.check()?;
        require_backoff(self, "prune")?;
        let unigrams = self.ngrams()[0];
        let all = self.ngrams().iter().sum();
        match target {
            Prune::Keep(keep) if keep < unigrams => {
                let problem =
                    format!("{keep}; the {unigrams} unigrams always stay, so keep at least those");
                return Err(Error::parameter("number to keep", problem));
            }
            Prune::Keep(keep) if keep >= all => return self.to_estimate(),
            _ if unigrams == all || target == Prune::Threshold(0.0) => return self.to_estimate(),
            _ => {}
        }
        let Estimate { vocabulary, trie, ln_probs, ln_backoffs, origin } =
            self.to_estimate::<F>()?;
        let linked = LinkedTrie::new(&trie)?;
        let probs = exponentials(ln_probs);
        let frequencies = Frequencies::of(&linked, &probs, &exponentials(ln_backoffs))?;
        let kept = choose(&losses(&linked, &frequencies)?, target);

        let keep = |level: usize, index: usize| kept[level][index];
        let trie = trie.retain(trie.order(), &keep, &Vec::from_iter(0..vocabulary.len() as Id))?;
        let frequencies = Frequencies {
            ngrams: retain(frequencies.ngrams, &kept),
            contexts: retain(frequencies.contexts, &kept),
        };
        let mut probs = retain(probs, &kept);
        refit(&LinkedTrie::new(&trie)?, &frequencies, &mut probs)?;
        normalised(
            vocabulary,
            Arc::new(trie),
            probs,
            format!("{}, pruned by relative entropy", origin.method),
        )
    }
}

/// For each n-gram, the most relative entropy that its removal, or that of a longer one that needs
/// it, would cost. With p its probability, u that of the unlisted words, p′ and u′ the same
/// after the shorter context, and b = (u + p) / (u′ + p′), removing it alone costs
///
/// frequency(context)·(p·ln(p / (b·p′)) + u·ln(u / (b·u′)))
fn losses(linked: &LinkedTrie<'_>, frequencies: &Frequencies) -> Result<PerNgram> {
    // Level by level, these frequencies become probabilities after their contexts.
    let mut probs = frequencies.ngrams.clone();
    let mut losses = linked.zeros();
    losses[0].fill(f64::INFINITY);
    for level in 1..linked.order() {
        let contexts = &frequencies.contexts[level - 1];
        linked.rows(level, &mut probs[level], |context, _, row| {
            row.iter_mut().for_each(|joint| *joint /= contexts[context].max(f64::MIN_POSITIVE));
        })?;
        let probs_below = &probs[level - 1];
        let probs = &probs[level];
        linked.rows(level, &mut losses[level], |context, entries, row| {
            let unlisted = (1.0 - probs[entries.clone()].iter().sum::<f64>()).max(NEGLIGIBLE);
            let listed_below = linked.sum_below(level, entries.clone(), probs_below);
            let unlisted_below = (1.0 - listed_below).max(NEGLIGIBLE);
            for (entry, loss) in entries.zip(row) {
                let prob = probs[entry];
                let prob_below = linked.below(level, entry, probs_below);
                // Without the n-gram, its word joins the unlisted ones under a new weight.
                let backoff = (unlisted + prob) / (unlisted_below + prob_below);
                let divergence = prob * libm::log(prob / (backoff * prob_below))
                    + unlisted * libm::log(unlisted / (backoff * unlisted_below));
                *loss = (contexts[context] * divergence).max(0.0);
            }
        })?;
    }
    raise_prefixes_and_suffixes(linked, &mut losses)?;
    Ok(losses)
}

/// Makes each n-gram's loss at least that of the longer ones that begin or end with it.
fn raise_prefixes_and_suffixes(linked: &LinkedTrie<'_>, losses: &mut PerNgram) -> Result<()> {
    for level in (2..linked.order()).rev() {
        let [below, this] = losses.get_disjoint_mut([level - 1, level]).expect("two levels");
        let highest =
            linked.rows(level, this, |_, _, row| row.iter().copied().fold(0.0, f64::max))?;
        below.iter_mut().zip(highest).for_each(|(loss, child)| *loss = loss.max(child));
        for (&suffix, &loss) in linked.suffixes[level].iter().zip(&*this) {
            below[suffix as usize] = below[suffix as usize].max(loss);
        }
    }
    Ok(())
}

/// Which n-grams stay. Of equal losses the shorter n-grams do, as the longer may need them.
fn choose(losses: &PerNgram, target: Prune) -> Vec<Vec<bool>> {
    let (least_loss, mut ties_to_keep) = match target {
        Prune::Threshold(threshold) => (threshold.ln_1p(), usize::MAX),
        Prune::Keep(keep) => {
            let mut all = losses.concat();
            let (before, &mut last, _) =
                all.select_nth_unstable_by(keep - 1, |a, b| b.total_cmp(a));
            (last, 1 + before.iter().filter(|&&loss| loss == last).count())
        }
    };
    let mut stays = |loss: f64| {
        if loss == least_loss && ties_to_keep > 0 {
            ties_to_keep -= 1;
            return true;
        }
        loss > least_loss
    };
    losses.iter().map(|level| level.iter().map(|&loss| stays(loss)).collect()).collect()
}

/// The `values` of the n-grams that are `kept`.
fn retain(mut values: PerNgram, kept: &[Vec<bool>]) -> PerNgram {
    for (values, kept) in values.iter_mut().zip(kept) {
        let mut kept = kept.iter();
        values.retain(|_| kept.next() == Some(&true));
        values.shrink_to_fit();
    }
    values
}

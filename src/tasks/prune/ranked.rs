//! A model whose n-grams are ranked, so that it can be cut to any size.

use std::sync::Arc;

use super::Prune;
use super::frequencies::Frequencies;
use super::losses::losses;
use super::refit::refit;
use crate::engine::trie::Trie;
use crate::engine::trie::run::Run;
use crate::error::Result;
use crate::estimate::{Estimate, Origin};
use crate::float::Float;
use crate::tasks::linear::{LinkedTrie, PerNgram, exponentials, normalised};
use crate::vocabulary::Vocabulary;
use crate::vocabulary::token::{Id, Token};

pub(super) struct Ranked<T: Token + ?Sized> {
    vocabulary: Arc<Vocabulary<T>>,
    trie: Arc<Trie>,
    origin: Origin,
    probs: PerNgram,
    frequencies: Frequencies,
    losses: PerNgram,
}

impl<T: Token + ?Sized> Ranked<T> {
    /// `whole` is of order 2 or more. `counts`, if there are any, have the same n-grams.
    pub(super) fn new<F: Float>(whole: Estimate<T, F>, counts: Option<&Run>) -> Result<Self> {
        let Estimate { vocabulary, trie, ln_probs, ln_backoffs, origin } = whole;
        let linked = LinkedTrie::new(&trie)?;
        let probs = exponentials(ln_probs);
        let mut frequencies = Frequencies::of(&linked, &probs, &exponentials(ln_backoffs))?;
        counts.map(|counts| frequencies.blend(&linked, &probs, counts)).transpose()?;
        let losses = losses(&linked, &frequencies)?;
        Ok(Self { vocabulary, trie, origin, probs, frequencies, losses })
    }

    pub(super) fn cut<F: Float>(&self, target: Prune) -> Result<Estimate<T, F>> {
        let kept = choose(&self.losses, target);
        let keep = |level: usize, index: usize| kept[level][index];
        let ids = Vec::from_iter(0..self.vocabulary.len() as Id);
        let trie = self.trie.retain(self.trie.order(), &keep, &ids)?;
        let frequencies = Frequencies {
            ngrams: retained(&self.frequencies.ngrams, &kept),
            contexts: retained(&self.frequencies.contexts, &kept),
        };
        let mut probs = retained(&self.probs, &kept);
        refit(&LinkedTrie::new(&trie)?, &frequencies, &mut probs)?;
        let method = format!("{}, pruned by relative entropy", self.origin.method);
        let mut pruned = normalised(Arc::clone(&self.vocabulary), Arc::new(trie), probs, method)?;
        pruned.origin.notices.clone_from(&self.origin.notices);
        Ok(pruned)
    }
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
fn retained(values: &PerNgram, kept: &[Vec<bool>]) -> PerNgram {
    let level = |(values, kept): (&Vec<f64>, &Vec<bool>)| {
        values.iter().zip(kept).filter(|(_, kept)| **kept).map(|(&value, _)| value).collect()
    };
    values.iter().zip(kept).map(level).collect()
}

//! A model whose n-grams are ranked, so that it can be cut to any size.

use std::sync::Arc;

use rayon::prelude::*;

use super::Prune;
use super::frequencies::{Frequencies, Weights};
use super::losses::losses;
use super::refit::refit;
use crate::engine::runtime::column::Column;
use crate::engine::trie::Trie;
use crate::engine::trie::run::Run;
use crate::error::Result;
use crate::estimate::{Estimate, Origin};
use crate::float::Float;
use crate::tasks::linear::{LinkedTrie, PerNgram, normalised};
use crate::vocabulary::Vocabulary;
use crate::vocabulary::token::{Id, Token};

pub(super) struct Ranked<T: Token + ?Sized> {
    vocabulary: Arc<Vocabulary<T>>,
    trie: Arc<Trie>,
    origin: Origin,
    probs: Weights,
    /// In full, since that of UNK can be too small for `f32`.
    unigrams: Vec<f64>,
    frequencies: Frequencies,
    losses: PerNgram,
}

impl<T: Token + ?Sized> Ranked<T> {
    /// `whole` is of order 2 or more. `counts`, if there are any, have the same n-grams.
    pub(super) fn new<F: Float>(whole: Estimate<T, F>, counts: Option<&Run>) -> Result<Self> {
        let Estimate { vocabulary, trie, ln_probs, ln_backoffs, origin } = whole;
        let linked = LinkedTrie::new(&trie)?;
        let unigrams = ln_probs[0].iter().map(|ln| libm::exp(ln.as_f64())).collect();
        let probs = weights(ln_probs);
        let mut frequencies = Frequencies::of(&linked, &probs, &weights(ln_backoffs))?;
        counts.map(|counts| frequencies.blend(&linked, &probs, counts)).transpose()?;
        let losses = losses(&linked, &frequencies)?;
        Ok(Self { vocabulary, trie, origin, probs, unigrams, frequencies, losses })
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
        probs[0].clone_from(&self.unigrams);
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
        Prune::Keep(keep) => last_of_highest(losses, keep),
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

fn weights<F: Float>(logs: Vec<Column<F>>) -> Weights {
    let level = |logs: Column<F>| logs.par_iter().map(|ln| libm::exp(ln.as_f64()) as f32).collect();
    logs.into_iter().map(level).collect()
}

/// The `values` of the n-grams that are `kept`.
fn retained<V: Copy + Into<f64> + Sync>(values: &[Vec<V>], kept: &[Vec<bool>]) -> PerNgram {
    let level = |(values, kept): (&Vec<V>, &Vec<bool>)| {
        values.iter().zip(kept).filter(|(_, kept)| **kept).map(|(&value, _)| value.into()).collect()
    };
    values.par_iter().zip(kept).map(level).collect()
}

/// The least of the `count` highest losses, and how many of them are equal to it.
///
/// A histogram of their first bits narrows it down, so that few are copied to be sorted.
fn last_of_highest(losses: &PerNgram, mut count: usize) -> (f64, usize) {
    // No loss is negative, so their bits sort as they do.
    let bin_of = |loss: f64| (loss.abs().to_bits() >> 47) as usize;
    let mut histogram = vec![0; 1 << 16];
    losses.iter().flatten().for_each(|&loss| histogram[bin_of(loss)] += 1);
    let mut bin = histogram.len() - 1;
    while histogram[bin] < count {
        count -= histogram[bin];
        bin -= 1;
    }
    let mut near =
        Vec::from_iter(losses.iter().flatten().copied().filter(|&loss| bin_of(loss) == bin));
    let (before, &mut last, _) = near.select_nth_unstable_by(count - 1, |a, b| b.total_cmp(a));
    (last, 1 + before.iter().filter(|&&loss| loss == last).count())
}

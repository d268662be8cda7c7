//! Cutting a model down to a list of words.
//!
//! Each context keeps the ratios among the outcomes that stay: P′(w | h) = P(w | h) / Z(h), where
//! Z(h) is their total. That is again a back-off model, with b′(h) = b(h)·Z(h′) / Z(h), where h′ is
//! h without its first word.

use std::sync::Arc;

use super::linear::{LinkedTrie, exponentials, logarithms, require_backoff};
use crate::error::{Error, Result};
use crate::estimate::Estimate;
use crate::float::{Float, ln};
use crate::vocabulary::Vocabulary;
use crate::vocabulary::token::Token;

impl<T: Token + ?Sized, F: Float> Estimate<T, F> {
    /// The model of just those of its tokens that `words` has, as for a decoder's lexicon. Every
    /// n-gram with another token goes, the markers and UNK stay, and each context sums to one.
    ///
    /// # Errors
    /// If no token would stay, or the model is MLE.
    pub fn restrict(self, words: &Vocabulary<T>) -> Result<Self> {
        require_backoff(&self.origin, "restrict")?;
        let Self { vocabulary: all, trie, ln_probs, ln_backoffs, mut origin } = self;
        let stays = |id| all.token(id).is_none_or(|token| words.get(token).is_some());
        let stays = Vec::from_iter((0..all.len() as u32).map(stays));
        let (vocabulary, ids) = all.subset(|id| stays[id as usize])?;
        let [kept, before, listed] = [&vocabulary, &all, words].map(|words| words.tokens().len());
        if kept == 0 {
            let problem = "it has none of the model's words; check their letter case";
            return Err(Error::parameter("word list", problem));
        }
        origin.method = format!("{}, restricted to {kept} words", origin.method);
        origin.notices.push(format!(
            "kept {kept} of {before} words; {} in the list are unknown to the model",
            listed - kept
        ));
        let flags = trie.with_words(|_, word| stays[word as usize]);
        let keep = |level: usize, index: usize| flags[level][index];
        let restricted = Self {
            vocabulary: Arc::new(vocabulary),
            trie: Arc::new(trie.retain(ln_probs.len(), &keep, &ids)?),
            ln_probs: trie.retain_columns(ln_probs, &keep)?,
            ln_backoffs: trie.retain_columns(ln_backoffs, &keep)?,
            origin,
        };
        drop((trie, flags));
        restricted.normalised()
    }

    /// Divides the probabilities after each context by their total. The trie has no spare level.
    pub(super) fn normalised(self) -> Result<Self> {
        let linked = LinkedTrie::new(&self.trie)?;
        let mut probs = exponentials(self.ln_probs);
        let old_backoffs = exponentials(self.ln_backoffs);
        let mut totals = linked.rows(0, &mut probs[0], |_, _, row| divide(row, 0.0))?;
        let mut ln_backoffs = Vec::new();
        for (level, old_backoffs) in (1..).zip(old_backoffs) {
            let [below, this] = probs.get_disjoint_mut([level - 1, level]).expect("two levels");
            let rows = linked.rows(level, this, |context, entries, row| {
                let shorter =
                    if level == 1 { totals[0] } else { linked.below(level - 1, context, &totals) };
                // `below` is divided already, so this weight goes with it.
                let backoff = old_backoffs[context] * shorter;
                let unlisted = backoff * (1.0 - linked.sum_below(level, entries, below)).max(0.0);
                let total = divide(row, unlisted);
                [total, if total > 0.0 { backoff / total } else { 1.0 }]
            })?;
            ln_backoffs
                .push(Vec::from_iter(rows.iter().map(|&[_, backoff]| ln::<F>(backoff))).into());
            totals = rows.iter().map(|&[total, _]| total).collect();
        }
        Ok(Self { ln_probs: logarithms(probs)?, ln_backoffs, ..self })
    }
}

/// Divides `row` by its sum and `unlisted` together, and returns that total.
fn divide(row: &mut [f64], unlisted: f64) -> f64 {
    let total = row.iter().sum::<f64>() + unlisted;
    row.iter_mut().for_each(|prob| *prob /= total.max(f64::MIN_POSITIVE));
    total
}

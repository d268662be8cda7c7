//! A model from its entries, and back.

use std::sync::Arc;

use super::backoff::Model;
use crate::engine::runtime::column::Column;
use crate::engine::runtime::workspace::Workspace;
use crate::engine::trie::run::Run;
use crate::engine::trie::sorter::Sorter;
use crate::engine::trie::{Trie, ngram};
use crate::error::{Error, Result};
use crate::estimate::repair::{Strays, repair};
use crate::estimate::{Estimate, Origin};
use crate::float::Float;
use crate::vocabulary::Vocabulary;
use crate::vocabulary::token::{Id, Token};

/// How far above zero a log probability may be, and still be taken for zero.
const ROUNDING: f64 = 1e-5;

/// One n-gram of a back-off model, as a line of an ARPA file has it, but in natural logs.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry<F = f32> {
    /// The context, and then the token.
    pub ngram: Vec<Id>,
    /// The log probability of the token after the context.
    pub ln_prob: F,
    /// The log weight of the shorter context, for tokens that are not listed after this n-gram.
    pub ln_backoff: F,
}

impl<T: Token + ?Sized, F: Float> Model<T, F> {
    /// Every n-gram with its weights: by length, and then by ids. The iterator holds a copy of the
    /// table. Entries cannot say that a context is undefined, as under MLE.
    ///
    /// # Errors
    /// If the model's file is damaged or has been overwritten.
    pub fn entries(&self) -> Result<impl Iterator<Item = Entry<F>> + use<T, F>> {
        let Estimate { trie, ln_probs, ln_backoffs, .. } = self.to_estimate::<F>()?;
        Ok(Trie::walk(trie).map(move |(ngram, index)| {
            let level = ngram.len() - 1;
            let ln_backoff = ln_backoffs.get(level).map_or(F::zero(), |all| all[index]);
            Entry { ngram, ln_prob: ln_probs[level][index], ln_backoff }
        }))
    }

    /// A model of `entries`, which come in any order. An id without a unigram has probability zero.
    /// The weights are taken as they are; [`laws`](crate::laws) tell whether they sum to one.
    ///
    /// ```
    /// use tallygram::{KneserNey, LanguageModel, Model, laws};
    ///
    /// let trigrams = Model::train("examples/sample.txt", 3, &KneserNey::new())?;
    /// let shorter = trigrams.entries()?.filter(|entry| entry.ngram.len() < 3);
    /// let bigrams = Model::from_entries(trigrams.vocabulary().clone(), shorter)?;
    /// assert_eq!(bigrams.prob(["the"], "train"), trigrams.prob(["the"], "train"));
    /// laws::sums_to_one(&bigrams, &[3])?;
    /// # Ok::<(), tallygram::Error>(())
    /// ```
    ///
    /// # Errors
    /// If there is no entry, or one is malformed, repeats another, lacks its context, or has a
    /// weight that is NaN or a probability above one.
    pub fn from_entries(
        vocabulary: Vocabulary<T>,
        entries: impl IntoIterator<Item = Entry<F>>,
    ) -> Result<Self> {
        let (places, weights) = sort(&vocabulary, entries)?;
        let mut ln_probs = Vec::<Column<F>>::new();
        let mut ln_backoffs = Vec::<Column<F>>::new();
        for (level, tally) in places.tallies.iter().enumerate() {
            let pair = |index| match tally.get(index) {
                0 if level == 0 => Ok([F::neg_infinity(), F::zero()]),
                0 => {
                    let context = ngram(&places.trie.levels[..=level], index);
                    Err(refusal(
                        &vocabulary,
                        &context,
                        "is the context of an entry, but is not listed",
                    ))
                }
                place => Ok(weights[place as usize - 1]),
            };
            let pairs: Vec<[F; 2]> = (0..tally.small.len()).map(pair).collect::<Result<_>>()?;
            let (mut probs, backoffs): (Vec<F>, Vec<F>) =
                pairs.into_iter().map(<(F, F)>::from).unzip();
            if level == 0 {
                probs[..vocabulary.outcomes().start as usize].fill(F::neg_infinity());
            }
            ln_probs.push(probs.into());
            ln_backoffs.push(backoffs.into());
        }
        ln_backoffs.pop();
        let orphans = places.trie.link()?;
        let origin = Origin { method: "made from entries".into(), ..Origin::default() };
        let vocabulary = Arc::new(vocabulary);
        let listed = Estimate { vocabulary, trie: places.trie, ln_probs, ln_backoffs, origin };
        repair(listed, Strays::default(), orphans)?.into_model()
    }
}

/// The n-grams of `entries`, each with its place from 1 as its count, and the weights by place.
fn sort<T: Token + ?Sized, F: Float>(
    vocabulary: &Vocabulary<T>,
    entries: impl IntoIterator<Item = Entry<F>>,
) -> Result<(Run, Vec<[F; 2]>)> {
    let mut sorter = Sorter::new(1, Workspace::unbounded());
    let mut weights = Vec::new();
    for Entry { ngram, ln_prob, ln_backoff } in entries {
        vocabulary.check_ngram(&ngram)?;
        if !(ln_prob <= F::of(ROUNDING) && ln_backoff < F::infinity()) {
            let fault = format!("has the weights {ln_prob} and {ln_backoff}; give natural logs");
            return Err(refusal(vocabulary, &ngram, &fault));
        }
        weights.push([ln_prob.min(F::zero()), ln_backoff]);
        sorter.order = sorter.order.max(ngram.len());
        sorter.add_ngram(&ngram, weights.len() as u64, vocabulary.len())?;
    }
    if weights.is_empty() {
        return Err(Error::parameter("entries", "none given"));
    }
    let places = sorter.finish(vocabulary.len())?;
    let counts = places.tallies.iter().flat_map(|tally| tally.small.iter());
    match weights.len() - counts.filter(|&&place| place > 0).count() {
        0 => Ok((places, weights)),
        repeats => Err(Error::parameter(
            "entries",
            format!("{repeats} of them repeat the n-gram of another"),
        )),
    }
}

fn refusal<T: Token + ?Sized>(vocabulary: &Vocabulary<T>, ngram: &[Id], fault: &str) -> Error {
    Error::parameter("entries", format!("{} {fault}", vocabulary.quote(ngram)))
}

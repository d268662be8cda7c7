//! Pruned models, which can list an n-gram without its context or its suffix.
//!
//! Each missing n-gram is added with the probability that backing off gives it and a back-off
//! weight of one. That changes no score, and lets every query stop at the first failed match.

use std::collections::HashMap;
use std::sync::Arc;

use super::Estimate;
use crate::engine::runtime::column::Column;
use crate::engine::runtime::workspace::Workspace;
use crate::engine::trie::sorter::Sorter;
use crate::engine::trie::union::{Operand, union};
use crate::error::Result;
use crate::float::Float;
use crate::vocabulary::token::{Id, Token};

/// Entries whose context is not listed.
#[derive(Default)]
pub(crate) struct Strays<F> {
    /// Each with its place in `weights`, from 1.
    places: HashMap<Box<[Id]>, u64>,
    weights: Vec<[F; 2]>,
}

impl<F> Strays<F> {
    /// Adds an entry if it is new, and says whether it was.
    pub(crate) fn add(&mut self, ngram: &[Id], weights: [F; 2]) -> bool {
        self.weights.push(weights);
        let place = self.weights.len() as u64;
        *self.places.entry(ngram.into()).or_insert(place) == place
    }
}

/// Adds `strays` to `listed`, with their prefixes and suffixes, and the suffixes of `orphans`.
pub(crate) fn repair<T: Token + ?Sized, F: Float>(
    listed: Estimate<T, F>,
    strays: Strays<F>,
    orphans: Vec<(usize, usize)>,
) -> Result<Estimate<T, F>> {
    if orphans.is_empty() && strays.places.is_empty() {
        return Ok(listed);
    }
    let order = listed.order();
    let workspace = Workspace::unbounded();
    let vocabulary_len = listed.vocabulary.len();
    let mut sorter = Sorter::new(order, workspace.clone());
    let orphans = orphans.into_iter().map(|(level, index)| {
        (crate::engine::trie::ngram(&listed.trie.levels[..=level], index).into(), 0)
    });
    for (ngram, place) in strays.places.into_iter().chain(orphans) {
        // The sorter adds the prefixes.
        sorter.add_ngram(&ngram, place, vocabulary_len)?;
        (1..ngram.len())
            .try_for_each(|start| sorter.add_ngram(&ngram[start..], 0, vocabulary_len))?;
    }
    // A stray's count here is its place in `strays.weights`. Zero marks an n-gram that is not listed,
    // whose probability is NaN until it is worked out below.
    let added = sorter.finish(vocabulary_len)?;

    let operands = [&listed.trie, &added.trie].map(|trie| Operand { ngrams: &**trie, ids: None });
    let mut levels = vec![[Vec::new(), Vec::new()]; order];
    let trie = union(
        &workspace,
        &operands,
        order,
        vocabulary_len,
        |level, members, weights: &mut Vec<[F; 2]>| {
            let slot = members[0].slot as usize;
            weights.push(match members[0].operand {
                0 => [
                    listed.ln_probs[level][slot],
                    listed.ln_backoffs.get(level).map_or(F::zero(), |all| all[slot]),
                ],
                _ => match added.tallies[level].get(slot) {
                    0 => [F::nan(), F::zero()],
                    place => strays.weights[place as usize - 1],
                },
            });
            Ok(())
        },
        |level, weights| {
            (0..2).for_each(|which| {
                levels[level][which].extend(weights.iter().map(|pair| pair[which]))
            });
            Ok(())
        },
    )?;

    let mut ln_probs = Vec::<Column<F>>::new();
    let mut ln_backoffs = Vec::<Column<F>>::new();
    for (level, [mut probs, backoffs]) in levels.into_iter().enumerate() {
        for (index, prob) in probs.iter_mut().enumerate().filter(|(_, prob)| prob.is_nan()) {
            let parent = trie.levels[level].parent(index);
            let suffix = trie.suffixes(level)?[index];
            *prob = ln_probs[level - 1][suffix as usize] + ln_backoffs[level - 1][parent];
        }
        ln_probs.push(probs.into());
        ln_backoffs.push(backoffs.into());
    }
    ln_backoffs.pop();
    Ok(Estimate { trie: Arc::new(trie), ln_probs, ln_backoffs, ..listed })
}

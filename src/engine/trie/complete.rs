//! Completing counts that were listed n-gram by n-gram.
//!
//! An n-gram occurs at least as often as all that it begins, and as all that it ends. So from the
//! top down, a length that was not listed gets the larger of those two sums, and one that was is
//! checked against them. What an n-gram has beyond the sum of its row was cut off.

use super::run::Run;
use super::sorter::Sorter;
use super::tally::{Tally, TallyBuilder, add};
use super::{Trie, ngram};
use crate::engine::id::{EOS, Id};
use crate::engine::runtime::column::ranges;
use crate::error::{Error, Result};
use crate::weight::Weight;

/// Rounding can leave a count short of a sum of others, by up to one part in this many.
const ROUNDING: u64 = 1000;

/// An n-gram that is listed less often than longer ones imply.
pub(crate) struct Shortfall {
    pub(crate) ngram: Vec<Id>,
    pub(crate) listed: Weight,
    pub(crate) implied: Weight,
}

/// Completes `run`, in which the levels that are not `is_listed` may lack any count.
pub(crate) fn complete(
    run: Run,
    is_listed: &[bool],
    refuse: impl Fn(Shortfall) -> Error,
) -> Result<Run> {
    let top = run.trie.order() - 1;
    let run = if is_listed[..top].contains(&false) { with_suffixes(run)? } else { run };
    let Run { trie, denominator, .. } = &run;
    if let Some(&(level, index)) = trie.link()?.first() {
        let ngram = ngram(&trie.levels[..=level], index)[1..].to_vec();
        let implied = run.weight(level, index);
        return Err(refuse(Shortfall { ngram, listed: Weight::ZERO, implied }));
    }

    let mut lacks_successors = vec![false; top];
    let mut above = run.tallies[top].retain(&trie.workspace, |_| true)?;
    let mut tallies = Vec::new();
    for level in (0..top).rev() {
        let ending = sum_by_suffix(trie, level + 1, &above, |count| count)?;
        let mut completed = TallyBuilder::new(&trie.workspace, 0);
        trie.workspace.in_turn(trie.chunks(level + 1)?, |chunk| {
            let counts = chunk.rows.map(|index| {
                let word = trie.levels[level].words[index];
                let mut row = trie.levels[level + 1].row(index).map(|entry| above.get(entry));
                let beginning = row.try_fold(0, add)?;
                let implied = beginning.max(ending.get(index));
                let listed = run.tallies[level].get(index);
                // Lists of unigrams often leave out the markers.
                let is_checked = is_listed[level] && (level > 0 || word > EOS);
                if is_checked && listed < implied - implied / ROUNDING {
                    let ngram = ngram(&trie.levels[..=level], index);
                    let [listed, implied] =
                        [listed, implied].map(|n| Weight::of_parts(n, *denominator));
                    return Err(refuse(Shortfall { ngram, listed, implied }));
                }
                let count = listed.max(implied);
                lacks_successors[level] |= word != EOS && count > beginning;
                Ok(count)
            });
            completed.push(&counts.collect::<Result<Vec<_>>>()?)
        })?;
        tallies.push(std::mem::replace(&mut above, completed.finish()?));
    }
    tallies.push(above);
    tallies.reverse();

    let run = Run { tallies: tallies.into(), ..run };
    let is_cut_off = match run.has_markers() {
        true => lacks_successors.contains(&true),
        // The end of each document lacks a successor too, so that alone shows nothing.
        false => {
            lacks_successors.iter().zip(is_listed).any(|(lacks, listed)| lacks & listed)
                && !has_singletons(&run)
        }
    };
    Ok(Run { is_cut_off, ..run })
}

/// Whether some n-gram of the top order occurs once. The counts may have been scaled, so once is
/// whatever divides them all.
fn has_singletons(run: &Run) -> bool {
    let counts =
        |level: usize| (0..run.trie.levels[level].len()).map(move |at| run.tallies[level].get(at));
    let Some(least) = counts(run.trie.order() - 1).min() else {
        return true;
    };
    (0..run.trie.order()).flat_map(counts).all(|count| count.is_multiple_of(least))
}

/// `run` with every suffix of its n-grams, at a count of zero where it is new.
fn with_suffixes(run: Run) -> Result<Run> {
    let order = run.trie.order();
    let vocabulary_len = run.trie.levels[0].len();
    let mut sorter = Sorter::new(order, run.trie.workspace.clone());
    run.for_each(2..order, |ngram, count| {
        // The sorter adds the prefixes of each suffix, so those with no count need no visit.
        let starts = if count > 0 { 1..ngram.len() - 1 } else { 0..0 };
        starts
            .into_iter()
            .try_for_each(|start| sorter.add_ngram(&ngram[start..], 0, vocabulary_len))
    })?;
    sorter.add_run(run, Vec::from_iter(0..vocabulary_len as Id), Weight::ONE, vocabulary_len)?;
    sorter.finish(vocabulary_len)
}

/// For each n-gram below `level`, the sum of `share` over the counts of those that it ends.
pub(crate) fn sum_by_suffix(
    trie: &Trie,
    level: usize,
    counts: &Tally,
    share: impl Fn(u64) -> u64,
) -> Result<Tally> {
    let workspace = &trie.workspace;
    let suffixes = trie.suffixes(level)?;
    let mut all = TallyBuilder::new(workspace, 0);
    // Sums that do not fit in memory at once take several passes.
    for window in ranges(trie.levels[level - 1].len(), workspace.room() / size_of::<u64>()) {
        let mut sums = vec![0; window.len()];
        workspace.in_turn(ranges(suffixes.len(), workspace.chunk_len()), |entries| {
            for entry in entries {
                if let Some(sum) =
                    sums.get_mut((suffixes[entry] as usize).wrapping_sub(window.start))
                {
                    *sum = add(*sum, share(counts.get(entry)))?;
                }
            }
            Ok(())
        })?;
        all.push(&sums)?;
    }
    all.finish()
}

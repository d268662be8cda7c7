//! The same n-grams read backwards, which is how KenLM's trie has them.

use std::ops::Range;

use super::{ABSENT, Level, Trie};
use crate::engine::id::Id;
use crate::engine::runtime::join::histogram;
use crate::engine::runtime::memory::{self, PREFETCH_GROUP, prefetch};
use crate::engine::runtime::workers::checkpoint;
use crate::engine::runtime::workspace::Workspace;
use crate::error::Result;

/// A level of a mirrored trie.
pub(crate) struct MirroredLevel {
    pub(crate) level: Level,
    /// The index that each n-gram had before.
    pub(crate) sources: Vec<u32>,
}

impl Trie {
    /// Where the n-grams that start with each word begin in `level`, and then the end.
    pub(crate) fn first_word_starts(&self, level: usize) -> Result<Vec<u32>> {
        let mut starts = Vec::from_iter(0..=self.levels[0].len() as u32);
        for this in &self.levels[1..=level] {
            self.workspace.in_turn(starts.chunks_mut(1 << 10), |starts| {
                starts.iter_mut().for_each(|start| *start = this.starts[*start as usize]);
                Ok(())
            })?;
        }
        Ok(starts)
    }

    /// The first `order` levels with each n-gram reversed. Word `words[i]` becomes id `i`, and an
    /// n-gram is left out if it has another word, or begins with `only_last` and goes on.
    ///
    /// Visiting the n-grams by first word, and adding each to the row of its suffix, leaves every
    /// row sorted.
    pub(crate) fn mirror(
        &self,
        order: usize,
        words: &[Id],
        only_last: Option<Id>,
    ) -> Result<Vec<MirroredLevel>> {
        let workspace = Workspace::unbounded();
        let unigrams = Level::unigrams(words.len(), &workspace)?;
        let mut levels = vec![MirroredLevel { level: unigrams, sources: words.to_vec() }];
        for level in 1..order {
            let below = &levels[level - 1].sources;
            // One past the last row is that of the n-grams that are left out.
            let dropped = below.len() as u32;
            let mut row_of_suffix = vec![dropped; self.levels[level - 1].len()];
            for (row, &source) in below.iter().enumerate().filter(|(_, source)| **source != ABSENT)
            {
                row_of_suffix[source as usize] = row as u32;
            }
            let suffixes = self.suffixes(level)?;
            let firsts = self.first_word_starts(level)?;
            let entries = |word: Id| match word {
                _ if word == ABSENT || Some(word) == only_last => 0..0,
                _ => firsts[word as usize] as usize..firsts[word as usize + 1] as usize,
            };
            let mut rows = memory::with_capacity(suffixes.len());
            for &word in words {
                rows.extend(suffixes[entries(word)].iter().map(|&at| row_of_suffix[at as usize]));
            }
            drop(row_of_suffix);
            let visits = words.iter().map(|&word| entries(word));
            levels.push(sort_into_rows(&rows, dropped as usize, visits, &workspace)?);
        }
        Ok(levels)
    }
}

/// `rows` has the row of each n-gram of `visits`, which has those of each id in turn.
fn sort_into_rows(
    rows: &[u32],
    row_count: usize,
    visits: impl Iterator<Item = Range<usize>>,
    workspace: &Workspace,
) -> Result<MirroredLevel> {
    let mut next = histogram(workspace, rows, row_count + 1)?.into_vec();
    let mut total = 0;
    for len in &mut next {
        total += std::mem::replace(len, total);
    }
    let starts = next.clone();
    let mut placed: Vec<[u32; 2]> = memory::zeroed(rows.len());
    let mut visits =
        visits.zip(0..).flat_map(|(entries, id)| entries.map(move |at| [id, at as u32]));
    for group in rows.chunks(PREFETCH_GROUP) {
        checkpoint()?;
        group.iter().for_each(|&row| prefetch(&next, row as usize));
        group.iter().for_each(|&row| prefetch(&placed, next[row as usize] as usize));
        for (&row, id_and_source) in group.iter().zip(&mut visits) {
            placed[next[row as usize] as usize] = id_and_source;
            next[row as usize] += 1;
        }
    }
    let kept = &placed[..starts[row_count] as usize];
    let (words, sources): (Vec<Id>, Vec<u32>) = kept.iter().copied().map(<(Id, u32)>::from).unzip();
    Ok(MirroredLevel { level: Level { words: words.into(), starts: starts.into() }, sources })
}

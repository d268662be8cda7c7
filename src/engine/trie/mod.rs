//! A sorted set of n-grams, as columns that every stage reads and writes front to back.
//!
//! Level `k` holds the n-grams of `k + 1` tokens, sorted by ids. An n-gram is its last word and
//! its parent, the n-gram without that word. The children of one parent are contiguous and form
//! its *row*. Level 0 is a single row with every id. Counts and weights are further columns in
//! the same order, kept by the owner of the trie.

pub(crate) mod complete;
pub(crate) mod link;
pub(crate) mod mirror;
pub(crate) mod retain;
pub(crate) mod run;
pub(crate) mod search;
mod sort;
pub(crate) mod sorter;
mod subtract;
pub(crate) mod tally;
#[cfg(test)]
pub(crate) mod tests;
pub(crate) mod union;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use crate::engine::id::Id;
use crate::engine::runtime::column::{Column, ColumnBuilder, ranges};
use crate::engine::runtime::workspace::Workspace;
use crate::error::{Error, Result};

/// The highest order.
pub const MAX_ORDER: usize = 64;

/// The most n-grams of one order.
pub const MAX_NGRAMS: usize = u32::MAX as usize - 1;

/// Stands for an n-gram that is not there.
pub(crate) const ABSENT: u32 = u32::MAX;

pub(crate) fn check_order(order: usize) -> Result<()> {
    match order {
        1..=MAX_ORDER => Ok(()),
        _ => Err(Error::parameter("order", format!("{order}; use 1 to {MAX_ORDER}"))),
    }
}

pub(crate) fn too_many(level: usize) -> Error {
    Error::Limit(format!(
        "the {}-grams pass the limit of {MAX_NGRAMS} per order; lower the order or use less text",
        level + 1
    ))
}

/// Some n-gram's prefix or suffix was never counted.
pub(crate) fn lacks_shorter_forms() -> Error {
    Error::Incompatible(
        "the counts have an n-gram without its shorter forms; count the text again".into(),
    )
}

/// # Invariants
/// Level 0 has one row, and each later level has one for every n-gram of the level below.
pub(crate) struct Trie {
    pub(crate) levels: Vec<Level>,
    pub(crate) workspace: Workspace,
    /// See [`link`]. From level 2 on.
    links: OnceLock<Vec<Column<u32>>>,
}

/// The n-grams of one length.
///
/// # Invariants
/// `starts` goes from zero to the length of `words` and never falls. Within a row the words rise.
pub(crate) struct Level {
    pub(crate) words: Column<Id>,
    /// Where each row starts in `words`, and where the last one ends.
    pub(crate) starts: Column<u32>,
}

/// Consecutive rows of a level: the share of one job.
#[derive(Clone)]
pub(crate) struct Chunk {
    pub(crate) number: usize,
    pub(crate) rows: Range<usize>,
    pub(crate) entries: Range<usize>,
}

impl Level {
    pub(crate) fn len(&self) -> usize {
        self.words.len()
    }

    /// The entries of all of `rows`.
    #[inline]
    pub(crate) fn entries(&self, rows: Range<usize>) -> Range<usize> {
        self.starts[rows.start] as usize..self.starts[rows.end] as usize
    }

    #[inline]
    pub(crate) fn row(&self, parent: usize) -> Range<usize> {
        self.entries(parent..parent + 1)
    }

    /// The entries of each of `rows`, counted from the first of them.
    #[inline]
    pub(crate) fn rows(&self, rows: Range<usize>) -> impl ExactSizeIterator<Item = Range<usize>> {
        let starts = &self.starts[rows.start..=rows.end];
        let first = starts[0];
        starts.windows(2).map(move |ends| (ends[0] - first) as usize..(ends[1] - first) as usize)
    }

    /// Replaces `out` by the row of each of `entries`, counted from the first of `rows`, which
    /// must hold them.
    pub(crate) fn parents(&self, rows: Range<usize>, entries: Range<usize>, out: &mut Vec<u32>) {
        // Marking the row ends and summing avoids a mispredicted branch for each row.
        out.clear();
        out.resize(entries.len() + 1, 0);
        for &end in &self.starts[rows.start + 1..rows.end] {
            out[end as usize - entries.start] += 1;
        }
        out.pop();
        let mut parent = 0;
        for ended in out {
            parent += *ended;
            *ended = parent;
        }
    }

    /// The row that holds `entry`.
    pub(crate) fn parent(&self, entry: usize) -> usize {
        self.starts.partition_point(|&start| start as usize <= entry) - 1
    }

    /// Cuts the rows so that each piece has about `size` rows and entries together.
    pub(crate) fn cut(&self, size: usize, workspace: &Workspace) -> Result<Vec<Chunk>> {
        let rows = self.starts.len() - 1;
        let mut first = 0;
        let pieces = std::iter::from_fn(|| {
            let end = (first < rows).then(|| self.end_of_piece(first, size))?;
            Some(std::mem::replace(&mut first, end)..end)
        });
        let mut chunks = Vec::new();
        workspace.in_turn(pieces, |rows| {
            chunks.push(Chunk { number: chunks.len(), entries: self.entries(rows.clone()), rows });
            Ok(())
        })?;
        Ok(chunks)
    }

    /// The end of the most rows from `first` that, with their entries, number at most `size`.
    /// There is always one row.
    fn end_of_piece(&self, first: usize, size: usize) -> usize {
        let mut low = first + 1;
        let mut high = (self.starts.len() - 1).min(first.saturating_add(size));
        while low < high {
            let middle = (low + high).div_ceil(2);
            if middle - first + self.entries(first..middle).len() <= size {
                low = middle;
            } else {
                high = middle - 1;
            }
        }
        low
    }
}

impl Trie {
    pub(crate) fn new(levels: Vec<Level>, workspace: &Workspace) -> Self {
        debug_assert_eq!(levels[0].starts.len(), 2);
        debug_assert!(
            levels.array_windows().all(|[below, this]| this.starts.len() == below.len() + 1)
        );
        Self { levels, workspace: workspace.clone(), links: OnceLock::new() }
    }

    pub(crate) fn order(&self) -> usize {
        self.levels.len()
    }

    /// Fails if the trie lies in a shard that has been overwritten.
    pub(crate) fn check(&self) -> Result<()> {
        self.levels[0].words.check()
    }

    pub(crate) fn chunks(&self, level: usize) -> Result<Vec<Chunk>> {
        self.levels[level].cut(self.workspace.chunk_len(), &self.workspace)
    }

    /// [`Self::chunks`] for work that need not see a row whole, and so can share out a long one.
    pub(crate) fn even_chunks(&self, level: usize) -> Result<Vec<Chunk>> {
        let mut chunks = Vec::new();
        for chunk in self.chunks(level)? {
            for part in ranges(chunk.entries.len(), self.workspace.chunk_len()) {
                let entries = chunk.entries.start + part.start..chunk.entries.start + part.end;
                // Only a chunk of one row can be longer than a part.
                debug_assert!(part.len() == chunk.entries.len() || chunk.rows.len() == 1);
                chunks.push(Chunk { number: chunks.len(), rows: chunk.rows.clone(), entries });
            }
        }
        Ok(chunks)
    }

    /// How many n-grams of `level` start with BOS. They come first.
    pub(crate) fn starting_with_bos(&self, level: usize) -> usize {
        self.levels[1..=level].iter().fold(1, |end, level| level.starts[end] as usize)
    }

    /// Every n-gram with its index, by level and then in order.
    pub(crate) fn walk(self: Arc<Self>) -> impl Iterator<Item = (Vec<Id>, usize)> {
        let parts = self.levels.iter().zip(1..).flat_map(|(level, len)| {
            ranges(level.len(), 1 << 12).into_iter().map(move |entries| (len, entries))
        });
        Vec::from_iter(parts).into_iter().flat_map(move |(len, entries)| {
            let words = ngrams(&self.levels[..len], entries.clone());
            entries.enumerate().map(move |(at, index)| (words[at * len..][..len].to_vec(), index))
        })
    }

    /// The index of `ngram` in its level.
    pub(crate) fn find(&self, ngram: &[Id]) -> Option<usize> {
        let levels = self.levels.get(..ngram.len()).filter(|_| !ngram.is_empty())?;
        levels.iter().zip(ngram).try_fold(0, |parent, (level, word)| {
            let row = level.row(parent);
            Some(row.start + level.words[row].binary_search(word).ok()?)
        })
    }
}

/// The words of `entries` of the last of `levels`, one n-gram after another.
pub(crate) fn ngrams(levels: &[Level], entries: Range<usize>) -> Vec<Id> {
    let order = levels.len();
    let mut words = vec![0; order * entries.len()];
    let mut ancestors = Vec::from_iter(entries);
    for (place, level) in levels.iter().enumerate().rev() {
        // The ancestors never decrease, so each search for a row starts from the one before.
        let mut row = ancestors.first().map_or(0, |&first| level.parent(first));
        for (ancestor, ngram) in ancestors.iter_mut().zip(words.chunks_mut(order)) {
            ngram[place] = level.words[*ancestor];
            while level.row(row).end <= *ancestor {
                row += 1;
            }
            *ancestor = row;
        }
    }
    words
}

/// The n-gram at `index` of the last of `levels`.
pub(crate) fn ngram(levels: &[Level], index: usize) -> Vec<Id> {
    ngrams(levels, index..index + 1)
}

pub(crate) struct LevelBuilder {
    level: usize,
    words: ColumnBuilder<Id>,
    starts: ColumnBuilder<u32>,
}

impl LevelBuilder {
    pub(crate) fn new(workspace: &Workspace, level: usize, expected: usize) -> Self {
        let column = || ColumnBuilder::new(workspace, expected);
        Self { level, words: column(), starts: column() }
    }

    pub(crate) fn len(&self) -> usize {
        self.words.len()
    }

    /// Adds whole rows, given where each starts within `words`. Overwrites `starts`.
    pub(crate) fn push(&mut self, starts: &mut [u32], words: &[Id]) -> Result<()> {
        if self.len() + words.len() > MAX_NGRAMS {
            return Err(too_many(self.level));
        }
        debug_assert!(rows_are_sorted(starts, words));
        let before = self.len() as u32;
        starts.iter_mut().for_each(|start| *start += before);
        self.starts.push(starts)?;
        self.words.push(words)
    }

    pub(crate) fn finish(mut self) -> Result<Level> {
        self.starts.push(&[self.words.len() as u32])?;
        Ok(Level { words: self.words.finish()?, starts: self.starts.finish()? })
    }
}

/// Whether `starts` never falls, and `words` rises everywhere else.
fn rows_are_sorted(starts: &[u32], words: &[Id]) -> bool {
    let mut falls = (1..words.len()).filter(|&at| words[at] <= words[at - 1]);
    let mut later_starts = starts.iter();
    starts.is_sorted() && falls.all(|at| later_starts.any(|&start| start as usize == at))
}

impl Level {
    /// Level 0 of a vocabulary with `len` ids.
    pub(crate) fn unigrams(len: usize, workspace: &Workspace) -> Result<Self> {
        let mut level = LevelBuilder::new(workspace, 0, 0);
        level.push(&mut [0], &Vec::from_iter(0..len as Id))?;
        level.finish()
    }
}

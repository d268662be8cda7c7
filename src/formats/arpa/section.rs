//! Sorting the entries of one section into a level.

use rayon::prelude::*;

use super::entries::Entries;
use crate::engine::runtime::column::{Column, ColumnBuilder};
use crate::engine::runtime::join::histogram;
use crate::engine::runtime::memory::{self, PREFETCH_GROUP, prefetch};
use crate::engine::runtime::workspace::Workspace;
use crate::engine::trie::{ABSENT, Level};
use crate::error::{Error, Result};
use crate::float::Float;
use crate::vocabulary::token::Id;

/// The entries of a section in the file's order. The buffers serve one section after another.
pub(super) struct Section<F> {
    /// The row of each entry. One past the last row holds those that have no context.
    parents: Vec<u32>,
    records: Vec<(Id, [F; 2])>,
    /// The entries, grouped by row.
    grouped: Vec<u32>,
}

/// An entry's word above its place in the section, so that a row sorts as plain numbers.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct EntryKey(u64);

impl EntryKey {
    fn new(word: Id, place: u32) -> Self {
        Self(u64::from(word) << 32 | u64::from(place))
    }

    fn word(self) -> Id {
        (self.0 >> 32) as Id
    }

    fn place(self) -> usize {
        self.0 as u32 as usize
    }
}

/// Sorts a row by word, or gives the first entry that repeats another.
#[inline]
fn sort_row(row: &mut [EntryKey]) -> Result<(), EntryKey> {
    if row.is_sorted_by(|a, b| a.word() < b.word()) {
        return Ok(());
    }
    row.sort_unstable();
    row.array_windows()
        .find(|[a, b]| a.word() == b.word())
        .map_or(Ok(()), |&[_, repeat]| Err(repeat))
}

#[derive(Default)]
struct SectionBuffers<F> {
    keys: Vec<EntryKey>,
    words: Vec<Id>,
    weights: [Vec<F>; 2],
}

impl<F: Float> Section<F> {
    pub(super) fn with_capacity(entries: usize) -> Self {
        let numbers = || memory::with_capacity(entries);
        Self { parents: numbers(), records: memory::with_capacity(entries), grouped: numbers() }
    }

    /// Adds `n`-grams to a level of `rows` rows.
    pub(super) fn extend(&mut self, entries: &Entries<F>, n: usize, rows: usize) {
        memory::reserve(&mut self.parents, entries.parents.len());
        memory::reserve(&mut self.records, entries.parents.len());
        self.parents
            .extend(entries.parents.iter().map(|&at| if at == ABSENT { rows as u32 } else { at }));
        let words = entries.ids.chunks_exact(n).map(|ngram| ngram[n - 1]);
        self.records.extend(words.zip(entries.weights.iter().copied()));
    }

    /// Leaves out each entry that repeats an earlier one, and returns how many do.
    pub(super) fn drop_repeats(&mut self, rows: usize) -> usize {
        let key = |place: usize| [self.parents[place], self.records[place].0, place as u32];
        let mut keys =
            Vec::from_iter((0..self.parents.len()).map(key).filter(|key| key[0] != rows as u32));
        keys.par_sort_unstable();
        let repeats = keys.array_windows().filter(|[a, b]| a[..2] == b[..2]);
        repeats.map(|[_, repeat]| self.parents[repeat[2] as usize] = rows as u32).count()
    }

    /// Empties the section into a level, with its probabilities and, unless it is the `top`, its
    /// back-off weights. `duplicate` is given the row, word and place of a repeated entry.
    pub(super) fn sort(
        &mut self,
        rows: usize,
        top: bool,
        duplicate: impl Fn(usize, Id, usize) -> Error + Sync,
    ) -> Result<(Level, [Column<F>; 2])> {
        let workspace = Workspace::unbounded();
        let mut level =
            Level { starts: self.group(rows, &workspace)?.into(), words: Vec::new().into() };
        let len = level.starts[rows] as usize;
        let mut words = ColumnBuilder::new(&workspace, len);
        let mut weights =
            [len, if top { 0 } else { len }].map(|len| ColumnBuilder::new(&workspace, len));
        let wanted = if top { 1 } else { 2 };
        workspace.each(
            "Sorting",
            &level.cut(workspace.chunk_len() / 4, &workspace)?,
            |chunk, SectionBuffers { keys, words, weights }: &mut SectionBuffers<F>| {
                let key = |&place: &u32| EntryKey::new(self.records[place as usize].0, place);
                keys.clear();
                for places in self.grouped[chunk.entries.clone()].chunks(PREFETCH_GROUP) {
                    places.iter().for_each(|&place| prefetch(&self.records, place as usize));
                    keys.extend(places.iter().map(key));
                }
                for (row, parent) in level.rows(chunk.rows.clone()).zip(chunk.rows.clone()) {
                    sort_row(&mut keys[row])
                        .map_err(|key| duplicate(parent, key.word(), key.place()))?;
                }
                words.clear();
                words.extend(keys.iter().map(|key| key.word()));
                for (which, weights) in weights[..wanted].iter_mut().enumerate() {
                    weights.clear();
                    weights.extend(keys.iter().map(|key| self.records[key.place()].1[which]));
                }
                Ok(())
            },
            |_, buffers| {
                words.push(&buffers.words)?;
                weights.iter_mut().zip(&buffers.weights).try_for_each(|(all, part)| all.push(part))
            },
        )?;
        self.parents.clear();
        self.records.clear();
        level.words = words.finish()?;
        let [probs, backoffs] = weights;
        Ok((level, [probs.finish()?, backoffs.finish()?]))
    }

    /// Groups the entries by row, each in the file's order, which the common tools make the order
    /// of its words. Returns where each row starts.
    fn group(&mut self, rows: usize, workspace: &Workspace) -> Result<Vec<u32>> {
        let mut starts = histogram(workspace, &self.parents, rows + 1)?.into_vec();
        let mut end = 0;
        for len in &mut starts {
            end += *len;
            *len = end;
        }
        self.grouped.resize(self.parents.len(), 0);
        // From the back, each row's end moves down to its start.
        for (group, parents) in self.parents.chunks(PREFETCH_GROUP).enumerate().rev() {
            parents.iter().for_each(|&parent| prefetch(&starts, parent as usize));
            parents
                .iter()
                .for_each(|&parent| prefetch(&self.grouped, starts[parent as usize] as usize - 1));
            for (at, &parent) in parents.iter().enumerate().rev() {
                starts[parent as usize] -= 1;
                self.grouped[starts[parent as usize] as usize] =
                    (PREFETCH_GROUP * group + at) as u32;
            }
        }
        Ok(starts)
    }
}

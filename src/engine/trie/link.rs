//! Suffix links: for each n-gram, the index of the n-gram without its first word.
//!
//! They give continuation counts and lower-order probabilities without hashing. The suffix of
//! `a b c` is found in the row of the suffix of `a b`, so each level follows from the one below.

use std::borrow::Cow;
use std::ops::Range;

use super::search::{Probe, narrow};
use super::{ABSENT, Level, Trie, lacks_shorter_forms};
use crate::engine::runtime::column::{Column, ColumnBuilder};
use crate::engine::runtime::join::{Join, Lookup};
use crate::engine::runtime::memory::{PREFETCH_GROUP, prefetch};
use crate::engine::runtime::workspace::Workspace;
use crate::error::Result;

impl Trie {
    /// The suffix links of `level`, from 1. Fails if some n-gram's suffix is not in the trie.
    pub(crate) fn suffixes(&self, level: usize) -> Result<&[u32]> {
        if level == 1 {
            return Ok(&self.levels[1].words);
        }
        if self.links.get().is_none() && !self.link()?.is_empty() {
            return Err(lacks_shorter_forms());
        }
        Ok(&self.links.get().expect("just linked")[level - 2])
    }

    /// Makes the links, or lists by level and index the n-grams whose suffix is missing.
    pub(crate) fn link(&self) -> Result<Vec<(usize, usize)>> {
        let mut links: Vec<Column<u32>> = Vec::new();
        let mut orphans = Vec::new();
        for level in 2..self.order() {
            let below = links.last().map_or(&self.levels[1].words[..], |links| links);
            links.push(self.link_level(level, below, &mut orphans)?);
        }
        if orphans.is_empty() {
            self.links.get_or_init(|| links);
        }
        Ok(orphans)
    }

    fn link_level(
        &self,
        level: usize,
        below: &[u32],
        orphans: &mut Vec<(usize, usize)>,
    ) -> Result<Column<u32>> {
        let this = &self.levels[level];
        let chunks = self.chunks(level)?;
        let ask = |number: usize, parents: &mut Vec<u32>, queries: &mut Vec<[u32; 2]>| {
            let chunk = &chunks[number];
            this.parents(chunk.rows.clone(), chunk.entries.clone(), parents);
            let below = &below[chunk.rows.clone()];
            let words = &this.words[chunk.entries.clone()];
            queries.clear();
            queries.extend(
                parents.iter().zip(words).map(|(&parent, &word)| [below[parent as usize], word]),
            );
        };
        let join = Join::new(
            &self.workspace,
            &&self.levels[level - 1],
            chunks.len(),
            |number, queries| ask(number, &mut Vec::new(), queries),
        )?;
        let mut links = ColumnBuilder::new(&self.workspace, this.len());
        self.workspace.each(
            "Linking",
            &chunks,
            |chunk, (queries, found): &mut (Vec<[u32; 2]>, Vec<u32>)| {
                ask(chunk.number, found, queries);
                join.answer(chunk.number, queries, found);
                Ok(())
            },
            |chunk, (_, found)| {
                if found.contains(&ABSENT) {
                    let lost = chunk.entries.clone().zip(&*found).filter(|(_, at)| **at == ABSENT);
                    orphans.extend(lost.map(|(index, _)| (level, index)));
                }
                links.push(found)
            },
        )?;
        links.finish()
    }
}

/// Consecutive rows of a level, in memory.
pub(crate) struct RowWindow<'a> {
    first_row: usize,
    starts: Cow<'a, [u32]>,
    words: Cow<'a, [u32]>,
}

impl Level {
    /// Appends the answer to each of `queries`, from the whole level.
    pub(crate) fn find_all(&self, queries: &[[u32; 2]], answers: &mut Vec<u32>) {
        let rows = RowWindow {
            first_row: 0,
            starts: self.starts[..].into(),
            words: self.words[..].into(),
        };
        <&Self>::answer(&rows, queries, answers);
    }
}

/// A level answers a parent and a word with the index of that n-gram, or `ABSENT`. So does an
/// `ABSENT` parent.
impl<'a> Lookup for &'a Level {
    type Query = [u32; 2];
    type Answer = u32;
    type Window = RowWindow<'a>;

    fn key([parent, _]: &[u32; 2]) -> usize {
        if *parent == ABSENT { 0 } else { *parent as usize }
    }

    fn windows(&self, workspace: &Workspace) -> Result<Vec<Range<usize>>> {
        let in_memory = self.words.in_memory() && self.starts.in_memory();
        let size = if in_memory { usize::MAX } else { workspace.room() / size_of::<u32>() };
        Ok(self.cut(size, workspace)?.into_iter().map(|chunk| chunk.rows).collect())
    }

    fn load(&self, rows: Range<usize>, workspace: &Workspace) -> Result<RowWindow<'a>> {
        let (starts, words) = rayon::join(
            || self.starts.load(rows.start..rows.end + 1, workspace),
            || self.words.load(self.entries(rows.clone()), workspace),
        );
        Ok(RowWindow { first_row: rows.start, starts: starts?, words: words? })
    }

    fn answer(rows: &RowWindow<'a>, queries: &[[u32; 2]], answers: &mut Vec<u32>) {
        let starts = &rows.starts[..];
        let words = &rows.words[..];
        let first = starts[0];
        let mut probes = [Probe::default(); PREFETCH_GROUP];
        for group in queries.chunks(PREFETCH_GROUP) {
            let probes = &mut probes[..group.len()];
            group
                .iter()
                .for_each(|&[parent, _]| prefetch(starts, parent as usize - rows.first_row));
            for (probe, &[parent, word]) in probes.iter_mut().zip(group) {
                let row = parent as usize - rows.first_row;
                let &[start, end] =
                    starts.get(row..).and_then(<[u32]>::first_chunk).unwrap_or(&[first; 2]);
                *probe = Probe { start: start - first, len: end - start, word, position: 0 };
            }
            narrow(probes, |at| words[at as usize], |at| prefetch(words, at as usize));
            answers.extend(probes.iter().map(|probe| {
                let found = probe.len > 0 && words[probe.start as usize] == probe.word;
                if found { first + probe.start } else { ABSENT }
            }));
        }
    }
}

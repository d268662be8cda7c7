//! Random access to a table that may not fit in memory.
//!
//! A table that fits is consulted directly. One that does not is cut into windows: the queries
//! are first sorted by window, each window is loaded once to answer its share, and the answers
//! are dealt back in the order of asking.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use bytemuck::Pod;

use super::column::{Column, ColumnBuilder, ranges};
use super::memory::{self, prefetch};
use super::workspace::Workspace;
use crate::error::Result;

const STAGE: &str = "Linking";

/// How many items ahead a loop prefetches.
const AHEAD: usize = 32;

/// A table that can answer queries from any range of its keys.
pub(crate) trait Lookup: Sync {
    type Query: Pod + Send + Sync;
    type Answer: Pod + Send + Sync;
    type Window: Sync;

    fn key(query: &Self::Query) -> usize;
    /// Consecutive ranges of keys, each of which loads into the room of `workspace`.
    fn windows(&self, workspace: &Workspace) -> Result<Vec<Range<usize>>>;
    fn load(&self, keys: Range<usize>, workspace: &Workspace) -> Result<Self::Window>;
    fn answer(window: &Self::Window, queries: &[Self::Query], answers: &mut Vec<Self::Answer>);
}

pub(crate) enum Join<L: Lookup> {
    /// The whole table is in memory.
    Direct(L::Window),
    /// `starts` has, for each window and each chunk, where its answers begin.
    Answered { windows: Vec<Range<usize>>, answers: Column<L::Answer>, starts: Vec<Vec<usize>> },
}

impl<L: Lookup> Join<L> {
    /// Prepares to answer the queries that `ask` gives for each of the chunks `0..chunks`.
    pub(crate) fn new(
        workspace: &Workspace,
        table: &L,
        chunks: usize,
        ask: impl Fn(usize, &mut Vec<L::Query>) + Sync,
    ) -> Result<Self> {
        let windows = table.windows(workspace)?;
        if windows.len() <= 1 {
            let keys = windows.first().cloned().unwrap_or_default();
            return Ok(Self::Direct(table.load(keys, workspace)?));
        }
        let (queries, parts) = route(workspace, &windows, chunks, L::key, ask)?;
        let mut answers = ColumnBuilder::new(workspace, 0);
        let mut starts = vec![Vec::new(); windows.len()];
        for ((keys, parts), starts) in windows.iter().zip(&parts).zip(&mut starts) {
            let window = table.load(keys.clone(), workspace)?;
            workspace.each(
                STAGE,
                parts,
                |part, found: &mut Vec<L::Answer>| {
                    found.clear();
                    L::answer(&window, &queries[part.clone()], found);
                    Ok(())
                },
                |_, found| {
                    starts.push(answers.len());
                    answers.push(found)
                },
            )?;
        }
        Ok(Self::Answered { windows, answers: answers.finish()?, starts })
    }

    /// Replaces `out` by the answers to `queries`, which must be those asked for `chunk`.
    pub(crate) fn answer(&self, chunk: usize, queries: &[L::Query], out: &mut Vec<L::Answer>) {
        out.clear();
        match self {
            Self::Direct(window) => L::answer(window, queries, out),
            Self::Answered { windows, answers, starts } => {
                let answers = &answers[..];
                let mut next: Vec<usize> = starts.iter().map(|starts| starts[chunk]).collect();
                out.extend(queries.iter().map(|query| {
                    let next = &mut next[window_of(windows, L::key(query))];
                    *next += 1;
                    answers[*next - 1]
                }));
            }
        }
    }
}

fn window_of(windows: &[Range<usize>], key: usize) -> usize {
    windows.partition_point(|window| window.end <= key)
}

/// Where each chunk's queries lie, for each window.
type QueryRanges = Vec<Vec<Range<usize>>>;

/// Groups the queries of each chunk by window.
fn route<Q: Pod + Send + Sync>(
    workspace: &Workspace,
    windows: &[Range<usize>],
    chunks: usize,
    key: impl Fn(&Q) -> usize + Sync,
    ask: impl Fn(usize, &mut Vec<Q>) + Sync,
) -> Result<(Column<Q>, QueryRanges)> {
    let mut routed = ColumnBuilder::new(workspace, 0);
    let mut parts = vec![Vec::new(); windows.len()];
    workspace.each(
        STAGE,
        &Vec::from_iter(0..chunks),
        |&chunk, (queries, shares): &mut (Vec<Q>, Vec<Vec<Q>>)| {
            queries.clear();
            ask(chunk, queries);
            shares.resize_with(windows.len(), Vec::new);
            for query in queries.drain(..) {
                shares[window_of(windows, key(&query))].push(query);
            }
            Ok(())
        },
        |_, (queries, shares)| {
            for (share, parts) in shares.iter_mut().zip(&mut parts) {
                let start = routed.len() + queries.len();
                parts.push(start..start + share.len());
                queries.append(share);
            }
            routed.push(queries)
        },
    )?;
    Ok((routed.finish()?, parts))
}

/// A column answers an index with the item there.
impl<'a, T: Pod + Send + Sync> Lookup for &'a Column<T> {
    type Query = u32;
    type Answer = T;
    type Window = (usize, Cow<'a, [T]>);

    fn key(index: &u32) -> usize {
        *index as usize
    }

    fn windows(&self, workspace: &Workspace) -> Result<Vec<Range<usize>>> {
        let window = if self.in_memory() { usize::MAX } else { workspace.room() / size_of::<T>() };
        Ok(ranges(self.len(), window))
    }

    fn load(&self, keys: Range<usize>, workspace: &Workspace) -> Result<Self::Window> {
        Ok((keys.start, Column::load(self, keys, workspace)?))
    }

    fn answer((first, items): &Self::Window, indices: &[u32], answers: &mut Vec<T>) {
        let first = *first;
        let items = &items[..];
        answers.extend(indices.iter().enumerate().map(|(at, &index)| {
            if let Some(&later) = indices.get(at + AHEAD) {
                prefetch(items, later as usize - first);
            }
            items[index as usize - first]
        }));
    }
}

/// How often each of `0..len` occurs in `indices`.
pub(crate) fn histogram(workspace: &Workspace, indices: &[u32], len: usize) -> Result<Column<u32>> {
    let windows = ranges(len, workspace.room() / 4);
    let chunks = ranges(indices.len(), 4 * workspace.chunk_len());
    let routed;
    let routed_parts;
    let (indices, parts) = if windows.len() > 1 {
        let ask = |chunk: usize, out: &mut Vec<u32>| out.extend(&indices[chunks[chunk].clone()]);
        (routed, routed_parts) =
            route(workspace, &windows, chunks.len(), |&index| index as usize, ask)?;
        (&routed[..], &routed_parts[..])
    } else {
        (indices, std::slice::from_ref(&chunks))
    };
    let mut column = ColumnBuilder::new(workspace, 0);
    for (keys, parts) in windows.iter().zip(parts) {
        let bins = atomic_zeros(keys.len());
        let add = |part: &Range<usize>, _: &mut ()| {
            let part = &indices[part.clone()];
            for (at, &index) in part.iter().enumerate() {
                if let Some(&later) = part.get(at + AHEAD) {
                    prefetch(&bins, later as usize - keys.start);
                }
                bins[index as usize - keys.start].fetch_add(1, Relaxed);
            }
            Ok(())
        };
        workspace.each(STAGE, parts, add, |_, _| Ok(()))?;
        column.append(from_atomics(bins))?;
    }
    column.finish()
}

/// Zeros that several threads can write. The conversion happens in place.
pub(crate) fn atomic_zeros(len: usize) -> Vec<AtomicU32> {
    memory::zeroed::<u32>(len).into_iter().map(AtomicU32::new).collect()
}

pub(crate) fn from_atomics(items: Vec<AtomicU32>) -> Vec<u32> {
    items.into_iter().map(AtomicU32::into_inner).collect()
}

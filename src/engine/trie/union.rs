//! The union of several tables of n-grams, under a renumbering of their words.
//!
//! This one walk merges runs and shards, cuts vocabularies, joins the parts of a mixture, and
//! turns a packed model back into sorted columns. It goes level by level: the row of a new
//! n-gram is the rows of all its *members*, the old n-grams that it stands for.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::{Level, LevelBuilder, Trie};
use crate::engine::id::{BOS, Id};
use crate::engine::runtime::column::{Column, ColumnBuilder, ranges};
use crate::engine::runtime::workspace::Workspace;
use crate::error::{Error, Result};

/// N-grams grouped in rows, which need not be sorted.
pub(crate) trait Rows: Sync {
    /// The number of slots in `level`, or zero above the top. Level 0 has one for each id.
    fn slots(&self, level: usize) -> usize;
    /// The slots of `level` that hold the children of `parent`.
    fn row(&self, level: usize, parent: u32) -> Range<usize>;
    /// The last word of the n-gram in `slot`, or BOS if the slot is empty.
    fn word(&self, level: usize, slot: usize) -> Id;
}

impl Rows for Trie {
    #[inline]
    fn slots(&self, level: usize) -> usize {
        self.levels.get(level).map_or(0, Level::len)
    }

    #[inline]
    fn row(&self, level: usize, parent: u32) -> Range<usize> {
        self.levels[level].row(parent as usize)
    }

    #[inline]
    fn word(&self, level: usize, slot: usize) -> Id {
        self.levels[level].words[slot]
    }
}

pub(crate) struct Source<'a, R> {
    pub(crate) rows: &'a R,
    /// The new id of each old one, unless they are the same.
    pub(crate) ids: Option<&'a [Id]>,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Member {
    /// The index of the new n-gram, or its word while its row is being sorted.
    node: u32,
    pub(crate) source: u32,
    pub(crate) slot: u32,
}

/// Consecutive new n-grams, and those of their members that have children.
#[derive(Clone, Default)]
struct Task {
    nodes: Range<usize>,
    members: Range<usize>,
    children: usize,
}

struct Job<P> {
    row: Vec<Member>,
    starts: Vec<u32>,
    words: Vec<Id>,
    payload: Vec<P>,
    members: Vec<Member>,
    /// The ends of the tasks for the next level, counted within this job.
    tasks: Vec<Task>,
}

impl<P> Default for Job<P> {
    fn default() -> Self {
        Self {
            row: vec![],
            starts: vec![],
            words: vec![],
            payload: vec![],
            members: vec![],
            tasks: vec![],
        }
    }
}

/// Builds the union. For each new n-gram, `fold` is given its level and members and pushes what
/// the caller wants kept; `store` receives that, in the order of the new trie.
pub(crate) fn union<R: Rows, P: Send>(
    workspace: &Workspace,
    sources: &[Source<'_, R>],
    order: usize,
    vocabulary_len: usize,
    fold: impl Fn(usize, &[Member], &mut Vec<P>) -> Result<()> + Sync,
    mut store: impl FnMut(usize, &[P]) -> Result<()> + Send,
) -> Result<Trie> {
    let by_new_id = |ids: &[Id]| {
        let mut slots = Vec::from_iter(0..ids.len() as u32);
        slots.sort_by_key(|&slot| ids[slot as usize]);
        slots
    };
    let unigrams =
        sources.iter().map(|source| source.ids.map(by_new_id).unwrap_or_default()).collect();
    let walk = Walk { sources, unigrams, order, vocabulary_len, size: workspace.chunk_len() };
    let mut levels = Vec::new();
    let mut parents: Column<Member> = Vec::new().into();
    // Level 0 has no parents, and its tasks are ranges of ids.
    let ids = ranges(vocabulary_len, walk.size / sources.len().clamp(1, 64)).into_iter();
    let mut tasks: Vec<_> = ids.map(|nodes| Task { nodes, ..Task::default() }).collect();
    for level in 0..order {
        let slots: usize = sources.iter().map(|source| source.rows.slots(level)).sum();
        if tasks.iter().map(|task| task.children).sum::<usize>() > slots {
            return Err(damaged());
        }
        let expected = slots.min(workspace.room());
        let mut builder = LevelBuilder::new(workspace, level, expected);
        let mut members = ColumnBuilder::new(workspace, expected);
        let mut next_tasks: Vec<Task> = Vec::new();
        workspace.each(
            "Merging",
            &tasks,
            |task, job: &mut Job<P>| {
                walk.expand(level, task, &parents[task.members.clone()], job, &fold)
            },
            |_, job| {
                let nodes = builder.len();
                let earlier = members.len();
                for part in job.tasks.drain(..) {
                    let nodes = nodes + part.nodes.end;
                    let members = earlier + part.members.end;
                    let last = next_tasks.last().cloned().unwrap_or_default();
                    let mut task = Task {
                        nodes: last.nodes.end..nodes,
                        members: last.members.end..members,
                        ..part
                    };
                    if last.children + task.children + last.nodes.len() + task.nodes.len()
                        <= walk.size
                    {
                        next_tasks.pop();
                        task.nodes.start = last.nodes.start;
                        task.members.start = last.members.start;
                        task.children += last.children;
                    }
                    next_tasks.push(task);
                }
                builder.push(&mut job.starts, &job.words)?;
                job.members.iter_mut().for_each(|member| member.node += nodes as u32);
                members.push(&job.members)?;
                store(level, &job.payload)
            },
        )?;
        levels.push(builder.finish()?);
        parents = members.finish()?;
        tasks = next_tasks;
    }
    Ok(Trie::new(levels, workspace))
}

fn damaged() -> Error {
    Error::Incompatible("the table of n-grams is damaged; copy its file again".into())
}

struct Walk<'a, R> {
    sources: &'a [Source<'a, R>],
    /// For each source that is renumbered, its ids in the order of their new ones.
    unigrams: Vec<Vec<u32>>,
    order: usize,
    vocabulary_len: usize,
    size: usize,
}

impl<R: Rows> Walk<'_, R> {
    /// Makes the rows of a task's n-grams.
    fn expand<P>(
        &self,
        level: usize,
        task: &Task,
        mut parents: &[Member],
        job: &mut Job<P>,
        fold: &impl Fn(usize, &[Member], &mut Vec<P>) -> Result<()>,
    ) -> Result<()> {
        job.starts.clear();
        job.words.clear();
        job.payload.clear();
        job.members.clear();
        let mut open = Task::default();
        for node in task.nodes.clone().take(if level == 0 { 1 } else { usize::MAX }) {
            if level > 0 || node == 0 {
                job.starts.push(job.words.len() as u32);
            }
            job.row.clear();
            while let Some((parent, rest)) =
                parents.split_first().filter(|(p, _)| p.node as usize == node)
            {
                let rows = self.sources[parent.source as usize].rows;
                for slot in rows.row(level, parent.slot) {
                    match rows.word(level, slot) {
                        BOS => {}
                        word => job.row.push(self.member(parent.source, slot, word)?),
                    }
                }
                parents = rest;
            }
            if level == 0 {
                self.unigrams(task.nodes.clone(), &mut job.row)?;
            }
            if job.row.len() > 1 {
                // A stable sort finds the sorted stretches and merges them.
                job.row.sort_by_key(|member| member.node);
            }
            for same in job.row.chunk_by(|a, b| a.node == b.node) {
                let node = job.words.len() as u32;
                job.words.push(same[0].node);
                let members = &same[usize::from(level == 0)..];
                fold(level, members, &mut job.payload)?;
                for member in members {
                    let rows = self.sources[member.source as usize].rows;
                    if level + 1 < self.order && rows.slots(level + 1) > 0 {
                        let children = rows.row(level + 1, member.slot).len();
                        job.members.push(Member { node, ..*member });
                        job.members.truncate(job.members.len() - usize::from(children == 0));
                        open.children += children;
                    }
                }
                open.nodes.end = job.words.len();
                open.members.end = job.members.len();
                if open.children + open.nodes.len() >= self.size {
                    job.tasks.push(open.clone());
                    open.nodes.start = open.nodes.end;
                    open.children = 0;
                }
            }
        }
        job.tasks.extend((!open.nodes.is_empty()).then_some(open));
        Ok(())
    }

    #[inline]
    fn member(&self, source: u32, slot: usize, word: Id) -> Result<Member> {
        let ids = self.sources[source as usize].ids;
        match ids.map_or(Some(word), |ids| ids.get(word as usize).copied()) {
            Some(node) if (node as usize) < self.vocabulary_len => {
                Ok(Member { node, source, slot: slot as u32 })
            }
            _ => Err(damaged()),
        }
    }

    /// Level 0 has every id, so each gets a stand-in ahead of its real members.
    fn unigrams(&self, wanted: Range<usize>, row: &mut Vec<Member>) -> Result<()> {
        row.extend(wanted.clone().map(|id| Member { node: id as u32, source: 0, slot: 0 }));
        for ((source, sorted), number) in self.sources.iter().zip(&self.unigrams).zip(0..) {
            let place = |id: usize| match source.ids {
                Some(ids) => sorted.partition_point(|&slot| (ids[slot as usize] as usize) < id),
                None => id.min(source.rows.slots(0)),
            };
            for at in place(wanted.start)..place(wanted.end) {
                let slot = sorted.get(at).map_or(at, |&slot| slot as usize);
                row.push(self.member(number, slot, slot as Id)?);
            }
        }
        Ok(())
    }
}

//! The union of several tables of n-grams, under a renumbering of their words.
//!
//! This one walk merges runs and shards, cuts vocabularies, joins the components of a mixture, and
//! turns a packed model back into sorted columns. Each new n-gram stands for some old ones, its
//! *members*. Its row is the rows of all its members, put together and sorted by word, and equal
//! words there are the members of the next level's n-grams. So the walk goes up level by level,
//! and carries only a column of the members that have children.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::{Level, LevelBuilder, Trie};
use crate::engine::id::{BOS, Id};
use crate::engine::runtime::column::{Column, ColumnBuilder, ranges};
use crate::engine::runtime::workspace::Workspace;
use crate::error::{Error, Result};

/// N-grams grouped in rows, which need not be sorted.
pub(crate) trait Mergeable: Sync {
    /// The number of slots in `level`, or zero above the top. Level 0 has one for each id.
    fn slots(&self, level: usize) -> usize;
    /// The slots of `level` that hold the children of `parent`.
    fn row(&self, level: usize, parent: u32) -> Range<usize>;
    /// The last word of the n-gram in `slot`, or BOS if the slot is empty.
    fn word(&self, level: usize, slot: usize) -> Id;
}

impl Mergeable for Trie {
    #[inline]
    fn slots(&self, level: usize) -> usize {
        self.levels.get(level).map_or(0, Level::len)
    }

    #[inline(always)]
    fn row(&self, level: usize, parent: u32) -> Range<usize> {
        self.levels[level].row(parent as usize)
    }

    #[inline]
    fn word(&self, level: usize, slot: usize) -> Id {
        self.levels[level].words[slot]
    }
}

/// One of the tables that are merged.
pub(crate) struct Operand<'a, M> {
    pub(crate) ngrams: &'a M,
    /// The new id of each old one, unless they are the same.
    pub(crate) ids: Option<&'a [Id]>,
}

/// An old n-gram.
#[derive(Clone, Copy)]
pub(crate) struct Member {
    /// The new id of its last word.
    word: Id,
    pub(crate) operand: u32,
    pub(crate) slot: u32,
}

/// A member that has children. A level's parents are in the order of `new_index`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Parent {
    /// The index of the new n-gram that it is a member of.
    new_index: u32,
    operand: u32,
    slot: u32,
}

/// Consecutive new n-grams whose rows are made together.
#[derive(Clone, Default)]
struct Share {
    ngrams: Range<usize>,
    /// Where their members that have children are, among the parents.
    parents: Range<usize>,
    children: usize,
}

impl Share {
    fn size(&self) -> usize {
        self.ngrams.len() + self.children
    }

    /// The empty share that follows this one.
    fn next(&self) -> Self {
        Self {
            ngrams: self.ngrams.end..self.ngrams.end,
            parents: self.parents.end..self.parents.end,
            children: 0,
        }
    }

    /// Takes in as many n-grams, parents and children as `other` has.
    fn grow_by(&mut self, other: &Self) {
        self.ngrams.end += other.ngrams.len();
        self.parents.end += other.parents.len();
        self.children += other.children;
    }
}

/// The rows made of one share. Indices count from its own first n-gram and parent.
struct MergedRows<V> {
    starts: Vec<u32>,
    words: Vec<Id>,
    values: Vec<V>,
    parents: Vec<Parent>,
    /// The new n-grams cut into shares for the next level: those that are full, and the last.
    full_shares: Vec<Share>,
    last_share: Share,
}

impl<V> Default for MergedRows<V> {
    fn default() -> Self {
        Self {
            starts: Vec::new(),
            words: Vec::new(),
            values: Vec::new(),
            parents: Vec::new(),
            full_shares: Vec::new(),
            last_share: Share::default(),
        }
    }
}

impl<V> MergedRows<V> {
    fn clear(&mut self) {
        self.starts.clear();
        self.words.clear();
        self.values.clear();
        self.parents.clear();
        self.full_shares.clear();
        self.last_share = Share::default();
    }
}

/// Builds the union. For each new n-gram, `combine` is given its level and members and pushes what
/// the caller wants kept; `store` receives that, in the order of the new trie. Members come in the
/// order of `operands`, and a unigram may have none.
pub(crate) fn union<M: Mergeable, V: Send>(
    workspace: &Workspace,
    operands: &[Operand<'_, M>],
    order: usize,
    vocabulary_len: usize,
    combine: impl Fn(usize, &[Member], &mut Vec<V>) -> Result<()> + Sync,
    mut store: impl FnMut(usize, &[V]) -> Result<()> + Send,
) -> Result<Trie> {
    let share_size = workspace.chunk_len();
    let unigrams_by_new_id = operands.iter().map(Operand::unigrams_by_new_id).collect();
    let merge = Merge { operands, unigrams_by_new_id, order, vocabulary_len, share_size, combine };
    let mut levels = Vec::new();
    // Level 0 has no parents, and its shares are ranges of ids.
    let mut parents: Column<Parent> = Vec::new().into();
    let id_ranges = ranges(vocabulary_len, share_size / operands.len().clamp(1, 64));
    let mut shares =
        Vec::from_iter(id_ranges.into_iter().map(|ngrams| Share { ngrams, ..Share::default() }));
    for level in 0..order {
        let slots: usize = operands.iter().map(|operand| operand.ngrams.slots(level)).sum();
        if shares.iter().map(|share| share.children).sum::<usize>() > slots {
            return Err(damaged());
        }
        let expected = slots.min(workspace.room());
        let mut builder = LevelBuilder::new(workspace, level, expected);
        let mut next_parents = ColumnBuilder::new(workspace, expected);
        let mut next_shares = Vec::new();
        workspace.each(
            "Merging",
            &shares,
            |share, (members, merged): &mut (Vec<Member>, MergedRows<V>)| {
                merged.clear();
                match level {
                    0 => merge.unigrams(share.ngrams.clone(), members, merged),
                    _ => merge.rows(level, share, &parents, members, merged),
                }
            },
            |_, (_, merged)| {
                for share in merged.full_shares.iter().chain([&merged.last_share]) {
                    append_share(&mut next_shares, share, share_size);
                }
                let earlier_ngrams = builder.len() as u32;
                builder.push(&mut merged.starts, &merged.words)?;
                merged.parents.iter_mut().for_each(|parent| parent.new_index += earlier_ngrams);
                next_parents.push(&merged.parents)?;
                store(level, &merged.values)
            },
        )?;
        debug_assert_eq!(next_shares.last().map_or(0, |share| share.ngrams.end), builder.len());
        levels.push(builder.finish()?);
        parents = next_parents.finish()?;
        shares = next_shares;
    }
    Ok(Trie::new(levels, workspace))
}

/// Puts `share` after `shares`: as a part of the last, if the two are within `size` together.
fn append_share(shares: &mut Vec<Share>, share: &Share, size: usize) {
    match shares.last_mut() {
        _ if share.ngrams.is_empty() => {}
        Some(last) if last.size() + share.size() <= size => last.grow_by(share),
        last => {
            let mut next = last.map_or_else(Share::default, |last| last.next());
            next.grow_by(share);
            shares.push(next);
        }
    }
}

fn damaged() -> Error {
    Error::Incompatible("the table of n-grams is damaged; copy its file again".into())
}

impl<M> Operand<'_, M> {
    /// The old ids in the order of their new ones. Empty if they are the same.
    fn unigrams_by_new_id(&self) -> Vec<Id> {
        let ids = self.ids.unwrap_or_default();
        let mut old_ids = Vec::from_iter(0..ids.len() as Id);
        old_ids.sort_by_key(|&old| ids[old as usize]);
        old_ids
    }
}

/// What all shares of a union need.
struct Merge<'a, M, C> {
    operands: &'a [Operand<'a, M>],
    unigrams_by_new_id: Vec<Vec<Id>>,
    order: usize,
    vocabulary_len: usize,
    share_size: usize,
    combine: C,
}

impl<M: Mergeable, C> Merge<'_, M, C> {
    /// Makes the part of level 0 that has the new `ids`.
    fn unigrams<V>(
        &self,
        ids: Range<usize>,
        members: &mut Vec<Member>,
        merged: &mut MergedRows<V>,
    ) -> Result<()>
    where
        C: Fn(usize, &[Member], &mut Vec<V>) -> Result<()>,
    {
        members.clear();
        for (number, operand) in self.operands.iter().enumerate() {
            let sorted = &self.unigrams_by_new_id[number];
            let rank_of = |id: usize| match operand.ids {
                Some(ids) => sorted.partition_point(|&old| (ids[old as usize] as usize) < id),
                None => id.min(operand.ngrams.slots(0)),
            };
            for rank in rank_of(ids.start)..rank_of(ids.end) {
                let old = sorted.get(rank).copied().unwrap_or(rank as Id);
                members.push(self.member(number as u32, old as usize, old)?);
            }
        }
        members.sort_by_key(|member| member.word);

        // The whole level is one row.
        if ids.start == 0 {
            merged.starts.push(0);
        }
        let mut rest = &members[..];
        for id in ids.start as Id..ids.end as Id {
            let (own, later) =
                rest.split_at(rest.iter().take_while(|member| member.word == id).count());
            self.add_ngram(0, id, own, merged)?;
            rest = later;
        }
        Ok(())
    }

    /// Makes the rows, in `level`, of the n-grams of `share`.
    fn rows<V>(
        &self,
        level: usize,
        share: &Share,
        parents: &[Parent],
        members: &mut Vec<Member>,
        merged: &mut MergedRows<V>,
    ) -> Result<()>
    where
        C: Fn(usize, &[Member], &mut Vec<V>) -> Result<()>,
    {
        let mut parents = parents[share.parents.clone()].iter().peekable();
        for index in share.ngrams.clone() {
            members.clear();
            while let Some(parent) = parents.next_if(|parent| parent.new_index as usize == index) {
                let ngrams = self.operands[parent.operand as usize].ngrams;
                for slot in ngrams.row(level, parent.slot) {
                    let word = ngrams.word(level, slot);
                    if word != BOS {
                        members.push(self.member(parent.operand, slot, word)?);
                    }
                }
            }
            // A stable sort finds the sorted stretches and merges them.
            members.sort_by_key(|member| member.word);
            merged.starts.push(merged.words.len() as u32);
            for same in members.chunk_by(|a, b| a.word == b.word) {
                self.add_ngram(level, same[0].word, same, merged)?;
            }
        }
        debug_assert!(parents.next().is_none());
        Ok(())
    }

    #[inline(always)]
    fn add_ngram<V>(
        &self,
        level: usize,
        word: Id,
        members: &[Member],
        merged: &mut MergedRows<V>,
    ) -> Result<()>
    where
        C: Fn(usize, &[Member], &mut Vec<V>) -> Result<()>,
    {
        let new_index = merged.words.len() as u32;
        merged.words.push(word);
        (self.combine)(level, members, &mut merged.values)?;

        let share = &mut merged.last_share;
        for &Member { operand, slot, .. } in members {
            let ngrams = self.operands[operand as usize].ngrams;
            if level + 1 < self.order && ngrams.slots(level + 1) > 0 {
                let children = ngrams.row(level + 1, slot).len();
                if children > 0 {
                    merged.parents.push(Parent { new_index, operand, slot });
                    share.children += children;
                }
            }
        }
        share.ngrams.end = merged.words.len();
        share.parents.end = merged.parents.len();
        if share.size() >= self.share_size {
            merged.full_shares.push(share.clone());
            *share = share.next();
        }
        Ok(())
    }

    /// The n-gram in `slot` of an operand, whose last word has the old id `word`.
    #[inline]
    fn member(&self, operand: u32, slot: usize, word: Id) -> Result<Member> {
        let ids = self.operands[operand as usize].ids;
        match ids.map_or(Some(word), |ids| ids.get(word as usize).copied()) {
            Some(word) if (word as usize) < self.vocabulary_len => {
                Ok(Member { word, operand, slot: slot as u32 })
            }
            _ => Err(damaged()),
        }
    }
}

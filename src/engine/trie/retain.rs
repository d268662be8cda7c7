//! Dropping n-grams from a trie and from the columns that go with it.

use bytemuck::Pod;

use super::{LevelBuilder, Trie};
use crate::engine::id::Id;
use crate::engine::runtime::column::{Column, ColumnBuilder, ranges};
use crate::error::Result;

/// Says whether the n-gram at a level and index stays. The parent of one that stays must too.
pub(crate) trait Keep: Fn(usize, usize) -> bool + Sync {}

impl<K: Fn(usize, usize) -> bool + Sync> Keep for K {}

impl Trie {
    /// For each n-gram, whether all its words are `wanted` at their levels.
    pub(crate) fn with_words(&self, wanted: impl Fn(usize, Id) -> bool) -> Vec<Vec<bool>> {
        let mut kept: Vec<Vec<bool>> = Vec::new();
        for (level, this) in self.levels.iter().enumerate() {
            let parents = kept.last().map_or(&[true][..], |below| below);
            let mut flags = Vec::with_capacity(this.len());
            for (parent, &stays) in parents.iter().enumerate() {
                let words = this.words[this.row(parent)].iter();
                flags.extend(words.map(|&word| stays && wanted(level, word)));
            }
            kept.push(flags);
        }
        kept
    }

    /// The first `order` levels with only the n-grams to `keep`. `ids` renumbers the words that
    /// stay, and must preserve their order.
    pub(crate) fn retain(&self, order: usize, keep: &impl Keep, ids: &[Id]) -> Result<Self> {
        let levels = self.levels[..order].iter().enumerate().map(|(level, old)| {
            let mut new = LevelBuilder::new(&self.workspace, level, 0);
            self.workspace.each(
                "Pruning",
                &self.chunks(level)?,
                |chunk, (starts, words): &mut (Vec<u32>, Vec<Id>)| {
                    starts.clear();
                    words.clear();
                    let old_words = &old.words[..];
                    for parent in chunk.rows.clone().filter(|&at| level == 0 || keep(level - 1, at))
                    {
                        starts.push(words.len() as u32);
                        let kept = old.row(parent).filter(|&at| keep(level, at));
                        words.extend(kept.map(|at| ids[old_words[at] as usize]));
                    }
                    Ok(())
                },
                |_, (starts, words)| new.push(starts, words),
            )?;
            new.finish()
        });
        Ok(Self::new(levels.collect::<Result<_>>()?, &self.workspace))
    }

    /// The items of `columns`, one for each level, that belong to the n-grams to `keep`.
    pub(crate) fn retain_columns<V: Pod + Send + Sync>(
        &self,
        columns: Vec<Column<V>>,
        keep: &impl Keep,
    ) -> Result<Vec<Column<V>>> {
        let retained = columns.into_iter().enumerate().map(|(level, old)| {
            let old = &old[..];
            let mut new = ColumnBuilder::new(&self.workspace, 0);
            self.workspace.each(
                "Pruning",
                &ranges(old.len(), self.workspace.chunk_len()),
                |range, kept: &mut Vec<V>| {
                    kept.clear();
                    kept.extend(range.clone().filter(|&at| keep(level, at)).map(|at| old[at]));
                    Ok(())
                },
                |_, kept| new.push(kept),
            )?;
            new.finish()
        });
        retained.collect()
    }
}

//! The n-grams of a KenLM table as sorted columns.

use rayon::prelude::*;

use super::trie::TrieLevel;
use super::{KenlmLevels, KenlmTable, with_view};
use crate::engine::id::{BOS, Id};
use crate::engine::runtime::column::Column;
use crate::engine::runtime::workers::checkpoint;
use crate::engine::runtime::workspace::Workspace;
use crate::engine::table::level::{Entry, SearchedLevel};
use crate::engine::trie::{Level, Trie};
use crate::error::Error;
use crate::float::Float;

pub(crate) struct Listed<F> {
    pub(crate) trie: Trie,
    pub(crate) ln_probs: Vec<Column<F>>,
    pub(crate) ln_backoffs: Vec<Column<F>>,
}

/// Why a table could not be listed.
pub(crate) enum Unlisted {
    /// What is wrong with it.
    Damaged(String),
    Failed(Error),
}

impl From<Error> for Unlisted {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// The levels of a trie in our ids, each with the slot that the table has for each n-gram.
pub(super) type SlotsByLevel = Vec<(Level, Vec<u32>)>;

impl KenlmTable {
    pub(crate) fn has_markers(&self) -> bool {
        self.numbering.has_markers()
    }

    /// Every n-gram that can match in a document. The table must [have markers](Self::has_markers).
    pub(crate) fn list<F: Float>(&self) -> Result<Listed<F>, Unlisted> {
        let found = match &self.levels {
            KenlmLevels::Probing(levels) => self.recover(levels)?,
            KenlmLevels::Trie(levels) => self.walk(levels)?,
        };
        let mut levels = Vec::new();
        let mut ln_probs = Vec::new();
        let mut ln_backoffs = Vec::new();
        for (number, (level, slots)) in found.into_iter().enumerate() {
            let [mut probs, backoffs] = self.weights::<F>(number, &slots)?;
            if number == 0 {
                probs[BOS as usize] = F::neg_infinity();
            }
            levels.push(level);
            ln_probs.push(probs.into());
            ln_backoffs.push(backoffs.into());
        }
        ln_backoffs.pop();
        Ok(Listed { trie: Trie::new(levels, &Workspace::unbounded()), ln_probs, ln_backoffs })
    }

    pub(super) fn entry<F: Float>(&self, level: usize, slot: u32) -> Entry<F> {
        with_view!(self, |view| view.levels[level].entry(view.bytes, slot))
    }

    pub(super) fn stored_ids(&self) -> Vec<u32> {
        (0..self.numbering.len() as Id).map(|id| self.numbering.stored(id)).collect()
    }

    fn weights<F: Float>(&self, level: usize, slots: &[u32]) -> Result<[Vec<F>; 2], Unlisted> {
        checkpoint()?;
        let is_top = level + 1 == self.order();
        let weights = |&slot: &u32| {
            let entry = self.entry::<F>(level, slot);
            // Adding zero drops the flag that the sign of a zero is.
            (entry.ln_prob, if is_top { F::zero() } else { entry.context.ln_backoff + F::zero() })
        };
        let (mut probs, backoffs): (Vec<F>, Vec<F>) = slots.par_iter().map(weights).unzip();
        if !probs.iter().chain(&backoffs).all(|&weight| weight < F::of(1e30)) {
            return Err(Unlisted::Damaged(format!(
                "a weight of its {}-grams is no number",
                level + 1
            )));
        }
        probs.iter_mut().for_each(|ln_prob| *ln_prob = ln_prob.min(F::zero()));
        Ok([probs, backoffs])
    }

    /// Reads a trie as it is stored, and turns its n-grams round.
    fn walk(&self, levels: &[TrieLevel]) -> Result<SlotsByLevel, Unlisted> {
        let workspace = Workspace::unbounded();
        let mut reversed = vec![Level::unigrams(levels[0].slots as usize, &workspace)?];
        for ([below, this], n) in levels.array_windows().zip(2..) {
            checkpoint()?;
            let damaged = || Unlisted::Damaged(format!("its {n}-grams are out of order"));
            reversed.push(self.read_level(below, this, levels[0].slots).ok_or_else(damaged)?);
        }
        let reversed = Trie::new(reversed, &workspace);
        if !reversed.link()?.is_empty() {
            return Err(Unlisted::Damaged("an n-gram lacks its context".into()));
        }
        let bos = self.numbering.stored(BOS);
        let mirrored = reversed.mirror(self.order(), &self.stored_ids(), Some(bos))?;
        Ok(mirrored.into_iter().map(|mirrored| (mirrored.level, mirrored.sources)).collect())
    }

    /// `None` unless the rows fill the level, and each has rising words of the vocabulary.
    fn read_level(&self, below: &TrieLevel, this: &TrieLevel, stored_ids: u32) -> Option<Level> {
        let bytes = &self.bytes[..];
        let row = |slot| SearchedLevel::<f32>::entry(below, bytes, slot).context.row;
        let mut starts: Vec<u32> =
            (0..below.slots).into_par_iter().map(|slot| row(slot).start).collect();
        starts.push(this.slots);
        let words: Vec<Id> =
            (0..this.slots).into_par_iter().map(|slot| this.word_at(bytes, slot)).collect();
        let rises =
            |ends: &[u32]| words[ends[0] as usize..ends[1] as usize].is_sorted_by(|a, b| a < b);
        let is_sound = starts[0] == 0
            && starts.is_sorted()
            && words.iter().all(|&word| word < stored_ids)
            && starts.par_windows(2).all(rises);
        is_sound.then(|| Level { words: words.into(), starts: starts.into() })
    }
}

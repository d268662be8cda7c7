//! Taking some counts out of others.

use std::sync::Arc;

use super::run::Run;
use super::tally::{Tally, TallyBuilder};
use crate::engine::id::EOS;
use crate::engine::runtime::column::ranges;
use crate::error::{Error, Result};

fn not_a_part() -> Error {
    Error::Incompatible("the documents to hold out are not among the counts; count again".into())
}

impl Run {
    /// These counts less those of `part`, without the longer n-grams that come to zero.
    pub(crate) fn minus(&self, part: &Self) -> Result<Self> {
        let mut tallies = Vec::new();
        // For each n-gram of `part` in the level below, its index here. They rise.
        let mut indices = vec![0];
        for level in 0..self.trie.order() {
            indices = self.find_rows(level, part, &indices)?;
            let amount = |at| part.weight(level, at).parts(self.denominator);
            tallies.push(self.subtract(level, &indices, amount)?);
        }
        let tallies: Arc<[Tally]> = tallies.into();
        let counts = Vec::from_iter(tallies.iter().map(|tally| &tally.small[..]));
        let whole = Self { tallies: Arc::clone(&tallies), ..self.clone() };
        whole.retain(self.trie.order(), &|level, index| level == 0 || counts[level][index] > 0)
    }

    /// The index here of each n-gram in `level` of `part`, given those of its parents.
    fn find_rows(&self, level: usize, part: &Self, parents: &[u32]) -> Result<Vec<u32>> {
        let ours = &self.trie.levels[level];
        let theirs = &part.trie.levels[level];
        let mut indices = Vec::with_capacity(theirs.len());
        self.trie.workspace.in_turn(ranges(parents.len(), 256), |rows| {
            for (row, &parent) in rows.clone().zip(&parents[rows]) {
                let entries = ours.row(parent as usize);
                let words = &ours.words[entries.clone()];
                for word in &theirs.words[theirs.row(row)] {
                    let at = words.binary_search(word).map_err(|_| not_a_part())?;
                    indices.push((entries.start + at) as u32);
                }
            }
            Ok(())
        })?;
        Ok(indices)
    }

    /// The tally of `level`, less an `amount` for each place in `indices`.
    fn subtract(
        &self,
        level: usize,
        indices: &[u32],
        amount: impl Fn(usize) -> Option<u64>,
    ) -> Result<Tally> {
        let workspace = &self.trie.workspace;
        let old = &self.tallies[level];
        let mut new = TallyBuilder::new(workspace, old.small.len());
        let mut places = indices.iter().enumerate().peekable();
        let mut counts = Vec::new();
        workspace.in_turn(ranges(old.small.len(), workspace.chunk_len()), |range| {
            counts.clear();
            old.read(range.clone(), &mut counts);
            while let Some((at, &index)) =
                places.next_if(|&(_, &index)| (index as usize) < range.end)
            {
                let count = &mut counts[index as usize - range.start];
                *count = amount(at)
                    .and_then(|amount| count.checked_sub(amount))
                    .ok_or_else(not_a_part)?;
            }
            new.push(&counts)
        })?;
        new.finish()
    }

    /// The counts without BOS and EOS, and without the n-grams that have either.
    pub(crate) fn without_markers(&self) -> Result<Self> {
        let trie = &self.trie;
        let with_bos = Vec::from_iter((0..trie.order()).map(|level| trie.starting_with_bos(level)));
        let keep = |level: usize, index: usize| {
            level == 0 || index >= with_bos[level] && trie.levels[level].words[index] != EOS
        };
        let mut run = self.retain(trie.order(), &keep)?;
        let unigrams = self.subtract(0, &[0, 1], |marker| Some(self.tallies[0].get(marker)))?;
        Arc::get_mut(&mut run.tallies).expect("the run is new")[0] = unigrams;
        Ok(run)
    }
}

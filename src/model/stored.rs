//! The table of a model, in one of our layouts or of KenLM's.

use std::path::PathBuf;

use crate::engine::runtime::column::Column;
use crate::engine::table::Table;
use crate::engine::table::kenlm::list::{Listed, Unlisted};
use crate::engine::table::kenlm::{KenlmLevels, KenlmTable, damaged};
use crate::engine::table::score::Score;
use crate::engine::table::state::State;
use crate::error::{Error, Result};
use crate::float::Float;
use crate::io::format::Format;
use crate::vocabulary::token::Id;

pub(crate) enum Stored<F> {
    Native(Table<F>),
    Kenlm(KenlmFile),
}

pub(crate) struct KenlmFile {
    pub(crate) path: PathBuf,
    /// Its bytes are the whole file.
    pub(crate) table: KenlmTable,
    /// Whether the file alone gives the same model, with no word list or encoding.
    pub(crate) is_whole: bool,
}

impl<F: Float> Stored<F> {
    pub(crate) fn format(&self) -> Format {
        match self {
            Self::Native(_) => Format::Native,
            Self::Kenlm(file) => match file.table.levels {
                KenlmLevels::Probing(_) => Format::Kenlm,
                KenlmLevels::Trie(_) => Format::KenlmTrie,
            },
        }
    }

    pub(crate) fn native(&self) -> Option<&Table<F>> {
        if let Self::Native(table) = self { Some(table) } else { None }
    }

    pub(crate) fn ngrams(&self) -> &[usize] {
        match self {
            Self::Native(table) => &table.shape.ngrams,
            Self::Kenlm(file) => &file.table.ngrams,
        }
    }

    #[inline]
    pub(crate) fn bytes(&self) -> &Column<u8> {
        match self {
            Self::Native(table) => &table.bytes,
            Self::Kenlm(file) => &file.table.bytes,
        }
    }

    #[inline(always)]
    pub(crate) fn step(&self, state: &State, id: Id) -> (Score<F>, State) {
        match self {
            Self::Native(table) => table.step(state, id),
            Self::Kenlm(file) => file.table.step(state, id),
        }
    }

    pub(crate) fn step_many(&self, steps: &[(State, Id)], results: &mut Vec<(Score<F>, State)>) {
        match self {
            Self::Native(table) => table.step_many(steps, results),
            Self::Kenlm(file) => file.table.step_many(steps, results),
        }
    }

    pub(crate) fn score_batch(&self, ids: &[Id], scores: &mut Vec<Score<F>>) {
        match self {
            Self::Native(table) => table.score_batch(ids, scores),
            Self::Kenlm(file) => file.table.score_batch(ids, scores),
        }
    }
}

impl KenlmFile {
    pub(super) fn list<F: Float>(&self) -> Result<Listed<F>> {
        if !self.table.has_markers() {
            let problem = "it was built without <s> or </s>, so its n-grams cannot be listed; use \
                           convert --repair on the ARPA file that it was built from";
            return Err(Error::file(&self.path, problem));
        }
        let listed = self.table.list();
        self.table.bytes.check()?;
        listed.map_err(|unlisted| match unlisted {
            Unlisted::Failed(error) => error,
            Unlisted::Damaged(what) => Error::file(&self.path, damaged(&what)),
        })
    }
}

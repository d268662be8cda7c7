//! The tables of a KenLM binary, queried where they lie.
//!
//! Both of KenLM's layouts are *reversed*: an n-gram is found from its suffix and its first word.
//! So they score as the native ones do, but have no row that lists the successors of a context.
//! As there, the bytes are never trusted.

mod filter;
pub(crate) mod list;
pub(crate) mod numbering;
pub(crate) mod probing;
mod recover;
pub(crate) mod rows;
mod step;
pub(crate) mod trie;

use std::f64::consts::LN_10;
use std::sync::{Arc, RwLock};

use foldhash::HashMap;

use self::numbering::Numbering;
use self::probing::ProbingLevel;
use self::trie::TrieLevel;
use super::View;
use super::score::Score;
use crate::engine::id::Id;
use crate::engine::runtime::column::Column;
use crate::float::Float;

pub(crate) struct KenlmTable {
    pub(crate) bytes: Column<u8>,
    /// As the header has them, except that the first is the number of ids.
    pub(crate) ngrams: Vec<usize>,
    pub(crate) levels: KenlmLevels,
    numbering: Numbering,
    /// The words that follow each word that has been asked for.
    successors: RwLock<HashMap<Id, Arc<[Id]>>>,
}

pub(crate) enum KenlmLevels {
    Probing(Vec<ProbingLevel>),
    Trie(Vec<TrieLevel>),
}

/// As [`super::with_view`].
macro_rules! with_view {
    ($table:expr, |$view:ident| $body:expr) => {
        match &$table.levels {
            $crate::engine::table::kenlm::KenlmLevels::Probing(levels) => {
                let $view = $table.view(levels);
                $body
            }
            $crate::engine::table::kenlm::KenlmLevels::Trie(levels) => {
                let $view = $table.view(levels);
                $body
            }
        }
    };
}
use with_view;

impl KenlmTable {
    pub(crate) fn new(
        bytes: Column<u8>,
        mut ngrams: Vec<usize>,
        levels: KenlmLevels,
        numbering: Numbering,
    ) -> Self {
        ngrams[0] = numbering.len();
        Self { bytes, ngrams, levels, numbering, successors: RwLock::default() }
    }

    #[inline(always)]
    fn view<'a, L>(&'a self, levels: &'a [L]) -> View<'a, L> {
        View { bytes: &self.bytes, levels, bos_slots: &[], links: &[], seen_contexts_only: false }
    }

    pub(crate) fn order(&self) -> usize {
        self.ngrams.len()
    }

    pub(crate) fn score_batch<F: Float>(&self, ids: &[Id], scores: &mut Vec<Score<F>>) {
        with_view!(self, |view| view.score_batch(ids, scores));
    }
}

/// The natural log for the bits of a stored weight, which is a log10.
#[inline(always)]
fn natural<F: Float>(bits: u32) -> F {
    F::of(f64::from(f32::from_bits(bits)) * LN_10)
}

/// The sign of an `f32`, which a log probability has no need of.
pub(crate) const SIGN: u32 = 1 << 31;

/// The message for a file in which `what` is wrong.
pub(crate) fn damaged(what: &str) -> String {
    format!("the KenLM binary is damaged ({what}); copy the file again")
}

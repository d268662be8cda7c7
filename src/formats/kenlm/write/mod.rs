//! Writing a KenLM binary, with its word strings and exact weights.

mod buckets;
mod probing;
mod trie;

use std::f64::consts::LOG10_E;

use super::hash::hash;
use super::header::{Header, Kind};
use crate::engine::table::kenlm::SIGN;
use crate::engine::trie::ABSENT;
use crate::error::{Error, Result};
use crate::estimate::Estimate;
use crate::float::Float;
use crate::formats::arpa::{MISSING_UNK, ZERO};
use crate::formats::listing::Spellings;
use crate::io::content::Content;
use crate::io::format::Format;
use crate::io::output::Output;
use crate::text::markers::UNK_MARKER;
use crate::vocabulary::token::{Id, Spell};

/// KenLM's default.
const MULTIPLIER: f32 = 1.5;

pub(crate) fn check_order(order: usize) -> Result<()> {
    let problem = match order {
        2..=6 => return Ok(()),
        ..2 => "KenLM needs at least order 2; raise the order, or write another format",
        _ => {
            "KenLM loads orders up to 6 unless it is compiled with a higher KENLM_MAX_ORDER; lower \
             the order, or write ARPA for the build_binary of such a build"
        }
    };
    Err(Error::Incompatible(format!("cannot write a KenLM binary of order {order}: {problem}")))
}

/// What both layouts are written from.
struct Source<'a, T: Spell + ?Sized, F: Float> {
    estimate: &'a Estimate<T, F>,
    /// Each word after UNK in the order of the file, with its hash.
    words: Vec<(u64, Id)>,
    /// Our id for each of the file's. That of UNK is `ABSENT` if the vocabulary is closed.
    ids: Vec<Id>,
}

pub(in crate::formats) fn write<T: Spell + ?Sized, F: Float>(
    estimate: &Estimate<T, F>,
    output: Output<'_>,
    format: Format,
) -> Result<()> {
    check_order(estimate.order())?;
    let vocabulary = &estimate.vocabulary;
    let spellings = Spellings::of_model(vocabulary);
    let ids = (0..vocabulary.len() as Id).filter(|&id| id != vocabulary.unk());
    let mut words = Vec::from_iter(ids.map(|id| (hash(spellings.get(id)), id)));
    let is_trie = format == Format::KenlmTrie;
    if is_trie {
        words.sort_unstable();
    }
    let unk = if vocabulary.is_open() { vocabulary.unk() } else { ABSENT };
    let ids = Vec::from_iter([unk].into_iter().chain(words.iter().map(|&(_, id)| id)));
    let mut counts = Vec::from_iter(estimate.ngrams().into_iter().map(|count| count as u64));
    counts[0] = ids.len() as u64;
    let kind = match is_trie {
        true => Kind::Trie { is_quantised: false, is_compressed: false },
        false => Kind::Probing { has_rest_costs: false },
    };
    let header = Header { kind, multiplier: MULTIPLIER, has_words: true, counts };
    let source = Source { estimate, words, ids };
    output.write(Content::KenlmModel, |sink| {
        sink.put(&header.to_bytes())?;
        if is_trie { trie::write(&source, sink) } else { probing::write(&source, sink) }?;
        estimate.trie.check()?;
        let strings = source.words.iter().map(|&(_, id)| spellings.get(id));
        [UNK_MARKER.as_bytes()].into_iter().chain(strings).try_for_each(|word| {
            sink.put(word)?;
            sink.put(&[0])
        })
    })
}

/// The weights of one level, as the bits of KenLM's floats.
struct Weights<'a, F> {
    ln_probs: &'a [F],
    /// These two are empty for the highest level.
    ln_backoffs: &'a [F],
    row_starts: &'a [u32],
}

impl<'a, T: Spell + ?Sized, F: Float> Source<'a, T, F> {
    fn weights(&self, level: usize) -> Weights<'a, F> {
        let Estimate { trie, ln_probs, ln_backoffs, .. } = self.estimate;
        let ln_probs = &ln_probs[level][..];
        match ln_backoffs.get(level) {
            Some(ln_backoffs) => {
                Weights { ln_probs, ln_backoffs, row_starts: &trie.levels[level + 1].starts }
            }
            None => Weights { ln_probs, ln_backoffs: &[], row_starts: &[] },
        }
    }

    fn unigram(&self, id: Id) -> [u32; 2] {
        match id {
            ABSENT => [(MISSING_UNK as f32).to_bits(), SIGN],
            _ => self.weights(0).get(id as usize),
        }
    }
}

impl<F: Float> Weights<'_, F> {
    /// The probability, with its sign set, and the back-off weight. If that is zero, it has its
    /// sign set unless the n-gram is a context.
    #[inline(always)]
    fn get(&self, index: usize) -> [u32; 2] {
        let log10 =
            |ln: F| if ln == F::neg_infinity() { ZERO } else { ln.as_f64() * LOG10_E } as f32;
        let prob = log10(self.ln_probs[index].min(F::zero())).to_bits() | SIGN;
        let Some(&ln_backoff) = self.ln_backoffs.get(index) else { return [prob, 0] };
        let backoff = log10(ln_backoff);
        let zero = if self.row_starts[index] == self.row_starts[index + 1] { SIGN } else { 0 };
        [prob, if backoff == 0.0 { zero } else { backoff.to_bits() }]
    }
}

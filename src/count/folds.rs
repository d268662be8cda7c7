//! Holding documents out of counts that have them already.

use super::counts::Counts;
use super::sample::{LONGEST, Sampled, Sampling};
use crate::engine::trie::sorter::Sorter;
use crate::error::Result;
use crate::vocabulary::Vocabulary;
use crate::vocabulary::token::{BOS, EOS, Id, Token};
use crate::weight::Weight;

/// A fold holds out at most one token in this many.
const FOLDS: u64 = 10;

/// Some documents to tune a smoother on, and the counts of all the others.
#[derive(Debug)]
#[non_exhaustive]
pub struct Fold<T: Token + ?Sized = str> {
    /// The counts without the documents. The vocabulary is the same.
    pub counts: Counts<T>,
    /// The documents, each once, as ids back to back with their markers.
    pub held_out: Vec<Id>,
    /// What each of the documents stands for.
    pub shares: Vec<Shares>,
}

/// How many documents a held-out one stands for, in the two kinds of text that are like the corpus.
///
/// They differ where the corpus repeats itself. Half of the repeated documents are held out with all
/// their copies, and stand for new text. The others lose one copy, and stand for more of the same.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shares {
    /// Among distinct documents that the corpus lacks.
    pub new: f32,
    /// Among documents drawn as those of the corpus were, repeats and all.
    pub drawn: f32,
}

impl Shares {
    /// Those of a document that occurs once.
    pub const SINGLE: Self = Self { new: 1.0, drawn: 1.0 };
}

/// A document to hold out, and how much of its weight.
struct Chosen<'a> {
    ids: &'a [Id],
    weight: Weight,
    shares: Shares,
}

impl<'a> Chosen<'a> {
    fn new((hash, Sampled { ids, weight }): (&u64, &'a Sampled)) -> Self {
        let (weight, shares) = match *weight {
            weight if weight <= Weight::ONE => (weight, Shares::SINGLE),
            weight if hash.is_multiple_of(2) => (weight, Shares { new: 2.0, drawn: 0.0 }),
            weight => (Weight::ONE, Shares { new: 0.0, drawn: 2.0 * weight.as_f64() as f32 }),
        };
        Self { ids, weight, shares }
    }
}

impl<T: Token + ?Sized> Counts<T> {
    /// Whether the counter was [holding out](crate::SparseCounter::holding_out), and met documents.
    pub fn has_folds(&self) -> bool {
        self.sample.is_some()
    }

    /// Folds for cross-validation, each of up to a tenth of the text, and together of up to `tokens`
    /// or else 300,000. A hash of its tokens chooses a document, so the folds do not depend on the
    /// order of the text. One of over 10,000 tokens is never chosen.
    ///
    /// Making a fold fails only if a temporary file cannot be written.
    pub fn folds(&self, tokens: usize) -> impl Iterator<Item = Result<Fold<T>>> + use<'_, T> {
        let size =
            |document: &Chosen<'_>| (document.ids.len() + 1) as f64 * document.weight.as_f64();
        let most = (self.transitions() / FOLDS) as f64;
        let documents = self.sample.iter().flat_map(|sample| &sample.documents).map(Chosen::new);
        let mut folds = Vec::<Vec<Chosen<'_>>>::new();
        let mut room = 0.0;
        for document in within(tokens, documents.filter(|document| size(document) <= most)) {
            if size(&document) > room {
                folds.push(Vec::new());
                room = most;
            }
            room -= size(&document);
            folds.last_mut().expect("there is a fold").push(document);
        }
        // A few documents that are left over are not worth a pass over the counts.
        if folds.len() > 1 && room > 0.75 * most {
            folds.pop();
        }
        folds.into_iter().map(|documents| self.fold(&documents))
    }

    fn fold(&self, documents: &[Chosen<'_>]) -> Result<Fold<T>> {
        let vocabulary_len = self.vocabulary.len();
        let mut sorter = Sorter::new(self.order(), self.run.trie.workspace.clone());
        let mut held_out = Vec::new();
        for &Chosen { ids, weight, .. } in documents {
            let document = [&[BOS], ids, &[EOS]].concat();
            sorter.add_text(&document, weight, vocabulary_len)?;
            held_out.extend(document);
        }
        let mut part = sorter.finish(vocabulary_len)?;
        if !self.vocabulary.has_markers() {
            part = part.without_markers()?;
        }
        let shares = documents.iter().map(|document| document.shares).collect();
        Ok(Fold { counts: self.with_run(self.run.minus(&part)?)?, held_out, shares })
    }
}

/// The first `documents`, as far as they have at most `tokens` with their EOS.
fn within<'a>(
    mut tokens: usize,
    documents: impl Iterator<Item = Chosen<'a>>,
) -> impl Iterator<Item = Chosen<'a>> {
    documents.map_while(move |document| {
        tokens = tokens.checked_sub(document.ids.len() + 1)?;
        Some(document)
    })
}

/// Up to `tokens` of `documents`, chosen and shuffled as those of a [`Fold`] are. A document that is
/// too long for that is taken as several.
pub(crate) fn distinct<T: Token + ?Sized>(
    vocabulary: &Vocabulary<T>,
    documents: &[Id],
    tokens: usize,
) -> Vec<Id> {
    let with_markers = |ids: &[Id]| [&[BOS], ids, &[EOS]].concat();
    let mut sampling = Sampling::default();
    // A word outside a closed vocabulary parts the contexts on its two sides, as a marker does.
    for document in documents.split(|&id| id <= EOS || id as usize >= vocabulary.len()) {
        document
            .chunks(LONGEST)
            .for_each(|ids| sampling.add(vocabulary, &with_markers(ids), Weight::ONE));
    }
    within(tokens, sampling.sample.documents.iter().map(Chosen::new))
        .flat_map(|document| with_markers(document.ids))
        .collect()
}

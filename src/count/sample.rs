//! A sample of the distinct documents, which does not depend on the order in which they come.

use std::collections::BTreeMap;
use std::hash::Hash;

use crate::vocabulary::Vocabulary;
use crate::vocabulary::token::{BOS, EOS, Id, Token};
use crate::weight::Weight;

/// The most tokens in a sample.
const MAX_TOKENS: usize = 300_000;

/// Longer documents are passed over.
pub(crate) const LONGEST: usize = 10_000;

/// What keeping a document costs besides its ids, in tokens.
const OVERHEAD: usize = 2;

/// The documents with the lowest hashes, as many as fit.
///
/// # Invariants
/// Every document that was offered, is short enough and has a hash below `limit` is kept.
#[derive(Clone)]
pub(crate) struct Sample {
    pub(crate) documents: BTreeMap<u64, Sampled>,
    pub(crate) limit: u64,
    tokens: usize,
}

#[derive(Clone)]
pub(crate) struct Sampled {
    /// Without BOS and EOS.
    pub(crate) ids: Box<[Id]>,
    /// That of all its copies.
    pub(crate) weight: Weight,
}

impl Default for Sample {
    fn default() -> Self {
        Self { documents: BTreeMap::new(), limit: u64::MAX, tokens: 0 }
    }
}

impl Sample {
    pub(crate) fn offer(&mut self, hash: u64, ids: &[Id], weight: Weight) {
        if hash >= self.limit || ids.len() > LONGEST {
            return;
        }
        let kept = self.documents.entry(hash).or_insert_with(|| {
            self.tokens += ids.len() + OVERHEAD;
            Sampled { ids: ids.into(), weight: Weight::ZERO }
        });
        if *kept.ids == *ids {
            kept.weight = kept.weight.saturating_add(weight);
        }
        while self.tokens > MAX_TOKENS {
            self.drop_last();
        }
    }

    fn drop_last(&mut self) {
        if let Some((hash, dropped)) = self.documents.pop_last() {
            self.limit = self.limit.min(hash);
            self.tokens -= dropped.ids.len() + OVERHEAD;
        }
    }

    /// Takes in another sample, whose ids `ids` translates, `weight` times.
    pub(crate) fn merge(&mut self, other: &Self, ids: &[Id], weight: Weight) {
        self.limit = self.limit.min(other.limit);
        while self.documents.last_key_value().is_some_and(|(&hash, _)| hash >= self.limit) {
            self.drop_last();
        }
        for (&hash, document) in &other.documents {
            let renumbered = Vec::from_iter(document.ids.iter().map(|&id| ids[id as usize]));
            // A weight that overflows is refused where the counts are added.
            self.offer(hash, &renumbered, document.weight.times(weight).unwrap_or(Weight::ZERO));
        }
    }
}

/// Makes a [`Sample`] of text as it is counted.
#[derive(Default)]
pub(crate) struct Sampling {
    pub(crate) sample: Sample,
    /// Whether any text, or another sample, has come.
    pub(crate) is_used: bool,
    /// The hash of each id's token. Ids depend on the order of the text, and tokens do not.
    token_hashes: Vec<u32>,
    /// The document that has not ended yet, up to one id more than is ever kept.
    open: Vec<Id>,
}

impl Sampling {
    /// Offers documents that are between BOS and EOS. The last may go on in the next call.
    pub(crate) fn add<T: Token + ?Sized>(
        &mut self,
        vocabulary: &Vocabulary<T>,
        documents: &[Id],
        weight: Weight,
    ) {
        self.is_used = true;
        for id in self.token_hashes.len() as Id..vocabulary.len() as Id {
            let mut hasher = crc32fast::Hasher::new();
            vocabulary.token(id).inspect(|token| token.hash(&mut hasher));
            self.token_hashes.push(hasher.finalize());
        }
        for part in documents.split_inclusive(|&id| id == EOS) {
            if part[0] == BOS {
                self.open.clear();
            }
            let tokens = part.strip_prefix(&[BOS]).unwrap_or(part);
            let tokens = tokens.strip_suffix(&[EOS]).unwrap_or(tokens);
            self.open.extend_from_slice(&tokens[..tokens.len().min(LONGEST + 1 - self.open.len())]);
            if part.ends_with(&[EOS]) {
                let hash = self
                    .open
                    .iter()
                    .fold(1, |hash, &id| mix(hash ^ u64::from(self.token_hashes[id as usize])));
                self.sample.offer(mix(hash), &self.open, weight);
            }
        }
    }
}

/// Spreads every bit over the others, in a way that no release or platform changes.
#[inline]
fn mix(value: u64) -> u64 {
    let product = value.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    product ^ product >> 29
}

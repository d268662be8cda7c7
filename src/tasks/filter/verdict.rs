//! From a record's figures to what becomes of it.

use bytemuck::{Pod, Zeroable};

use super::{Buckets, Filter};

/// CCNet's head and middle end at these shares of a corpus.
const BUCKET_SHARES: [f64; 2] = [0.3, 0.6];

/// The low bits of a rank, which break ties.
const TIE_BITS: u32 = 24;

/// What scoring tells of a record. A figure that it lacks is NaN.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Figures {
    pub(super) perplexity: f64,
    /// What it is ranked by: its perplexity, or the difference of its cross-entropies.
    pub(super) figure: f64,
    /// Lower is better. Equal figures get different ranks, so that any share can be kept.
    pub(super) rank: u64,
    pub(super) tokens: u32,
    pub(super) oov: u32,
}

/// The rank of a record without a figure.
pub(super) const UNRANKED: u64 = u64::MAX;

/// Sorts as `figure` does, and then as `random` does.
pub(super) fn rank(figure: f64, random: u64) -> u64 {
    let bits = figure.to_bits();
    let ordered = if figure.is_sign_negative() { !bits } else { bits | 1 << 63 };
    if figure.is_nan() {
        UNRANKED
    } else {
        ordered >> TIE_BITS << TIE_BITS | random >> (64 - TIE_BITS)
    }
}

/// For each of [`Filter::shares`], the rank that just that share of the corpus is below.
pub(super) type Cuts = Vec<u64>;

impl Filter {
    /// The shares of the corpus whose cuts are needed: any that is kept, then any buckets'.
    pub(super) fn shares(&self) -> Vec<f64> {
        let buckets = (self.buckets == Some(Buckets::OfCorpus)).then_some(BUCKET_SHARES);
        self.fraction.into_iter().chain(buckets.into_iter().flatten()).collect()
    }

    pub(super) fn admits(&self, figures: &Figures, cuts: &Cuts) -> bool {
        self.min.is_none_or(|min| figures.perplexity >= min)
            && self.max.is_none_or(|max| figures.perplexity <= max)
            && self.max_difference.is_none_or(|max| figures.figure <= max)
            && self.fraction.is_none_or(|_| figures.rank < cuts[0])
    }

    /// `None` if there are no buckets, or the record has no figure.
    pub(super) fn bucket(&self, figures: &Figures, cuts: &Cuts) -> Option<&'static str> {
        let is_past = match self.buckets? {
            Buckets::OfCorpus => cuts.last_chunk::<2>()?.map(|cut| figures.rank >= cut),
            Buckets::At(head, middle) => [head, middle].map(|end| figures.figure >= end),
        };
        match is_past {
            _ if figures.figure.is_nan() => None,
            [false, _] => Some("head"),
            [true, false] => Some("middle"),
            [true, true] => Some("tail"),
        }
    }

    /// The names of what is added to each record: that of its figure, then that of any bucket.
    pub(super) fn keys(&self) -> Vec<&str> {
        let own = if self.general.is_some() { "cross_entropy_difference" } else { "perplexity" };
        let figure = self.annotate.then(|| self.key.as_deref().unwrap_or(own));
        figure.into_iter().chain(self.buckets.map(|_| "bucket")).collect()
    }
}

/// Why a file with the member or column `key` cannot be annotated.
pub(super) fn has_own(what: &str, key: &str) -> String {
    let remedy = if key == "bucket" { "leave out --buckets" } else { "name another with --key" };
    format!("the {what} has its own '{key}'; {remedy}")
}

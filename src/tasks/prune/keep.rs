//! Pruning to a number of n-grams or to a size of file.

use super::Prune;
use super::ranked::Ranked;
use crate::engine::trie::run::Run;
use crate::error::{Error, Result};
use crate::estimate::Estimate;
use crate::float::Float;
use crate::model::backoff::Model;
use crate::tasks::destination::Destination;
use crate::tasks::linear::require_backoff;

/// A file is taken to be large enough within one part in this many of the size that was asked for.
const SLACK: u64 = 200;

/// The most sizes that are tried.
const TRIES: usize = 12;

/// How large a model is to be. Unigrams always stay.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Keep {
    /// This many n-grams of all orders together.
    Ngrams(usize),
    /// As many as make a file of at most this size, in the form in which it is written.
    Bytes(u64),
}

/// A number of n-grams, or a size such as `50MB` or `2GiB`. Needs the `cli` feature.
#[cfg(feature = "cli")]
impl std::str::FromStr for Keep {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let size =
            || text.parse::<bytesize::ByteSize>().ok().filter(|_| text.ends_with(['B', 'b']));
        let keep =
            text.parse().map(Self::Ngrams).ok().or_else(|| Some(Self::Bytes(size()?.as_u64())));
        let problem = || format!("'{text}'; give a number of n-grams, or a size such as 50MB");
        keep.ok_or_else(|| Error::parameter("--keep", problem()))
    }
}

impl<F: Float> Model<str, F> {
    /// [`prune`](Self::prune) to a size, which for bytes is that of the file at `destination`.
    /// Nothing is written there.
    ///
    /// # Errors
    /// As for [`prune`](Self::prune), or if the unigrams alone are too large.
    pub fn prune_to(&self, keep: Keep, destination: &Destination<'_>) -> Result<Estimate<str, F>> {
        require_backoff(&self.origin, "prune")?;
        keep.apply(self.to_estimate()?, None, destination)
    }
}

impl Keep {
    pub(crate) fn apply<F: Float>(
        self,
        whole: Estimate<str, F>,
        counts: Option<&Run>,
        destination: &Destination<'_>,
    ) -> Result<Estimate<str, F>> {
        match self {
            Self::Ngrams(keep) => Prune::Keep(keep).apply(whole, counts),
            Self::Bytes(most) => {
                within(most, whole, counts, |estimate| destination.bytes_of(estimate))
            }
        }
    }
}

/// A number of n-grams, and the size of their file.
#[derive(Clone, Copy)]
struct Tried {
    ngrams: usize,
    bytes: u64,
}

/// The largest model that takes at `most` so many bytes. Size is nearly linear in the number of
/// n-grams, so a few cuts along the line between the nearest two find it.
fn within<F: Float>(
    most: u64,
    whole: Estimate<str, F>,
    counts: Option<&Run>,
    bytes_of: impl Fn(&Estimate<str, F>) -> Result<u64>,
) -> Result<Estimate<str, F>> {
    let unigrams = whole.ngrams()[0];
    let mut above = Tried { ngrams: whole.ngrams().iter().sum(), bytes: bytes_of(&whole)? };
    let too_small = |bytes| {
        let problem = format!(
            "{most} bytes; the unigrams always stay and take {bytes}, so allow more or cut the vocabulary"
        );
        Error::parameter("size to keep", problem)
    };
    if above.bytes <= most {
        return Ok(whole);
    }
    if above.ngrams == unigrams {
        return Err(too_small(above.bytes));
    }
    let ranked = Ranked::new(whole, counts)?;
    let mut best = ranked.cut(Prune::Keep(unigrams))?;
    let mut below = Tried { ngrams: unigrams, bytes: bytes_of(&best)? };
    if below.bytes > most {
        return Err(too_small(below.bytes));
    }
    let slack = most / SLACK;
    for _ in 0..TRIES {
        if below.bytes + slack >= most || below.ngrams + 1 == above.ngrams {
            break;
        }
        let share = (most - slack / 2 - below.bytes) as f64 / (above.bytes - below.bytes) as f64;
        let more = (share * (above.ngrams - below.ngrams) as f64) as usize;
        let ngrams = (below.ngrams + more).clamp(below.ngrams + 1, above.ngrams - 1);
        let pruned = ranked.cut(Prune::Keep(ngrams))?;
        match bytes_of(&pruned)? {
            bytes if bytes > most => above = Tried { ngrams, bytes },
            bytes => {
                below = Tried { ngrams, bytes };
                best = pruned;
            }
        }
    }
    Ok(best)
}

//! From documents to counts.

pub(crate) mod counts;
pub(crate) mod evidence;
pub(crate) mod missed;
mod reshape;
pub(crate) mod sparse;
pub(crate) mod text;

use self::counts::Counts;
use crate::error::{Error, Result};
use crate::vocabulary::Vocabulary;
use crate::vocabulary::token::{AsToken, BOS, EOS, Id, Token};

/// Counts the n-grams of documents, of every length up to an order.
///
/// A counter puts BOS before each document and EOS after it, and no n-gram crosses from one
/// document to the next. A document that is refused leaves the counts as they were.
///
/// ```
/// use tallygram::{Counter, Counts, DenseCounter, SparseCounter, Vocabulary};
///
/// fn count(mut counter: impl Counter<char>) -> tallygram::Result<Counts<char>> {
///     counter.add("GATTACA".chars())?;
///     counter.finish()
/// }
///
/// let sparse = count(SparseCounter::new(2)?)?;
/// let dense = count(DenseCounter::new(2, Vocabulary::closed("ACGT".chars())?)?)?;
/// assert_eq!(sparse.count_of(['A']), dense.count_of(['A']));
/// # Ok::<(), tallygram::Error>(())
/// ```
pub trait Counter<T: Token + ?Sized = str> {
    /// The tokens known so far.
    fn vocabulary(&self) -> &Vocabulary<T>;

    /// Counts one document of ids from [`vocabulary`](Self::vocabulary), without BOS and EOS.
    ///
    /// # Errors
    /// If an id is a marker or outside the vocabulary, or the counts outgrow their limits.
    fn add_ids(&mut self, document: &[Id]) -> Result<()>;

    /// Ends counting.
    ///
    /// # Errors
    /// If there was no document, or the counts outgrow their limits.
    fn finish(self) -> Result<Counts<T>>;

    /// Counts one document.
    ///
    /// # Errors
    /// If a closed vocabulary lacks a token, and as for [`add_ids`](Self::add_ids).
    fn add<Via>(&mut self, document: impl IntoIterator<Item: AsToken<T, Via>>) -> Result<()> {
        let ids = self.vocabulary().encode(document);
        self.add_ids(&ids[1..ids.len() - 1])
    }
}

/// Checks that each id of `document` is a token of `vocabulary`, or its UNK.
pub(crate) fn check_ids<T: Token + ?Sized>(
    vocabulary: &Vocabulary<T>,
    document: &[Id],
) -> Result<()> {
    let len = vocabulary.len();
    let Some(at) = document.iter().position(|&id| id <= EOS || id as usize >= len) else {
        return Ok(());
    };
    let problem = match document[at] {
        BOS | EOS => "is a marker; the counter adds those itself".to_owned(),
        id if id == vocabulary.unk() => "is not in the closed vocabulary".to_owned(),
        id => format!("has id {id}, out of range for a vocabulary of {len} ids"),
    };
    Err(Error::parameter("document", format!("token {} {problem}", at + 1)))
}

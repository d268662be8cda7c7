//! From documents to counts.

pub(crate) mod counts;
mod entries;
pub(crate) mod evidence;
pub(crate) mod folds;
mod listed;
pub(crate) mod missed;
mod reshape;
pub(crate) mod sample;
pub(crate) mod sparse;
pub(crate) mod text;

use self::counts::Counts;
use crate::error::{Error, Result};
use crate::io::input::Input;
use crate::vocabulary::Vocabulary;
use crate::vocabulary::token::{AsToken, Id, Token, Word};
use crate::weight::{IntoWeight, Weight};

/// Counts the n-grams of documents, of every length up to an order.
///
/// A counter puts BOS before each document and EOS after it, and no n-gram crosses from one
/// document to the next. A document that is refused leaves the counts as they were.
///
/// Three methods are required. A counter of your own ends with [`Counts::from_entries`].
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

    /// The id to count `token` under. By default, its id in the vocabulary. A counter whose
    /// vocabulary grows calls [`Vocabulary::insert`] here.
    ///
    /// # Errors
    /// If the vocabulary outgrows its limit.
    fn admit(&mut self, token: &T) -> Result<Id> {
        Ok(self.vocabulary().id(token))
    }

    /// [`add_ids`](Self::add_ids) for a document that counts for `weight`. By default, a whole
    /// weight adds it that many times, and a fraction is refused.
    ///
    /// # Errors
    /// As for [`add_ids`](Self::add_ids), or if the counter takes no fractions.
    fn add_weighted_ids(&mut self, document: &[Id], weight: Weight) -> Result<()> {
        let refuse =
            || Error::parameter("weight", format!("{weight}; this counter takes whole ones"));
        (0..weight.whole().ok_or_else(refuse)?).try_for_each(|_| self.add_ids(document))
    }

    /// Counts one document.
    ///
    /// # Errors
    /// If a closed vocabulary lacks a token, and as for [`add_ids`](Self::add_ids).
    fn add<Via>(&mut self, document: impl IntoIterator<Item: AsToken<T, Via>>) -> Result<()> {
        self.add_weighted(document, 1)
    }

    /// Counts one document as if it occurred `weight` times, which is rounded to a [`Weight`].
    /// Fractions suit only the smoothers that [take](crate::Smoother::takes_fractions) them.
    ///
    /// # Errors
    /// As for [`Weight::new`], [`add`](Self::add) and [`add_weighted_ids`](Self::add_weighted_ids).
    fn add_weighted<Via>(
        &mut self,
        document: impl IntoIterator<Item: AsToken<T, Via>>,
        weight: impl IntoWeight,
    ) -> Result<()> {
        admit_and_add(self, document, weight.into_weight()?)
    }

    /// Counts each line of `text` that is not blank, as the vocabulary's tokenizer cuts it.
    ///
    /// # Errors
    /// As for [`add`](Self::add), or if the tokenizer fails.
    fn add_text(&mut self, text: &str) -> Result<()>
    where
        T: Word,
    {
        text::add_each_document(self, text, Weight::ONE)
    }

    /// Counts each line of a corpus that is not blank, with any weights that the input has.
    ///
    /// # Errors
    /// As for [`add_text`](Self::add_text), or if the input is not text with one document on each
    /// line. The text before a fault may have been counted.
    fn read(&mut self, input: impl Into<Input>) -> Result<()>
    where
        T: Word,
    {
        let purpose = self.vocabulary().tokenizer().learning();
        input
            .into()
            .for_each_weighted(purpose, |text, weight| text::add_each_document(self, text, weight))
    }
}

/// See [`Counter::add_weighted`].
fn admit_and_add<T: Token + ?Sized, Via>(
    counter: &mut (impl Counter<T> + ?Sized),
    document: impl IntoIterator<Item: AsToken<T, Via>>,
    weight: Weight,
) -> Result<()> {
    if weight == Weight::ZERO {
        return Ok(());
    }
    let tokens = document.into_iter();
    let mut ids = Vec::with_capacity(tokens.size_hint().0);
    for token in tokens {
        ids.push(counter.admit(token.as_token())?);
    }
    counter.add_weighted_ids(&ids, weight)
}

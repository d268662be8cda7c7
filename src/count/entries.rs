//! Counts from their entries, and back.

use std::sync::Arc;

use super::Counter;
use super::counts::Counts;
use super::listed::Listed;
use super::sparse::{SparseCounter, charge};
use crate::error::Result;
use crate::text::markers::UNK_MARKER;
use crate::vocabulary::Vocabulary;
use crate::vocabulary::check::check_form;
use crate::vocabulary::token::{AsToken, EOS, Id, Token, as_word};
use crate::weight::Weight;

impl<T: Token + ?Sized> Counts<T> {
    /// Counts of `order` from n-grams of ids, each with how often it occurs. They come in any order,
    /// and repeats are summed. See [`SparseCounter::add_ngram`] for what may be left out.
    ///
    /// ```
    /// use tallygram::{BOS, Counts, EOS, Vocabulary};
    ///
    /// let vocabulary = Vocabulary::closed(['a'])?;
    /// let a = vocabulary.id(&'a');
    /// let counts = Counts::from_entries(vocabulary, 2, [([a, EOS], 2), ([BOS, a], 2), ([a, a], 1)])?;
    /// assert_eq!((counts.documents(), counts.count(&[a])), (2, 3));
    /// assert_eq!(counts.entries().last(), Some((vec![a, a], 1.into())));
    /// # Ok::<(), tallygram::Error>(())
    /// ```
    ///
    /// # Errors
    /// If there is no entry, an id is outside the vocabulary, a marker is inside an n-gram, or an
    /// n-gram's context or suffix has too low a count.
    pub fn from_entries(
        vocabulary: Vocabulary<T>,
        order: usize,
        entries: impl IntoIterator<Item = (impl AsRef<[Id]>, impl Into<Weight>)>,
    ) -> Result<Self> {
        let mut counter = SparseCounter::with_vocabulary(order, vocabulary)?;
        for (ngram, count) in entries {
            counter.add_ngram_ids(ngram.as_ref(), count)?;
        }
        counter.finish()
    }

    /// Every n-gram that occurs, with its count: by length, and then by ids.
    pub fn entries(&self) -> impl Iterator<Item = (Vec<Id>, Weight)> + use<'_, T> {
        Arc::clone(&self.run.trie).walk().filter_map(|(ngram, index)| {
            let count = self.run.weight(ngram.len() - 1, index);
            (count > Weight::ZERO).then_some((ngram, count))
        })
    }
}

impl<T: Token + ?Sized> SparseCounter<T> {
    /// Adds `count` to one n-gram, as a table of counts made elsewhere lists it. The strings `<s>`,
    /// `</s>` and `<unk>` are the markers. [`finish`](Counter::finish) checks the n-grams against
    /// each other, and takes them as they come:
    ///
    /// | If they have | Then |
    /// |---|---|
    /// | No n-gram of some length | Those are summed from the longer ones |
    /// | A cut-off | What a context has beyond its listed successors goes to its reserve |
    /// | No BOS and no EOS | The counts are [without markers](Counts::without_markers) |
    ///
    /// ```
    /// use tallygram::{Counter, Counts, SparseCounter};
    ///
    /// let mut counter = SparseCounter::new(2)?;
    /// counter.add_ngram(["heavy", "rain"], 40)?;
    /// counter.add_ngram(["light", "rain"], 60)?;
    /// let counts: Counts = counter.finish()?;
    /// assert_eq!(counts.count_of(["rain"]), 100);
    /// # Ok::<(), tallygram::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the n-gram is empty or has a marker inside it, or a closed vocabulary lacks a token.
    pub fn add_ngram<Via>(
        &mut self,
        ngram: impl IntoIterator<Item: AsToken<T, Via>>,
        count: impl Into<Weight>,
    ) -> Result<()> {
        let tokens = Vec::from_iter(ngram);
        let mut ids =
            Vec::from_iter(tokens.iter().map(|token| self.vocabulary.query_id(token.as_token())));
        check_form(&ids)?;
        let count = count.into();
        if count == Weight::ZERO {
            return Ok(());
        }
        for (id, token) in ids.iter_mut().zip(&tokens) {
            if *id > EOS && as_word(token.as_token()) != Some(UNK_MARKER) {
                *id = self.admit(token.as_token())?;
            }
        }
        self.add_ngram_ids(&ids, count)
    }

    /// [`add_ngram`](Self::add_ngram) for ids of the counter's vocabulary.
    ///
    /// # Errors
    /// If the n-gram is empty, has a marker inside it, or has an id outside the vocabulary.
    pub fn add_ngram_ids(&mut self, ngram: &[Id], count: impl Into<Weight>) -> Result<()> {
        self.vocabulary.check_ngram(ngram)?;
        let vocabulary_len = charge(&self.vocabulary, &self.sorter)?;
        self.listed().add(ngram, count.into(), vocabulary_len)
    }

    pub(crate) fn listed(&mut self) -> &mut Listed {
        self.listed
            .get_or_insert_with(|| Listed::new(self.sorter.order, self.sorter.workspace.clone()))
    }
}

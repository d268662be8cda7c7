//! Counts that are made of other counts.

use std::cmp::Reverse;
use std::sync::Arc;

use super::counts::Counts;
use super::sample::Sample;
use crate::engine::trie::sorter::Sorter;
use crate::error::{Error, Result};
use crate::vocabulary::token::{BOS, Id, Token};
use crate::weight::Weight;

impl<T: Token + ?Sized> Counts<T> {
    /// The counts as they would be if only the `max_size` most frequent tokens seen at least
    /// `min_count` times were known, and the rest were UNK. Ties go to the lower id.
    ///
    /// # Errors
    /// If the vocabulary is closed, no token would be left, or a temporary file cannot be written.
    pub fn cut_vocabulary(&self, min_count: u64, max_size: Option<usize>) -> Result<Self> {
        if !self.vocabulary.is_open() {
            return Err(Error::parameter("vocabulary", "a closed one has no UNK to cut tokens to"));
        }
        let count = |id: Id| self.run.weight(0, id as usize);
        let ids = self.vocabulary.first()..self.vocabulary.len() as Id;
        let mut kept: Vec<Id> = ids.filter(|&id| count(id) >= min_count.into()).collect();
        kept.sort_by_key(|&id| Reverse(count(id)));
        kept.truncate(max_size.unwrap_or(usize::MAX));
        if kept.is_empty() {
            let problem = "no token is left; lower the minimum count or raise the size";
            return Err(Error::parameter("vocabulary cut", problem));
        }
        kept.sort_unstable();
        let (vocabulary, ids) = self.vocabulary.subset(|id| kept.binary_search(&id).is_ok())?;
        let vocabulary_len = vocabulary.len();
        let mut sorter = Sorter::new(self.order(), self.run.trie.workspace.clone());
        let sample = self.sample.as_ref().map(|old| {
            let mut new = Sample::default();
            new.merge(old, &ids, Weight::ONE);
            Arc::new(new)
        });
        sorter.add_run(self.run.clone(), ids, Weight::ONE, vocabulary_len)?;
        Ok(Self { sample, ..Self::new(vocabulary, sorter.finish(vocabulary_len)?)? })
    }

    /// The counts as they would be if no BOS and EOS had been put round the documents. In their
    /// models neither is an outcome, so a text's first token has no context and its end is not
    /// scored.
    ///
    /// ```
    /// use tallygram::{Counter, LanguageModel, Mle, SparseCounter};
    ///
    /// let mut counter = SparseCounter::new(2)?;
    /// counter.add_text("a b a b")?;
    /// let model = counter.finish()?.without_markers()?.model(&Mle)?;
    /// // P(b) = 2/4 and P(a | b) = 1/1.
    /// assert!((model.ln_prob(["b", "a"]).unwrap().exp() - 0.5).abs() < 1e-6);
    /// # Ok::<(), tallygram::Error>(())
    /// ```
    ///
    /// # Errors
    /// If every document is empty, or a temporary file cannot be written.
    pub fn without_markers(&self) -> Result<Self> {
        let counts = Self::new(self.vocabulary().clone(), self.run.without_markers()?)?;
        Ok(Self { sample: self.sample.clone(), ..counts })
    }

    /// Counts without markers, in which a document can begin with any n-gram shorter than `order`,
    /// as often as that occurs. This gives a text's first tokens a full context.
    pub(crate) fn beginning_anywhere(&self, order: usize) -> Result<Self> {
        let vocabulary_len = self.vocabulary.len();
        let weight = |tally| Weight::of_parts(tally, self.run.denominator);
        let mut sorter = Sorter::new(order, self.run.trie.workspace.clone());
        let ids = Vec::from_iter(0..vocabulary_len as Id);
        sorter.add_run(self.run.clone(), ids, Weight::ONE, vocabulary_len)?;
        sorter.add_ngram(&[BOS], weight(self.transitions), vocabulary_len)?;
        self.run.for_each(0..order - 1, |ngram, tally| match tally {
            0 => Ok(()),
            _ => sorter.add_ngram(&[&[BOS], &*ngram].concat(), weight(tally), vocabulary_len),
        })?;
        self.with_run(sorter.finish(vocabulary_len)?)
    }
}

use std::collections::VecDeque;

use tallygram::{BOS, Counter, Counts, EOS, Id, Result, Token, Vocabulary};

/// Counts only the last `size` documents.
pub struct Window<T: Token + ?Sized = str> {
    order: usize,
    size: usize,
    vocabulary: Vocabulary<T>,
    documents: VecDeque<Vec<Id>>,
}

impl<T: Token + ?Sized> Window<T> {
    pub fn new(order: usize, size: usize) -> Self {
        Self { order, size, vocabulary: Vocabulary::default(), documents: VecDeque::new() }
    }

    /// The counts as they stand.
    pub fn counts(&self) -> Result<Counts<T>> {
        let documents = self.documents.iter();
        let ngrams = documents.flat_map(|ids| (1..=self.order).flat_map(|n| ids.windows(n)));
        Counts::from_entries(self.vocabulary.clone(), self.order, ngrams.map(|ngram| (ngram, 1)))
    }
}

impl<T: Token + ?Sized> Counter<T> for Window<T> {
    fn vocabulary(&self) -> &Vocabulary<T> {
        &self.vocabulary
    }

    fn admit(&mut self, token: &T) -> Result<Id> {
        self.vocabulary.insert(token)
    }

    fn add_ids(&mut self, document: &[Id]) -> Result<()> {
        self.vocabulary.check_document(document)?;
        self.documents.push_back([&[BOS], document, &[EOS]].concat());
        if self.documents.len() > self.size {
            self.documents.pop_front();
        }
        Ok(())
    }

    fn finish(self) -> Result<Counts<T>> {
        self.counts()
    }
}

//! A vocabulary whose words stay in a file that has an index of its own.

use std::sync::{Arc, OnceLock};

use super::Vocabulary;
use super::token::{Id, Spell, Token};
use crate::error::{Error, Result};
use crate::text::pieces::Span;

/// The words of an open vocabulary, as a file has them.
pub(crate) trait FiledWords: Send + Sync + std::panic::RefUnwindSafe {
    /// The number of words, without the markers.
    fn len(&self) -> usize;

    fn find(&self, word: &[u8]) -> Option<Id>;

    /// Appends the id of each span of `bytes`.
    fn look_up(&self, bytes: &[u8], spans: &[Span], missing: Id, ids: &mut Vec<Id>);

    /// The words in id order, all distinct, and what to tell a user if some are only stand-ins.
    fn spell(&self) -> (Vec<String>, Option<String>);

    fn refusal(&self, problem: &str) -> Error;
}

/// [`FiledWords`], which are spelled when that is first needed.
pub(super) struct Filed<T: Token + ?Sized> {
    pub(super) words: Arc<dyn FiledWords>,
    parse: fn(&str) -> Option<T::Owned>,
    spelled: OnceLock<(Vec<T::Owned>, Option<String>)>,
}

impl<T: Token + ?Sized> Filed<T> {
    fn spelled(&self) -> &(Vec<T::Owned>, Option<String>) {
        self.spelled.get_or_init(|| {
            let (words, problem) = self.words.spell();
            let token = |word: &String| (self.parse)(word).expect("the tokens are strings");
            (words.iter().map(token).collect(), problem)
        })
    }

    pub(super) fn tokens(&self) -> &[T::Owned] {
        &self.spelled().0
    }
}

impl<T: Token + ?Sized> Clone for Filed<T> {
    fn clone(&self) -> Self {
        Self { words: Arc::clone(&self.words), parse: self.parse, spelled: OnceLock::new() }
    }
}

impl<T: Spell + ?Sized> Vocabulary<T> {
    /// `T` must be a type of string.
    pub(crate) fn of_file(words: Arc<dyn FiledWords>) -> Self {
        let filed = Filed { words, parse: T::parse, spelled: OnceLock::new() };
        Self { filed: Some(filed), ..Self::default() }
    }
}

impl<T: Token + ?Sized> Vocabulary<T> {
    /// Fails for the vocabulary of a KenLM binary that has no word strings. That one finds the id
    /// of a word, but its [`tokens`](Self::tokens) are only stand-ins.
    ///
    /// # Errors
    /// One that asks for a word list.
    pub fn check_spelled(&self) -> Result<()> {
        let Some(filed) = &self.filed else { return Ok(()) };
        filed.spelled().1.as_ref().map_or(Ok(()), |problem| Err(filed.words.refusal(problem)))
    }

    /// Takes the words out of their file, so that more can be added.
    #[cold]
    pub(super) fn unfile(&mut self) -> Result<()> {
        self.check_spelled()?;
        *self = self.subset(|_| true)?.0;
        Ok(())
    }
}

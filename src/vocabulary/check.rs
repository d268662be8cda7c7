//! Checking ids that a program hands over.

use super::Vocabulary;
use super::token::{BOS, EOS, Id, Token, as_word};
use crate::engine::trie::MAX_ORDER;
use crate::error::{Error, Result, excerpt};
use crate::text::markers::MARKERS;

impl<T: Token + ?Sized> Vocabulary<T> {
    /// Checks a document as a [`Counter`](crate::Counter) must, before it counts any of it.
    ///
    /// # Errors
    /// Unless each id is a token, or the UNK of an open vocabulary.
    pub fn check_document(&self, document: &[Id]) -> Result<()> {
        match document.iter().position(|&id| id <= EOS || id as usize >= self.len()) {
            Some(at) => Err(self.bad_id("document", document, at)),
            None => Ok(()),
        }
    }

    /// Checks the form of an n-gram, and that each of its ids is in the vocabulary.
    pub(crate) fn check_ngram(&self, ngram: &[Id]) -> Result<()> {
        check_form(ngram)?;
        match ngram.iter().position(|&id| id as usize >= self.len()) {
            Some(at) => Err(self.bad_id("n-gram", ngram, at)),
            None => Ok(()),
        }
    }

    fn bad_id(&self, name: &'static str, ids: &[Id], at: usize) -> Error {
        let problem = match ids[at] {
            BOS | EOS => "is a marker; the counter adds those itself".to_owned(),
            id if id == self.unk() => "is not in the closed vocabulary".to_owned(),
            id => format!("has id {id}, out of range for a vocabulary of {} ids", self.len()),
        };
        Error::parameter(name, format!("token {} {problem}", at + 1))
    }

    /// An n-gram for a message: its words if tokens are strings, and otherwise its ids.
    pub(crate) fn quote(&self, ngram: &[Id]) -> String {
        let word = |&id: &Id| self.token(id).map_or(MARKERS.get(id as usize).copied(), as_word);
        match ngram.iter().map(word).collect::<Option<Vec<_>>>() {
            Some(words) => format!("'{}'", excerpt(&words.join(" "))),
            None => format!("the n-gram of ids {ngram:?}"),
        }
    }
}

/// Checks the length of an n-gram, and the places of its markers.
#[inline]
pub(crate) fn check_form(ngram: &[Id]) -> Result<()> {
    let problem = match ngram {
        [] => "it has no token".to_owned(),
        _ if ngram.len() > MAX_ORDER => {
            format!("it is longer than the limit of {MAX_ORDER} tokens")
        }
        [_, rest @ ..] if rest.contains(&BOS) => {
            "<s> can only begin an n-gram; pad each document with just one".to_owned()
        }
        [rest @ .., _] if rest.contains(&EOS) => {
            "</s> can only end an n-gram; pad each document with just one".to_owned()
        }
        _ => return Ok(()),
    };
    Err(Error::parameter("n-gram", problem))
}

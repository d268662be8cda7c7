//! Subword tokenizers, on the Hugging Face `tokenizers` crate.

mod byte_level;
mod learn;
mod library;

use std::path::Path;
use std::sync::Arc;

use self::library::Library;
use super::pieces::{Memo, Pieces};
use crate::error::{Error, Result};
use crate::io::input::Input;

/// Words that a [`Memo`] holds before it starts again.
const MEMO_WORDS: usize = 1 << 18;
const MEMO_BYTES_PER_WORD: usize = 128;

#[derive(Clone)]
pub(crate) struct Subword {
    pub(crate) json: Arc<str>,
    library: Arc<Library>,
    /// How the tokenizer spells its own unknown token.
    pub(super) unknown: Option<String>,
    by_word: bool,
    is_byte_level: bool,
}

impl Subword {
    pub(crate) fn parse(json: Arc<str>) -> Result<Self, tokenizers::Error> {
        let (library, unknown) = Library::parse(&json)?;
        let by_word = library.is_quicker_by_word();
        // Only a byte-level decoder makes a multiplication sign of these two letters.
        let is_byte_level = library.decode(vec!["ÃĹ".into()]).is_ok_and(|text| text == "×");
        Ok(Self { json, library: Arc::new(library), unknown, by_word, is_byte_level })
    }

    pub(super) fn read(path: &Path) -> Result<Self> {
        let mut json = String::new();
        Input::from(path).for_each(|line| {
            json.push_str(line);
            Ok(())
        })?;
        let parse = || {
            let subword = Self::parse(Arc::from(&*json))?;
            library::Result::Ok(Self { json: subword.library.canonical(&json)?.into(), ..subword })
        };
        parse()
            .map_err(|why| Error::file(path, format!("not a Hugging Face tokenizer.json ({why})")))
    }

    pub(super) fn learn(texts: impl Iterator<Item: AsRef<str>>, size: usize) -> Result<Self> {
        Self::parse(Arc::from(learn::learn(texts, size)?)).map_err(failed)
    }

    /// Every subword, in the tokenizer's order.
    pub(super) fn all(&self) -> Vec<String> {
        self.library.subwords()
    }

    pub(super) fn cut(&self, text: &str, pieces: &mut Pieces) -> Result<()> {
        if text.is_empty() {
            return Ok(());
        }
        let encode = |text: &str| self.library.encode(text).map_err(failed);
        if !self.by_word {
            encode(text)?.iter().for_each(|subword| pieces.push(subword));
            return Ok(());
        }
        let mut memo = std::mem::take(&mut pieces.memo);
        let is_ours = memo.owner.as_ref().is_some_and(|owner| Arc::ptr_eq(owner, &self.json));
        let room = pieces.memo_bytes.map_or(usize::MAX, |bytes| bytes / MEMO_BYTES_PER_WORD);
        if !is_ours || memo.words.len() > MEMO_WORDS.min(room) {
            memo = Memo { owner: Some(Arc::clone(&self.json)), ..Memo::default() };
        }
        for word in words(text) {
            // Byte-level subwords never hold white space, so spaces can separate them.
            match memo.words.get(word) {
                Some(subwords) => pieces.push_words(subwords),
                None => {
                    let subwords = encode(word)?.join(" ");
                    pieces.push_words(&subwords);
                    memo.words.insert(word.into(), subwords.into());
                }
            }
        }
        pieces.memo = memo;
        Ok(())
    }

    /// The text of `subword`, unless its spelling is readable as it is.
    pub(super) fn show(&self, subword: &str) -> Option<String> {
        self.is_byte_level.then(|| byte_level::show(subword))?
    }

    /// The reverse of [`Self::show`].
    pub(super) fn spell(&self, text: &str) -> Option<String> {
        self.is_byte_level.then(|| byte_level::spell(text))
    }

    pub(super) fn join(&self, tokens: &[&str]) -> Result<String> {
        let text = self.library.decode(tokens.iter().map(|&token| token.to_owned()).collect());
        Ok(text.map_err(failed)?.trim_start().to_owned())
    }
}

/// Cuts `text` before each space that follows something other than white space. No piece of the
/// byte-level pre-tokenizer spans such a place.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let cuts = memchr::memchr_iter(b' ', text.as_bytes())
        .filter(|&at| text[..at].ends_with(|c: char| !c.is_whitespace()));
    let mut start = 0;
    cuts.chain((!text.is_empty()).then_some(text.len()))
        .map(move |end| &text[std::mem::replace(&mut start, end)..end])
}

fn failed(error: tokenizers::Error) -> Error {
    Error::parameter("tokenizer", error.to_string())
}

impl PartialEq for Subword {
    fn eq(&self, other: &Self) -> bool {
        self.json == other.json
    }
}

impl std::fmt::Debug for Subword {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Subword").finish_non_exhaustive()
    }
}

//! Cutting text with a Hugging Face tokenizer.

use super::library::{Library, Result};
use crate::text::pieces::Pieces;

pub(super) struct HuggingFace {
    pub(super) library: Library,
    by_word: bool,
    pub(super) is_byte_level: bool,
}

/// The subwords of the words that have been cut.
pub(super) type Memo = foldhash::HashMap<Box<str>, Box<str>>;

impl HuggingFace {
    /// The tokenizer, and the spelling of its unknown token.
    pub(super) fn parse(json: &str) -> Result<(Self, Option<String>)> {
        let (library, unknown) = Library::parse(json)?;
        let by_word = library.is_quicker_by_word();
        // Only a byte-level decoder makes a multiplication sign of these two letters.
        let is_byte_level = library.decode(vec!["ÃĹ".into()]).is_ok_and(|text| text == "×");
        Ok((Self { library, by_word, is_byte_level }, unknown))
    }

    pub(super) fn cut(&self, text: &str, memo: &mut Memo, pieces: &mut Pieces) -> Result<()> {
        if !self.by_word {
            self.library.encode(text)?.iter().for_each(|subword| pieces.push(subword));
            return Ok(());
        }
        for word in words(text) {
            // Byte-level subwords never hold white space, so spaces can separate them.
            match memo.get(word) {
                Some(subwords) => pieces.push_words(subwords),
                None => {
                    let subwords = self.library.encode(word)?.join(" ");
                    pieces.push_words(&subwords);
                    memo.insert(word.into(), subwords.into());
                }
            }
        }
        Ok(())
    }
}

/// Cuts `text` before each space that follows something other than white space. No piece of the
/// byte-level pre-tokenizer spans such a place.
pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    let cuts = memchr::memchr_iter(b' ', text.as_bytes())
        .filter(|&at| text[..at].ends_with(|c: char| !c.is_whitespace()));
    let mut start = 0;
    cuts.chain((!text.is_empty()).then_some(text.len()))
        .map(move |end| &text[std::mem::replace(&mut start, end)..end])
}

//! Percent-encoding, for the tokens that a file of words between white space cannot hold.

use std::fmt::Write;
use std::sync::Arc;

use super::Vocabulary;
use super::token::Spell;
use crate::io::lines::is_white_space;
use crate::text::markers::MARKERS;
use crate::text::tokenizer::{Tokenizer, Unit};

/// What ends a word in a model's file.
const MODEL_SEPARATORS: &[u8] = b" \t\n\r\0";

fn breaks_fields(c: char) -> bool {
    is_white_space(c) || c == '\0'
}

/// Whether a token cannot be written as it is, in a file whose fields end at `separators`.
pub(crate) fn is_unsafe(token: &str, separators: &[u8]) -> bool {
    token.is_empty()
        || token.bytes().any(|byte| separators.contains(&byte))
        || MARKERS.contains(&token)
}

/// Whether the tokens are percent-encoded in a model's file.
pub(crate) fn needs_escapes<T: Spell + ?Sized>(vocabulary: &Vocabulary<T>) -> bool {
    vocabulary.tokens().any(|token| is_unsafe(&token.spell(), MODEL_SEPARATORS))
}

pub(crate) fn escape(token: &str) -> String {
    let mut text = String::from(if token.is_empty() { "%" } else { "" });
    for c in token.chars() {
        match breaks_fields(c) || c == '%' || c == '<' && MARKERS.contains(&token) {
            true => write!(text, "%{:02X}", u32::from(c)).expect("a string takes any text"),
            false => text.push(c),
        }
    }
    text
}

/// The token that was written as `field` in an escaped listing.
pub(crate) fn unescape(field: &str) -> Option<String> {
    let mut parts = field.split('%');
    let mut token = String::from(parts.next()?);
    for part in parts.filter(|_| field != "%") {
        let (hex, rest) = part.split_at_checked(2)?;
        token.push(u8::from_str_radix(hex, 16).ok()?.into());
        token.push_str(rest);
    }
    Some(token)
}

impl<T: Spell + ?Sized> Vocabulary<T> {
    /// Gives a model's vocabulary another tokenizer. It is copied only if others hold it.
    ///
    /// A KenLM binary cannot say that its words are encoded. That shows once the tokenizer is known,
    /// and they are then decoded.
    pub(crate) fn set_tokenizer(this: &mut Arc<Self>, tokenizer: Tokenizer) {
        if this.is_encoded_for(&tokenizer)
            && let Some(decoded) = this.decoded()
        {
            *this = Arc::new(decoded);
        }
        Arc::make_mut(this).tokenizer = tokenizer;
    }

    /// Whether it has some white space that `tokenizer` gives as a token, but only encoded.
    fn is_encoded_for(&self, tokenizer: &Tokenizer) -> bool {
        let tokens = match tokenizer.unit {
            Unit::Characters => Vec::from([" ", "\t"].map(String::from)),
            _ => tokenizer.subwords(),
        };
        let has = |word: &str| self.has_spelling(word);
        let mut with_space = tokens
            .iter()
            .filter(|token| token.bytes().any(|byte| MODEL_SEPARATORS.contains(&byte)));
        with_space.any(|token| has(&escape(token)) && !has(token))
    }

    /// The same ids for the decoded tokens, unless some cannot be decoded.
    fn decoded(&self) -> Option<Self> {
        self.check_spelled().ok()?;
        let tokens = self.tokens().map(|token| T::parse(&unescape(&token.spell())?));
        let decoded = Self::of_distinct(tokens.collect::<Option<_>>()?, self.open).ok()?;
        let Self { bos_is_outcome, has_markers, .. } = *self;
        let unk_spelling = self.unk_spelling.clone();
        Some(Self { bos_is_outcome, has_markers, unk_spelling, ..decoded })
    }
}

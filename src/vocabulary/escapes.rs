//! Percent-encoding, for the tokens that a file of words between white space cannot hold.

use std::fmt::Write;

use super::Vocabulary;
use super::token::Spell;
use crate::io::lines::is_white_space;
use crate::text::markers::MARKERS;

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
    vocabulary.tokens().any(|token| is_unsafe(&token.spell(), b" \t\n\r\0"))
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

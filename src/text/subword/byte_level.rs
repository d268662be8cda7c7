//! The alphabet of byte-level subwords, in which each byte is one printable character.

use std::fmt::Write;

/// Visible ASCII and most of Latin-1 stand for themselves. The other bytes, in order, are U+0100 on.
fn stands_for_itself(byte: u8) -> bool {
    matches!(byte, b'!'..=b'~' | 0xa1..=0xac | 0xae..)
}

fn byte_of(letter: char) -> Option<u8> {
    match u32::from(letter).checked_sub(0x100) {
        Some(rank) => (0..=u8::MAX).filter(|&byte| !stands_for_itself(byte)).nth(rank as usize),
        None => Some(letter as u8).filter(|&byte| stands_for_itself(byte)),
    }
}

fn letter_of(byte: u8) -> char {
    if stands_for_itself(byte) {
        return byte.into();
    }
    let rank = (0..byte).filter(|&byte| !stands_for_itself(byte)).count();
    char::from_u32(0x100 + rank as u32).expect("it is a Latin letter")
}

/// The text of `subword`, with a byte that is no whole character written like `<0xD0>`.
pub(super) fn show(subword: &str) -> Option<String> {
    let bytes: Vec<u8> = subword.chars().map(byte_of).collect::<Option<_>>()?;
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        for byte in chunk.invalid() {
            write!(text, "<0x{byte:02X}>").expect("a string takes any text");
        }
    }
    Some(text)
}

/// The reverse of [`show`].
pub(super) fn spell(text: &str) -> String {
    let bytes = crate::text::tokenizer::parse_bytes(text).unwrap_or_else(|| text.into());
    bytes.into_iter().map(letter_of).collect()
}

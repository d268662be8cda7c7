//! Between words and the bytes that other toolkits, which know nothing of encodings, have for them.
//!
//! A model that is UTF-8 can still have a few words that are not. Each of their stray bytes is held
//! as [`STRAY`] and two hexadecimal digits, so that they stay distinct and are written as they came.

use std::borrow::Cow;
use std::fmt::Write;

use encoding_rs::Encoding;

/// One of the code points that Unicode keeps for use inside programs.
const STRAY: char = '\u{fdd0}';

/// How the words of a file are encoded.
#[derive(Clone, Copy)]
pub(super) struct WordBytes {
    /// `None` for UTF-8.
    encoding: Option<&'static Encoding>,
}

impl WordBytes {
    /// UTF-8 if at least a third of the `words` beyond ASCII are, and otherwise `named`. In other
    /// encodings, at most about a seventh are by chance. The error is the first word that is not.
    pub(super) fn of(
        words: &[impl AsRef<[u8]>],
        named: Option<&'static Encoding>,
    ) -> Result<Self, usize> {
        let is_invalid = |word: &[u8]| str::from_utf8(word).is_err();
        let wide = || words.iter().map(AsRef::as_ref).filter(|word| !word.is_ascii());
        let invalid = wide().filter(|word| is_invalid(word)).count();
        match named {
            _ if 3 * invalid <= 2 * wide().count() => Ok(Self { encoding: None }),
            Some(_) => Ok(Self { encoding: named }),
            None => Err(words.iter().take_while(|word| !is_invalid(word.as_ref())).count()),
        }
    }

    pub(super) fn is_utf8(self) -> bool {
        self.encoding.is_none()
    }

    /// [`Self::decode`], without a copy of a word that is right as it is.
    pub(super) fn decode_owned(self, word: Vec<u8>) -> String {
        match String::from_utf8(word) {
            Ok(word) if self.is_utf8() => word,
            Ok(word) => self.decode(word.as_bytes()).into_owned(),
            Err(error) => self.decode(error.as_bytes()).into_owned(),
        }
    }

    pub(super) fn decode(self, word: &[u8]) -> Cow<'_, str> {
        match self.encoding {
            Some(encoding) => encoding.decode_without_bom_handling(word).0,
            None => with_strays(word),
        }
    }
}

fn with_strays(word: &[u8]) -> Cow<'_, str> {
    if let Ok(word) = str::from_utf8(word) {
        return word.into();
    }
    let mut text = String::new();
    for chunk in word.utf8_chunks() {
        text.push_str(chunk.valid());
        for byte in chunk.invalid() {
            write!(text, "{STRAY}{byte:02X}").expect("a string takes any text");
        }
    }
    text.into()
}

/// The bytes that `word` is written as.
pub(super) fn original(word: &str) -> Cow<'_, [u8]> {
    let restored = || {
        let (first, rest) = word.split_once(STRAY)?;
        let mut bytes = Vec::from(first);
        for part in rest.split(STRAY) {
            let (digits, after) = part.split_at_checked(2)?;
            bytes.push(u8::from_str_radix(digits, 16).ok()?);
            bytes.extend(after.bytes());
        }
        (with_strays(&bytes) == word).then_some(bytes)
    };
    restored().map_or(word.as_bytes().into(), Cow::Owned)
}

//! The ways of cutting a line into tokens.

use std::borrow::Cow;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfc_quick};
use unicode_segmentation::UnicodeSegmentation;

use super::markers::{MARKERS, UNK_MARKER, between_markers, find_marker};
use super::normalizer::Normalizer;
use super::pieces::Pieces;
use super::subword::Subword;
use crate::engine::runtime::workers;
use crate::error::{Error, Result};
use crate::io::lines::{MAX_LINE_BYTES, content, is_white_space, lines};
use crate::io::prose::Purpose;

/// Turns lines into tokens and tokens into lines. A model remembers the one it was trained with.
///
/// Every tokenizer ignores white space at the ends of a line. Unless it has a [`Normalizer`], it
/// takes the words `<s>` and `</s>` as the ends of documents, and reads the word `<unk>` as the
/// unknown word.
///
/// ```
/// use tallygram::Tokenizer;
///
/// let tokenizer = Tokenizer::words().lowercase(true);
/// let tokens = tokenizer.tokenize("Rain, at last!")?;
/// assert_eq!(tokens, ["rain", ",", "at", "last", "!"]);
/// assert_eq!(tokenizer.join(&tokens)?, "rain, at last!");
/// # Ok::<(), tallygram::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tokenizer {
    pub(crate) unit: Unit,
    pub(crate) lowercase: bool,
    pub(crate) nfc: bool,
    pub(crate) normalizer: Option<Normalizer>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Unit {
    #[default]
    Whitespace,
    Words,
    Characters,
    Bytes,
    Subword(Subword),
    /// Numbers between white space.
    Ids {
        separator: Option<u32>,
    },
}

/// A subword tokenizer's file.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Definition {
    Json(Arc<str>),
    /// In base64.
    SentencePiece(Arc<str>),
}

pub(crate) fn check_bpe_size(size: usize) -> Result<()> {
    if !(256..=1 << 24).contains(&size) {
        return Err(Error::parameter("BPE size", format!("{size}; use 256 to 16777216")));
    }
    Ok(())
}

impl Tokenizer {
    /// Runs of characters between ASCII white space, compared byte for byte. The default.
    pub fn whitespace() -> Self {
        Self::default()
    }

    /// Unicode words and punctuation marks (UAX #29).
    pub fn words() -> Self {
        Self { unit: Unit::Words, ..Self::default() }
    }

    /// Unicode scalar values, spaces included.
    pub fn characters() -> Self {
        Self { unit: Unit::Characters, ..Self::default() }
    }

    /// The bytes of UTF-8. Those that are not visible ASCII, and `<`, are spelled like `<0x20>`.
    pub fn bytes() -> Self {
        Self { unit: Unit::Bytes, ..Self::default() }
    }

    /// Token ids that were made elsewhere, written in decimal between white space. `separator` is
    /// the id that stood for the end of a document; see [`TokenIds`](crate::TokenIds).
    pub fn ids(separator: Option<u32>) -> Self {
        Self { unit: Unit::Ids { separator }, ..Self::default() }
    }

    /// Whether this is a tokenizer of [`ids`](Self::ids).
    pub fn takes_ids(&self) -> bool {
        matches!(self.unit, Unit::Ids { .. })
    }

    /// The tokenizer called `whitespace`, `words`, `characters` or `bytes`, or else the one in the
    /// file at that path.
    ///
    /// # Errors
    /// If there is no such tokenizer, and as for [`from_file`](Self::from_file).
    pub fn named(name: &str) -> Result<Self> {
        match name {
            "whitespace" => Ok(Self::whitespace()),
            "words" => Ok(Self::words()),
            "characters" | "chars" => Ok(Self::characters()),
            "bytes" => Ok(Self::bytes()),
            path if Self::names_file(path) => Self::from_file(path),
            _ => Err(Error::parameter(
                "tokenizer",
                format!(
                    "'{name}'; use whitespace, words, characters, bytes, bpe, a tokenizer.json or a SentencePiece .model"
                ),
            )),
        }
    }

    /// Whether [`Self::named`] takes `name` for a path.
    pub(crate) fn names_file(name: &str) -> bool {
        name.contains(['.', '/'])
    }

    /// Subwords from a Hugging Face `tokenizer.json` of either version. Its padding, truncation,
    /// dropout and special tokens are not applied, and its unknown token is counted as UNK.
    ///
    /// The file can also be a SentencePiece model, unigram or BPE. That gives Google's pieces, among
    /// which unknown text stands as itself.
    ///
    /// # Errors
    /// If the file is no such tokenizer, or the `subword` feature is off.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        Ok(Self { unit: Unit::Subword(Subword::read(path.as_ref())?), ..Self::default() })
    }

    /// Learns a byte-level BPE of up to `size` subwords from `documents`, keeping this
    /// tokenizer's lower-casing and NFC.
    ///
    /// # Errors
    /// If `size` is below 256 or above 2²⁴, or the `subword` feature is off.
    pub fn train_bpe(self, documents: &[impl AsRef<str> + Sync], size: usize) -> Result<Self> {
        check_bpe_size(size)?;
        let lines = documents.iter().flat_map(|document| lines(document.as_ref()));
        let stretches = lines.flat_map(|line| self.between_markers(content(line)));
        let subword = Subword::learn(stretches.map(|stretch| self.normalize(stretch)), size)?;
        Ok(Self { unit: Unit::Subword(subword), ..self })
    }

    /// Lower-cases text first.
    #[must_use]
    pub fn lowercase(self, lowercase: bool) -> Self {
        Self { lowercase, ..self }
    }

    /// Brings text to Unicode normalisation form C first.
    #[must_use]
    pub fn nfc(self, nfc: bool) -> Self {
        Self { nfc, ..self }
    }

    /// Applies the normaliser of a web-filtering tool first.
    #[must_use]
    pub fn normalizer(self, normalizer: impl Into<Option<Normalizer>>) -> Self {
        Self { normalizer: normalizer.into(), ..self }
    }

    /// Whether it has a [`normalizer`](Self::normalizer).
    pub fn has_normalizer(&self) -> bool {
        self.normalizer.is_some()
    }

    /// The tokens of `text`, without markers.
    ///
    /// # Errors
    /// If a subword tokenizer fails, or the text is longer than 1 GiB.
    pub fn tokenize(&self, text: &str) -> Result<Vec<String>> {
        let mut pieces = Pieces::default();
        self.reset(&mut pieces);
        for stretch in self.lines(text).flat_map(|line| self.between_markers(content(line))) {
            workers::checkpoint()?;
            self.cut_text(stretch, false, &mut pieces)?;
        }
        Ok(pieces.to_strings())
    }

    /// The tokens of `text` as it stands, with any white space at its ends.
    pub(crate) fn tokenize_as_is(&self, text: &str) -> Result<Vec<String>> {
        let mut pieces = Pieces::default();
        self.reset(&mut pieces);
        self.cut_text(text, false, &mut pieces)?;
        Ok(pieces.to_strings())
    }

    /// Joins tokens into a line. Byte tokens that do not form UTF-8 become U+FFFD.
    ///
    /// # Errors
    /// If a subword tokenizer cannot decode them.
    pub fn join(&self, tokens: &[impl AsRef<str>]) -> Result<String> {
        let tokens: Vec<&str> = tokens.iter().map(AsRef::as_ref).collect();
        Ok(match &self.unit {
            Unit::Whitespace | Unit::Ids { .. } => tokens.join(" "),
            Unit::Words => join_words(&tokens),
            Unit::Characters => tokens.concat(),
            Unit::Bytes => {
                let bytes =
                    tokens.iter().flat_map(|t| parse_bytes(t).unwrap_or_else(|| (*t).into()));
                String::from_utf8_lossy(&bytes.collect::<Vec<u8>>()).into_owned()
            }
            Unit::Subword(subword) => subword.join(&tokens)?,
        })
    }

    /// A token as people read it. That is its spelling, except that a byte-level subword such as
    /// `ĠÐ´Ð°` is the text ` да`, with a byte that is no whole character written like `<0xD0>`.
    pub fn show<'a>(&self, token: &'a str) -> Cow<'a, str> {
        match &self.unit {
            Unit::Subword(subword) => subword.show(token).map_or(token.into(), Cow::Owned),
            _ => token.into(),
        }
    }

    /// The spelling of the token that is [shown](Self::show) as `text`, if that differs.
    pub(crate) fn spelling_of(&self, text: &str) -> Option<String> {
        if let Unit::Subword(subword) = &self.unit { subword.spell(text) } else { None }
    }

    /// For the start of a line and its `tokens`: how many are finished, and the spelling typed
    /// so far of the next. The start of one subword can itself be cut into several.
    pub(crate) fn unfinished(&self, prefix: &str, tokens: &[String]) -> Result<(usize, String)> {
        let finished = match self.unit {
            _ if prefix.ends_with(char::is_whitespace) => tokens.len(),
            Unit::Subword(_) => self
                .tokenize(prefix.trim_end_matches(|c: char| !c.is_whitespace()))?
                .len()
                .min(tokens.len()),
            _ => tokens.len().saturating_sub(1),
        };
        // WordPiece marks the subwords that continue a word.
        let parts = tokens[finished..]
            .iter()
            .enumerate()
            .map(|(at, token)| token.strip_prefix("##").filter(|_| at > 0).unwrap_or(token));
        Ok((finished, parts.collect()))
    }

    pub(crate) fn has_subwords(&self) -> bool {
        matches!(self.unit, Unit::Subword(_))
    }

    /// Every subword that the tokenizer can give. Other tokenizers have no such list.
    pub(crate) fn subwords(&self) -> Vec<String> {
        if let Unit::Subword(subword) = &self.unit { subword.all() } else { Vec::new() }
    }

    /// Every token with a subword tokenizer's own id for it.
    pub(crate) fn numbered(&self) -> Vec<(u32, String)> {
        if let Unit::Subword(subword) = &self.unit { subword.numbered() } else { Vec::new() }
    }

    /// Whether `token` stands for no word of its own: it is a marker, or the tokenizer's unknown
    /// token.
    pub(crate) fn is_reserved(&self, token: &str) -> bool {
        let is_unknown = |subword: &Subword| subword.unknown.as_deref() == Some(token);
        MARKERS.contains(&token)
            || matches!(&self.unit, Unit::Subword(subword) if is_unknown(subword))
    }

    /// What reading text to learn from must look out for.
    pub(crate) fn learning(&self) -> Purpose {
        match self.unit {
            Unit::Whitespace => Purpose::LearningSpacedWords,
            _ => Purpose::Learning,
        }
    }

    /// Whether white space is part of the tokens rather than what separates them.
    pub(crate) fn keeps_spaces(&self) -> bool {
        matches!(self.unit, Unit::Characters | Unit::Bytes)
    }

    /// Empties `pieces` for [`Self::cut`].
    pub(crate) fn reset(&self, pieces: &mut Pieces) {
        static SPELLINGS: LazyLock<String> =
            LazyLock::new(|| (0..=255).map(|byte| format!("{:6}", spell_byte(byte))).collect());
        pieces.clear();
        if matches!(self.unit, Unit::Bytes) {
            pieces.store(&SPELLINGS);
        }
    }

    /// The lines of one record. A normaliser deletes line ends, so it sees just one.
    #[inline]
    pub(crate) fn lines<'a>(&self, text: &'a str) -> impl Iterator<Item = &'a str> + use<'a> {
        let whole = self.normalizer.map(|_| text);
        lines(if whole.is_some() { "" } else { text }).chain(whole)
    }

    /// The stretches of `line` between its `<s>` and `</s>`.
    #[inline]
    pub(crate) fn between_markers<'a>(
        &self,
        line: &'a str,
    ) -> impl Iterator<Item = &'a str> + use<'a> {
        let markers: &[&str] = if self.normalizer.is_some() { &[] } else { &MARKERS[..2] };
        between_markers(line, markers, self.lowercase)
    }

    /// Adds the tokens of a stretch between markers, and returns its size. If it starts
    /// `mid_line`, it goes on from an earlier passage.
    #[inline]
    pub(crate) fn cut(&self, stretch: &str, mid_line: bool, pieces: &mut Pieces) -> Result<Size> {
        let before = pieces.spans.len();
        self.cut_text(stretch, mid_line, pieces)?;
        let words = match self.unit {
            Unit::Whitespace | Unit::Ids { .. } if self.normalizer.is_none() => {
                pieces.spans.len() - before
            }
            _ => count_gaps(stretch) + usize::from(!mid_line),
        };
        Ok(Size { words: words as u64, bytes: stretch.len() as u64 })
    }

    /// Adds the tokens of `text` as it stands.
    #[inline]
    fn cut_text(&self, text: &str, mid_line: bool, pieces: &mut Pieces) -> Result<()> {
        if text.len() + pieces.bytes.len() / 3 > MAX_LINE_BYTES + (1 << 20) {
            return Err(Error::Limit("the text is longer than the limit of 1 GiB".into()));
        }
        if let Some(normalizer) = self.normalizer {
            normalizer.check_available()?;
            return self.cut_plain(&self.fold(&normalizer.apply(text, mid_line)), mid_line, pieces);
        }
        let text = self.fold(text);
        if matches!(self.unit, Unit::Whitespace | Unit::Ids { .. }) {
            pieces.push_words(&text);
            return Ok(());
        }
        let mut rest = &*text;
        while let Some(unk) = find_marker(rest, &[UNK_MARKER], false) {
            self.cut_plain(&rest[..unk.start], mid_line, pieces)?;
            pieces.push(UNK_MARKER);
            rest = &rest[unk.end..];
        }
        self.cut_plain(rest, mid_line, pieces)
    }

    #[inline]
    pub(crate) fn normalize<'a>(&self, text: &'a str) -> Cow<'a, str> {
        match self.normalizer {
            Some(normalizer) => self.fold(&normalizer.apply(text, false)).into_owned().into(),
            None => self.fold(text),
        }
    }

    /// Applies any lower-casing and NFC.
    #[inline]
    fn fold<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let text = if self.lowercase { Cow::Owned(text.to_lowercase()) } else { text.into() };
        if self.nfc && !text.is_ascii() && is_nfc_quick(text.chars()) != IsNormalized::Yes {
            return Cow::Owned(text.nfc().collect());
        }
        text
    }

    fn cut_plain(&self, text: &str, mid_line: bool, pieces: &mut Pieces) -> Result<()> {
        match &self.unit {
            Unit::Whitespace | Unit::Ids { .. } => pieces.push_words(text),
            Unit::Words => cut_words(text, pieces),
            Unit::Characters => {
                let start = pieces.store(text);
                text.char_indices().for_each(|(at, c)| pieces.mark(start + at, c.len_utf8()));
            }
            Unit::Bytes => {
                for byte in text.bytes() {
                    pieces.mark(6 * usize::from(byte), if spells_itself(byte) { 1 } else { 6 });
                }
            }
            Unit::Subword(subword) => subword.cut(text, mid_line, pieces)?,
        }
        Ok(())
    }
}

impl std::fmt::Display for Tokenizer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let unit = match &self.unit {
            Unit::Ids { separator: Some(id) } => &format!("ids, separated by {id}"),
            Unit::Ids { separator: None } => "ids",
            Unit::Subword(Subword { definition: Definition::SentencePiece(_), .. }) => {
                "SentencePiece"
            }
            Unit::Whitespace => "whitespace",
            Unit::Words => "words",
            Unit::Characters => "characters",
            Unit::Bytes => "bytes",
            Unit::Subword(_) => "subword",
        };
        let lowercase = if self.lowercase { ", lower-cased" } else { "" };
        write!(f, "{unit}{lowercase}{}", if self.nfc { ", NFC" } else { "" })?;
        self.normalizer.map_or(Ok(()), |tool| write!(f, ", normalised as in {}", tool.name()))
    }
}

/// The size of a line in units that no tokenizer changes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Size {
    pub(crate) words: u64,
    pub(crate) bytes: u64,
}

impl std::ops::AddAssign for Size {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        self.words += other.words;
        self.bytes += other.bytes;
    }
}

/// The places where white space ends and a word begins.
fn count_gaps(text: &str) -> usize {
    let white = |byte: &u8| is_white_space(char::from(*byte));
    let bytes = text.as_bytes();
    bytes.iter().zip(bytes.iter().skip(1)).filter(|(a, b)| white(a) & !white(b)).count()
}

fn cut_words(text: &str, pieces: &mut Pieces) {
    let start = pieces.store(text);
    // No word crosses ASCII white space, and most runs between it need no closer look.
    for run in text.split(is_white_space).filter(|run| !run.is_empty()) {
        let start = start + (run.as_ptr().addr() - text.as_ptr().addr());
        if run.len() == 1 || run.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
            pieces.mark(start, run.len());
            continue;
        }
        for (at, word) in run.split_word_bound_indices().filter(|(_, w)| !w.trim().is_empty()) {
            pieces.mark(start + at, word.len());
        }
    }
}

/// Puts spaces between words, but not inside brackets, before closing punctuation, around
/// hyphens, or in scripts that are written without them.
fn join_words(tokens: &[&str]) -> String {
    let unspaced = |c| matches!(c, '\u{3000}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ff00}'..='\u{ff65}');
    let mut text = String::new();
    let mut glue = true;
    let mut quoting = false;
    for &token in tokens {
        let among = |marks: &str| token.chars().all(|c| marks.contains(c) || unspaced(c));
        let quote = token == "\"";
        if !(glue || among(".,;:!?)]}%…»”’-/") || quote && quoting) {
            text.push(' ');
        }
        quoting ^= quote;
        glue = among("([{«“‘¿¡$-/") || quote && quoting;
        text.push_str(token);
    }
    text
}

fn spells_itself(byte: u8) -> bool {
    byte.is_ascii_graphic() && byte != b'<'
}

pub(crate) fn spell_byte(byte: u8) -> String {
    if spells_itself(byte) { char::from(byte).into() } else { format!("<0x{byte:02X}>") }
}

/// The bytes whose spellings make up `text`.
pub(crate) fn parse_bytes(text: &str) -> Option<Vec<u8>> {
    let mut parts = text.split('<');
    let mut bytes = Vec::from(parts.next()?);
    for part in parts {
        let (hex, rest) = part.strip_prefix("0x")?.split_once('>')?;
        bytes.push(u8::from_str_radix(hex, 16).ok()?);
        bytes.extend(rest.bytes());
    }
    Some(bytes)
}

//! The normalisers of the web-filtering recipes.

use std::sync::OnceLock;

use unicode_normalization::char::decompose_canonical;

use self::categories::{is_accent, is_digit};
use crate::error::{Error, Result};

/// What a tool does to a document before it cuts and scores it.
///
/// Both lower-case the text, drop its accents, write digits as `0` and some punctuation as ASCII,
/// and delete control characters. Line ends are among those, so the whole text of a record is one
/// document. `<s>`, `</s>` and `<unk>` in it are just text. Needs the `subword` feature.
///
/// ```
/// use tallygram::{Normalizer, Tokenizer};
///
/// let cut = |normalizer| Tokenizer::whitespace().normalizer(normalizer).tokenize("Café: 4.50");
/// assert_eq!(cut(Normalizer::Ccnet)?, ["cafe:", "0.00"]);
/// assert_eq!(cut(Normalizer::Datatrove)?, ["cafe:", "0"]);
/// # Ok::<(), tallygram::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Normalizer {
    /// CCNet's, in which each digit becomes a `0`.
    Ccnet,
    /// datatrove's, in which each number becomes one `0`.
    Datatrove,
}

/// What datatrove takes to lie within a number.
const DECIMAL_MARKS: [char; 7] =
    ['.', ',', '\u{60c}', '\u{66b}', '\u{2396}', '\u{2397}', '\u{2398}'];

impl Normalizer {
    /// `ccnet` or `datatrove`, which is also what is parsed.
    pub fn name(self) -> &'static str {
        match self {
            Self::Ccnet => "ccnet",
            Self::Datatrove => "datatrove",
        }
    }

    /// `text` as a single line, which is normalised as `text` is.
    pub fn one_line(text: &str) -> String {
        // Like a line end, this is both white space to Python and a control character.
        text.replace(['\n', '\r'], "\x1f")
    }

    pub(super) fn check_available(self) -> Result<()> {
        if cfg!(feature = "subword") {
            return Ok(());
        }
        Err(Error::Incompatible("a normaliser needs tallygram's `subword` feature".into()))
    }

    /// If `text` starts `mid_line`, the white space before it stays.
    pub(super) fn apply(self, text: &str, mid_line: bool) -> String {
        // Only sigma has a lower case that depends on its neighbours.
        let lowered = text.contains('Σ').then(|| text.to_lowercase());
        let text = lowered.as_deref().unwrap_or(text);
        // datatrove strips the ends after the accents have gone, and CCNet before.
        let is_margin = |c| is_python_space(c) || self == Self::Datatrove && is_accent(c);
        let text = if mid_line { text } else { text.trim_start_matches(is_margin) };
        let mut chars = text.trim_end_matches(is_margin).chars();
        let mut normal = String::with_capacity(text.len());
        while let Some(c) = chars.next() {
            match fate(c) {
                Fate::Becomes(c) => normal.push(c),
                Fate::Other => push_normal(c, &mut normal),
                Fate::Digit => {
                    normal.push('0');
                    if self == Self::Datatrove {
                        chars = after_number(chars.as_str()).chars();
                    }
                }
            }
        }
        normal
    }
}

impl std::str::FromStr for Normalizer {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        [Self::Ccnet, Self::Datatrove]
            .into_iter()
            .find(|normalizer| normalizer.name() == name)
            .ok_or_else(|| {
                Error::parameter("--normalize", format!("'{name}'; use ccnet or datatrove"))
            })
    }
}

/// What follows a number, given what follows its first digit.
fn after_number(text: &str) -> &str {
    let is_digit = |c| fate(c) == Fate::Digit;
    let rest = text.trim_start_matches(is_digit);
    let decimals = rest.strip_prefix(DECIMAL_MARKS).filter(|rest| rest.starts_with(is_digit));
    decimals.map_or(rest, |decimals| decimals.trim_start_matches(is_digit))
}

/// What happens to a character.
#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Becomes(char),
    Digit,
    /// It goes, or becomes several.
    Other,
}

/// Unicode's tables take several searches for a character, so the answers are kept, in blocks.
#[inline]
fn fate(c: char) -> Fate {
    const BLOCK: usize = 256;
    static BLOCKS: [OnceLock<Box<[Fate; BLOCK]>>; 256] = [const { OnceLock::new() }; 256];
    let code = c as usize;
    let Some(block) = BLOCKS.get(code / BLOCK) else { return find_fate(c) };
    let fate_at =
        |at| char::from_u32((code / BLOCK * BLOCK + at) as u32).map_or(Fate::Other, find_fate);
    block.get_or_init(|| Box::new(std::array::from_fn(fate_at)))[code % BLOCK]
}

fn find_fate(c: char) -> Fate {
    let mut normal = String::new();
    push_normal(c, &mut normal);
    match normal.parse() {
        _ if is_digit(c) => Fate::Digit,
        Ok(only) => Fate::Becomes(only),
        Err(_) => Fate::Other,
    }
}

/// Appends what becomes of `c`, which is no digit.
fn push_normal(c: char, normal: &mut String) {
    for lower in c.to_lowercase() {
        decompose_canonical(lower, |part| match ascii_punctuation(part) {
            Some(ascii) => normal.push_str(ascii),
            None if part.is_control() || is_accent(part) => {}
            None => normal.push(part),
        });
    }
}

fn ascii_punctuation(c: char) -> Option<&'static str> {
    Some(match c {
        '，' | '、' => ",",
        '。' => ".",
        '．' => ". ",
        '…' => "...",
        '„' | '“' | '”' | '«' | '»' | '「' | '」' | '《' | '》' => "\"",
        '´' | '’' => "'",
        '∶' | '：' => ":",
        '；' => ";",
        '？' => "?",
        '！' => "!",
        '（' => "(",
        '）' => ")",
        '\u{3008}' => "<",
        '\u{3009}' => ">",
        '【' => "[",
        '】' => "]",
        '–' | '━' | '►' => "-",
        '—' => " - ",
        '～' => "~",
        '％' => "%",
        _ => return None,
    })
}

/// What Python's `strip` removes.
pub(crate) fn is_python_space(c: char) -> bool {
    c.is_whitespace() || ('\x1c'..='\x1f').contains(&c)
}

#[cfg(feature = "subword")]
mod categories {
    use unicode_properties::{GeneralCategory, UnicodeGeneralCategory};

    pub(super) fn is_accent(c: char) -> bool {
        !c.is_ascii() && c.general_category() == GeneralCategory::NonspacingMark
    }

    pub(super) fn is_digit(c: char) -> bool {
        c.general_category() == GeneralCategory::DecimalNumber
    }
}

/// No text is cut with these, as [`Normalizer::check_available`] refuses.
#[cfg(not(feature = "subword"))]
mod categories {
    pub(super) use unicode_normalization::char::is_combining_mark as is_accent;

    pub(super) fn is_digit(c: char) -> bool {
        c.is_ascii_digit()
    }
}

//! SentencePiece's unigram and BPE models, which give the pieces that Google's encoder does.

mod bpe;
mod character_map;
mod file;
mod normalize;
mod trie;
mod unigram;

use std::ops::Range;
use std::sync::OnceLock;

use foldhash::HashMap;
use prost::Message;

use self::bpe::Bpe;
use self::file::{Algorithm, ModelFile, Piece, Role};
use self::normalize::{Normalizer, SPACE};
use self::unigram::{LARGEST_SUM, Path, Unigram};
use super::library::Result;
use crate::text::pieces::Pieces;

/// A longer word is not worth remembering.
const MEMO_WORD_BYTES: usize = 48;

pub(super) struct SentencePiece {
    pieces: Vec<Piece>,
    normalizer: Normalizer,
    algorithm: Algorithm,
    /// Made when text is first cut. `None` if the pieces do not allow it.
    cutter: OnceLock<Option<Cutter>>,
    byte_fallback: bool,
    /// Whether no piece has a space after something else, so that words can be cut one by one.
    stays_within_words: bool,
}

enum Cutter {
    Unigram(Unigram),
    Bpe(Bpe),
}

/// A piece within a word.
#[derive(Clone, Copy, Default)]
struct Part {
    len: u32,
    score: f32,
    is_known: bool,
}

/// How words were cut before, and buffers.
#[derive(Default)]
pub(super) struct Memo {
    words: HashMap<Box<str>, Remembered>,
    parts: Vec<Part>,
    paths: Vec<Path>,
    normal: String,
}

struct Remembered {
    parts: Range<u32>,
    /// The parts are sure to be the best while the text so far scores more than this. Below it,
    /// rounding could favour others.
    sure_above: f32,
}

impl Memo {
    pub(super) fn len(&self) -> usize {
        self.words.len()
    }
}

impl SentencePiece {
    /// A model begins with its first piece, which begins with its text. Both are field 1.
    pub(super) fn could_begin(bytes: &[u8]) -> bool {
        matches!(bytes, [b'\n', piece, b'\n', text, ..] if *piece as usize >= *text as usize + 2)
    }

    pub(super) fn parse(bytes: &[u8]) -> Result<Self> {
        let ModelFile { pieces, training, normalizing } = ModelFile::decode(bytes)?;
        let (training, normalizing) = training.zip(normalizing).ok_or("it is truncated")?;
        let has = |role| pieces.iter().any(|piece| piece.role() == role);
        let algorithm = training.algorithm();
        match algorithm {
            Algorithm::Word | Algorithm::Character => Err("its type is not unigram or BPE")?,
            Algorithm::Bpe if has(Role::Unused) => Err("it is a BPE with pieces turned off")?,
            _ if !has(Role::Unknown) => Err("it has no unknown piece")?,
            _ if pieces.iter().any(|piece| piece.text.is_empty()) => Err("a piece is empty")?,
            _ => {}
        }
        let symbols = with_roles(&pieces, &[Role::UserDefined]);
        let normalizer = Normalizer::new(&normalizing, training.space_is_suffix, &symbols);
        let is_one_word = |piece: &Piece| !piece.text.trim_start_matches(SPACE).contains(SPACE);
        Ok(Self {
            normalizer: normalizer.ok_or("its normaliser is damaged")?,
            algorithm,
            cutter: OnceLock::new(),
            byte_fallback: training.byte_fallback,
            stays_within_words: pieces.iter().all(is_one_word),
            pieces,
        })
    }

    pub(super) fn unknown(&self) -> &str {
        with_roles(&self.pieces, &[Role::Unknown])[0].0
    }

    pub(super) fn subwords(&self) -> Vec<String> {
        let given = with_roles(&self.pieces, &[Role::Normal, Role::UserDefined, Role::Byte]);
        given.into_iter().map(|(text, _)| text.to_owned()).collect()
    }

    pub(super) fn numbered(&self) -> Vec<(u32, String)> {
        (0..).zip(self.pieces.iter().map(|piece| piece.text.clone())).collect()
    }

    /// Adds the pieces of `text`. A run of unknown characters is a piece of its own, or its bytes.
    pub(super) fn cut(
        &self,
        text: &str,
        mid_line: bool,
        memo: &mut Memo,
        pieces: &mut Pieces,
    ) -> Result<()> {
        let cutter = self.cutter.get_or_init(|| match self.algorithm {
            Algorithm::Bpe => Some(Cutter::Bpe(Bpe::new(&self.pieces))),
            _ => Unigram::new(&self.pieces).map(Cutter::Unigram),
        });
        let cutter = cutter.as_ref().ok_or("the SentencePiece model has a piece twice")?;
        let Memo { words, parts, paths, normal } = memo;
        self.normalizer.apply(text, mid_line, normal);
        let stored = pieces.store(normal);
        let mut cut = |word: &str, total: &mut f32, parts: &mut Vec<Part>| match cutter {
            Cutter::Unigram(unigram) => unigram.cut(word, total, paths, parts),
            Cutter::Bpe(bpe) => {
                bpe.cut(word, &self.normalizer.symbols, parts);
                f32::MAX
            }
        };
        let mut total = 0.0;
        let mut start = 0;
        let mut follows_unknown = false;
        while start < normal.len() {
            let word = self.first_word(&normal[start..]);
            let mut remembered = words.get(word);
            if remembered.is_none() && word.len() <= MEMO_WORD_BYTES {
                let first = parts.len();
                let lead = cut(word, &mut 0.0, parts);
                let new = Remembered::new(word, lead, first, parts);
                remembered = Some(words.entry(word.into()).or_insert(new));
            }
            let kept = parts.len();
            let own = match remembered.filter(|remembered| total > remembered.sure_above) {
                Some(remembered) => {
                    let own = remembered.parts.start as usize..remembered.parts.end as usize;
                    parts[own.clone()].iter().for_each(|part| total += part.score);
                    own
                }
                None => {
                    cut(word, &mut total, parts);
                    kept..parts.len()
                }
            };
            for part in &parts[own] {
                let len = part.len as usize;
                if part.is_known {
                    pieces.mark(stored + start, len);
                } else if self.byte_fallback {
                    let bytes = normal[start..start + len].bytes();
                    bytes.for_each(|byte| pieces.push(&format!("<0x{byte:02X}>")));
                } else if let Some(last) = pieces.spans.last_mut().filter(|_| follows_unknown) {
                    last.end += part.len;
                } else {
                    pieces.mark(stored + start, len);
                }
                follows_unknown = !part.is_known;
                start += len;
            }
            parts.truncate(kept);
        }
        Ok(())
    }

    /// `text` up to the first place that no piece can span.
    #[inline]
    fn first_word<'a>(&self, text: &'a str) -> &'a str {
        if !self.stays_within_words {
            return text;
        }
        let mut rest = text.as_bytes();
        while let Some(after) = rest.strip_prefix(SPACE.as_bytes()) {
            rest = after;
        }
        let len = rest.array_windows::<3>().position(|next| next == SPACE.as_bytes());
        &text[..text.len() - rest.len() + len.unwrap_or(rest.len())]
    }

    pub(super) fn join(&self, tokens: &[&str]) -> String {
        let mut bytes = Vec::new();
        for token in tokens {
            let digits = token.strip_prefix("<0x").and_then(|rest| rest.strip_suffix('>'));
            let byte = digits.and_then(|digits| u8::from_str_radix(digits, 16).ok());
            match byte.filter(|_| self.byte_fallback) {
                Some(byte) => bytes.push(byte),
                None => bytes.extend(token.bytes()),
            }
        }
        String::from_utf8_lossy(&bytes).replace(SPACE, " ")
    }
}

impl Remembered {
    /// The parts of `word` are those from `first` on, and beat any others by `lead`.
    fn new(word: &str, lead: f32, first: usize, parts: &[Part]) -> Self {
        // A way to cut the word makes at most one sum for each byte, and each sum is off by at
        // most half of EPSILON times its size. There are two ways, and each was summed twice.
        let largest_sum = lead / (2.0 * word.len() as f32 * f32::EPSILON);
        // No way to cut it, however unlikely, may come near to starting the sum again.
        let largest_sum = largest_sum.min(0.95 * LARGEST_SUM);
        let own: f32 = parts[first..].iter().map(|part| part.score.abs()).sum();
        Self { parts: first as u32..parts.len() as u32, sure_above: own - largest_sum }
    }
}

/// The text and the id of each piece that has one of `roles`.
fn with_roles<'a>(pieces: &'a [Piece], roles: &[Role]) -> Vec<(&'a str, u32)> {
    let chosen = pieces.iter().zip(0..).filter(|(piece, _)| roles.contains(&piece.role()));
    chosen.map(|(piece, id)| (&*piece.text, id)).collect()
}

//! The vocabulary of a KenLM binary.

use std::any::TypeId;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use encoding_rs::Encoding;

use super::hash::{hash, hash_within};
use super::header::TRUNCATED;
use super::index::WordIndex;
use crate::engine::runtime::mapping::Mapping;
use crate::engine::table::kenlm::damaged;
use crate::engine::table::kenlm::numbering::Numbering;
use crate::error::{Error, Result, excerpt};
use crate::formats::word_bytes::WordBytes;
use crate::text::markers::MARKERS;
use crate::text::pieces::Span;
use crate::vocabulary::Vocabulary;
use crate::vocabulary::filed::FiledWords;
use crate::vocabulary::token::{Id, Spell};

/// Words whose cache misses are started together.
const GROUP: usize = 64;

/// Begins the stand-in for a word. It is a code point that Unicode keeps for use inside programs.
const STAND_IN: char = '\u{fdd1}';

const FIRST_WORD: Id = MARKERS.len() as Id;

/// A list that names the words of a file without strings.
pub(crate) struct Names {
    pub(crate) words: Vocabulary,
    /// Whether the caller will drop the words that it lacks.
    pub(crate) may_lack_some: bool,
}

pub(super) enum Strings {
    /// Each followed by NUL, from that of UNK.
    InFile(Range<usize>),
    Named(Box<Names>),
    Absent,
}

pub(super) struct KenlmWords {
    pub(super) path: PathBuf,
    pub(super) map: Arc<Mapping>,
    pub(super) index: WordIndex,
    pub(super) numbering: Numbering,
    pub(super) strings: Strings,
}

impl Strings {
    /// Those of `ids` words from byte `start`. Other bytes may follow them.
    pub(super) fn in_file(bytes: &[u8], start: usize, ids: u32) -> Result<Self, String> {
        let rest = &bytes[start..];
        let len = match memchr::memchr_iter(0, rest).count() {
            ends if ends < ids as usize => return Err(TRUNCATED.into()),
            ends if ends == ids as usize => memchr::memrchr(0, rest),
            _ => memchr::memchr_iter(0, rest).nth(ids as usize - 1),
        };
        match len {
            Some(len) if rest.starts_with(b"<unk>\0") => Ok(Self::InFile(start..start + len)),
            _ => Err(damaged("its words are not where its header puts them")),
        }
    }
}

impl KenlmWords {
    /// Strings in UTF-8 stay in the file, so that opening it takes no time. Others are decoded.
    pub(super) fn into_vocabulary<T: Spell + ?Sized>(
        self,
        encoding: Option<&'static Encoding>,
    ) -> Result<Vocabulary<T>> {
        let is_utf8 = match &self.strings {
            Strings::InFile(range) => simdutf8::basic::from_utf8(&self.map[range.clone()]).is_ok(),
            _ => true,
        };
        if is_utf8 && [TypeId::of::<str>(), TypeId::of::<String>()].contains(&TypeId::of::<T>()) {
            return Ok(Vocabulary::of_file(Arc::new(self)));
        }
        let (words, problem) = self.spell_in(encoding);
        if let Some(problem) = problem {
            return Err(self.refusal(&problem));
        }
        let refuse = |word: &str| {
            self.refusal(&format!("'{}' is not a distinct {} token", excerpt(word), T::NAME))
        };
        let tokens = words.iter().map(|word| T::parse(word).ok_or_else(|| refuse(word)));
        Vocabulary::of_distinct(tokens.collect::<Result<_>>()?, true)
            .map_err(|at| refuse(&words[at]))
    }

    /// [`FiledWords::spell`], with the encoding of strings that are not UTF-8.
    fn spell_in(&self, encoding: Option<&'static Encoding>) -> (Vec<String>, Option<String>) {
        let candidates: Vec<&[u8]> = match &self.strings {
            Strings::InFile(range) => self.map[range.clone()].split(|&byte| byte == 0).collect(),
            Strings::Named(names) => names.words.tokens().map(str::as_bytes).collect(),
            Strings::Absent => Vec::new(),
        };
        let word_bytes = WordBytes::of(&candidates, encoding);
        let mut words = vec![None; self.len()];
        let mut strangers = 0;
        for &candidate in &candidates {
            match (self.find(candidate), word_bytes) {
                (Some(id), Ok(word_bytes)) => {
                    words[(id - FIRST_WORD) as usize] =
                        Some(word_bytes.decode(candidate).into_owned());
                }
                _ => {
                    strangers +=
                        usize::from(!MARKERS.iter().any(|marker| marker.as_bytes() == candidate))
                }
            }
        }
        let unnamed = words.iter().filter(|word| word.is_none()).count();
        let problem = match &self.strings {
            _ if word_bytes.is_err() => {
                Some("its words are not UTF-8; name their encoding, as in --encoding latin1".into())
            }
            Strings::InFile(_) if strangers > 0 => {
                Some(damaged("its words do not match their hashes"))
            }
            Strings::Named(names) if unnamed > 0 && !names.may_lack_some => Some(format!(
                "the word list lacks {unnamed} of its {} words; give a whole one, or convert it \
                 with --vocab to keep only those that are listed",
                words.len()
            )),
            Strings::Absent => Some(
                "it was built without word strings, so it can only score text; for more, convert it \
                 with its word list, as in --words FILE"
                    .into(),
            ),
            _ => None,
        };
        // A word that KenLM was given twice is also left with a stand-in for its second id.
        let or_stand_in =
            |(word, id): (Option<String>, Id)| word.unwrap_or_else(|| format!("{STAND_IN}{id}"));
        (words.into_iter().zip(FIRST_WORD..).map(or_stand_in).collect(), problem)
    }

    #[inline]
    fn id_of(&self, hash: u64) -> Option<Id> {
        self.numbering.word(self.index.find(&self.map, hash)?)
    }
}

impl FiledWords for KenlmWords {
    fn len(&self) -> usize {
        self.numbering.len() - MARKERS.len()
    }

    fn find(&self, word: &[u8]) -> Option<Id> {
        self.id_of(hash(word))
    }

    fn look_up(&self, bytes: &[u8], spans: &[Span], missing: Id, ids: &mut Vec<Id>) {
        let file = &self.map[..];
        let mut hashes = [0; GROUP];
        for group in spans.chunks(GROUP) {
            let hashes = &mut hashes[..group.len()];
            for (slot, span) in hashes.iter_mut().zip(group) {
                *slot = hash_within(bytes, span.range());
            }
            hashes.iter().for_each(|&hash| self.index.prefetch(file, hash));
            hashes.iter().for_each(|&hash| self.index.prefetch_further(file, hash));
            ids.extend(hashes.iter().map(|&hash| self.id_of(hash).unwrap_or(missing)));
        }
    }

    fn spell(&self) -> (Vec<String>, Option<String>) {
        self.spell_in(None)
    }

    fn refusal(&self, problem: &str) -> Error {
        Error::file(&self.path, problem)
    }
}

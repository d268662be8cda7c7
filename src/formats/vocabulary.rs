//! A vocabulary in a file.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::engine::runtime::workspace::Workspace;
use crate::error::{Error, Result, excerpt};
use crate::formats::container::{Container, SectionWriter};
use crate::text::markers::UNK_MARKER;
use crate::text::tokenizer::Tokenizer;
use crate::vocabulary::Vocabulary;
use crate::vocabulary::token::{Spell, as_id};

/// Ends each spelling. UTF-8 never uses this byte.
const SEPARATOR: u8 = 0xff;

/// All of a vocabulary but its tokens.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Settings {
    pub(crate) open: bool,
    pub(crate) bos_is_outcome: bool,
    pub(crate) tokenizer: Tokenizer,
    /// From version 2.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) no_markers: bool,
    /// How ARPA spells UNK, if not as `<unk>`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) unk: Option<String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            open: true,
            bos_is_outcome: false,
            tokenizer: Tokenizer::default(),
            no_markers: false,
            unk: None,
        }
    }
}

/// The manifest's entry for a vocabulary.
#[derive(Serialize, Deserialize)]
pub(crate) struct StoredVocabulary {
    pub(crate) token_type: String,
    pub(crate) settings: Settings,
    spellings: Range<usize>,
}

impl<T: Spell + ?Sized> Vocabulary<T> {
    pub(crate) fn settings(&self) -> Settings {
        let tokenizer = self.tokenizer().clone();
        Settings {
            open: self.is_open(),
            bos_is_outcome: self.bos_is_outcome,
            tokenizer,
            no_markers: !self.has_markers,
            unk: Some(self.unk_spelling()).filter(|&unk| unk != UNK_MARKER).map(str::to_owned),
        }
    }

    /// The lowest version of native file that can hold the vocabulary.
    pub(super) fn version(&self) -> u32 {
        if self.has_markers && self.tokenizer().fits_version_1() { 1 } else { 2 }
    }

    /// A vocabulary of `tokens`, or the index of the first one that repeats another.
    pub(super) fn from_parts(settings: Settings, tokens: Vec<T::Owned>) -> Result<Self, usize> {
        let mut vocabulary = Self::of_distinct(tokens, settings.open)?;
        vocabulary.bos_is_outcome = settings.bos_is_outcome;
        vocabulary.unk_spelling = settings.unk.map(Into::into);
        vocabulary.has_markers = !settings.no_markers;
        Ok(vocabulary.with_tokenizer(settings.tokenizer))
    }

    pub(crate) fn store(&self, sections: &mut SectionWriter<'_, '_>) -> Result<StoredVocabulary> {
        let mut bytes = Vec::new();
        for token in self.tokens() {
            bytes.extend_from_slice(token.spell().as_bytes());
            bytes.push(SEPARATOR);
        }
        let spellings = sections.section(&bytes, &Workspace::unbounded())?;
        let are_ids = self.tokenizer().takes_ids()
            && self.tokens().all(|token| as_id(&token.spell()).is_some());
        let own_type = if are_ids { u32::NAME } else { T::NAME };
        let token_type = self.spelled_type.as_deref().unwrap_or(own_type).into();
        Ok(StoredVocabulary { token_type, settings: self.settings(), spellings })
    }
}

impl StoredVocabulary {
    pub(crate) fn load<T: Spell + ?Sized>(self, file: &Container) -> Result<Vocabulary<T>> {
        // Every token has a spelling, so any file opens with `str` tokens.
        if self.token_type != T::NAME && T::NAME != str::NAME {
            let found = excerpt(&self.token_type);
            let wanted = T::NAME;
            let problem =
                format!("its tokens are {found}, not {wanted}; open it as {found} or str");
            return Err(Error::file(&file.path, problem));
        }
        let damaged = || file.damaged("its vocabulary is unreadable");
        let bytes = file.map.get(self.spellings).ok_or_else(damaged)?;
        let mut start = 0;
        let tokens = memchr::memchr_iter(SEPARATOR, bytes).map(|end| {
            let spelling = &bytes[std::mem::replace(&mut start, end + 1)..end];
            T::parse(str::from_utf8(spelling).ok()?)
        });
        let tokens = tokens.collect::<Option<_>>().ok_or_else(damaged)?;
        let mut vocabulary =
            Vocabulary::from_parts(self.settings, tokens).map_err(|_| damaged())?;
        vocabulary.spelled_type = (self.token_type != T::NAME).then(|| self.token_type.into());
        Ok(vocabulary)
    }
}

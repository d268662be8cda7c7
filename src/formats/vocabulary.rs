//! A vocabulary in a file.

use std::any::TypeId;
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::engine::runtime::workspace::Workspace;
use crate::error::{Error, Result, excerpt};
use crate::formats::container::{Container, SectionWriter};
use crate::formats::word_index::{self, INDEXED_WORDS, IndexedWords, StoredIndex};
use crate::text::markers::UNK_MARKER;
use crate::text::tokenizer::Tokenizer;
use crate::vocabulary::Vocabulary;
use crate::vocabulary::token::{Spell, as_id, as_word};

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
    #[serde(default, skip_serializing_if = "Option::is_none")]
    index: Option<StoredIndex>,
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
        Ok(Self::of_distinct(tokens, settings.open)?.with_settings(settings))
    }

    fn with_settings(mut self, settings: Settings) -> Self {
        self.bos_is_outcome = settings.bos_is_outcome;
        self.unk_spelling = settings.unk.map(Into::into);
        self.has_markers = !settings.no_markers;
        self.with_tokenizer(settings.tokenizer)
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
        Ok(StoredVocabulary { token_type, settings: self.settings(), spellings, index: None })
    }

    /// [`Self::store`], with an index if the vocabulary is large.
    pub(crate) fn store_indexed(
        &self,
        sections: &mut SectionWriter<'_, '_>,
    ) -> Result<StoredVocabulary> {
        let mut stored = self.store(sections)?;
        let words = self.tokens().len();
        if words >= INDEXED_WORDS
            && self.is_open()
            && self.tokens().next().and_then(as_word).is_some()
            && let Some(slots) =
                word_index::build(self.tokens().filter_map(as_word).map(str::as_bytes))
        {
            let slots = sections.section(bytemuck::cast_slice(&slots), &Workspace::unbounded())?;
            stored.index = Some(StoredIndex { words: words as u32, slots });
        }
        Ok(stored)
    }
}

/// Each spelling in a section of them, or `None` for one that is not UTF-8.
pub(super) fn spellings(bytes: &[u8]) -> impl Iterator<Item = Option<&str>> {
    let mut start = 0;
    memchr::memchr_iter(SEPARATOR, bytes)
        .map(move |end| str::from_utf8(&bytes[std::mem::replace(&mut start, end + 1)..end]).ok())
}

impl StoredVocabulary {
    /// [`Self::load`], which leaves the words in the file if it has an index of them.
    pub(crate) fn load_lazily<T: Spell + ?Sized>(
        mut self,
        file: &Arc<Container>,
    ) -> Result<Vocabulary<T>> {
        let are_words = self.token_type == str::NAME && TypeId::of::<T>() == TypeId::of::<str>();
        let Some(index) = self.index.take().filter(|_| are_words && self.settings.open) else {
            return self.load(file);
        };
        let words = IndexedWords::new(file, index, self.spellings)
            .ok_or_else(|| file.damaged("its vocabulary is unreadable"))?;
        Ok(Vocabulary::of_file(Arc::new(words)).with_settings(self.settings))
    }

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
        let tokens = spellings(bytes).map(|spelling| T::parse(spelling?));
        let tokens = tokens.collect::<Option<_>>().ok_or_else(damaged)?;
        let mut vocabulary =
            Vocabulary::from_parts(self.settings, tokens).map_err(|_| damaged())?;
        vocabulary.spelled_type = (self.token_type != T::NAME).then(|| self.token_type.into());
        Ok(vocabulary)
    }
}

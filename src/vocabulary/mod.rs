//! Tokens become `u32` ids here. Tables and hot loops never see a token.

pub(crate) mod check;
pub(crate) mod encode;
pub(crate) mod encoder;
pub(crate) mod escapes;
pub(crate) mod filed;
mod index;
pub(crate) mod token;
mod union;
pub(crate) mod unk;
pub(crate) mod word_list;

use std::any::TypeId;
use std::borrow::{Borrow, Cow};
use std::path::Path;
use std::sync::{Arc, OnceLock};

use castaway::cast;

use self::filed::Filed;
use self::index::{Index, Key};
use self::token::{AsToken, BOS, EOS, Id, Spell, Token, as_word};
use crate::engine::runtime::column::ranges;
use crate::engine::runtime::memory::PREFETCH_GROUP;
use crate::error::{Error, Result};
use crate::text::markers::MARKERS;
use crate::text::tokenizer::Tokenizer;

/// The most ids in a vocabulary.
pub const MAX_VOCABULARY: usize = 1 << 31;

/// The id of UNK in an open vocabulary.
const UNK: Id = 2;

/// The tokens a model knows, each with an [`Id`], and the [`Tokenizer`] that finds them in text.
///
/// Ids are [`BOS`], [`EOS`], then UNK if the vocabulary is open, then the tokens in the order in
/// which they were first given. As a rule, every id but BOS is an *outcome*, something a model can predict.
/// Distributions and dense tables are indexed by id.
///
/// ```
/// use tallygram::Vocabulary;
///
/// let open = Vocabulary::<str>::open(["rain", "sun"])?;
/// assert_eq!((open.id("sun"), open.id("fog")), (4, open.unk()));
///
/// let closed = Vocabulary::<char>::closed("ACGT".chars())?;
/// assert_eq!((closed.len(), closed.get(&'A'), closed.get(&'N')), (6, Some(2), None));
/// # Ok::<(), tallygram::Error>(())
/// ```
pub struct Vocabulary<T: Token + ?Sized = str> {
    tokens: Vec<T::Owned>,
    index: Index,
    /// If this is some, it has the tokens, and the two fields above are empty.
    filed: Option<Filed<T>>,
    open: bool,
    pub(crate) bos_is_outcome: bool,
    pub(crate) has_markers: bool,
    tokenizer: Tokenizer,
    pub(crate) unk_spelling: Option<Arc<str>>,
    heap_bytes: usize,
    /// The [`Spell::NAME`] of the tokens, if they are the spellings of another type's.
    pub(crate) spelled_type: Option<Arc<str>>,
    /// The word list that the tokens come from, if they do.
    pub(crate) word_list: Option<Arc<Path>>,
    /// Ids in the order of their spellings, for completion.
    alphabetical: OnceLock<Vec<Id>>,
}

impl<T: Token + ?Sized> Default for Vocabulary<T> {
    /// An open vocabulary with no tokens yet.
    fn default() -> Self {
        Self::with_capacity(0, true)
    }
}

impl<T: Token + ?Sized> Vocabulary<T> {
    /// These tokens and UNK, which stands for all others.
    ///
    /// # Errors
    /// If there is no token, or there are more than [`MAX_VOCABULARY`] ids.
    pub fn open<Via>(tokens: impl IntoIterator<Item: AsToken<T, Via>>) -> Result<Self> {
        Self::with_capacity(0, true).listing(tokens)
    }

    /// A vocabulary of `tokens`, or the index of the first one that repeats another.
    pub(crate) fn of_distinct(tokens: Vec<T::Owned>, open: bool) -> Result<Self, usize> {
        let mut index = Index::with_capacity(tokens.len());
        let empty = Self::with_capacity(0, open);
        let first = empty.first() as usize;
        if first + tokens.len() > MAX_VOCABULARY {
            return Err(MAX_VOCABULARY - first);
        }
        let token = |at: usize| -> &T { tokens[at].borrow() };
        let mut keys = Vec::new();
        for group in ranges(tokens.len(), PREFETCH_GROUP) {
            keys.extend(group.clone().map(|at| index.key(token(at))));
            keys.iter().for_each(|&key| index.prefetch(index.home(key)));
            for (at, key) in group.zip(keys.drain(..)) {
                if index.find(key, |id| token(id as usize - first) == token(at)).is_some() {
                    return Err(at);
                }
                index.insert(key, (first + at) as Id);
            }
        }
        let heap_bytes = tokens.iter().map(Self::heap_bytes_of).sum();
        Ok(Self { tokens, index, heap_bytes, ..empty })
    }

    /// These tokens alone. Any other is an error in training and has probability zero in scoring.
    ///
    /// # Errors
    /// If there is no token, or there are more than [`MAX_VOCABULARY`] ids.
    pub fn closed<Via>(tokens: impl IntoIterator<Item: AsToken<T, Via>>) -> Result<Self> {
        Self::with_capacity(0, false).listing(tokens)
    }

    /// The same tokens without UNK.
    pub(crate) fn into_closed(self) -> Self {
        debug_assert!(self.filed.is_none());
        let closed = Self::of_distinct(self.tokens, false).expect("the tokens are distinct");
        Self { tokenizer: self.tokenizer, word_list: self.word_list, ..closed }
    }

    /// Makes BOS an outcome too, as in textbook tables that are square.
    #[must_use]
    pub fn with_bos_as_outcome(self) -> Self {
        Self { bos_is_outcome: true, ..self }
    }

    /// Uses `tokenizer` for text, in place of splitting on white space.
    #[must_use]
    pub fn with_tokenizer(self, tokenizer: Tokenizer) -> Self {
        Self { tokenizer, ..self }
    }

    /// The tokenizer for text.
    pub fn tokenizer(&self) -> &Tokenizer {
        &self.tokenizer
    }

    /// The number of ids, markers included.
    #[expect(clippy::len_without_is_empty, reason = "the markers are always there")]
    pub fn len(&self) -> usize {
        self.first() as usize
            + self.filed.as_ref().map_or(self.tokens.len(), |filed| filed.words.len())
    }

    /// Whether UNK is an outcome.
    pub fn is_open(&self) -> bool {
        self.open
    }

    /// The id of every unknown token. In a closed vocabulary it lies outside all tables.
    pub fn unk(&self) -> Id {
        if self.open { UNK } else { Id::MAX }
    }

    /// The ids a model can predict. Their number is the V of the formulas.
    pub fn outcomes(&self) -> std::ops::Range<Id> {
        let first = match (self.has_markers, self.bos_is_outcome) {
            (true, true) => BOS,
            (true, false) => EOS,
            (false, _) => EOS + 1,
        };
        first..self.len() as Id
    }

    /// Whether documents were counted between BOS and EOS. If [not](crate::Counts::without_markers),
    /// the two keep their ids but are no outcomes.
    pub fn has_markers(&self) -> bool {
        self.has_markers
    }

    /// The id of `token`, if it is known.
    #[inline]
    pub fn get(&self, token: &T) -> Option<Id> {
        match &self.filed {
            None => self.index.find(self.index.key(token), |id| self.token(id) == Some(token)),
            Some(filed) => filed.words.find(as_word(token)?.as_bytes()),
        }
    }

    /// The id of `token`, or [`unk`](Self::unk).
    #[inline]
    pub fn id(&self, token: &T) -> Id {
        self.get(token).unwrap_or(self.unk())
    }

    /// The token with this id. Markers have none.
    #[inline]
    pub fn token(&self, id: Id) -> Option<&T> {
        let place = id.checked_sub(self.first())?;
        self.owned_tokens().get(place as usize).map(Borrow::borrow)
    }

    /// The tokens in id order, without the markers.
    pub fn tokens(&self) -> impl ExactSizeIterator<Item = &T> {
        self.owned_tokens().iter().map(Borrow::borrow)
    }

    #[inline]
    fn owned_tokens(&self) -> &[T::Owned] {
        self.filed.as_ref().map_or(&self.tokens, Filed::tokens)
    }

    /// A document as ids, between BOS and EOS.
    pub fn encode<Via>(&self, document: impl IntoIterator<Item: AsToken<T, Via>>) -> Vec<Id> {
        let ids = document.into_iter().map(|token| self.id(token.as_token()));
        [BOS].into_iter().chain(ids).chain([EOS]).collect()
    }

    /// The id that `token` means in a query: that of [`word_id`](Vocabulary::word_id) if tokens
    /// are strings, and otherwise its own.
    #[inline]
    pub(crate) fn query_id(&self, token: &T) -> Id {
        // These casts are resolved at compile time.
        if let (Ok(words), Ok(word)) = (cast!(self, &Vocabulary<str>), cast!(token, &str)) {
            words.word_id(word)
        } else if let (Ok(words), Ok(word)) =
            (cast!(self, &Vocabulary<String>), cast!(token, &String))
        {
            words.word_id(word)
        } else {
            self.id(token)
        }
    }

    /// The ids that `tokens` mean in a query.
    pub(crate) fn query_ids<Via>(
        &self,
        tokens: impl IntoIterator<Item: AsToken<T, Via>>,
    ) -> Vec<Id> {
        tokens.into_iter().map(|token| self.query_id(token.as_token())).collect()
    }

    /// The document that `tokens` mean in a query, between BOS and EOS. Markers among the tokens
    /// end documents, as they do in text.
    pub(crate) fn query_document<Via>(
        &self,
        tokens: impl IntoIterator<Item: AsToken<T, Via>>,
    ) -> Vec<Id> {
        let ids = self.query_ids(tokens);
        let documents = ids.split(|&id| id <= EOS).filter(|document| !document.is_empty());
        let ids: Vec<Id> = documents.flat_map(|ids| [&[BOS], ids, &[EOS]].concat()).collect();
        if ids.is_empty() { vec![BOS, EOS] } else { ids }
    }

    /// The id of the first token.
    #[inline]
    pub(crate) fn first(&self) -> Id {
        UNK + Id::from(self.open)
    }

    pub(crate) fn with_capacity(capacity: usize, open: bool) -> Self {
        // Saved `char` and `u8` models can then read text when opened as `str` models.
        let tokenizer = match TypeId::of::<T>() {
            id if id == TypeId::of::<char>() => Tokenizer::characters(),
            id if id == TypeId::of::<u8>() => Tokenizer::bytes(),
            _ => Tokenizer::whitespace(),
        };
        Self {
            tokens: Vec::with_capacity(capacity),
            index: Index::with_capacity(capacity),
            filed: None,
            open,
            unk_spelling: None,
            bos_is_outcome: false,
            has_markers: true,
            tokenizer,
            heap_bytes: 0,
            spelled_type: None,
            word_list: None,
            alphabetical: OnceLock::new(),
        }
    }

    fn listing<Via>(mut self, tokens: impl IntoIterator<Item: AsToken<T, Via>>) -> Result<Self> {
        tokens.into_iter().try_for_each(|token| self.insert(token.as_token()).map(drop))?;
        if self.tokens.is_empty() {
            return Err(Error::parameter("vocabulary", "it is empty; list at least one token"));
        }
        Ok(self)
    }

    /// The id of `token`, which is added if it is new.
    ///
    /// # Errors
    /// If there would be more than [`MAX_VOCABULARY`] ids.
    #[inline]
    pub fn insert(&mut self, token: &T) -> Result<Id> {
        if self.filed.is_some() {
            self.unfile()?;
        }
        let key = self.index.key(token);
        match self.index.find(key, |id| self.token(id) == Some(token)) {
            Some(id) => Ok(id),
            None => self.append(key, token.to_owned()),
        }
    }

    fn heap_bytes_of(token: &T::Owned) -> usize {
        let bytes = (size_of_val::<T>(token.borrow()) + 16).max(32);
        if std::mem::needs_drop::<T::Owned>() { bytes } else { 0 }
    }

    fn append(&mut self, key: Key, token: T::Owned) -> Result<Id> {
        if self.len() >= MAX_VOCABULARY {
            let limit = format!("a vocabulary holds at most {MAX_VOCABULARY} tokens");
            return Err(Error::Limit(limit));
        }
        let id = self.len() as Id;
        self.heap_bytes += Self::heap_bytes_of(&token);
        self.index.insert(key, id);
        self.tokens.push(token);
        self.alphabetical.take();
        self.spelled_type = None;
        Ok(id)
    }

    /// The tokens whose ids pass `keep`, with the new id of each old one.
    pub(crate) fn subset(&self, keep: impl Fn(Id) -> bool) -> Result<(Self, Vec<Id>)> {
        let mut subset = Self::with_capacity(0, self.open).with_tokenizer(self.tokenizer.clone());
        subset.bos_is_outcome = self.bos_is_outcome;
        subset.has_markers = self.has_markers;
        subset.unk_spelling = self.unk_spelling.clone();
        let ids = (0..self.len() as Id).map(|id| match self.token(id) {
            Some(token) if keep(id) => subset.insert(token),
            Some(_) => Ok(self.unk()),
            None => Ok(id),
        });
        let ids = ids.collect::<Result<_>>()?;
        subset.spelled_type = self.spelled_type.clone();
        Ok((subset, ids))
    }

    /// Adds the tokens of `other` if `grow`, and gives the id here of each id there.
    pub(crate) fn absorb(&mut self, other: &Self, grow: bool) -> Result<Vec<Id>> {
        other.check_spelled()?;
        let keeps_type =
            grow && (self.tokens().len() == 0 || self.spelled_type == other.spelled_type);
        let mut ids = vec![BOS, EOS];
        ids.extend(other.open.then(|| self.unk()));
        for token in other.tokens() {
            ids.push(if grow { self.insert(token)? } else { self.id(token) });
        }
        if keeps_type {
            self.spelled_type = other.spelled_type.clone();
        }
        Ok(ids)
    }

    /// About how much memory the vocabulary takes.
    pub(crate) fn bytes(&self) -> usize {
        self.index.bytes() + size_of_val(self.tokens.as_slice()) + self.heap_bytes
    }
}

impl<T: Spell + ?Sized> Vocabulary<T> {
    /// An id as text: its token's spelling, or `<s>`, `</s>` or `<unk>`.
    pub fn spell(&self, id: Id) -> Cow<'_, str> {
        self.token(id).map_or(MARKERS[id.min(UNK) as usize].into(), T::spell)
    }

    /// An id as people read it: its spelling as the tokenizer [shows](Tokenizer::show) it.
    pub fn show(&self, id: Id) -> String {
        self.tokenizer.show(&self.spell(id)).into_owned()
    }

    /// The id that is [shown](Self::show) as `text`, or else the one that is spelled so, or
    /// [`unk`](Self::unk). Strings are then read as by [`word_id`](Vocabulary::word_id).
    pub fn shown_id(&self, text: &str) -> Id {
        let subword = self.tokenizer.spelling_of(text).and_then(|spelling| T::parse(&spelling));
        let marker = || [BOS, EOS].into_iter().find(|&id| MARKERS[id as usize] == text);
        let spelled = || T::parse(text).map(|token| self.query_id(token.borrow()));
        subword
            .and_then(|token| self.get(token.borrow()))
            .or_else(spelled)
            .or_else(marker)
            .unwrap_or(self.unk())
    }

    /// The ids of the tokens whose spelling starts with `prefix`.
    pub(crate) fn starting_with(&self, prefix: &str) -> &[Id] {
        let ids = self.alphabetical.get_or_init(|| {
            let mut ids: Vec<Id> = (self.first()..self.len() as Id).collect();
            ids.sort_by_cached_key(|&id| self.spell(id));
            ids
        });
        let ids = &ids[ids.partition_point(|&id| *self.spell(id) < *prefix)..];
        &ids[..ids.partition_point(|&id| self.spell(id).starts_with(prefix))]
    }
}

impl<T: Token + ?Sized> Clone for Vocabulary<T> {
    fn clone(&self) -> Self {
        Self {
            tokens: self.tokens.iter().map(|token| T::to_owned(token.borrow())).collect(),
            filed: self.filed.clone(),
            unk_spelling: self.unk_spelling.clone(),
            index: self.index.clone(),
            tokenizer: self.tokenizer.clone(),
            alphabetical: OnceLock::new(),
            spelled_type: self.spelled_type.clone(),
            word_list: self.word_list.clone(),
            ..*self
        }
    }
}

impl<T: Token + ?Sized> std::fmt::Debug for Vocabulary<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut fields = f.debug_struct("Vocabulary");
        fields.field("len", &self.len()).field("open", &self.open).finish_non_exhaustive()
    }
}

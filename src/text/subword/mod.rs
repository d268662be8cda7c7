//! Subword tokenizers, on the Hugging Face `tokenizers` crate.

use std::path::Path;
use std::sync::Arc;

use foldhash::{HashMap, HashMapExt};
use serde::{Deserialize, Serialize};
use tokenizers::models::bpe::{BPE, BpeTrainer};
use tokenizers::pre_tokenizers::byte_level::ByteLevel;
use tokenizers::{
    AddedToken, Decoder, OffsetReferential, OffsetType, PreTokenizedString, PreTokenizer,
    PreTokenizerWrapper,
};

use super::pieces::Pieces;
use super::tokenizer::{Tokenizer, Unit, without_markers};
use crate::error::{Error, Result};
use crate::io::input::Input;
use crate::runtime::workers;

#[derive(Clone, Serialize, Deserialize)]
#[serde(try_from = "Arc<str>", into = "Arc<str>")]
pub(super) struct Subword {
    json: Arc<str>,
    inner: Arc<tokenizers::Tokenizer>,
    /// Whether a line's subwords are those of its [`words`], each cut alone.
    by_word: bool,
}

impl Tokenizer {
    /// Subwords from a Hugging Face `tokenizer.json`. Its padding, truncation and special tokens
    /// are not applied. Needs the `subword` feature.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        let mut json = String::new();
        Input::from(&path).for_each(|line| {
            json.push_str(line);
            Ok(())
        })?;
        let subword = json.parse().and_then(Subword::new).map_err(|error| {
            Error::file(path.as_ref(), format!("not a Hugging Face tokenizer.json ({error})"))
        })?;
        let mut tokenizer = Self::default();
        tokenizer.unit = Unit::Subword(subword);
        Ok(tokenizer)
    }

    /// Learns a byte-level BPE of up to `size` subwords from `documents`, keeping this
    /// tokenizer's lower-casing and NFC. Needs the `subword` feature.
    pub fn train_bpe(mut self, documents: &[impl AsRef<str> + Sync], size: usize) -> Result<Self> {
        if !(256..=1 << 24).contains(&size) {
            return Err(Error::parameter("BPE size", format!("{size}; use 256 to 16777216")));
        }
        let bytes = ByteLevel::new(true, false, true);
        let alphabet = ByteLevel::alphabet().into_iter().collect();
        let trainer = BpeTrainer::builder().vocab_size(size).initial_alphabet(alphabet);
        // Counting the words first spares the slow pre-tokenizer their repeats.
        let (mut words_seen, mut counts) = (HashMap::<String, u64>::new(), HashMap::new());
        for line in documents {
            for word in words(&self.normalize(without_markers(line.as_ref().trim_ascii()))) {
                match words_seen.get_mut(word) {
                    Some(count) => *count += 1,
                    None => drop(words_seen.insert(word.to_owned(), 1)),
                }
            }
        }
        for (word, count) in words_seen {
            workers::checkpoint()?;
            let mut parts = PreTokenizedString::from(word);
            bytes.pre_tokenize(&mut parts).map_err(failed)?;
            for (part, ..) in parts.get_splits(OffsetReferential::Normalized, OffsetType::None) {
                *counts.entry(part.to_owned()).or_insert(0) += count;
            }
        }
        let (counts, mut model) = (
            counts.into_iter().map(|(part, count)| (part.into(), count)).collect(),
            BPE::default(),
        );
        trainer.show_progress(false).build().do_train(&counts, &mut model).map_err(failed)?;
        let mut inner = tokenizers::Tokenizer::new(model);
        inner.with_pre_tokenizer(Some(bytes)).with_decoder(Some(bytes));
        self.unit = Unit::Subword(Subword::new(inner).map_err(failed)?);
        Ok(self)
    }
}

impl Subword {
    fn new(mut inner: tokenizers::Tokenizer) -> tokenizers::Result<Self> {
        inner.with_padding(None).with_truncation(None)?;
        Ok(Self::of(inner.to_string(false)?.into(), inner))
    }

    fn of(json: Arc<str>, inner: tokenizers::Tokenizer) -> Self {
        let plain = |added: &AddedToken| {
            !(added.lstrip
                || added.rstrip
                || added.single_word
                || added.content.contains(char::is_whitespace))
        };
        let by_word = matches!(inner.get_pre_tokenizer(), Some(PreTokenizerWrapper::ByteLevel(bytes)) if bytes.use_regex)
            && inner.get_normalizer().is_none()
            && inner.get_added_tokens_decoder().values().all(plain);
        Self { json, inner: Arc::new(inner), by_word }
    }

    pub(super) fn cut(&self, text: &str, pieces: &mut Pieces) -> Result<()> {
        let encode = |text: &str| self.inner.encode(text, false).map_err(failed);
        if !self.by_word {
            encode(text.trim_ascii())?.get_tokens().iter().for_each(|token| pieces.push(token));
            return Ok(());
        }
        let mut memo = std::mem::take(&mut pieces.memo);
        if memo.words.len() > 1 << 18
            || !memo.owner.as_ref().is_some_and(|owner| Arc::ptr_eq(owner, &self.json))
        {
            memo = Memo { owner: Some(Arc::clone(&self.json)), ..Memo::default() };
        }
        for word in words(text.trim_ascii()) {
            // Byte-level subwords never hold white space, so spaces can separate them.
            match memo.words.get(word) {
                Some(subwords) => pieces.push_words(subwords),
                None => {
                    let subwords = encode(word)?.get_tokens().join(" ");
                    pieces.push_words(&subwords);
                    memo.words.insert(word.into(), subwords.into());
                }
            }
        }
        pieces.memo = memo;
        Ok(())
    }

    pub(super) fn join(&self, tokens: &[&str]) -> Result<String> {
        let Some(decoder) = self.inner.get_decoder() else { return Ok(tokens.join(" ")) };
        let text = decoder.decode(tokens.iter().map(|&token| token.to_owned()).collect());
        Ok(text.map_err(failed)?.trim_start().to_owned())
    }
}

/// The subwords of the words that one tokenizer has cut.
#[derive(Default)]
pub(super) struct Memo {
    owner: Option<Arc<str>>,
    words: HashMap<Box<str>, Box<str>>,
}

/// Cuts `text` before each space that follows something other than white space. No piece of the
/// byte-level pre-tokenizer spans such a place.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let cuts = memchr::memchr_iter(b' ', text.as_bytes())
        .filter(|&at| text[..at].ends_with(|c: char| !c.is_whitespace()));
    let mut start = 0;
    cuts.chain((!text.is_empty()).then_some(text.len()))
        .map(move |end| &text[std::mem::replace(&mut start, end)..end])
}

fn failed(error: tokenizers::Error) -> Error {
    Error::parameter("tokenizer", error.to_string())
}

impl TryFrom<Arc<str>> for Subword {
    type Error = tokenizers::Error;

    fn try_from(json: Arc<str>) -> tokenizers::Result<Self> {
        Ok(Self::of(Arc::clone(&json), json.parse()?))
    }
}

impl From<Subword> for Arc<str> {
    fn from(subword: Subword) -> Self {
        subword.json
    }
}

impl PartialEq for Subword {
    fn eq(&self, other: &Self) -> bool {
        self.json == other.json
    }
}

impl std::fmt::Debug for Subword {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} subwords", self.inner.get_vocab_size(false))
    }
}

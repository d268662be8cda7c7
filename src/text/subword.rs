//! Subword tokenizers, on the Hugging Face `tokenizers` crate.

use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tokenizers::Decoder;
use tokenizers::models::TrainerWrapper;
use tokenizers::models::bpe::{BPE, BpeTrainer};
use tokenizers::pre_tokenizers::byte_level::ByteLevel;

use super::pieces::Pieces;
use super::tokenizer::{Tokenizer, Unit, without_markers};
use crate::error::{Error, Result};
use crate::io::input::Input;

#[derive(Clone, Serialize, Deserialize)]
#[serde(try_from = "Arc<str>", into = "Arc<str>")]
pub(super) struct Subword {
    json: Arc<str>,
    inner: Arc<tokenizers::Tokenizer>,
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
        let mut inner = tokenizers::Tokenizer::new(BPE::default());
        inner.with_pre_tokenizer(Some(bytes)).with_decoder(Some(bytes));
        let alphabet = ByteLevel::alphabet().into_iter().collect();
        let trainer = BpeTrainer::builder().vocab_size(size).initial_alphabet(alphabet);
        let mut trainer = TrainerWrapper::from(trainer.show_progress(false).build());
        let lines = documents
            .iter()
            .map(|line| self.normalize(without_markers(line.as_ref().trim_ascii())));
        inner.train(&mut trainer, lines).map_err(failed)?;
        self.unit = Unit::Subword(Subword::new(inner).map_err(failed)?);
        Ok(self)
    }
}

impl Subword {
    fn new(mut inner: tokenizers::Tokenizer) -> tokenizers::Result<Self> {
        inner.with_padding(None).with_truncation(None)?;
        Ok(Self { json: inner.to_string(false)?.into(), inner: Arc::new(inner) })
    }

    pub(super) fn cut(&self, text: &str, pieces: &mut Pieces) -> Result<()> {
        let encoding = self.inner.encode(text.trim_ascii(), false).map_err(failed)?;
        encoding.get_tokens().iter().for_each(|token| pieces.push(token));
        Ok(())
    }

    pub(super) fn join(&self, tokens: &[&str]) -> Result<String> {
        let Some(decoder) = self.inner.get_decoder() else { return Ok(tokens.join(" ")) };
        let text = decoder.decode(tokens.iter().map(|&token| token.to_owned()).collect());
        Ok(text.map_err(failed)?.trim_start().to_owned())
    }
}

fn failed(error: tokenizers::Error) -> Error {
    Error::parameter("tokenizer", error.to_string())
}

impl TryFrom<Arc<str>> for Subword {
    type Error = tokenizers::Error;

    fn try_from(json: Arc<str>) -> tokenizers::Result<Self> {
        Ok(Self { inner: Arc::new(json.parse()?), json })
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

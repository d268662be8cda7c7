//! The two releases of the Hugging Face `tokenizers` crate, behind one type.
//!
//! Each version of `tokenizer.json` is read by the release that writes it. 1.x also converts
//! version 1.0, but refuses some of its pre-tokenizers, and models that hold those must open.

use serde::Deserialize;
use serde_json::Value;
use tokenizers::models::ModelWrapper;
use tokenizers::{AddedToken, Decoder, PreTokenizerWrapper};
use tokenizers_1::EncodeOptions;
use tokenizers_1::decoders::Decode;

pub(super) type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

pub(super) enum Library {
    Version1(Box<tokenizers::Tokenizer>),
    Version2(tokenizers_1::Tokenizer),
}

/// What is needed of a `tokenizer.json` besides what the libraries tell.
#[derive(Deserialize)]
pub(super) struct Outline {
    version: Option<String>,
    model: OutlineModel,
}

#[derive(Deserialize)]
struct OutlineModel {
    unk_token: Option<String>,
    unk_id: Option<u32>,
    dropout: Option<f64>,
}

impl Library {
    /// The tokenizer in `json` without its padding, truncation and dropout, and the spelling of
    /// its unknown token.
    pub(super) fn parse(json: &str) -> Result<(Self, Option<String>)> {
        let Outline { version, model } = serde_json::from_str(json)?;
        let library = if version.is_none_or(|version| version == "1.0") {
            let mut tokenizer: tokenizers::Tokenizer = json.parse()?;
            tokenizer.with_padding(None).with_truncation(None)?;
            if let (ModelWrapper::BPE(bpe), Some(_)) = (tokenizer.get_model(), model.dropout) {
                let mut bpe = bpe.clone();
                bpe.dropout = None;
                tokenizer.with_model(bpe);
            }
            Self::Version1(Box::new(tokenizer))
        } else {
            Self::Version2(tokenizers_1::from_str(&without_options(json)?)?)
        };
        let unknown = model.unk_token.or_else(|| library.spell(model.unk_id?));
        Ok((library, unknown))
    }

    /// `json`, which this was parsed from, spelled alike for all files that hold this tokenizer.
    pub(super) fn canonical(&self, json: &str) -> Result<String> {
        match self {
            Self::Version1(tokenizer) => tokenizer.to_string(false),
            Self::Version2(_) => without_options(json),
        }
    }

    /// The subwords of `text`. They are spelled from their ids, because an encoding's own
    /// spellings are the text itself for unknown and added tokens.
    pub(super) fn encode(&self, text: &str) -> Result<Vec<String>> {
        let ids = match self {
            Self::Version1(tokenizer) => tokenizer.encode_fast(text, false)?.get_ids().to_vec(),
            Self::Version2(tokenizer) => {
                let mut tokens = Vec::new();
                tokenizer.encode_into(text, &EncodeOptions::no_specials(), &mut tokens)?;
                tokens.into_iter().map(|token| token.id()).collect()
            }
        };
        ids.into_iter().map(|id| Ok(self.spell(id).ok_or("an id has no token")?)).collect()
    }

    fn spell(&self, id: u32) -> Option<String> {
        match self {
            Self::Version1(tokenizer) => tokenizer.id_to_token(id),
            Self::Version2(tokenizer) => tokenizer.id_to_token(id),
        }
    }

    pub(super) fn decode(&self, tokens: Vec<String>) -> Result<String> {
        match self {
            Self::Version1(tokenizer) => match tokenizer.get_decoder() {
                Some(decoder) => decoder.decode(tokens),
                None => Ok(tokens.join(" ")),
            },
            Self::Version2(tokenizer) => match tokenizer.get_decoder() {
                Some(decoder) => decoder.decode(tokens),
                None => Ok(tokens.join(" ")),
            },
        }
    }

    /// Every subword with its id, in that order.
    pub(super) fn subwords(&self) -> Vec<(u32, String)> {
        let mut ids: Vec<u32> = match self {
            Self::Version1(tokenizer) => tokenizer.get_vocab(true).into_values().collect(),
            Self::Version2(tokenizer) => tokenizer.get_vocab(true).map(|(_, id)| id).collect(),
        };
        ids.sort_unstable();
        ids.into_iter().filter_map(|id| Some((id, self.spell(id)?))).collect()
    }

    /// Whether the subwords of a line are those of its words, each cut alone with the space before
    /// it, and whether remembering those would save time. 1.x remembers words itself.
    pub(super) fn is_quicker_by_word(&self) -> bool {
        let Self::Version1(tokenizer) = self else { return false };
        let is_plain = |added: &AddedToken| {
            let looks_around = added.lstrip || added.rstrip || added.single_word;
            !looks_around && !added.content.contains(char::is_whitespace)
        };
        let splits_bytes = match tokenizer.get_pre_tokenizer() {
            Some(PreTokenizerWrapper::ByteLevel(bytes)) => bytes.use_regex,
            _ => false,
        };
        splits_bytes
            && tokenizer.get_normalizer().is_none()
            && tokenizer.get_added_tokens_decoder().values().all(is_plain)
    }
}

fn without_options(json: &str) -> Result<String> {
    let mut file: Value = serde_json::from_str(json)?;
    for option in ["/padding", "/truncation", "/model/dropout"] {
        file.pointer_mut(option).map(Value::take);
    }
    Ok(file.to_string())
}

//! Subword tokenizers: Hugging Face's and SentencePiece's.

mod byte_level;
mod hugging_face;
mod learn;
mod library;
mod sentencepiece;

use std::path::Path;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};

use self::hugging_face::HuggingFace;
use self::sentencepiece::SentencePiece;
use super::pieces::Pieces;
use super::tokenizer::Definition;
use crate::error::{Error, Result};
use crate::io::input::Input;

#[derive(Clone)]
pub(crate) struct Subword {
    pub(crate) definition: Definition,
    kind: Arc<Kind>,
    /// How the tokenizer spells its own unknown token.
    pub(super) unknown: Option<String>,
}

enum Kind {
    HuggingFace(HuggingFace),
    SentencePiece(Box<SentencePiece>),
}

/// What a thread keeps from one text to the next.
#[derive(Default)]
pub(super) struct Memo {
    owner: Option<Arc<Kind>>,
    hugging_face: hugging_face::Memo,
    sentencepiece: sentencepiece::Memo,
}

/// Words that a [`Memo`] holds before it starts again.
const MEMO_WORDS: usize = 1 << 18;
const MEMO_BYTES_PER_WORD: usize = 128;

impl Subword {
    pub(crate) fn parse(definition: Definition) -> library::Result<Self> {
        let (kind, unknown) = match &definition {
            Definition::Json(json) => {
                let (tokenizer, unknown) = HuggingFace::parse(json)?;
                (Kind::HuggingFace(tokenizer), unknown)
            }
            Definition::SentencePiece(base64) => {
                let model = SentencePiece::parse(&BASE64_STANDARD.decode(&**base64)?)?;
                let unknown = model.unknown().to_owned();
                (Kind::SentencePiece(Box::new(model)), Some(unknown))
            }
        };
        Ok(Self { definition, kind: Arc::new(kind), unknown })
    }

    pub(super) fn read(path: &Path) -> Result<Self> {
        let bytes = std::fs::read(path).map_err(|error| Error::io("read", path, error))?;
        if SentencePiece::could_begin(&bytes) {
            let definition = Definition::SentencePiece(BASE64_STANDARD.encode(bytes).into());
            return Self::parse(definition).map_err(|why| {
                Error::file(path, format!("not a usable SentencePiece model ({why})"))
            });
        }
        let mut json = String::new();
        Input::from_reader(path, std::io::Cursor::new(bytes)).for_each(|line| {
            json.push_str(line);
            Ok(())
        })?;
        let parse = || {
            let (tokenizer, unknown) = HuggingFace::parse(&json)?;
            let definition = Definition::Json(tokenizer.library.canonical(&json)?.into());
            library::Result::Ok(Self {
                definition,
                kind: Arc::new(Kind::HuggingFace(tokenizer)),
                unknown,
            })
        };
        parse().map_err(|why| {
            let problem =
                format!("not a Hugging Face tokenizer.json or a SentencePiece model ({why})");
            Error::file(path, problem)
        })
    }

    pub(super) fn learn(texts: impl Iterator<Item: AsRef<str>>, size: usize) -> Result<Self> {
        Self::parse(Definition::Json(learn::learn(texts, size)?.into())).map_err(failed)
    }

    /// Every subword that text can give, in the tokenizer's order.
    pub(super) fn all(&self) -> Vec<String> {
        match &*self.kind {
            Kind::HuggingFace(_) => {
                self.numbered().into_iter().map(|(_, subword)| subword).collect()
            }
            Kind::SentencePiece(model) => model.subwords(),
        }
    }

    /// Every token with the tokenizer's id for it, in that order.
    pub(super) fn numbered(&self) -> Vec<(u32, String)> {
        match &*self.kind {
            Kind::HuggingFace(tokenizer) => tokenizer.library.subwords(),
            Kind::SentencePiece(model) => model.numbered(),
        }
    }

    /// If `text` starts `mid_line`, it goes on from an earlier passage.
    pub(super) fn cut(&self, text: &str, mid_line: bool, pieces: &mut Pieces) -> Result<()> {
        if text.is_empty() {
            return Ok(());
        }
        let mut memo = pieces.memo.take().unwrap_or_default();
        let is_ours = memo.owner.as_ref().is_some_and(|owner| Arc::ptr_eq(owner, &self.kind));
        let room = pieces.memo_bytes.map_or(usize::MAX, |bytes| bytes / MEMO_BYTES_PER_WORD);
        if !is_ours || memo.hugging_face.len() + memo.sentencepiece.len() > MEMO_WORDS.min(room) {
            *memo = Memo { owner: Some(Arc::clone(&self.kind)), ..Memo::default() };
        }
        match &*self.kind {
            Kind::HuggingFace(tokenizer) => tokenizer.cut(text, &mut memo.hugging_face, pieces),
            Kind::SentencePiece(model) => {
                model.cut(text, mid_line, &mut memo.sentencepiece, pieces)
            }
        }
        .map_err(failed)?;
        pieces.memo = Some(memo);
        Ok(())
    }

    fn is_byte_level(&self) -> bool {
        matches!(&*self.kind, Kind::HuggingFace(tokenizer) if tokenizer.is_byte_level)
    }

    /// The text of `subword`, unless its spelling is readable as it is.
    pub(super) fn show(&self, subword: &str) -> Option<String> {
        self.is_byte_level().then(|| byte_level::show(subword))?
    }

    /// The reverse of [`Self::show`].
    pub(super) fn spell(&self, text: &str) -> Option<String> {
        self.is_byte_level().then(|| byte_level::spell(text))
    }

    pub(super) fn join(&self, tokens: &[&str]) -> Result<String> {
        let text = match &*self.kind {
            Kind::HuggingFace(tokenizer) => {
                let tokens = tokens.iter().map(|&token| token.to_owned()).collect();
                tokenizer.library.decode(tokens).map_err(failed)?
            }
            Kind::SentencePiece(model) => model.join(tokens),
        };
        Ok(text.trim_start().to_owned())
    }
}

fn failed(error: tokenizers::Error) -> Error {
    Error::parameter("tokenizer", error.to_string())
}

impl PartialEq for Subword {
    fn eq(&self, other: &Self) -> bool {
        self.definition == other.definition
    }
}

impl std::fmt::Debug for Subword {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Subword").finish_non_exhaustive()
    }
}

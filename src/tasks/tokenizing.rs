//! Choosing a tokenizer by name.

use crate::error::{Error, Result};
use crate::io::input::Input;
use crate::io::output::Existing;
use crate::io::prose::Purpose;
use crate::text::tokenizer::{Tokenizer, check_bpe_size};

const DEFAULT_BPE_SIZE: usize = 8000;

/// How a job cuts text into tokens. The default is that of any shards, or else white space.
#[derive(Clone, Debug, Default)]
pub struct Tokenizing {
    /// `bpe`, which is learned from the corpus, or anything that [`Tokenizer::named`] takes.
    pub name: Option<String>,
    /// The number of subwords that `bpe` learns; 8000 by default.
    pub bpe_size: Option<usize>,
    /// Lower-cases the text.
    pub lowercase: bool,
    /// Brings the text to Unicode normalisation form C.
    pub nfc: bool,
}

/// A tokenizer, or how to learn one.
pub(crate) struct Plan {
    pub(crate) tokenizer: Tokenizer,
    pub(crate) bpe_size: Option<usize>,
}

impl Tokenizing {
    pub(super) fn is_given(&self) -> bool {
        self.name.is_some() || self.lowercase || self.nfc
    }

    /// Checks the settings, and reads the tokenizer's file, which must not be the `output`.
    pub(crate) fn plan(&self, output: &Existing) -> Result<Plan> {
        let (tokenizer, bpe_size) = match (self.name.as_deref(), self.bpe_size) {
            (Some("bpe"), size) => (Tokenizer::default(), size.or(Some(DEFAULT_BPE_SIZE))),
            (_, Some(_)) => return Err(Error::parameter("--bpe-size", "it needs --tokenizer bpe")),
            (Some(name), None) => {
                if Tokenizer::names_file(name) {
                    output.keep(&Input::from(name))?;
                }
                (Tokenizer::named(name)?, None)
            }
            (None, None) => (Tokenizer::default(), None),
        };
        bpe_size.map(check_bpe_size).transpose()?;
        Ok(Plan { tokenizer: tokenizer.lowercase(self.lowercase).nfc(self.nfc), bpe_size })
    }
}

impl Plan {
    /// What the text to learn from is read for.
    pub(crate) fn purpose(&self) -> Purpose {
        if self.bpe_size.is_some() { Purpose::Learning } else { self.tokenizer.learning() }
    }

    /// The tokenizer, which a BPE learns from `documents`.
    pub(crate) fn build(self, documents: &[String]) -> Result<Tokenizer> {
        match self.bpe_size {
            Some(size) => self.tokenizer.train_bpe(documents, size),
            None => Ok(self.tokenizer),
        }
    }
}

//! Choosing a tokenizer by name.

use crate::error::{Error, Result};
use crate::io::input::Input;
use crate::io::output::Existing;
use crate::io::prose::Purpose;
use crate::text::normalizer::Normalizer;
use crate::text::tokenizer::{Tokenizer, Unit, check_bpe_size};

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
    /// Normalises the text as a web-filtering tool does.
    pub normalizer: Option<Normalizer>,
}

/// A tokenizer, or how to learn one.
pub(crate) struct Plan {
    pub(crate) tokenizer: Tokenizer,
    pub(crate) bpe_size: Option<usize>,
}

impl Tokenizing {
    /// Whether anything is asked for.
    pub fn is_given(&self) -> bool {
        self.name.is_some() || self.lowercase || self.nfc || self.normalizer.is_some()
    }

    /// The tokenizer that a model gets from these settings, if it has `own`.
    pub(super) fn over(&self, own: &Tokenizer) -> Result<Tokenizer> {
        let Plan { tokenizer: given, bpe_size } = self.plan(&Existing::default())?;
        if bpe_size.is_some() {
            return Err(Error::parameter(
                "--tokenizer",
                "a BPE is learned in training; name its file",
            ));
        }
        let is_named = self.name.is_some();
        if is_named && own.unit != Unit::Whitespace && own.unit != given.unit {
            let problem = format!("the model was trained with another ({own}); leave it out");
            return Err(Error::parameter("--tokenizer", problem));
        }
        Ok(Tokenizer {
            unit: if is_named { given.unit } else { own.unit.clone() },
            lowercase: given.lowercase || own.lowercase,
            nfc: given.nfc || own.nfc,
            normalizer: given.normalizer.or(own.normalizer),
        })
    }

    /// Fails if the tokenizer's file is the `output`.
    pub(crate) fn keep_file(&self, output: &Existing) -> Result<()> {
        let file = self.name.as_deref().filter(|name| Tokenizer::names_file(name));
        file.map_or(Ok(()), |file| output.keep(&Input::from(file)))
    }

    /// Checks the settings, and reads the tokenizer's file, which must not be the `output`.
    pub(crate) fn plan(&self, output: &Existing) -> Result<Plan> {
        self.keep_file(output)?;
        let (tokenizer, bpe_size) = match (self.name.as_deref(), self.bpe_size) {
            (Some("bpe"), size) => (Tokenizer::default(), size.or(Some(DEFAULT_BPE_SIZE))),
            (_, Some(_)) => return Err(Error::parameter("--bpe-size", "it needs --tokenizer bpe")),
            (Some(name), None) => (Tokenizer::named(name)?, None),
            (None, None) => (Tokenizer::default(), None),
        };
        bpe_size.map(check_bpe_size).transpose()?;
        let tokenizer = tokenizer.lowercase(self.lowercase).nfc(self.nfc);
        Ok(Plan { tokenizer: tokenizer.normalizer(self.normalizer), bpe_size })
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

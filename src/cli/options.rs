//! Arguments that several commands share, so that they mean the same everywhere.

use std::path::{Path, PathBuf};

use clap::Args;

use super::paths::{input, output};
use super::terminal::Terminal;
use crate::tasks::{Corpus, Destination, Opening, Tokenizing};
use crate::{AnyModel, Float, Format, Input, Model, Normalizer, Output, Result};

#[derive(Args)]
#[command(next_help_heading = "Reading text")]
pub(super) struct Reading {
    /// The encoding of the text, and of a model that is not UTF-8, such as latin1 [default: UTF-8, or UTF-16 by its byte-order mark]
    #[arg(long, value_name = "LABEL")]
    encoding: Option<String>,
    /// Take each record's text from this member of JSON Lines, such as doc.text, or this column of CSV, TSV or Parquet
    #[arg(long, value_name = "NAME")]
    field: Option<String>,
    /// Take each line as a document, even if the text looks like JSON, a table or counts, or has no spaces
    #[arg(long, conflicts_with = "field")]
    plain_text: bool,
}

impl Reading {
    pub(super) fn input(&self, path: &Path) -> Result<Input> {
        let input = self.plain_input(path)?;
        let input = if self.plain_text { input.plain_text() } else { input };
        Ok(if let Some(field) = &self.field { input.field(field) } else { input })
    }

    pub(super) fn optional(&self, path: Option<&Path>) -> Result<Option<Corpus>> {
        path.map(|path| self.input(path).map(Corpus::from)).transpose()
    }

    pub(super) fn model(&self, path: &Path) -> Result<Input> {
        model_input(path, self.encoding.as_deref())
    }

    /// An input that is never JSON Lines.
    pub(super) fn plain_input(&self, path: &Path) -> Result<Input> {
        decoded(path, self.encoding.as_deref())
    }
}

#[derive(Args)]
#[command(next_help_heading = "Reading text")]
pub(super) struct DocumentArgs {
    /// Take a file as one document, whose n-grams cross line ends
    #[arg(long)]
    running_text: bool,
    /// Put no <s> before each document and no </s> after it
    #[arg(long, short = 'n')]
    pub(super) no_markers: bool,
}

impl DocumentArgs {
    pub(super) fn apply(&self, input: Input) -> Input {
        if self.running_text { input.running_text() } else { input }
    }
}

pub(super) fn decoded(path: &Path, encoding: Option<&str>) -> Result<Input> {
    encoding.into_iter().try_fold(input(path), Input::encoding)
}

#[derive(Args)]
#[command(next_help_heading = "Tokens")]
pub(super) struct TokenizingArgs {
    /// whitespace, words, characters, bytes, bpe, or the path of a tokenizer.json or a SentencePiece .model [default: a model's own, or whitespace]
    #[arg(long, value_name = "KIND")]
    tokenizer: Option<String>,
    /// The number of subwords for --tokenizer bpe [default: 8000]
    #[arg(long, value_name = "N", requires = "tokenizer")]
    bpe_size: Option<usize>,
    /// Lower-case the text
    #[arg(long)]
    lowercase: bool,
    /// Bring the text to Unicode normalisation form C
    #[arg(long)]
    nfc: bool,
    /// Normalise the text as ccnet or datatrove does; a record is then one document
    #[arg(long, value_name = "TOOL")]
    normalize: Option<Normalizer>,
}

impl TokenizingArgs {
    pub(super) fn tokenizing(&self) -> Tokenizing {
        let &Self { bpe_size, lowercase, nfc, .. } = self;
        Tokenizing {
            name: self.tokenizer.clone(),
            bpe_size,
            lowercase,
            nfc,
            normalizer: self.normalize,
        }
    }
}

#[derive(Args)]
pub(super) struct ModelFile {
    /// A native file, an ARPA file or a KenLM binary
    #[arg(value_name = "MODEL")]
    pub(super) model: PathBuf,
    /// Skip verifying a native file, and read only the pages that are needed
    #[arg(long)]
    pub(super) lazy: bool,
}

// A doc comment here would replace the description of each command that has these.
// They are for a command that reads no text but needs the model's words.
#[derive(Args)]
pub(super) struct WordArgs {
    /// The encoding of a model that is not UTF-8, such as latin1
    #[arg(long, value_name = "LABEL")]
    pub(super) encoding: Option<String>,
    /// A list of the words of a KenLM binary that was built without them
    #[arg(long, value_name = "FILE")]
    words: Option<PathBuf>,
}

impl WordArgs {
    pub(super) fn opening(&self) -> Opening {
        Opening {
            words: self.words.as_deref().map(|list| input(list).into()),
            ..Opening::default()
        }
    }
}

/// A model, which is in `encoding` unless its words show it to be UTF-8.
pub(super) fn model_input(path: &Path, encoding: Option<&str>) -> Result<Input> {
    encoding.into_iter().try_fold(input(path), Input::encoding_unless_utf8)
}

/// The arguments that say how a command's model is read.
pub(super) enum ModelReading<'a> {
    WithText(&'a Reading),
    Alone(&'a WordArgs),
}

/// A command that works on one model of either precision.
pub(super) trait UsesModel {
    fn file(&self) -> (&ModelFile, ModelReading<'_>);

    /// How the model is to read text.
    fn tokenizing(&self) -> Tokenizing {
        Tokenizing::default()
    }

    /// Refuses what it can before the model is read.
    fn check(&self) -> Result<()> {
        Ok(())
    }

    fn run<F: Float>(&self, model: &Model<str, F>, terminal: &Terminal) -> Result<()>;
}

pub(super) fn with_model(command: &impl UsesModel, terminal: &Terminal) -> Result<()> {
    command.check()?;
    let (file, reading) = command.file();
    let (opening, encoding) = match reading {
        ModelReading::WithText(reading) => (Opening::default(), &reading.encoding),
        ModelReading::Alone(words) => (words.opening(), &words.encoding),
    };
    let opening = Opening { lazy: file.lazy, tokenizing: command.tokenizing(), ..opening };
    match opening.model(model_input(&file.model, encoding.as_deref())?)? {
        AnyModel::Single(model) => command.run(&model, terminal),
        AnyModel::Double(model) => command.run(&model, terminal),
    }
}

#[derive(Args)]
pub(super) struct DestinationArgs {
    /// Where to write the model: ARPA for NAME.arpa, NAME.lm or '-', KenLM for NAME.klm or NAME.binary, and otherwise a native file
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
    /// The format to write, whatever the name: arpa, native, kenlm (probing) or kenlm-trie
    #[arg(long)]
    format: Option<Format>,
    /// How ARPA spells the unknown word, such as '<UNK>' [default: as the model does, or <unk>]
    #[arg(long, value_name = "WORD")]
    unk: Option<String>,
    /// Write a native file about a third the size, with quantised weights and slower queries
    #[arg(long)]
    compact: bool,
    /// Replace a file that is not a model, or is read-only
    #[arg(long)]
    force: bool,
}

impl DestinationArgs {
    pub(super) fn destination(&self) -> Destination<'static> {
        let output = self.format.into_iter().fold(output(&self.output), Output::format);
        Destination::new(output.force(self.force)).compact(self.compact).unk(self.unk.clone())
    }
}

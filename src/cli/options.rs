//! Arguments that several commands share, so that they mean the same everywhere.

use std::path::{Path, PathBuf};

use clap::Args;

use super::terminal::Terminal;
use crate::io::content::Content;
use crate::{Error, Estimate, FileInfo, Float, Input, Layout, Model, Output, Result, Tokenizer};

pub(super) fn is_standard(path: &Path) -> bool {
    path == "-"
}

pub(super) fn input(path: &Path) -> Input {
    if is_standard(path) { Input::stdin() } else { path.into() }
}

pub(super) fn output(path: &Path) -> Output<'static> {
    if is_standard(path) { Output::stdout() } else { path.into() }
}

/// Refuses an output that would replace one of the texts it is made from.
pub(super) fn keep_inputs<'a>(
    path: &Path,
    inputs: impl IntoIterator<Item = &'a PathBuf>,
) -> Result<()> {
    let existing = output(path).existing();
    inputs.into_iter().try_for_each(|path| existing.keep(&input(path)))
}

#[derive(Args)]
#[command(next_help_heading = "Reading text")]
pub(super) struct Reading {
    /// The encoding of the text, such as latin1 [default: UTF-8, or UTF-16 by its byte-order mark]
    #[arg(long, value_name = "LABEL")]
    encoding: Option<String>,
    /// Read JSON Lines, with each record's text in this field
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

    /// An input that is never JSON Lines.
    pub(super) fn plain_input(&self, path: &Path) -> Result<Input> {
        decoded(path, self.encoding.as_deref())
    }
}

pub(super) fn decoded(path: &Path, encoding: Option<&str>) -> Result<Input> {
    encoding.into_iter().try_fold(input(path), Input::encoding)
}

#[derive(Args)]
#[command(next_help_heading = "Tokens")]
pub(super) struct Tokenizing {
    /// whitespace, words, characters, bytes, bpe, or the path of a tokenizer.json [default: whitespace]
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
}

impl Tokenizing {
    pub(super) fn is_given(&self) -> bool {
        self.tokenizer.is_some() || self.lowercase || self.nfc
    }

    /// The file that `--tokenizer` names, if it does.
    pub(super) fn file(&self) -> Option<PathBuf> {
        self.tokenizer.as_ref().filter(|name| Tokenizer::names_file(name)).map(PathBuf::from)
    }

    /// Whether [`Self::build`] needs the training documents.
    pub(super) fn learns(&self) -> bool {
        self.tokenizer.as_deref() == Some("bpe")
    }

    #[cfg_attr(not(feature = "subword"), expect(unused_variables))]
    pub(super) fn build(&self, documents: &[String]) -> Result<Tokenizer> {
        let normalising = |tokenizer: Tokenizer| tokenizer.lowercase(self.lowercase).nfc(self.nfc);
        if self.bpe_size.is_some() && !self.learns() {
            return Err(Error::parameter("--bpe-size", "it needs --tokenizer bpe"));
        }
        #[cfg(feature = "subword")]
        if self.learns() {
            return normalising(Tokenizer::default())
                .train_bpe(documents, self.bpe_size.unwrap_or(8000));
        }
        Tokenizer::named(self.tokenizer.as_deref().unwrap_or("whitespace")).map(normalising)
    }
}

#[derive(Args)]
pub(super) struct ModelFile {
    /// A native model file or an ARPA file
    #[arg(value_name = "MODEL")]
    pub(super) model: PathBuf,
    /// Skip verifying a native file, and read only the pages that are needed
    #[arg(long)]
    lazy: bool,
}

/// A command that works on one model of either precision.
pub(super) trait UsesModel {
    fn file(&self) -> &ModelFile;
    fn run<F: Float>(&self, model: &Model<str, F>, terminal: &Terminal) -> Result<()>;
}

pub(super) fn is_double(path: &Path) -> Result<bool> {
    Ok(FileInfo::read(path)?.is_some_and(|info| info.precision == 64))
}

pub(super) fn with_model(command: &impl UsesModel, terminal: &Terminal) -> Result<()> {
    fn open<F: Float>(file: &ModelFile) -> Result<Model<str, F>> {
        if file.lazy {
            Model::open_lazy(input(&file.model))
        } else {
            Model::open(input(&file.model))
        }
    }
    match is_double(&command.file().model)? {
        true => command.run(&open::<f64>(command.file())?, terminal),
        false => command.run(&open::<f32>(command.file())?, terminal),
    }
}

#[derive(Args)]
pub(super) struct Destination {
    /// Where to write the model: ARPA for NAME.arpa, NAME.arpa.gz or '-', and otherwise a native file
    #[arg(short, long, value_name = "MODEL")]
    pub(super) output: PathBuf,
    /// Write a native file about a third the size, with quantised weights and slower queries
    #[arg(long)]
    compact: bool,
    /// Replace a file that is not a model, or is read-only
    #[arg(long)]
    force: bool,
}

impl Destination {
    pub(super) fn is_arpa(&self) -> bool {
        is_standard(&self.output) || output(&self.output).is_arpa()
    }

    /// Fails now for whatever would stop [`Self::write`].
    pub(super) fn check(&self) -> Result<()> {
        if self.compact && self.is_arpa() {
            return Err(Error::parameter(
                "--compact",
                "ARPA has no compact form; name a native file",
            ));
        }
        let content = if self.is_arpa() { Content::Arpa } else { Content::NativeModel };
        output(&self.output).force(self.force).check_for(content)
    }

    pub(super) fn write<F: Float>(&self, estimate: &Estimate<str, F>) -> Result<()> {
        let layout = if self.compact { Layout::Compact } else { Layout::Fast };
        let output = output(&self.output).force(self.force);
        if self.is_arpa() {
            estimate.write_arpa(output)
        } else {
            estimate.write_native(output, layout)
        }
    }
}

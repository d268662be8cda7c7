//! Arguments that several commands share, so that they mean the same everywhere.

use std::io;
use std::path::{Path, PathBuf};

use clap::Args;
use same_file::Handle;

use super::terminal::Terminal;
use crate::{Error, Estimate, FileInfo, Float, Input, Layout, Model, Output, Result, Tokenizer};

pub(super) fn is_standard(path: &Path) -> bool {
    path == "-"
}

pub(super) fn input(path: &Path) -> Input {
    if is_standard(path) { Input::from_reader("standard input", io::stdin()) } else { path.into() }
}

pub(super) fn output(path: &Path) -> Output<'static> {
    if is_standard(path) { Output::to_writer("standard output", io::stdout()) } else { path.into() }
}

/// Refuses an output that would replace one of the texts it is made from.
pub(super) fn keep_inputs<'a>(
    output: &Path,
    inputs: impl IntoIterator<Item = &'a PathBuf>,
) -> Result<()> {
    // Only regular files are opened, as opening a pipe could wait or lose what is in it.
    let identify = |path: &Path, standard: fn() -> io::Result<Handle>| {
        let handle = if is_standard(path) {
            standard()
        } else {
            Handle::from_path(path.is_file().then_some(path)?)
        };
        handle.ok().filter(|handle| handle.as_file().metadata().is_ok_and(|file| file.is_file()))
    };
    let Some(target) = identify(output, Handle::stdout) else { return Ok(()) };
    match inputs.into_iter().find(|path| identify(path, Handle::stdin).as_ref() == Some(&target)) {
        Some(path) => Err(Error::file(
            input(path).name(),
            "it is both an input and the output; choose another output",
        )),
        None => Ok(()),
    }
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
}

impl Reading {
    pub(super) fn input(&self, path: &Path) -> Result<Input> {
        let input = self.plain_input(path)?;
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
        self.tokenizer.as_ref().filter(|name| name.contains(['.', '/'])).map(PathBuf::from)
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
        // As when the model's name is forgotten in `train -o *.txt`.
        let named_as_text = self.output.extension().is_some_and(|ending| ending == "txt");
        if named_as_text
            && self.output.is_file()
            && matches!(FileInfo::read(&self.output), Ok(None))
        {
            return Err(Error::file(
                &self.output,
                "it is a text, and the model would replace it; choose another output",
            ));
        }
        let output = output(&self.output);
        if !self.is_arpa() {
            output.check_uncompressed()?;
        }
        output.check()
    }

    pub(super) fn write<F: Float>(&self, estimate: &Estimate<str, F>) -> Result<()> {
        let layout = if self.compact { Layout::Compact } else { Layout::Fast };
        let output = output(&self.output);
        if self.is_arpa() {
            estimate.write_arpa(output)
        } else {
            estimate.write_native(output, layout)
        }
    }
}

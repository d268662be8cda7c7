//! The arguments that say what to count and how.

use std::path::{Path, PathBuf};

use bytesize::ByteSize;
use clap::Args;

use super::options::{DocumentArgs, Reading, TokenizingArgs};
use super::terminal::Terminal;
use crate::tasks::{Corpus, Counting};
use crate::{Error, Input, LineWeights, Result, Weight, Workspace};

#[derive(Args)]
pub(super) struct CorpusArgs {
    /// Text with one document on each line, or count shards
    #[arg(required = true, value_name = "CORPUS")]
    pub(super) files: Vec<PathBuf>,
    /// The length of the longest n-grams [default: that of the shards, or 3]
    #[arg(long, value_name = "N")]
    pub(super) order: Option<usize>,
}

#[derive(Args)]
pub(super) struct CountingArgs {
    /// The inputs that are not shards are text counts, as SRILM's ngram-count -read takes them
    #[arg(long)]
    from_text_counts: bool,
    /// The most memory to use, such as 500M or 4G [default: most of what is available]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    memory: Option<usize>,
    /// Where tables go that do not fit in memory [default: the system's temporary folder]
    #[arg(long, value_name = "DIR")]
    temp_dir: Option<PathBuf>,
    #[command(flatten)]
    pub(super) reading: Reading,
    #[command(flatten)]
    pub(super) documents: DocumentArgs,
    #[command(flatten)]
    weights: WeightArgs,
    #[command(flatten)]
    pub(super) tokenizing: TokenizingArgs,
    /// Know only the words in this list; the rest are <unk>
    #[arg(long, value_name = "FILE", help_heading = "Tokens")]
    vocab: Option<PathBuf>,
    /// Know only tokens seen at least this often; the rest are <unk>
    #[arg(long, value_name = "N", help_heading = "Tokens")]
    min_count: Option<u64>,
    /// Know only this many of the most frequent tokens; the rest are <unk>
    #[arg(long, value_name = "N", help_heading = "Tokens")]
    max_vocab: Option<usize>,
    /// Have no <unk>: know only the words of --vocab, or else those of the corpus
    #[arg(long, help_heading = "Tokens")]
    closed: bool,
    /// Give <s> a share of the probability too, as textbook tables that are square do
    #[arg(long, help_heading = "Tokens")]
    bos_as_outcome: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Weights")]
struct WeightArgs {
    /// Each line counts for the number that ends it, or with =first the one that begins it
    #[arg(long, value_name = "PLACE", value_parser = ["first", "last"], num_args = 0..=1, require_equals = true, default_missing_value = "last")]
    line_weights: Option<String>,
    /// Each JSON record counts for the number in this field
    #[arg(long, value_name = "NAME", requires = "field", conflicts_with = "line_weights")]
    weight_field: Option<String>,
    /// What each file counts for, in the order of the files
    #[arg(long, value_name = "W", value_delimiter = ',', allow_hyphen_values = true)]
    file_weights: Vec<Weight>,
}

impl WeightArgs {
    fn lines(&self) -> Option<LineWeights> {
        match self.line_weights.as_deref() {
            Some("first") => Some(LineWeights::First),
            Some(_) => Some(LineWeights::Last),
            None => self.weight_field.clone().map(LineWeights::Field),
        }
    }
}

/// K, M, G and T are powers of 1024, as for lmplz and sort.
fn parse_size(text: &str) -> Result<usize, String> {
    let binary = text.ends_with(|c| "KMGTkmgt".contains(c));
    let size: ByteSize = format!("{text}{}", if binary { "iB" } else { "" })
        .parse()
        .map_err(|_| "use a size such as 500M or 4G")?;
    Ok(size.as_u64().try_into().unwrap_or(usize::MAX))
}

impl CountingArgs {
    pub(super) fn corpus(&self, files: &[PathBuf]) -> Result<Corpus> {
        let weights = &self.weights.file_weights;
        if !weights.is_empty() && weights.len() != files.len() {
            let problem =
                format!("{} given for {} files; give one for each", weights.len(), files.len());
            return Err(Error::parameter("--file-weights", problem));
        }
        let input = |(at, file): (usize, &PathBuf)| {
            let input = if self.from_text_counts {
                self.reading.plain_input(file)
            } else {
                self.text(file)
            }?;
            let input = input.weight(weights.get(at).copied().unwrap_or(Weight::ONE));
            Ok(self.weights.lines().into_iter().fold(input, Input::line_weights))
        };
        files.iter().enumerate().map(input).collect()
    }

    /// A text that is read as the corpus is, but has no weights.
    pub(super) fn text(&self, path: &Path) -> Result<Input> {
        Ok(self.documents.apply(self.reading.input(path)?))
    }

    pub(super) fn counting(&self, order: Option<usize>) -> Result<Counting> {
        let word_list = self.vocab.as_deref().map(|list| self.reading.plain_input(list));
        Ok(Counting {
            order,
            tokenizing: self.tokenizing.tokenizing(),
            word_list: word_list.transpose()?.map(Corpus::from),
            min_count: self.min_count,
            max_vocabulary: self.max_vocab,
            closed: self.closed,
            bos_as_outcome: self.bos_as_outcome,
            no_markers: self.documents.no_markers,
            hold_out: false,
            from_text_counts: self.from_text_counts,
            workspace: Workspace::new(self.memory, self.temp_dir.as_deref())?,
        })
    }
}

/// Says how much disk a job needed, if it did not fit in memory.
pub(super) fn report_disk(workspace: &Workspace, terminal: &Terminal) {
    let bytes = workspace.peak_temp_bytes() as u64;
    if bytes > 0 {
        terminal.note(&[format!("temporary files took up to {}", ByteSize(bytes))]);
    }
}

//! The arguments that say what to count and how.

use std::path::PathBuf;

use bytesize::ByteSize;
use clap::Args;

use super::options::{Reading, TokenizingArgs};
use super::terminal::Terminal;
use crate::tasks::{Corpus, Counting};
use crate::{Result, Workspace};

#[derive(Args)]
pub(super) struct CountingArgs {
    /// Text with one document on each line, or count shards
    #[arg(required = true, value_name = "CORPUS")]
    files: Vec<PathBuf>,
    /// The length of the longest n-grams [default: that of the shards, or 3]
    #[arg(long, value_name = "N")]
    order: Option<usize>,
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
    tokenizing: TokenizingArgs,
    /// Know only the words in this list; the rest are <unk>
    #[arg(long, value_name = "FILE", help_heading = "Tokens")]
    vocab: Option<PathBuf>,
    /// Know only tokens seen at least this often; the rest are <unk>
    #[arg(long, value_name = "N", help_heading = "Tokens")]
    min_count: Option<u64>,
    /// Know only this many of the most frequent tokens; the rest are <unk>
    #[arg(long, value_name = "N", help_heading = "Tokens")]
    max_vocab: Option<usize>,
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
    pub(super) fn corpus(&self) -> Result<Corpus> {
        let input = |file: &PathBuf| match self.from_text_counts {
            true => self.reading.plain_input(file),
            false => self.reading.input(file),
        };
        self.files.iter().map(input).collect()
    }

    pub(super) fn counting(&self) -> Result<Counting> {
        let word_list = self.vocab.as_deref().map(|list| self.reading.plain_input(list));
        Ok(Counting {
            order: self.order,
            tokenizing: self.tokenizing.tokenizing(),
            word_list: word_list.transpose()?.map(Corpus::from),
            min_count: self.min_count,
            max_vocabulary: self.max_vocab,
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

//! The arguments that say what to count and how.

use super::options::{Reading, Tokenizing, input, is_standard, keep_inputs};
use super::terminal::Terminal;
use crate::{
    Counter, Counts, Error, Input, Result, SparseCounter, Tokenizer, Vocabulary, Workspace,
};
use bytesize::ByteSize;
use clap::Args;
use std::path::PathBuf;

#[derive(Args)]
pub(super) struct Corpus {
    /// Text with one document on each line, or count shards
    #[arg(required = true, value_name = "CORPUS")]
    pub(super) files: Vec<PathBuf>,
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
    tokenizing: Tokenizing,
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

/// What the files of a [`Corpus`] turn out to be.
pub(super) struct Survey {
    /// The order and tokenizer of the first shard.
    pub(super) shard: Option<(usize, Tokenizer)>,
    texts: Vec<PathBuf>,
    /// The order asked for.
    pub(super) order: usize,
    workspace: Workspace,
}

impl Survey {
    /// Says how much disk the job needed, if it did not fit in memory.
    pub(super) fn report(&self, terminal: &Terminal) {
        let bytes = self.workspace.peak_temp_bytes() as u64;
        if bytes > 0 {
            terminal.note(&[format!("temporary files took up to {}", ByteSize(bytes))]);
        }
    }
}

impl Corpus {
    pub(super) fn survey(&self, output: &std::path::Path) -> Result<Survey> {
        let (mut shard, mut texts) = (None, Vec::new());
        for file in &self.files {
            if !is_standard(file) {
                file.metadata().map_err(|error| Error::io("read", file, error))?;
            }
            match Counts::peek(file)? {
                Some(found) => shard = shard.or(Some(found)),
                None => texts.push(file.clone()),
            }
        }
        keep_inputs(output, texts.iter().chain(&self.vocab).chain(&self.tokenizing.file()))?;
        if self.tokenizing.learns() && (self.from_text_counts || shard.is_some()) {
            let problem = "a BPE is learned from text alone, not from counts; leave it out, and shards keep their own";
            return Err(Error::parameter("--tokenizer", problem));
        }
        let order = self.order.or(shard.as_ref().map(|(order, _)| *order)).unwrap_or(3);
        let workspace =
            self.memory.map_or_else(|| Ok(Workspace::default()), Workspace::with_memory)?;
        let workspace = self.temp_dir.iter().try_fold(workspace, Workspace::temp_dir)?;
        Ok(Survey { shard, texts, order, workspace })
    }

    pub(super) fn count(&self, survey: &Survey, order: usize) -> Result<Counts> {
        // A BPE reads the text before it is counted, and a pipe can be read only once.
        let mut documents = Vec::new();
        for file in survey.texts.iter().filter(|_| self.tokenizing.learns()) {
            documents.append(&mut self.reading.input(file)?.documents()?);
        }
        let tokenizer = match &survey.shard {
            Some((_, tokenizer)) if !self.tokenizing.is_given() => tokenizer.clone(),
            _ => self.tokenizing.build(&documents)?,
        };
        let counter = match &self.vocab {
            Some(list) => SparseCounter::with_vocabulary(
                order,
                Vocabulary::from_word_list(self.reading.plain_input(list)?, tokenizer)?,
            )?,
            None => SparseCounter::new(order)?.tokenizer(tokenizer),
        };
        let mut counter = counter.workspace(survey.workspace.clone());
        if !documents.is_empty() {
            counter.read(Input::from_text({ documents }.join("\n")))?;
        }
        for file in &self.files {
            match survey.texts.contains(file) {
                true if self.tokenizing.learns() => {}
                true if self.from_text_counts => {
                    counter.read_text_counts(self.reading.plain_input(file)?)?
                }
                _ => counter.read(self.reading.input(file)?)?,
            }
        }
        let counts = counter.finish().map_err(|error| match error {
            Error::EmptyCorpus => {
                let names: Vec<_> = self
                    .files
                    .iter()
                    .map(|file| input(file).name().display().to_string())
                    .collect();
                Error::file(names.join(", "), error.to_string())
            }
            other => other,
        })?;
        match (self.min_count, self.max_vocab) {
            (None, None) => Ok(counts),
            (min_count, max_size) => counts.cut_vocabulary(min_count.unwrap_or(0), max_size),
        }
    }
}

//! `train` and `count`.

use std::path::PathBuf;

use clap::Args;

use super::counting::{CorpusArgs, CountingArgs, report_disk};
use super::options::DestinationArgs;
use super::paths::{is_standard, output};
use super::smoothing::SmoothingArgs;
use super::terminal::Terminal;
use crate::tasks::{CountFormat, Counting, Keep, Method, Training};
use crate::{Float, Result};

#[derive(Args)]
#[command(after_help = "Examples:
  tallygram train corpus.txt --order 5 -o model.arpa
  tallygram train part1.gz part2.gz --order 5 --prune 0,0,1 --memory 1G -o model.tg
  tallygram train corpus.txt --order 5 --smoother fitted --keep 50MB -o small.arpa")]
pub(super) struct Train {
    #[command(flatten)]
    destination: DestinationArgs,
    /// Bits in each weight
    #[arg(long, value_name = "BITS", default_value = "32", value_parser = ["32", "64"])]
    precision: String,
    /// Leave out n-grams seen at most this often, by order from 1; the last number repeats
    #[arg(long, value_name = "COUNTS", value_delimiter = ',')]
    prune: Vec<u64>,
    /// Keep the best N n-grams of all orders together, or as many as fit a file of a size such as 50MB
    #[arg(long, value_name = "N|SIZE")]
    keep: Option<Keep>,
    #[command(flatten)]
    corpus: CorpusArgs,
    #[command(flatten)]
    counting: CountingArgs,
    #[command(flatten)]
    smoothing: SmoothingArgs,
}

#[derive(Args)]
#[command(after_help = "Examples:
  tallygram count monday.txt --order 5 -o week.counts
  tallygram count week.counts tuesday.txt -o week.counts")]
pub(super) struct Count {
    /// Where to write the shard; '-' gives text counts
    #[arg(short, long, value_name = "COUNTS")]
    output: PathBuf,
    /// Write text counts, as SRILM's ngram-count -write does
    #[arg(long)]
    to_text_counts: bool,
    /// Keep up to 300,000 tokens of the text in the shard, for --smoother fitted to fit on
    #[arg(long)]
    hold_out: bool,
    /// Replace a file that is not counts, or is read-only
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    corpus: CorpusArgs,
    #[command(flatten)]
    counting: CountingArgs,
}

impl Count {
    pub(super) fn run(&self, terminal: &Terminal) -> Result<()> {
        let as_text = self.to_text_counts || is_standard(&self.output);
        let format = if as_text { CountFormat::Text } else { CountFormat::Shard };
        let counting =
            Counting { hold_out: self.hold_out, ..self.counting.counting(self.corpus.order)? };
        let workspace = counting.workspace.clone();
        counting.write(
            self.counting.corpus(&self.corpus.files)?,
            output(&self.output).force(self.force),
            format,
        )?;
        report_disk(&workspace, terminal);
        Ok(())
    }
}

impl Train {
    pub(super) fn run(&self, terminal: &Terminal) -> Result<()> {
        if self.precision == "64" {
            self.train::<f64>(terminal)
        } else {
            self.train::<f32>(terminal)
        }
    }

    fn train<F: Float>(&self, terminal: &Terminal) -> Result<()> {
        let smoothing = self.smoothing.smoothing(&self.counting)?;
        let counting = self.counting.counting(self.corpus.order)?;
        let workspace = counting.workspace.clone();
        let training = Training { counting, smoothing, prune: self.prune.clone(), keep: self.keep };
        let estimate = training.write::<F>(
            self.counting.corpus(&self.corpus.files)?,
            self.destination.destination(),
        )?;
        if self.smoothing.tune.is_some() && self.smoothing.smoother != Method::Fitted {
            terminal.note(&[format!("fitted {}", estimate.method())]);
        }
        terminal.note(estimate.notices());
        report_disk(&workspace, terminal);
        Ok(())
    }
}

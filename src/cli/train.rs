//! `train` and `count`.

use std::path::PathBuf;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::counting::{CountingArgs, report_disk};
use super::options::DestinationArgs;
use super::paths::{is_standard, output};
use super::terminal::Terminal;
use crate::tasks::{CountFormat, Method, Smoothing, Training};
use crate::{Float, Result};

/// Train a model on text or count shards
#[derive(Args)]
#[command(after_help = "Examples:
  tallygram train corpus.txt --order 5 -o model.arpa
  tallygram train part1.gz part2.gz --order 5 --prune 0,0,1 --memory 1G -o model.tg")]
pub(super) struct Train {
    #[command(flatten)]
    destination: DestinationArgs,
    /// Bits in each weight
    #[arg(long, value_name = "BITS", default_value = "32", value_parser = ["32", "64"])]
    precision: String,
    /// Leave out n-grams seen at most this often, by order from 1; the last number repeats
    #[arg(long, value_name = "COUNTS", value_delimiter = ',')]
    prune: Vec<u64>,
    #[command(flatten)]
    counting: CountingArgs,
    #[command(flatten)]
    smoothing: SmoothingArgs,
}

#[derive(Args)]
#[command(next_help_heading = "Smoothing")]
struct SmoothingArgs {
    /// How counts become probabilities
    #[arg(long, default_value = Method::default().name(), value_parser = method_parser())]
    smoother: Method,
    /// For kneser-ney, one discount or three (counts 1, 2, 3+); for absolute-discount, one [default: estimated]
    #[arg(long, value_name = "D", value_delimiter = ',', allow_negative_numbers = true)]
    discounts: Option<Vec<f64>>,
    /// For add-alpha, what is added to each count [default: 1]
    #[arg(long, allow_negative_numbers = true, conflicts_with = "tune")]
    alpha: Option<f64>,
    /// For interpolated, one weight for each order from 1, or one for all [default: 0.5]
    #[arg(
        long,
        value_name = "W",
        value_delimiter = ',',
        allow_negative_numbers = true,
        conflicts_with = "tune"
    )]
    weights: Option<Vec<f64>>,
    /// For katz, the highest count that is discounted [default: 5]
    #[arg(long, value_name = "K")]
    katz_threshold: Option<u64>,
    /// For interpolated and add-alpha, held-out text to fit the parameters on
    #[arg(long, value_name = "TEXT")]
    tune: Option<PathBuf>,
}

fn method_parser() -> impl TypedValueParser<Value = Method> {
    let names = Method::ALL.iter().map(|method| method.name());
    PossibleValuesParser::new(names).try_map(|name| name.parse::<Method>())
}

/// Count n-grams into a shard, or merge shards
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
    /// Replace a file that is not counts, or is read-only
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    counting: CountingArgs,
}

impl Count {
    pub(super) fn run(&self, terminal: &Terminal) -> Result<()> {
        let as_text = self.to_text_counts || is_standard(&self.output);
        let format = if as_text { CountFormat::Text } else { CountFormat::Shard };
        let counting = self.counting.counting()?;
        let workspace = counting.workspace.clone();
        counting.write(self.counting.corpus()?, output(&self.output).force(self.force), format)?;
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
        let arguments = &self.smoothing;
        let smoothing = Smoothing {
            method: arguments.smoother,
            discounts: arguments.discounts.clone(),
            alpha: arguments.alpha,
            weights: arguments.weights.clone(),
            katz_threshold: arguments.katz_threshold,
            tune: self.counting.reading.optional(arguments.tune.as_deref())?,
        };
        let counting = self.counting.counting()?;
        let workspace = counting.workspace.clone();
        let training = Training { counting, smoothing, prune: self.prune.clone() };
        let estimate =
            training.write::<F>(self.counting.corpus()?, self.destination.destination())?;
        if arguments.tune.is_some() {
            terminal.note(&[format!("fitted {}", estimate.method())]);
        }
        terminal.note(estimate.notices());
        report_disk(&workspace, terminal);
        Ok(())
    }
}

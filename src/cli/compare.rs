//! `compare`.

use std::path::PathBuf;

use clap::Args;

use super::options::{Reading, TokenizingArgs};
use super::paths::{check_picture, output};
use super::terminal::Terminal;
use crate::Result;
use crate::compare::{Comparison, plot, table};
use crate::tasks::Corpus;

#[derive(Args)]
#[command(
    after_help = "Example:\n  tallygram compare corpus.txt --orders 1,2,3,4 --plot smoothers.svg"
)]
pub(super) struct Compare {
    /// Text with one document on each line
    corpus: PathBuf,
    /// Evaluate on this text, and train on all of the corpus
    #[arg(long, value_name = "FILE")]
    test: Option<PathBuf>,
    /// The share of the corpus to evaluate on
    #[arg(
        long,
        value_name = "R",
        default_value_t = 0.25,
        conflicts_with = "test",
        allow_negative_numbers = true
    )]
    test_ratio: f64,
    /// One seed gives one split
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,
    /// The orders to compare
    #[arg(long, value_name = "N", value_delimiter = ',', default_value = "1,2,3")]
    orders: Vec<usize>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Also draw the perplexity of known tokens against order
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    /// Replace a file that is not a plot, or is read-only
    #[arg(long, requires = "plot")]
    force: bool,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    tokenizing: TokenizingArgs,
}

impl Compare {
    pub(super) fn run(&self, terminal: &Terminal) -> Result<()> {
        let mut corpus = Corpus::from(self.reading.input(&self.corpus)?);
        let mut test = self.reading.optional(self.test.as_deref())?;
        let picture = self.plot.as_deref().map(|path| output(path).force(self.force));
        if let Some(picture) = &picture {
            check_picture(picture, test.iter_mut().chain([&mut corpus]))?;
        }
        let comparison = Comparison::new().orders(&*self.orders).seed(self.seed);
        let comparison = comparison.test_ratio(self.test_ratio);
        let outcomes = comparison.read(corpus, test, &self.tokenizing.tokenizing())?;
        if let Some(picture) = picture {
            let name = self.corpus.file_name().unwrap_or_default().to_string_lossy();
            picture.write_text(&plot(&name, &outcomes))?;
        }
        if self.json { terminal.print_json(&outcomes) } else { terminal.print(&table(&outcomes)) }
    }
}

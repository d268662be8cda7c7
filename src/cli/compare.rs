//! `compare`.

use std::path::PathBuf;

use clap::Args;

use super::options::{Reading, TokenizingArgs};
use super::paths::output;
use super::plot::plot;
use super::terminal::Terminal;
use crate::compare::{Comparison, FLOOR, Outcome};
use crate::io::content::Content;
use crate::tasks::Corpus;
use crate::{Error, Result};

/// Compare every smoother at several orders on held-out text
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
            if picture.name().extension().is_some_and(|ending| !ending.eq_ignore_ascii_case("svg"))
            {
                let problem = "the picture is SVG; use a name ending in .svg";
                return Err(Error::parameter("--plot", problem));
            }
            let existing = picture.existing().into();
            test.iter_mut().chain([&mut corpus]).try_for_each(|text| text.protect(&existing))?;
            picture.check_for(Content::Plot)?;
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

fn table(outcomes: &[Outcome]) -> String {
    let short = |value: Option<f64>| match value.unwrap_or(f64::NAN) {
        value if value < 1e6 => format!("{value:.1}"),
        value => format!("{value:.2e}"),
    };
    let first = &outcomes[0].metrics;
    let trained = outcomes[0].trained_lines;
    let mut text = format!(
        "Trained on {trained} lines, tested on {} ({} tokens, {} unknown). Lower is better.\n",
        first.lines(),
        first.tokens(),
        first.oov(),
    );
    for same in outcomes.chunk_by(|a, b| a.order == b.order) {
        let title =
            format!("order {}, {:.1}% unseen", same[0].order, 100.0 * same[0].unseen_ngrams);
        let row = |name: &str, cells: [&str; 4]| {
            format!("{name:24}{:>12}{:>14}{:>12}{:>11}\n", cells[0], cells[1], cells[2], cells[3])
        };
        text += "\n";
        text += &row(&title, ["perplexity", "known tokens", "mean line", "bits/byte"]);
        for Outcome { smoother, metrics, notices, .. } in same {
            let floored =
                if metrics.zero_probability() + metrics.undefined() > 0 { " *" } else { "" };
            let name =
                format!("  {smoother}{floored}{}", if notices.is_empty() { "" } else { " +" });
            let figures = [
                metrics.perplexity(),
                metrics.perplexity_excluding_oov(),
                metrics.mean_line_perplexity(),
            ]
            .map(short);
            let bits = format!("{:.3}", metrics.bits_per_byte().unwrap_or(f64::NAN));
            text += &row(&name, [&figures[0], &figures[1], &figures[2], &bits]);
        }
    }
    text += "\nunseen: the share of the test n-grams that training never saw\n";
    if text.contains(" *") {
        text += &format!("* gives some tokens no probability, which counts as {FLOOR:e}\n");
    }
    if text.contains(" +") {
        text += "+ its discounts fell back at some order; --json says how\n";
    }
    text
}

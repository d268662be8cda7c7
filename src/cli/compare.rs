//! `compare`.

use std::path::PathBuf;

use clap::Args;

use super::options::{Reading, Tokenizing, input, keep_inputs, output};
use super::plot::plot;
use super::terminal::Terminal;
use crate::compare::{Comparison, FLOOR, Outcome};
use crate::{Error, Result, Split};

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
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    tokenizing: Tokenizing,
}

impl Compare {
    pub(super) fn run(&self, terminal: &Terminal) -> Result<()> {
        if self.test_ratio == 0.0 {
            return Err(Error::parameter("--test-ratio", "0; use a share between 0 and 1"));
        }
        if let Some(path) = &self.plot {
            if path.extension().is_some_and(|ending| !ending.eq_ignore_ascii_case("svg")) {
                return Err(Error::parameter(
                    "--plot",
                    "the picture is SVG; use a name ending in .svg",
                ));
            }
            keep_inputs(path, self.test.iter().chain([&self.corpus]))?;
            output(path).check()?;
        }
        let read = |path: &PathBuf| match self.reading.input(path)?.documents()? {
            documents if documents.is_empty() => {
                Err(Error::file(input(path).name(), Error::EmptyCorpus.to_string()))
            }
            documents => Ok(documents),
        };
        let name_corpus = |error| match error {
            Error::Parameter { name: "corpus", problem } => {
                Error::file(input(&self.corpus).name(), problem)
            }
            other => other,
        };
        let (train, test) = match &self.test {
            Some(test) => (read(&self.corpus)?, read(test)?),
            None => {
                let parts =
                    Split::new().test(self.test_ratio).seed(self.seed).apply(read(&self.corpus)?);
                parts.map(|parts| (parts.train, parts.test)).map_err(name_corpus)?
            }
        };
        let comparison = Comparison::new().orders(&*self.orders).seed(self.seed);
        let outcomes = comparison
            .tokenizer(self.tokenizing.build(&train)?)
            .run(&train, &test)
            .map_err(name_corpus)?;
        if let Some(path) = &self.plot {
            let name = self.corpus.file_name().unwrap_or_default().to_string_lossy();
            output(path).write_text(&plot(&name, &outcomes))?;
        }
        if self.json {
            terminal.print_json(&outcomes)
        } else {
            terminal.print(&table(&outcomes, train.len()))
        }
    }
}

fn table(outcomes: &[Outcome], trained: usize) -> String {
    let short = |value: Option<f64>| match value.unwrap_or(f64::NAN) {
        value if value < 1e6 => format!("{value:.1}"),
        value => format!("{value:.2e}"),
    };
    let first = &outcomes[0].metrics;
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

//! `eval`, `score` and `filter`.

use std::f64::consts::LOG10_E;
use std::path::{Path, PathBuf};

use clap::{ArgGroup, Args};

use super::options::{DocumentArgs, ModelFile, ModelReading, Reading, UsesModel};
use super::paths::{input, output};
use super::terminal::{Terminal, figure};
use crate::inspect::page::visible;
use crate::io::content::Content;
use crate::io::prose::Purpose;
use crate::metrics::measure::Measure;
use crate::metrics::text::{Flush, Scored, score_records};
use crate::tasks::Corpus;
use crate::vocabulary::token::EOS;
use crate::{Float, LanguageModel, Metrics, Model, Result, WithoutMarkers};

/// Measure a model's perplexity on a text
#[derive(Args)]
#[command(after_help = "Example:\n  tallygram eval model.tg test.txt --json")]
pub(super) struct Eval {
    #[command(flatten)]
    model: ModelFile,
    /// Text with one document on each line
    text: PathBuf,
    /// Print JSON, with null for a figure that is infinite or undefined
    #[arg(long)]
    json: bool,
    /// Count any lower, zero or undefined probability as this one, such as 1e-50
    #[arg(long, value_name = "P", allow_negative_numbers = true)]
    floor: Option<f64>,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    documents: DocumentArgs,
}

/// Refuses a text that is missing, or is where the answers go.
fn check_input(reading: &Reading, text: &Path, answers: &Path) -> Result<()> {
    Corpus::from(reading.input(text)?).protect(&output(answers).existing().into())
}

fn warn_if_mostly_unknown<F: Float>(
    model: &Model<str, F>,
    oov: u64,
    tokens: u64,
    terminal: &Terminal,
) {
    if 2 * oov > tokens {
        let tokenizer = model.vocabulary().tokenizer();
        terminal.say(format_args!(
            "warning: most tokens ({oov} of {tokens}) are unknown; check that the text suits the \
             model's tokenizer ({tokenizer}), and that JSON Lines has its --field"
        ));
    }
}

impl UsesModel for Eval {
    fn file(&self) -> (&ModelFile, ModelReading<'_>) {
        (&self.model, ModelReading::WithText(&self.reading))
    }

    fn check(&self) -> Result<()> {
        self.floor.map(Metrics::with_floor).transpose()?;
        check_input(&self.reading, &self.text, "-".as_ref())
    }

    fn run<F: Float>(&self, model: &Model<str, F>, terminal: &Terminal) -> Result<()> {
        let metrics = self.floor.map_or(Ok(Metrics::new()), Metrics::with_floor)?;
        let text = Corpus::from(self.documents.apply(self.reading.input(&self.text)?));
        let scores_eos = model.scores_eos() && !self.documents.no_markers;
        let metrics = match self.documents.no_markers {
            true => text.evaluate(&WithoutMarkers(model), metrics)?,
            false => text.evaluate(model, metrics)?,
        };
        let words = metrics.tokens() - if scores_eos { metrics.lines() } else { 0 };
        warn_if_mostly_unknown(model, metrics.oov(), words, terminal);
        if self.json {
            return terminal.print_json(&metrics);
        }
        let figures = metrics.figures().map(|(name, value)| (name, figure(value)));
        terminal.print_fields(
            figures.into_iter().chain(metrics.counts().map(|(name, n)| (name, n.to_string()))),
        )
    }
}

/// Score each line of a text
///
/// Prints one tab-separated row for each input line: the total log10 probability, the perplexity,
/// the number of tokens with </s>, and the number of unknown ones. A blank line is scored as </s>
/// alone. An undefined figure is NaN.
#[derive(Args)]
#[command(
    after_help = "Example:\n  echo 'the train is late .' | tallygram score model.tg --tokens"
)]
pub(super) struct Score {
    #[command(flatten)]
    model: ModelFile,
    /// Text with one document on each line
    #[arg(default_value = "-")]
    text: PathBuf,
    /// Add a column for each token: the token, its log10 probability and its matched order
    #[arg(long)]
    tokens: bool,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    documents: DocumentArgs,
}

/// Appends `value` to six decimals.
pub(super) fn push_number(row: &mut String, value: Option<f64>) {
    let value = value.unwrap_or(f64::NAN);
    let rounded = if value.abs() < 1e9 { (value * 1e6).round() / 1e6 } else { value };
    row.push_str(zmij::Buffer::new().format(rounded + 0.0));
}

fn push_token_column<F: Float>(row: &mut String, token: &str, score: crate::Score<F>) {
    row.push('\t');
    row.push_str(&visible(token));
    row.push(' ');
    push_number(row, score.log10_prob());
    row.extend([" ", itoa::Buffer::new().format(score.order())]);
}

impl UsesModel for Score {
    fn file(&self) -> (&ModelFile, ModelReading<'_>) {
        (&self.model, ModelReading::WithText(&self.reading))
    }

    fn check(&self) -> Result<()> {
        check_input(&self.reading, &self.text, "-".as_ref())
    }

    fn run<F: Float>(&self, model: &Model<str, F>, _: &Terminal) -> Result<()> {
        if self.documents.no_markers {
            self.score(&WithoutMarkers(model))
        } else {
            self.score(model)
        }
    }
}

impl Score {
    fn score<F: Float>(&self, model: &(impl LanguageModel<str, F> + Sync)) -> Result<()> {
        let tokenizer = model.vocabulary().tokenizer();
        let end_alone = model.step(&model.start(), EOS).0;
        let write_row = |record: Scored<'_, F>, row: &mut String, flush: Flush<'_, String>| {
            let mut metrics = record.added_to(Measure::new(Metrics::new()))?.metrics;
            let is_blank = metrics.lines() == 0;
            if is_blank && model.scores_eos() {
                metrics.add_line([(end_alone, false)]);
            }
            let total_nll = if metrics.tokens() == 0 { Some(0.0) } else { metrics.total_nll() };
            push_number(row, total_nll.map(|nll| -nll * LOG10_E));
            row.push('\t');
            push_number(row, metrics.perplexity());
            for count in [metrics.tokens(), metrics.oov()] {
                row.extend(["\t", itoa::Buffer::new().format(count)]);
            }
            if self.tokens && is_blank && model.scores_eos() {
                push_token_column(row, "</s>", end_alone);
            } else if self.tokens {
                record.for_each_document(|document| {
                    document.tokens().for_each(|(token, score)| {
                        push_token_column(row, &tokenizer.show(token), score)
                    });
                    flush(row)
                })?;
            }
            row.push('\n');
            Ok(())
        };
        let reader =
            self.documents.apply(self.reading.input(&self.text)?).open_prose(Purpose::Scoring)?;
        output("-".as_ref()).write(Content::Text, |sink| {
            score_records(model, reader, write_row, |rows| {
                sink.put_now(rows.drain(..).as_str().as_bytes())
            })
        })
    }
}

/// Keep the lines or JSON records whose perplexity is within bounds, or annotate them
#[derive(Args)]
#[command(group = ArgGroup::new("task").required(true).multiple(true), after_help = "Examples:
  tallygram filter model.tg crawl.txt.gz -o clean.txt.gz --max-perplexity 500
  tallygram filter model.tg crawl.jsonl --field text --annotate -o scored.jsonl")]
pub(super) struct Filter {
    #[command(flatten)]
    model: ModelFile,
    /// Text with one record on each line
    input: PathBuf,
    /// Where to write the records; compressed if the name ends in .gz, .zst, .xz or .bz2
    #[arg(short, long, default_value = "-")]
    pub(super) output: PathBuf,
    /// Drop records below this perplexity
    #[arg(long, value_name = "A", group = "task", allow_negative_numbers = true)]
    min_perplexity: Option<f64>,
    /// Drop records above this perplexity
    #[arg(long, value_name = "B", group = "task", allow_negative_numbers = true)]
    max_perplexity: Option<f64>,
    /// Add the perplexity to each record: as a first column, or as the JSON member "perplexity"
    #[arg(long, group = "task")]
    annotate: bool,
    /// The JSON member that --annotate adds [default: perplexity]
    #[arg(long, value_name = "NAME", requires_all = ["annotate", "field"])]
    key: Option<String>,
    /// Replace a file that is not text, or is read-only
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    reading: Reading,
}

impl Filter {
    fn filter(&self) -> Result<crate::Filter> {
        let filter = crate::Filter::new(self.min_perplexity, self.max_perplexity)?;
        let filter = filter.annotate(self.annotate);
        Ok(self.key.as_deref().into_iter().fold(filter, crate::Filter::key))
    }
}

impl UsesModel for Filter {
    fn file(&self) -> (&ModelFile, ModelReading<'_>) {
        (&self.model, ModelReading::WithText(&self.reading))
    }

    fn check(&self) -> Result<()> {
        self.filter()?;
        check_input(&self.reading, &self.input, &self.output)?;
        output(&self.output).existing().keep(&input(&self.model.model))?;
        output(&self.output).check()
    }

    fn run<F: Float>(&self, model: &Model<str, F>, terminal: &Terminal) -> Result<()> {
        let output = output(&self.output).force(self.force);
        let done = self.filter()?.run(model, self.reading.input(&self.input)?, output)?;
        warn_if_mostly_unknown(model, done.oov, done.tokens, terminal);
        terminal.say(format_args!("kept {} of {} records", done.kept, done.records));
        Ok(())
    }
}

//! `eval` and `score`.

use std::f64::consts::LOG10_E;
use std::path::{Path, PathBuf};

use clap::Args;

use super::options::{DocumentArgs, ModelFile, ModelReading, Reading, TokenizingArgs, UsesModel};
use super::paths::output;
use super::terminal::{Terminal, figure};
use crate::inspect::page::visible;
use crate::io::content::Content;
use crate::io::prose::Purpose;
use crate::metrics::measure::Measure;
use crate::metrics::text::{Flush, Scored, score_records};
use crate::tasks::{Corpus, Tokenizing};
use crate::vocabulary::token::EOS;
use crate::{Float, LanguageModel, Metrics, Model, Result, WithoutMarkers};

#[derive(Args)]
#[command(after_help = "Example:\n  tallygram eval model.tg test.txt --json")]
pub(super) struct Eval {
    #[command(flatten)]
    model: ModelFile,
    /// Text with one document on each line, or a folder of such files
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
    #[command(flatten)]
    tokenizing: TokenizingArgs,
}

/// Refuses a text that is missing, or is where the answers go.
pub(super) fn check_input(reading: &Reading, text: &Path, answers: &Path) -> Result<()> {
    Corpus::from(reading.input(text)?).protect(&output(answers).existing().into())
}

pub(super) fn warn_if_mostly_unknown<F: Float>(
    model: &Model<str, F>,
    oov: u64,
    tokens: u64,
    terminal: &Terminal,
) {
    if 2 * oov > tokens {
        let tokenizer = model.vocabulary().tokenizer();
        let has_pieces = !tokenizer.has_subwords() && model.vocabulary().get("▁").is_some();
        let hint = if has_pieces {
            "; its words are pieces, so give their SentencePiece model with --tokenizer"
        } else {
            ""
        };
        terminal.say(format_args!(
            "warning: most tokens ({oov} of {tokens}) are unknown; check that the text suits the \
             model's tokenizer ({tokenizer}), and that JSON Lines has its --field{hint}"
        ));
    }
}

impl UsesModel for Eval {
    fn file(&self) -> (&ModelFile, ModelReading<'_>) {
        (&self.model, ModelReading::WithText(&self.reading))
    }

    fn tokenizing(&self) -> Tokenizing {
        self.tokenizing.tokenizing()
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

#[derive(Args)]
#[command(
    after_help = "Example:\n  echo 'the train is late .' | tallygram score model.tg --tokens"
)]
pub(super) struct Score {
    #[command(flatten)]
    model: ModelFile,
    /// Text with one document on each line, or a folder of such files
    #[arg(default_value = "-")]
    text: PathBuf,
    /// Add a column for each token: the token, its log10 probability and its matched order
    #[arg(long)]
    tokens: bool,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    documents: DocumentArgs,
    #[command(flatten)]
    tokenizing: TokenizingArgs,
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

    fn tokenizing(&self) -> Tokenizing {
        self.tokenizing.tokenizing()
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
        let mut text = Corpus::from(self.documents.apply(self.reading.input(&self.text)?));
        output("-".as_ref()).write(Content::Text, |sink| {
            while let Some(input) = text.next()? {
                score_records(model, input.open_prose(Purpose::Scoring)?, write_row, |rows| {
                    sink.put_now(rows.drain(..).as_str().as_bytes())
                })?;
            }
            Ok(())
        })
    }
}

//! `convert` and `info`.

use std::path::PathBuf;

use clap::Args;
use serde_json::{Value, json};

use super::options::{
    DestinationArgs, ModelFile, ModelReading, TokenizingArgs, UsesModel, WordArgs, decoded,
};
use super::paths::input;
use super::terminal::{Terminal, figure};
use crate::tasks::Opening;
use crate::{FileInfo, Float, Format, LanguageModel, Model, Result};

#[derive(Args)]
#[command(after_help = "Examples:
  tallygram convert model.arpa.gz -o model.tg
  tallygram convert model.tg --compact -o small.tg
  tallygram convert model.klm --vocab lexicon.txt --unk '<UNK>' -o model.arpa")]
pub(super) struct Convert {
    /// A native file, an ARPA file or a KenLM binary
    model: PathBuf,
    #[command(flatten)]
    destination: DestinationArgs,
    #[command(flatten)]
    words: WordArgs,
    /// Keep only the words in this list, and normalise the model again
    #[arg(long, value_name = "FILE")]
    vocab: Option<PathBuf>,
    /// Mend wrong header counts, repeated n-grams, and missing or HTK-style markers in ARPA
    #[arg(long)]
    repair: bool,
    #[command(flatten)]
    tokenizing: TokenizingArgs,
}

impl Convert {
    pub(super) fn run(&self, terminal: &Terminal) -> Result<()> {
        let encoding = self.words.encoding.as_deref();
        let restrict_to = self.vocab.as_deref().map(|list| input(list).into());
        let opening = Opening {
            repair: self.repair,
            restrict_to,
            tokenizing: self.tokenizing.tokenizing(),
            ..self.words.opening()
        };
        let model = decoded(&self.model, encoding)?;
        terminal.note(&opening.convert(model, self.destination.destination())?);
        Ok(())
    }
}

#[derive(Args)]
#[command(after_help = "Example:\n  tallygram info model.tg --json")]
pub(super) struct Info {
    #[command(flatten)]
    model: ModelFile,
    #[command(flatten)]
    words: WordArgs,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl UsesModel for Info {
    fn file(&self) -> (&ModelFile, ModelReading<'_>) {
        (&self.model, ModelReading::Alone(&self.words))
    }

    fn run<F: Float>(&self, model: &Model<str, F>, terminal: &Terminal) -> Result<()> {
        let native = FileInfo::read(&self.model.model)?;
        let format = match model.format() {
            Format::Native if native.is_none() => Format::Arpa,
            format => format,
        };
        let vocabulary = model.vocabulary();
        let total: usize = model.ngrams().iter().sum();
        let mut fields = vec![
            ("format", json!(format.name())),
            ("order", json!(model.order())),
            ("ngrams", json!(model.ngrams())),
            ("total_ngrams", json!(total)),
            ("method", json!(model.method())),
            ("discounts", json!(model.discounts())),
            ("tokenizer", json!(vocabulary.tokenizer().to_string())),
            ("open_vocabulary", json!(vocabulary.is_open())),
            ("markers", json!(vocabulary.has_markers())),
            ("notices", json!(model.notices())),
        ];
        if let Some(file) = native {
            fields.extend([
                ("version", json!(file.version)),
                ("layout", json!(model.layout())),
                ("token_type", json!(file.token_type)),
                ("precision", json!(file.precision)),
                ("bytes", json!(file.bytes)),
                (
                    "bytes_per_ngram",
                    json!((100.0 * file.bytes as f64 / total as f64).round() / 100.0),
                ),
            ]);
        }
        if self.json {
            return terminal.print_json(&Value::from_iter(fields));
        }
        terminal.print_fields(
            fields
                .into_iter()
                .flat_map(|(name, value)| match name {
                    "discounts" => discount_lines(model.discounts()),
                    _ => vec![(name, plain(&value))],
                })
                .filter(|(_, text)| !text.is_empty()),
        )
    }
}

/// A line for each order, of which the first is labelled.
fn discount_lines(discounts: &[Vec<f64>]) -> Vec<(&'static str, String)> {
    let line = |(discounts, n): (&Vec<f64>, usize)| {
        let figures = Vec::from_iter(discounts.iter().map(|&discount| figure(Some(discount))));
        (if n == 1 { "discounts" } else { "" }, format!("order {n}: {}", figures.join(" ")))
    };
    discounts.iter().zip(1..).map(line).collect()
}

fn plain(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => Vec::from_iter(items.iter().map(plain)).join("; "),
        other => other.to_string(),
    }
}

//! `convert` and `info`.

use std::path::PathBuf;

use clap::Args;
use serde_json::{Value, json};

use super::options::{DestinationArgs, ModelFile, UsesModel, decoded};
use super::terminal::{Terminal, figure};
use crate::{Estimate, FileInfo, Float, LanguageModel, Model, Result};

/// Convert between ARPA, native and compact model files
#[derive(Args)]
#[command(after_help = "Examples:
  tallygram convert model.arpa.gz -o model.tg
  tallygram convert model.tg --compact -o small.tg")]
pub(super) struct Convert {
    /// A native model file or an ARPA file
    model: PathBuf,
    #[command(flatten)]
    destination: DestinationArgs,
    /// The encoding of an ARPA input, such as latin1 [default: UTF-8, or UTF-16 by its byte-order mark]
    #[arg(long, value_name = "LABEL")]
    encoding: Option<String>,
}

impl Convert {
    pub(super) fn run(&self) -> Result<()> {
        let destination = self.destination.destination();
        destination.check()?;
        let input = decoded(&self.model, self.encoding.as_deref())?;
        match FileInfo::read(&self.model)?.map(|info| info.precision) {
            Some(64) => destination.write(&Estimate::<str, f64>::open(input)?),
            _ => destination.write(&Estimate::<str, f32>::open(input)?),
        }
    }
}

/// Describe a model
#[derive(Args)]
#[command(after_help = "Example:\n  tallygram info model.tg --json")]
pub(super) struct Info {
    #[command(flatten)]
    model: ModelFile,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl UsesModel for Info {
    fn file(&self) -> &ModelFile {
        &self.model
    }

    fn run<F: Float>(&self, model: &Model<str, F>, terminal: &Terminal) -> Result<()> {
        let native = FileInfo::read(&self.model.model)?;
        let vocabulary = model.vocabulary();
        let total: usize = model.ngrams().iter().sum();
        let mut fields = vec![
            ("format", json!(if native.is_some() { "native" } else { "arpa" })),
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

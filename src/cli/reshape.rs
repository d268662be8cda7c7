//! `prune` and `mix`.

use std::path::PathBuf;

use clap::{ArgGroup, Args};

use super::options::{Destination, ModelFile, Reading, UsesModel, input, is_double, keep_inputs};
use super::terminal::Terminal;
use crate::{Float, LanguageModel, Mixture, Model, Result};

/// Shrink a model by relative entropy
#[derive(Args)]
#[command(group = ArgGroup::new("size").required(true), after_help = "Example:
  tallygram prune model.tg --keep 1000000 -o small.arpa")]
pub(super) struct Prune {
    #[command(flatten)]
    model: ModelFile,
    #[command(flatten)]
    pub(super) destination: Destination,
    /// Keep this many n-grams of all orders together; unigrams always stay
    #[arg(long, value_name = "N", group = "size")]
    keep: Option<usize>,
    /// Remove each n-gram whose loss raises perplexity by less than this fraction, such as 1e-8
    #[arg(long, value_name = "T", group = "size", allow_negative_numbers = true)]
    threshold: Option<f64>,
}

impl UsesModel for Prune {
    fn file(&self) -> &ModelFile {
        &self.model
    }

    fn run<F: Float>(&self, model: &Model<str, F>, terminal: &Terminal) -> Result<()> {
        let target = self
            .keep
            .map_or(crate::Prune::Threshold(self.threshold.unwrap_or(0.0)), crate::Prune::Keep);
        let pruned = model.prune(target)?;
        self.destination.write(&pruned)?;
        let [kept, all] =
            [&pruned.ngrams(), model.ngrams()].map(|ngrams| ngrams.iter().sum::<usize>());
        terminal.say(format_args!("kept {kept} of {all} n-grams"));
        Ok(())
    }
}

/// Interpolate models into one
///
/// The models may differ in order and vocabulary. Each gives probability zero to a word that only
/// the others know. The weights are equal unless given or tuned.
#[derive(Args)]
#[command(after_help = "Example:\n  tallygram mix news.arpa calls.tg --tune dev.txt -o mixed.tg")]
pub(super) struct Mix {
    /// Native model files or ARPA files
    #[arg(required = true, num_args = 2.., value_name = "MODEL")]
    models: Vec<PathBuf>,
    #[command(flatten)]
    destination: Destination,
    /// One weight for each model; they sum to one
    #[arg(
        long,
        value_name = "W",
        value_delimiter = ',',
        allow_negative_numbers = true,
        conflicts_with = "tune"
    )]
    weights: Option<Vec<f64>>,
    /// Held-out text to fit the weights on
    #[arg(long, value_name = "TEXT")]
    tune: Option<PathBuf>,
    #[command(flatten)]
    reading: Reading,
}

impl Mix {
    pub(super) fn run(&self, terminal: &Terminal) -> Result<()> {
        self.destination.check()?;
        keep_inputs(&self.destination.output, &self.tune)?;
        let doubles = self.models.iter().map(|path| is_double(path)).collect::<Result<Vec<_>>>()?;
        if doubles.contains(&true) { self.mix::<f64>(terminal) } else { self.mix::<f32>(terminal) }
    }

    fn mix<F: Float>(&self, terminal: &Terminal) -> Result<()> {
        let models = self
            .models
            .iter()
            .map(|path| Model::<str, F>::open(input(path)))
            .collect::<Result<Vec<_>>>()?;
        let mut weights =
            self.weights.clone().unwrap_or(vec![1.0 / models.len() as f64; models.len()]);
        if let Some(text) = &self.tune {
            let mixture = models[1..]
                .iter()
                .try_fold(Mixture::of(&models[0]), |mixture, model| mixture.and(model))?;
            let held_out = mixture.vocabulary().encode_all(self.reading.input(text)?)?;
            weights = mixture.tune(&held_out)?.weights().to_vec();
            terminal.note(&[format!("fitted weights {weights:.4?}")]);
        }
        self.destination.write(&Model::mix(&Vec::from_iter(&models), &weights)?)
    }
}

//! `prune` and `mix`.

use std::path::PathBuf;

use clap::{ArgGroup, Args};

use super::options::{
    DestinationArgs, ModelFile, ModelReading, Reading, TokenizingArgs, UsesModel, WordArgs,
};
use super::terminal::Terminal;
use crate::tasks::{Keep, Mixing, Opening};
use crate::{AnyModel, Float, Model, Result};

#[derive(Args)]
#[command(group = ArgGroup::new("size").required(true), after_help = "Example:
  tallygram prune model.tg --keep 1000000 -o small.arpa")]
pub(super) struct Prune {
    #[command(flatten)]
    model: ModelFile,
    #[command(flatten)]
    words: WordArgs,
    #[command(flatten)]
    destination: DestinationArgs,
    /// Keep this many n-grams of all orders together, or as many as fit a file of a size such as 50MB
    #[arg(long, value_name = "N|SIZE", group = "size")]
    keep: Option<Keep>,
    /// Remove each n-gram whose loss raises perplexity by less than this fraction, such as 1e-8
    #[arg(long, value_name = "T", group = "size", allow_negative_numbers = true)]
    threshold: Option<f64>,
}

impl UsesModel for Prune {
    fn file(&self) -> (&ModelFile, ModelReading<'_>) {
        (&self.model, ModelReading::Alone(&self.words))
    }

    fn check(&self) -> Result<()> {
        self.threshold.map(|threshold| crate::Prune::Threshold(threshold).check()).transpose()?;
        self.destination.destination().check()
    }

    fn run<F: Float>(&self, model: &Model<str, F>, terminal: &Terminal) -> Result<()> {
        self.destination.destination().check_order(model.order())?;
        let pruned = match self.keep {
            Some(keep) => model.prune_to(keep, &self.destination.destination())?,
            None => model.prune(crate::Prune::Threshold(self.threshold.unwrap_or(0.0)))?,
        };
        let pruned = self.destination.destination().write(pruned)?;
        terminal.note(pruned.notices());
        let [kept, all] =
            [&pruned.ngrams(), model.ngrams()].map(|ngrams| ngrams.iter().sum::<usize>());
        terminal.say(format_args!("kept {kept} of {all} n-grams"));
        Ok(())
    }
}

#[derive(Args)]
#[command(after_help = "Example:\n  tallygram mix news.arpa calls.tg --tune dev.txt -o mixed.tg")]
pub(super) struct Mix {
    /// Native files, ARPA files or KenLM binaries
    #[arg(required = true, num_args = 2.., value_name = "MODEL")]
    models: Vec<PathBuf>,
    #[command(flatten)]
    destination: DestinationArgs,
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
    #[command(flatten)]
    tokenizing: TokenizingArgs,
}

impl Mix {
    pub(super) fn run(&self, terminal: &Terminal) -> Result<()> {
        let tune = self.reading.optional(self.tune.as_deref())?;
        let mut mixing = Mixing { weights: self.weights.clone(), tune };
        mixing.check(self.models.len(), Some(&self.destination.destination()))?;
        let models = self.models.iter().map(|path| {
            let opening =
                Opening { tokenizing: self.tokenizing.tokenizing(), ..Opening::default() };
            opening.model(self.reading.model(path)?)
        });
        let models = models.collect::<Result<Vec<_>>>()?;
        match models.iter().map(AnyModel::precision).max() {
            Some(64) => self.mix::<f64>(mixing, &models, terminal),
            _ => self.mix::<f32>(mixing, &models, terminal),
        }
    }

    fn mix<F: Float>(
        &self,
        mixing: Mixing,
        models: &[AnyModel],
        terminal: &Terminal,
    ) -> Result<()> {
        let (mixed, weights) = mixing.run::<F>(models)?;
        if self.tune.is_some() {
            terminal.note(&[format!("fitted weights {weights:.4?}")]);
        }
        terminal.note(self.destination.destination().write(mixed)?.notices());
        Ok(())
    }
}

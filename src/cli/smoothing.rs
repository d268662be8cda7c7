//! The arguments that say how counts become probabilities.

use std::path::PathBuf;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::counting::CountingArgs;
use super::paths::{input, output};
use crate::tasks::{Corpus, Method, Smoothing};
use crate::{Fitted, Result};

#[derive(Args)]
#[command(next_help_heading = "Smoothing")]
pub(super) struct SmoothingArgs {
    /// How counts become probabilities
    #[arg(long, default_value = Method::default().name(), value_parser = method_parser())]
    pub(super) smoother: Method,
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
    /// For fitted, interpolated and add-alpha, held-out text to fit the parameters on
    #[arg(long, value_name = "TEXT")]
    pub(super) tune: Option<PathBuf>,
    /// For fitted, use the parameters in this file instead of fitting
    #[arg(long, value_name = "FILE.json", conflicts_with = "tune")]
    parameters: Option<PathBuf>,
    /// For fitted, write the parameters here; '-' shows them
    #[arg(long, value_name = "FILE.json")]
    save_parameters: Option<PathBuf>,
}

fn method_parser() -> impl TypedValueParser<Value = Method> {
    let names = Method::ALL.iter().map(|method| method.name());
    PossibleValuesParser::new(names).try_map(|name| name.parse::<Method>())
}

impl SmoothingArgs {
    pub(super) fn smoothing(&self, counting: &CountingArgs) -> Result<Smoothing> {
        let tune = self.tune.as_deref().map(|path| counting.text(path));
        Ok(Smoothing {
            method: self.smoother,
            discounts: self.discounts.clone(),
            alpha: self.alpha,
            weights: self.weights.clone(),
            katz_threshold: self.katz_threshold,
            tune: tune.transpose()?.map(Corpus::from),
            parameters: self
                .parameters
                .as_deref()
                .map(|path| Fitted::open(input(path)))
                .transpose()?,
            save_parameters: self.save_parameters.as_deref().map(output),
        })
    }
}

//! The arguments that choose a smoother.

use crate::smooth::{
    AbsoluteDiscount, AddAlpha, Interpolated, Katz, KneserNey, Mle, Smoother, WittenBell,
};
use crate::{Error, Float, Result};
use clap::{Args, ValueEnum};
use std::path::PathBuf;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(super) enum Method {
    KneserNey,
    Katz,
    AbsoluteDiscount,
    WittenBell,
    Interpolated,
    AddAlpha,
    Mle,
}

#[derive(Args)]
#[command(next_help_heading = "Smoothing")]
pub(super) struct Smoothing {
    /// How counts become probabilities
    #[arg(long, default_value = "kneser-ney")]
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
    /// For interpolated and add-alpha, held-out text to fit the parameters on
    #[arg(long, value_name = "TEXT")]
    pub(super) tune: Option<PathBuf>,
}

impl Smoothing {
    /// The smoother with the parameters given, before any tuning.
    pub(super) fn build<F: Float>(&self) -> Result<Box<dyn Smoother<str, F>>> {
        use Method as M;
        let flags: [(_, _, &[Method]); 5] = [
            ("--discounts", self.discounts.is_some(), &[M::KneserNey, M::AbsoluteDiscount]),
            ("--alpha", self.alpha.is_some(), &[M::AddAlpha]),
            ("--weights", self.weights.is_some(), &[M::Interpolated]),
            ("--katz-threshold", self.katz_threshold.is_some(), &[M::Katz]),
            ("--tune", self.tune.is_some(), &[M::Interpolated, M::AddAlpha]),
        ];
        if let Some((flag, _, methods)) =
            flags.iter().find(|(_, given, methods)| *given && !methods.contains(&self.smoother))
        {
            let names: Vec<_> = methods
                .iter()
                .filter_map(|m| Some(m.to_possible_value()?.get_name().to_owned()))
                .collect();
            return Err(Error::parameter(
                flag,
                format!("it needs --smoother {}", names.join(" or ")),
            ));
        }
        Ok(match (self.smoother, self.discounts.as_deref()) {
            (M::KneserNey, None) => Box::new(KneserNey::new()),
            (M::KneserNey, Some(&[all])) => Box::new(KneserNey::with_discounts([all; 3])?),
            (M::KneserNey, Some(&[one, two, more])) => {
                Box::new(KneserNey::with_discounts([one, two, more])?)
            }
            (M::AbsoluteDiscount, Some(&[all])) => Box::new(AbsoluteDiscount::with_discount(all)?),
            (_, Some(_)) => {
                return Err(Error::parameter("--discounts", "give one, or three for kneser-ney"));
            }
            (M::AbsoluteDiscount, None) => Box::new(AbsoluteDiscount::new()),
            (M::Katz, None) => {
                Box::new(self.katz_threshold.map_or(Ok(Katz::new()), Katz::with_threshold)?)
            }
            (M::WittenBell, None) => Box::new(WittenBell),
            (M::Interpolated, None) => Box::new(
                self.weights.clone().map_or(Ok(Interpolated::default()), Interpolated::new)?,
            ),
            (M::AddAlpha, None) => {
                Box::new(self.alpha.map_or(Ok(AddAlpha::default()), AddAlpha::new)?)
            }
            (M::Mle, None) => Box::new(Mle),
        })
    }
}

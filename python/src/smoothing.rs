//! Smoothers by name.

use pyo3::prelude::*;
use tallygram::{
    AbsoluteDiscount, AddAlpha, Counts, Error, Float, Input, Interpolated, Katz, KneserNey, Mle,
    Result, Smoother, WittenBell,
};

use crate::options::Options;

/// One number, or a sequence of them.
#[derive(FromPyObject)]
enum Numbers {
    #[pyo3(annotation = "float")]
    One(f64),
    #[pyo3(annotation = "Sequence[float]")]
    Many(Vec<f64>),
}

impl Numbers {
    fn into_vec(self) -> Vec<f64> {
        match self {
            Self::One(number) => vec![number],
            Self::Many(numbers) => numbers,
        }
    }
}

pub(crate) struct Smoothing {
    name: String,
    discounts: Option<Vec<f64>>,
    alpha: Option<f64>,
    weights: Option<Vec<f64>>,
    katz_threshold: Option<u64>,
}

impl Smoothing {
    pub(crate) fn take(options: &Options<'_>) -> PyResult<Self> {
        Ok(Self {
            name: options.take("smoother")?.unwrap_or_else(|| "kneser-ney".to_owned()),
            discounts: options.take("discounts")?.map(Numbers::into_vec),
            alpha: options.take("alpha")?,
            weights: options.take("weights")?.map(Numbers::into_vec),
            katz_threshold: options.take("katz_threshold")?,
        })
    }

    /// The smoother with the parameters given. `tuned` says that they are to be fitted instead.
    pub(crate) fn build<F: Float>(&self, tuned: bool) -> Result<Box<dyn Smoother<str, F>>> {
        let Self { name, discounts, alpha, weights, katz_threshold } = self;
        let (smoother, takes): (Box<dyn Smoother<str, F>>, _) = match (
            &**name,
            discounts.as_deref(),
        ) {
            ("kneser-ney", None) => (Box::new(KneserNey::new()), ""),
            ("kneser-ney", Some(&[a])) => {
                (Box::new(KneserNey::with_discounts([a; 3])?), "discounts")
            }
            ("kneser-ney", Some(&[a, b, c])) => {
                (Box::new(KneserNey::with_discounts([a, b, c])?), "discounts")
            }
            ("absolute-discount", None) => (Box::new(AbsoluteDiscount::new()), ""),
            ("absolute-discount", Some(&[a])) => {
                (Box::new(AbsoluteDiscount::with_discount(a)?), "discounts")
            }
            ("kneser-ney" | "absolute-discount", _) => {
                return Err(Error::parameter("discounts", "give one, or three for kneser-ney"));
            }
            ("add-alpha", _) if tuned && alpha.is_none() => (Box::new(AddAlpha::default()), "tune"),
            ("add-alpha", _) => {
                (Box::new(alpha.map_or(Ok(AddAlpha::default()), AddAlpha::new)?), "alpha")
            }
            ("interpolated", _) => match weights {
                Some(weights) => (Box::new(Interpolated::new(&**weights)?), "weights"),
                None => (Box::new(Interpolated::default()), "tune"),
            },
            ("katz", _) => (
                Box::new(katz_threshold.map_or(Ok(Katz::new()), Katz::with_threshold)?),
                "katz_threshold",
            ),
            ("witten-bell", _) => (Box::new(WittenBell), ""),
            ("mle", _) => (Box::new(Mle), ""),
            _ => {
                let known = "kneser-ney, katz, absolute-discount, witten-bell, interpolated, add-alpha or mle";
                return Err(Error::parameter("smoother", format!("'{name}'; use {known}")));
            }
        };
        let given = [
            ("discounts", discounts.is_some()),
            ("alpha", alpha.is_some()),
            ("weights", weights.is_some()),
            ("katz_threshold", katz_threshold.is_some()),
            ("tune", tuned),
        ];
        match given.into_iter().find(|&(option, given)| given && option != takes) {
            Some((option, _)) => Err(Error::parameter(
                option,
                format!("{} has no use for it; leave it out", smoother.name()),
            )),
            None => Ok(smoother),
        }
    }

    /// The smoother with parameters fitted on `held_out`, once [`Self::build`] has allowed that.
    pub(crate) fn fit<F: Float>(
        &self,
        counts: &Counts,
        order: usize,
        held_out: Input,
    ) -> Result<Box<dyn Smoother<str, F>>> {
        let ids = counts.vocabulary().encode_all(held_out)?;
        Ok(match &*self.name {
            "add-alpha" => Box::new(AddAlpha::fit(counts, order, &ids)?),
            _ => Box::new(Interpolated::fit(counts, order, &ids)?),
        })
    }
}

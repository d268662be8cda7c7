//! Choosing a built-in smoother by name.

use std::str::FromStr;

use super::corpus::Corpus;
use crate::count::counts::Counts;
use crate::error::{Error, Result};
use crate::float::Float;
use crate::io::content::Content;
use crate::io::output::Output;
use crate::smooth::{
    AbsoluteDiscount, AddAlpha, Fitted, Interpolated, Katz, KneserNey, Mle, Smoother, WittenBell,
};
use crate::vocabulary::token::Id;

/// A built-in smoother. It parses from its [name](Self::name).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Method {
    /// [`KneserNey`].
    #[default]
    KneserNey,
    /// [`Fitted`].
    Fitted,
    /// [`Katz`].
    Katz,
    /// [`AbsoluteDiscount`].
    AbsoluteDiscount,
    /// [`WittenBell`].
    WittenBell,
    /// [`Interpolated`].
    Interpolated,
    /// [`AddAlpha`].
    AddAlpha,
    /// [`Mle`].
    Mle,
}

impl Method {
    /// Every method, the default first.
    pub const ALL: &[Self] = &[
        Self::KneserNey,
        Self::Fitted,
        Self::Katz,
        Self::AbsoluteDiscount,
        Self::WittenBell,
        Self::Interpolated,
        Self::AddAlpha,
        Self::Mle,
    ];

    /// The name on the command line and in Python, such as `kneser-ney`.
    pub fn name(self) -> &'static str {
        match self {
            Self::KneserNey => "kneser-ney",
            Self::Fitted => "fitted",
            Self::Katz => "katz",
            Self::AbsoluteDiscount => "absolute-discount",
            Self::WittenBell => "witten-bell",
            Self::Interpolated => "interpolated",
            Self::AddAlpha => "add-alpha",
            Self::Mle => "mle",
        }
    }
}

fn names(methods: &[Method]) -> String {
    Vec::from_iter(methods.iter().map(|method| method.name())).join(" or ")
}

impl FromStr for Method {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let found = Self::ALL.iter().copied().find(|method| method.name() == name);
        found.ok_or_else(|| {
            Error::parameter("smoother", format!("'{name}'; use {}", names(Self::ALL)))
        })
    }
}

/// A smoother and its parameters. One that the method has no use for is an error.
#[derive(Debug, Default)]
pub struct Smoothing {
    /// How counts become probabilities.
    pub method: Method,
    /// For Kneser-Ney one discount or three, and for absolute discounting one.
    pub discounts: Option<Vec<f64>>,
    /// For add-α, what is added to each count.
    pub alpha: Option<f64>,
    /// For interpolation, one weight for each order from 1, or one for all.
    pub weights: Option<Vec<f64>>,
    /// For Katz, the highest count that is discounted.
    pub katz_threshold: Option<u64>,
    /// For interpolation, add-α and the fitted smoother, held-out text to fit the parameters on.
    pub tune: Option<Corpus>,
    /// For the fitted smoother, parameters that were fitted earlier.
    pub parameters: Option<Fitted>,
    /// For the fitted smoother, where to write its parameters.
    pub save_parameters: Option<Output<'static>>,
}

pub(super) type AnySmoother<F> = Box<dyn Smoother<str, F>>;

impl Smoothing {
    /// The smoother with the parameters given, before any tuning.
    pub(super) fn build<F: Float>(&self) -> Result<AnySmoother<F>> {
        self.check_parameters_are_used()?;
        self.save_parameters.iter().try_for_each(|output| output.check_for(Content::Parameters))?;
        Ok(match (self.method, self.discounts.as_deref()) {
            (Method::KneserNey, None) => Box::new(KneserNey::new()),
            (Method::KneserNey, Some(&[all])) => Box::new(KneserNey::with_discounts([all; 3])?),
            (Method::KneserNey, Some(&[one, two, more])) => {
                Box::new(KneserNey::with_discounts([one, two, more])?)
            }
            (Method::AbsoluteDiscount, None) => Box::new(AbsoluteDiscount::new()),
            (Method::AbsoluteDiscount, Some(&[all])) => {
                Box::new(AbsoluteDiscount::with_discount(all)?)
            }
            (_, Some(_)) => {
                return Err(Error::parameter("--discounts", "give one, or three for kneser-ney"));
            }
            (Method::Fitted, None) => Box::new(self.parameters.clone().unwrap_or(Fitted::UNFITTED)),
            (Method::Katz, None) => {
                Box::new(self.katz_threshold.map_or(Ok(Katz::new()), Katz::with_threshold)?)
            }
            (Method::WittenBell, None) => Box::new(WittenBell),
            (Method::Interpolated, None) => {
                let given = self.weights.as_deref().map(Interpolated::new);
                Box::new(given.transpose()?.unwrap_or_default())
            }
            (Method::AddAlpha, None) => {
                Box::new(self.alpha.map(AddAlpha::new).transpose()?.unwrap_or_default())
            }
            (Method::Mle, None) => Box::new(Mle),
        })
    }

    fn check_parameters_are_used(&self) -> Result<()> {
        use Method::{AbsoluteDiscount, AddAlpha, Fitted, Interpolated, Katz, KneserNey};
        let parameters: [(&str, bool, &[Method]); 7] = [
            ("--discounts", self.discounts.is_some(), &[KneserNey, AbsoluteDiscount]),
            ("--alpha", self.alpha.is_some(), &[AddAlpha]),
            ("--weights", self.weights.is_some(), &[Interpolated]),
            ("--katz-threshold", self.katz_threshold.is_some(), &[Katz]),
            ("--tune", self.tune.is_some(), &[Fitted, Interpolated, AddAlpha]),
            ("--parameters", self.parameters.is_some(), &[Fitted]),
            ("--save-parameters", self.save_parameters.is_some(), &[Fitted]),
        ];
        for (name, is_given, methods) in parameters {
            if is_given && !methods.contains(&self.method) {
                let problem = format!("it needs --smoother {}", names(methods));
                return Err(Error::parameter(name, problem));
            }
        }
        if self.tune.is_some()
            && (self.alpha.is_some() || self.weights.is_some() || self.parameters.is_some())
        {
            return Err(Error::parameter("--tune", "it fits the parameters; leave those out"));
        }
        Ok(())
    }

    /// Whether the smoother is fitted on documents that counting must hold out.
    pub(super) fn holds_out(&self) -> bool {
        self.method == Method::Fitted && self.tune.is_none() && self.parameters.is_none()
    }

    /// The smoother with whatever is to be fitted, once [`Self::build`] has allowed that.
    pub(super) fn fit<F: Float>(
        self,
        counts: &Counts,
        order: usize,
        held_out: Option<&[Id]>,
    ) -> Result<AnySmoother<F>> {
        let fitted = match (self.method, held_out, &self.parameters) {
            (Method::Fitted, _, Some(given)) => given.clone(),
            (Method::Fitted, Some(ids), _) => Fitted::fit(counts, order, ids)?,
            (Method::Fitted, None, _) => Fitted::cross_validate(counts, order)?,
            (Method::AddAlpha, Some(ids), _) => {
                return Ok(Box::new(AddAlpha::fit(counts, order, ids)?));
            }
            (_, Some(ids), _) => return Ok(Box::new(Interpolated::fit(counts, order, ids)?)),
            (_, None, _) => return self.build(),
        };
        self.save_parameters.map(|output| fitted.save(output)).transpose()?;
        Ok(Box::new(fitted))
    }
}

//! Smoothers, and the trait for writing your own.
//!
//! A smoother runs only at estimation. For each order it gives a [`Rule`], which splits the
//! counts after one context into the weight that each seen successor *keeps* and the weight
//! *reserved* for the rest. The library divides by their sum, so every row sums to one.
//!
//! | Smoother | Counts | Kept | Reserved | Unseen context |
//! |---|---|---|---|---|
//! | [`Mle`] | raw | c | 0 | undefined |
//! | [`AddAlpha`] | raw | c | α·V | uniform |
//! | [`Interpolated`] | raw | λ·c | (1−λ)·N | back off |
//! | [`WittenBell`] | raw | c | distinct successors | back off |
//! | [`AbsoluteDiscount`] | raw | c − D | ΣD | back off |
//! | [`KneserNey`] | continuation | c − D(c) | ΣD(c) | back off |
//! | [`Fitted`] | continuation and raw | a fitted function | another | back off |
//! | [`Katz`] | raw | d(c)·c | the remainder | back off |

mod absolute_discount;
mod add_alpha;
mod fitted;
mod interpolated;
mod katz;
mod kneser_ney;
mod mle;
mod order;
mod pointers;
pub(crate) mod row;
mod witten_bell;

pub use self::absolute_discount::AbsoluteDiscount;
pub use self::add_alpha::AddAlpha;
pub use self::fitted::Fitted;
pub use self::interpolated::Interpolated;
pub use self::katz::Katz;
pub use self::kneser_ney::KneserNey;
pub use self::mle::Mle;
pub use self::order::Order;
pub use self::row::Row;
pub use self::witten_bell::WittenBell;
use crate::error::Result;
use crate::float::Float;
use crate::vocabulary::token::Token;

/// A way of turning counts into probabilities. See the [module](self) for the idea.
///
/// ```
/// use tallygram::smooth::{Order, Rule};
/// use tallygram::{Result, Smoother, laws};
///
/// /// Every context reserves the weight of ten tokens for the shorter one.
/// struct Dirichlet;
///
/// impl Smoother<char, f64> for Dirichlet {
///     fn name(&self) -> String {
///         "dirichlet".into()
///     }
///
///     fn rule(&self, _: &Order<'_, char>) -> Result<Rule<'_, f64>> {
///         Ok(Rule::interpolated(|_row, _kept| 10.0))
///     }
/// }
///
/// laws::check_smoother(&Dirichlet, &[Vec::from_iter("abracadabra".chars())], 3)?;
/// # Ok::<(), tallygram::Error>(())
/// ```
pub trait Smoother<T: Token + ?Sized = str, F: Float = f32> {
    /// The name and parameters, as models record them.
    fn name(&self) -> String;

    /// The rule for the rows of one order.
    ///
    /// # Errors
    /// If the smoother's parameters do not suit this order. Estimation stops with that error.
    fn rule(&self, order: &Order<'_, T>) -> Result<Rule<'_, F>>;

    /// Something to tell the user of the whole model. [`Rule::notice`] is for one order.
    fn notice(&self) -> Option<String> {
        None
    }

    /// Which counts the rules see. Raw by default.
    fn counts(&self) -> CountKind {
        CountKind::Raw
    }

    /// What a context that was never seen means. Backing off by default.
    fn unseen(&self) -> Unseen {
        Unseen::BackOff
    }

    /// Whether the rules are right for counts with fractions, which are otherwise refused. Such a
    /// rule reads the counts from its slice of floats, as those in a [`Row`] are rounded up.
    fn takes_fractions(&self) -> bool {
        false
    }

    /// How far a row keeps the ranking of its counts. Only [`laws`](crate::laws) ask. By default,
    /// by count and lower order among all that were seen.
    fn ranking(&self) -> Ranking {
        Ranking::ByCountAndLowerOrder { from: 1 }
    }
}

/// Which counts a [`Smoother`] works on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CountKind {
    /// How often each n-gram occurs.
    Raw,
    /// How many different tokens precede each n-gram. The highest order, and n-grams that start
    /// with BOS, keep their raw counts.
    Continuation,
}

/// What a [`Smoother`] makes of a context that was never seen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Unseen {
    /// It is the context without its first token. Below unigrams lies the uniform distribution.
    BackOff,
    /// All outcomes are equally likely. Rules then see only *full* contexts, those that have
    /// `order - 1` tokens or start with BOS, and their reserved weight is shared out evenly.
    Uniform,
    /// As `Uniform`, except that the context has no distribution. ARPA cannot express this.
    Undefined,
}

/// What a [`Smoother`] promises of two outcomes after one context.
///
/// A promise covers two whose counts are both at least `from`, and two that were seen equally often.
/// With a `from` of 0 it covers the unseen outcomes too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ranking {
    /// The more frequent is likelier, and equal counts are equally likely.
    ByCount {
        /// The lowest count that is compared with others.
        from: u64,
    },
    /// One that is no less frequent, and no less likely in the lower order, is no less likely.
    ByCountAndLowerOrder {
        /// The lowest count that is compared with others.
        from: u64,
    },
    /// Nothing, as when a rule looks at what the successors are.
    None,
}

type Weigh<'a, F> = Box<dyn Fn(&Row<'_>, &mut [F]) -> F + Sync + 'a>;

/// How to weigh any row of one order.
///
/// Its function is given a [`Row`] and a slice that holds the row's counts as floats. It changes
/// those to the weights kept, and returns the weight reserved. Weights must be finite, not
/// negative, and not all zero.
pub struct Rule<'a, F> {
    pub(crate) weigh: Weigh<'a, F>,
    pub(crate) interpolates: bool,
    pub(crate) notice: Option<String>,
    pub(crate) discounts: Vec<f64>,
}

impl<'a, F: Float> Rule<'a, F> {
    /// A rule whose reserved weight is shared among all outcomes, as the lower order shares it.
    pub fn interpolated(weigh: impl Fn(&Row<'_>, &mut [F]) -> F + Sync + 'a) -> Self {
        Self { weigh: Box::new(weigh), interpolates: true, notice: None, discounts: Vec::new() }
    }

    /// A rule whose reserved weight goes only to the outcomes that keep none. If the lower order
    /// gives those no probability, the reserve is dropped.
    pub fn backed_off(weigh: impl Fn(&Row<'_>, &mut [F]) -> F + Sync + 'a) -> Self {
        Self { interpolates: false, ..Self::interpolated(weigh) }
    }

    /// Calls the rule's function, so that one smoother can build on another.
    #[inline]
    pub fn apply(&self, row: &Row<'_>, kept: &mut [F]) -> F {
        (self.weigh)(row, kept)
    }

    /// Has the model record what this order takes off a count of 1, 2 and so on, for its user to see.
    #[must_use]
    pub fn discounts(self, discounts: impl Into<Vec<f64>>) -> Self {
        Self { discounts: discounts.into(), ..self }
    }

    /// Has the model tell its user something about this order, such as a fallback.
    #[must_use]
    pub fn notice(self, notice: Option<&str>) -> Self {
        Self { notice: notice.map(str::to_owned), ..self }
    }
}

impl<F> std::fmt::Debug for Rule<'_, F> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Rule").field("interpolates", &self.interpolates).finish_non_exhaustive()
    }
}

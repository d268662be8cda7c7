//! Amounts that need not be whole.

use std::fmt::{Debug, Display, Formatter};
use std::str::FromStr;

use crate::error::{Error, Result, excerpt};
use crate::float::Float;

/// The parts that 1 is cut into where there are fractions.
pub(crate) const MILLION: u64 = 1_000_000;

/// How much a document counts for, or how often an n-gram occurred: a number from 0 to 2⁶⁴ − 1
/// with up to six decimals.
///
/// It is held in millionths, so sums are exact and do not depend on their order.
///
/// ```
/// use tallygram::Weight;
///
/// assert_eq!(Weight::new(0.1f32)?, Weight::new(0.1f64)?);
/// assert_eq!(Weight::new(3.0)?, Weight::from(3));
/// assert_eq!("2.50".parse::<Weight>()?.to_string(), "2.5");
/// assert!(Weight::new(-1.0).is_err());
/// # Ok::<(), tallygram::Error>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Weight {
    millionths: u128,
}

impl Weight {
    /// The weight of what does not count at all.
    pub const ZERO: Self = Self::of_parts(0, 1);

    /// The weight of a plain document.
    pub const ONE: Self = Self::of_parts(1, 1);

    /// `value` to the nearest millionth.
    ///
    /// # Errors
    /// If it is negative, not a number or too large, or is above zero but would round to it.
    pub fn new(value: impl Float) -> Result<Self> {
        let refuse = |remedy| Err(Error::parameter("weight", format!("{value:?}; {remedy}")));
        let value = value.as_f64();
        if !(0.0..u64::MAX as f64).contains(&value) {
            return refuse("use a number from 0 to 1.8e19");
        }
        let decimals = (value.fract() * MILLION as f64).round() as u128;
        match value as u128 * u128::from(MILLION) + decimals {
            0 if value > 0.0 => refuse("weights have six decimals, so scale them all up"),
            millionths => Ok(Self { millionths }),
        }
    }

    /// The nearest `f64`.
    pub fn as_f64(self) -> f64 {
        self.millionths as f64 / MILLION as f64
    }

    /// The number, if it is whole.
    pub fn whole(self) -> Option<u64> {
        self.parts(1)
    }

    /// `parts` divided by `denominator`, which is 1 or [`MILLION`].
    pub(crate) const fn of_parts(parts: u64, denominator: u64) -> Self {
        Self { millionths: parts as u128 * (MILLION / denominator) as u128 }
    }

    /// The reverse of [`Self::of_parts`], if it is exact and fits.
    #[inline]
    pub(crate) fn parts(self, denominator: u64) -> Option<u64> {
        if denominator == MILLION {
            return self.millionths.try_into().ok();
        }
        let (whole, millionths) = self.split();
        (millionths == 0).then_some(whole)
    }

    /// 1 if the weight is whole, and otherwise [`MILLION`].
    #[inline]
    pub(crate) fn denominator(self) -> u64 {
        if self.split().1 == 0 { 1 } else { MILLION }
    }

    /// The whole part, and the millionths that are left.
    #[inline]
    pub(crate) fn split(self) -> (u64, u32) {
        // Dividing 128 bits is a slow call, and this is done for every n-gram of a list.
        if let Ok(small) = u64::try_from(self.millionths) {
            return (small / MILLION, (small % MILLION) as u32);
        }
        let million = u128::from(MILLION);
        ((self.millionths / million) as u64, (self.millionths % million) as u32)
    }

    pub(crate) fn saturating_add(self, other: Self) -> Self {
        Self { millionths: self.millionths + other.millionths }.min(u64::MAX.into())
    }

    /// The product, to the nearest millionth.
    #[inline]
    pub(crate) fn times(self, other: Self) -> Result<Self> {
        match (self.whole(), other.whole()) {
            (_, Some(1)) => Ok(self),
            (Some(a), Some(b)) => a.checked_mul(b).map(Self::from).ok_or_else(overflow),
            _ => Self::new(self.as_f64() * other.as_f64()),
        }
    }
}

/// A number that can be given as a [`Weight`]: a float of either precision, or an integer.
pub trait IntoWeight {
    /// The weight.
    ///
    /// # Errors
    /// As for [`Weight::new`].
    fn into_weight(self) -> Result<Weight>;
}

impl<F: Float> IntoWeight for F {
    fn into_weight(self) -> Result<Weight> {
        Weight::new(self)
    }
}

impl IntoWeight for Weight {
    fn into_weight(self) -> Result<Weight> {
        Ok(self)
    }
}

macro_rules! integer_weights {
    ($($integer:ty),+) => {$(
        impl IntoWeight for $integer {
            fn into_weight(self) -> Result<Weight> {
                u64::try_from(self).map_or_else(|_| Weight::new(self as f64), |whole| Ok(whole.into()))
            }
        }
    )+};
}

integer_weights!(i32, i64, u32, u64, usize);

/// The weight of all the tokens that a counter has taken. While it fits, so does every count.
#[derive(Clone, Copy, Default)]
pub(crate) struct Total {
    millionths: u128,
    has_fractions: bool,
}

impl Total {
    /// The total with `tokens` more of this `weight`, unless it would overflow.
    #[inline]
    pub(crate) fn plus(self, tokens: usize, weight: Weight) -> Result<Self> {
        let added = weight.millionths.saturating_mul(tokens as u128);
        let millionths = self.millionths.saturating_add(added);
        let has_fractions = self.has_fractions || weight.denominator() > 1;
        let most = Weight::of_parts(u64::MAX, if has_fractions { MILLION } else { 1 });
        (millionths <= most.millionths)
            .then_some(Self { millionths, has_fractions })
            .ok_or_else(overflow)
    }
}

/// A count has passed its limit.
pub(crate) fn overflow() -> Error {
    Error::Limit("a count overflows 64 bits, which is 1.8e19, or 1.8e13 with fractions".into())
}

impl From<u64> for Weight {
    fn from(count: u64) -> Self {
        Self::of_parts(count, 1)
    }
}

impl FromStr for Weight {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if let Ok(whole) = text.parse::<u64>() {
            return Ok(whole.into());
        }
        let not_a_number =
            |_| Error::parameter("weight", format!("'{}' is not a number", excerpt(text)));
        Self::new(text.parse::<f64>().map_err(not_a_number)?)
    }
}

impl Display for Weight {
    fn fmt(&self, f: &mut Formatter<'_>) -> std::fmt::Result {
        let (whole, decimals) = self.split();
        let text = format!("{whole}.{decimals:06}");
        f.pad_integral(true, "", text.trim_end_matches('0').trim_end_matches('.'))
    }
}

impl Debug for Weight {
    fn fmt(&self, f: &mut Formatter<'_>) -> std::fmt::Result {
        Display::fmt(self, f)
    }
}

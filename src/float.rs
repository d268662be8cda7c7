//! The two precisions.

use std::fmt::{Debug, Display};
use std::iter::Sum;

/// The precision of a model's weights: `f32` or `f64`. Counts are integers and sums are `f64`
/// under both.
pub trait Float:
    num_traits::Float + Sum + Default + Debug + Display + Send + Sync + sealed::Sealed
{
    /// The nearest value to `value`.
    fn of(value: f64) -> Self;

    /// The same value as an `f64`.
    fn as_f64(self) -> f64;

    /// The nearest value to a count.
    #[inline]
    fn of_count(count: u64) -> Self {
        Self::of(count as f64)
    }
}

mod sealed {
    pub trait Sealed: bytemuck::Pod {}
    impl Sealed for f32 {}
    impl Sealed for f64 {}
}

impl Float for f32 {
    #[inline]
    fn of(value: f64) -> Self {
        value as f32
    }

    #[inline]
    fn as_f64(self) -> f64 {
        f64::from(self)
    }
}

impl Float for f64 {
    #[inline]
    fn of(value: f64) -> Self {
        value
    }

    #[inline]
    fn as_f64(self) -> f64 {
        self
    }
}

/// The natural log of `value`. `libm` gives the same bits on every platform, which `std` does
/// not promise and seeded sampling needs.
#[inline]
pub(crate) fn ln<F: Float>(value: f64) -> F {
    if size_of::<F>() == 4 && (1e-30..1e30).contains(&value) {
        F::of(f64::from(libm::logf(value as f32)))
    } else {
        F::of(libm::log(value))
    }
}

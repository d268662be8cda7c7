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

/// The natural log of `value`, to the same bits on every platform. `std` does not promise that, and
/// seeded sampling needs it.
#[inline]
pub(crate) fn ln<F: Float>(value: f64) -> F {
    let is_rough_enough = size_of::<F>() == 4 && (1e-30..1e30).contains(&value);
    F::of(if is_rough_enough { rough_ln(value) } else { libm::log(value) })
}

const STEP_BITS: u32 = 7;
const STEPS: usize = 1 << STEP_BITS;

/// 1/c and ln c, for each c that is a whole number of steps from 1 towards 2.
static STEP_LOGS: [[f64; 2]; STEPS] = {
    let mut table = [[0.0; 2]; STEPS];
    let mut step = 0;
    while step < STEPS {
        let c = 1.0 + step as f64 / STEPS as f64;
        // ln c = 2s·(1 + s²/3 + s⁴/5 + …), summed from its small end.
        let s = (c - 1.0) / (c + 1.0);
        let mut sum = 0.0;
        let mut odd = 41.0;
        while odd > 0.0 {
            sum = sum * s * s + 1.0 / odd;
            odd -= 2.0;
        }
        table[step] = [1.0 / c, 2.0 * s * sum];
        step += 1;
    }
    table
};

/// The log of a normal, positive number to ten digits, in half the time of `libm::logf`.
/// An estimate takes two for each n-gram.
///
/// With value = 2ᵉ·c·(1 + r), it is e·ln 2 + ln c + ln(1 + r), where |r| is at most 1/256.
#[inline(always)]
fn rough_ln(value: f64) -> f64 {
    const FRACTION_BITS: u32 = f64::MANTISSA_DIGITS - 1;
    const BELOW_STEP: u32 = FRACTION_BITS - STEP_BITS;
    let rounded = value.to_bits() + (1 << (BELOW_STEP - 1));
    let exponent = (rounded >> FRACTION_BITS) as i64 - i64::from(f64::MAX_EXP - 1);
    let [inverse, ln_c] = STEP_LOGS[(rounded >> BELOW_STEP) as usize % STEPS];
    let scaled = f64::from_bits(value.to_bits().wrapping_sub_signed(exponent << FRACTION_BITS));
    let r = scaled * inverse - 1.0;
    let square = r * r;
    let ln_rest = r + square * (r * (1.0 / 3.0) - 0.5 - square * 0.25);
    exponent as f64 * std::f64::consts::LN_2 + ln_c + ln_rest
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_rough_log_has_ten_digits() {
        let everywhere = (-69_000..69_000).map(|step| (f64::from(step) * 0.000_999_7).exp());
        let near_one = (1..53).flat_map(|bit| [1.0 - 0.5f64.powi(bit), 1.0 + 0.5f64.powi(bit)]);
        for value in everywhere.chain(near_one) {
            let exact = libm::log(value);
            assert!((super::rough_ln(value) - exact).abs() <= 1e-10 * exact.abs(), "{value}");
        }
    }
}

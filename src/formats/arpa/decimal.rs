//! The short decimals of ARPA files, at a fraction of the cost of a general printer or parser.

use wide::u8x16;

/// A printed number.
#[derive(Clone, Copy)]
pub(super) struct Text {
    /// A minus sign, the text of the number's size, and filling. The last two bytes are where the
    /// text starts and its length.
    words: [u64; 2],
}

impl Text {
    /// Some bytes that begin with the text, and its length.
    #[inline(always)]
    pub(super) fn padded(&self) -> (&[u8; 12], usize) {
        let bytes: &[u8; 16] = bytemuck::cast_ref(&self.words);
        let start = usize::from(bytes[14] & 1);
        (bytes[start..].first_chunk().expect("there is filling"), bytes[15].into())
    }
}

/// The four digits of each number below 10,000, one to a byte, the first in the lowest.
static DIGITS: [u32; 10_000] = {
    let mut table = [0; 10_000];
    let mut n = 0;
    while n < 10_000 {
        table[n as usize] = (n / 1000) | (n / 100 % 10) << 8 | (n / 10 % 10) << 16 | (n % 10) << 24;
        n += 1;
    }
    table
};

/// The ten-millionths in `value`, if it is within ±9.9, and otherwise `i32::MIN`.
#[inline(always)]
pub(super) fn ten_millionths(value: f64) -> i32 {
    // Adding this leaves the rounded number in the low bits. A cast would not be vectorised.
    const ROUNDER: f64 = (3u64 << 51) as f64;
    if value.abs() < 9.9 { (value * 1e7 + ROUNDER).to_bits() as i32 } else { i32::MIN }
}

/// What [`ten_millionths`] gave, without trailing zeros. It is empty for a number out of range.
#[inline(always)]
pub(super) fn print(ten_millionths: i32) -> Text {
    let size = ten_millionths.unsigned_abs();
    let [high, low] = [(size / 10_000).min(9999), size % 10_000].map(|four| DIGITS[four as usize]);
    // Eight digits, one to a byte, the units lowest. So trailing zeros are the highest bytes.
    let digits = u64::from(high) | u64::from(low) << 32;
    let decimals = u64::from((digits | 1).ilog2() / 8);
    let ascii = digits | 0x3030_3030_3030_3030;
    let start = u64::from(ten_millionths >= 0);
    let len = 2 - start + u64::from(decimals > 0) + decimals;
    let len = if ten_millionths == i32::MIN { 0 } else { len };
    let first = u64::from(b'-') | (ascii & 0xff) << 8 | u64::from(b'.') << 16 | (ascii >> 8) << 24;
    Text { words: [first, ascii >> 48 | start << 48 | len << 56] }
}

/// What [`parse`] multiplies by. Its result and this are exact, so their quotient is the `f64` that is
/// nearest to the text.
pub(super) const SCALE: f64 = 1e14;

/// [`SCALE`] times the number in the first `len` of `bytes`, if that is one digit with any minus sign
/// and up to 14 decimals.
#[inline(always)]
pub(super) fn parse(bytes: &[u8; 17], len: usize) -> Option<f64> {
    const PLACES: u8x16 = u8x16::from_array([0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]);
    const ZERO: u8x16 = u8x16::from_array(*b"0.00000000000000");
    const HIGHEST: u8x16 = u8x16::from_array([9, 0, 9, 9, 9, 9, 9, 9, 9, 9, 9, 9, 9, 9, 9, 9]);
    let sign = usize::from(bytes[0] == b'-');
    let last = len.checked_sub(sign + 1).filter(|&last| last < 16)?;
    let is_within = PLACES.min(u8x16::splat(last as u8)).simd_eq(PLACES);
    let digits = (u8x16::from_array(*bytes[sign..].first_chunk()?) - ZERO) & is_within;
    if digits.min(HIGHEST) != digits {
        return None;
    }
    let [first, second]: [u64; 2] = bytemuck::cast(digits);
    // The first digit moves into the place of the point.
    let first = first & !0xff | (first & 0xff) << 8;
    let whole = eight_digits(first) * 100_000_000 + eight_digits(second);
    Some(f64::from_bits((whole as i64 as f64).to_bits() | (sign as u64) << 63))
}

/// The number whose digits are the bytes of `digits`, the first in the lowest.
#[inline(always)]
fn eight_digits(digits: u64) -> u64 {
    let pairs = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    fours.wrapping_mul(10_000 << 32 | 1) >> 32
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    fn printed(value: f64) -> String {
        let text = print(ten_millionths(value));
        let (bytes, len) = text.padded();
        String::from_utf8(bytes[..len].to_vec()).unwrap()
    }

    #[test]
    fn printing_agrees_with_the_standard_printer() {
        for step in (-98_999_999..99_000_000).step_by(9973).chain([-10_000_000, -1, 0, 10]) {
            let value = f64::from(step) / 1e7;
            let expected = format!("{value:.7}");
            assert_eq!(printed(value), expected.trim_end_matches('0').trim_end_matches('.'));
        }
        assert_eq!([-1e-9, -9.9, f64::NEG_INFINITY, f64::NAN].map(printed), ["0", "", "", ""]);
    }

    #[test]
    fn parsing_gives_the_bits_of_the_standard_parser_or_declines() {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        let mut parsed = 0;
        for _ in 0..50_000 {
            let value = rng.random_range(-12.0..2.0);
            let mut text = format!("{value:.*}", rng.random_range(0..17)).into_bytes();
            if rng.random_ratio(1, 3) {
                let at = rng.random_range(0..text.len());
                text[at] = b"-.e/:+x\xb0"[rng.random_range(0..8)];
            }
            let len = text.len();
            text.extend([b'7'; 17]);
            if let Some(ours) = parse(text.first_chunk().unwrap(), len) {
                let text = str::from_utf8(&text[..len]).unwrap();
                assert_eq!(text.parse().map(f64::to_bits), Ok((ours / SCALE).to_bits()), "{text}");
                parsed += 1;
            }
        }
        assert!(parsed > 20_000, "{parsed}");
    }
}

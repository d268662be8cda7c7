//! Reading numbers from bytes that may be damaged, and packing numbers into bits.

/// The value at byte `at`, or zero if that is outside `bytes`.
#[inline(always)]
pub(crate) fn read<V: bytemuck::Pod>(bytes: &[u8], at: usize) -> V {
    bytes.get(at..at.wrapping_add(size_of::<V>())).map_or(V::zeroed(), bytemuck::pod_read_unaligned)
}

/// At least 57 bits, from `bit` of the section at byte `section`.
#[inline(always)]
pub(super) fn read_bits(bytes: &[u8], section: usize, bit: u64) -> u64 {
    read::<u64>(bytes, section.wrapping_add((bit / 8) as usize)) >> (bit % 8)
}

/// Appends `values` of `width` bits each, lowest bit first, padded to whole words.
pub(super) fn pack_bits(out: &mut Vec<u64>, width: u8, values: impl Iterator<Item = u64>) {
    let mut bits = BitWriter::new(out);
    values.for_each(|value| bits.push(value, width));
    bits.finish();
}

/// Appends numbers of any widths, lowest bit first.
pub(crate) struct BitWriter<'a> {
    out: &'a mut Vec<u64>,
    pending: u128,
    pending_bits: u8,
}

impl<'a> BitWriter<'a> {
    pub(crate) fn new(out: &'a mut Vec<u64>) -> Self {
        Self { out, pending: 0, pending_bits: 0 }
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, value: u64, width: u8) {
        debug_assert!(value <= mask(width));
        self.pending |= u128::from(value) << self.pending_bits;
        self.pending_bits += width;
        if self.pending_bits >= 64 {
            self.out.push(self.pending as u64);
            self.pending >>= 64;
            self.pending_bits -= 64;
        }
    }

    /// Pads to a whole word.
    pub(crate) fn finish(self) {
        if self.pending_bits > 0 {
            self.out.push(self.pending as u64);
        }
    }
}

/// The bits needed to write `value`.
pub(crate) fn bits_for(value: usize) -> u8 {
    (usize::BITS - value.leading_zeros()) as u8
}

/// The lowest `bits` bits. A damaged table can ask for 64 or more, and gets some other mask.
#[inline(always)]
pub(super) fn mask(bits: u8) -> u64 {
    (1 << (bits % 64)) - 1
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    #[test]
    fn packed_values_lie_bit_after_bit_and_read_back() {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        for width in 0..=57 {
            let values = Vec::from_iter((0..131).map(|_| rng.next_u64() & mask(width)));
            let mut words = Vec::new();
            pack_bits(&mut words, width, values.iter().copied());

            let bits = values.iter().flat_map(|value| (0..width).map(move |bit| value >> bit & 1));
            let mut expected = vec![0u64; (values.len() * usize::from(width)).div_ceil(64)];
            for (place, bit) in bits.enumerate() {
                expected[place / 64] |= bit << (place % 64);
            }
            assert_eq!(words, expected, "width {width}");

            words.push(0);
            for (&value, index) in values.iter().zip(0..) {
                let bits = read_bits(bytemuck::cast_slice(&words), 0, index * u64::from(width));
                assert_eq!(bits & mask(width), value);
            }
        }
    }

    #[test]
    fn a_read_outside_the_bytes_gives_zero() {
        assert_eq!([0, 1, 2, usize::MAX].map(|at| read::<u16>(&[1, 2, 3], at)), [513, 770, 0, 0]);
    }
}

//! Where the parts of a KenLM binary lie, which follows from its header.

use super::header::{Header, Kind, TRUNCATED};
use super::index::WordIndex;
use crate::engine::table::bits::{bits_for, read};
use crate::engine::table::kenlm::numbering::Numbering;
use crate::engine::table::kenlm::probing::{Buckets, KEY_BYTES, ProbingLevel};
use crate::engine::table::kenlm::trie::{Field, HighBits, TrieLevel, WeightField};
use crate::engine::table::kenlm::{KenlmLevels, damaged};

const FLOAT_BYTES: usize = size_of::<f32>();

/// A probability, a back-off weight and the start of a row, in a trie.
pub(super) const UNIGRAM_BYTES: usize = 16;

/// The shortest reach of a search. A sound table has a longer run of full buckets only if it is
/// nearly full, and then the reach grows.
const LEAST_REACH: f64 = 65_536.0;

pub(super) struct Plan {
    pub(super) index: WordIndex,
    pub(super) numbering: Numbering,
    pub(super) levels: KenlmLevels,
    /// Where any word strings start.
    pub(super) end: usize,
}

/// The buckets of a hash table of `entries`. KenLM multiplies in single precision.
pub(super) fn bucket_count(entries: u64, multiplier: f32) -> u64 {
    (entries + 1).max((multiplier * entries as f32) as u64)
}

/// The size of `entries` packed records, which are followed by one more and by padding.
pub(super) fn packed_bytes(entries: u64, record_bits: u8) -> u64 {
    ((entries + 1) * u64::from(record_bits)).div_ceil(8) + 8
}

/// Hands out the parts of a file in turn. Each error says what is wrong with it.
struct Planner<'a> {
    header: &'a Header,
    bytes: &'a [u8],
    at: usize,
}

impl Plan {
    pub(super) fn of(header: &Header, bytes: &[u8]) -> Result<Self, String> {
        let planner = Planner { header, bytes, at: header.len() };
        match header.kind {
            Kind::Probing { has_rest_costs } => planner.probing(has_rest_costs),
            Kind::Trie { is_quantised, is_compressed } => planner.trie(is_quantised, is_compressed),
        }
    }
}

impl Planner<'_> {
    /// Where the next `count` items of `size` bytes start.
    fn take(&mut self, count: u64, size: usize) -> Result<usize, String> {
        let end = count.saturating_mul(size as u64).saturating_add(self.at as u64);
        if end > self.bytes.len() as u64 {
            return Err(TRUNCATED.into());
        }
        Ok(std::mem::replace(&mut self.at, end as usize))
    }

    fn buckets(&mut self, entries: u64, record_bytes: usize) -> Result<Buckets, String> {
        let count = bucket_count(entries, self.header.multiplier);
        let at = self.take(count, record_bytes)?;
        let len = u32::try_from(count).ok().filter(|&len| len < u32::MAX);
        let len =
            len.ok_or_else(|| format!("it has {count} buckets for one order, past the limit"))?;
        // At a load of α, a run of k full buckets has a chance below exp(−k·(1 − α)² / 2).
        let free = 1.0 - entries as f64 / count as f64;
        let reach = (200.0 / (free * free)).max(LEAST_REACH) as u32;
        Ok(Buckets { at, len, record_bytes, reach: reach.min(len) })
    }

    fn probing(mut self, has_rest_costs: bool) -> Result<Plan, String> {
        let counts = &self.header.counts;
        let [version, ids]: [u32; 2] = read(self.bytes, self.take(1, 8)?);
        // A model without <unk> has one more id than its header says.
        if version != 0 || u64::from(ids) > counts[0] + 1 {
            return Err(damaged("its vocabulary does not match its header"));
        }
        let buckets = self.buckets(counts[0], KEY_BYTES + size_of::<u32>())?;
        let index = WordIndex::Probing { buckets, ids };
        let numbering = index.numbering(self.bytes, |_| true)?;

        let weight_bytes = FLOAT_BYTES * if has_rest_costs { 3 } else { 2 };
        let at = self.take(counts[0] + 1, weight_bytes)?;
        let buckets = Buckets { at, len: ids, record_bytes: weight_bytes, reach: 0 };
        let mut levels = vec![ProbingLevel { buckets, weights_at: 0, below: None, numbering }];
        let mut below = None;
        for (&count, n) in counts.iter().zip(1..).skip(1) {
            let weight_bytes = if n == counts.len() { FLOAT_BYTES } else { weight_bytes };
            let buckets = self.buckets(count, KEY_BYTES + weight_bytes)?;
            levels.push(ProbingLevel { buckets, weights_at: KEY_BYTES, below, numbering });
            below = Some(buckets);
        }
        Ok(Plan { index, numbering, levels: KenlmLevels::Probing(levels), end: self.at })
    }

    fn trie(mut self, is_quantised: bool, is_compressed: bool) -> Result<Plan, String> {
        let counts = &self.header.counts;
        let words: u64 = read(self.bytes, self.take(1, 8)?);
        if words >= counts[0] {
            return Err(damaged("its vocabulary does not match its header"));
        }
        let index = WordIndex::sorted(self.bytes, self.take(counts[0], 8)?, words as u32);
        let word = Field { start: 0, bits: bits_for(counts[0] as usize) };
        let weights = match is_quantised {
            true => self.codebooks(word)?,
            false => (2..=counts.len()).map(|n| exact_weights(word, n == counts.len())).collect(),
        };

        let records = self.take(counts[0] + 2, UNIGRAM_BYTES)?;
        let row_start =
            |id: u32| read::<u64>(self.bytes, records + id as usize * UNIGRAM_BYTES + 8);
        let numbering = index.numbering(self.bytes, |id| row_start(id) != row_start(id + 1))?;
        let float = |start| WeightField { field: Field { start, bits: 32 }, codebook: None };
        let mut levels = vec![TrieLevel {
            slots: counts[0] as u32,
            slots_above: counts[1] as u32,
            records,
            record_bits: 8 * UNIGRAM_BYTES as u8,
            word: Field::default(),
            prob: float(0),
            backoff: float(32),
            row_start: Field { start: 64, bits: 32 },
            high_bits: None,
            numbering,
        }];
        let most_high_bits = match is_compressed && counts.len() > 2 {
            true => Some(self.most_high_bits()?),
            false => None,
        };
        for ([prob, backoff], level) in weights.into_iter().zip(1..) {
            let above = counts.get(level + 1).copied();
            let (high_bits, low_bits) = match above.zip(most_high_bits) {
                Some((above, most)) => self.high_bits(counts[level], above, most)?,
                None => (None, bits_for(above.unwrap_or(0) as usize)),
            };
            let row_start = word.then(prob.field.bits + backoff.field.bits).then(low_bits);
            let record_bits = row_start.start + row_start.bits;
            levels.push(TrieLevel {
                slots: counts[level] as u32,
                slots_above: above.unwrap_or(0) as u32,
                records: self.take(packed_bytes(counts[level], record_bits), 1)?,
                record_bits,
                word,
                prob,
                backoff,
                row_start,
                high_bits,
                numbering,
            });
        }
        Ok(Plan { index, numbering, levels: KenlmLevels::Trie(levels), end: self.at })
    }

    /// The probability and back-off weight of each level from 1. The back-off weight comes first
    /// in a record, and second among the codebooks.
    fn codebooks(&mut self, word: Field) -> Result<Vec<[WeightField; 2]>, String> {
        let [version, prob_bits, backoff_bits]: [u8; 3] = read(self.bytes, self.take(1, 8)?);
        if version != 2 || ![prob_bits, backoff_bits].iter().all(|bits| (1..=25).contains(bits)) {
            return Err(damaged("its quantisation is unknown"));
        }
        let order = self.header.counts.len();
        let mut coded = |field: Field| match field.bits {
            0 => Ok(WeightField::default()),
            bits => self
                .take(1 << bits, FLOAT_BYTES)
                .map(|at| WeightField { field, codebook: Some(at) }),
        };
        let level = |n| {
            let backoff = word.then(if n == order { 0 } else { backoff_bits });
            Ok([coded(backoff.then(prob_bits))?, coded(backoff)?])
        };
        (2..=order).map(level).collect()
    }

    fn most_high_bits(&self) -> Result<u8, String> {
        match read::<[u8; 2]>(self.bytes, self.at) {
            [0, most] => Ok(most),
            _ => Err(damaged("its compression of pointers is unknown")),
        }
    }

    /// The high bits of a level's pointers, and how many bits are left in each record. They are
    /// split where the file is smallest.
    fn high_bits(
        &mut self,
        slots: u64,
        above: u64,
        most: u8,
    ) -> Result<(Option<HighBits>, u8), String> {
        let bits = bits_for(above as usize);
        let cost = |&high: &u8| {
            64 * (above >> (bits - high)) as i64 - (slots + 1) as i64 * i64::from(high)
        };
        let low_bits = bits - (0..=bits.min(most)).min_by_key(cost).unwrap_or(0);
        let len = (above >> low_bits) + 1;
        // The array is aligned, after a header of 8 bytes.
        let start = self.take(8 + 8 * len + 7, 1)?;
        let at = start.next_multiple_of(8) + 8;
        Ok((Some(HighBits::new(self.bytes, at, len as u32, slots as u32)), low_bits))
    }
}

fn exact_weights(word: Field, is_top: bool) -> [WeightField; 2] {
    let prob = word.then(31);
    [prob, prob.then(if is_top { 0 } else { 32 })]
        .map(|field| WeightField { field, codebook: None })
}

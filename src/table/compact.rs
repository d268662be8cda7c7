//! The compact layout: sorted rows of bit-packed records, each a word and two codes for weights.
//!
//! Where rows end is stored apart, in blocks of 64: a base, and 64 offsets from it in as many bits
//! as the largest needs. A block is then that many 64-bit words long, so its width is implied by
//! where the next one begins.

use std::hint::select_unpredictable;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::pack::{Columns, Image};
use super::quantize::Codebook;
use super::{Context, Entry, Level, Row, bits_for, mask, read};
use crate::error::Result;
use crate::float::Float;
use crate::runtime::column::{ColumnBuilder, ranges};
use crate::runtime::memory::prefetch;
use crate::runtime::pipeline::each;
use crate::trie::search::{Probe, narrow};
use crate::vocabulary::token::Id;

const BLOCK: usize = 64;

/// Bits for the codes of a probability and of a back-off weight.
const UNIGRAM_BITS: [u8; 2] = [12, 12];
const NGRAM_BITS: [u8; 2] = [8, 7];

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct CompactLevel {
    slots: u32,
    word_bits: u8,
    prob_bits: u8,
    backoff_bits: u8,
    records: usize,
    probs: usize,
    backoffs: usize,
    offsets: usize,
    blocks: usize,
}

impl CompactLevel {
    pub(super) fn fits(&self, image_len: usize) -> bool {
        self.word_bits <= 31
            && (1..=12).contains(&self.prob_bits)
            && self.backoff_bits <= 12
            && [self.records, self.probs, self.backoffs, self.offsets, self.blocks]
                .iter()
                .all(|&at| at <= image_len)
            && self.bit(self.slots) / 8 <= (image_len - self.records) as u64
    }

    #[inline(always)]
    fn bit(&self, slot: u32) -> u64 {
        u64::from(slot) * u64::from(self.word_bits + self.prob_bits + self.backoff_bits)
    }

    #[inline(always)]
    fn record(&self, image: &[u8], slot: u32) -> u64 {
        read_bits(image, self.records, self.bit(slot))
    }

    #[inline(always)]
    fn word_at(&self, image: &[u8], slot: u32) -> Id {
        (self.record(image, slot) & mask(self.word_bits)) as Id
    }

    #[inline(always)]
    fn prefetch_record(&self, image: &[u8], slot: u32) {
        prefetch(image, self.records.wrapping_add((self.bit(slot) / 8) as usize));
    }

    #[inline(always)]
    fn block_at(&self, slot: u32) -> usize {
        self.blocks.wrapping_add(slot as usize / BLOCK * 8)
    }

    /// The base of the block of `slot`, the width of its offsets, and the bit where that of
    /// `slot` begins.
    #[inline(always)]
    fn block(&self, image: &[u8], slot: u32) -> (u32, u8, u64) {
        let [base, word, _, next_word]: [u32; 4] = read(image, self.block_at(slot));
        let width = next_word.wrapping_sub(word) as u8;
        (base, width, u64::from(word) * 64 + u64::from(slot) % BLOCK as u64 * u64::from(width))
    }
}

/// At least 57 bits, from `bit` of the section at byte `section`.
#[inline(always)]
fn read_bits(image: &[u8], section: usize, bit: u64) -> u64 {
    read::<u64>(image, section.wrapping_add((bit / 8) as usize)) >> (bit % 8)
}

#[inline(always)]
fn decode<F: Float>(image: &[u8], codebook: usize, code: u64) -> F {
    read(image, codebook.wrapping_add(code as usize * size_of::<F>()))
}

impl<F: Float> Level<F> for CompactLevel {
    #[inline(always)]
    fn slots(&self) -> u32 {
        self.slots
    }

    #[inline(always)]
    fn word(&self, image: &[u8], slot: u32) -> Id {
        self.word_at(image, slot)
    }

    #[inline(always)]
    fn entry(&self, image: &[u8], slot: u32) -> Entry<F> {
        let (base, width, bit) = self.block(image, slot);
        let offset = |bit| (read_bits(image, self.offsets, bit) & mask(width)) as u32;
        let before = offset(bit.saturating_sub(width.into()));
        let start = select_unpredictable((slot as usize).is_multiple_of(BLOCK), 0, before);
        let row = Row { start: base.wrapping_add(start), len: offset(bit).saturating_sub(start) };
        let codes = self.record(image, slot) >> self.word_bits;
        let ln_backoff =
            decode(image, self.backoffs, codes >> self.prob_bits & mask(self.backoff_bits));
        let ln_prob = decode(image, self.probs, codes & mask(self.prob_bits));
        Entry { slot, ln_prob, context: Context { row, ln_backoff } }
    }

    #[inline(always)]
    fn held(&self, image: &[u8], held: u32) -> Context<F> {
        held.checked_sub(1).map_or_else(Context::default, |slot| self.entry(image, slot).context)
    }

    #[inline(always)]
    fn begin(&self, row: Row, word: Id) -> Probe {
        Probe { start: row.start, len: row.len, word, position: 0 }
    }

    #[inline(always)]
    fn prefetch(&self, image: &[u8], probe: &Probe) {
        self.prefetch_record(image, probe.middle());
        prefetch(image, self.block_at(probe.middle()));
    }

    #[inline(always)]
    fn narrow(&self, image: &[u8], probe: &mut Probe) -> bool {
        if probe.len <= 1 {
            return false;
        }
        // Both places where the search may look next, and the offsets if it is nearly there.
        let (middle, quarter) = (probe.middle(), probe.len / 4);
        self.prefetch_record(image, middle.wrapping_sub(quarter));
        self.prefetch_record(image, middle.wrapping_add(quarter));
        prefetch(image, self.block_at(select_unpredictable(probe.len <= BLOCK as u32, middle, 0)));
        probe.halve(self.word_at(image, middle));
        true
    }

    #[inline(always)]
    fn narrow_all(&self, image: &[u8], probes: &mut [Probe]) {
        narrow(probes, |slot| self.word_at(image, slot), |slot| self.prefetch_record(image, slot));
        if self.backoff_bits > 0 {
            probes.iter().for_each(|probe| prefetch(image, self.block_at(probe.start)));
            for probe in probes {
                prefetch(
                    image,
                    self.offsets.wrapping_add((self.block(image, probe.start).2 / 8) as usize),
                );
            }
        }
    }

    #[inline(always)]
    fn finish(&self, image: &[u8], probe: &Probe) -> (bool, Entry<F>) {
        (
            (probe.len > 0) & (self.word_at(image, probe.start) == probe.word),
            self.entry(image, probe.start),
        )
    }

    #[inline(always)]
    fn prefetch_slot(&self, image: &[u8], slot: u32) {
        self.prefetch_record(image, slot);
        prefetch(image, self.block_at(slot));
    }
}

/// Appends `values` of `width` bits each, padded to whole words.
fn pack_bits(out: &mut Vec<u64>, width: u8, values: impl Iterator<Item = u64>) {
    let (mut pending, mut bits) = (0u128, 0);
    for value in values {
        pending |= u128::from(value) << bits;
        bits += width;
        if bits >= 64 {
            out.push(pending as u64);
            (pending, bits) = (pending >> 64, bits - 64);
        }
    }
    out.extend((bits > 0).then_some(pending as u64));
}

pub(super) fn write_level<F: Float>(
    columns: &Columns<'_, F>,
    level: usize,
    image: &mut Image<'_>,
) -> Result<CompactLevel> {
    let (trie, workspace) = (columns.trie, &columns.trie.workspace);
    let (words, ln_probs) = (&trie.levels[level].words[..], &columns.ln_probs[level][..]);
    let ln_backoffs = columns.ln_backoffs.get(level).map(|all| &all[..]);
    let [prob_bits, backoff_bits] = if level == 0 { UNIGRAM_BITS } else { NGRAM_BITS };
    let (probs, backoffs) = rayon::join(
        || Codebook::fit(ln_probs, prob_bits, workspace),
        || ln_backoffs.map(|all| (Codebook::fit(all, backoff_bits, workspace), all)),
    );
    let mut stored = CompactLevel {
        slots: words.len() as u32,
        word_bits: if level == 0 { 0 } else { bits_for(trie.levels[0].len() - 1) },
        prob_bits,
        backoff_bits: if backoffs.is_some() { backoff_bits } else { 0 },
        probs: image.section(bytemuck::cast_slice(&probs.values))?,
        backoffs: image.section(
            backoffs.as_ref().map_or(&[], |(book, _)| bytemuck::cast_slice(&book.values)),
        )?,
        records: image.align()?,
        ..CompactLevel::default()
    };
    let chunks = ranges(words.len(), workspace.chunk_len().next_multiple_of(BLOCK));
    let record = |at: usize| {
        let backoff = backoffs.as_ref().map_or(0, |(book, all)| book.code(all[at]));
        (backoff << prob_bits | probs.code(ln_probs[at])) << stored.word_bits
            | u64::from(words[at]) & mask(stored.word_bits)
    };
    each(
        "Packing",
        &chunks,
        |range: &Range<usize>, packed: &mut Vec<u64>| {
            packed.clear();
            pack_bits(packed, stored.bit(1) as u8, range.clone().map(record));
            workspace.passed(12 * range.len());
            Ok(())
        },
        |_, packed| image.put(bytemuck::cast_slice(packed)),
    )?;
    if backoffs.is_some() {
        stored.offsets = image.align()?;
        let starts = &trie.levels[level + 1].starts[..];
        let (mut blocks, mut packed, mut word) =
            (ColumnBuilder::<[u32; 2]>::new(workspace, 0), vec![], 0);
        for range in chunks {
            let mut headers = Vec::new();
            packed.clear();
            for (&base, ends) in starts[range.clone()]
                .iter()
                .step_by(BLOCK)
                .zip(starts[range.start + 1..=range.end].chunks(BLOCK))
            {
                let width = bits_for((ends[ends.len() - 1] - base) as usize);
                let offsets =
                    ends.iter().map(|end| u64::from(end - base)).chain(std::iter::repeat(0));
                pack_bits(&mut packed, width, offsets.take(BLOCK));
                headers.push([base, word]);
                word += u32::from(width);
            }
            workspace.passed(4 * range.len());
            blocks.push(&headers)?;
            image.put(bytemuck::cast_slice(&packed))?;
        }
        blocks.push(&[[0, word]])?;
        stored.blocks = image.section(bytemuck::cast_slice(&blocks.finish()?))?;
    }
    Ok(stored)
}

//! Writing the compact layout.

use super::quantize::Codebook;
use super::{BLOCK, CompactLevel, NGRAM_BITS, UNIGRAM_BITS};
use crate::engine::runtime::column::{ColumnBuilder, ranges};
use crate::engine::table::pack::{Columns, Image};
use crate::engine::table::{bits_for, mask};
use crate::error::Result;
use crate::float::Float;
use std::ops::Range;

/// Appends `values` of `width` bits each, padded to whole words.
fn pack_bits(out: &mut Vec<u64>, width: u8, values: impl Iterator<Item = u64>) {
    let mut pending = 0u128;
    let mut bits = 0;
    for value in values {
        pending |= u128::from(value) << bits;
        bits += width;
        if bits >= 64 {
            out.push(pending as u64);
            pending = pending >> 64;
            bits = bits - 64;
        }
    }
    out.extend((bits > 0).then_some(pending as u64));
}

pub(in crate::engine::table) fn write_level<F: Float>(
    columns: &Columns<'_, F>,
    level: usize,
    image: &mut Image<'_>,
) -> Result<CompactLevel> {
    let trie = columns.trie;
    let workspace = &columns.trie.workspace;
    let words = &trie.levels[level].words[..];
    let ln_probs = &columns.ln_probs[level][..];
    let ln_backoffs = columns.ln_backoffs.get(level).map(|all| &all[..]);
    let [prob_bits, backoff_bits] = if level == 0 { UNIGRAM_BITS } else { NGRAM_BITS };
    let (probs, backoffs) = rayon::join(
        || Codebook::fit(ln_probs, prob_bits, workspace),
        || ln_backoffs.map(|all| Ok((Codebook::fit(all, backoff_bits, workspace)?, all))),
    );
    let probs = probs?;
    let backoffs = backoffs.transpose()?;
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
    workspace.each(
        "Packing",
        &chunks,
        |range: &Range<usize>, packed: &mut Vec<u64>| {
            packed.clear();
            pack_bits(packed, stored.bit(1) as u8, range.clone().map(record));
            Ok(())
        },
        |_, packed| image.put(bytemuck::cast_slice(packed)),
    )?;
    if backoffs.is_some() {
        stored.offsets = image.align()?;
        let starts = &trie.levels[level + 1].starts[..];
        let mut blocks = ColumnBuilder::<[u32; 2]>::new(workspace, 0);
        let mut packed = vec![];
        let mut word = 0;
        workspace.in_turn(chunks, |range| {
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
            blocks.push(&headers)?;
            image.put(bytemuck::cast_slice(&packed))
        })?;
        blocks.push(&[[0, word]])?;
        stored.blocks = image.section(bytemuck::cast_slice(&blocks.finish()?))?;
    }
    Ok(stored)
}

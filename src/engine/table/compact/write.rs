//! Writing the compact layout.

use std::ops::Range;

use super::quantize::Codebook;
use super::{CompactLevel, NGRAM_BITS, ROWS_PER_HEADER, UNIGRAM_BITS};
use crate::engine::runtime::column::{ColumnBuilder, ranges};
use crate::engine::runtime::workspace::Workspace;
use crate::engine::table::bits::{bits_for, mask, pack_bits};
use crate::engine::table::writer::{Columns, TableWriter};
use crate::error::Result;
use crate::float::Float;

pub(in crate::engine::table) fn write_level<F: Float>(
    columns: &Columns<'_, F>,
    level: usize,
    writer: &mut TableWriter<'_>,
) -> Result<CompactLevel> {
    let trie = columns.trie;
    let workspace = &trie.workspace;
    let words = &trie.levels[level].words[..];
    let ln_probs = &columns.ln_probs[level][..];
    let ln_backoffs = columns.ln_backoffs.get(level).map(|all| &all[..]);
    let [prob_bits, backoff_bits] = if level == 0 { UNIGRAM_BITS } else { NGRAM_BITS };
    let (prob_codes, backoff_codes) = rayon::join(
        || Codebook::fit(ln_probs, prob_bits, workspace),
        || ln_backoffs.map(|all| Codebook::fit(all, backoff_bits, workspace)),
    );
    let prob_codes = prob_codes?;
    let backoff_codes = backoff_codes.transpose()?;
    let backoff_values = backoff_codes.as_ref().map_or(&[][..], |codes| &codes.values);
    let mut packed = CompactLevel {
        slots: words.len() as u32,
        word_bits: if level == 0 { 0 } else { bits_for(trie.levels[0].len() - 1) },
        prob_bits,
        backoff_bits: if ln_backoffs.is_some() { backoff_bits } else { 0 },
        probs: writer.section(bytemuck::cast_slice(&prob_codes.values))?,
        backoffs: writer.section(bytemuck::cast_slice(backoff_values))?,
        records: writer.align()?,
        ..CompactLevel::default()
    };

    let backoffs = backoff_codes.as_ref().zip(ln_backoffs);
    let record = |at: usize| {
        let backoff = backoffs.map_or(0, |(codes, all)| codes.code(all[at]));
        let codes = backoff << prob_bits | prob_codes.code(ln_probs[at]);
        codes << packed.word_bits | u64::from(words[at]) & mask(packed.word_bits)
    };
    // Each 64 records fill whole `u64`s, so the chunks join without a gap.
    let chunks = ranges(words.len(), workspace.chunk_len().next_multiple_of(ROWS_PER_HEADER));
    workspace.each(
        "Packing",
        &chunks,
        |range: &Range<usize>, bits: &mut Vec<u64>| {
            bits.clear();
            pack_bits(bits, packed.record_bits(), range.clone().map(record));
            Ok(())
        },
        |_, bits| writer.put(bytemuck::cast_slice(bits)),
    )?;

    if ln_backoffs.is_some() {
        packed.offsets = writer.align()?;
        packed.blocks = write_row_ends(&trie.levels[level + 1].starts, chunks, workspace, writer)?;
    }
    Ok(packed)
}

/// Writes the offsets of the rows with these `starts`, then the headers of their groups, and
/// returns where those begin.
fn write_row_ends(
    starts: &[u32],
    chunks: Vec<Range<usize>>,
    workspace: &Workspace,
    writer: &mut TableWriter<'_>,
) -> Result<usize> {
    let mut headers = ColumnBuilder::<[u32; 2]>::new(workspace, 0);
    let mut u64s_written = 0;
    workspace.in_turn(chunks, |rows| {
        let bases = starts[rows.clone()].iter().step_by(ROWS_PER_HEADER);
        let groups_of_ends = starts[rows.start + 1..=rows.end].chunks(ROWS_PER_HEADER);
        let mut new_headers = Vec::new();
        let mut bits = Vec::new();
        for (&base, ends) in bases.zip(groups_of_ends) {
            let width = bits_for((ends[ends.len() - 1] - base) as usize);
            let offsets = ends.iter().map(|end| u64::from(end - base));
            pack_bits(&mut bits, width, offsets.chain(std::iter::repeat(0)).take(ROWS_PER_HEADER));
            new_headers.push([base, u64s_written]);
            u64s_written += u32::from(width);
        }
        headers.push(&new_headers)?;
        writer.put(bytemuck::cast_slice(&bits))
    })?;
    headers.push(&[[0, u64s_written]])?;
    writer.section(bytemuck::cast_slice(&headers.finish()?))
}

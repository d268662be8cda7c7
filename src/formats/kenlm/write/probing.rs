//! Writing the probing layout.

use super::Source;
use super::buckets::{Record, TableWriter};
use crate::engine::runtime::column::{Column, ColumnBuilder, ranges};
use crate::engine::runtime::join::Join;
use crate::engine::table::kenlm::SIGN;
use crate::engine::table::kenlm::probing::{KEY_BYTES, first_word_part, suffix_part};
use crate::engine::trie::{ABSENT, Trie};
use crate::error::Result;
use crate::float::Float;
use crate::io::output::Sink;
use crate::vocabulary::token::Spell;

pub(super) fn write<T: Spell + ?Sized, F: Float>(
    source: &Source<'_, T, F>,
    sink: &mut Sink<'_>,
) -> Result<()> {
    let trie = &*source.estimate.trie;
    let order = source.estimate.order();
    let mut tables = TableWriter::new(&trie.workspace);

    sink.put(bytemuck::bytes_of(&[0, source.ids.len() as u32]))?;
    // The table is sized as if UNK were in it.
    tables.write(sink, source.ids.len(), KEY_BYTES + 4, |ids, records| {
        let record = |id: usize| Record { key: source.words[id - 1].0, values: [id as u32, 0] };
        records.extend(ids.filter(|&id| id > 0).map(record));
    })?;

    let suffixes = Suffixes::among(trie, 0, order)?;
    let mut stored_ids = vec![0; trie.levels[0].len()];
    for (&id, stored) in source.ids.iter().zip(0..) {
        let mut weights = source.unigram(id);
        if id != ABSENT {
            stored_ids[id as usize] = stored;
            weights = suffixes.flagged(id as usize, weights);
        }
        sink.put(bytemuck::bytes_of(&weights))?;
    }
    sink.put(&[0; 8])?;

    let mut keys = Column::from(Vec::from_iter(stored_ids.iter().copied().map(u64::from)));
    for level in 1..order {
        keys = keys_of(trie, level, &keys, &stored_ids)?;
        let keys = &keys[..];
        let suffixes = Suffixes::among(trie, level, order)?;
        let weights = source.weights(level);
        let record_bytes = KEY_BYTES + if level + 1 == order { 4 } else { 8 };
        tables.write(sink, keys.len(), record_bytes, |entries, records| {
            let record =
                |at| Record { key: keys[at], values: suffixes.flagged(at, weights.get(at)) };
            records.extend(entries.map(record));
        })?;
    }
    Ok(())
}

fn keys_of(
    trie: &Trie,
    level: usize,
    below: &Column<u64>,
    stored_ids: &[u32],
) -> Result<Column<u64>> {
    let workspace = &trie.workspace;
    let suffixes = trie.suffixes(level)?;
    let firsts = trie.first_word_starts(level)?;
    let chunks =
        Vec::from_iter(ranges(suffixes.len(), workspace.chunk_len()).into_iter().enumerate());
    let ask = |number: usize, out: &mut Vec<u32>| out.extend(&suffixes[chunks[number].1.clone()]);
    let below = Join::new(workspace, &below, chunks.len(), ask)?;
    let mut column = ColumnBuilder::new(workspace, suffixes.len());
    workspace.each(
        "Hashing",
        &chunks,
        |(number, entries), keys: &mut Vec<u64>| {
            below.answer(*number, &suffixes[entries.clone()], keys);
            let mut first = firsts.partition_point(|&start| start as usize <= entries.start) - 1;
            for (key, index) in keys.iter_mut().zip(entries.clone()) {
                while firsts[first + 1] as usize <= index {
                    first += 1;
                }
                *key = suffix_part(*key) ^ first_word_part(stored_ids[first]);
            }
            Ok(())
        },
        |_, keys| column.push(keys),
    )?;
    column.finish()
}

/// A bit for each n-gram of a level that is the suffix of a longer one.
struct Suffixes(Vec<u64>);

impl Suffixes {
    fn among(trie: &Trie, level: usize, order: usize) -> Result<Self> {
        let mut bits = vec![0; trie.levels[level].len().div_ceil(64)];
        let links = if level + 1 < order { trie.suffixes(level + 1)? } else { &[] };
        trie.workspace.in_turn(links.chunks(1 << 18), |links| {
            links.iter().for_each(|&link| bits[link as usize / 64] |= 1 << (link % 64));
            Ok(())
        })?;
        Ok(Self(bits))
    }

    /// The weights of an n-gram, without the sign of its probability if it is a suffix.
    #[inline(always)]
    fn flagged(&self, index: usize, [prob, backoff]: [u32; 2]) -> [u32; 2] {
        let is_suffix = (self.0[index / 64] >> (index % 64) & 1) as u32;
        [prob ^ (is_suffix * SIGN), backoff]
    }
}

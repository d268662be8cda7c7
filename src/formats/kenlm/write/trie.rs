//! Writing the trie layout.

use super::Source;
use crate::engine::runtime::column::ranges;
use crate::engine::table::bits::{BitWriter, bits_for};
use crate::engine::table::kenlm::SIGN;
use crate::engine::trie::mirror::MirroredLevel;
use crate::error::{Error, Result};
use crate::float::Float;
use crate::formats::kenlm::plan::{UNIGRAM_BYTES, packed_bytes};
use crate::io::output::Sink;
use crate::vocabulary::token::Spell;

/// The memory that turning the n-grams round takes for each.
const BYTES_PER_NGRAM: usize = 24;

/// Records that one job packs. Being a multiple of 64, they end with a word of the bit stream.
const JOB_RECORDS: usize = 1 << 14;

pub(super) fn write<T: Spell + ?Sized, F: Float>(
    source: &Source<'_, T, F>,
    sink: &mut Sink<'_>,
) -> Result<()> {
    let trie = &*source.estimate.trie;
    let needed = source.estimate.ngrams().iter().sum::<usize>() * BYTES_PER_NGRAM;
    if !trie.workspace.could_hold(needed) {
        return Err(Error::Limit(format!(
            "a KenLM trie of this model takes about {} MiB to sort, which is past the memory \
             budget; raise --memory, or write the probing layout",
            needed >> 20
        )));
    }
    let levels = trie.mirror(source.estimate.order(), &source.ids, None)?;

    // There is room for the hash of UNK, which is not listed.
    let hashes = source.words.iter().map(|&(hash, _)| hash);
    let index = Vec::from_iter([source.words.len() as u64].into_iter().chain(hashes).chain([0]));
    sink.put(bytemuck::cast_slice(&index))?;

    let weights = source.ids.iter().map(|&id| source.unigram(id)).chain([[0; 2]]);
    for ([prob, backoff], &row_start) in weights.zip(&levels[1].level.starts[..]) {
        sink.put(bytemuck::bytes_of(&[prob, backoff, row_start, 0]))?;
    }
    sink.put(&[0; UNIGRAM_BYTES])?;
    (1..levels.len()).try_for_each(|level| write_level(source, &levels, level, sink))
}

fn write_level<T: Spell + ?Sized, F: Float>(
    source: &Source<'_, T, F>,
    levels: &[MirroredLevel],
    level: usize,
    sink: &mut Sink<'_>,
) -> Result<()> {
    let sources = &levels[level].sources;
    let words = &levels[level].level.words[..];
    let above = levels.get(level + 1).map(|above| &above.level);
    let row_starts = above.map_or(&[][..], |above| &above.starts);
    let weights = source.weights(level);
    let widths = [
        bits_for(source.ids.len()),
        31,
        if above.is_some() { 32 } else { 0 },
        bits_for(above.map_or(0, |above| above.len())),
    ];
    let mut left = packed_bytes(sources.len() as u64, widths.iter().sum()) as usize;
    // One more record holds the end of the last row.
    source.estimate.trie.workspace.each(
        "Writing",
        &ranges(sources.len() + 1, JOB_RECORDS),
        |slots, (gathered, packed): &mut (Vec<[u32; 2]>, Vec<u64>)| {
            let own = sources[slots.start..].iter().take(slots.len());
            gathered.clear();
            gathered.extend(own.map(|&index| weights.get(index as usize)));
            gathered.resize(slots.len(), [0; 2]);
            packed.clear();
            let mut bits = BitWriter::new(packed);
            for (slot, &[prob, backoff]) in slots.clone().zip(&*gathered) {
                let [word, row_start] =
                    [words, row_starts].map(|all| all.get(slot).copied().unwrap_or(0));
                for (value, width) in
                    [word, prob & !SIGN, backoff, row_start].into_iter().zip(widths)
                {
                    bits.push(value.into(), width);
                }
            }
            bits.finish();
            Ok(())
        },
        |_, (_, packed)| {
            left -= size_of_val(packed.as_slice());
            sink.put(bytemuck::cast_slice(packed))
        },
    )?;
    sink.put(&vec![0; left])
}

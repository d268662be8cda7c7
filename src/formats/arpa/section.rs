//! Sorting the entries of one section into a level.
//!
//! The rows are cut into *bands*. Each batch of entries is dealt by band as it is parsed. A band is
//! then gathered from all batches, and is small enough to be sorted within the cache.

use std::ops::Range;

use super::entries::Entries;
use crate::engine::runtime::column::{Column, ColumnBuilder, ranges};
use crate::engine::runtime::memory::{self, prefetch, visit_prefetched};
use crate::engine::runtime::workspace::Workspace;
use crate::engine::trie::{ABSENT, Level};
use crate::error::Result;
use crate::float::Float;
use crate::vocabulary::token::Id;

const MOST_BANDS: usize = 256;

/// A smaller band is not worth a job.
const LEAST_BAND_ROWS: usize = 512;

/// An entry that has its context.
#[derive(Clone, Copy, Default)]
pub(super) struct Record<F> {
    pub(super) row: u32,
    pub(super) word: Id,
    /// How many entries of the section come before it.
    pub(super) place: u32,
    weights: [F; 2],
}

/// The bands of a level.
#[derive(Clone, Copy)]
pub(super) struct Bands {
    rows: usize,
    /// Each band but the last has two to this power of rows.
    bits: u32,
}

impl Bands {
    pub(super) fn new(rows: usize) -> Self {
        let each = rows.div_ceil(MOST_BANDS).max(LEAST_BAND_ROWS).next_power_of_two();
        Self { rows, bits: each.ilog2() }
    }

    fn len(self) -> usize {
        self.rows.div_ceil(1 << self.bits)
    }
}

/// Records in the order of some small key, and otherwise in the order in which they came.
#[derive(Default)]
pub(super) struct Dealt<F> {
    records: Vec<Record<F>>,
    /// Where the records of each key start, and where the last ones end.
    starts: Vec<u32>,
}

impl<F: Float> Dealt<F> {
    /// A counting sort by `key`, which is below `keys`.
    #[inline(always)]
    fn deal(
        &mut self,
        records: impl Iterator<Item = Record<F>> + Clone,
        keys: usize,
        key: impl Fn(&Record<F>) -> usize,
    ) {
        // Each key's cursor is kept one place late, so that it ends as the start of the next.
        self.starts.clear();
        self.starts.resize(keys + 1, 0);
        let cursors = &mut self.starts[1..];
        records.clone().for_each(|record| cursors[key(&record)] += 1);
        let mut len = 0;
        for cursor in &mut *cursors {
            len += std::mem::replace(cursor, len);
        }
        self.records.resize(len as usize, Record::default());
        records.for_each(|record| {
            let cursor = &mut cursors[key(&record)];
            self.records[*cursor as usize] = record;
            *cursor += 1;
        });
    }
}

impl<F: Float> Entries<F> {
    /// Deals those of these `n`-grams that have a context. Their places count from this batch.
    pub(super) fn deal(&mut self, n: usize, bands: Bands) {
        let words = self.ids.chunks_exact(n).map(|ngram| ngram[n - 1]);
        let entries = self.parents.iter().zip(words).zip(&self.weights).zip(0..);
        let records = entries
            .map(|(((&row, word), &weights), place)| Record { row, word, place, weights })
            .filter(|record| record.row != ABSENT);
        self.dealt.deal(records, bands.len(), |record| record.row as usize >> bands.bits);
    }
}

/// The entries of a section, batch by batch. The buffers serve one section after another.
pub(super) struct Section<F> {
    records: Vec<Record<F>>,
    /// For each batch, where each of its bands starts in `records`, and where the last one ends.
    starts: Vec<u32>,
    /// With those that have no context.
    entries: usize,
}

/// One band on its way into a level.
#[derive(Default)]
struct BandBuffers<F> {
    parts: Vec<Range<usize>>,
    gathered: Vec<Record<F>>,
    by_row: Dealt<F>,
    repeats: Vec<Record<F>>,
    words: Vec<Id>,
    weights: [Vec<F>; 2],
}

impl<F: Float> Section<F> {
    pub(super) fn with_capacity(entries: usize) -> Self {
        Self { records: memory::with_capacity(entries), starts: Vec::new(), entries: 0 }
    }

    /// Adds a batch that has been [dealt](Entries::deal).
    pub(super) fn extend(&mut self, entries: &Entries<F>) {
        let Dealt { records, starts } = &entries.dealt;
        let first = self.records.len() as u32;
        let before = self.entries as u32;
        self.starts.extend(starts.iter().map(|start| first + start));
        memory::reserve(&mut self.records, records.len());
        self.records.extend(
            records.iter().map(|&record| Record { place: before + record.place, ..record }),
        );
        self.entries += entries.parents.len();
    }

    /// Empties the section into a level, with its probabilities and, unless it is the `top`, its
    /// back-off weights. An entry that repeats an earlier one goes to `repeated` instead.
    pub(super) fn sort(
        &mut self,
        bands: Bands,
        top: bool,
        mut repeated: impl FnMut(&Record<F>) -> Result<()> + Send,
    ) -> Result<(Level, [Column<F>; 2])> {
        let workspace = Workspace::unbounded();
        let len = self.records.len();
        let mut starts = ColumnBuilder::new(&workspace, bands.rows + 1);
        let mut words = ColumnBuilder::new(&workspace, len);
        let mut weights =
            [len, if top { 0 } else { len }].map(|len| ColumnBuilder::new(&workspace, len));
        let wanted = if top { 1 } else { 2 };
        workspace.each(
            "Sorting",
            &ranges(bands.rows, 1 << bands.bits),
            |rows, band: &mut BandBuffers<F>| {
                self.gather(rows.start >> bands.bits, bands, band);
                band.sort(rows.clone(), wanted);
                Ok(())
            },
            |rows, band| {
                band.repeats.iter().try_for_each(&mut repeated)?;
                let own_starts = &mut band.by_row.starts[..rows.len()];
                own_starts.iter_mut().for_each(|start| *start += words.len() as u32);
                starts.push(own_starts)?;
                words.push(&band.words)?;
                weights.iter_mut().zip(&band.weights).try_for_each(|(all, part)| all.push(part))
            },
        )?;
        self.records.clear();
        self.starts.clear();
        self.entries = 0;
        starts.push(&[words.len() as u32])?;
        let level = Level { words: words.finish()?, starts: starts.finish()? };
        let [probs, backoffs] = weights;
        Ok((level, [probs.finish()?, backoffs.finish()?]))
    }

    /// Copies the records of band `number` from every batch.
    fn gather(&self, number: usize, bands: Bands, band: &mut BandBuffers<F>) {
        let batches = self.starts.chunks_exact(bands.len() + 1);
        band.parts.clear();
        band.parts
            .extend(batches.map(|starts| starts[number] as usize..starts[number + 1] as usize));
        band.gathered.clear();
        // A part has about ten records, of which three fill a cache line.
        let load = |part: &Range<usize>| {
            (0..4).for_each(|line| prefetch(&self.records, part.start + 3 * line));
        };
        visit_prefetched(&band.parts, load, |part| {
            band.gathered.extend_from_slice(&self.records[part.clone()]);
        });
    }
}

impl<F: Float> BandBuffers<F> {
    /// Turns the gathered records of `rows` into columns: the words, and the `wanted` weights.
    fn sort(&mut self, rows: Range<usize>, wanted: usize) {
        let Self { gathered, by_row, repeats, words, weights, .. } = self;
        let row_of = |record: &Record<F>| record.row as usize - rows.start;
        by_row.deal(gathered.iter().copied(), rows.len(), row_of);
        // The common tools list the entries of a row in the order of their words.
        let key = |record: &Record<F>| u64::from(record.row) << 32 | u64::from(record.word);
        repeats.clear();
        if !by_row.records.is_sorted_by(|a, b| key(a) < key(b)) {
            gathered.clone_from(&by_row.records);
            gathered.chunk_by_mut(|a, b| a.row == b.row).for_each(|row| row.sort_by_key(key));
            gathered.dedup_by(|later, first| {
                let is_repeat = key(later) == key(first);
                repeats.extend(is_repeat.then_some(*later));
                is_repeat
            });
            by_row.deal(gathered.iter().copied(), rows.len(), row_of);
        }
        words.clear();
        words.extend(by_row.records.iter().map(|record| record.word));
        for (which, weights) in weights[..wanted].iter_mut().enumerate() {
            weights.clear();
            weights.extend(by_row.records.iter().map(|record| record.weights[which]));
        }
    }
}

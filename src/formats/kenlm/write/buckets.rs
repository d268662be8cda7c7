//! Writing a hash table front to back, within a memory budget.
//!
//! The table is cut into *windows* that fit the cache. Records are sorted by the window of their
//! home, as many windows at a time as there is room for. Each window is then filled by itself, and
//! what runs over its end goes in the first empty buckets of the next.

use std::ops::Range;

use super::MULTIPLIER;
use crate::engine::runtime::column::ranges;
use crate::engine::runtime::workspace::Workspace;
use crate::engine::table::kenlm::probing::EMPTY;
use crate::error::{Error, Result};
use crate::formats::kenlm::plan::bucket_count;
use crate::io::output::Sink;

/// The buckets of a window. The first has fewer, so that the last is whole.
const WINDOW: usize = 1 << 15;

/// A key, and the values that follow it.
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub(super) struct Record {
    pub(super) key: u64,
    pub(super) values: [u32; 2],
}

pub(super) struct TableWriter<'a> {
    workspace: &'a Workspace,
    /// The records of each window of a pass. They are kept for the next table, since fresh memory
    /// is a third of the cost.
    bins: Vec<Vec<Record>>,
}

#[derive(Clone, Copy)]
struct Shape {
    buckets: usize,
    /// How many buckets the first window lacks.
    lacking: usize,
}

#[derive(Default)]
struct Window {
    buckets: Vec<Record>,
    overflow: Vec<Record>,
}

impl Shape {
    fn windows(self) -> usize {
        self.buckets.div_ceil(WINDOW)
    }

    fn buckets_of(self, window: usize) -> Range<usize> {
        (window * WINDOW).saturating_sub(self.lacking)..(window + 1) * WINDOW - self.lacking
    }

    #[inline(always)]
    fn home(self, record: &Record) -> usize {
        (record.key % self.buckets as u64) as usize
    }
}

impl Window {
    fn fill(&mut self, shape: Shape, window: usize, records: &[Record]) {
        let range = shape.buckets_of(window);
        self.buckets.clear();
        self.buckets.resize(range.len(), Record::default());
        self.overflow.clear();
        for record in records {
            self.place(shape.home(record) - range.start, *record);
        }
    }

    #[inline(always)]
    fn place(&mut self, from: usize, record: Record) {
        match self.buckets[from..].iter_mut().find(|bucket| bucket.key == EMPTY) {
            Some(bucket) => *bucket = record,
            None => self.overflow.push(record),
        }
    }
}

impl<'a> TableWriter<'a> {
    pub(super) fn new(workspace: &'a Workspace) -> Self {
        Self { workspace, bins: Vec::new() }
    }

    /// Writes the first `record_bytes` of each bucket. `records` appends those of a range of the
    /// `entries`.
    pub(super) fn write(
        &mut self,
        sink: &mut Sink<'_>,
        entries: usize,
        record_bytes: usize,
        records: impl Fn(Range<usize>, &mut Vec<Record>) + Sync,
    ) -> Result<()> {
        let buckets = bucket_count(entries as u64, MULTIPLIER) as usize;
        let shape = Shape { buckets, lacking: buckets.next_multiple_of(WINDOW) - buckets };
        let per_pass = (self.workspace.room() / (2 * WINDOW * size_of::<Record>())).max(1);
        let passes = ranges(shape.windows(), per_pass);

        // The table wraps round, so the overflow of the last window is needed for the first.
        let last = shape.windows() - 1;
        let first_sorted = if passes.len() == 1 { 0 } else { last };
        self.sort(shape, first_sorted..last + 1, entries, &records)?;
        let mut window = Window::default();
        window.fill(shape, last, &self.bins[last - first_sorted]);
        let mut carried = window.overflow;
        let wrapped = carried.len();

        let mut packed = Vec::new();
        for pass in &passes {
            if passes.len() > 1 {
                self.sort(shape, pass.clone(), entries, &records)?;
            }
            self.workspace.each(
                "Writing",
                &Vec::from_iter(pass.clone()),
                |&number, window: &mut Window| {
                    window.fill(shape, number, &self.bins[number - pass.start]);
                    Ok(())
                },
                |_, window| {
                    carried.drain(..).for_each(|record| window.place(0, record));
                    carried.append(&mut window.overflow);
                    sink.put(narrowed(&window.buckets, record_bytes, &mut packed))
                },
            )?;
        }
        match carried.len() == wrapped {
            true => Ok(()),
            false => {
                Err(Error::Limit("too many n-grams have nearly one hash; write a trie".into()))
            }
        }
    }

    /// Leaves the records of `windows` in the bins, in the order of their entries.
    fn sort(
        &mut self,
        shape: Shape,
        windows: Range<usize>,
        entries: usize,
        records: &(impl Fn(Range<usize>, &mut Vec<Record>) + Sync),
    ) -> Result<()> {
        let expected = (WINDOW * 7 / 10).min(entries);
        self.bins.resize_with(self.bins.len().max(windows.len()), Vec::new);
        for bin in &mut self.bins[..windows.len()] {
            bin.clear();
            bin.reserve_exact(expected);
        }
        self.workspace.each(
            "Hashing",
            &ranges(entries, self.workspace.chunk_len()),
            |range, (listed, bins): &mut (Vec<Record>, Vec<usize>)| {
                listed.clear();
                records(range.clone(), listed);
                let bin = |record| {
                    ((shape.home(record) + shape.lacking) / WINDOW).wrapping_sub(windows.start)
                };
                bins.clear();
                bins.extend(listed.iter().map(bin));
                Ok(())
            },
            |_, (listed, bins)| {
                let own = &mut self.bins[..windows.len()];
                for (record, &bin) in listed.iter().zip(&*bins) {
                    if let Some(bin) = own.get_mut(bin) {
                        bin.push(*record);
                    }
                }
                Ok(())
            },
        )
    }
}

/// The bytes of `buckets`, each without its second value if `record_bytes` has no room for it.
fn narrowed<'a>(
    buckets: &'a [Record],
    record_bytes: usize,
    buffer: &'a mut Vec<[u32; 3]>,
) -> &'a [u8] {
    if record_bytes == size_of::<Record>() {
        return bytemuck::cast_slice(buckets);
    }
    buffer.clear();
    buffer.extend(
        buckets
            .iter()
            .map(|record| [record.key as u32, (record.key >> 32) as u32, record.values[0]]),
    );
    bytemuck::cast_slice(buffer)
}

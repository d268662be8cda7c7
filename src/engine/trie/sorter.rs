//! Collecting n-grams in any order and any amount into one trie: they are buffered, sorted into
//! a run whenever the buffer is full, and the runs are merged. A run is made of
//! [columns](crate::engine::runtime::column), so it goes to disk by itself if memory is short.

use super::Level;
use super::run::Run;
use super::sort::{Unsorted, push_count};
use super::tally::{TallyBuilder, add};
use super::union::{Operand, union};
use crate::engine::id::{BOS, EOS, Id};
use crate::engine::runtime::memory;
use crate::engine::runtime::workspace::Workspace;
use crate::error::Result;

/// Runs of one generation that are merged into one of the next.
const FAN_IN: usize = 16;

/// Ids of text that are buffered at a time, which bounds how far the buffer can overfill.
const TEXT_STEP: usize = 1 << 15;

/// A buffered id and its position.
const BYTES_PER_ID: usize = 8;

/// What is set aside, for each buffered id, to sort the largest buckets.
const SORTING_BYTES_PER_ID: usize = 6;

/// Well within what a 32-bit position can reach.
const MAX_BUFFERED_IDS: usize = 1 << 30;

/// What a merge needs for each entry of the rows that it joins, in all its jobs together.
const MERGE_BYTES_PER_ENTRY: usize = 96;

/// N-grams that each carry a count of their own.
#[derive(Default)]
struct List {
    ids: Vec<Id>,
    starts: Vec<u32>,
}

/// A run, and the present id of each of its ids unless they are the same.
struct PendingRun {
    run: Run,
    ids: Option<Vec<Id>>,
    /// How many rounds of merging have made it.
    generation: usize,
}

/// Every method that may sort is told how many ids the vocabulary has by then.
///
/// # Invariants
/// Each n-gram that was added is in exactly one of `text`, `list` and `pending`. The generations of
/// `pending` never rise, so those that are next to be merged are at its end.
pub(crate) struct Sorter {
    pub(crate) order: usize,
    pub(crate) workspace: Workspace,
    text: Vec<Id>,
    list: List,
    pending: Vec<PendingRun>,
}

impl Sorter {
    pub(crate) fn new(order: usize, workspace: Workspace) -> Self {
        Self { order, workspace, text: Vec::new(), list: List::default(), pending: Vec::new() }
    }

    /// Ids that the buffers may hold.
    fn capacity(&self) -> usize {
        (self.workspace.room() / (BYTES_PER_ID + SORTING_BYTES_PER_ID)).min(MAX_BUFFERED_IDS)
    }

    /// Says that about `ids` more ids of text will come.
    pub(crate) fn reserve_text(&mut self, ids: usize) {
        let ids = ids.min(self.capacity()) + 4 * TEXT_STEP;
        memory::reserve(&mut self.text, ids);
    }

    /// Counts every n-gram of documents, each between BOS and EOS. The last may go on in the
    /// next call.
    pub(crate) fn add_text(&mut self, documents: &[Id], vocabulary_len: usize) -> Result<()> {
        for ids in documents.chunks(TEXT_STEP) {
            memory::reserve(&mut self.text, ids.len());
            self.text.extend_from_slice(ids);
            self.flush_if_full(vocabulary_len)?;
        }
        Ok(())
    }

    /// Adds `count` to an n-gram alone, which has no BOS after its first word. Prefixes that are
    /// never added get zero.
    #[inline]
    pub(crate) fn add_ngram(
        &mut self,
        ngram: &[Id],
        count: u64,
        vocabulary_len: usize,
    ) -> Result<()> {
        let List { ids, starts } = &mut self.list;
        memory::reserve(ids, ngram.len() + 4);
        memory::reserve(starts, 1);
        starts.push(ids.len() as u32);
        ids.extend_from_slice(ngram);
        ids.push(BOS);
        push_count(ids, count);
        self.flush_if_full(vocabulary_len)
    }

    /// Adds a finished run, whose ids `ids` translates.
    pub(crate) fn add_run(&mut self, run: Run, ids: Vec<Id>, vocabulary_len: usize) -> Result<()> {
        if self.merged_rows_could_overflow(&run, &ids, vocabulary_len) {
            return self.add_as_lists(&run, &ids, vocabulary_len);
        }
        let same = ids.iter().copied().eq(0..ids.len() as Id);
        self.pending.push(PendingRun { run, ids: (!same).then_some(ids), generation: 0 });
        self.merge_generations(vocabulary_len)
    }

    /// Where `ids` makes many words one, as UNK, a merge holds the rows of all of them at once.
    /// Those have at most one entry for each time that such a word occurs.
    fn merged_rows_could_overflow(&self, run: &Run, ids: &[Id], vocabulary_len: usize) -> bool {
        let mut is_taken = vec![false; vocabulary_len];
        let merged =
            (0..ids.len()).filter(|&old| std::mem::replace(&mut is_taken[ids[old] as usize], true));
        let occurrences = merged.fold(0u64, |sum, old| sum.saturating_add(run.tallies[0].get(old)));
        let longest_level = run.trie.levels.iter().map(Level::len).fold(0, usize::max);
        occurrences.min(longest_level as u64)
            > (self.workspace.room() / MERGE_BYTES_PER_ENTRY) as u64
    }

    /// The slower way to add a run, which needs no more memory however its words are merged.
    fn add_as_lists(&mut self, run: &Run, ids: &[Id], vocabulary_len: usize) -> Result<()> {
        run.for_each(0..run.trie.order(), |ngram, count| {
            ngram.iter_mut().for_each(|word| *word = ids[*word as usize]);
            self.add_ngram(ngram, count, vocabulary_len)
        })
    }

    fn flush_if_full(&mut self, vocabulary_len: usize) -> Result<()> {
        if self.text.len() + self.list.ids.len() >= self.capacity() {
            // The n-grams that start at the end of an unfinished document wait for its next ids.
            let is_unfinished = self.text.last().is_some_and(|&id| id != EOS);
            let waiting = if is_unfinished { (self.order - 1).min(self.text.len()) } else { 0 };
            let tail = self.text[self.text.len() - waiting..].to_vec();
            self.flush(waiting, vocabulary_len)?;
            self.merge_generations(vocabulary_len)?;
            self.reserve_text(usize::MAX);
            self.text.extend(tail);
        }
        Ok(())
    }

    /// Sorts the buffers into runs, without the n-grams that start at the last `waiting` ids.
    fn flush(&mut self, waiting: usize, vocabulary_len: usize) -> Result<()> {
        let text = std::mem::take(&mut self.text);
        let list = std::mem::take(&mut self.list);
        let room = self.workspace.room();
        let spare = room.saturating_sub(BYTES_PER_ID * (text.len() + list.ids.len())).max(room / 4);
        let mut runs = Vec::new();
        for (mut ids, listed) in [(text, None), (list.ids, Some(&list.starts[..]))] {
            let items = listed.map_or(ids.len() - waiting.min(ids.len()), <[u32]>::len);
            if items > 0 {
                ids.resize(ids.len() + self.order, BOS);
                let unsorted = Unsorted { ids: &ids, listed, order: self.order, vocabulary_len };
                unsorted.sort(0..items, spare, &self.workspace, &mut runs)?;
            }
        }
        self.pending.extend(runs.into_iter().map(|run| PendingRun {
            run,
            ids: None,
            generation: 0,
        }));
        Ok(())
    }

    fn merge_generations(&mut self, vocabulary_len: usize) -> Result<()> {
        debug_assert!(self.pending.is_sorted_by(|a, b| a.generation >= b.generation));
        while let Some(generation) = self.pending.last().map(|pending| pending.generation) {
            let first = self.pending.partition_point(|pending| pending.generation > generation);
            if self.pending.len() - first < FAN_IN {
                break;
            }
            let pending = self.pending.split_off(first);
            let run = self.merge(&pending, vocabulary_len)?;
            self.pending.push(PendingRun { run, ids: None, generation: generation + 1 });
        }
        Ok(())
    }

    pub(crate) fn finish(mut self, vocabulary_len: usize) -> Result<Run> {
        self.flush(0, vocabulary_len)?;
        match &self.pending[..] {
            [PendingRun { run, ids: None, .. }]
                if run.trie.order() == self.order && run.trie.levels[0].len() == vocabulary_len =>
            {
                Ok(self.pending.remove(0).run)
            }
            pending => self.merge(pending, vocabulary_len),
        }
    }

    fn merge(&self, pending: &[PendingRun], vocabulary_len: usize) -> Result<Run> {
        let operands: Vec<_> = pending
            .iter()
            .map(|pending| Operand { ngrams: &*pending.run.trie, ids: pending.ids.as_deref() })
            .collect();
        let mut tallies: Vec<_> =
            (0..self.order).map(|_| TallyBuilder::new(&self.workspace, 0)).collect();
        let trie = union(
            &self.workspace,
            &operands,
            self.order,
            vocabulary_len,
            #[inline(always)]
            |level, members, counts| {
                let mut sum = 0;
                for member in members {
                    let tally = &pending[member.operand as usize].run.tallies[level];
                    sum = add(sum, tally.get(member.slot as usize))?;
                }
                counts.push(sum);
                Ok(())
            },
            |level, counts| tallies[level].push(counts),
        );
        pending.iter().try_for_each(|pending| pending.run.trie.check())?;
        Run::new(trie?, tallies)
    }
}

//! Collecting n-grams in any order and any amount into one trie: they are buffered, sorted into
//! a run whenever the buffer is full, and the runs are merged. A run is made of
//! [columns](crate::engine::runtime::column), so it goes to disk by itself if memory is short.

use super::Level;
use super::run::Run;
use super::sort::{Unsorted, push_count};
use super::tally::{TallyBuilder, add, multiply};
use super::union::{Operand, union};
use crate::engine::id::{BOS, EOS, Id};
use crate::engine::runtime::memory;
use crate::engine::runtime::workspace::Workspace;
use crate::error::{Error, Result};
use crate::weight::{MILLION, Total, Weight, overflow};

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
    /// What its counts are multiplied by. It is whole if they have fractions.
    weight: Weight,
    /// How many rounds of merging have made it.
    generation: usize,
}

impl PendingRun {
    fn new(run: Run, generation: usize) -> Self {
        Self { run, ids: None, weight: Weight::ONE, generation }
    }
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
    /// The weight of each id of `text`, or nothing while all are 1.
    weights: Vec<u64>,
    /// That of `weights`, `list` and the result. It is 1 until a fraction comes.
    denominator: u64,
    /// That of text and runs.
    pub(crate) total: Total,
    /// Whether any run was.
    is_cut_off: bool,
    list: List,
    pending: Vec<PendingRun>,
}

impl Sorter {
    pub(crate) fn new(order: usize, workspace: Workspace) -> Self {
        Self {
            order,
            workspace,
            text: Vec::new(),
            weights: Vec::new(),
            denominator: 1,
            total: Total::default(),
            is_cut_off: false,
            list: List::default(),
            pending: Vec::new(),
        }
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
    pub(crate) fn add_text(
        &mut self,
        documents: &[Id],
        weight: Weight,
        vocabulary_len: usize,
    ) -> Result<()> {
        self.total = self.total.plus(documents.len(), weight)?;
        let parts = self.parts_of(weight, vocabulary_len)?;
        for ids in documents.chunks(TEXT_STEP) {
            if weight != Weight::ONE || !self.weights.is_empty() {
                self.weights.resize(self.text.len(), self.denominator);
                memory::reserve(&mut self.weights, ids.len());
                self.weights.resize(self.text.len() + ids.len(), parts);
            }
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
        count: impl Into<Weight>,
        vocabulary_len: usize,
    ) -> Result<()> {
        let parts = self.parts_of(count.into(), vocabulary_len)?;
        let List { ids, starts } = &mut self.list;
        memory::reserve(ids, ngram.len() + 4);
        memory::reserve(starts, 1);
        starts.push(ids.len() as u32);
        ids.extend_from_slice(ngram);
        ids.push(BOS);
        push_count(ids, parts);
        self.flush_if_full(vocabulary_len)
    }

    /// `weight` as the buffers hold it, once they can.
    #[inline]
    fn parts_of(&mut self, weight: Weight, vocabulary_len: usize) -> Result<u64> {
        if weight.denominator() > self.denominator {
            self.allow_fractions(vocabulary_len)?;
        }
        weight.parts(self.denominator).ok_or_else(overflow)
    }

    /// Goes over to millionths. It is called between documents.
    #[cold]
    fn allow_fractions(&mut self, vocabulary_len: usize) -> Result<()> {
        if !(self.weights.is_empty() && self.list.ids.is_empty()) {
            self.flush(0, vocabulary_len)?;
        }
        self.denominator = MILLION;
        Ok(())
    }

    /// Adds a finished run, whose ids `ids` translates, `weight` times.
    pub(crate) fn add_run(
        &mut self,
        run: Run,
        ids: Vec<Id>,
        weight: Weight,
        vocabulary_len: usize,
    ) -> Result<()> {
        if run.denominator > 1 && weight.denominator() > 1 {
            let problem = "counts that have fractions take only a whole weight";
            return Err(Error::Incompatible(problem.into()));
        }
        if run.denominator.max(weight.denominator()) > self.denominator {
            self.allow_fractions(vocabulary_len)?;
        }
        let factor = self.factor(&run, weight)?;
        let tallies = (EOS as usize..ids.len()).map(|id| run.tallies[0].get(id));
        let total = multiply(tallies.fold(0, u64::saturating_add), factor)?;
        self.total = self.total.plus(1, Weight::of_parts(total, self.denominator))?;
        self.is_cut_off |= run.is_cut_off;
        if self.merged_rows_could_overflow(&run, &ids, vocabulary_len) {
            return self.add_as_ngrams(&run, &ids, factor, vocabulary_len);
        }
        let same = ids.iter().copied().eq(0..ids.len() as Id);
        self.pending.push(PendingRun { run, ids: (!same).then_some(ids), weight, generation: 0 });
        self.merge_generations(vocabulary_len)
    }

    /// Where `ids` makes many words one, as UNK, a merge holds the rows of all of them at once.
    /// Those have at most one entry for each time that such a word occurs, or with fractions, for
    /// each millionth.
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
    fn add_as_ngrams(
        &mut self,
        run: &Run,
        ids: &[Id],
        factor: u64,
        vocabulary_len: usize,
    ) -> Result<()> {
        run.for_each(0..run.trie.order().min(self.order), |ngram, count| {
            ngram.iter_mut().for_each(|word| *word = ids[*word as usize]);
            let count = Weight::of_parts(multiply(count, factor)?, self.denominator);
            self.add_ngram(ngram, count, vocabulary_len)
        })
    }

    fn flush_if_full(&mut self, vocabulary_len: usize) -> Result<()> {
        if self.text.len() + self.weights.len() + self.list.ids.len() >= self.capacity() {
            // The n-grams that start at the end of an unfinished document wait for its next ids.
            let is_unfinished = self.text.last().is_some_and(|&id| id != EOS);
            let waiting = if is_unfinished { (self.order - 1).min(self.text.len()) } else { 0 };
            let tail = self.text[self.text.len() - waiting..].to_vec();
            let tail_weights = self.weights[self.weights.len().saturating_sub(waiting)..].to_vec();
            self.flush(waiting, vocabulary_len)?;
            self.merge_generations(vocabulary_len)?;
            self.reserve_text(usize::MAX);
            self.text.extend(tail);
            self.weights = tail_weights;
        }
        Ok(())
    }

    /// Sorts the buffers into runs, without the n-grams that start at the last `waiting` ids.
    fn flush(&mut self, waiting: usize, vocabulary_len: usize) -> Result<()> {
        let text = std::mem::take(&mut self.text);
        let weights = std::mem::take(&mut self.weights);
        let list = std::mem::take(&mut self.list);
        let room = self.workspace.room();
        let spare = room
            .saturating_sub(BYTES_PER_ID * (text.len() + weights.len() + list.ids.len()))
            .max(room / 4);
        let mut runs = Vec::new();
        for (mut ids, listed) in [(text, None), (list.ids, Some(&list.starts[..]))] {
            let items = listed.map_or(ids.len() - waiting.min(ids.len()), <[u32]>::len);
            if items > 0 {
                ids.resize(ids.len() + self.order, BOS);
                let is_plain = listed.is_none() && weights.is_empty();
                let unsorted = Unsorted {
                    ids: &ids,
                    listed,
                    weights: &weights,
                    denominator: if is_plain { 1 } else { self.denominator },
                    order: self.order,
                    vocabulary_len,
                };
                runs.extend(unsorted.sort(0..items, spare, &self.workspace)?);
            }
        }
        self.pending.extend(runs.into_iter().map(|run| PendingRun::new(run, 0)));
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
            self.pending.push(PendingRun::new(run, generation + 1));
        }
        Ok(())
    }

    pub(crate) fn finish(mut self, vocabulary_len: usize) -> Result<Run> {
        self.flush(0, vocabulary_len)?;
        let run = match &self.pending[..] {
            [PendingRun { run, ids: None, weight: Weight::ONE, .. }]
                if run.trie.order() == self.order && run.trie.levels[0].len() == vocabulary_len =>
            {
                self.pending.remove(0).run
            }
            pending => self.merge(pending, vocabulary_len)?,
        };
        Ok(Run { is_cut_off: self.is_cut_off, ..run })
    }

    fn merge(&self, pending: &[PendingRun], vocabulary_len: usize) -> Result<Run> {
        let operands: Vec<_> = pending
            .iter()
            .map(|pending| Operand { ngrams: &*pending.run.trie, ids: pending.ids.as_deref() })
            .collect();
        let factors = pending.iter().map(|pending| self.factor(&pending.run, pending.weight));
        let factors: Vec<u64> = factors.collect::<Result<_>>()?;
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
                    let operand = member.operand as usize;
                    let count = pending[operand].run.tallies[level].get(member.slot as usize);
                    sum = add(sum, multiply(count, factors[operand])?)?;
                }
                counts.push(sum);
                Ok(())
            },
            |level, counts| tallies[level].push(counts),
        );
        pending.iter().try_for_each(|pending| pending.run.trie.check())?;
        Run::new(trie?, tallies, self.denominator)
    }

    /// What turns the tallies of `run`, times `weight`, into those of the result.
    fn factor(&self, run: &Run, weight: Weight) -> Result<u64> {
        weight.parts(self.denominator / run.denominator).ok_or_else(overflow)
    }
}

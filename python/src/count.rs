//! `count`, and the counting that training begins with.

use std::path::{Path, PathBuf};

use pyo3::prelude::*;
use pyo3::types::PyDict;
use tallygram::{Counter, Counts, Input, Output, SparseCounter, Vocabulary, Workspace};

use crate::error::OrRaise;
use crate::job::Jobs;
use crate::options::{Options, Reading, Tokenizing};
use crate::source::{Piece, Source};

/// A source with the options for counting it.
pub(crate) struct Corpus<'py> {
    pub(crate) jobs: Jobs<'py>,
    pub(crate) reading: Reading,
    source: Source<'py>,
    order: Option<usize>,
    tokenizing: Tokenizing,
    vocabulary: Option<Source<'py>>,
    min_count: Option<u64>,
    max_vocabulary: Option<usize>,
    workspace: Workspace,
}

impl<'py> Corpus<'py> {
    pub(crate) fn take(source: Source<'py>, options: &Options<'py>) -> PyResult<Self> {
        let (memory, folder) = (options.take("memory")?, options.take::<PathBuf>("temp_dir")?);
        let workspace = memory.map_or_else(|| Ok(Workspace::default()), Workspace::with_memory);
        let workspace = workspace.and_then(|w| folder.into_iter().try_fold(w, Workspace::temp_dir));
        Ok(Self {
            jobs: options.jobs()?,
            reading: Reading::take(options)?,
            source,
            order: options.take("order")?,
            tokenizing: Tokenizing::take(options)?,
            vocabulary: options.take("vocabulary")?,
            min_count: options.take("min_count")?,
            max_vocabulary: options.take("max_vocabulary")?,
            workspace: workspace.or_raise()?,
        })
    }

    /// The order asked for, or else that of a leading shard, or else 3.
    pub(crate) fn order(&mut self) -> PyResult<usize> {
        match self.order {
            Some(order) => Ok(order),
            None => Ok(self.source.peek_shard()?.map_or(3, |(order, _)| order)),
        }
    }

    /// The order at which the source can be counted: shards keep their own.
    pub(crate) fn counted_order(&mut self) -> PyResult<usize> {
        self.source.peek_shard()?.map_or_else(|| self.order(), |(order, _)| Ok(order))
    }

    /// Counts the source, of which no text file may be the `output`.
    pub(crate) fn count(mut self, order: usize, output: Option<&Path>) -> PyResult<Counts> {
        let (jobs, reading) = (self.jobs, &self.reading);
        self.source.protect(output);
        let shard = self.source.peek_shard()?.filter(|_| self.tokenizing.chosen.is_none());
        // A BPE reads the text before it is counted, and an iterable can be read only once.
        let documents = match self.tokenizing.bpe_size {
            Some(_) => self.source.documents(jobs, reading)?,
            None => Vec::new(),
        };
        let plain = Reading { field: None, ..reading.clone() };
        let words = self.vocabulary.map(|mut words| {
            words.protect(output);
            words.gather(jobs, &plain)
        });
        let (words, tokenizing) = (words.transpose()?, self.tokenizing);
        let mut counter = jobs.run(|| {
            let tokenizer = shard.map_or_else(|| tokenizing.build(&documents), |(_, t)| Ok(t))?;
            let counter = match words {
                Some(list) => SparseCounter::with_vocabulary(
                    order,
                    Vocabulary::from_word_list(list, tokenizer)?,
                )?,
                None => SparseCounter::new(order)?.tokenizer(tokenizer),
            };
            let mut counter = counter.workspace(self.workspace);
            if !documents.is_empty() {
                counter.read(Input::from_text({ documents }.join("\n")))?;
            }
            Ok(counter)
        })?;
        while let Some(piece) = self.source.next()? {
            jobs.run(|| match piece {
                Piece::Lines(text) => counter.add_text(&text),
                file => counter.read(file.input(reading)?),
            })?;
        }
        jobs.run(|| match (counter.finish()?, self.min_count, self.max_vocabulary) {
            (counts, None, None) => Ok(counts),
            (counts, min_count, max_size) => {
                counts.cut_vocabulary(min_count.unwrap_or(0), max_size)
            }
        })
    }
}

/// Count the n-grams of `source` into a shard at `output`, which `train` and `count` can read.
///
/// `source` is as for `train`, so shards can be merged. The options are those of `CountOptions`.
#[pyfunction]
#[pyo3(signature = (source, output, **options))]
pub(crate) fn count<'py>(
    py: Python<'py>,
    source: Source<'py>,
    output: PathBuf,
    options: Option<&Bound<'py, PyDict>>,
) -> PyResult<()> {
    let options = Options::new(py, options)?;
    let mut corpus = Corpus::take(source, &options)?;
    options.finish()?;
    let (jobs, order) = (corpus.jobs, corpus.order()?);
    jobs.run(|| {
        Output::from(&output).check()?;
        trial_counts(order)?.save(Output::to_writer(&output, std::io::sink()))
    })?;
    let counts = corpus.count(order, Some(&output))?;
    jobs.run(|| counts.save(&output))
}

/// The counts of one word. Trying a job on them has the library refuse bad arguments at once,
/// rather than after the corpus is read.
pub(crate) fn trial_counts(order: usize) -> tallygram::Result<Counts> {
    let mut counter = SparseCounter::new(order)?.workspace(Workspace::with_memory(1 << 26)?);
    counter.add_text("word")?;
    counter.finish()
}

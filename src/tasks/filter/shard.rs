//! Filtering one input.

use std::io::{Read, Seek, Write};

use tempfile::SpooledTempFile;

use super::batch::{Batch, Sorting};
use super::ranking::{Commit, FigureFile, Ranker, find_cuts};
use super::verdict::Cuts;
use super::{Filter, Filtered, Outputs};
use crate::engine::runtime::workers;
use crate::error::{Error, Result};
use crate::io::content::Content;
use crate::io::input::Input;
use crate::io::output::{Output, Sink};
use crate::io::reader::{CHUNK_BYTES, Reader, TextChunk};

/// Bad records are kept in memory up to this size, and then on disk.
const BAD_BYTES: usize = 1 << 20;

const TEMPORARY: &str = "a temporary file";

/// A filter with its models.
pub(super) struct Job<'a> {
    pub(super) filter: &'a Filter,
    pub(super) ranker: &'a dyn Ranker,
    /// Whether the input is all there is, and not a shard.
    pub(super) is_whole_corpus: bool,
}

impl Job<'_> {
    /// Filters an input that is the whole corpus, or a shard of one of which no share is asked.
    pub(super) fn run(&self, input: Input, outputs: Outputs<'_>) -> Result<Filtered> {
        let shares = self.filter.shares();
        if shares.is_empty() && !input.is_parquet() {
            return self.copy(input, None, &Cuts::new(), outputs);
        }
        let [first, second] = input.twice()?;
        let file = tempfile::tempfile().map_err(|error| Error::io("write", TEMPORARY, error))?;
        self.write_figures(first, Output::to_writer(TEMPORARY, &file))?;
        let open = |_| FigureFile::from_start(TEMPORARY.as_ref(), file.try_clone());
        let cuts = find_cuts(&shares, 1, open)?;
        self.copy(second, Some(open(0)?), &cuts, outputs)
    }

    pub(super) fn write_figures(&self, input: Input, output: Output<'_>) -> Result<()> {
        let reader = self.open(input)?;
        output.write(Content::Other, |sink| self.ranker.write_figures(reader, sink))
    }

    fn open(&self, input: Input) -> Result<Reader> {
        let mut reader = input.open_to_copy(self.filter.skips_bad)?;
        reader.reports &= self.is_whole_corpus;
        if self.filter.key.is_some() && !(self.filter.annotate && reader.source.field.is_some()) {
            return Err(Error::parameter("--key", "it needs --annotate and --field"));
        }
        Ok(reader)
    }

    /// Writes the records where they belong, scoring them unless their `figures` are known.
    pub(super) fn copy(
        &self,
        input: Input,
        figures: Option<FigureFile>,
        cuts: &Cuts,
        outputs: Outputs<'_>,
    ) -> Result<Filtered> {
        #[cfg(feature = "parquet")]
        if input.is_parquet() {
            let figures = figures.expect("a Parquet file is scored first");
            return super::parquet::copy(self.filter, input.name(), figures, cuts, outputs);
        }
        let mut reader = self.open(input)?;
        let source = reader.source.clone();
        let mark = std::mem::take(&mut reader.mark);
        let Outputs { mut kept, mut rejected, bad } = outputs;
        for output in [&mut kept].into_iter().chain(&mut rejected) {
            output.encoding = Some(source.encoding);
        }
        let filter = self.filter;
        let sorting = Sorting {
            filter,
            cuts,
            source: &source,
            keys: filter.keys(),
            keeps_rejected: rejected.is_some(),
        };
        write_both(kept, rejected, Content::Text, |kept, mut rejected| {
            let mut all = Filtered::default();
            let mut fault = None;
            let mut set_aside = SpooledTempFile::new(BAD_BYTES);
            let mut commit = |batch: &mut Batch| {
                kept.put_now(&batch.kept)?;
                rejected.iter_mut().try_for_each(|rejected| rejected.put_now(&batch.rejected))?;
                set_aside
                    .write_all(&batch.bad)
                    .map_err(|error| Error::io("write", TEMPORARY, error))?;
                [&mut batch.kept, &mut batch.rejected, &mut batch.bad]
                    .into_iter()
                    .for_each(Vec::clear);
                all += std::mem::take(&mut batch.counts);
                fault = fault.take().or(batch.fault.take());
                Ok(())
            };
            commit(&mut Batch {
                kept: mark.clone(),
                rejected: mark.clone(),
                bad: mark,
                ..Batch::default()
            })?;
            match figures {
                Some(figures) => sort_scored(reader, figures, &sorting, &mut commit)?,
                None => self.ranker.score(
                    reader,
                    &|record, figures, batch, flush| sorting.add(record, figures, batch, flush),
                    &mut commit,
                )?,
            }
            // A wrong --field or --encoding makes every record bad.
            if let Some(fault) = fault.filter(|_| all.bad == all.records && self.is_whole_corpus) {
                return Err(fault);
            }
            if let Some(output) = bad {
                write_bad(output, (all.bad > 0).then_some(set_aside))?;
            }
            Ok(all)
        })
    }
}

/// Without `records`, only empties what an earlier run set aside.
fn write_bad(output: Output<'_>, records: Option<SpooledTempFile>) -> Result<()> {
    let Some(mut records) = records else {
        return if output.path().is_some_and(|path| path.is_file()) {
            output.write_text("")
        } else {
            Ok(())
        };
    };
    let failed = |error| Error::io("read", TEMPORARY, error);
    records.rewind().map_err(failed)?;
    output.with_folders()?.write(Content::Text, |sink| {
        let mut buffer = vec![0; CHUNK_BYTES];
        loop {
            match records.read(&mut buffer).map_err(failed)? {
                0 => return Ok(()),
                len => sink.put(&buffer[..len])?,
            }
        }
    })
}

fn sort_scored(
    mut reader: Reader,
    mut figures: FigureFile,
    sorting: &Sorting<'_>,
    commit: Commit<'_>,
) -> Result<()> {
    let mut chunk = TextChunk::default();
    let mut batch = Batch::default();
    while reader.fill(&mut chunk)? {
        workers::checkpoint()?;
        chunk.for_each_record(sorting.source, |record| {
            sorting.add(&record, figures.of_next(&sorting.source.name)?, &mut batch, commit)
        })?;
        commit(&mut batch)?;
    }
    Ok(())
}

/// [`Output::write`] for two outputs. The first is made final last.
pub(super) fn write_both<R>(
    first: Output<'_>,
    second: Option<Output<'_>>,
    content: Content,
    write: impl FnOnce(&mut Sink<'_>, Option<&mut Sink<'_>>) -> Result<R>,
) -> Result<R> {
    first.write(content, |first| match second {
        Some(second) => second.write(content, |second| write(first, Some(second))),
        None => write(first, None),
    })
}

//! Scoring records, and finding where the shares of a corpus end.
//!
//! The figures go to files, so that memory does not grow with the corpus and nothing is scored twice.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek};
use std::marker::PhantomData;
use std::path::{Path, PathBuf};

use bytemuck::Zeroable;

use super::batch::Batch;
use super::verdict::{Cuts, Figures, UNRANKED, rank};
use crate::engine::runtime::workers;
use crate::error::{Error, Result};
use crate::float::Float;
use crate::formats::kenlm::hash::hash;
use crate::io::output::Sink;
use crate::io::reader::Reader;
use crate::io::records::Record;
use crate::metrics::measure::Measure;
use crate::metrics::scorer::Scorer;
use crate::metrics::text::{Flush, Scored, score_records};
use crate::model::LanguageModel;
use crate::model::any::AnyModel;
use crate::vocabulary::token::Word;

pub(super) type Visit<'a> =
    &'a (dyn Fn(&Record<'_>, Figures, &mut Batch, Flush<'_, Batch>) -> Result<()> + Sync);
pub(super) type Commit<'a> = &'a mut (dyn FnMut(&mut Batch) -> Result<()> + Send);

/// The models of a filter, whatever their types.
pub(super) trait Ranker: Sync {
    /// Has `visit` put the records into batches in parallel, and `commit` empty those in order.
    fn score(&self, reader: Reader, visit: Visit<'_>, commit: Commit<'_>) -> Result<()>;

    /// Writes the figures of every record.
    fn write_figures(&self, reader: Reader, sink: &mut Sink<'_>) -> Result<()> {
        let visit = |_: &Record<'_>, figures: Figures, batch: &mut Batch, _: Flush<'_, Batch>| {
            batch.kept.extend(bytemuck::bytes_of(&figures));
            Ok(())
        };
        self.score(reader, &visit, &mut |batch| sink.put(&batch.kept).map(|()| batch.kept.clear()))
    }
}

pub(super) struct Models<'a, M, T: ?Sized, F> {
    pub(super) model: &'a M,
    pub(super) general: Option<&'a AnyModel>,
    pub(super) types: PhantomData<fn(&T, F)>,
}

impl<T: Word + ?Sized, F: Float, M: LanguageModel<T, F> + Sync> Ranker for Models<'_, M, T, F> {
    fn score(&self, reader: Reader, visit: Visit<'_>, commit: Commit<'_>) -> Result<()> {
        let unknown_penalty = self.model.unknown_penalty();
        // Shards in several subfolders can share a name, and their lines.
        let file = hash(reader.source.name.as_os_str().as_encoded_bytes());
        let measure = |scored: Scored<'_, F>, batch: &mut Batch, flush: Flush<'_, Batch>| {
            let measure = scored.added_to(Measure::ranking(unknown_penalty))?;
            let perplexity = measure.perplexity().unwrap_or(f64::NAN);
            let figure = match self.general {
                Some(general) => {
                    (perplexity / batch.scorers.perplexity(general, &scored.record.text)?).ln()
                }
                None => perplexity,
            };
            let random = hash(&(file ^ scored.record.number).to_le_bytes());
            let figures = Figures {
                perplexity,
                figure,
                rank: rank(figure, random),
                tokens: measure.metrics.tokens().saturating_sub(measure.metrics.lines()) as u32,
                oov: measure.metrics.oov() as u32,
            };
            visit(scored.record, figures, batch, flush)
        };
        score_records(self.model, reader, measure, commit)
    }
}

/// A scorer for a model of either precision.
#[derive(Default)]
pub(super) struct Scorers(Scorer<f32>, Scorer<f64>);

impl Scorers {
    fn perplexity(&mut self, model: &AnyModel, text: &str) -> Result<f64> {
        let perplexity = match model {
            AnyModel::Single(model) => self.0.perplexity(model, text),
            AnyModel::Double(model) => self.1.perplexity(model, text),
        };
        Ok(perplexity?.unwrap_or(f64::NAN))
    }
}

/// Reads what [`Ranker::write_figures`] wrote.
pub(super) struct FigureFile {
    name: PathBuf,
    file: BufReader<File>,
}

impl FigureFile {
    pub(super) fn from_start(name: &Path, file: io::Result<File>) -> Result<Self> {
        let file = file.and_then(|mut file| file.rewind().map(|()| file));
        let file = file.map_err(|error| Error::io("read", name, error))?;
        Ok(Self { name: name.into(), file: BufReader::with_capacity(1 << 16, file) })
    }

    fn next(&mut self) -> Result<Option<Figures>> {
        let mut figures = Figures::zeroed();
        match self.file.read_exact(bytemuck::bytes_of_mut(&mut figures)) {
            Ok(()) => Ok(Some(figures)),
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Ok(None),
            Err(error) => Err(Error::io("read", &self.name, error)),
        }
    }

    /// The figures of the next record of `input`.
    pub(super) fn of_next(&mut self, input: &Path) -> Result<Figures> {
        self.next()?
            .ok_or_else(|| Error::file(input, "it grew while it was read; run the job again"))
    }
}

/// Finds each cut 16 bits at a time, from a histogram of the ranks that begin as it does so far.
pub(super) fn find_cuts(
    shares: &[f64],
    files: usize,
    open: impl Fn(usize) -> Result<FigureFile>,
) -> Result<Cuts> {
    const DIGIT_BITS: u32 = 16;
    let mut cuts = vec![0u64; shares.len()];
    // For each cut, how many of the ranks that begin as it does are to be below it.
    let mut wanted = Vec::new();
    for shift in (0..u64::BITS).step_by(DIGIT_BITS as usize).rev().filter(|_| !shares.is_empty()) {
        let mut histograms = vec![vec![0u64; 1 << DIGIT_BITS]; shares.len()];
        for index in 0..files {
            workers::checkpoint()?;
            let mut file = open(index)?;
            while let Some(Figures { rank, .. }) = file.next()? {
                for (histogram, cut) in histograms.iter_mut().zip(&cuts) {
                    // This is more than a digit if the rank begins otherwise.
                    let digit = (rank ^ cut) >> shift;
                    if digit < 1 << DIGIT_BITS && rank != UNRANKED {
                        histogram[digit as usize] += 1;
                    }
                }
            }
        }
        if wanted.is_empty() {
            let total: u64 = histograms[0].iter().sum();
            wanted.extend(shares.iter().map(|share| (share * total as f64).round() as u64));
        }
        for ((histogram, cut), wanted) in histograms.iter().zip(&mut cuts).zip(&mut wanted) {
            let mut digit = 0;
            while digit + 1 < histogram.len() && histogram[digit] <= *wanted {
                *wanted -= histogram[digit];
                digit += 1;
            }
            *cut |= (digit as u64) << shift;
        }
    }
    Ok(cuts)
}

//! Scoring a whole input in parallel.

use super::Metrics;
use super::measure::{Measure, ScoredDocument};
use super::scorer::Scorer;
use crate::engine::runtime::pipeline;
use crate::error::Result;
use crate::float::Float;
use crate::io::input::Input;
use crate::io::prose::Purpose;
use crate::io::reader::{CHUNK_BYTES, Reader, Source, TextChunk};
use crate::io::records::Record;
use crate::model::LanguageModel;
use crate::text::passage::Passage;
use crate::vocabulary::encoder::LineEnds;
use crate::vocabulary::token::Word;

/// A chunk up to this long is scored as one batch, which takes about ten times its size.
const BATCH_BYTES: usize = 2 * CHUNK_BYTES;

/// A longer chunk is scored while no other is in memory.
const SHARED_BYTES: usize = 4 << 20;

type VisitDocument<'a, F> = &'a mut dyn FnMut(ScoredDocument<'_, F>) -> Result<()>;

/// Passes on the output so far, where that can be done at once.
pub(crate) type Flush<'a, O> = &'a mut dyn FnMut(&mut O) -> Result<()>;

/// One record of an input. Its documents are the lines of its text that are not blank.
pub(crate) struct Scored<'a, F> {
    pub(crate) record: &'a Record<'a>,
    documents: &'a dyn Fn(VisitDocument<'_, F>) -> Result<()>,
}

impl<F: Float> Scored<'_, F> {
    /// Visits the documents. Those of a long record are scored anew by each call.
    pub(crate) fn for_each_document(
        &self,
        mut visit: impl FnMut(ScoredDocument<'_, F>) -> Result<()>,
    ) -> Result<()> {
        (self.documents)(&mut visit)
    }

    /// `measure` with the record's documents added.
    #[inline]
    pub(crate) fn added_to(&self, mut measure: Measure) -> Result<Measure> {
        self.for_each_document(|document| {
            measure.add(&document);
            Ok(())
        })?;
        Ok(measure)
    }
}

#[derive(Default)]
struct ScoringBuffers<F, O> {
    chunk: TextChunk,
    scorer: Scorer<F>,
    output: O,
}

/// Scores `reader` in parallel. `visit` turns records into output, and `commit` gets that in
/// order and must empty it.
pub(crate) fn score_records<T: Word + ?Sized, F: Float, O: Default + Send>(
    model: &(impl LanguageModel<T, F> + Sync),
    mut reader: Reader,
    visit: impl Fn(Scored<'_, F>, &mut O, Flush<'_, O>) -> Result<()> + Sync,
    mut commit: impl FnMut(&mut O) -> Result<()> + Send,
) -> Result<()> {
    let source = reader.source.clone();
    let score = |buffers: &mut ScoringBuffers<F, O>, flush: Flush<'_, O>| {
        let ScoringBuffers { chunk, scorer, output } = buffers;
        score_chunk(model, chunk, &source, scorer, |record| visit(record, output, flush))
    };
    let mut commit = |output: &mut O| model.check().and_then(|()| commit(output));
    loop {
        let mut alone = None;
        pipeline::stream(
            |buffers: &mut ScoringBuffers<F, O>| {
                let filled = reader.fill(&mut buffers.chunk)?;
                if buffers.chunk.bytes().len() > SHARED_BYTES {
                    alone = Some(std::mem::take(buffers));
                }
                Ok(filled && alone.is_none())
            },
            |buffers| score(buffers, &mut |_| Ok(())),
            |buffers| commit(&mut buffers.output),
        )?;
        let Some(mut buffers) = alone else { return Ok(()) };
        score(&mut buffers, &mut commit)?;
        commit(&mut buffers.output)?;
    }
}

fn score_chunk<T: Word + ?Sized, F: Float>(
    model: &impl LanguageModel<T, F>,
    chunk: &TextChunk,
    source: &Source,
    scorer: &mut Scorer<F>,
    mut visit: impl FnMut(Scored<'_, F>) -> Result<()>,
) -> Result<()> {
    if chunk.bytes().len() > BATCH_BYTES {
        let scorer = std::cell::RefCell::new(scorer);
        return chunk.for_each_record(source, |record| {
            let documents = &|visit: VisitDocument<'_, F>| {
                let mut scorer = scorer.borrow_mut();
                scorer.for_each_document(model, &record.text, LineEnds::EndDocuments, None, visit)
            };
            visit(Scored { record: &record, documents })
        });
    }
    let tokenizer = model.vocabulary().tokenizer();
    let encoder = &mut scorer.encoder;
    encoder.reset(tokenizer);
    let mut records = Vec::new();
    chunk.for_each_record(source, |record| {
        let first = encoder.documents.len();
        encoder.push(tokenizer, Passage::whole(&record.text), LineEnds::EndDocuments)?;
        records.push((record, first..encoder.documents.len()));
        Ok(())
    })?;
    scorer.score_encoded(model);
    records.iter().try_for_each(|(record, range)| {
        let documents = &|visit: VisitDocument<'_, F>| {
            scorer.documents(model, range.clone()).try_for_each(visit)
        };
        visit(Scored { record, documents })
    })
}

impl Metrics {
    /// The metrics of a text, scored in parallel with the model's own tokenizer.
    ///
    /// # Errors
    /// As for [`read`](Self::read).
    pub fn of_text<T: Word + ?Sized, F: Float>(
        model: &(impl LanguageModel<T, F> + Sync),
        input: impl Into<Input>,
    ) -> Result<Self> {
        let mut metrics = Self::new();
        metrics.read(model, input)?;
        Ok(metrics)
    }

    /// Scores each line of a text that is not blank, in parallel, and adds it.
    ///
    /// # Errors
    /// If the input cannot be read or is not text with one document on each line, or if the
    /// model's [`check`](LanguageModel::check) fails.
    pub fn read<T: Word + ?Sized, F: Float>(
        &mut self,
        model: &(impl LanguageModel<T, F> + Sync),
        input: impl Into<Input>,
    ) -> Result<()> {
        let empty = self.emptied();
        let reader = input.into().open_prose(Purpose::Scoring)?;
        // Summing line by line keeps the result the same however the text was cut into chunks.
        let measure = |record: Scored<'_, F>, lines: &mut Vec<Self>, _: Flush<'_, _>| {
            lines.push(record.added_to(Measure::new(empty))?.metrics);
            Ok(())
        };
        score_records(model, reader, measure, |lines| {
            lines.drain(..).for_each(|line| self.merge(&line));
            Ok(())
        })
    }
}

//! Scoring text: a line, many lines, or a whole input in parallel.

use std::ops::Range;

use super::Metrics;
use crate::error::Result;
use crate::float::Float;
use crate::io::input::Input;
use crate::io::prose::Purpose;
use crate::io::reader::{Chunk, Reader};
use crate::io::records::Record;
use crate::model::LanguageModel;
use crate::runtime::pipeline;
use crate::table::state::Score;
use crate::vocabulary::encode::Encoder;
use crate::vocabulary::token::{Id, Word};

/// Scores strings with a model's own tokenizer, reusing its buffers. Each string is one document,
/// even if it is blank or has line breaks in it.
///
/// ```
/// use tallygram::{Counter, KneserNey, Model, Score, Scorer, SparseCounter};
///
/// let mut counter = SparseCounter::new(2)?;
/// counter.add_text("the cat sat\nthe dog ran")?;
/// let model: Model = counter.finish()?.estimate(&KneserNey::new())?;
///
/// let mut scorer = Scorer::new();
/// let (_ids, scores) = scorer.line(&model, "the cat ran")?;
/// assert_eq!(scores.iter().map(|score| score.order()).collect::<Vec<_>>(), [2, 2, 1, 2]);
/// let total = Score::total(scores);
/// assert_eq!(scorer.totals(&model, &["the cat ran"])?, [total]);
/// # Ok::<(), tallygram::Error>(())
/// ```
#[derive(Default)]
pub struct Scorer<F = f32> {
    encoder: Encoder,
    scores: Vec<Score<F>>,
    without_bos: bool,
    without_eos: bool,
}

impl<F> std::fmt::Debug for Scorer<F> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Scorer").finish_non_exhaustive()
    }
}

impl<F: Float> Scorer<F> {
    /// A scorer of whole documents.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets whether strings start after BOS, and whether EOS is scored at their end.
    pub fn markers(&mut self, bos: bool, eos: bool) -> &mut Self {
        (self.without_bos, self.without_eos) = (!bos, !eos);
        self
    }

    /// The id and the score of each token of `text`.
    pub fn line<T: Word + ?Sized>(
        &mut self,
        model: &impl LanguageModel<T, F>,
        text: &str,
    ) -> Result<(&[Id], &[Score<F>])> {
        model.vocabulary().encode_line(text, &mut self.encoder)?;
        let ids = &self.encoder.ids[..self.encoder.ids.len() - usize::from(self.without_eos)];
        model.score_batch(&ids[usize::from(self.without_bos)..], &mut self.scores);
        Ok((&ids[1..], &self.scores[usize::from(!self.without_bos)..]))
    }

    /// The [total](Score::total) of each of `texts`, on this thread.
    pub fn totals<T: Word + ?Sized>(
        &mut self,
        model: &impl LanguageModel<T, F>,
        texts: &[impl AsRef<str>],
    ) -> Result<Vec<Option<f64>>> {
        let mut totals = Vec::with_capacity(texts.len());
        if self.without_bos {
            for text in texts {
                totals.push(Score::total(self.line(model, text.as_ref())?.1));
            }
            return Ok(totals);
        }
        let tokenizer = model.vocabulary().tokenizer();
        for texts in texts.chunks(256) {
            self.encoder.reset(tokenizer);
            texts.iter().try_for_each(|text| self.encoder.push_always(tokenizer, text.as_ref()))?;
            self.score_documents(model);
            let spans = self
                .encoder
                .documents
                .iter()
                .map(|d| d.ids.start..d.ids.end - usize::from(self.without_eos));
            totals.extend(spans.map(|span| Score::total(&self.scores[span])));
        }
        Ok(totals)
    }

    /// [`totals`](Self::totals) on all threads.
    pub fn par_totals<T: Word + ?Sized>(
        &self,
        model: &(impl LanguageModel<T, F> + Sync),
        texts: &[impl AsRef<str> + Sync],
    ) -> Result<Vec<Option<f64>>> {
        let mut all = Vec::with_capacity(texts.len());
        pipeline::each(
            "Scoring",
            &texts.chunks(512).collect::<Vec<_>>(),
            |texts, (scorer, totals): &mut (Self, Vec<_>)| {
                *totals =
                    scorer.markers(!self.without_bos, !self.without_eos).totals(model, texts)?;
                Ok(())
            },
            |_, (_, totals)| {
                all.append(totals);
                Ok(())
            },
        )?;
        Ok(all)
    }

    fn score_documents<T: Word + ?Sized>(&mut self, model: &impl LanguageModel<T, F>) {
        self.encoder.look_up(model.vocabulary(), model.vocabulary().unk());
        model.score_batch(&self.encoder.ids, &mut self.scores);
    }
}

/// One record of an input, scored. Its documents are the lines of its text that are not blank.
pub(crate) struct Scored<'a, F> {
    pub(crate) record: &'a Record<'a>,
    documents: Range<usize>,
    scorer: &'a Scorer<F>,
    unk: Id,
}

impl<F: Float> Scored<'_, F> {
    #[cfg(feature = "cli")]
    pub(crate) fn is_blank(&self) -> bool {
        self.documents.is_empty()
    }

    /// Adds the record's documents to `metrics`.
    #[inline]
    pub(crate) fn add_to(&self, metrics: &mut Metrics) {
        let Scorer { encoder, scores, .. } = self.scorer;
        for document in &encoder.documents[self.documents.clone()] {
            let tokens = document.ids.start + 1..document.ids.end;
            metrics.add_scored(&encoder.ids[tokens.clone()], &scores[tokens], self.unk);
            metrics.words += document.size.words + 1;
            metrics.bytes += document.size.bytes + 1;
        }
    }

    /// Each token as it was written, EOS included, with its score.
    #[cfg(feature = "cli")]
    pub(crate) fn tokens(&self) -> impl Iterator<Item = (&str, Score<F>)> {
        let Scorer { encoder, scores, .. } = self.scorer;
        encoder.documents[self.documents.clone()].iter().flat_map(|document| {
            let words = document.pieces.clone().map(|piece| encoder.pieces.text(piece));
            let end = crate::text::tokenizer::MARKERS[1];
            words.chain([end]).zip(scores[document.ids.start + 1..].iter().copied())
        })
    }
}

#[derive(Default)]
struct Job<F, O> {
    chunk: Chunk,
    scorer: Scorer<F>,
    output: O,
}

/// Scores `reader` in parallel. `visit` turns records into output, and `commit` gets that in
/// order and must empty it.
pub(crate) fn score_records<T: Word + ?Sized, F: Float, O: Default + Send>(
    model: &(impl LanguageModel<T, F> + Sync),
    mut reader: Reader,
    visit: impl Fn(Scored<'_, F>, &mut O) -> Result<()> + Sync,
    mut commit: impl FnMut(&mut O) -> Result<()> + Send,
) -> Result<()> {
    let (source, vocabulary) = (reader.source.clone(), model.vocabulary());
    pipeline::stream(
        |job: &mut Job<F, O>| reader.fill(&mut job.chunk),
        |Job { chunk, scorer, output }| {
            scorer.encoder.reset(vocabulary.tokenizer());
            let mut records = Vec::new();
            chunk.for_each_record(&source, |record| {
                let start = scorer.encoder.documents.len();
                scorer.encoder.push_lines(vocabulary.tokenizer(), &record.text)?;
                records.push((record, start..scorer.encoder.documents.len()));
                Ok(())
            })?;
            scorer.score_documents(model);
            records.into_iter().try_for_each(|(record, documents)| {
                visit(Scored { record: &record, documents, scorer, unk: vocabulary.unk() }, output)
            })
        },
        |job| commit(&mut job.output),
    )
}

impl Metrics {
    /// The metrics of a text, scored in parallel with the model's own tokenizer.
    pub fn of_text<T: Word + ?Sized, F: Float>(
        model: &(impl LanguageModel<T, F> + Sync),
        input: impl Into<Input>,
    ) -> Result<Self> {
        let mut metrics = Self::new();
        metrics.read(model, input)?;
        Ok(metrics)
    }

    /// Scores each line of a text that is not blank, in parallel, and adds it.
    pub fn read<T: Word + ?Sized, F: Float>(
        &mut self,
        model: &(impl LanguageModel<T, F> + Sync),
        input: impl Into<Input>,
    ) -> Result<()> {
        let empty = self.emptied();
        // Summing line by line keeps the result the same however the text was cut into chunks.
        let measure = |record: Scored<'_, F>, lines: &mut Vec<Self>| {
            record.add_to(lines.push_mut(empty));
            Ok(())
        };
        score_records(model, input.into().open_prose(Purpose::Scoring)?, measure, |lines| {
            lines.drain(..).for_each(|line| self.merge(&line));
            Ok(())
        })
    }
}

//! Scoring strings with a model's own tokenizer.

use std::ops::Range;

use super::measure::{Measure, ScoredDocument};
use crate::engine::runtime::{pipeline, workers};
use crate::engine::table::score::Score;
use crate::error::Result;
use crate::float::Float;
use crate::io::reader::CHUNK_BYTES;
use crate::model::LanguageModel;
use crate::text::passage::Passage;
use crate::vocabulary::encoder::{Encoder, LineEnds};
use crate::vocabulary::token::{BOS, EOS, Id, Word};

/// Scores strings with a model's own tokenizer, reusing its buffers.
///
/// For [`line`](Self::line) and the totals, each string is one document, even if it is blank. Its
/// tokens are those that training cuts from its lines.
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
    pub(super) encoder: Encoder,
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
        self.without_bos = !bos;
        self.without_eos = !eos;
        self
    }

    /// The id and the score of each token of `text`.
    ///
    /// # Errors
    /// If the tokenizer fails, or the model's [`check`](LanguageModel::check) does.
    pub fn line<T: Word + ?Sized>(
        &mut self,
        model: &impl LanguageModel<T, F>,
        text: &str,
    ) -> Result<(&[Id], &[Score<F>])> {
        model.vocabulary().encode_line(text, &mut self.encoder)?;
        let ids = &mut self.encoder.ids;
        match model.scores_eos() {
            true => ids.truncate(ids.len() - usize::from(self.without_eos)),
            false => ids.retain(|&id| id != EOS),
        }
        let first = usize::from(self.without_bos);
        model.score_batch(&ids[first..], &mut self.scores);
        check_if_undefined(model, &self.scores)?;
        if self.encoder.documents.len() > 1 {
            let mut scored = ids[first..].iter();
            self.scores.retain(|_| scored.next() != Some(&BOS));
            ids.retain(|&id| id != BOS);
            return Ok((ids, &self.scores));
        }
        Ok((&ids[1..], &self.scores[1 - first..]))
    }

    /// The [total](Score::total) of [`line`](Self::line), in little memory however long `text` is.
    ///
    /// # Errors
    /// As for [`line`](Self::line).
    pub fn total<T: Word + ?Sized>(
        &mut self,
        model: &impl LanguageModel<T, F>,
        text: &str,
    ) -> Result<Option<f64>> {
        if text.len() <= CHUNK_BYTES {
            return Ok(Score::total(self.line(model, text)?.1));
        }
        let mut parts = Vec::new();
        let mut last = Vec::new();
        let start = self.without_bos.then(|| model.no_context());
        self.for_each_document(model, text, LineEnds::Ignored, start, |document| {
            parts.push(total_as_score(&last));
            document.scores.clone_into(&mut last);
            Ok(())
        })?;
        let unwanted = usize::from(self.without_eos && model.scores_eos());
        parts.push(total_as_score(&last[..last.len() - unwanted]));
        Ok(Score::total(&parts))
    }

    /// The [`total`](Self::total) of each of `texts`, on this thread.
    ///
    /// # Errors
    /// As for [`line`](Self::line).
    pub fn totals<T: Word + ?Sized>(
        &mut self,
        model: &impl LanguageModel<T, F>,
        texts: &[impl AsRef<str>],
    ) -> Result<Vec<Option<f64>>> {
        let tokenizer = model.vocabulary().tokenizer();
        let mut totals = Vec::with_capacity(texts.len());
        let mut ends = Vec::new();
        for texts in texts.chunks(256) {
            let has_markers = !self.without_bos && model.scores_eos();
            if !has_markers || texts.iter().any(|text| text.as_ref().len() > CHUNK_BYTES) {
                for text in texts {
                    totals.push(self.total(model, text.as_ref())?);
                }
                continue;
            }
            self.encoder.reset(tokenizer);
            for text in texts {
                self.encoder.push(tokenizer, Passage::whole(text.as_ref()), LineEnds::Ignored)?;
                ends.extend(self.encoder.documents.last().map(|last| last.ids.end));
            }
            self.score_encoded(model);
            check_if_undefined(model, &self.scores)?;
            let mut start = 0;
            for end in ends.drain(..) {
                totals.push(Score::total(&self.scores[start..end - usize::from(self.without_eos)]));
                start = end;
            }
        }
        Ok(totals)
    }

    /// [`totals`](Self::totals) on all threads.
    ///
    /// # Errors
    /// As for [`line`](Self::line).
    pub fn par_totals<T: Word + ?Sized>(
        &self,
        model: &(impl LanguageModel<T, F> + Sync),
        texts: &[impl AsRef<str> + Sync],
    ) -> Result<Vec<Option<f64>>> {
        let totals = Self::in_parallel(texts, |scorer, texts| {
            scorer.markers(!self.without_bos, !self.without_eos).totals(model, texts)
        })?;
        model.check().map(|()| totals)
    }

    /// The perplexity to rank `text` by, as [`Filter`](crate::Filter) does: that of its lines that
    /// are not blank, with the model's [`unknown_penalty`](LanguageModel::unknown_penalty) for
    /// each unknown word. `None` if it is blank or undefined.
    ///
    /// # Errors
    /// As for [`line`](Self::line).
    pub fn perplexity<T: Word + ?Sized>(
        &mut self,
        model: &impl LanguageModel<T, F>,
        text: &str,
    ) -> Result<Option<f64>> {
        let mut measure = Measure::ranking(model.unknown_penalty());
        self.for_each_document(model, text, LineEnds::EndDocuments, None, |document| {
            measure.add(&document);
            Ok(())
        })?;
        Ok(measure.perplexity())
    }

    /// The [`perplexity`](Self::perplexity) of each of `texts`, on all threads.
    ///
    /// # Errors
    /// As for [`line`](Self::line).
    pub fn par_perplexities<T: Word + ?Sized>(
        model: &(impl LanguageModel<T, F> + Sync),
        texts: &[impl AsRef<str> + Sync],
    ) -> Result<Vec<Option<f64>>> {
        let perplexities = Self::in_parallel(texts, |scorer, texts| {
            texts.iter().map(|text| scorer.perplexity(model, text.as_ref())).collect()
        })?;
        model.check().map(|()| perplexities)
    }

    /// Has `score` give a figure for each of `texts`, in groups of about a chunk of text.
    fn in_parallel<S: AsRef<str> + Sync>(
        texts: &[S],
        score: impl Fn(&mut Self, &[S]) -> Result<Vec<Option<f64>>> + Sync,
    ) -> Result<Vec<Option<f64>>> {
        let mut bytes = 0;
        let groups = texts.split_inclusive(|text| {
            bytes += text.as_ref().len() + 1;
            let is_full = bytes >= CHUNK_BYTES / 2;
            bytes = if is_full { 0 } else { bytes };
            is_full
        });
        let mut all = Vec::with_capacity(texts.len());
        pipeline::each(
            "Scoring",
            &Vec::from_iter(groups),
            |texts, (scorer, figures): &mut (Self, Vec<_>)| {
                *figures = score(scorer, texts)?;
                Ok(())
            },
            |_, (_, figures)| {
                all.append(figures);
                Ok(())
            },
        )?;
        Ok(all)
    }

    /// Scores all that is in the encoder.
    pub(super) fn score_encoded<T: Word + ?Sized>(&mut self, model: &impl LanguageModel<T, F>) {
        model.vocabulary().look_up_all(&mut self.encoder, model.vocabulary().unk());
        model.score_batch(&self.encoder.ids, &mut self.scores);
    }

    /// Some of the documents that were last scored.
    #[inline]
    pub(super) fn documents<T: Word + ?Sized>(
        &self,
        model: &impl LanguageModel<T, F>,
        range: Range<usize>,
    ) -> impl Iterator<Item = ScoredDocument<'_, F>> {
        let unk = model.vocabulary().unk();
        let scores_eos = model.scores_eos();
        self.encoder.documents[range].iter().map(move |document| {
            let len = if scores_eos { document.ids.len() } else { document.pieces.len() };
            ScoredDocument {
                ids: &self.encoder.ids[document.ids.start..][..len],
                scores: &self.scores[document.ids.start..][..len],
                pieces: &self.encoder.pieces,
                document,
                unk,
            }
        })
    }

    /// Scores `text` passage by passage, so that a long document is visited in parts. If `state`
    /// is given, the first document starts from it rather than after BOS.
    pub(super) fn for_each_document<T: Word + ?Sized, M: LanguageModel<T, F>>(
        &mut self,
        model: &M,
        text: &str,
        line_ends: LineEnds,
        mut state: Option<M::State>,
        mut visit: impl FnMut(ScoredDocument<'_, F>) -> Result<()>,
    ) -> Result<()> {
        let vocabulary = model.vocabulary();
        let reach = model.max_context().unwrap_or(usize::MAX);
        for passage in vocabulary.tokenizer().passages(text) {
            workers::checkpoint()?;
            self.encoder.reset(vocabulary.tokenizer());
            self.encoder.push(vocabulary.tokenizer(), passage, line_ends)?;
            self.score_encoded(model);
            let Encoder { ids, documents, .. } = &self.encoder;
            // The batch scored the first tokens without what came before the passage.
            if let Some((state, first)) = state.as_mut().zip(documents.first()) {
                for at in first.ids.clone().take(reach) {
                    (self.scores[at], *state) = model.step(state, ids[at]);
                }
            }
            let stepped_to_end =
                state.is_some() && matches!(&documents[..], [only] if only.ids.len() <= reach);
            if passage.ends_mid_line && !stepped_to_end {
                state = Some(model.state_after(&ids[ids.len().saturating_sub(reach)..]));
            }
            check_if_undefined(model, &self.scores)?;
            self.documents(model, 0..documents.len()).try_for_each(&mut visit)?;
        }
        Ok(())
    }
}

/// A model whose file has changed makes its scores undefined. Asking why takes a system call, so
/// it is left until then.
#[inline]
fn check_if_undefined<T: Word + ?Sized, F: Float>(
    model: &impl LanguageModel<T, F>,
    scores: &[Score<F>],
) -> Result<()> {
    if scores.last().is_some_and(|last| last.ln_prob().is_none()) { model.check() } else { Ok(()) }
}

fn total_as_score<F: Float>(scores: &[Score<F>]) -> Score<f64> {
    Score::total(scores).map_or(Score::undefined(), |total| Score::new(total, 0))
}

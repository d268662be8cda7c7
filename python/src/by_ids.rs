//! Querying a model by token ids.

use std::ops::ControlFlow;

use pyo3::prelude::*;
use pyo3::types::PyByteArray;
use rayon::prelude::*;
use tallygram::{
    BOS, EOS, Error, Id, LanguageModel, Model, Result, Sampler, Score, State, TokenIds, workers,
};

use crate::error::OrRaise;
use crate::ids::Ids;
use crate::precision::Precision;
use crate::scoring::{self, Markers, TokenScore};

/// Below this many probabilities, starting threads costs more than it saves.
const JOB_CELLS: usize = 1 << 21;

pub(crate) struct ByIds<'a, F: Precision> {
    pub(crate) model: &'a Model<str, F>,
    pub(crate) ids: &'a TokenIds,
}

impl<F: Precision> ByIds<'_, F> {
    /// The model's own id and the score of each token, and of EOS unless a separator is last.
    fn scored(
        &self,
        document: &[u32],
        Markers { bos, eos }: Markers,
    ) -> Result<Vec<(Id, Score<F>)>> {
        let mut own = Vec::from_iter(bos.then_some(BOS));
        self.ids.encode(document, &mut own);
        let has_ended = own.ends_with(&[EOS, BOS]);
        own.extend((eos && self.model.scores_eos() && !has_ended).then_some(EOS));
        let mut scores = Vec::new();
        self.model.score_batch(&own, &mut scores);
        if scores.last().is_some_and(|last| last.ln_prob().is_none()) {
            self.model.check()?;
        }
        Ok(own.into_iter().zip(scores).filter(|&(id, _)| id != BOS).collect())
    }

    pub(crate) fn token_scores(
        &self,
        document: &[u32],
        markers: Markers,
    ) -> Result<Vec<TokenScore>> {
        let unk = self.model.vocabulary().unk();
        let scored = self.scored(document, markers)?.into_iter();
        Ok(scored.map(|(id, score)| scoring::token_score(score, id == unk)).collect())
    }

    pub(crate) fn total(&self, document: &[u32], markers: Markers) -> Result<f64> {
        Ok(self.token_scores(document, markers)?.iter().map(|token| token.0).sum())
    }

    /// As for text, an unknown token is no likelier than the rarest known one.
    pub(crate) fn perplexity(&self, document: &[u32]) -> Result<f64> {
        let tokens =
            self.token_scores(document, Markers { bos: true, eos: !document.is_empty() })?;
        let penalty = scoring::log10(Some(self.model.unknown_penalty()));
        let each = tokens
            .iter()
            .map(|&(score, _, is_unknown)| if is_unknown { score + penalty } else { score });
        Ok(10f64.powf(-each.sum::<f64>() / tokens.len() as f64))
    }

    /// The state after `context`, of which only the end is read. With `bos` it begins a document.
    pub(crate) fn state(&self, context: &Bound<'_, PyAny>, bos: bool) -> PyResult<State> {
        let mut own = Vec::from_iter(bos.then_some(BOS));
        if let Ok(text) = context.extract::<&str>() {
            let vocabulary = self.model.vocabulary();
            own =
                if bos { vocabulary.encode_prefix(text) } else { vocabulary.encode_fragment(text) }
                    .or_raise()?;
        } else {
            let context = Ids::expect(context)?;
            let order = self.model.order();
            self.ids.encode(
                &context.part(context.len()?.saturating_sub(order), order)?.read()?,
                &mut own,
            );
        }
        Ok(if bos { self.model.state_after(&own) } else { self.model.state_within(&own) })
    }

    pub(crate) fn predict(&self, state: &State, k: usize) -> Result<Vec<(u32, f64)>> {
        let best = self.model.top_k_where(state, k, &|id| self.ids.token_id(id).is_some());
        self.model.check()?;
        let best = best.ok_or(Error::Undefined)?.into_iter();
        Ok(best
            .filter_map(|next| Some((self.ids.token_id(next.id)?, next.prob().as_f64())))
            .collect())
    }

    /// `prompt` and what is drawn after it. The sampler must exclude UNK.
    pub(crate) fn sample(
        &self,
        sampler: &mut Sampler<'_, str, F, Model<str, F>>,
        prompt: &[u32],
    ) -> Result<Vec<u32>> {
        let mut own = vec![BOS];
        self.ids.encode(prompt, &mut own);
        let drawn = sampler.ids(&self.model.state_after(&own))?;
        Ok(prompt
            .iter()
            .copied()
            .chain(drawn.into_iter().filter_map(|id| self.ids.token_id(id)))
            .collect())
    }

    /// A NumPy array of the distribution after each of `states`, back to back, and the size of each.
    pub(crate) fn distributions<'py>(
        &self,
        py: Python<'py>,
        states: &[State],
        size: Option<usize>,
        threads: Option<usize>,
    ) -> PyResult<(Bound<'py, PyAny>, usize)> {
        let size = size.unwrap_or(self.ids.len());
        self.ids.check_len(size).or_raise()?;
        let numpy = py.import("numpy")?;
        let fill = |(probs, state): (&mut [f32], &State)| self.ids.fill(self.model, state, probs);
        let bytes = PyByteArray::new_with(py, states.len() * size * size_of::<f32>(), |bytes| {
            if bytes.is_empty() {
                return Ok(());
            }
            let probs: &mut [f32] = bytemuck::cast_slice_mut(bytes);
            if probs.len() < JOB_CELLS {
                return probs.chunks_mut(size).zip(states).try_for_each(fill).or_raise();
            }
            let mut rows = || {
                probs
                    .par_chunks_mut(size)
                    .zip(states)
                    .try_for_each(|row| workers::checkpoint().and_then(|()| fill(row)))
            };
            let mut signal = Ok(());
            let watch = |_| {
                signal = Python::attach(|py| py.check_signals());
                if signal.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            };
            let filled = py.detach(|| workers::run(threads, &mut rows, watch));
            signal.and_then(|()| filled.or_raise())
        })?;
        Ok((numpy.call_method1("frombuffer", (bytes, "float32"))?, size))
    }
}

//! The trait for language models, and the model that smoothers produce.

pub(crate) mod any;
pub(crate) mod backoff;
pub(crate) mod entries;
pub(crate) mod mixture;
mod pointers;
pub(crate) mod rows;
pub(crate) mod stored;
pub(crate) mod token_ids;
pub(crate) mod unknown;
mod unpack;
pub(crate) mod without_markers;

use ndarray::Array1;

use self::rows::BackoffRows;
use crate::engine::table::score::{Prediction, Score, keep_best};
use crate::error::Result;
use crate::float::Float;
use crate::vocabulary::Vocabulary;
use crate::vocabulary::token::{AsToken, BOS, EOS, Id, Spell, Token, Word};

/// Anything that gives the probability of a token after the tokens before it.
///
/// Three methods are required, and [`Metrics`](crate::Metrics), [`Sampler`](crate::Sampler),
/// [`Mixture`](crate::Mixture) and [`laws`](crate::laws) then work. The rest are built on
/// [`step`](Self::step), and may be overridden by faster ways to the same answers.
///
/// ```
/// use tallygram::{Counter, EOS, LanguageModel, Mle, Model, SparseCounter};
///
/// let mut counter = SparseCounter::<str>::new(2)?;
/// counter.add_text("rain falls\nrain stops")?;
/// let model: Model = counter.finish()?.estimate(&Mle)?;
/// let mut state = model.start();
/// let mut prob = 1.0;
/// for id in [model.vocabulary().id("rain"), model.vocabulary().id("stops"), EOS] {
///     let (score, next) = model.step(&state, id);
///     prob *= score.prob().unwrap();
///     state = next;
/// }
/// assert!((prob - 0.5).abs() < 1e-6);
/// # Ok::<(), tallygram::Error>(())
/// ```
pub trait LanguageModel<T: Token + ?Sized = str, F: Float = f32> {
    /// What the model remembers of the tokens so far.
    type State: Clone;

    /// The tokens and their ids.
    fn vocabulary(&self) -> &Vocabulary<T>;

    /// The state at the start of a document, after BOS.
    fn start(&self) -> Self::State;

    /// The score of `id` after `state`, and the state that follows. An id outside the vocabulary
    /// must get probability zero.
    fn step(&self, state: &Self::State, id: Id) -> (Score<F>, Self::State);

    /// The state for a fragment whose beginning is unknown. By default, [`start`](Self::start).
    fn no_context(&self) -> Self::State {
        self.start()
    }

    /// Replaces `results` by the result of each of `steps`, as for the hypotheses of a beam.
    fn step_many(&self, steps: &[(Self::State, Id)], results: &mut Vec<(Score<F>, Self::State)>) {
        results.clear();
        results.extend(steps.iter().map(|(state, id)| self.step(state, *id)));
    }

    /// Replaces `scores` by the score of each of `ids`: the quickest way to score.
    ///
    /// `ids` holds any number of documents back to back. Each BOS starts one, and has
    /// probability 1. Ids before the first BOS begin with [`no_context`](Self::no_context).
    fn score_batch(&self, ids: &[Id], scores: &mut Vec<Score<F>>) {
        let mut state = self.no_context();
        scores.clear();
        scores.extend(ids.iter().map(|&id| {
            let score;
            (score, state) =
                if id == BOS { (Score::default(), self.start()) } else { self.step(&state, id) };
            score
        }));
    }

    /// The state after `ids`, which are read as [`score_batch`](Self::score_batch) reads them.
    fn state_after(&self, ids: &[Id]) -> Self::State {
        let step = |state, &id| if id == BOS { self.start() } else { self.step(&state, id).1 };
        ids.iter().fold(self.no_context(), step)
    }

    /// The state after `ids` that may lie anywhere in a document.
    fn state_within(&self, ids: &[Id]) -> Self::State {
        // Without markers, the start of a document is the lack of a context.
        match self.vocabulary().has_markers() {
            true => self.state_after(ids),
            false => self.state_after(&[&[BOS], ids].concat()),
        }
    }

    /// The state in a document that begins with `tokens`.
    fn after<Via>(&self, tokens: impl IntoIterator<Item: AsToken<T, Via>>) -> Self::State
    where
        Self: Sized,
    {
        self.state_after(&[vec![BOS], self.vocabulary().query_ids(tokens)].concat())
    }

    /// P(`token` | `context`) for a context anywhere in a document, or `None` if the context has
    /// no distribution.
    ///
    /// Here, in [`after`](Self::after) and in [`ln_prob`](Self::ln_prob), strings are read as
    /// [`Vocabulary::word_id`] reads them: `"</s>"` is EOS, and a lower-casing model lower-cases.
    fn prob<Via, TokenVia>(
        &self,
        context: impl IntoIterator<Item: AsToken<T, Via>>,
        token: impl AsToken<T, TokenVia>,
    ) -> Option<F>
    where
        Self: Sized,
    {
        let state = self.state_within(&self.vocabulary().query_ids(context));
        self.step(&state, self.vocabulary().query_id(token.as_token())).0.prob()
    }

    /// The natural log of the probability of a whole document, with any EOS. See [`Score::total`].
    fn ln_prob<Via>(&self, document: impl IntoIterator<Item: AsToken<T, Via>>) -> Option<f64>
    where
        Self: Sized,
    {
        let mut scores = Vec::new();
        self.score_batch(
            &scored_ids(self, self.vocabulary().query_document(document)),
            &mut scores,
        );
        Score::total(&scores)
    }

    /// The probability of every id after `state`, or `None` if the context has no distribution.
    fn distribution(&self, state: &Self::State) -> Option<Array1<F>> {
        let mut probs = Array1::zeros(self.vocabulary().len());
        for id in self.vocabulary().outcomes() {
            probs[id as usize] = self.step(state, id).0.prob()?;
        }
        Some(probs)
    }

    /// The `k` likeliest outcomes that pass `wanted`, best first and ties in id order. Outcomes
    /// of probability zero are left out. `None` if the context has no distribution.
    fn top_k_where(
        &self,
        state: &Self::State,
        k: usize,
        wanted: &dyn Fn(Id) -> bool,
    ) -> Option<Vec<Prediction<F>>> {
        best_of(self, state, k, self.vocabulary().outcomes().filter(|&id| wanted(id)))
    }

    /// [`top_k_where`](Self::top_k_where) among all outcomes.
    fn top_k(&self, state: &Self::State, k: usize) -> Option<Vec<Prediction<F>>> {
        self.top_k_where(state, k, &|_| true)
    }

    /// Every outcome that shares the highest probability, in id order.
    fn most_likely(&self, state: &Self::State) -> Option<Vec<Id>> {
        let mut k = 2;
        loop {
            let best = self.top_k(state, k)?;
            let tied = best.iter().take_while(|next| next.ln_prob == best[0].ln_prob);
            let ids: Vec<Id> = tied.map(|prediction| prediction.id).collect();
            if ids.len() < k {
                return Some(ids);
            }
            k *= 8;
        }
    }

    /// The `k` likeliest tokens whose spelling starts with `typed`.
    fn complete(&self, state: &Self::State, typed: &str, k: usize) -> Option<Vec<Prediction<F>>>
    where
        T: Spell,
    {
        let vocabulary = self.vocabulary();
        let normalised = vocabulary.tokenizer().normalize(typed);
        let typed = if vocabulary.starting_with(typed).is_empty() { &normalised } else { typed };
        let candidates = vocabulary.starting_with(typed);
        // Few candidates are quicker to score, and many are soon met in rank order.
        if candidates.len().saturating_pow(2) < vocabulary.len().saturating_mul(k) {
            return best_of(self, state, k, candidates.iter().copied());
        }
        self.top_k_where(state, k, &|id| {
            vocabulary.token(id).is_some_and(|t| t.spell().starts_with(typed))
        })
    }

    /// [`complete`](Self::complete) for the start of a line whose last token is partly typed. If
    /// the line ends in white space, nothing of that token is typed yet.
    ///
    /// # Errors
    /// As for [`Tokenizer::tokenize`](crate::Tokenizer::tokenize).
    fn complete_text(&self, prefix: &str, k: usize) -> Result<Option<Vec<Prediction<F>>>>
    where
        T: Word,
    {
        let (tokens, ids) = self.vocabulary().cut_prefix(prefix)?;
        let (finished, typed) = self.vocabulary().tokenizer().unfinished(prefix, &tokens)?;
        Ok(self.complete(&self.state_after(&ids[..=finished]), &typed, k))
    }

    /// The distribution after `state` in back-off form, if it has one. A
    /// [`Sampler`](crate::Sampler) then draws without visiting every outcome. By default, none.
    fn backoff_rows(&self, _state: &Self::State) -> Option<Box<dyn BackoffRows<F> + '_>> {
        None
    }

    /// Whether the end of a text is scored, as EOS. By default, if the vocabulary
    /// [has markers](Vocabulary::has_markers).
    fn scores_eos(&self) -> bool {
        self.vocabulary().has_markers()
    }

    /// The most tokens of context that a score can depend on, if there is such a limit. A very
    /// long line is then scored in batches; without one, it is scored step by step. A limit that
    /// is too low makes some scores of such lines wrong.
    fn max_context(&self) -> Option<usize> {
        None
    }

    /// What to add to the log probability of each unknown word when texts are ranked: zero or less.
    ///
    /// UNK can stand for a whole class of words, and one word of it must not be likelier than the
    /// rarest that is known. So this is ln P(rarest known token) − ln P(UNK) without context, if
    /// that is below zero. A model that has no unigram probabilities, as under MLE and add-α,
    /// gets −ln V. The default visits every outcome on each call.
    fn unknown_penalty(&self) -> f64 {
        unknown::penalty(self)
    }

    /// Fails if the scores given so far cannot be trusted, as when a mapped file was overwritten.
    /// Whatever scores text calls this before it reports.
    ///
    /// # Errors
    /// One that names the cause. By default, none.
    fn check(&self) -> Result<()> {
        Ok(())
    }
}

/// Documents back to back, without each EOS unless `model` scores it.
pub(crate) fn scored_ids<T: Token + ?Sized, F: Float>(
    model: &impl LanguageModel<T, F>,
    mut ids: Vec<Id>,
) -> Vec<Id> {
    if !model.scores_eos() {
        ids.retain(|&id| id != EOS);
    }
    ids
}

fn best_of<T: Token + ?Sized, F: Float, M: LanguageModel<T, F> + ?Sized>(
    model: &M,
    state: &M::State,
    k: usize,
    ids: impl Iterator<Item = Id>,
) -> Option<Vec<Prediction<F>>> {
    let predict = |id| Some(Prediction { id, ln_prob: model.step(state, id).0.ln_prob()? });
    predict(EOS)?;
    let mut all: Vec<_> = ids.map(predict).collect::<Option<_>>()?;
    all.retain(|prediction| prediction.ln_prob > F::neg_infinity());
    keep_best(&mut all, k);
    Some(all)
}

//! Scoring texts as fragments.

use super::LanguageModel;
use super::rows::BackoffRows;
use crate::engine::table::score::Score;
use crate::error::Result;
use crate::float::Float;
use crate::vocabulary::Vocabulary;
use crate::vocabulary::token::{BOS, Id, Token};

/// A model that scores each text as a fragment: its first token has no context, and its end is
/// not scored. A model that was trained [without markers](crate::Counts::without_markers) does so
/// by itself.
///
/// ```
/// use tallygram::{Input, KneserNey, Metrics, Model, WithoutMarkers};
///
/// let model = Model::train("examples/sample.txt", 3, &KneserNey::new())?;
/// let metrics = Metrics::of_text(&WithoutMarkers(&model), Input::from_text("is late"))?;
/// assert_eq!(metrics.tokens(), 2);
/// # Ok::<(), tallygram::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct WithoutMarkers<M>(pub M);

impl<T: Token + ?Sized, F: Float, M: LanguageModel<T, F>> LanguageModel<T, F>
    for WithoutMarkers<M>
{
    type State = M::State;

    fn vocabulary(&self) -> &Vocabulary<T> {
        self.0.vocabulary()
    }

    fn start(&self) -> M::State {
        if self.vocabulary().has_markers() { self.0.no_context() } else { self.0.start() }
    }

    fn step(&self, state: &M::State, id: Id) -> (Score<F>, M::State) {
        self.0.step(state, id)
    }

    fn no_context(&self) -> M::State {
        self.0.no_context()
    }

    /// Scores the batch as it is, and then again the tokens whose context reaches back to BOS.
    fn score_batch(&self, ids: &[Id], scores: &mut Vec<Score<F>>) {
        self.0.score_batch(ids, scores);
        let reach = self.max_context().unwrap_or(usize::MAX);
        for bos in (0..ids.len()).filter(|&at| ids[at] == BOS) {
            let mut state = self.start();
            for at in (bos + 1..ids.len()).take(reach).take_while(|&at| ids[at] != BOS) {
                (scores[at], state) = self.step(&state, ids[at]);
            }
        }
    }

    fn backoff_rows(&self, state: &M::State) -> Option<Box<dyn BackoffRows<F> + '_>> {
        self.0.backoff_rows(state)
    }

    fn scores_eos(&self) -> bool {
        false
    }

    fn max_context(&self) -> Option<usize> {
        self.0.max_context()
    }

    fn unknown_penalty(&self) -> f64 {
        self.0.unknown_penalty()
    }

    fn check(&self) -> Result<()> {
        self.0.check()
    }
}

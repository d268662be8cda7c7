//! A pointer to a model is a model.

use std::rc::Rc;
use std::sync::Arc;

use ndarray::Array1;

use super::LanguageModel;
use super::rows::BackoffRows;
use crate::engine::table::score::{Prediction, Score};
use crate::error::Result;
use crate::float::Float;
use crate::vocabulary::Vocabulary;
use crate::vocabulary::token::{Id, Spell, Token, Word};

/// Defines each method as a call of the same one on `**self`.
macro_rules! forward {
    ($(fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty $(where T: $bound:path)?;)+) => {$(
        #[inline]
        fn $name(&self, $($argument: $type),*) -> $result $(where T: $bound)? {
            (**self).$name($($argument),*)
        }
    )+};
}

macro_rules! model_behind {
    ($($pointer:ty),+) => {$(
        impl<T: Token + ?Sized, F: Float, M: LanguageModel<T, F> + ?Sized> LanguageModel<T, F>
            for $pointer
        {
            type State = M::State;

            forward! {
                fn vocabulary() -> &Vocabulary<T>;
                fn start() -> M::State;
                fn step(state: &M::State, id: Id) -> (Score<F>, M::State);
                fn no_context() -> M::State;
                fn step_many(steps: &[(M::State, Id)], results: &mut Vec<(Score<F>, M::State)>) -> ();
                fn score_batch(ids: &[Id], scores: &mut Vec<Score<F>>) -> ();
                fn state_after(ids: &[Id]) -> M::State;
                fn distribution(state: &M::State) -> Option<Array1<F>>;
                fn top_k_where(state: &M::State, k: usize, wanted: &dyn Fn(Id) -> bool)
                    -> Option<Vec<Prediction<F>>>;
                fn top_k(state: &M::State, k: usize) -> Option<Vec<Prediction<F>>>;
                fn most_likely(state: &M::State) -> Option<Vec<Id>>;
                fn complete(state: &M::State, typed: &str, k: usize)
                    -> Option<Vec<Prediction<F>>> where T: Spell;
                fn complete_text(prefix: &str, k: usize)
                    -> Result<Option<Vec<Prediction<F>>>> where T: Word;
                fn backoff_rows(state: &M::State) -> Option<Box<dyn BackoffRows<F> + '_>>;
                fn scores_eos() -> bool;
                fn max_context() -> Option<usize>;
                fn unknown_penalty() -> f64;
                fn check() -> Result<()>;
            }
        }
    )+};
}

model_behind!(&M, Box<M>, Rc<M>, Arc<M>);

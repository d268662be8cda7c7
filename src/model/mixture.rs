//! The exact mixture of any language models.

use std::any::Any;
use std::marker::PhantomData;
use std::sync::{Arc, OnceLock};

use crate::engine::table::score::Score;
use crate::error::{Error, Result};
use crate::float::Float;
use crate::model::{LanguageModel, unknown};
use crate::vocabulary::Vocabulary;
use crate::vocabulary::token::{BOS, Id, Token};

/// A weighted sum of models of any kinds, orders and vocabularies: P(w | h) = Σ λᵢ·Pᵢ(w | h).
///
/// Its vocabulary is the union of theirs. A word that a component does not know has probability
/// zero there, and is UNK in its context; UNK itself has each component's UNK probability. So the
/// sum is one. Where a component has no distribution, the others share its weight.
///
/// ```
/// use tallygram::{Counter, LanguageModel, Mixture, Mle, Model, SparseCounter};
///
/// let train = |text| -> tallygram::Result<Model<str, f64>> {
///     let mut counter = SparseCounter::new(1)?;
///     counter.add_text(text)?;
///     counter.finish()?.estimate(&Mle)
/// };
/// let rain = train("rain")?;
/// let sun = train("sun")?;
/// let mixture = Mixture::of(&rain).and(&sun)?.with_weights([0.8, 0.2])?;
/// assert!((mixture.prob([""; 0], "rain").unwrap() - 0.8 * 0.5).abs() < 1e-12);
/// # Ok::<(), tallygram::Error>(())
/// ```
pub struct Mixture<'a, T: Token + ?Sized = str, F: Float = f32> {
    vocabulary: Vocabulary<T>,
    components: Vec<Box<dyn Component<T, F> + 'a>>,
    /// For each component, its id for each id of the mixture, if it has one.
    ids: Vec<Vec<Option<Id>>>,
    weights: Vec<f64>,
    unknown_penalty: OnceLock<f64>,
}

type AnyState = Arc<dyn Any + Send + Sync>;

/// The states of the components of a [`Mixture`].
#[derive(Clone, Debug)]
pub struct MixtureState(Vec<AnyState>);

/// A [`LanguageModel`] whose type of state is hidden.
trait Component<T: Token + ?Sized, F>: Send + Sync {
    fn vocabulary(&self) -> &Vocabulary<T>;
    fn max_context(&self) -> Option<usize>;
    fn check(&self) -> Result<()>;
    fn first_state(&self, after_bos: bool) -> AnyState;
    fn step(&self, state: &AnyState, id: Id) -> (Score<F>, AnyState);
    fn score_batch(&self, ids: &[Id], scores: &mut Vec<Score<F>>);
}

struct Erased<'a, M, F>(&'a M, PhantomData<F>);

impl<T: Token + ?Sized, F: Float, M> Component<T, F> for Erased<'_, M, F>
where
    M: LanguageModel<T, F, State: Send + Sync + 'static> + Sync,
{
    fn vocabulary(&self) -> &Vocabulary<T> {
        self.0.vocabulary()
    }

    fn max_context(&self) -> Option<usize> {
        self.0.max_context()
    }

    fn check(&self) -> Result<()> {
        self.0.check()
    }

    fn first_state(&self, after_bos: bool) -> AnyState {
        Arc::new(if after_bos { self.0.start() } else { self.0.no_context() })
    }

    fn step(&self, state: &AnyState, id: Id) -> (Score<F>, AnyState) {
        let Some(own) = state.downcast_ref() else {
            return (Score::undefined(), Arc::clone(state));
        };
        let (score, next) = self.0.step(own, id);
        (score, Arc::new(next))
    }

    fn score_batch(&self, ids: &[Id], scores: &mut Vec<Score<F>>) {
        self.0.score_batch(ids, scores);
    }
}

/// Checks mixture weights, and scales away their rounding.
pub(crate) fn checked_weights(weights: &[f64], components: usize) -> Result<Vec<f64>> {
    let sum: f64 = weights.iter().sum();
    let problem = if weights.len() != components {
        format!("{} given for {components} models; give one for each", weights.len())
    } else if !weights.iter().all(|&weight| weight >= 0.0) || (sum - 1.0).abs() > 1.0001e-3 {
        format!("{weights:?} sum to {sum}; use numbers from 0 that sum to one")
    } else {
        return Ok(weights.iter().map(|weight| weight / sum).collect());
    };
    Err(Error::parameter("weights", problem))
}

impl<'a, T: Token + ?Sized, F: Float> Mixture<'a, T, F> {
    /// A mixture of one model, to add others to.
    pub fn of(model: &'a (impl LanguageModel<T, F, State: Send + Sync + 'static> + Sync)) -> Self {
        let vocabulary = model.vocabulary().clone();
        let ids = vec![(0..vocabulary.len() as Id).map(Some).collect()];
        Self {
            vocabulary,
            components: vec![Box::new(Erased(model, PhantomData))],
            ids,
            weights: vec![1.0],
            unknown_penalty: OnceLock::new(),
        }
    }

    /// Adds a model, which must have the same tokenizer, and makes all weights equal.
    ///
    /// # Errors
    /// If its tokenizer differs from the others'.
    pub fn and(
        self,
        model: &'a (impl LanguageModel<T, F, State: Send + Sync + 'static> + Sync),
    ) -> Result<Self> {
        let mut components = self.components;
        components.push(Box::new(Erased(model, PhantomData)));
        let (vocabulary, ids) = Vocabulary::union(&Vec::from_iter(
            components.iter().map(|component| component.vocabulary()),
        ))?;
        let invert = |ids: Vec<Id>| {
            let mut own = vec![None; vocabulary.len()];
            ids.into_iter().zip(0..).for_each(|(id, old)| own[id as usize] = Some(old));
            own
        };
        let ids = ids.into_iter().map(invert).collect();
        let weights = vec![1.0 / components.len() as f64; components.len()];
        Ok(Self { vocabulary, components, ids, weights, unknown_penalty: OnceLock::new() })
    }

    /// Sets a weight for each component. They must sum to one, within 0.001.
    ///
    /// # Errors
    /// Unless there is one for each component, none is negative, and they sum to one.
    pub fn with_weights(self, weights: impl AsRef<[f64]>) -> Result<Self> {
        let weights = checked_weights(weights.as_ref(), self.components.len())?;
        Ok(Self { weights, unknown_penalty: OnceLock::new(), ..self })
    }

    /// Fits the weights by EM on `held_out`: documents as ids of this mixture's vocabulary, back
    /// to back with their markers. No weight falls below about 1e-6, so no word is lost.
    ///
    /// Unknown tokens are passed over, or a component would gain weight by knowing few words.
    ///
    /// # Errors
    /// If `held_out` has no known token, or a component fails its [`check`](LanguageModel::check).
    pub fn tune(mut self, held_out: &[Id]) -> Result<Self> {
        let scores = self.score_components(held_out);
        let components = self.components.len();
        let mut probs = Vec::new();
        for at in
            (0..held_out.len()).filter(|&at| ![BOS, self.vocabulary.unk()].contains(&held_out[at]))
        {
            let ln_probs = scores
                .iter()
                .map(|component| component[at].ln_prob().map_or(f64::NEG_INFINITY, F::as_f64));
            let peak = ln_probs.clone().fold(f64::NEG_INFINITY, f64::max);
            probs.extend(
                ln_probs.filter(|_| peak.is_finite()).map(|ln_prob| libm::exp(ln_prob - peak)),
            );
        }
        if probs.is_empty() {
            return Err(Error::empty_held_out());
        }
        self.weights.fill(1.0 / components as f64);
        for _ in 0..1000 {
            crate::engine::runtime::workers::checkpoint()?;
            let mut shares = vec![0.0; components];
            for token in probs.chunks(components) {
                let scale = 1.0
                    / token.iter().zip(&self.weights).map(|(p, weight)| p * weight).sum::<f64>();
                shares.iter_mut().zip(token).for_each(|(share, prob)| *share += prob * scale);
            }
            let tokens = (probs.len() / components) as f64;
            let next: Vec<f64> =
                shares.iter().zip(&self.weights).map(|(s, w)| (s * w / tokens).max(1e-6)).collect();
            let settled = next.iter().zip(&self.weights).all(|(new, old)| (new - old).abs() < 1e-6);
            self.weights = checked_weights(&next, components)?;
            if settled {
                break;
            }
        }
        self.check()?;
        Ok(Self { unknown_penalty: OnceLock::new(), ..self })
    }

    /// The weight of each component.
    pub fn weights(&self) -> &[f64] {
        &self.weights
    }

    /// A component's id for `id`, and whether that is the same outcome rather than a stand-in.
    fn translate(&self, component: usize, id: Id) -> (Id, bool) {
        let own = self.ids[component].get(id as usize).copied().flatten();
        (own.unwrap_or_else(|| self.components[component].vocabulary().unk()), own.is_some())
    }

    fn score_components(&self, ids: &[Id]) -> Vec<Vec<Score<F>>> {
        let score = |component: usize| {
            let (own, known): (Vec<Id>, Vec<bool>) =
                ids.iter().map(|&id| self.translate(component, id)).unzip();
            let mut scores = Vec::new();
            self.components[component].score_batch(&own, &mut scores);
            scores
                .iter_mut()
                .zip(known)
                .for_each(|(score, known)| *score = if_known(*score, known));
            scores
        };
        (0..self.components.len()).map(score).collect()
    }

    fn combine(&self, scores: impl Iterator<Item = Score<F>> + Clone) -> Score<F> {
        let defined = scores.zip(&self.weights).filter(|(_, weight)| **weight > 0.0);
        let defined = defined.filter_map(|(score, &weight)| {
            Some((score.ln_prob()?.as_f64(), score.order(), weight))
        });
        let peak = defined.clone().map(|(ln_prob, ..)| ln_prob).fold(f64::MIN, f64::max);
        let mut sum = 0.0;
        let mut weights = 0.0;
        let mut longest = 0;
        for (ln_prob, order, weight) in defined {
            sum += if ln_prob == peak { weight } else { weight * libm::exp(ln_prob - peak) };
            weights += weight;
            longest = longest.max(order);
        }
        if weights > 0.0 {
            Score::new(F::of(peak + libm::log(sum / weights)), longest)
        } else {
            Score::undefined()
        }
    }
}

fn if_known<F: Float>(score: Score<F>, known: bool) -> Score<F> {
    if known || score.ln_prob().is_none() { score } else { Score::impossible() }
}

impl<T: Token + ?Sized, F: Float> LanguageModel<T, F> for Mixture<'_, T, F> {
    type State = MixtureState;

    fn vocabulary(&self) -> &Vocabulary<T> {
        &self.vocabulary
    }

    fn start(&self) -> MixtureState {
        MixtureState(self.components.iter().map(|component| component.first_state(true)).collect())
    }

    fn no_context(&self) -> MixtureState {
        MixtureState(self.components.iter().map(|component| component.first_state(false)).collect())
    }

    fn max_context(&self) -> Option<usize> {
        self.components
            .iter()
            .try_fold(0, |longest, component| Some(component.max_context()?.max(longest)))
    }

    fn unknown_penalty(&self) -> f64 {
        *self.unknown_penalty.get_or_init(|| unknown::penalty(self))
    }

    fn check(&self) -> Result<()> {
        self.components.iter().try_for_each(|component| component.check())
    }

    fn step(&self, state: &MixtureState, id: Id) -> (Score<F>, MixtureState) {
        let steps =
            self.components.iter().zip(&state.0).enumerate().map(|(number, (component, state))| {
                let (id, known) = self.translate(number, id);
                let (score, next) = component.step(state, id);
                (if_known(score, known), next)
            });
        let (scores, next): (Vec<_>, _) = steps.unzip();
        (self.combine(scores.iter().copied()), MixtureState(next))
    }

    fn score_batch(&self, ids: &[Id], scores: &mut Vec<Score<F>>) {
        let components = self.score_components(ids);
        scores.clear();
        scores.extend(
            (0..ids.len()).map(|at| self.combine(components.iter().map(|component| component[at]))),
        );
    }
}

impl<T: Token + ?Sized, F: Float> std::fmt::Debug for Mixture<'_, T, F> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Mixture").field("weights", &self.weights).finish_non_exhaustive()
    }
}

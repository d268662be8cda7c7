//! Drawing tokens and documents from a model.

mod draw;
mod weighted;

use std::marker::PhantomData;

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use self::draw::{Drawer, Settings};
use crate::engine::runtime::workers;
use crate::error::{Error, Result};
use crate::float::Float;
use crate::model::LanguageModel;
use crate::vocabulary::token::{BOS, EOS, Id, Token, Word};

/// Generates from any [`LanguageModel`].
///
/// By default it draws from the model's own distribution, unseen successors and UNK included.
/// UNK is excluded first, then temperature applies, then top-k, then top-p. One seed gives one
/// text on every platform.
///
/// On a model with [`backoff_rows`](LanguageModel::backoff_rows), no setting usually costs a pass
/// over the vocabulary for each token: a large row is prepared when first met, and the sampler
/// keeps it. Other models are asked for the score of every outcome.
///
/// ```
/// use tallygram::{Counter, Mle, Model, Sampler, SparseCounter};
///
/// let mut counter = SparseCounter::new(2)?;
/// counter.add_text("the cat sat\nthe cat ran\nthe dog sat")?;
/// let model: Model = counter.finish()?.estimate(&Mle)?;
/// assert_eq!(Sampler::new(&model, 7).text("the dog")?, "the dog sat");
/// # Ok::<(), tallygram::Error>(())
/// ```
pub struct Sampler<'m, T: ?Sized, F, M, R = ChaCha8Rng> {
    model: &'m M,
    rng: R,
    settings: Settings,
    max_len: usize,
    drawer: Drawer<F>,
    tokens: PhantomData<fn(&T)>,
}

impl<'m, T: Token + ?Sized, F: Float, M: LanguageModel<T, F>> Sampler<'m, T, F, M> {
    /// A sampler on a ChaCha8 generator with this seed.
    pub fn new(model: &'m M, seed: u64) -> Self {
        Self::with_rng(model, ChaCha8Rng::seed_from_u64(seed))
    }
}

impl<'m, T: Token + ?Sized, F: Float, M: LanguageModel<T, F>, R: Rng> Sampler<'m, T, F, M, R> {
    /// A sampler on any generator.
    pub fn with_rng(model: &'m M, rng: R) -> Self {
        let settings = Settings { sharpness: 1.0, top_k: None, top_p: None, excluded: None };
        Self { model, rng, settings, max_len: 1000, drawer: Drawer::default(), tokens: PhantomData }
    }

    fn set(mut self, change: impl FnOnce(&mut Settings)) -> Self {
        change(&mut self.settings);
        Self { drawer: Drawer::default(), ..self }
    }

    /// Raises each probability to the power 1 / `temperature`.
    ///
    /// # Errors
    /// Unless `temperature` is finite and above zero.
    pub fn temperature(self, temperature: f64) -> Result<Self> {
        if !(temperature.is_normal() && temperature > 0.0) {
            let problem = format!("{temperature}; use a finite number above 0, or greedy sampling");
            return Err(Error::parameter("temperature", problem));
        }
        Ok(self.set(|settings| settings.sharpness = 1.0 / temperature))
    }

    /// Draws only among the `k` likeliest outcomes.
    ///
    /// # Errors
    /// If `k` is zero.
    pub fn top_k(self, k: usize) -> Result<Self> {
        if k == 0 {
            return Err(Error::parameter("top-k", "0; use 1 or more"));
        }
        Ok(self.set(|settings| settings.top_k = Some(k)))
    }

    /// Draws only among the fewest likeliest outcomes that together have probability `p`.
    ///
    /// # Errors
    /// Unless `p` is above 0 and at most 1.
    pub fn top_p(self, p: f64) -> Result<Self> {
        if !(p > 0.0 && p <= 1.0) {
            return Err(Error::parameter("top-p", format!("{p}; use 0 < p <= 1")));
        }
        Ok(self.set(|settings| settings.top_p = Some(p).filter(|&p| p < 1.0)))
    }

    /// Always takes the likeliest outcome, and of equals the lowest id.
    #[must_use]
    pub fn greedy(self) -> Self {
        self.set(|settings| settings.top_k = Some(1))
    }

    /// Never draws UNK.
    #[must_use]
    pub fn exclude_unk(self) -> Self {
        let unk = self.model.vocabulary().unk();
        self.set(|settings| settings.excluded = Some(unk))
    }

    /// Ends a document after `tokens` drawn tokens if EOS has not come. The default is 1000.
    #[must_use]
    pub fn max_len(self, tokens: usize) -> Self {
        Self { max_len: tokens, ..self }
    }

    /// Draws the outcome that follows `state`.
    ///
    /// # Errors
    /// If the context has no distribution, or the model fails its [`check`](LanguageModel::check).
    pub fn next(&mut self, state: &M::State) -> Result<Id> {
        // The top 53 bits, so that no library's conversion to floats is relied on.
        let uniform = &mut || (self.rng.next_u64() >> 11) as f64 / (1u64 << 53) as f64;
        let drawn = self.drawer.draw(self.model, state, &self.settings, uniform);
        drawn.ok_or_else(|| self.model.check().err().unwrap_or(Error::Undefined))
    }

    /// Draws the rest of a document from `state`, without its EOS.
    ///
    /// # Errors
    /// As for [`next`](Self::next).
    pub fn ids(&mut self, state: &M::State) -> Result<Vec<Id>> {
        let mut ids = Vec::new();
        let mut state = state.clone();
        while ids.len() < self.max_len {
            workers::checkpoint()?;
            let id = self.next(&state)?;
            if id == EOS {
                break;
            }
            ids.push(id);
            state = if id == BOS { self.model.start() } else { self.model.step(&state, id).1 };
        }
        Ok(ids)
    }

    /// Draws a whole document. UNK has no token, and is `None`.
    ///
    /// # Errors
    /// As for [`next`](Self::next).
    pub fn document(&mut self) -> Result<Vec<Option<&'m T>>> {
        let vocabulary = self.model.vocabulary();
        vocabulary.check_spelled()?;
        let ids = self.ids(&self.model.start())?;
        Ok(ids.into_iter().map(|id| vocabulary.token(id)).collect())
    }

    /// Draws a line of text that begins with `prompt`, which may be empty.
    ///
    /// # Errors
    /// As for [`next`](Self::next), or if the tokenizer fails.
    pub fn text(&mut self, prompt: &str) -> Result<String>
    where
        T: Word,
    {
        let vocabulary = self.model.vocabulary();
        vocabulary.check_spelled()?;
        let (tokens, ids) = vocabulary.cut_prefix(prompt)?;
        let drawn = self.ids(&self.model.state_after(&ids))?;
        let given = tokens.into_iter().map(Into::into);
        let drawn = drawn.into_iter().filter(|&id| id != BOS).map(|id| vocabulary.spell(id));
        vocabulary.tokenizer().join(&given.chain(drawn).collect::<Vec<_>>())
    }
}

impl<T: ?Sized, F, M, R> std::fmt::Debug for Sampler<'_, T, F, M, R> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Sampler").field("settings", &self.settings).finish_non_exhaustive()
    }
}

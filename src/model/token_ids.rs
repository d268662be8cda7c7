//! The ids that a model's user has for its tokens.

use std::sync::OnceLock;

use foldhash::HashMap;

use super::LanguageModel;
use crate::engine::table::score::Prediction;
use crate::error::{Error, Result};
use crate::float::Float;
use crate::text::markers::EOS_MARKER;
use crate::text::tokenizer::Unit;
use crate::vocabulary::token::{BOS, EOS, Id, as_id};

/// The most ids that a distribution is made for.
const MAX_LEN: usize = 1 << 26;

/// Between one model's own [`Id`]s and the *token ids* of its user, as a neural model has them.
///
/// | The model | A token's id is |
/// |---|---|
/// | Has a subword tokenizer | The tokenizer's. Any `</s>` is EOS |
/// | Has only numbers as tokens | That number. Any [separator](crate::Tokenizer::ids) is EOS |
/// | Is any other | Its place among [`Vocabulary::tokens`](crate::Vocabulary::tokens) |
///
/// ```
/// use tallygram::{Input, KneserNey, LanguageModel, Model, TokenIds};
///
/// let documents = Input::from_text("7 3 5\n7 3").token_ids(Some(0));
/// let model = Model::train(documents, 2, &KneserNey::new())?;
/// let ids = TokenIds::new(&model)?;
/// let mut probs = [0.0; 10];
/// ids.fill(&model, &model.state_after(&[ids.own(7)]), &mut probs)?;
/// assert!(probs[3] > 0.5 && (probs.iter().sum::<f32>() - 1.0).abs() < 1e-6);
/// # Ok::<(), tallygram::Error>(())
/// ```
#[derive(Debug)]
pub struct TokenIds {
    own: HashMap<u32, Id>,
    /// By own id.
    token_ids: Vec<Option<u32>>,
    unk: Id,
    len: usize,
    /// The unigram probability of each token id, or NaN for one that the model lacks.
    unigrams: OnceLock<Vec<f32>>,
}

impl TokenIds {
    /// The token ids of `model`.
    ///
    /// # Errors
    /// If it is a KenLM binary that needs a word list.
    pub fn new<F: Float>(model: &impl LanguageModel<str, F>) -> Result<Self> {
        let vocabulary = model.vocabulary();
        let tokenizer = vocabulary.tokenizer();
        let subwords = tokenizer.numbered();
        let mut pairs: Vec<(u32, Id)> = if tokenizer.has_subwords() {
            let own = |subword: &str| {
                if subword == EOS_MARKER { Some(EOS) } else { vocabulary.get(subword) }
            };
            subwords.iter().filter_map(|(id, subword)| Some((*id, own(subword)?))).collect()
        } else {
            vocabulary.check_spelled()?;
            let numbers: Option<Vec<u32>> = vocabulary.tokens().map(as_id).collect();
            let places = || (0..vocabulary.tokens().len() as u32).collect();
            numbers.unwrap_or_else(places).into_iter().zip(vocabulary.first()..).collect()
        };
        if let Unit::Ids { separator: Some(separator) } = tokenizer.unit {
            pairs.retain(|&(id, _)| id != separator);
            pairs.push((separator, EOS));
        }
        let mut token_ids = vec![None; vocabulary.len()];
        pairs.iter().for_each(|&(id, own)| token_ids[own as usize] = Some(id));
        let all = pairs.iter().map(|pair| pair.0).chain(subwords.iter().map(|pair| pair.0));
        let len = all.max().map_or(0, |last| (last as usize).saturating_add(1));
        Ok(Self {
            own: pairs.into_iter().collect(),
            token_ids,
            unk: vocabulary.unk(),
            len,
            unigrams: OnceLock::new(),
        })
    }

    /// One more than the highest token id.
    #[expect(clippy::len_without_is_empty, reason = "a model has tokens")]
    pub fn len(&self) -> usize {
        self.len
    }

    /// The model's own id for a token id, or that of UNK.
    #[inline]
    pub fn own(&self, token_id: u32) -> Id {
        self.own.get(&token_id).copied().unwrap_or(self.unk)
    }

    /// The token id for one of the model's own. BOS and UNK have none, and EOS may not.
    #[inline]
    pub fn token_id(&self, own: Id) -> Option<u32> {
        *self.token_ids.get(own as usize)?
    }

    /// Appends the model's own ids. After a separator, a new document begins with BOS.
    pub fn encode(&self, token_ids: &[u32], own: &mut Vec<Id>) {
        for &token_id in token_ids {
            let id = self.own(token_id);
            own.push(id);
            if id == EOS {
                own.push(BOS);
            }
        }
    }

    /// Gives each token id its probability after `state`, or NaN if that has no distribution. The
    /// ids that the model lacks share the probability of UNK. So `probs` sums to one, less what UNK
    /// and EOS have if they get no place.
    ///
    /// # Errors
    /// If `probs` is shorter than [`len`](Self::len), or longer than 2²⁶.
    pub fn fill<F: Float, M: LanguageModel<str, F>>(
        &self,
        model: &M,
        state: &M::State,
        probs: &mut [f32],
    ) -> Result<()> {
        self.check_len(probs.len())?;
        let prob =
            |id| model.step(state, id).0.prob().map_or(f32::NAN, |prob| prob.as_f64() as f32);
        let unknown = prob(self.unk) / (probs.len() - self.own.len()).max(1) as f32;
        let Some(rows) = model.backoff_rows(state) else {
            probs.fill(unknown);
            self.own.iter().for_each(|(&id, &own)| probs[id as usize] = prob(own));
            return model.check();
        };
        let mut entries = Vec::new();
        let unigrams = self.unigrams.get_or_init(|| {
            let mut unigrams = vec![f32::NAN; self.len];
            self.own.keys().for_each(|&id| unigrams[id as usize] = 0.0);
            rows.list(0, &mut entries);
            self.place(&entries, F::zero(), &mut unigrams);
            unigrams
        });
        let ln_backoff_to = |level| {
            (level + 1..rows.levels()).fold(F::zero(), |sum, longer| sum + rows.ln_backoff(longer))
        };
        let backoff = ln_backoff_to(0).exp().as_f64() as f32;
        for (prob, &unigram) in probs.iter_mut().zip(unigrams) {
            *prob = if unigram.is_nan() { unknown } else { unigram * backoff };
        }
        probs[self.len..].fill(unknown);
        for level in 1..rows.levels() {
            entries.clear();
            rows.list(level, &mut entries);
            self.place(&entries, ln_backoff_to(level), probs);
        }
        Ok(())
    }

    /// Fails unless [`fill`](Self::fill) takes `len` probabilities.
    ///
    /// # Errors
    /// As for [`fill`](Self::fill).
    pub fn check_len(&self, len: usize) -> Result<()> {
        if !(self.len..=MAX_LEN).contains(&len) {
            let problem =
                format!("{len}; the model needs at least {}, and the limit is {MAX_LEN}", self.len);
            return Err(Error::parameter("size", problem));
        }
        Ok(())
    }

    fn place<F: Float>(&self, entries: &[Prediction<F>], ln_backoff: F, probs: &mut [f32]) {
        for entry in entries {
            if let Some(id) = self.token_id(entry.id) {
                probs[id as usize] = (entry.ln_prob + ln_backoff).exp().as_f64() as f32;
            }
        }
    }
}

//! What an unknown word should cost when texts are ranked.

use super::LanguageModel;
use crate::float::Float;
use crate::vocabulary::token::Token;

/// See [`LanguageModel::unknown_penalty`].
pub(crate) fn penalty<T: Token + ?Sized, F: Float>(
    model: &(impl LanguageModel<T, F> + ?Sized),
) -> f64 {
    let vocabulary = model.vocabulary();
    // A normaliser is there to give its tool's figures.
    if !vocabulary.is_open() || vocabulary.tokenizer().normalizer.is_some() {
        return 0.0;
    }
    let state = model.no_context();
    let ln_prob = |id| model.step(&state, id).0.ln_prob().map_or(f64::NEG_INFINITY, F::as_f64);
    let known = (vocabulary.first()..vocabulary.len() as u32).map(ln_prob);
    let rarest = known.filter(|known| known.is_finite()).fold(f64::INFINITY, f64::min);
    let unk = ln_prob(vocabulary.unk());
    let has_no_unigrams = rarest.is_infinite() || has_uniform_unigrams(model);
    if has_no_unigrams {
        // Nothing tells how large the class is, so it is taken to be as large as the vocabulary.
        return -(vocabulary.outcomes().len() as f64).ln();
    }
    (rarest - unk).min(0.0)
}

/// Whether all outcomes are equally likely without a context.
pub(crate) fn has_uniform_unigrams<T: Token + ?Sized, F: Float>(
    model: &(impl LanguageModel<T, F> + ?Sized),
) -> bool {
    let state = model.no_context();
    let mut ln_probs = model.vocabulary().outcomes().map(|id| model.step(&state, id).0.ln_prob());
    let first = ln_probs.next();
    ln_probs.all(|ln_prob| Some(ln_prob) == first)
}

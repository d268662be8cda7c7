//! The vocabulary of a mix.

use super::Vocabulary;
use super::token::{Id, Token, as_word};
use crate::error::{Error, Result};
use crate::text::tokenizer::Tokenizer;

impl<T: Token + ?Sized> Vocabulary<T> {
    /// The tokens of all of `parts`, and the new ids of each part.
    pub(crate) fn union(parts: &[&Self]) -> Result<(Self, Vec<Vec<Id>>)> {
        let mut all = Self::with_capacity(0, parts.iter().any(|part| part.open))
            .with_tokenizer(Self::shared_tokenizer(parts)?);
        all.bos_is_outcome = parts.iter().any(|part| part.bos_is_outcome);
        all.has_markers = parts.iter().any(|part| part.has_markers);
        all.unk_spelling = parts.iter().find_map(|part| part.unk_spelling.clone());
        let ids = parts.iter().map(|part| all.absorb(part, true)).collect::<Result<_>>()?;
        Ok((all, ids))
    }

    /// The parts must cut text alike, but some may lower-case or compose it where others do not, as
    /// a plain ARPA file cannot say that it does. The mix does so too, unless that would put one
    /// of the others' words out of reach.
    fn shared_tokenizer(parts: &[&Self]) -> Result<Tokenizer> {
        let first =
            &parts.first().ok_or_else(|| Error::parameter("models", "none given"))?.tokenizer;
        let mut tokenizers = parts.iter().map(|part| &part.tokenizer);
        if let Some(other) = tokenizers
            .find(|other| other.unit != first.unit || other.normalizer != first.normalizer)
        {
            return Err(Error::Incompatible(format!(
                "the models have different tokenizers ({first}; {other}); train them with one"
            )));
        }
        let bare = first.clone().lowercase(false).nfc(false);
        let lowercase = Self::all_allow(parts, |own| own.lowercase, &bare.clone().lowercase(true))?;
        let nfc = Self::all_allow(parts, |own| own.nfc, &bare.clone().nfc(true))?;
        Ok(bare.lowercase(lowercase).nfc(nfc))
    }

    /// Whether some part `has` a step, and the words of the others pass through it unchanged.
    fn all_allow(parts: &[&Self], has: fn(&Tokenizer) -> bool, step: &Tokenizer) -> Result<bool> {
        let (with, without): (Vec<&Self>, Vec<&Self>) =
            parts.iter().partition(|part| has(&part.tokenizer));
        let Some(normalising) = with.first() else { return Ok(false) };
        let mut is_allowed = true;
        for part in without {
            // A decoder's tags, such as <NOISE>, are in no text.
            let words =
                part.tokens().filter_map(as_word).filter(|word| !word.starts_with(['<', '[']));
            let changed = words.filter(|word| step.normalize(word) != *word).count();
            if 10 * changed > 9 * part.tokens().len() {
                return Err(Error::Incompatible(format!(
                    "the models have different tokenizers ({}; {}), and hardly a word in common; \
                     train them in one letter case",
                    normalising.tokenizer, part.tokenizer
                )));
            }
            is_allowed &= changed == 0;
        }
        Ok(is_allowed)
    }
}

//! What other programs will make of a model that is written for them.

use super::word_bytes::original;
use crate::error::excerpt;
use crate::io::format::Format;
use crate::text::normalizer::is_python_space;
use crate::text::tokenizer::Tokenizer;
use crate::vocabulary::Vocabulary;
use crate::vocabulary::escapes::needs_escapes;
use crate::vocabulary::token::Spell;

/// Whether a word is a problem, and what that is.
type WordCheck = (fn(&str) -> bool, &'static str);

const ARPA_CHECKS: [WordCheck; 4] = [
    (has_other_space, "Kaldi's tools split words at that space or control character"),
    (|word| ["<eps>", "#0"].contains(&word), "Kaldi keeps that symbol for itself"),
    (|word| word == "<UNK>", "KenLM takes it for <unk>"),
    (|word| *original(word) != *word.as_bytes(), "NeMo and other Python readers need UTF-8"),
];

/// White space as Python has it, other than what is percent-encoded.
fn has_other_space(word: &str) -> bool {
    word.chars().any(|c| is_python_space(c) && !matches!(c, ' ' | '\t' | '\n' | '\r'))
}

impl<T: Spell + ?Sized> Vocabulary<T> {
    /// What to tell someone who writes a model of these tokens in `format`, one line each.
    pub(crate) fn cautions(&self, format: Format) -> Vec<String> {
        match format {
            Format::Native => Vec::new(),
            Format::Arpa => {
                ARPA_CHECKS.iter().filter_map(|check| self.word_caution(check)).collect()
            }
            Format::Kenlm | Format::KenlmTrie => self.kenlm_cautions(),
        }
    }

    fn word_caution(&self, (is_problem, problem): &WordCheck) -> Option<String> {
        let mut words = self.tokens().map(T::spell).filter(|word| is_problem(word));
        let first = excerpt(&String::from_utf8_lossy(&original(&words.next()?)));
        let others = match words.count() {
            0 => String::new(),
            count => format!(", and {count} more like it"),
        };
        Some(format!("the model has the word {first:?}{others}; {problem}"))
    }

    fn kenlm_cautions(&self) -> Vec<String> {
        let tokenizer = self.tokenizer();
        let mut lost = Vec::new();
        if *tokenizer != Tokenizer::whitespace() && !tokenizer.takes_ids() {
            lost.push(format!(
                "the tokenizer ({tokenizer}), so name that when you score, or give it text that is cut and normalised already"
            ));
        }
        if needs_escapes(self) {
            lost.push(
                "white space in a token, so it is percent-encoded, as %20 for a space".into(),
            );
        }
        if !self.has_markers() {
            lost.push("the lack of markers, so score it with --no-markers".into());
        }
        lost.iter().map(|what| format!("a KenLM binary has no place for {what}")).collect()
    }
}

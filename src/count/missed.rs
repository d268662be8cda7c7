//! Noticing a word list that does not fit its corpus.

use foldhash::{HashMap, HashSet};

use super::counts::Counts;
use crate::text::markers::MARKERS;
use crate::vocabulary::token::{Token, as_word};

/// Distinct words that are remembered. The frequent ones are among the first to be met.
const MAX_WORDS: usize = 10_000;

/// The first words that a fixed vocabulary lacked, with their counts.
#[derive(Default)]
pub(crate) struct Missed(HashMap<Box<str>, u64>);

impl Missed {
    pub(crate) fn add(&mut self, word: &str, count: u64) {
        if let Some(total) = self.0.get_mut(word) {
            *total = total.saturating_add(count);
        } else if self.0.len() < MAX_WORDS && !MARKERS.contains(&word) {
            self.0.insert(word.into(), count);
        }
    }

    /// Why the vocabulary of `counts` cannot be the one that was meant, if it cannot.
    ///
    /// A short list may leave most of a corpus unknown, and a corpus may use little of a long
    /// list. Both at once are a mistake.
    pub(crate) fn misfit<T: Token + ?Sized>(&self, counts: &Counts<T>) -> Option<&'static str> {
        let vocabulary = counts.vocabulary();
        let seen = counts.successors(&[]).filter(|&(id, _)| id >= vocabulary.first());
        let seen: Vec<u64> = seen.map(|(_, count)| count).collect();
        let known: u64 = seen.iter().sum();
        let unknown = counts.count(&[vocabulary.unk()]);
        if unknown <= known {
            return None;
        }
        let listed =
            HashSet::from_iter(vocabulary.tokens().filter_map(as_word).map(str::to_lowercase));
        let miscased = self.0.iter().filter(|(word, _)| listed.contains(&word.to_lowercase()));
        if miscased.fold(0u64, |sum, (_, &count)| sum.saturating_add(count)) > known {
            return Some(
                "its words are in another letter case than the corpus; add --lowercase, or change \
                 the list",
            );
        }
        (known < unknown / 10 && seen.len() * 10 < vocabulary.tokens().len()).then_some(
            "hardly any of its words are in the corpus, which would be nearly all <unk>; list \
             one token on each line",
        )
    }
}

//! Scoring one token at a time on a reversed table, whose state is the words of the context.

use super::probing::{first_word_part, suffix_part};
use super::{KenlmLevels, KenlmTable, with_view};
use crate::engine::id::{BOS, Id};
use crate::engine::table::View;
use crate::engine::table::bits::bits_for;
use crate::engine::table::level::{Entry, SearchedLevel, SlotRange};
use crate::engine::table::score::Score;
use crate::engine::table::state::{State, Words};
use crate::float::Float;

/// Hypotheses whose cache misses are started together.
const BEAM_GROUP: usize = 32;

impl KenlmTable {
    /// Whether a state can hold the longest context.
    pub(crate) fn fits_state(&self) -> bool {
        self.order() - 1 <= State::room_for_words(self.id_bits())
    }

    fn id_bits(&self) -> u8 {
        bits_for(self.numbering.len())
    }

    pub(super) fn context(&self, state: &State) -> Words {
        state.words(self.id_bits(), self.order() - 1)
    }

    #[inline(never)]
    pub(crate) fn step<F: Float>(&self, state: &State, id: Id) -> (Score<F>, State) {
        let context = self.context(state);
        self.prefetch(&context, id);
        let (score, remembered) = with_view!(self, |view| view.score_after(&context, id));
        let words = [id].into_iter().chain(context.iter().copied()).take(remembered);
        (score, State::of_words(words, self.id_bits()))
    }

    pub(crate) fn step_many<F: Float>(
        &self,
        steps: &[(State, Id)],
        results: &mut Vec<(Score<F>, State)>,
    ) {
        results.clear();
        for group in steps.chunks(BEAM_GROUP) {
            group.iter().for_each(|(state, id)| self.prefetch(&self.context(state), *id));
            results.extend(group.iter().map(|(state, id)| self.step(state, *id)));
        }
    }

    /// The keys of a probing table follow from the words alone, so all its levels can load at once.
    #[inline]
    fn prefetch(&self, context: &[Id], id: Id) {
        let KenlmLevels::Probing(levels) = &self.levels else { return };
        let mut key = u64::from(self.numbering.stored(id));
        for (level, &word) in levels[1..].iter().zip(context) {
            key = suffix_part(key) ^ first_word_part(self.numbering.stored(word));
            level.buckets.prefetch(&self.bytes, level.buckets.home(key));
        }
    }
}

impl<L> View<'_, L> {
    /// The n-grams that end in `id` after `context`, shortest first. A context has its latest word
    /// first.
    #[inline(always)]
    pub(super) fn matches<F: Float>(&self, context: &[Id], id: Id) -> impl Iterator<Item = Entry<F>>
    where
        L: SearchedLevel<F>,
    {
        let unigrams = &self.levels[0];
        let stored = unigrams.stored_id(id);
        let mut row = None;
        let mut longer = self.levels[1..].iter().zip(context).take_while(move |_| id != BOS);
        std::iter::from_fn(move || {
            let entry = match row {
                None => (stored < unigrams.slots()).then(|| unigrams.entry(self.bytes, stored))?,
                Some(SlotRange { len: 0, .. }) => return None,
                Some(row) => {
                    let (level, &word) = longer.next()?;
                    let mut probe = [level.begin(self.bytes, row, level.stored_id(word))];
                    level.narrow_all(self.bytes, &mut probe);
                    let (found, entry) = level.finish(self.bytes, &probe[0]);
                    found.then_some(entry)?
                }
            };
            row = Some(entry.context.row);
            Some(entry)
        })
    }

    /// The suffixes of `context` as n-grams, shortest first.
    #[inline(always)]
    pub(super) fn contexts<F: Float>(&self, context: &[Id]) -> impl Iterator<Item = Entry<F>>
    where
        L: SearchedLevel<F>,
    {
        context.split_first().into_iter().flat_map(|(&last, earlier)| self.matches(earlier, last))
    }

    /// The score of `id`, and how many words from it backwards can affect a later one.
    #[inline(always)]
    fn score_after<F: Float>(&self, context: &[Id], id: Id) -> (Score<F>, usize)
    where
        L: SearchedLevel<F>,
    {
        let mut ln_prob = F::neg_infinity();
        let mut matched = 0;
        let mut remembered = 0;
        for entry in self.matches::<F>(context, id) {
            ln_prob = entry.ln_prob;
            matched += 1;
            if matched < self.levels.len() && entry.context.may_have_successors() {
                remembered = matched;
            }
        }
        if id == BOS {
            ln_prob = F::neg_infinity();
        } else if (1..=context.len()).contains(&matched) {
            let unmatched = self.contexts::<F>(context).skip(matched - 1);
            ln_prob = unmatched.fold(ln_prob, |sum, entry| sum + entry.context.ln_backoff);
        }
        (Score::new(ln_prob, matched), remembered)
    }
}

//! A distribution in back-off form, which can be sampled without visiting every outcome.

use crate::engine::table::context_rows::ContextRows;
use crate::engine::table::kenlm::rows::KenlmRows;
use crate::engine::table::score::{Prediction, Score};
use crate::float::Float;
use crate::vocabulary::token::Id;

/// The distribution after one state, as a stack of rows. See
/// [`LanguageModel::backoff_rows`](crate::LanguageModel::backoff_rows).
///
/// Level 0 lists every outcome, and each later level lists some of those in the one below. An
/// outcome's log probability is the one in the highest row that has it, plus the log back-off
/// weight of each row above that. [`laws::rows_agree`](crate::laws::rows_agree) checks this; rows
/// that break it make the sampler draw from another distribution.
pub trait BackoffRows<F> {
    /// The number of rows, at least 1.
    fn levels(&self) -> usize;

    /// Appends the entries of a row to `entries`, in an order that is always the same.
    fn list(&self, level: usize, entries: &mut Vec<Prediction<F>>);

    /// The log probability that a row lists for `id`, if it does.
    fn get(&self, level: usize, id: Id) -> Option<F>;

    /// The log of the weight that a row, from level 1, gives to the outcomes that it lacks.
    fn ln_backoff(&self, level: usize) -> F;

    /// A number for a long row, which lets a sampler list it once and keep it. Within one level, it
    /// must be the same only where the row and the one below it are. By default, none.
    fn key(&self, _level: usize) -> Option<u64> {
        None
    }
}

impl<F: Float> BackoffRows<F> for ContextRows<'_, F> {
    fn levels(&self) -> usize {
        self.levels().end
    }

    fn list(&self, level: usize, entries: &mut Vec<Prediction<F>>) {
        entries.extend(self.entries(level));
    }

    fn get(&self, level: usize, id: Id) -> Option<F> {
        self.stored(level, id)
    }

    fn ln_backoff(&self, level: usize) -> F {
        self.ln_backoff(level)
    }

    fn key(&self, level: usize) -> Option<u64> {
        self.key(level).map(|(_, first_slot)| first_slot.into())
    }
}

impl<F: Float> BackoffRows<F> for KenlmRows<'_, F> {
    fn levels(&self) -> usize {
        self.levels()
    }

    fn list(&self, level: usize, entries: &mut Vec<Prediction<F>>) {
        self.list(level, entries);
    }

    fn get(&self, level: usize, id: Id) -> Option<F> {
        self.get(level, id)
    }

    fn ln_backoff(&self, level: usize) -> F {
        self.ln_backoff(level)
    }

    /// Even a short row takes long to list.
    fn key(&self, level: usize) -> Option<u64> {
        Some(self.key(level).into())
    }
}

/// The rows of a [`Model`](crate::Model).
pub(crate) enum Rows<'a, F> {
    Native(ContextRows<'a, F>),
    Kenlm(Box<KenlmRows<'a, F>>),
}

impl<'a, F: Float> Rows<'a, F> {
    pub(crate) fn fill(&self, scores: &mut [Score<F>]) {
        match self {
            Self::Native(rows) => rows.fill(scores),
            Self::Kenlm(rows) => rows.fill(scores),
        }
    }

    pub(super) fn top_k(&self, k: usize, wanted: &dyn Fn(Id) -> bool) -> Vec<Prediction<F>> {
        match self {
            Self::Native(rows) => rows.top_k(k, wanted),
            Self::Kenlm(rows) => rows.top_k(k, wanted),
        }
    }

    pub(super) fn boxed(self) -> Box<dyn BackoffRows<F> + 'a> {
        match self {
            Self::Native(rows) => Box::new(rows),
            Self::Kenlm(rows) => rows,
        }
    }
}

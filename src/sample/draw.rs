//! Drawing one outcome.
//!
//! From a back-off table, a row is chosen by its total weight and a word within it by its own.
//! If a longer context also has that word, the draw is repeated. What remains is exactly the
//! model's distribution, at any temperature. For top-p a draw is also repeated if the words
//! ranked above it already make up p, which a binary search in each row tells.

use foldhash::HashMap;

use super::weighted::Weighted;
use crate::engine::table::score::Prediction;
use crate::float::Float;
use crate::model::LanguageModel;
use crate::model::rows::BackoffRows;
use crate::vocabulary::token::{Id, Token};

/// Draws to repeat before listing the likeliest outcomes instead.
const TRIES: usize = 48;

/// Outcomes to list at first for top-p. More are listed until they make up p.
const FIRST_LISTED: usize = 16;

/// If shadows leave less than this share of the weight, the total is mostly rounding error.
const LEAST_UNSHADOWED: f64 = 1e-6;

/// How drawing from the rows ended.
enum Attempt {
    Drawn(Id),
    /// Too many draws fell outside top-p. This is the log of the weight of all outcomes.
    ListBest {
        ln_total: f64,
    },
    ListAll,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Settings {
    /// The power that probabilities are raised to: one over the temperature.
    pub(super) sharpness: f64,
    pub(super) top_k: Option<usize>,
    pub(super) top_p: Option<f64>,
    pub(super) excluded: Option<Id>,
}

#[derive(Default)]
struct WeightedRow<F> {
    own: Weighted<F>,
    /// For top-p: the same words with their weights in the row below, which they replace.
    shadow: Weighted<F>,
}

#[derive(Default)]
pub(super) struct Drawer<F> {
    /// By level and key.
    large: HashMap<(usize, u64), WeightedRow<F>>,
    /// For each level, its row if that is small.
    small: Vec<WeightedRow<F>>,
    listed: Weighted<F>,
    entries: Vec<Prediction<F>>,
}

/// Weights that are counted, or taken away, after back-off weights that sum to `offset`.
struct Term<'a, F> {
    weighted: &'a Weighted<F>,
    level: usize,
    offset: f64,
    /// Brings the weights to the scale of the likeliest term. Negative for a shadow.
    scale: f64,
}

impl<F: Float> Drawer<F> {
    pub(super) fn draw<T: Token + ?Sized, M: LanguageModel<T, F>>(
        &mut self,
        model: &M,
        state: &M::State,
        settings: &Settings,
        uniform: &mut impl FnMut() -> f64,
    ) -> Option<Id> {
        let allowed = |id| Some(id) != settings.excluded;
        let mut k = settings.top_k.unwrap_or(usize::MAX);
        // For top-p: the log of the total weight of all outcomes, if it is known.
        let mut ln_total = None;
        if settings.top_k.is_none()
            && let Some(rows) = model.backoff_rows(state)
        {
            self.prepare(&*rows, settings);
            match self.try_rows(&*rows, settings, uniform) {
                Attempt::Drawn(id) => return Some(id),
                Attempt::ListBest { ln_total: known } => {
                    k = FIRST_LISTED;
                    ln_total = Some(known);
                }
                Attempt::ListAll => {}
            }
        }
        loop {
            let best = model.top_k_where(state, k, &allowed)?;
            let complete = best.len() < k || ln_total.is_none();
            self.listed.fill(best.into_iter(), settings.sharpness, false);
            let whole = ln_total
                .map(|ln_total| libm::exp(ln_total - self.listed.peak * settings.sharpness));
            let wanted = settings.top_p.unwrap_or(1.0) * whole.unwrap_or(self.listed.total());
            if complete || self.listed.total() >= wanted {
                self.listed.cut_at(wanted);
                return Some(self.listed.pick(uniform())?.id);
            }
            k = k.saturating_mul(4);
        }
    }

    fn prepare(&mut self, rows: &dyn BackoffRows<F>, settings: &Settings) {
        let mut fill = |row: &mut WeightedRow<F>, level: usize| {
            self.entries.clear();
            rows.list(level, &mut self.entries);
            self.entries.retain(|entry| Some(entry.id) != settings.excluded);
            let entries = || self.entries.iter().copied();
            row.own.fill(entries(), settings.sharpness, settings.top_p.is_some());
            if settings.top_p.is_some() {
                let below = |entry: Prediction<F>| {
                    Some(Prediction {
                        ln_prob: rows.get(level.checked_sub(1)?, entry.id)?,
                        ..entry
                    })
                };
                row.shadow.fill(entries().filter_map(below), settings.sharpness, true);
            }
        };
        self.small.resize_with(self.small.len().max(rows.levels()), WeightedRow::default);
        for level in 0..rows.levels() {
            match rows.key(level) {
                None => fill(&mut self.small[level], level),
                Some(key) => {
                    self.large.entry((level, key)).or_insert_with(|| {
                        let mut row = WeightedRow::default();
                        fill(&mut row, level);
                        row
                    });
                }
            }
        }
    }

    fn try_rows(
        &self,
        rows: &dyn BackoffRows<F>,
        settings: &Settings,
        uniform: &mut impl FnMut() -> f64,
    ) -> Attempt {
        let offset = |level: usize| {
            (level + 1..rows.levels()).map(|above| rows.ln_backoff(above).as_f64()).sum::<f64>()
        };
        let mut terms = Vec::with_capacity(2 * rows.levels());
        for level in (0..rows.levels()).rev() {
            let row = rows
                .key(level)
                .map_or_else(|| &self.small[level], |key| &self.large[&(level, key)]);
            terms.push(Term { weighted: &row.own, level, offset: offset(level), scale: 1.0 });
            if settings.top_p.is_some() && level > 0 {
                terms.push(Term {
                    weighted: &row.shadow,
                    level,
                    offset: offset(level - 1),
                    scale: -1.0,
                });
            }
        }
        let peak = terms
            .iter()
            .map(|term| term.weighted.peak + term.offset)
            .fold(f64::NEG_INFINITY, f64::max);
        for term in &mut terms {
            term.scale *= libm::exp((term.weighted.peak + term.offset - peak) * settings.sharpness);
        }
        let weight = |term: &Term<'_, F>| term.scale * term.weighted.total();
        let proposed: f64 = terms.iter().map(|term| weight(term).max(0.0)).sum();
        let total: f64 = terms.iter().map(weight).sum();
        if !(proposed.is_finite() && total > proposed * LEAST_UNSHADOWED) {
            return Attempt::ListAll;
        }
        for _ in 0..TRIES {
            let mut left = uniform() * proposed;
            let chosen = terms.iter().find(|term| {
                left -= weight(term).max(0.0);
                left < 0.0
            });
            let Some((term, entry)) =
                chosen.and_then(|term| Some((term, term.weighted.pick(uniform())?)))
            else {
                continue;
            };
            let above = term.level + 1;
            let is_shadowed = above < rows.levels() && rows.get(above, entry.id).is_some();
            let score = entry.ln_prob.as_f64() + term.offset;
            let is_in_nucleus = |p| weight_ranked_before(&terms, score, entry.id) < p * total;
            if !is_shadowed && settings.top_p.is_none_or(is_in_nucleus) {
                return Attempt::Drawn(entry.id);
            }
        }
        match settings.top_p {
            Some(_) => Attempt::ListBest { ln_total: libm::log(total) + peak * settings.sharpness },
            None => Attempt::ListAll,
        }
    }
}

/// The weight of the outcomes that rank before `id`, whose log probability is `score`.
fn weight_ranked_before<F: Float>(terms: &[Term<'_, F>], score: f64, id: Id) -> f64 {
    let weight = |term: &Term<'_, F>| {
        let count = term.weighted.entries.partition_point(|rival| {
            let rival_score = rival.ln_prob.as_f64() + term.offset;
            rival_score > score || rival_score == score && rival.id < id
        });
        term.scale * term.weighted.weight_of_first(count)
    };
    terms.iter().map(weight).sum()
}

//! Drawing one outcome.
//!
//! From a back-off table, a tier is chosen by its total weight and a word within it by its own.
//! If a longer context also has that word, the draw is repeated. What remains is exactly the
//! model's distribution, at any temperature. For top-p a draw is also repeated if the words
//! ranked above it already make up p, which a binary search in each tier tells.

use foldhash::HashMap;

use super::weighted::Weighted;
use crate::engine::table::context_rows::{RowKey, Tiers};
use crate::engine::table::state::Prediction;
use crate::float::Float;
use crate::model::LanguageModel;
use crate::vocabulary::token::{Id, Token};

/// Draws to repeat before listing the likeliest outcomes instead.
const TRIES: usize = 48;

#[derive(Clone, Copy, Debug)]
pub(super) struct Settings {
    /// The power that probabilities are raised to: one over the temperature.
    pub(super) sharpness: f64,
    pub(super) top_k: Option<usize>,
    pub(super) top_p: Option<f64>,
    pub(super) excluded: Option<Id>,
}

#[derive(Default)]
struct Tier<F> {
    own: Weighted<F>,
    /// For top-p: the same words with their weights in the tier below, which they replace.
    shadow: Weighted<F>,
}

#[derive(Default)]
pub(super) struct Drawer<F> {
    large: HashMap<RowKey, Tier<F>>,
    /// For each level, its row if that is small.
    small: Vec<Tier<F>>,
    listed: Weighted<F>,
}

/// Weights that are counted, or taken away, after back-off weights that sum to `offset`.
struct Part<'a, F> {
    weighted: &'a Weighted<F>,
    level: usize,
    offset: f64,
    /// Brings the weights to the scale of the likeliest part. Negative for a shadow.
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
            && let Some(tiers) = model.tiers(state)
        {
            self.prepare(&tiers, settings);
            match self.try_tiers(&tiers, settings, uniform) {
                Ok(id) => return Some(id),
                Err(Some(known)) => (k, ln_total) = (16, Some(known)),
                Err(None) => {}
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

    fn prepare(&mut self, tiers: &Tiers<'_, F>, settings: &Settings) {
        let fill = |tier: &mut Tier<F>, level: usize| {
            let entries =
                || tiers.entries(level).filter(|entry| Some(entry.id) != settings.excluded);
            tier.own.fill(entries(), settings.sharpness, settings.top_p.is_some());
            if settings.top_p.is_some() {
                let below = |entry: Prediction<F>| {
                    Some(Prediction {
                        ln_prob: tiers.stored(level.checked_sub(1)?, entry.id)?,
                        ..entry
                    })
                };
                tier.shadow.fill(entries().filter_map(below), settings.sharpness, true);
            }
        };
        self.small.resize_with(self.small.len().max(tiers.levels().end), Tier::default);
        for level in tiers.levels() {
            match tiers.key(level) {
                None => fill(&mut self.small[level], level),
                Some(key) => {
                    self.large.entry(key).or_insert_with(|| {
                        let mut tier = Tier::default();
                        fill(&mut tier, level);
                        tier
                    });
                }
            }
        }
    }

    /// A draw, or if too many were repeated, the log of the total weight where top-p needs it.
    fn try_tiers(
        &self,
        tiers: &Tiers<'_, F>,
        settings: &Settings,
        uniform: &mut impl FnMut() -> f64,
    ) -> Result<Id, Option<f64>> {
        let offset = |level| tiers.ln_backoffs(level).map(F::as_f64).sum::<f64>();
        let mut parts = Vec::with_capacity(2 * tiers.levels().end);
        for level in tiers.levels().rev() {
            let tier = tiers.key(level).map_or_else(|| &self.small[level], |key| &self.large[&key]);
            parts.push(Part { weighted: &tier.own, level, offset: offset(level), scale: 1.0 });
            if settings.top_p.is_some() && level > 0 {
                parts.push(Part {
                    weighted: &tier.shadow,
                    level,
                    offset: offset(level - 1),
                    scale: -1.0,
                });
            }
        }
        let peak = parts
            .iter()
            .map(|part| part.weighted.peak + part.offset)
            .fold(f64::NEG_INFINITY, f64::max);
        for part in &mut parts {
            part.scale *= libm::exp((part.weighted.peak + part.offset - peak) * settings.sharpness);
        }
        let weight = |part: &Part<'_, F>| part.scale * part.weighted.total();
        let (proposed, total): (f64, f64) =
            (parts.iter().map(|part| weight(part).max(0.0)).sum(), parts.iter().map(weight).sum());
        // If shadows cancel nearly all the weight, the total is mostly rounding error.
        if !(proposed.is_finite() && total > proposed * 1e-6) {
            return Err(None);
        }
        for _ in 0..TRIES {
            let mut left = uniform() * proposed;
            let chosen = parts.iter().find(|part| {
                left -= weight(part).max(0.0);
                left < 0.0
            });
            let Some((part, entry)) =
                chosen.and_then(|part| Some((part, part.weighted.pick(uniform())?)))
            else {
                continue;
            };
            let above = || {
                let score = entry.ln_prob.as_f64() + part.offset;
                let above = parts.iter().map(|other| {
                    let count = other.weighted.entries.partition_point(|rival| {
                        let rival_score = rival.ln_prob.as_f64() + other.offset;
                        rival_score > score || rival_score == score && rival.id < entry.id
                    });
                    other.scale * other.weighted.first(count)
                });
                above.sum::<f64>()
            };
            if tiers.stored(part.level + 1, entry.id).is_none()
                && settings.top_p.is_none_or(|p| above() < p * total)
            {
                return Ok(entry.id);
            }
        }
        Err(settings.top_p.map(|_| libm::log(total) + peak * settings.sharpness))
    }
}

//! How counts give a probability, with the numbers put into the formula.

use foldhash::HashSet;
use serde::Serialize;

use super::explanation::{Explanation, encode, ngram_at, show};
use super::page::{Grid, figure, phrase};
use crate::count::counts::Counts;
use crate::error::Result;
use crate::estimate::observe::WeighedRow;
use crate::estimate::row::NOTHING_LEFT;
use crate::float::Float;
use crate::model::LanguageModel;
use crate::smooth::{CountKind, Row, Smoother, Unseen};
use crate::vocabulary::token::{BOS, Id, Word};

/// How a smoother arrives at the probability of one token at one order.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Arithmetic {
    /// The context at this order, and then the token.
    pub ngram: Vec<String>,
    /// The n-gram's count.
    pub count: f64,
    /// Whether that is a [continuation count](CountKind::Continuation).
    pub is_continuation: bool,
    /// What the smoother takes off it.
    pub discount: f64,
    /// The weight that the context sets aside for the lower order.
    pub reserve: f64,
    /// The reserve and all the counts of the context, less their discounts.
    pub total: f64,
    /// The token's probability in the lower order, or 1 / V if there is none.
    pub lower: f64,
    /// How those figures are combined.
    pub formula: Formula,
    /// The result.
    pub prob: f64,
}

/// How the figures of an [`Arithmetic`] give its probability.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case", tag = "kind")]
#[non_exhaustive]
pub enum Formula {
    /// (count − discount + reserve × lower) / total.
    Interpolated,
    /// (count − discount) / total, for a seen successor under backing off.
    Discounted,
    /// reserve / total × lower / left, for an unseen one.
    BackedOff {
        /// What the lower order gives to all the unseen successors together.
        left: f64,
    },
    /// The lower order's probability, as the context was never seen.
    Lower,
}

impl Explanation {
    /// [`new`](Self::new) for the model of `order` that `smoother` makes of `counts`, with the
    /// [`Arithmetic`] of each token.
    ///
    /// # Errors
    /// As for [`new`](Self::new) and [`Estimator::run`](crate::Estimator::run).
    pub fn from_counts<T: Word + ?Sized>(
        counts: &Counts<T>,
        order: usize,
        smoother: &(impl Smoother<T> + ?Sized),
        text: &str,
    ) -> Result<Self> {
        Self::in_precision::<T, f32>(counts, order, smoother, text)
    }

    pub(crate) fn in_precision<T: Word + ?Sized, F: Float>(
        counts: &Counts<T>,
        order: usize,
        smoother: &(impl Smoother<T, F> + ?Sized),
        text: &str,
    ) -> Result<Self> {
        let vocabulary = counts.vocabulary();
        let (ids, _) = encode(vocabulary, text)?;
        let ngrams = (0..ids.len()).map(|at| ngram_at(&ids, at, order.saturating_sub(1)));
        let contexts =
            HashSet::from_iter(ngrams.flat_map(|ngram| suffixes(&ngram[..ngram.len() - 1])));
        let is_wanted = |row: &Row<'_>| contexts.contains(row.context());
        let (estimate, rows) = counts.estimator().order(order).observe(smoother, is_wanted)?;
        let model = estimate.into_model()?;

        let mut explanation = Self::new(&model, text)?;
        for token in &mut explanation.tokens {
            let Some((&id, history)) = token.ids.split_last() else { continue };
            if token.prob.is_none() || !vocabulary.outcomes().contains(&id) {
                continue;
            }
            if smoother.unseen() != Unseen::BackOff {
                // The table holds such a model in back-off form too, but that is not how it is taught.
                token.attempts.clear();
            }
            let orders = suffixes(history).filter(|context| match smoother.unseen() {
                Unseen::BackOff => vocabulary.has_markers() || !context.contains(&BOS),
                _ => context.len() == history.len(),
            });
            let mut lower = 1.0 / vocabulary.outcomes().len() as f64;
            for context in orders {
                let score = model.step(&model.state_after(context), id).0;
                let unseen = Arithmetic {
                    ngram: show(vocabulary, &[context, &[id]].concat(), vocabulary.has_markers()),
                    count: 0.0,
                    is_continuation: smoother.counts() == CountKind::Continuation
                        && context.len() + 1 < order
                        && !context.contains(&BOS),
                    discount: 0.0,
                    reserve: 0.0,
                    total: 0.0,
                    lower,
                    formula: Formula::Lower,
                    prob: score.prob().map_or(f64::NAN, F::as_f64),
                };
                lower = unseen.prob;
                token.arithmetic.push(match rows.get(context) {
                    Some(row) => unseen.in_row(row, id),
                    None => unseen,
                });
            }
        }
        Ok(Self { notices: model.notices().to_vec(), ..explanation })
    }
}

/// From the empty one to the whole.
fn suffixes(ids: &[Id]) -> impl Iterator<Item = &[Id]> {
    (0..=ids.len()).rev().map(|start| &ids[start..])
}

impl Arithmetic {
    /// The same with the figures that `row` has for `id`.
    fn in_row(self, row: &WeighedRow, id: Id) -> Self {
        let place = row.successors.binary_search(&id).ok();
        let count = place.map_or(0.0, |at| row.counts[at]);
        let kept = place.map_or(0.0, |at| row.kept[at]);
        let covered = row.lower.iter().zip(&row.kept).filter(|(_, kept)| **kept > 0.0);
        let left = 1.0 - covered.map(|(lower, _)| lower).sum::<f64>();
        let is_dropped = !row.interpolates && left <= NOTHING_LEFT;
        let reserve = if is_dropped { 0.0 } else { row.reserved };
        let formula = match row.interpolates {
            true => Formula::Interpolated,
            false if kept > 0.0 || is_dropped => Formula::Discounted,
            false => Formula::BackedOff { left },
        };
        let total = reserve + row.kept.iter().sum::<f64>();
        Self { count, discount: count - kept, reserve, total, formula, ..self }
    }

    pub(super) fn grid(orders: &[Self]) -> Grid {
        let mut grid = Grid::new(7, &[0, 6]);
        grid.heading(["n-gram", "count", "discount", "reserve", "total", "lower", "probability"]);
        for order in orders {
            let figures = [order.count, order.discount, order.reserve, order.total, order.lower];
            let [count, discount, reserve, total, lower] = figures.map(figure);
            let formula = match order.formula {
                Formula::Interpolated => {
                    format!("({count} − {discount} + {reserve} × {lower}) / {total}")
                }
                Formula::Discounted => format!("({count} − {discount}) / {total}"),
                Formula::BackedOff { left } => {
                    format!("{reserve} / {total} × {lower} / {}", figure(left))
                }
                Formula::Lower => "unseen context, so lower".to_owned(),
            };
            let marked = count + if order.is_continuation { "*" } else { "" };
            let result = format!("{formula} = {}", figure(order.prob));
            grid.row([phrase(&order.ngram), marked, discount, reserve, total, lower, result]);
        }
        grid
    }
}

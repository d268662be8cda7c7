//! Watching a smoother at work.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use super::Estimate;
use super::estimator::Estimator;
use crate::error::Result;
use crate::float::Float;
use crate::smooth::{CountKind, Order, Row, Rule, Smoother, Unseen};
use crate::vocabulary::token::{Id, Token};

/// What a rule made of one row.
pub(crate) struct WeighedRow {
    pub(crate) successors: Vec<Id>,
    pub(crate) counts: Vec<f64>,
    pub(crate) kept: Vec<f64>,
    pub(crate) lower: Vec<f64>,
    /// With what a cut-off removed.
    pub(crate) reserved: f64,
    pub(crate) interpolates: bool,
}

/// By context.
pub(crate) type WeighedRows = BTreeMap<Vec<Id>, WeighedRow>;

/// Acts as `smoother`, and keeps the rows that are `wanted`.
struct Observer<'a, S: ?Sized> {
    smoother: &'a S,
    wanted: &'a (dyn Fn(&Row<'_>) -> bool + Sync),
    rows: Mutex<WeighedRows>,
}

impl<T: Token + ?Sized> Estimator<'_, T> {
    /// [`run`](Self::run), which also gives the rows that are `wanted`.
    pub(crate) fn observe<F: Float>(
        &self,
        smoother: &(impl Smoother<T, F> + ?Sized),
        wanted: impl Fn(&Row<'_>) -> bool + Sync,
    ) -> Result<(Estimate<T, F>, WeighedRows)> {
        let observer = Observer { smoother, wanted: &wanted, rows: Mutex::default() };
        let estimate = self.run(&observer)?;
        Ok((estimate, observer.rows.into_inner().unwrap_or_else(PoisonError::into_inner)))
    }
}

impl<T: Token + ?Sized, F: Float, S: Smoother<T, F> + ?Sized> Smoother<T, F> for Observer<'_, S> {
    fn name(&self) -> String {
        self.smoother.name()
    }

    fn rule(&self, order: &Order<'_, T>) -> Result<Rule<'_, F>> {
        let Self { smoother, wanted, rows } = self;
        let rule = smoother.rule(order)?;
        let weigh = move |row: &Row<'_>, kept: &mut [F]| {
            if !wanted(row) {
                return (rule.weigh)(row, kept);
            }
            let counts = kept.iter().map(|count| count.as_f64()).collect();
            let reserved = (rule.weigh)(row, kept);
            let weighed = WeighedRow {
                successors: row.successors.to_vec(),
                counts,
                kept: kept.iter().map(|kept| kept.as_f64()).collect(),
                lower: row.lower.to_vec(),
                reserved: reserved.as_f64() + row.cut_off(),
                interpolates: rule.interpolates,
            };
            rows.lock()
                .unwrap_or_else(PoisonError::into_inner)
                .insert(row.context().to_vec(), weighed);
            reserved
        };
        Ok(Rule { weigh: Box::new(weigh), ..rule })
    }

    fn notice(&self) -> Option<String> {
        self.smoother.notice()
    }

    fn counts(&self) -> CountKind {
        self.smoother.counts()
    }

    fn unseen(&self) -> Unseen {
        self.smoother.unseen()
    }

    fn takes_fractions(&self) -> bool {
        self.smoother.takes_fractions()
    }
}

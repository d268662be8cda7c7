mod cases;
mod fit;
mod formula;
mod parameters;

use self::cases::Cases;
use self::formula::Formula;
use crate::count::folds::distinct;
use crate::smooth::{CountKind, Order, Ranking, Rule, Smoother};
use crate::{Counts, Error, Float, Id, KneserNey, Result, Token};

/// The most held-out tokens times orders that are fitted on, which bounds the memory for that.
const MAX_CASES: usize = 640_000;

/// Kneser-Ney with its discounts replaced by functions that are fitted on held-out text:
///
/// P(w | h) = (a(h)·φ(w) + reserved(h)·q) / total(h), where a(h) = exp(W·x(h)).
///
/// Here q is P(w | h′). The terms φ come from a successor's count, raw count and q, the features x
/// from their sums over the row and from how rare its tokens are, and the reserve from three more coefficients. Each order
/// from 2 has its own W. Seen unigrams stay Kneser-Ney's, and the result is a plain back-off model.
///
/// With too little text to do better, it is Kneser-Ney, and its models have a notice.
///
/// ```
/// use tallygram::{Counter, Fitted, SparseCounter};
///
/// let mut counter = SparseCounter::new(3)?.holding_out();
/// counter.read("examples/sample.txt")?;
/// let counts = counter.finish()?;
/// let model = counts.model(&Fitted::cross_validate(&counts, 3)?)?;
/// assert!(model.notices().is_empty());
/// # Ok::<(), tallygram::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Fitted {
    /// For each order from 2, or nothing for Kneser-Ney.
    formulas: Vec<Formula>,
    /// How much likelier the unigrams make an unseen word. The formulas are fitted on seen words and
    /// so reserve less, and this gives back what that would cost an unknown one.
    unseen_factor: f32,
}

impl Fitted {
    /// Kneser-Ney, as when there is too little text.
    pub(crate) const UNFITTED: Self = Self { formulas: Vec::new(), unseen_factor: 1.0 };

    /// Fits a model of `order` on the [folds](Counts::folds) of `counts`, so that it needs no other
    /// text and can then be estimated from all of them.
    ///
    /// # Errors
    /// If the counter was not [holding out](crate::SparseCounter::holding_out) documents, and as for
    /// [`Estimator::run`](crate::Estimator::run).
    pub fn cross_validate<T: Token + ?Sized>(counts: &Counts<T>, order: usize) -> Result<Self> {
        if !counts.has_folds() {
            let problem = "fitted needs held-out text, and these counts have none; give some with \
                           --tune, or count with --hold-out";
            return Err(Error::parameter("smoother", problem));
        }
        let mut cases = Cases::default();
        for fold in counts.folds(max_tokens(order)) {
            let fold = fold?;
            cases.add(&fold.counts, order, &fold.held_out, fold.shares.into_iter())?;
        }
        Self::of(&cases)
    }

    /// Fits a model of `order` on `held_out`: documents that were not counted, as ids back to back
    /// with their markers. Each distinct one counts once.
    ///
    /// # Errors
    /// If `held_out` is empty, and as for [`Estimator::run`](crate::Estimator::run).
    pub fn fit<T: Token + ?Sized>(
        counts: &Counts<T>,
        order: usize,
        held_out: &[Id],
    ) -> Result<Self> {
        if held_out.is_empty() {
            return Err(Error::empty_held_out());
        }
        let mut cases = Cases::default();
        let held_out = distinct(counts.vocabulary(), held_out, max_tokens(order));
        cases.add(counts, order, &held_out, std::iter::empty())?;
        Self::of(&cases)
    }

    fn of(cases: &Cases) -> Result<Self> {
        Ok(fit::fit(cases)?.unwrap_or(Self::UNFITTED))
    }
}

/// The rule for unigrams, with `factor` times the weight for `unk` and for the unseen ones. Each of
/// the two gains at most a five-hundredth of the whole.
fn favouring_unseen<F: Float>(rule: Rule<'static, F>, factor: f64, unk: Id) -> Rule<'static, F> {
    Rule::backed_off(move |row, kept: &mut [F]| {
        let favoured =
            |weight: f64| F::of((factor * weight).min(weight + row.total as f64 / 500.0));
        let reserved = rule.apply(row, kept).as_f64();
        let share = reserved * row.lower[0];
        kept.iter_mut().for_each(|kept| *kept = *kept + F::of(share));
        if let Ok(at) = row.successors.binary_search(&unk) {
            kept[at] = favoured(kept[at].as_f64());
        }
        favoured((reserved - share * kept.len() as f64).max(0.0))
    })
}

/// Unigrams are not fitted, so they need none.
fn max_tokens(order: usize) -> usize {
    MAX_CASES.checked_div(order.saturating_sub(1)).unwrap_or(0)
}

impl<T: Token + ?Sized, F: Float> Smoother<T, F> for Fitted {
    fn name(&self) -> String {
        if self.formulas.is_empty() { "kneser-ney" } else { "fitted" }.into()
    }

    fn rule(&self, order: &Order<'_, T>) -> Result<Rule<'_, F>> {
        static KNESER_NEY: KneserNey = KneserNey::new();
        let fitted_for = self.formulas.len() + 1;
        if fitted_for > 1 && fitted_for != order.highest() {
            let problem =
                format!("they were fitted for order {fitted_for}, not {}", order.highest());
            return Err(Error::parameter("parameters", problem));
        }
        match order.n().checked_sub(2).and_then(|index| self.formulas.get(index)) {
            Some(formula) => {
                let rarities = formula::rarities(order);
                Ok(Rule::interpolated(move |row, kept| formula.weigh(row, &rarities, kept)))
            }
            None if self.unseen_factor > 1.0 => Ok(favouring_unseen(
                KNESER_NEY.rule(order)?,
                self.unseen_factor.into(),
                order.vocabulary().unk(),
            )),
            None => KNESER_NEY.rule(order),
        }
    }

    fn notice(&self) -> Option<String> {
        let notice = "there is too little text to fit on, or the fit gained nothing, so this is \
                      the Kneser-Ney model";
        self.formulas.is_empty().then(|| notice.into())
    }

    fn counts(&self) -> CountKind {
        CountKind::Continuation
    }

    /// Raw counts and the lower order can each outweigh a count.
    fn ranking(&self) -> Ranking {
        Ranking::None
    }
}

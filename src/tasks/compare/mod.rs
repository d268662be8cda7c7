//! The built-in smoothers and your own side by side, at several orders, on one split of a corpus.
//!
//! ```
//! use tallygram::{Input, Split, compare::Comparison};
//!
//! let parts = Split::new().apply(Input::from("examples/sample.txt").documents()?)?;
//! let rows = Comparison::new().orders([1, 3]).run(&parts.train, &parts.test)?;
//! let perplexity = |order| {
//!     let row = rows.iter().find(|row| row.smoother == "kneser-ney" && row.order == order);
//!     row.and_then(|row| row.metrics.perplexity())
//! };
//! assert!(perplexity(3) < perplexity(1));
//! # Ok::<(), tallygram::Error>(())
//! ```

mod plot;
mod report;

use std::borrow::Cow;
use std::sync::Arc;

use rayon::prelude::*;
use serde::Serialize;

pub use self::plot::plot;
pub use self::report::{html, table};
use crate::count::Counter;
use crate::count::counts::Counts;
use crate::count::sparse::SparseCounter;
use crate::engine::trie::check_order;
use crate::error::{Error, Result};
use crate::io::input::Input;
use crate::io::output::Existing;
use crate::io::prose::Purpose;
use crate::metrics::Metrics;
use crate::smooth::{
    AbsoluteDiscount, AddAlpha, Fitted, Interpolated, Katz, KneserNey, Mle, Smoother, WittenBell,
};
use crate::tasks::{Corpus, Tokenizing};
use crate::text::split::Split;
use crate::text::tokenizer::Tokenizer;
use crate::vocabulary::token::Id;

/// The probability that stands in for zero, so that MLE has a finite figure.
pub const FLOOR: f64 = 1e-50;

/// Held-out tokens with which one fit does nearly as well as ten folds, in a third of the time.
const ENOUGH_TO_FIT: usize = 20_000;

/// Settings for a comparison. By default: orders 1 to 3, split on white space, seed 0.
///
/// The text is counted once. `add-alpha`, `interpolated` and `fitted` are tuned on a tenth of the
/// training part against the counts of the rest, and then every model is made from all of it. On a
/// small corpus, `fitted` is cross-validated instead.
#[derive(Clone, Debug)]
pub struct Comparison {
    orders: Vec<usize>,
    tokenizer: Tokenizer,
    seed: u64,
    test_ratio: f64,
    added: Vec<Named>,
}

/// One smoother at one order.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Outcome {
    /// The smoother's short name, such as `kneser-ney`.
    pub smoother: &'static str,
    /// The order.
    pub order: usize,
    /// The smoother with its parameters.
    pub method: String,
    /// The share of the test part's n-grams of this order that training never saw.
    pub unseen_ngrams: f64,
    /// The figures on the test part, with a floor of [`FLOOR`].
    #[serde(flatten)]
    pub metrics: Metrics,
    /// The number of lines that were trained on.
    #[serde(skip)]
    pub trained_lines: usize,
    /// Discounts that fell back.
    pub notices: Vec<String>,
}

impl Outcome {
    /// Whether some token had no probability, so that the figures rest on the floor.
    fn is_floored(&self) -> bool {
        self.metrics.zero_probability() + self.metrics.undefined() > 0
    }
}

#[derive(Clone)]
struct Named(&'static str, Arc<dyn Smoother + Send + Sync>);

impl std::fmt::Debug for Named {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

impl Default for Comparison {
    fn default() -> Self {
        Self {
            orders: vec![1, 2, 3],
            tokenizer: Tokenizer::default(),
            seed: 0,
            test_ratio: 0.25,
            added: Vec::new(),
        }
    }
}

impl Comparison {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// The orders to compare.
    #[must_use]
    pub fn orders(self, orders: impl Into<Vec<usize>>) -> Self {
        Self { orders: orders.into(), ..self }
    }

    /// Adds a smoother of your own after the built-in ones. It has no row at an order that it
    /// refuses. A `name` that is a `String` is kept until the program ends.
    #[must_use]
    pub fn smoother(
        mut self,
        name: impl Into<Cow<'static, str>>,
        smoother: impl Smoother + Send + Sync + 'static,
    ) -> Self {
        let name = match name.into() {
            Cow::Borrowed(name) => name,
            Cow::Owned(name) => name.leak(),
        };
        self.added.push(Named(name, Arc::new(smoother)));
        self
    }

    /// The tokenizer. A BPE should be learned from the training part only.
    #[must_use]
    pub fn tokenizer(self, tokenizer: Tokenizer) -> Self {
        Self { tokenizer, ..self }
    }

    /// The seed that chooses the documents to tune on, and those that [`read`](Self::read) holds out.
    #[must_use]
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// The share of the corpus that [`read`](Self::read) holds out if it is given no test text.
    #[must_use]
    pub fn test_ratio(self, test_ratio: f64) -> Self {
        Self { test_ratio, ..self }
    }

    /// [`run`](Self::run) on inputs, with a tokenizer that is chosen or learned on the training
    /// part. Without `test`, a seeded share of `corpus` is held out.
    ///
    /// # Errors
    /// If a setting is invalid, or a text cannot be read or is too small to split.
    pub fn read(
        self,
        corpus: impl Into<Corpus>,
        test: Option<Corpus>,
        tokenizing: &Tokenizing,
    ) -> Result<Vec<Outcome>> {
        self.sorted_orders()?;
        if !(self.test_ratio > 0.0 && self.test_ratio < 1.0) {
            let problem = format!("{}; use a share between 0 and 1", self.test_ratio);
            return Err(Error::parameter("--test-ratio", problem));
        }
        let plan = tokenizing.plan(&Existing::default())?;
        let test = test.map(|mut test| test.documents(Purpose::Scoring)).transpose()?;
        let mut corpus = corpus.into();
        let documents = corpus.documents(plan.purpose())?;
        let name_corpus = |error| match error {
            Error::Parameter { name: "corpus", problem } => corpus.fault(problem),
            other => other,
        };
        let (train, test) = match test {
            Some(test) => (documents, test),
            None => {
                let split = Split::new().test(self.test_ratio).seed(self.seed);
                split
                    .apply(documents)
                    .map(|parts| (parts.train, parts.test))
                    .map_err(name_corpus)?
            }
        };
        self.tokenizer(plan.build(&train)?).run(&train, &test).map_err(name_corpus)
    }

    /// The orders, checked, rising and without repeats. There is at least one.
    fn sorted_orders(&self) -> Result<Vec<usize>> {
        let mut orders = self.orders.clone();
        orders.sort_unstable();
        orders.dedup();
        orders.iter().try_for_each(|&order| check_order(order))?;
        if orders.is_empty() {
            return Err(Error::parameter("orders", "none given"));
        }
        Ok(orders)
    }

    /// Trains on the lines of `train` and evaluates on those of `test`. Outcomes come order by
    /// order.
    ///
    /// # Errors
    /// If an order is out of range, `train` is too small to hold lines out for tuning, `test`
    /// is empty, or an added smoother fails or has the name of another.
    pub fn run(&self, train: &[impl AsRef<str>], test: &[impl AsRef<str>]) -> Result<Vec<Outcome>> {
        let orders = self.sorted_orders()?;
        let highest = orders[orders.len() - 1];
        let parts = Split::new()
            .test(0.0)
            .validation(0.1)
            .seed(self.seed)
            .apply(train.iter().map(AsRef::as_ref))?;
        let test = Vec::from_iter(test.iter().map(AsRef::as_ref)).join("\n");
        let text = |lines: &[&str]| Input::from_text(lines.join("\n"));
        let count = |earlier: Option<&Counts>, lines: &[&str]| {
            let mut counter =
                SparseCounter::<str>::new(highest)?.tokenizer(self.tokenizer.clone()).holding_out();
            earlier.map(|counts| counter.add_counts(counts)).transpose()?;
            counter.read(text(lines))?;
            counter.finish()
        };
        let most = count(None, &parts.train)?;
        let held_out = most.vocabulary().encode_all(text(&parts.validation))?;
        let counts = count(Some(&most), &parts.validation)?;
        let test_ids = counts.vocabulary().encode_all(Input::from_text(&*test))?;
        if test_ids.is_empty() {
            return Err(Error::parameter("test text", "it is empty; give at least one line"));
        }

        let trained_lines = train.len();
        let outcomes = orders.par_iter().map(|&order| {
            let unseen_ngrams = unseen_share(&counts, &test_ids, order);
            let evaluate = |Named(smoother, rule)| {
                let model = counts.estimator().order(order).run(&*rule)?.into_model()?;
                let mut metrics = Metrics::with_floor(FLOOR)?;
                metrics.read(&model, Input::from_text(&*test))?;
                let method = model.method().to_owned();
                let notices = model.notices().to_vec();
                Ok(Outcome {
                    smoother,
                    order,
                    method,
                    unseen_ngrams,
                    metrics,
                    trained_lines,
                    notices,
                })
            };
            let mut smoothers = built_in(&most, order, &held_out)?;
            let fitted = match held_out.len() {
                ..ENOUGH_TO_FIT => Fitted::cross_validate(&counts, order)?,
                _ => Fitted::fit(&most, order, &held_out)?,
            };
            smoothers.push(Named("fitted", Arc::new(fitted)));
            let suits = |named: &Named, order| counts.estimator().order(order).suits(&named.1);
            for named in &self.added {
                if smoothers.iter().any(|other| other.0 == named.0) {
                    let problem = format!("two are called '{}'; give each its own name", named.0);
                    return Err(Error::parameter("smoother", problem));
                }
                // One that suits no order is run all the same, for its error.
                if suits(named, order) || !orders.iter().any(|&order| suits(named, order)) {
                    smoothers.push(named.clone());
                }
            }
            smoothers.into_par_iter().map(evaluate).collect::<Result<Vec<_>>>()
        });
        Ok(outcomes.collect::<Result<Vec<_>>>()?.concat())
    }
}

fn built_in(counts: &Counts, order: usize, held_out: &[Id]) -> Result<Vec<Named>> {
    Ok(vec![
        Named("mle", Arc::new(Mle)),
        Named("add-one", Arc::new(AddAlpha::default())),
        Named("add-alpha", Arc::new(AddAlpha::fit(counts, order, held_out)?)),
        Named("interpolated", Arc::new(Interpolated::fit(counts, order, held_out)?)),
        Named("witten-bell", Arc::new(WittenBell)),
        Named("absolute-discount", Arc::new(AbsoluteDiscount::new())),
        Named("katz", Arc::new(Katz::new())),
        Named("kneser-ney", Arc::new(KneserNey::new())),
    ])
}

fn unseen_share(counts: &Counts, documents: &[Id], order: usize) -> f64 {
    let mut unseen = 0.0;
    let mut all = 0.0;
    counts.evidence(documents, order, |seen, full| {
        unseen += f64::from(!(full && seen.last().is_some_and(|longest| longest.count > 0)));
        all += 1.0;
    });
    unseen / all
}

//! The one estimator. It goes up the levels, and through each in chunks, so it needs no more
//! memory than the workspace allows.

use std::sync::Arc;

use super::row::RowWeights;
use super::view::CountView;
use super::{Estimate, Origin};
use crate::count::counts::Counts;
use crate::engine::runtime::column::{Column, ColumnBuilder};
use crate::engine::runtime::join::Join;
use crate::engine::trie::run::Run;
use crate::error::{Error, Result};
use crate::float::{Float, ln};
use crate::smooth::row::{Place, Rows};
use crate::smooth::{CountKind, Order, Rule, Smoother, Unseen};
use crate::vocabulary::Vocabulary;
use crate::vocabulary::token::{EOS, Id, Token};

const CUT_OFF: &str =
    "the counts are incomplete, as after a cut-off, and what they lack is reserved";

/// Settings for estimating from [`Counts`]: a lower order, or count pruning.
///
/// ```
/// use tallygram::{Counter, KneserNey, Model, SparseCounter};
///
/// let mut counter = SparseCounter::new(4)?;
/// counter.read("examples/sample.txt")?;
/// let counts = counter.finish()?;
/// let model: Model = counts.estimator().order(3).prune([0, 1]).run(&KneserNey::new())?.into_model()?;
/// assert!(model.ngrams()[2] < counts.ngrams()[2]);
/// # Ok::<(), tallygram::Error>(())
/// ```
#[derive(Debug)]
pub struct Estimator<'a, T: Token + ?Sized> {
    counts: &'a Counts<T>,
    order: usize,
    thresholds: Vec<u64>,
}

impl<T: Token + ?Sized> Counts<T> {
    /// Starts an estimate with settings of its own.
    pub fn estimator(&self) -> Estimator<'_, T> {
        Estimator { counts: self, order: self.order(), thresholds: Vec::new() }
    }
}

/// One level of an estimate, and the back-off weights of the level below.
struct Smoothed<F> {
    /// Kept only for the next level to build on.
    probs: Column<f64>,
    ln_probs: Column<F>,
    ln_backoffs: Column<F>,
}

#[derive(Default)]
struct SmoothingBuffers<F> {
    counts: Vec<u64>,
    kept: Vec<F>,
    pruned: Vec<bool>,
    probs: Vec<f64>,
    backoffs: Vec<f64>,
    ln_probs: Vec<F>,
    ln_backoffs: Vec<F>,
}

/// Checks that `smoother` and the count `thresholds` suit a model of `order`, so that a long job
/// can fail before it starts. The smoother is asked for its rules as if nothing had been counted.
pub(crate) fn check_settings<F: Float>(
    smoother: &dyn Smoother<str, F>,
    order: usize,
    thresholds: &[u64],
) -> Result<()> {
    check_thresholds(thresholds, order, smoother.unseen())?;
    let counts_of_counts = &[];
    let vocabulary = &Vocabulary::default();
    (1..=order).try_for_each(|n| {
        smoother
            .rule(&Order { n, highest: order, counts_of_counts, run: None, vocabulary })
            .map(drop)
    })
}

/// Fails, by name, unless `smoother` suits counts that have fractions.
pub(crate) fn check_takes_fractions<T: Token + ?Sized, F: Float>(
    smoother: &(impl Smoother<T, F> + ?Sized),
) -> Result<()> {
    if smoother.takes_fractions() {
        return Ok(());
    }
    let problem = format!(
        "{} needs whole counts, and these have fractions; use whole weights, or the smoother \
         witten-bell, interpolated, add-alpha or mle",
        smoother.name()
    );
    Err(Error::parameter("smoother", problem))
}

fn check_thresholds(thresholds: &[u64], order: usize, unseen: Unseen) -> Result<()> {
    let problem = if thresholds.len() > order || !thresholds.is_sorted() {
        format!("{thresholds:?}; give at most {order} counts that never decrease")
    } else if unseen != Unseen::BackOff && thresholds.iter().any(|&threshold| threshold > 0) {
        "this smoother has no lower order to prune to; use one that backs off".to_owned()
    } else {
        return Ok(());
    };
    Err(Error::parameter("prune thresholds", problem))
}

impl<T: Token + ?Sized> Estimator<'_, T> {
    /// Estimates a model of this order, which is at most that of the counts.
    #[must_use]
    pub fn order(self, order: usize) -> Self {
        Self { order, ..self }
    }

    /// Leaves out each n-gram whose count is at most the threshold for its length, as lmplz's
    /// `--prune` does. Thresholds start with unigrams, never decrease, and the last one repeats.
    #[must_use]
    pub fn prune(self, thresholds: impl Into<Vec<u64>>) -> Self {
        Self { thresholds: thresholds.into(), ..self }
    }

    /// Applies `smoother` to every context.
    ///
    /// # Errors
    /// If the order or thresholds do not suit the counts and the smoother, the smoother fails or
    /// gives weights that are negative, not finite or all zero, or a temporary file cannot be written.
    pub fn run<F: Float>(
        &self,
        smoother: &(impl Smoother<T, F> + ?Sized),
    ) -> Result<Estimate<T, F>> {
        self.check(smoother.unseen())?;
        if self.counts.has_fractions() {
            check_takes_fractions(smoother)?;
        }
        if smoother.unseen() != Unseen::BackOff && !self.counts.vocabulary.has_markers() {
            let counts = &self.counts.beginning_anywhere(self.order)?;
            return counts.estimator().smooth(smoother);
        }
        self.smooth(smoother)
    }

    fn smooth<F: Float>(
        &self,
        smoother: &(impl Smoother<T, F> + ?Sized),
    ) -> Result<Estimate<T, F>> {
        let Counts { run, vocabulary, .. } = self.counts;
        let mut ln_probs = Vec::new();
        let mut ln_backoffs = Vec::new();
        let mut discounts = Vec::new();
        let mut notices = Notices::default();
        let mut lower: Column<f64> = Vec::new().into();
        for (level, ngrams) in run.trie.levels[..self.order].iter().enumerate() {
            let plan = self.plan(level, smoother)?;
            if plan.weighed_rows > 0 && ngrams.len() > 0 {
                notices.add(level + 1, plan.rule.notice.as_deref());
            }
            let smoothed =
                if level == 0 { self.unigrams(&plan)? } else { self.level(&plan, &lower)? };
            discounts.push(plan.rule.discounts);
            lower = smoothed.probs;
            ln_probs.push(smoothed.ln_probs);
            if level > 0 {
                ln_backoffs.push(smoothed.ln_backoffs);
            }
        }
        let cut_off = (run.is_cut_off && self.order > 1).then(|| CUT_OFF.to_owned());
        let origin = Origin {
            method: smoother.name(),
            notices: [smoother.notice(), cut_off]
                .into_iter()
                .flatten()
                .chain(notices.lines())
                .collect(),
            discounts: if discounts.iter().all(Vec::is_empty) { Vec::new() } else { discounts },
            seen_contexts_only: smoother.unseen() == Unseen::Undefined,
        };
        let whole = Estimate {
            vocabulary: Arc::clone(vocabulary),
            trie: Arc::clone(&run.trie),
            ln_probs,
            ln_backoffs,
            origin,
        };
        let prunes = self.thresholds.iter().any(|&threshold| threshold > 0);
        let estimate = if prunes { self.without_rare_ngrams(whole)? } else { whole };
        run.trie.check()?;
        Ok(estimate)
    }

    /// Whether `smoother` has a rule for every order of the model.
    pub(crate) fn suits<F: Float>(&self, smoother: &(impl Smoother<T, F> + ?Sized)) -> bool {
        let is_refused = |level| matches!(self.plan(level, smoother), Err(Error::Parameter { .. }));
        !(0..self.order).any(is_refused)
    }

    /// Asks `smoother` how to treat `level`.
    fn plan<'a, F: Float>(
        &'a self,
        level: usize,
        smoother: &'a (impl Smoother<T, F> + ?Sized),
    ) -> Result<LevelPlan<'a, F>> {
        let Counts { run, vocabulary, .. } = self.counts;
        let is_top = level + 1 == self.order;
        let backs_off = smoother.unseen() == Unseen::BackOff;
        let view =
            CountView::new(run, level, !is_top && smoother.counts() == CountKind::Continuation)?;
        let counts_of_counts = &view.counts_of_counts(&run.trie.workspace)?;
        let rule = smoother.rule(&Order {
            n: level + 1,
            highest: self.order,
            counts_of_counts,
            run: Some(run),
            vocabulary,
        })?;
        // Without backing off, only full contexts are weighed and the rest stay uniform.
        let weighed_rows = match level {
            _ if is_top || backs_off => usize::MAX,
            0 => 0,
            _ => run.trie.starting_with_bos(level - 1),
        };
        let kept_outcomes = vocabulary.outcomes().filter(|&id| self.survives(0, id as usize));
        let uniform = 1.0 / kept_outcomes.count() as f64;
        Ok(LevelPlan { level, view, rule, weighed_rows, uniform, backs_off })
    }

    /// Drops the n-grams whose weight smoothing has already given to the reserve.
    fn without_rare_ngrams<F: Float>(&self, whole: Estimate<T, F>) -> Result<Estimate<T, F>> {
        let Estimate { mut vocabulary, trie, ln_probs, ln_backoffs, mut origin } = whole;
        let keep = |level, index| self.survives(level, index);
        let mut ids = Vec::from_iter(0..vocabulary.len() as Id);
        if self.threshold(0) > 0 {
            let (subset, new_ids) = vocabulary.subset(|id| keep(0, id as usize))?;
            vocabulary = Arc::new(subset);
            ids = new_ids;
        }
        origin.method += &format!(", pruned by counts {:?}", self.thresholds);
        Ok(Estimate {
            vocabulary,
            ln_probs: trie.retain_columns(ln_probs, &keep)?,
            ln_backoffs: trie.retain_columns(ln_backoffs, &keep)?,
            trie: Arc::new(trie.retain(self.order, &keep, &ids)?),
            origin,
        })
    }

    /// The counts of the n-grams that the order and the thresholds leave, unless ids change.
    pub(crate) fn surviving_counts(&self) -> Result<Option<Run>> {
        let run = &self.counts.run;
        if self.threshold(0) > 0 {
            return Ok(None);
        }
        if self.order == self.counts.order() && self.threshold(self.order) == 0 {
            return Ok(Some(run.clone()));
        }
        run.retain(self.order, &|level, index| self.survives(level, index)).map(Some)
    }

    fn check(&self, unseen: Unseen) -> Result<()> {
        let order = self.order;
        let counted = self.counts.order();
        if !(1..=counted).contains(&order) {
            let problem =
                format!("{order}; the counts are of order {counted}, so use 1 to {counted}");
            return Err(Error::parameter("order", problem));
        }
        check_thresholds(&self.thresholds, order, unseen)
    }

    fn threshold(&self, level: usize) -> u64 {
        self.thresholds.get(level).or(self.thresholds.last()).copied().unwrap_or(0)
    }

    #[inline]
    fn survives(&self, level: usize, index: usize) -> bool {
        let threshold = self.threshold(level);
        threshold == 0
            || self.counts.run.weight(level, index) > threshold.into()
            || level == 0 && index < self.counts.vocabulary.first() as usize
    }

    /// Level 0 differs from the rest in listing ids that were never seen.
    fn unigrams<F: Float>(&self, plan: &LevelPlan<'_, F>) -> Result<Smoothed<F>> {
        let vocabulary = &self.counts.vocabulary;
        let mut probs = vec![plan.uniform; vocabulary.len()];
        if plan.weighed_rows > 0 {
            let mut counts = Vec::new();
            let mut exact = Vec::new();
            plan.view.read_exact(0..vocabulary.len(), &mut counts, &mut exact);
            let words: Vec<Id> =
                (EOS..vocabulary.len() as Id).filter(|&id| counts[id as usize] > 0).collect();
            let counts = Vec::from_iter(words.iter().map(|&id| counts[id as usize]));
            let mut seen = vec![plan.uniform; words.len()];
            let mut entries = RowWeights {
                words: &words,
                counts: &counts,
                kept: &mut Vec::from_iter(words.iter().map(|&id| exact[id as usize])),
                pruned: &Vec::from_iter(words.iter().map(|&id| !self.survives(0, id as usize))),
                probs: &mut seen,
            };
            let rows = &Rows::new(&self.counts.run, 0, 0..1, plan.view.is_plain());
            let place = Place { rows, parent: 0 };
            probs.fill(entries.smooth(0..words.len(), place, &plan.rule)? * plan.uniform);
            words.iter().zip(seen).for_each(|(&id, prob)| probs[id as usize] = prob);
        }
        probs[..vocabulary.outcomes().start as usize].fill(0.0);
        let ln_probs = Vec::from_iter(probs.iter().map(|&prob| ln(prob))).into();
        Ok(Smoothed { probs: probs.into(), ln_probs, ln_backoffs: Vec::new().into() })
    }

    fn level<F: Float>(&self, plan: &LevelPlan<'_, F>, lower: &Column<f64>) -> Result<Smoothed<F>> {
        let trie = &self.counts.run.trie;
        let this = &trie.levels[plan.level];
        let chunks = trie.chunks(plan.level)?;
        let workspace = &trie.workspace;
        let suffixes = if plan.backs_off { trie.suffixes(plan.level)? } else { &[] };
        let ask =
            |chunk: usize, out: &mut Vec<u32>| out.extend(&suffixes[chunks[chunk].entries.clone()]);
        let lower =
            plan.backs_off.then(|| Join::new(workspace, &lower, chunks.len(), ask)).transpose()?;
        let feeds_next = plan.backs_off && plan.level + 1 < self.order;
        let mut probs = ColumnBuilder::new(workspace, if feeds_next { this.len() } else { 0 });
        let mut ln_probs = ColumnBuilder::new(workspace, this.len());
        let mut ln_backoffs = ColumnBuilder::new(workspace, this.starts.len());
        workspace.each(
            "Smoothing",
            &chunks,
            |chunk, buffers: &mut SmoothingBuffers<F>| {
                let range = chunk.entries.clone();
                match &lower {
                    Some(lower) => {
                        lower.answer(chunk.number, &suffixes[range.clone()], &mut buffers.probs)
                    }
                    None => refill(&mut buffers.probs, range.clone().map(|_| plan.uniform)),
                }
                plan.view.read_exact(range.clone(), &mut buffers.counts, &mut buffers.kept);
                if self.threshold(plan.level) > 0 {
                    refill(
                        &mut buffers.pruned,
                        range.clone().map(|at| !self.survives(plan.level, at)),
                    );
                }
                let SmoothingBuffers { counts, kept, pruned, probs, backoffs, .. } = buffers;
                let mut entries =
                    RowWeights { words: &this.words[range], counts, kept, pruned, probs };
                let rows = &Rows::new(
                    &self.counts.run,
                    plan.level,
                    chunk.rows.clone(),
                    plan.view.is_plain(),
                );
                backoffs.clear();
                for (row, parent) in this.rows(chunk.rows.clone()).zip(chunk.rows.clone()) {
                    let weighed = !row.is_empty() && parent < plan.weighed_rows;
                    let place = Place { rows, parent };
                    backoffs.push(if weighed {
                        entries.smooth(row, place, &plan.rule)?
                    } else {
                        1.0
                    });
                }
                refill(&mut buffers.ln_probs, buffers.probs.iter().map(|&prob| ln(prob)));
                refill(
                    &mut buffers.ln_backoffs,
                    buffers.backoffs.iter().map(|&backoff| ln(backoff)),
                );
                Ok(())
            },
            |_, buffers| {
                probs.push(if feeds_next { &buffers.probs } else { &[] })?;
                ln_probs.push(&buffers.ln_probs)?;
                ln_backoffs.push(&buffers.ln_backoffs)
            },
        )?;
        Ok(Smoothed {
            probs: probs.finish()?,
            ln_probs: ln_probs.finish()?,
            ln_backoffs: ln_backoffs.finish()?,
        })
    }
}

/// What is needed to smooth one level.
struct LevelPlan<'a, F> {
    level: usize,
    view: CountView<'a>,
    rule: Rule<'a, F>,
    /// Rows from this one on are left as the lower order has them.
    weighed_rows: usize,
    uniform: f64,
    backs_off: bool,
}

#[inline]
fn refill<V>(buffer: &mut Vec<V>, items: impl Iterator<Item = V>) {
    buffer.clear();
    buffer.extend(items);
}

/// Each notice with the orders that gave it.
#[derive(Default)]
struct Notices(Vec<(String, Vec<String>)>);

impl Notices {
    fn add(&mut self, order: usize, notice: Option<&str>) {
        let Some(notice) = notice else { return };
        match self.0.iter_mut().find(|(known, _)| known == notice) {
            Some((_, orders)) => orders.push(order.to_string()),
            None => self.0.push((notice.to_owned(), vec![order.to_string()])),
        }
    }

    fn lines(self) -> Vec<String> {
        let line = |(notice, orders): (String, Vec<String>)| {
            format!(
                "at order{} {} {notice}",
                if orders.len() > 1 { "s" } else { "" },
                orders.join(", ")
            )
        };
        self.0.into_iter().map(line).collect()
    }
}

//! The model that every smoother and every file becomes.

use std::panic::RefUnwindSafe;
use std::sync::{Arc, OnceLock};

use ndarray::Array1;

use super::rows::{BackoffRows, Rows};
use super::stored::Stored;
use super::{LanguageModel, unknown};
use crate::count::counts::Counts;
use crate::engine::runtime::memory;
use crate::engine::table::Table;
use crate::engine::table::pack::pack;
use crate::engine::table::score::{Prediction, Score};
use crate::engine::table::shape::Layout;
use crate::engine::table::state::State;
use crate::engine::table::writer::Columns;
use crate::error::{Error, Result};
use crate::estimate::{Estimate, Origin};
use crate::float::Float;
use crate::io::format::Format;
use crate::smooth::Smoother;
use crate::text::tokenizer::Tokenizer;
use crate::vocabulary::Vocabulary;
use crate::vocabulary::token::{BOS, Id, Spell, Token, Word};

/// A trained n-gram model in back-off form. Query it through [`LanguageModel`].
///
/// It does not depend on the smoother that made it, never changes, and can be shared between
/// threads. Clones share the same table.
///
/// ```
/// use tallygram::{Counter, KneserNey, LanguageModel, Model, SparseCounter};
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("model.tg");
///
/// let mut counter = SparseCounter::new(3)?;
/// counter.read("examples/sample.txt")?;
/// let model: Model = counter.finish()?.estimate(&KneserNey::new())?;
/// model.save(&path)?;
/// let opened: Model = Model::open(&path)?;
/// assert_eq!(opened.prob(["the"], "train"), model.prob(["the"], "train"));
/// # Ok::<(), tallygram::Error>(())
/// ```
pub struct Model<T: Token + ?Sized = str, F: Float = f32> {
    pub(crate) vocabulary: Arc<Vocabulary<T>>,
    pub(crate) table: Arc<Stored<F>>,
    pub(crate) origin: Origin,
    /// The native file that the table lies in, if it does.
    pub(crate) file: Option<Arc<dyn ModelFile>>,
    start: State,
    unknown_penalty: OnceLock<f64>,
}

/// A file that a model's table lies in.
pub(crate) trait ModelFile: Send + Sync + RefUnwindSafe {
    /// Fails if the file is damaged or has changed.
    fn verify(&self) -> Result<()>;
}

impl<T: Token + ?Sized> Counts<T> {
    /// The model that `smoother` makes of these counts. See [`estimator`](Self::estimator) for a
    /// lower order, pruning, and models larger than memory.
    ///
    /// # Errors
    /// As for [`Estimator::run`](crate::Estimator::run) and [`Estimate::pack`].
    pub fn estimate<F: Float>(
        &self,
        smoother: &(impl Smoother<T, F> + ?Sized),
    ) -> Result<Model<T, F>> {
        self.estimator().run(smoother)?.into_model()
    }
}

impl Counts {
    /// [`estimate`](Self::estimate) for `str` tokens and `f32` weights, so that no type need be
    /// named. [`ToModel`] has it for other tokens.
    ///
    /// # Errors
    /// As for [`estimate`](Self::estimate).
    pub fn model(&self, smoother: &(impl Smoother + ?Sized)) -> Result<Model> {
        self.estimate(smoother)
    }
}

/// [`Counts::model`] for any type of token. It is a trait so that the method for `str` comes first,
/// where `["a", "b"]` leaves open whether the tokens are `str` or `&str`.
pub trait ToModel<T: Token + ?Sized> {
    /// The model that `smoother` makes, with `f32` weights.
    ///
    /// # Errors
    /// As for [`Counts::estimate`].
    fn model(&self, smoother: &(impl Smoother<T> + ?Sized)) -> Result<Model<T>>;
}

impl<T: Token + ?Sized> ToModel<T> for Counts<T> {
    fn model(&self, smoother: &(impl Smoother<T> + ?Sized)) -> Result<Model<T>> {
        self.estimate(smoother)
    }
}

impl<T: Token + ?Sized, F: Float> Estimate<T, F> {
    /// Packs the estimate in memory for querying, in the fast layout.
    ///
    /// # Errors
    /// As for [`pack`](Self::pack).
    pub fn into_model(self) -> Result<Model<T, F>> {
        self.pack(Layout::Fast)
    }

    /// Packs the estimate in memory for querying.
    ///
    /// # Errors
    /// If an order needs more than [`MAX_NGRAMS`](crate::MAX_NGRAMS) slots, or the shard that the
    /// estimate comes from was overwritten.
    pub fn pack(&self, layout: Layout) -> Result<Model<T, F>> {
        let mut bytes =
            memory::with_capacity(self.ngrams().iter().sum::<usize>() * (10 + 3 * size_of::<F>()));
        let shape = pack(&self.columns(), layout, &mut |piece| {
            memory::reserve(&mut bytes, piece.len());
            bytes.extend_from_slice(piece);
            Ok(())
        })?;
        self.trie.check()?;
        let table =
            Table::new(bytes.into(), shape, self.vocabulary.len(), self.origin.seen_contexts_only);
        Ok(Model::new(
            Arc::clone(&self.vocabulary),
            Stored::Native(table.expect("a fresh table is whole")),
            self.origin.clone(),
        ))
    }

    pub(crate) fn columns(&self) -> Columns<'_, F> {
        Columns { trie: &self.trie, ln_probs: &self.ln_probs, ln_backoffs: &self.ln_backoffs }
    }
}

impl<T: Token + ?Sized, F: Float> Model<T, F> {
    pub(crate) fn new(vocabulary: Arc<Vocabulary<T>>, table: Stored<F>, origin: Origin) -> Self {
        let start = table.step(&State::default(), BOS).1;
        Self {
            vocabulary,
            table: Arc::new(table),
            origin,
            file: None,
            start,
            unknown_penalty: OnceLock::new(),
        }
    }

    /// Has text read with `tokenizer`, as a model whose file could not hold it needs.
    #[must_use]
    pub fn with_tokenizer(mut self, tokenizer: Tokenizer) -> Self
    where
        T: Spell,
    {
        Vocabulary::set_tokenizer(&mut self.vocabulary, tokenizer);
        Self { unknown_penalty: OnceLock::new(), ..self }
    }

    /// The length of the longest n-grams.
    pub fn order(&self) -> usize {
        self.ngrams().len()
    }

    /// The number of n-grams of each length from 1.
    pub fn ngrams(&self) -> &[usize] {
        self.table.ngrams()
    }

    /// How the model was made: its smoother and parameters, and any pruning or mixing.
    pub fn method(&self) -> &str {
        &self.origin.method
    }

    /// What the smoother wanted its user to know, such as a discount that fell back.
    pub fn notices(&self) -> &[String] {
        &self.origin.notices
    }

    /// What the smoother took off a count of 1, 2 and so on, at each order from 1. It is empty if
    /// the smoother has no discounts, and for a model from ARPA or from other models.
    pub fn discounts(&self) -> &[Vec<f64>] {
        &self.origin.discounts
    }

    /// The format whose table is queried: that of a KenLM binary, or else the native one.
    pub fn format(&self) -> Format {
        self.table.format()
    }

    /// How a native table is laid out. A KenLM binary counts as fast.
    pub fn layout(&self) -> Layout {
        self.table.native().map_or(Layout::Fast, Table::layout)
    }

    /// Fails if the model's file is damaged or has changed. Whatever makes another model of this
    /// one must ask, or it would hide the damage under a fresh checksum.
    pub(crate) fn verify(&self) -> Result<()> {
        self.file.as_ref().map_or(Ok(()), |file| file.verify())
    }

    /// `None` if the context has no distribution.
    pub(crate) fn rows(&self, state: &State) -> Option<Rows<'_, F>> {
        let rows = match &*self.table {
            Stored::Native(table) => {
                Rows::Native(table.context_rows(state, self.vocabulary.outcomes().start)?)
            }
            Stored::Kenlm(file) => Rows::Kenlm(Box::new(file.table.rows(state))),
        };
        (!self.is_replaced()).then_some(rows)
    }

    /// Whether what was just read of the table may be from another file.
    #[inline]
    fn is_replaced(&self) -> bool {
        self.table.bytes().is_replaced()
    }
}

impl<T: Word + ?Sized, F: Float> Model<T, F> {
    /// The `k` likeliest outcomes after the start of a line, best first. With `complete`, its last
    /// word is taken as partly typed; see [`complete_text`](LanguageModel::complete_text).
    ///
    /// # Errors
    /// If the context has no distribution, or the tokenizer or [`check`](LanguageModel::check)
    /// fails.
    pub fn predict(&self, prefix: &str, k: usize, complete: bool) -> Result<Vec<Prediction<F>>> {
        self.vocabulary.check_spelled()?;
        let best = if complete {
            self.complete_text(prefix, k)?
        } else {
            self.top_k(&self.state_after(&self.vocabulary.encode_prefix(prefix)?), k)
        };
        self.check()?;
        best.ok_or(Error::Undefined)
    }
}

impl<T: Token + ?Sized, F: Float> LanguageModel<T, F> for Model<T, F> {
    type State = State;

    #[inline]
    fn vocabulary(&self) -> &Vocabulary<T> {
        &self.vocabulary
    }

    #[inline]
    fn start(&self) -> State {
        self.start
    }

    #[inline(always)]
    fn step(&self, state: &State, id: Id) -> (Score<F>, State) {
        let (score, next) = self.table.step(state, id);
        (if self.is_replaced() { Score::undefined() } else { score }, next)
    }

    fn no_context(&self) -> State {
        State::default()
    }

    fn step_many(&self, steps: &[(State, Id)], results: &mut Vec<(Score<F>, State)>) {
        self.table.step_many(steps, results);
        if self.is_replaced() {
            results.iter_mut().for_each(|(score, _)| *score = Score::undefined());
        }
    }

    fn score_batch(&self, ids: &[Id], scores: &mut Vec<Score<F>>) {
        self.table.score_batch(ids, scores);
        if self.is_replaced() {
            scores.fill(Score::undefined());
        }
    }

    fn distribution(&self, state: &State) -> Option<Array1<F>> {
        let mut scores = vec![Score::impossible(); self.vocabulary.len()];
        self.rows(state)?.fill(&mut scores);
        scores.into_iter().map(Score::prob).collect()
    }

    /// Each large row is sorted when first needed and then kept, at 8 bytes an entry.
    fn top_k_where(
        &self,
        state: &State,
        k: usize,
        wanted: &dyn Fn(Id) -> bool,
    ) -> Option<Vec<Prediction<F>>> {
        Some(self.rows(state)?.top_k(k, wanted))
    }

    fn backoff_rows(&self, state: &State) -> Option<Box<dyn BackoffRows<F> + '_>> {
        Some(self.rows(state)?.boxed())
    }

    fn max_context(&self) -> Option<usize> {
        Some(self.order() - 1)
    }

    fn unknown_penalty(&self) -> f64 {
        *self.unknown_penalty.get_or_init(|| unknown::penalty(self))
    }

    fn check(&self) -> Result<()> {
        self.table.bytes().check()
    }
}

impl<T: Token + ?Sized, F: Float> Clone for Model<T, F> {
    fn clone(&self) -> Self {
        let vocabulary = Arc::clone(&self.vocabulary);
        let table = Arc::clone(&self.table);
        Self {
            vocabulary,
            table,
            origin: self.origin.clone(),
            file: self.file.clone(),
            start: self.start,
            unknown_penalty: self.unknown_penalty.clone(),
        }
    }
}

impl<T: Token + ?Sized, F: Float> std::fmt::Debug for Model<T, F> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut fields = f.debug_struct("Model");
        fields
            .field("method", &self.method())
            .field("ngrams", &self.ngrams())
            .finish_non_exhaustive()
    }
}

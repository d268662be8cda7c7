use std::sync::Arc;

use ndarray::{ArrayD, ArrayView1, ArrayViewD};
use rayon::prelude::*;

use super::{cells, digits};
use crate::engine::runtime::memory;
use crate::engine::table::score::Score;
use crate::error::Result;
use crate::float::Float;
use crate::model::LanguageModel;
use crate::model::backoff::Model;
use crate::vocabulary::Vocabulary;
use crate::vocabulary::token::{BOS, Id, Token};

/// A [`Model`] written out as a table with a row for every possible context.
///
/// ```
/// use tallygram::{Counter, DenseCounter, DenseModel, Mle, Vocabulary};
///
/// let mut counter = DenseCounter::new(2, Vocabulary::<char>::closed("ABC".chars())?)?;
/// counter.add("AB".chars())?;
/// let a = counter.vocabulary().id(&'A');
/// let c = counter.vocabulary().id(&'C');
/// let model: DenseModel<char, f64> = DenseModel::new(&counter.finish()?.estimate(&Mle)?)?;
/// assert_eq!(model.row(&[a]).unwrap().to_vec(), [0.0, 0.0, 0.0, 1.0, 0.0]);
/// assert_eq!(model.row(&[c]), None);
/// # Ok::<(), tallygram::Error>(())
/// ```
pub struct DenseModel<T: Token + ?Sized = str, F: Float = f32> {
    vocabulary: Arc<Vocabulary<T>>,
    /// A table for each length of context. The short ones serve fragments that lack BOS.
    scores: Vec<Vec<Score<F>>>,
    probs: Vec<F>,
    defined: ArrayD<bool>,
}

/// A row of a [`DenseModel`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DenseState {
    len: usize,
    row: usize,
}

impl<T: Token + ?Sized, F: Float> DenseModel<T, F> {
    /// Tabulates `model`.
    ///
    /// # Errors
    /// If the table would not fit in memory.
    pub fn new(model: &Model<T, F>) -> Result<Self> {
        let side = model.vocabulary.len();
        let order = model.order();
        cells(side, order, 2 * size_of::<Score<F>>() + size_of::<F>())?;
        let tabulate = |len: usize| {
            let mut scores = memory::with_capacity(side.pow(len as u32 + 1));
            scores.resize(side.pow(len as u32 + 1), Score::impossible());
            scores.par_chunks_mut(side).enumerate().for_each_with(
                vec![BOS; len],
                |context, (index, row)| {
                    digits(index, side, context);
                    match model.rows(&model.state_after(context)) {
                        Some(rows) => rows.fill(row),
                        None => row.fill(Score::undefined()),
                    }
                },
            );
            scores
        };
        let scores: Vec<_> = (0..order).map(tabulate).collect();
        let probs: Vec<F> =
            scores[order - 1].par_iter().map(|score| score.prob().unwrap_or(F::nan())).collect();
        let defined = probs.iter().step_by(side).map(|prob| !prob.is_nan()).collect();
        let defined =
            ArrayD::from_shape_vec(vec![side; order - 1], defined).expect("the sizes agree");
        Ok(Self { vocabulary: Arc::clone(&model.vocabulary), scores, probs, defined })
    }

    /// The length of the n-grams.
    pub fn order(&self) -> usize {
        self.scores.len()
    }

    /// The probabilities, with one axis for each token of an n-gram, indexed by id. Contexts at
    /// the start of a document are padded with BOS. An undefined row is all NaN, never zeros.
    pub fn table(&self) -> ArrayViewD<'_, F> {
        ArrayViewD::from_shape(vec![self.vocabulary.len(); self.order()], &self.probs)
            .expect("the sizes agree")
    }

    /// Whether each row of [`table`](Self::table) has a distribution.
    pub fn defined(&self) -> ArrayViewD<'_, bool> {
        self.defined.view()
    }

    /// The distribution after `context`, or `None` if it is undefined or `context` is not
    /// `order - 1` ids of the vocabulary.
    pub fn row(&self, context: &[Id]) -> Option<ArrayView1<'_, F>> {
        let side = self.vocabulary.len();
        if context.len() + 1 != self.order() || context.iter().any(|&id| id as usize >= side) {
            return None;
        }
        let row = context.iter().fold(0, |row, &id| row * side + id as usize);
        Some(ArrayView1::from(&self.probs[row * side..][..side])).filter(|row| !row[0].is_nan())
    }
}

impl<T: Token + ?Sized, F: Float> LanguageModel<T, F> for DenseModel<T, F> {
    type State = DenseState;

    fn vocabulary(&self) -> &Vocabulary<T> {
        &self.vocabulary
    }

    fn start(&self) -> DenseState {
        DenseState { len: self.order() - 1, row: 0 }
    }

    fn no_context(&self) -> DenseState {
        DenseState { len: 0, row: 0 }
    }

    fn max_context(&self) -> Option<usize> {
        Some(self.order() - 1)
    }

    #[inline]
    fn step(&self, state: &DenseState, id: Id) -> (Score<F>, DenseState) {
        let side = self.vocabulary.len();
        let len = (state.len + 1).min(self.order() - 1);
        let cell = state.row * side + if (id as usize) < side { id as usize } else { 0 };
        let score = self.scores.get(state.len).and_then(|table| table.get(cell));
        match score.copied().unwrap_or(Score::undefined()) {
            score if (id as usize) < side => (
                score,
                DenseState {
                    len,
                    row: cell % len.checked_sub(1).map_or(1, |shorter| self.scores[shorter].len()),
                },
            ),
            score if score.ln_prob().is_none() => (score, self.no_context()),
            _ => (Score::impossible(), self.no_context()),
        }
    }
}

impl<T: Token + ?Sized, F: Float> std::fmt::Debug for DenseModel<T, F> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("DenseModel").field("shape", &self.table().shape()).finish_non_exhaustive()
    }
}

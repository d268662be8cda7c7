use ndarray::ArrayViewD;

use super::{cells, digits};
use crate::count::Counter;
use crate::count::counts::Counts;
use crate::engine::runtime::memory;
use crate::engine::runtime::workspace::Workspace;
use crate::engine::trie::check_order;
use crate::engine::trie::sorter::Sorter;
use crate::error::Result;
use crate::vocabulary::Vocabulary;
use crate::vocabulary::token::{BOS, EOS, Id, Token};
use crate::weight::{MILLION, Total, Weight};

/// A [`Counter`] with a cell for every possible n-gram of a fixed vocabulary.
///
/// ```
/// use tallygram::{BOS, Counter, DenseCounter, Vocabulary};
///
/// let mut counter = DenseCounter::new(2, Vocabulary::<char>::closed("ABC".chars())?)?;
/// counter.add("AAB".chars())?;
/// let a = counter.vocabulary().id(&'A') as usize;
/// assert_eq!(counter.table()[[BOS as usize, a]], 1);
/// # Ok::<(), tallygram::Error>(())
/// ```
pub struct DenseCounter<T: Token + ?Sized = str> {
    vocabulary: Vocabulary<T>,
    order: usize,
    cells: Vec<u64>,
    /// What each cell has beyond its whole count, or nothing while no weight has had a fraction.
    millionths: Vec<u32>,
    /// The sum of all cells.
    total: Total,
}

impl<T: Token + ?Sized> DenseCounter<T> {
    /// A counter with a cell for every n-gram of `order` over `vocabulary`.
    ///
    /// # Errors
    /// If the order is out of range, or the table would not fit in memory.
    pub fn new(order: usize, vocabulary: Vocabulary<T>) -> Result<Self> {
        check_order(order)?;
        let cells = memory::zeroed(cells(vocabulary.len(), order, size_of::<u64>())?);
        Ok(Self { vocabulary, order, cells, millionths: Vec::new(), total: Total::default() })
    }

    /// The counts, with one axis for each token of an n-gram, indexed by id. Contexts at the
    /// start of a document are padded with BOS. Fractions are rounded down.
    pub fn table(&self) -> ArrayViewD<'_, u64> {
        ArrayViewD::from_shape(vec![self.vocabulary.len(); self.order], &self.cells)
            .expect("the sizes agree")
    }
}

impl<T: Token + ?Sized> Counter<T> for DenseCounter<T> {
    fn vocabulary(&self) -> &Vocabulary<T> {
        &self.vocabulary
    }

    fn add_ids(&mut self, document: &[Id]) -> Result<()> {
        self.add_weighted_ids(document, Weight::ONE)
    }

    fn add_weighted_ids(&mut self, document: &[Id], weight: Weight) -> Result<()> {
        self.vocabulary.check_document(document)?;
        self.total = self.total.plus(document.len() + 1, weight)?;
        let (whole, millionths) = weight.split();
        if millionths > 0 {
            self.millionths.resize(self.cells.len(), 0);
        }
        let side = self.vocabulary.len();
        let contexts = self.cells.len() / side;
        let mut cell = BOS as usize;
        for (at, &id) in document.iter().chain(&[EOS]).enumerate() {
            let oldest = at.checked_sub(self.order).map_or(BOS, |at| document[at]);
            cell = (cell - oldest as usize * contexts) * side + id as usize;
            self.cells[cell] += whole;
            if let Some(rest) = self.millionths.get_mut(cell) {
                let (carried, left) =
                    Weight::of_parts((*rest + millionths).into(), MILLION).split();
                self.cells[cell] += carried;
                *rest = left;
            }
        }
        Ok(())
    }

    fn finish(self) -> Result<Counts<T>> {
        let vocabulary_len = self.vocabulary.len();
        let mut sorter = Sorter::new(self.order, Workspace::default());
        let mut padded = vec![BOS; self.order];
        let count = |cell: usize| match self.millionths.get(cell) {
            Some(&rest) => Weight::of_parts(self.cells[cell] * MILLION + u64::from(rest), MILLION),
            None => self.cells[cell].into(),
        };
        for cell in (0..self.cells.len()).filter(|&cell| count(cell) > Weight::ZERO) {
            let count = count(cell);
            digits(cell, self.vocabulary.len(), &mut padded);
            let first = padded.iter().rposition(|&id| id == BOS).unwrap_or(0);
            for start in first..self.order {
                sorter.add_ngram(&padded[start..], count, vocabulary_len)?;
            }
            if padded.last() == Some(&EOS) {
                sorter.add_ngram(&[BOS], count, vocabulary_len)?;
            }
        }
        Counts::new(self.vocabulary, sorter.finish(vocabulary_len)?)
    }
}

impl<T: Token + ?Sized> std::fmt::Debug for DenseCounter<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("DenseCounter").field("shape", &self.table().shape()).finish_non_exhaustive()
    }
}

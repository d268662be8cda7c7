//! From a packed model back to sorted columns.

use std::sync::Arc;

use super::backoff::Model;
use super::stored::Stored;
use crate::engine::runtime::column::ColumnBuilder;
use crate::engine::runtime::workspace::Workspace;
use crate::engine::table::Table;
use crate::engine::table::kenlm::list::Listed;
use crate::engine::trie::union::{Operand, union};
use crate::error::Result;
use crate::estimate::Estimate;
use crate::float::Float;
use crate::vocabulary::token::Token;

impl<T: Token + ?Sized, F: Float> Model<T, F> {
    /// The model as sorted columns in memory, to be packed or saved in another form.
    ///
    /// A KenLM probing binary has only the hashes of its n-grams. They are recovered by a search
    /// whose time grows with the square of the vocabulary: 40 seconds for 500,000 words.
    ///
    /// # Errors
    /// If the model's file is damaged or has been overwritten, or has no word strings.
    pub fn to_estimate<G: Float>(&self) -> Result<Estimate<T, G>> {
        self.vocabulary.check_spelled()?;
        let Listed { trie, ln_probs, ln_backoffs } = match &*self.table {
            Stored::Native(table) => self.unpack(table)?,
            Stored::Kenlm(file) => file.list()?,
        };
        self.table.bytes().release();
        let vocabulary = Arc::clone(&self.vocabulary);
        let origin = self.origin.clone();
        Ok(Estimate { vocabulary, trie: Arc::new(trie), ln_probs, ln_backoffs, origin })
    }

    /// The model itself, unless its table is KenLM's and must be packed anew.
    pub(crate) fn with_native_table(&self) -> Result<Self> {
        match &*self.table {
            Stored::Native(_) => Ok(self.clone()),
            Stored::Kenlm(_) => self.to_estimate()?.into_model(),
        }
    }

    fn unpack<G: Float>(&self, table: &Table<F>) -> Result<Listed<G>> {
        self.verify()?;
        let workspace = Workspace::unbounded();
        let builders = |&len| [0, 1].map(|_| ColumnBuilder::new(&workspace, len));
        let mut columns: Vec<_> = self.ngrams().iter().map(builders).collect();
        let mut part = Vec::new();
        let trie = union(
            &workspace,
            &[Operand { ngrams: table, ids: None }],
            self.order(),
            self.vocabulary.len(),
            |level, members, weights: &mut Vec<[F; 2]>| {
                weights.push(table.weights(level, members[0].slot));
                Ok(())
            },
            |level, weights| {
                let wanted = if level + 1 == self.order() { 1 } else { 2 };
                columns[level][..wanted].iter_mut().enumerate().try_for_each(|(which, column)| {
                    part.clear();
                    part.extend(weights.iter().map(|pair| G::of(pair[which].as_f64())));
                    column.push(&part)
                })
            },
        )?;
        let mut ln_probs = Vec::new();
        let mut ln_backoffs = Vec::new();
        for [probs, backoffs] in columns {
            ln_probs.push(probs.finish()?);
            ln_backoffs.push(backoffs.finish()?);
        }
        ln_backoffs.pop();
        self.verify()?;
        Ok(Listed { trie, ln_probs, ln_backoffs })
    }
}

//! From a packed model back to sorted columns.

use std::sync::Arc;

use super::backoff::Model;
use crate::engine::runtime::column::ColumnBuilder;
use crate::engine::runtime::workspace::Workspace;
use crate::engine::trie::union::{Operand, union};
use crate::error::Result;
use crate::estimate::Estimate;
use crate::float::Float;
use crate::vocabulary::token::Token;

impl<T: Token + ?Sized, F: Float> Model<T, F> {
    /// The model as sorted columns in memory, to be packed or saved in another form.
    ///
    /// # Errors
    /// If the model's file is damaged or has been overwritten.
    pub fn to_estimate<G: Float>(&self) -> Result<Estimate<T, G>> {
        self.verify()?;
        let workspace = Workspace::unbounded();
        let table = &*self.table;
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
        let vocabulary = Arc::clone(&self.vocabulary);
        let origin = self.origin.clone();
        Ok(Estimate { vocabulary, trie: Arc::new(trie), ln_probs, ln_backoffs, origin })
    }
}

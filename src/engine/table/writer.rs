//! What the writers of both layouts read from and write to.

use crate::engine::runtime::column::Column;
use crate::engine::trie::Trie;
use crate::error::Result;

/// What is packed: a trie, with a column of weights beside each level.
pub(crate) struct Columns<'a, F> {
    /// It may have more levels than are packed.
    pub(crate) trie: &'a Trie,
    pub(crate) ln_probs: &'a [Column<F>],
    /// For every level but the highest.
    pub(crate) ln_backoffs: &'a [Column<F>],
}

impl<F> Columns<'_, F> {
    pub(super) fn order(&self) -> usize {
        self.ln_probs.len()
    }
}

/// Passes on the bytes of a table, and knows how many there have been.
pub(super) struct TableWriter<'a> {
    out: &'a mut (dyn FnMut(&[u8]) -> Result<()> + Send),
    len: usize,
}

impl<'a> TableWriter<'a> {
    pub(super) fn new(out: &'a mut (dyn FnMut(&[u8]) -> Result<()> + Send)) -> Self {
        Self { out, len: 0 }
    }

    pub(super) fn put(&mut self, bytes: &[u8]) -> Result<()> {
        self.len += bytes.len();
        (self.out)(bytes)
    }

    /// Pads to a multiple of 8, and returns the length.
    pub(super) fn align(&mut self) -> Result<usize> {
        self.put(&[0; 8][..self.len.next_multiple_of(8) - self.len])?;
        Ok(self.len)
    }

    /// Writes `bytes` at the next multiple of 8, and returns where.
    pub(super) fn section(&mut self, bytes: &[u8]) -> Result<usize> {
        let at = self.align()?;
        self.put(bytes)?;
        Ok(at)
    }
}

//! Finding the pieces that a text begins with.

use yada::DoubleArray;
use yada::builder::DoubleArrayBuilder;

/// `None` if it is empty.
pub(super) struct Trie(Option<DoubleArray<Vec<u8>>>);

impl Trie {
    /// `None` if a piece is repeated, empty or has a NUL.
    pub(super) fn new(mut pieces: Vec<(&str, u32)>) -> Option<Self> {
        if pieces.is_empty() {
            return Some(Self(None));
        }
        pieces.sort_unstable();
        let units = DoubleArrayBuilder::build(&pieces).ok()?;
        Some(Self(Some(DoubleArray::new(units).ok()?)))
    }

    /// Calls `visit` with the id and the length of each piece that `text` begins with, from the
    /// shortest.
    #[inline]
    pub(super) fn for_each_prefix(&self, text: &str, mut visit: impl FnMut(u32, usize)) {
        let Some(array) = &self.0 else { return };
        array.common_prefix_search(text).for_each(|(id, len)| visit(id, len));
    }

    #[inline]
    pub(super) fn longest(&self, text: &str) -> Option<usize> {
        self.0.as_ref()?.common_prefix_search(text).last().map(|(_, len)| len)
    }
}

//! What a smoother is told of one context.

use crate::vocabulary::token::Id;

/// What was seen after one context.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Row<'a> {
    /// The ids that followed, in order. There is at least one.
    pub successors: &'a [Id],
    /// The count of each, at least 1.
    pub counts: &'a [u64],
    /// The sum of the counts.
    pub total: u64,
}

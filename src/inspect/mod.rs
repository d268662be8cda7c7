//! Seeing inside a model: a [`Table`] of counts and probabilities, and an [`Explanation`] of how
//! each probability of a text arises. Both print as text and as HTML.

mod arithmetic;
mod explanation;
mod heat_map;
pub(crate) mod page;
mod selection;
pub(crate) mod svg;
mod table;

pub use self::arithmetic::{Arithmetic, Formula};
pub use self::explanation::{Attempt, Explained, Explanation, Found};
pub use self::selection::{MAX_TABLE_SIDE, Selection};
pub use self::table::Table;

//! Whole tables as `ndarray` arrays, for small vocabularies.
//!
//! A table has one axis for each token of an n-gram, indexed by id. A context at the start of a
//! document is padded with BOS on the left.

pub(crate) mod counter;
pub(crate) mod model;

use crate::engine::runtime::system::available_memory;
use crate::error::{Error, Result};

/// The cells in a table of `order` axes of length `side`, if they fit in memory.
fn cells(side: usize, order: usize, bytes_per_cell: usize) -> Result<usize> {
    let cells = (side as f64).powi(order as i32);
    let bytes = cells * bytes_per_cell as f64;
    if bytes > 1e6 && bytes > available_memory() as f64 {
        return Err(Error::Limit(format!(
            "a dense table of {side}^{order} = {cells:.3e} cells needs {:.3e} bytes, more than is \
             available; use the sparse SparseCounter and Model",
            bytes
        )));
    }
    Ok(side.pow(order as u32))
}

/// The ids that make up `index`, most significant first.
fn digits(mut index: usize, side: usize, ids: &mut [u32]) {
    for id in ids.iter_mut().rev() {
        *id = (index % side) as u32;
        index /= side;
    }
}

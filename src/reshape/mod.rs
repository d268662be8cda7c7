//! New models from old ones: mixing and pruning.

mod flow;
mod linear;
mod mix;
pub(crate) mod mixture;
pub(crate) mod prune;
mod refit;

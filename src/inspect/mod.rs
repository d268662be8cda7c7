//! Seeing inside a model.

pub(crate) mod page;
pub(crate) mod svg;

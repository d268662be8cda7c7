#![doc = include_str!("../../../docs/smoothers.md")]

mod cache;
mod dirichlet;
mod weather;

pub use crate::cache::Cache;
pub use crate::dirichlet::Dirichlet;
pub use crate::weather::Weather;

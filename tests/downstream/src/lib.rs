#![doc = include_str!("../../../docs/smoothers.md")]

mod cache;
mod dirichlet;
mod good_turing;
mod weather;
mod window;

pub use crate::cache::Cache;
pub use crate::dirichlet::Dirichlet;
pub use crate::good_turing::SimpleGoodTuring;
pub use crate::weather::Weather;
pub use crate::window::Window;

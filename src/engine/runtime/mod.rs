//! Threads, memory and temporary files: what every stage runs on. Nothing here knows of n-grams.

#[cfg(unix)]
mod bus_error;
pub(crate) mod column;
#[cfg(all(unix, feature = "cli"))]
pub(crate) mod interrupt;
pub(crate) mod join;
pub(crate) mod mapping;
pub(crate) mod memory;
pub(crate) mod pipeline;
pub(crate) mod system;
pub mod workers;
pub(crate) mod workspace;

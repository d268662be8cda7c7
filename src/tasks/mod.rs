//! Whole jobs, from inputs to a checked output. The command line and the Python package only fill
//! these in, so all three have the same defaults, checks and guards.
//!
//! Every parameter is checked before any text is read, and no job replaces a text that it reads.
//!
//! ```
//! use tallygram::tasks::{Counting, Destination, Method, Smoothing, Training};
//! # let folder = tempfile::tempdir().unwrap();
//! # let path = folder.path().join("model.arpa");
//!
//! let training = Training {
//!     counting: Counting { order: Some(4), min_count: Some(2), ..Counting::default() },
//!     smoothing: Smoothing { method: Method::WittenBell, ..Smoothing::default() },
//!     ..Training::default()
//! };
//! let estimate = training.write::<f32>("examples/sample.txt", Destination::new(&path))?;
//! assert_eq!((estimate.order(), estimate.method()), (4, "witten-bell"));
//! # Ok::<(), tallygram::Error>(())
//! ```

pub mod compare;
mod corpus;
mod counting;
mod destination;
pub(crate) mod filter;
mod linear;
mod mix;
mod mixing;
mod opening;
pub(crate) mod prune;
mod recipe;
mod restrict;
mod smoothing;
mod tokenizing;
mod training;

pub use self::corpus::Corpus;
pub use self::counting::{CountFormat, Counting};
pub use self::destination::Destination;
pub use self::mixing::Mixing;
pub use self::opening::Opening;
pub use self::prune::keep::Keep;
pub use self::recipe::Recipe;
pub use self::smoothing::{Method, Smoothing};
pub use self::tokenizing::Tokenizing;
pub use self::training::Training;

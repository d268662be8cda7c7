//! `tallygram._native`, the compiled part of the Python package. It only translates between Python
//! and the library. Its types are declared in `tallygram/_native.pyi`.

#![deny(unsafe_code)]

mod arrow;
mod batch;
mod by_ids;
mod compare;
mod counts;
mod error;
mod filter;
mod ids;
mod job;
mod kenlm;
mod mix;
mod model;
mod opening;
mod options;
mod precision;
mod reading;
mod scoring;
mod source;
mod stored;
mod tokens;
mod train;
mod views;

#[pyo3::pymodule(gil_used = true)]
mod _native {
    use std::ffi::OsString;
    use std::io::Write;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        compare::compare,
        counts::{Counts, count},
        filter::filter_corpus,
        kenlm::{FullScoreReturn, State},
        mix::mix,
        model::Model,
        opening::{from_bytes, load, reopen},
        train::{train, train_to_file},
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// Both model classes are called `Model`, so one is exported under another name.
    #[pymodule_init]
    fn export_kenlm_model(module: &Bound<'_, PyModule>) -> PyResult<()> {
        module.add("KenlmModel", module.py().get_type::<crate::kenlm::KenlmModel>())
    }

    /// Run the command line with these arguments, the first being its name. Returns its exit code.
    #[pyfunction]
    fn run_command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
        py.detach(|| {
            let code = tallygram::cli::run(arguments);
            // Python's exit does not flush Rust's buffer.
            let _ = std::io::stdout().flush();
            code
        })
    }
}

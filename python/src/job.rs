//! Long calls, which release the GIL and answer signals.

use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use tallygram::workers;

use crate::error::OrRaise;

/// Where long calls run. Each gets a pool of its own, because the threads of rayon's global pool
/// would be missing after a fork.
#[derive(Clone, Copy)]
pub(crate) struct Jobs<'py> {
    pub(crate) py: Python<'py>,
    threads: Option<usize>,
}

impl<'py> Jobs<'py> {
    pub(crate) fn new(py: Python<'py>, threads: Option<usize>) -> Self {
        Self { py, threads }
    }

    /// Runs `job` until it ends or a signal handler raises an exception.
    pub(crate) fn run<R: Send>(
        self,
        job: impl FnOnce() -> tallygram::Result<R> + Send,
    ) -> PyResult<R> {
        let (threads, mut raised) = (self.threads, None);
        let watch = |_| {
            raised = Python::try_attach(|py| py.check_signals().err()).flatten();
            if raised.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let outcome =
            self.py.detach(|| catch_unwind(AssertUnwindSafe(|| workers::run(threads, job, watch))));
        match (raised, outcome) {
            (Some(exception), _) => Err(exception),
            (None, Ok(result)) => result.or_raise(),
            (None, Err(panic)) => {
                let message = panic.downcast_ref::<String>().map(String::as_str);
                let message = message.or(panic.downcast_ref::<&str>().copied()).unwrap_or("panic");
                Err(PyRuntimeError::new_err(format!("a bug in tallygram: {message}")))
            }
        }
    }
}

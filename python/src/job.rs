//! Long calls, which release the GIL and answer signals.
//!
//! A job runs on threads of its own, because those of rayon's global pool would be missing after a
//! fork. Meanwhile the calling thread checks for signals, and runs the job's *errands*: whatever
//! needs Python, such as reading an iterable, which a database cursor allows on no other thread.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::types::PyList;
use tallygram::{Error, workers};

use crate::error::OrRaise;

const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

/// How long a stopped job is waited for. One that is stuck, as on a silent pipe, then ends on its
/// own, and writes no file.
const GRACE: Duration = Duration::from_millis(400);

type Errand = Box<dyn FnOnce(Python<'_>) -> PyResult<()> + Send>;

enum Message {
    Errand(Errand),
    Ended,
}

pub(crate) struct Job<'py> {
    py: Python<'py>,
    threads: Option<usize>,
    caller: Caller,
    messages: Receiver<Message>,
}

/// The calling thread, as a job sees it.
#[derive(Clone)]
pub(crate) struct Caller(Sender<Message>);

impl Caller {
    /// Has the calling thread run `errand`. If that raises an exception, the call does.
    pub(crate) fn ask<R: Send + 'static>(
        &self,
        errand: impl FnOnce(Python<'_>) -> PyResult<R> + Send + 'static,
    ) -> tallygram::Result<R> {
        let (reply, answer) = mpsc::channel();
        let errand = move |py: Python<'_>| errand(py).map(|result| drop(reply.send(result)));
        self.0.send(Message::Errand(Box::new(errand))).map_err(|_| Error::Interrupted)?;
        answer.recv().map_err(|_| Error::Interrupted)
    }
}

/// Tells the calling thread that the job has ended, even by a panic.
struct Ending(Caller);

impl Drop for Ending {
    fn drop(&mut self) {
        let _ = self.0.0.send(Message::Ended);
    }
}

impl<'py> Job<'py> {
    pub(crate) fn new(py: Python<'py>, threads: Option<usize>) -> Self {
        let (sender, messages) = mpsc::channel();
        Self { py, threads, caller: Caller(sender), messages }
    }

    pub(crate) fn caller(&self) -> Caller {
        self.caller.clone()
    }

    /// Runs `work` until it ends, or a signal handler or an errand raises an exception.
    pub(crate) fn run<R: Send + 'static>(
        self,
        work: impl FnOnce() -> tallygram::Result<R> + Send + 'static,
    ) -> PyResult<R> {
        let Self { py, threads, caller, mut messages } = self;
        let stopped = Arc::new(AtomicBool::new(false));
        let is_stopped = Arc::clone(&stopped);
        let watch = move |_| {
            if is_stopped.load(Relaxed) {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        };
        let thread = thread::Builder::new().spawn(move || {
            let _ending = Ending(caller);
            workers::run(threads, work, watch)
        })?;
        if let Err(exception) = serve(py, &mut messages) {
            stopped.store(true, Relaxed);
            // An errand that is dropped fails.
            py.detach(move || while let Ok(Message::Errand(_)) = messages.recv_timeout(GRACE) {});
            return Err(exception);
        }
        result_of(thread)
    }
}

/// Runs errands and signal handlers until the job ends.
fn serve(py: Python<'_>, messages: &mut Receiver<Message>) -> PyResult<()> {
    loop {
        let messages = &mut *messages;
        match py.detach(move || messages.recv_timeout(SIGNAL_INTERVAL)) {
            Ok(Message::Ended) => return Ok(()),
            Ok(Message::Errand(errand)) => errand(py)?,
            Err(_) => {}
        }
        py.check_signals()?;
    }
}

fn result_of<R>(thread: JoinHandle<tallygram::Result<R>>) -> PyResult<R> {
    let result = thread.join().map_err(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str);
        let message = message.or(panic.downcast_ref::<&str>().copied()).unwrap_or("panic");
        PyRuntimeError::new_err(format!("a bug in tallygram: {message}"))
    });
    result?.or_raise()
}

/// A list of `items`. Making millions of objects takes seconds, so it answers signals meanwhile.
pub(crate) fn list<'py>(
    py: Python<'py>,
    items: Vec<impl IntoPyObject<'py>>,
) -> PyResult<Bound<'py, PyList>> {
    const BETWEEN_CHECKS: usize = 1 << 14;
    if items.len() <= BETWEEN_CHECKS {
        return PyList::new(py, items);
    }
    let list = PyList::empty(py);
    for (index, item) in items.into_iter().enumerate() {
        if index % BETWEEN_CHECKS == 0 {
            py.check_signals()?;
        }
        list.append(item)?;
    }
    Ok(list)
}

//! Choosing the number of threads, watching progress and stopping a job.
//!
//! Parallel work runs on the current rayon pool, so none of this is needed for ordinary use.
//!
//! ```
//! use std::ops::ControlFlow;
//! use tallygram::{Counter, SparseCounter, workers};
//!
//! let count = || {
//!     let mut counter = SparseCounter::<str>::new(3)?;
//!     counter.read("examples/sample.txt")?;
//!     counter.finish()
//! };
//! let counts = workers::run(Some(1), count, |_progress| ControlFlow::Continue(()))?;
//! assert_eq!(counts.order(), 3);
//! # Ok::<(), tallygram::Error>(())
//! ```

use std::cell::OnceCell;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::error::{Error, Result};

const MAX_THREADS: usize = 1024;

/// How far the current stage of a job has come.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Progress {
    /// What is being done, such as `Reading`.
    pub stage: &'static str,
    /// Units of work finished in this stage.
    pub done: u64,
    /// Units of work in this stage, if known.
    pub total: Option<u64>,
}

#[derive(Default)]
struct Control {
    stopped: AtomicBool,
    progress: Mutex<Progress>,
}

thread_local! {
    /// Set on the threads of a pool made by `run`.
    static CONTROL: OnceCell<Arc<Control>> = const { OnceCell::new() };
}

/// Runs `job` on a new pool of `threads` threads (one per core for `None`). Meanwhile the calling
/// thread calls `watch` twenty times a second; if that breaks, the job ends with
/// [`Error::Interrupted`].
///
/// # Errors
/// Those of `job`, or if `threads` is not from 1 to 1024 or they cannot be started.
pub fn run<R: Send>(
    threads: Option<usize>,
    job: impl FnOnce() -> Result<R> + Send,
    mut watch: impl FnMut(Progress) -> ControlFlow<()>,
) -> Result<R> {
    if let Some(threads) = threads.filter(|n| !(1..=MAX_THREADS).contains(n)) {
        return Err(Error::parameter("threads", format!("{threads}; use 1 to {MAX_THREADS}")));
    }
    let control = Arc::new(Control::default());
    let shared = Arc::clone(&control);
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(threads.unwrap_or(0))
        .start_handler(move |_| CONTROL.with(|cell| drop(cell.set(Arc::clone(&shared)))))
        .build()
        .map_err(|error| Error::parameter("threads", format!("{error}; ask for fewer")))?;
    let (sender, receiver) = mpsc::channel();
    pool.in_place_scope(|scope| {
        scope.spawn(move |_| drop(sender.send(job())));
        loop {
            match receiver.recv_timeout(Duration::from_millis(50)) {
                Ok(result) => return result,
                // The job panicked, and the scope passes that on.
                Err(RecvTimeoutError::Disconnected) => return Err(Error::Interrupted),
                Err(RecvTimeoutError::Timeout) => {
                    let progress = *lock(&control.progress);
                    if watch(progress).is_break() {
                        control.stopped.store(true, Ordering::Relaxed);
                        return Err(Error::Interrupted);
                    }
                }
            }
        }
    })
}

/// A place where a job can be stopped. The library's own loops call this; a long loop of yours
/// inside [`run`] can too.
///
/// # Errors
/// [`Error::Interrupted`] once the watcher has stopped the job.
pub fn checkpoint() -> Result<()> {
    match CONTROL.with(|cell| cell.get().is_some_and(|c| c.stopped.load(Ordering::Relaxed))) {
        true => Err(Error::Interrupted),
        false => Ok(()),
    }
}

pub(crate) fn report(stage: &'static str, done: u64, total: Option<u64>) {
    CONTROL.with(|cell| {
        if let Some(control) = cell.get() {
            *lock(&control.progress) = Progress { stage, done, total };
        }
    });
}

/// Locks `mutex`. Poison is ignored, because the panic that caused it is already on its way up.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

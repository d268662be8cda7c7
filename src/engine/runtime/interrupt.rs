//! Putting off Ctrl-C for a moment, so that a job can remove its unfinished output.
//!
//! On Linux's own file systems that output has no name, and vanishes with the process. On NFS and
//! other systems it is a hidden file, which only the process can remove.
#![allow(unsafe_code)]

use std::ffi::c_int;
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};
use std::time::Duration;

/// How long a job may take to stop, before the process ends without it.
const GRACE: Duration = Duration::from_millis(500);

/// The signal that has come, or zero.
static CAUGHT: AtomicI32 = AtomicI32::new(0);

/// Catches the signals that would end the process, until it is dropped. It then ends the process
/// if one has come.
pub(crate) struct Interrupts(Vec<c_int>);

impl Interrupts {
    pub(crate) fn catch() -> Self {
        let catch = |&signal: &c_int| {
            // SAFETY: `note` only stores to an atomic, and an earlier handler is put back.
            unsafe {
                let earlier = libc::signal(signal, note as *const () as usize);
                if earlier != libc::SIG_DFL {
                    libc::signal(signal, earlier);
                }
                earlier == libc::SIG_DFL
            }
        };
        Self([libc::SIGINT, libc::SIGTERM].into_iter().filter(catch).collect())
    }

    /// Whether a signal has come. If so, the process ends soon, whether or not the job stops.
    pub(crate) fn has_come(&self) -> bool {
        let has_come = CAUGHT.load(Relaxed) != 0;
        if has_come {
            std::thread::spawn(|| {
                std::thread::sleep(GRACE);
                end_if_caught();
            });
        }
        has_come
    }
}

impl Drop for Interrupts {
    fn drop(&mut self) {
        for &signal in &self.0 {
            // SAFETY: the default action is always valid.
            unsafe { libc::signal(signal, libc::SIG_DFL) };
        }
        end_if_caught();
    }
}

extern "C" fn note(signal: c_int) {
    CAUGHT.store(signal, Relaxed);
}

/// Ends the process as the signal would have, so that a shell's loop stops too.
fn end_if_caught() {
    let signal = CAUGHT.load(Relaxed);
    if signal != 0 {
        // SAFETY: the default action is always valid.
        unsafe {
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        }
    }
}

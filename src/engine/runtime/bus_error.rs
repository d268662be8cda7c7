//! Surviving the truncation of a mapped file.
//!
//! `cp new old` first cuts `old` to nothing, and reading a mapped page that is no longer in the
//! file raises SIGBUS, which ends the process. For the ranges registered here a handler maps zeros
//! in the file's place instead, and the [`Mapping`](super::mapping::Mapping) reports the change.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

/// The start and length of each guarded range, or zeros. A handler can take no lock.
static RANGES: [[AtomicUsize; 2]; 4096] = [const { [const { AtomicUsize::new(0) }; 2] }; 4096];

/// What SIGBUS did before.
static PREVIOUS: OnceLock<libc::sigaction> = OnceLock::new();

/// Guards a range until it is dropped, which must be before the range is unmapped.
pub(super) struct Guard(&'static [AtomicUsize; 2]);

impl Guard {
    /// `None` if too many ranges are guarded already. `map` must be a whole read-only mapping.
    pub(super) fn new(map: &[u8]) -> Option<Self> {
        PREVIOUS.get_or_init(install);
        let address = map.as_ptr().expose_provenance();
        let claim = |[start, _]: &&[AtomicUsize; 2]| {
            start.compare_exchange(0, address, SeqCst, SeqCst).is_ok()
        };
        let range = RANGES.iter().find(claim)?;
        range[1].store(map.len(), SeqCst);
        Some(Self(range))
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        self.0[1].store(0, SeqCst);
        self.0[0].store(0, SeqCst);
    }
}

fn install() -> libc::sigaction {
    // SAFETY: zeros are a valid `sigaction`, and `handle` has the signature that SA_SIGINFO asks
    // for.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        let mut previous = action;
        action.sa_sigaction = handle as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
        libc::sigaction(libc::SIGBUS, &raw const action, &raw mut previous);
        previous
    }
}

extern "C" fn handle(signal: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
    // SAFETY: the system passes a valid `info`.
    let address = unsafe { (*info).si_addr() }.addr();
    let mut ranges = RANGES.iter().map(|[start, len]| (start.load(SeqCst), len.load(SeqCst)));
    if let Some((start, len)) = ranges.find(|&(start, len)| address.wrapping_sub(start) < len) {
        let start = std::ptr::with_exposed_provenance_mut(start);
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_FIXED;
        // SAFETY: the range is a mapping of ours that is being read, so it is still there. It stays
        // readable and of the same length, and its readers trust none of its bytes.
        if unsafe { libc::mmap(start, len, libc::PROT_READ, flags, -1, 0) } != libc::MAP_FAILED {
            return;
        }
    }
    // Any other fault gets what it would have got without this handler.
    // SAFETY: all three calls are allowed in a handler, and the action is one the system gave.
    unsafe {
        match PREVIOUS.get() {
            Some(previous) => _ = libc::sigaction(signal, previous, std::ptr::null_mut()),
            None => _ = libc::signal(signal, libc::SIG_DFL),
        }
        libc::raise(signal);
    }
}

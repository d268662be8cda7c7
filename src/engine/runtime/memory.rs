//! Mapping, prefetching and paging hints. Only this module and the two signal handlers have
//! `unsafe` code.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::sync::Mutex;

use bytemuck::Zeroable;
use memmap2::Mmap;

use super::workers::lock;

/// Items whose prefetches are issued together: enough for the cache misses to overlap, and few
/// enough for what they load to stay in cache until it is used.
pub(crate) const PREFETCH_GROUP: usize = 256;

/// Asks the processor to start loading `slice[index]`. Any index is allowed.
///
/// A prefetch that misses the TLB holds up the instructions after it, so only a few overlap if
/// they are spread through a long loop. Issue them together, in a short loop of their own.
#[inline(always)]
pub(crate) fn prefetch<T>(slice: &[T], index: usize) {
    let address = slice.as_ptr().wrapping_add(index);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, whatever the address, and SSE is part of x86-64.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(address.cast());
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch never faults, whatever the address, and changes no register or memory.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
    let _ = address;
}

/// Calls `visit` on each of `items`, once `load` has started to fetch the memory that it will read.
///
/// Each is asked for twice, because processors differ. Zen 5 needs the requests of a group together.
/// Zen 3 scores a large model in two fifths less time if each is repeated shortly before its turn.
#[inline(always)]
pub(crate) fn visit_prefetched<T>(items: &[T], load: impl Fn(&T), mut visit: impl FnMut(&T)) {
    const AHEAD: usize = 16;
    for group in items.chunks(PREFETCH_GROUP) {
        group.iter().for_each(&load);
        for (at, item) in group.iter().enumerate() {
            load(group.get(at + AHEAD).unwrap_or(item));
            visit(item);
        }
    }
}

/// Makes room for `additional` more items, in huge pages if the vector is large.
pub(crate) fn reserve<T>(vec: &mut Vec<T>, additional: usize) {
    // The amount is often an upper bound, so a refusal is left for a later push to meet.
    if vec.capacity() - vec.len() < additional && vec.try_reserve(additional).is_ok() {
        prefer_huge_pages(vec.as_ptr().cast(), vec.capacity() * size_of::<T>());
    }
}

/// An empty vector with room for `capacity` items, in huge pages if it is large.
pub(crate) fn with_capacity<T>(capacity: usize) -> Vec<T> {
    let mut vec = Vec::new();
    reserve(&mut vec, capacity);
    vec
}

/// A vector of zeros, in huge pages if it is large.
pub(crate) fn zeroed<T: Zeroable>(len: usize) -> Vec<T> {
    let vec: Vec<T> = bytemuck::zeroed_vec(len);
    prefer_huge_pages(vec.as_ptr().cast(), size_of_val(vec.as_slice()));
    vec
}

/// [`zeroed`] for a table that is about to be read and written all over. Its pages are asked for at
/// once, since each would otherwise fault when first read and again when first written.
pub(crate) fn resident_zeros<T: Zeroable>(len: usize) -> Vec<T> {
    let vec: Vec<T> = zeroed(len);
    #[cfg(target_os = "linux")]
    if size_of_val(vec.as_slice()) >= 64 << 10 {
        advise(vec.as_ptr().cast(), size_of_val(vec.as_slice()), libc::MADV_POPULATE_WRITE);
    }
    vec
}

/// Asks for a large range of memory to be backed by huge pages.
#[cfg_attr(not(target_os = "linux"), allow(unused_variables))]
pub(crate) fn prefer_huge_pages(start: *const u8, bytes: usize) {
    #[cfg(target_os = "linux")]
    if bytes >= 4 << 20 {
        advise(start, bytes, libc::MADV_HUGEPAGE);
    }
}

/// The `advice` must be about how pages are backed. A kernel that does not know it refuses it.
#[cfg(target_os = "linux")]
fn advise(start: *const u8, bytes: usize, advice: libc::c_int) {
    let before = start.addr() % rustix::param::page_size();
    // SAFETY: such advice never changes what the pages hold.
    unsafe { libc::madvise(start.wrapping_sub(before).cast_mut().cast(), before + bytes, advice) };
}

/// Gives back to the system the freed memory that the allocator would otherwise keep resident.
pub(crate) fn release_freed() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: the call takes no pointer and touches only memory that is free.
    unsafe {
        libc::malloc_trim(0);
    }
}

/// While one lives, the allocator keeps little of what is freed.
///
/// glibc otherwise keeps up to 64 MiB for each thread, out of reach of [`release_freed`].
#[derive(Debug)]
pub(crate) struct Thrift(());

static THRIFTS: Mutex<usize> = Mutex::new(0);

impl Thrift {
    /// Lets the threads keep about `bytes` between them.
    pub(crate) fn new(bytes: usize) -> Self {
        let each = (bytes / rayon::current_num_threads()).clamp(1 << 17, 32 << 20) as i32;
        let mut thrifts = lock(&THRIFTS);
        *thrifts += 1;
        keep_freed_blocks(each, each);
        Self(())
    }
}

impl Drop for Thrift {
    fn drop(&mut self) {
        let mut thrifts = lock(&THRIFTS);
        *thrifts -= 1;
        if *thrifts == 0 {
            // Where glibc's own tuning ends up in a program that frees large blocks.
            keep_freed_blocks(32 << 20, 64 << 20);
        }
    }
}

/// Sets the largest block that the allocator reuses, and how much it keeps at the end of a heap.
#[cfg_attr(not(all(target_os = "linux", target_env = "gnu")), allow(unused_variables))]
fn keep_freed_blocks(largest: i32, kept: i32) {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: the calls take no pointer, and change only where later blocks come from.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, largest);
        libc::mallopt(libc::M_TRIM_THRESHOLD, kept);
    }
}

/// Maps `file` for reading.
pub(crate) fn map(file: &File) -> io::Result<Mmap> {
    // SAFETY: another program can change the bytes. They are only ever read as plain numbers,
    // with every index checked, and `Mapping` discards the results if they did change.
    unsafe { Mmap::map(file) }
}

/// The last eight bytes of `map` as they are now, however recently they were read.
#[inline]
pub(crate) fn last_bytes(map: &[u8]) -> [u8; 8] {
    std::sync::atomic::fence(std::sync::atomic::Ordering::Acquire);
    let last = map.last_chunk::<8>().unwrap_or(&[0; 8]);
    // SAFETY: the pointer comes from a reference.
    unsafe { std::ptr::read_volatile(last) }
}

/// Takes the pages of `map` out of resident memory. They come back when next read.
#[cfg_attr(not(unix), allow(unused_variables))]
pub(crate) fn release(map: &Mmap) {
    #[cfg(unix)]
    // SAFETY: `map` is a shared, read-only view of a file, so dropped pages return unchanged.
    let _ = unsafe { map.unchecked_advise(memmap2::UncheckedAdvice::DontNeed) };
}

/// Starts writing part of `file` to disk without waiting, so that the final sync is short.
#[cfg_attr(not(target_os = "linux"), allow(unused_variables))]
pub(crate) fn start_writeback(file: &File, start: u64, len: u64) {
    #[cfg(target_os = "linux")]
    // SAFETY: the call takes no pointer, and the descriptor stays open while `file` is borrowed.
    unsafe {
        use std::os::fd::AsRawFd;
        libc::sync_file_range(file.as_raw_fd(), start as _, len as _, libc::SYNC_FILE_RANGE_WRITE);
    }
}

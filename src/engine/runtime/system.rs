//! What the system says of this process's memory.

/// What is taken to be available if the system is not asked or does not tell: 2.5 GiB.
const ASSUMED_MEMORY: usize = 5 << 29;

/// The address space that a thread takes for its stack and its allocator's arena.
const THREAD_ADDRESSES: usize = 72 << 20;

/// The bytes that this process could still use for tables.
pub(crate) fn available_memory() -> usize {
    physical_memory().unwrap_or(ASSUMED_MEMORY).min(addressable_memory().unwrap_or(usize::MAX))
}

#[cfg(not(feature = "system-memory"))]
fn physical_memory() -> Option<usize> {
    None
}

#[cfg(feature = "system-memory")]
fn physical_memory() -> Option<usize> {
    use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

    let mut system = System::new().ok()?;
    system.refresh_memory();
    let own_limits = sysinfo::get_current_pid().ok().and_then(|pid| {
        let nothing = ProcessRefreshKind::nothing().without_tasks();
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, nothing);
        system.process(pid)?.cgroup_limits()
    });
    let limits = [own_limits, system.cgroup_limits()].into_iter().flatten();
    let left = limits.map(|limits| limits.total_memory.saturating_sub(limits.rss));
    left.fold(system.available_memory(), u64::min).try_into().ok()
}

/// A quarter of what `ulimit` leaves. Mapped temporary files need addresses too, and a growing
/// table reserves up to twice its size.
fn addressable_memory() -> Option<usize> {
    let limit = address_space_limit()?;
    let threads = rayon::current_num_threads() * THREAD_ADDRESSES;
    Some(limit.saturating_sub(process_size(0).unwrap_or(0).max(threads)) / 4)
}

/// The lower of `ulimit -v` and `ulimit -d`, if either is set.
#[cfg(unix)]
pub(super) fn address_space_limit() -> Option<usize> {
    use rustix::process::{Resource, getrlimit};
    let limits = [Resource::As, Resource::Data].map(|resource| getrlimit(resource).current);
    limits.into_iter().flatten().min()?.try_into().ok()
}

#[cfg(not(unix))]
pub(super) fn address_space_limit() -> Option<usize> {
    None
}

/// The bytes of this process that are in memory, mapped files included, if the system tells.
pub(super) fn resident_memory() -> Option<usize> {
    process_size(1)
}

/// A field of `/proc/self/statm` in bytes: the address space first, then what is resident.
#[cfg(target_os = "linux")]
fn process_size(field: usize) -> Option<usize> {
    let sizes = std::fs::read_to_string("/proc/self/statm").ok()?;
    Some(sizes.split(' ').nth(field)?.parse::<usize>().ok()? * rustix::param::page_size())
}

#[cfg(not(target_os = "linux"))]
fn process_size(_: usize) -> Option<usize> {
    None
}

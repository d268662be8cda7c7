//! The memory budget and the temporary folder.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};

use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

use super::mapping::Mapping;
use super::memory;
use super::pipeline::usual_jobs;
use super::workers::lock;
use crate::error::{Error, Result};

const MIN_BUDGET: usize = 1 << 20;

/// How much memory training may use, and where the rest goes.
///
/// Tables that do not fit are kept in temporary files that have no name, so none outlives the
/// process. The result is the same, to the byte, under any budget.
#[derive(Clone, Debug)]
pub struct Workspace {
    budget: usize,
    folder: Option<Arc<Path>>,
    usage: Arc<Usage>,
}

#[derive(Debug, Default)]
struct Usage {
    columns: AtomicUsize,
    vocabulary: AtomicUsize,
    disk: AtomicUsize,
    peak_disk: AtomicUsize,
    passed: AtomicUsize,
    maps: Mutex<Vec<Weak<Mapping>>>,
}

impl Default for Workspace {
    /// Four fifths of the memory that is available now, within any container's limit.
    fn default() -> Self {
        Self::of(available_memory().map_or(2 << 30, |bytes| bytes / 5 * 4).max(64 << 20))
    }
}

/// The bytes that this process could still allocate, if the system tells.
pub(crate) fn available_memory() -> Option<usize> {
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

impl Workspace {
    /// A workspace with the budget and the temporary folder that are given, or else the defaults.
    ///
    /// # Errors
    /// As for [`with_memory`](Self::with_memory) and [`temp_dir`](Self::temp_dir).
    pub fn new(memory: Option<usize>, temp_dir: Option<&Path>) -> Result<Self> {
        let workspace = memory.map_or_else(|| Ok(Self::default()), Self::with_memory)?;
        temp_dir.into_iter().try_fold(workspace, Self::temp_dir)
    }

    /// A budget of `bytes`, which must be at least 1 MiB. The vocabulary stays in memory and may
    /// take up to half.
    pub fn with_memory(bytes: usize) -> Result<Self> {
        if bytes < MIN_BUDGET {
            let problem = format!("{bytes} bytes is too small to work in; give at least 1M");
            return Err(Error::parameter("memory budget", problem));
        }
        Ok(Self::of(bytes))
    }

    /// Puts temporary files in `folder` instead of the system's temporary folder.
    pub fn temp_dir(mut self, folder: impl AsRef<Path>) -> Result<Self> {
        self.folder = Some(folder.as_ref().into());
        self.temp_file()?;
        Ok(self)
    }

    /// The most bytes that temporary files have held at one time.
    pub fn peak_temp_bytes(&self) -> usize {
        self.usage.peak_disk.load(Relaxed)
    }

    fn of(budget: usize) -> Self {
        Self { budget, folder: None, usage: Arc::default() }
    }

    /// For work on a model that is in memory already.
    pub(crate) fn unbounded() -> Self {
        Self::of(usize::MAX / 2)
    }

    // The budget is split three ways: a quarter for finished columns, an eighth for the jobs in
    // flight, and the rest for the vocabulary and one stage's working tables.

    /// Bytes that one stage may use for its working tables.
    pub(crate) fn room(&self) -> usize {
        let room = self.budget - self.budget / 4 - self.budget / 8;
        room.saturating_sub(self.usage.vocabulary.load(Relaxed)).max(self.budget / 32)
    }

    /// Bytes that the jobs in flight may use together.
    pub(crate) fn job_room(&self) -> usize {
        self.budget / 8
    }

    /// How many jobs of `bytes` each may be in flight.
    pub(crate) fn jobs(&self, bytes: usize) -> usize {
        (self.job_room() / bytes).clamp(3, usual_jobs())
    }

    /// How many n-grams one job should handle.
    pub(crate) fn chunk_len(&self) -> usize {
        (self.budget / 4096 / rayon::current_num_threads()).clamp(256, 1 << 14)
    }

    pub(crate) fn hold_vocabulary(&self, bytes: usize) -> Result<()> {
        self.usage.vocabulary.store(bytes, Relaxed);
        if bytes > self.budget / 2 {
            return Err(Error::Limit(format!(
                "the memory budget of {} MiB is too small: the vocabulary may take half, and has \
                 reached {:.1} MiB; raise the budget or give a word list",
                self.budget >> 20,
                bytes as f64 / f64::from(1 << 20),
            )));
        }
        Ok(())
    }

    pub(crate) fn temp_file(&self) -> Result<File> {
        tempfile::tempfile_in(self.folder()).map_err(|error| self.temp_error(error))
    }

    pub(crate) fn temp_error(&self, error: std::io::Error) -> Error {
        Error::io("use the temporary folder", self.folder(), error)
    }

    fn folder(&self) -> PathBuf {
        self.folder.as_deref().map_or_else(tempfile::env::temp_dir, Path::to_owned)
    }

    /// Has the pages of `map` counted against the budget; see [`Self::passed`].
    pub(crate) fn watch(&self, map: &Arc<Mapping>) {
        let mut maps = lock(&self.usage.maps);
        maps.retain(|map| map.strong_count() > 0);
        maps.push(Arc::downgrade(map));
    }

    /// Notes that a stage went through `bytes` of columns. Now and then this gives the pages of
    /// mapped files and of freed tables back, which keeps resident memory within the budget.
    pub(crate) fn passed(&self, bytes: usize) {
        let before = self.usage.passed.fetch_add(bytes, Relaxed);
        let every = |step: usize| before / step != before.wrapping_add(bytes) / step;
        if every((self.budget / 32).max(4 << 20)) {
            memory::release_freed();
        }
        if every(self.budget / 64) {
            let maps: Vec<_> = lock(&self.usage.maps).iter().filter_map(Weak::upgrade).collect();
            maps.iter().for_each(|map| map.release());
        }
    }
}

/// One column's share of a workspace, given back on drop.
#[derive(Debug)]
pub(crate) struct Lease {
    pub(crate) workspace: Workspace,
    memory: usize,
    disk: usize,
}

impl Lease {
    pub(crate) fn new(workspace: &Workspace) -> Self {
        Self { workspace: workspace.clone(), memory: 0, disk: 0 }
    }

    /// Takes `bytes` of memory, and says whether the budget allows it.
    pub(crate) fn take_memory(&mut self, bytes: usize) -> bool {
        self.memory += bytes;
        self.workspace.usage.columns.fetch_add(bytes, Relaxed) + bytes <= self.workspace.budget / 4
    }

    pub(crate) fn free_memory(&mut self) {
        self.workspace.usage.columns.fetch_sub(std::mem::take(&mut self.memory), Relaxed);
    }

    pub(crate) fn take_disk(&mut self, bytes: usize) {
        let usage = &self.workspace.usage;
        self.disk += bytes;
        usage.peak_disk.fetch_max(usage.disk.fetch_add(bytes, Relaxed) + bytes, Relaxed);
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.free_memory();
        self.workspace.usage.disk.fetch_sub(self.disk, Relaxed);
    }
}

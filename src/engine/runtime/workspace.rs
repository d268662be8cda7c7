//! The memory budget and the temporary folder.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};

use super::mapping::Mapping;
use super::workers::{checkpoint, lock};
use super::{memory, pipeline, system};
use crate::error::{Error, Result};

const MIN_BUDGET: usize = 1 << 20;

/// What one job in flight may come to hold, since most stages give it whole rows.
const JOB_BYTES: usize = 4 << 20;

/// What a stage needs for each entry of the row that it works on.
const ROW_BYTES_PER_ID: usize = 40;

/// From this budget on, columns are given huge pages, each of which is resident whole.
const ROOMY_BUDGET: usize = 512 << 20;

/// How rarely resident memory is measured while no file is mapped.
const STEPS_PER_CHECK: usize = 16;

/// How much memory training may use, and where the rest goes.
///
/// Tables that do not fit are kept in temporary files that have no name, so none outlives the
/// process. The result is the same, to the byte, under any budget.
///
/// ```
/// use tallygram::{Counter, SparseCounter, Workspace};
///
/// let workspace = Workspace::with_memory(64 << 20)?;
/// let mut counter = SparseCounter::<str>::new(5)?.workspace(workspace.clone());
/// counter.read("examples/sample.txt")?;
/// counter.finish()?;
/// assert_eq!(workspace.peak_temp_bytes(), 0);
/// # Ok::<(), tallygram::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Workspace {
    budget: usize,
    folder: Option<Arc<Path>>,
    usage: Arc<Usage>,
    _thrift: Option<Arc<memory::Thrift>>,
}

#[derive(Debug, Default)]
struct Usage {
    columns: AtomicUsize,
    vocabulary: AtomicUsize,
    disk: AtomicUsize,
    peak_disk: AtomicUsize,
    /// Resident memory when it was last at its lowest.
    resident: AtomicUsize,
    steps: AtomicUsize,
    maps: Mutex<Vec<Weak<Mapping>>>,
}

impl Default for Workspace {
    /// Four fifths of the memory that is available now, within the limits of any container and
    /// of `ulimit`. Without the `system-memory` feature, 2 GiB within the limits of `ulimit`.
    fn default() -> Self {
        Self::of((system::available_memory() / 5 * 4).max(32 << 20))
    }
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

    /// A budget of `bytes`. The vocabulary stays in memory and may take up to half.
    ///
    /// # Errors
    /// If `bytes` is less than 1 MiB.
    pub fn with_memory(bytes: usize) -> Result<Self> {
        if bytes < MIN_BUDGET {
            let problem = format!("{bytes} bytes is too small to work in; give at least 1M");
            return Err(Error::parameter("memory budget", problem));
        }
        let workspace = Self::of(bytes);
        Ok(Self { _thrift: Some(Arc::new(memory::Thrift::new(workspace.slack()))), ..workspace })
    }

    /// Puts temporary files in `folder` instead of the system's temporary folder.
    ///
    /// # Errors
    /// If no file can be made there.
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
        Self { budget, folder: None, usage: Arc::default(), _thrift: None }
    }

    /// For work on a model that is in memory already.
    pub(crate) fn unbounded() -> Self {
        Self::of(usize::MAX / 2)
    }

    // An eighth of the budget is for the jobs in flight. The vocabulary comes next, with room for
    // a row that has every word. Of the rest, finished columns get up to a quarter of the budget,
    // and one stage's working tables all that is left.

    fn unreserved(&self) -> usize {
        (self.budget - self.job_room()).saturating_sub(self.usage.vocabulary.load(Relaxed))
    }

    /// Memory that is not needed but may stay resident, because giving it back takes time.
    fn slack(&self) -> usize {
        (self.budget / 32).max(10 << 20)
    }

    fn column_room(&self) -> usize {
        (self.budget / 4).min(self.unreserved() / 3)
    }

    /// Bytes that one stage may use for its working tables.
    pub(crate) fn room(&self) -> usize {
        (self.unreserved() - self.column_room()).max(self.budget / 32)
    }

    /// Whether work that cannot spill, and takes `bytes`, stays within the budget.
    pub(crate) fn could_hold(&self, bytes: usize) -> bool {
        bytes + self.usage.vocabulary.load(Relaxed) <= self.budget
    }

    /// Bytes that the jobs in flight may use together.
    pub(crate) fn job_room(&self) -> usize {
        self.budget / 8
    }

    /// How many jobs may be in flight. A small budget leaves some of many threads idle.
    pub(crate) fn jobs(&self) -> usize {
        (self.job_room() / JOB_BYTES).clamp(3, pipeline::usual_jobs())
    }

    /// How many n-grams one job should handle.
    pub(crate) fn chunk_len(&self) -> usize {
        (self.job_room() / self.jobs() / 256).clamp(256, 1 << 14)
    }

    /// Whether a column may reserve all it could need, in huge pages.
    pub(super) fn is_roomy(&self) -> bool {
        self.budget >= ROOMY_BUDGET && system::address_space_limit().is_none()
    }

    /// Charges a vocabulary of `len` ids and `bytes` to the budget, in place of any before it.
    pub(crate) fn hold_vocabulary(&self, len: usize, bytes: usize) -> Result<()> {
        self.usage.vocabulary.store(bytes + len * ROW_BYTES_PER_ID, Relaxed);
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
        if error.kind() == std::io::ErrorKind::OutOfMemory
            && let Some(limit) = system::address_space_limit()
        {
            return Error::Limit(format!(
                "the tables, even on disk, need more address space than the {} MiB that ulimit \
                 allows; raise that, and bound memory with --memory instead",
                limit >> 20
            ));
        }
        Error::io("use the temporary folder", self.folder(), error)
    }

    fn folder(&self) -> PathBuf {
        self.folder.as_deref().map_or_else(tempfile::env::temp_dir, Path::to_owned)
    }

    /// Has the pages of `map` counted against the budget; see [`Self::page_out`].
    pub(crate) fn watch(&self, map: &Arc<Mapping>) {
        let mut maps = lock(&self.usage.maps);
        maps.retain(|map| map.strong_count() > 0);
        maps.push(Arc::downgrade(map));
    }

    /// [`pipeline::each`] within the budget.
    pub(crate) fn each<I: Sync, J: Default + Send>(
        &self,
        stage: &'static str,
        tasks: &[I],
        work: impl Fn(&I, &mut J) -> Result<()> + Sync,
        commit: impl FnMut(&I, &mut J) -> Result<()> + Send,
    ) -> Result<()> {
        let work = |task: &I, job: &mut J| work(task, job).inspect(|()| self.page_out());
        pipeline::each_at_most(self.jobs(), stage, tasks, work, commit)
    }

    /// [`Self::each`] for work that must be done in order, on this thread.
    pub(crate) fn in_turn<I>(
        &self,
        tasks: impl IntoIterator<Item = I>,
        mut work: impl FnMut(I) -> Result<()>,
    ) -> Result<()> {
        tasks.into_iter().try_for_each(|task| {
            checkpoint()?;
            work(task).inspect(|()| self.page_out())
        })
    }

    /// Gives back the pages of mapped files and of freed tables, if resident memory has grown by
    /// a small part of the budget. It is measured, because reading one byte of a file can map
    /// megabytes.
    fn page_out(&self) {
        let usage = &self.usage;
        let steps = usage.steps.fetch_add(1, Relaxed) + 1;
        if lock(&usage.maps).is_empty() && !steps.is_multiple_of(STEPS_PER_CHECK) {
            return;
        }
        // Where the system does not tell, each step is taken to add 1 MiB.
        let resident = || system::resident_memory().unwrap_or(steps << 20);
        let now = resident();
        let lowest = usage.resident.fetch_min(now, Relaxed);
        if now.saturating_sub(lowest) > self.slack() {
            let maps: Vec<_> = lock(&usage.maps).iter().filter_map(Weak::upgrade).collect();
            maps.iter().for_each(|map| map.release());
            memory::release_freed();
            usage.resident.store(resident(), Relaxed);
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
        self.workspace.usage.columns.fetch_add(bytes, Relaxed) + bytes
            <= self.workspace.column_room()
    }

    pub(crate) fn give_back_memory(&mut self, bytes: usize) {
        let bytes = bytes.min(self.memory);
        self.memory -= bytes;
        self.workspace.usage.columns.fetch_sub(bytes, Relaxed);
    }

    pub(crate) fn free_memory(&mut self) {
        self.give_back_memory(self.memory);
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

//! Arrays that are written once, front to back, and live in memory or in a mapped file as the
//! budget allows. Readers see a slice either way, so each algorithm exists once.

use std::borrow::Cow;
use std::fs::File;
use std::io::Write;
use std::ops::{Deref, Range};
use std::sync::Arc;

use bytemuck::Pod;

use super::mapping::Mapping;
use super::memory;
use super::workspace::{Lease, Workspace};
use crate::error::Result;

/// What the last page of a column in huge pages can hold beyond its items.
const HUGE_PAGE_BYTES: usize = 2 << 20;

pub(crate) struct Column<T> {
    storage: Storage<T>,
    _lease: Option<Lease>,
}

enum Storage<T> {
    Memory(Vec<T>),
    Mapped(Arc<Mapping>, Range<usize>),
}

impl<T: Pod> Column<T> {
    /// The given bytes of `map`, if they are there and aligned for `T`.
    pub(crate) fn mapped(map: &Arc<Mapping>, bytes: Range<usize>) -> Option<Self> {
        bytemuck::try_cast_slice::<u8, T>(map.get(bytes.clone())?).ok()?;
        Some(Self { storage: Storage::Mapped(Arc::clone(map), bytes), _lease: None })
    }

    pub(crate) fn into_vec(self) -> Vec<T> {
        match self.storage {
            Storage::Memory(items) => items,
            Storage::Mapped(..) => self.to_vec(),
        }
    }

    /// Fails if the column lies in a file that has been overwritten.
    pub(crate) fn check(&self) -> Result<()> {
        if let Storage::Mapped(map, _) = &self.storage { map.check() } else { Ok(()) }
    }

    /// A quick [`Self::check`]: whether what was just read may be from another file.
    #[inline]
    pub(crate) fn is_replaced(&self) -> bool {
        matches!(&self.storage, Storage::Mapped(map, _) if map.is_replaced())
    }

    pub(crate) fn in_memory(&self) -> bool {
        matches!(self.storage, Storage::Memory(_))
    }

    /// Takes the pages of its file, if it has one, out of resident memory until they are next read.
    pub(crate) fn release(&self) {
        if let Storage::Mapped(map, _) = &self.storage {
            map.release();
        }
    }

    /// Part of the column in memory, for random access.
    pub(crate) fn load(&self, range: Range<usize>, workspace: &Workspace) -> Result<Cow<'_, [T]>> {
        if self.in_memory() {
            return Ok(Cow::Borrowed(&self[range]));
        }
        let mut copy = memory::with_capacity(range.len());
        workspace.in_turn(self[range].chunks(1 << 18), |piece| {
            copy.extend_from_slice(piece);
            Ok(())
        })?;
        Ok(Cow::Owned(copy))
    }
}

impl<T> From<Vec<T>> for Column<T> {
    fn from(items: Vec<T>) -> Self {
        Self { storage: Storage::Memory(items), _lease: None }
    }
}

impl<T: Pod> Deref for Column<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        match &self.storage {
            Storage::Memory(items) => items,
            Storage::Mapped(map, bytes) => bytemuck::cast_slice(&map[bytes.clone()]),
        }
    }
}

/// Keeps its items in memory while the workspace grants it. At the first refusal it moves them to a
/// temporary file, and later ones follow them there.
///
/// # Invariants
/// The `len` items are all in `items` or all in `file`, and `lease` is charged for them.
pub(crate) struct ColumnBuilder<T> {
    items: Vec<T>,
    file: Option<File>,
    len: usize,
    lease: Lease,
    is_roomy: bool,
}

impl<T: Pod> ColumnBuilder<T> {
    /// `expected` may be an upper bound: pages that are never written cost nothing.
    pub(crate) fn new(workspace: &Workspace, expected: usize) -> Self {
        let is_roomy = workspace.is_roomy();
        let items = if is_roomy { memory::with_capacity(expected) } else { Vec::new() };
        let mut lease = Lease::new(workspace);
        if is_roomy {
            lease.take_memory(HUGE_PAGE_BYTES);
        }
        Self { items, file: None, len: 0, lease, is_roomy }
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    pub(crate) fn push(&mut self, items: &[T]) -> Result<()> {
        self.len += items.len();
        if self.file.is_none() {
            if self.lease.take_memory(size_of_val(items)) {
                if self.is_roomy {
                    memory::reserve(&mut self.items, items.len());
                }
                self.items.extend_from_slice(items);
                return Ok(());
            }
            self.file = Some(self.lease.workspace.temp_file()?);
            let so_far = std::mem::take(&mut self.items);
            self.write(&so_far)?;
            self.lease.free_memory();
        }
        self.write(items)
    }

    /// [`Self::push`], without a copy if these are the first items and they may stay in memory.
    pub(crate) fn append(&mut self, items: Vec<T>) -> Result<()> {
        if self.len == 0 && self.file.is_none() {
            if self.lease.take_memory(size_of_val(items.as_slice())) {
                self.len = items.len();
                self.items = items;
                return Ok(());
            }
            self.lease.free_memory();
        }
        self.push(&items)
    }

    fn write(&mut self, items: &[T]) -> Result<()> {
        self.lease.take_disk(size_of_val(items));
        let written =
            self.file.iter().try_for_each(|mut f| f.write_all(bytemuck::cast_slice(items)));
        written.map_err(|error| self.lease.workspace.temp_error(error))
    }

    pub(crate) fn finish(mut self) -> Result<Column<T>> {
        debug_assert_eq!(self.items.len(), if self.file.is_some() { 0 } else { self.len });
        self.items.shrink_to_fit();
        self.lease.give_back_memory(if self.is_roomy { HUGE_PAGE_BYTES } else { 0 });
        let workspace = &self.lease.workspace;
        let storage = match self.file.filter(|_| self.len > 0) {
            None => Storage::Memory(self.items),
            Some(file) => {
                let map =
                    Arc::new(Mapping::of_temporary(&file).map_err(|e| workspace.temp_error(e))?);
                workspace.watch(&map);
                Storage::Mapped(map, 0..self.len * size_of::<T>())
            }
        };
        Ok(Column { storage, _lease: Some(self.lease) })
    }
}

/// `0..len` cut into ranges of at most `step`.
pub(crate) fn ranges(len: usize, step: usize) -> Vec<Range<usize>> {
    (0..len).step_by(step).map(|start| start..len.min(start.saturating_add(step))).collect()
}

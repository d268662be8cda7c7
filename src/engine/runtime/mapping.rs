//! The bytes of a file as a slice, and noticing when another program changes them.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use memmap2::{Mmap, MmapMut};

#[cfg(unix)]
use super::bus_error::Guard;
use super::memory;
use crate::error::{Error, Result};

/// A file up to this size is copied, which costs no more than mapping it. Nothing that then
/// happens to the file matters.
const COPIED_BYTES: u64 = 1 << 20;

pub(crate) struct Mapping {
    /// Declared first, so that it is dropped before the map.
    watch: Option<Watch>,
    bytes: Bytes,
}

enum Bytes {
    File(Mmap),
    /// In pages of their own, so that any column in them is aligned.
    Copy(Mmap),
    Given(Cow<'static, [u8]>),
}

/// What a file that other programs can write to was like when it was mapped.
struct Watch {
    path: PathBuf,
    file: File,
    modified: Option<SystemTime>,
    /// The end of a native file is its checksum, so it differs between any two.
    last_bytes: [u8; 8],
    #[cfg(unix)]
    _guard: Guard,
}

impl Mapping {
    /// Maps a temporary file, which has no name for another program to write to.
    pub(crate) fn of_temporary(file: &File) -> io::Result<Self> {
        let map = memory::map(file)?;
        Ok(Self { watch: None, bytes: Bytes::File(map) })
    }

    /// Stands for a file whose content is in memory already.
    pub(crate) fn of_bytes(bytes: Cow<'static, [u8]>) -> Self {
        Self { watch: None, bytes: Bytes::Given(bytes) }
    }

    pub(crate) fn open(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        let metadata = file.metadata()?;
        if metadata.len() <= COPIED_BYTES {
            return Self::copy(file, metadata.len() as usize);
        }
        let map = memory::map(&file)?;
        #[cfg(unix)]
        let Some(guard) = Guard::new(&map) else { return Self::copy(file, map.len()) };
        let watch = Watch {
            path: path.to_owned(),
            file,
            modified: metadata.modified().ok(),
            last_bytes: memory::last_bytes(&map),
            #[cfg(unix)]
            _guard: guard,
        };
        Ok(Self { watch: Some(watch), bytes: Bytes::File(map) })
    }

    fn copy(mut file: File, len: usize) -> io::Result<Self> {
        let mut copy = MmapMut::map_anon(len)?;
        file.read_exact(&mut copy)?;
        Ok(Self { watch: None, bytes: Bytes::Copy(copy.make_read_only()?) })
    }

    /// Whether the file has been cut short or has another end. This costs one load, and is true
    /// from the moment that `cp` or a shell's `>` begins to overwrite it.
    #[inline]
    pub(crate) fn is_replaced(&self) -> bool {
        self.watch.as_ref().is_some_and(|watch| memory::last_bytes(self) != watch.last_bytes)
    }

    /// Fails if the file has been written to in any way since it was mapped.
    pub(crate) fn check(&self) -> Result<()> {
        let Some(watch) = &self.watch else { return Ok(()) };
        let now = watch.file.metadata().map_err(|error| Error::io("read", &watch.path, error))?;
        let is_same = now.len() == self.len() as u64 && now.modified().ok() == watch.modified;
        if is_same && !self.is_replaced() {
            return Ok(());
        }
        let problem = "it was overwritten while in use; open it again, and replace such a file \
                       by renaming a new one over it";
        Err(Error::file(&watch.path, problem))
    }

    /// Takes the pages out of resident memory. They come back when next read.
    pub(crate) fn release(&self) {
        if let Bytes::File(map) = &self.bytes {
            memory::release(map);
        }
    }
}

impl Deref for Mapping {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match &self.bytes {
            Bytes::File(map) | Bytes::Copy(map) => map,
            Bytes::Given(bytes) => bytes,
        }
    }
}

//! Where an output's bytes go: a file that appears whole or not at all, or a stream.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

#[cfg(not(target_family = "wasm"))]
use atomic_write_file::AtomicWriteFile;

#[cfg(target_family = "wasm")]
use self::absent::AtomicWriteFile;
use crate::engine::runtime::memory;

/// A file is written in blocks the size of a huge page. The system can then cache and map it in
/// huge pages, which makes queries on a fresh model much faster.
const BLOCK_BYTES: usize = 2 << 20;

/// As many links as Linux follows.
const MAX_LINKS: usize = 40;

pub(super) enum Target<'a> {
    File { file: AtomicWriteFile, block: Vec<u8>, written: u64 },
    Stream(Box<dyn Write + Send + 'a>),
}

impl Target<'_> {
    pub(super) fn create(path: &Path) -> io::Result<Self> {
        if path.as_os_str().to_string_lossy().ends_with(std::path::is_separator) {
            return Err(io::ErrorKind::IsADirectory.into());
        }
        if is_stream(path) || path.is_dir() {
            return Ok(Self::Stream(Box::new(File::options().append(true).open(path)?)));
        }
        let file = AtomicWriteFile::open(through_links(path)?)?;
        Ok(Self::File { file, block: Vec::new(), written: 0 })
    }

    /// Makes what was written final.
    pub(super) fn commit(self) -> io::Result<()> {
        match self {
            Self::Stream(mut stream) => stream.flush(),
            Self::File { file, block, .. } => {
                file.as_file().write_all(&block)?;
                file.commit()
            }
        }
    }
}

/// Whether `path` is a pipe, a device or another name for an open file, which must be written to
/// rather than replaced.
pub(super) fn is_stream(path: &Path) -> bool {
    const DESCRIPTORS: [&str; 4] = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"];
    DESCRIPTORS.iter().any(|name| path.starts_with(name))
        || fs::metadata(path).is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir())
}

/// Where the symbolic links at `path` lead, whether or not a file is there yet.
fn through_links(path: &Path) -> io::Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        let Ok(target) = fs::read_link(&path) else { return Ok(path) };
        path.pop();
        path.push(target);
    }
    Err(io::Error::other("its symbolic links form a loop"))
}

impl Write for Target<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::Stream(stream) => stream.write(bytes),
            Self::File { file, block, written } => {
                let taken = bytes.len().min(BLOCK_BYTES - block.len());
                block.extend_from_slice(&bytes[..taken]);
                if block.len() == BLOCK_BYTES {
                    file.as_file().write_all(block)?;
                    memory::start_writeback(file.as_file(), *written, BLOCK_BYTES as u64);
                    *written += BLOCK_BYTES as u64;
                    block.clear();
                }
                Ok(taken)
            }
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        match self {
            Self::Stream(stream) => stream.flush(),
            Self::File { .. } => Ok(()),
        }
    }
}

/// On WebAssembly, output goes to a writer.
#[cfg(target_family = "wasm")]
mod absent {
    use super::{File, PathBuf, io};

    pub(in crate::io) enum AtomicWriteFile {}

    impl AtomicWriteFile {
        pub(super) fn open(_: PathBuf) -> io::Result<Self> {
            Err(io::ErrorKind::Unsupported.into())
        }

        pub(super) fn as_file(&self) -> &File {
            match *self {}
        }

        pub(super) fn commit(self) -> io::Result<()> {
            match self {}
        }
    }
}

//! Writing a file so that it appears whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use atomic_write_file::AtomicWriteFile;
use niffler::send::compression::Format;

use crate::error::{Error, Result};
use crate::runtime::memory;

const COMPRESSED: [(&str, Format); 4] =
    [("gz", Format::Gzip), ("zst", Format::Zstd), ("xz", Format::Lzma), ("bz2", Format::Bzip)];

/// Where a model or text is written. Paths convert into one.
///
/// A file is replaced atomically once all is written, so a failed or killed run leaves the old
/// one. Text is compressed if the name ends in `.gz`, `.zst`, `.xz` or `.bz2`.
pub struct Output<'a> {
    name: PathBuf,
    writer: Option<Box<dyn Write + Send + 'a>>,
}

impl<P: AsRef<Path>> From<P> for Output<'_> {
    fn from(path: P) -> Self {
        Self { name: path.as_ref().to_owned(), writer: None }
    }
}

impl std::fmt::Debug for Output<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Output").field("name", &self.name).finish_non_exhaustive()
    }
}

impl<'a> Output<'a> {
    /// Output to any writer. `name` stands for it in error messages, and its ending chooses the
    /// format as a path's would.
    pub fn to_writer(name: impl AsRef<Path>, writer: impl Write + Send + 'a) -> Self {
        Self { writer: Some(Box::new(writer)), ..Self::from(name) }
    }

    /// Fails now if the file could not be created, so that a long job does not fail at its end.
    pub fn check(&self) -> Result<()> {
        let device = fs::metadata(&self.name).is_ok_and(|m| !m.is_file() && !m.is_dir());
        if self.writer.is_none() && !device {
            Target::create(&self.name).map_err(|error| Error::io("write", &self.name, error))?;
        }
        Ok(())
    }

    /// Writes `text` as the whole output.
    pub fn write_text(self, text: &str) -> Result<()> {
        self.text(|sink| sink.put(text.as_bytes()))
    }

    fn compression(&self) -> Format {
        let extension = self.name.extension().unwrap_or_default();
        let found = COMPRESSED.iter().find(|(ending, _)| extension.eq_ignore_ascii_case(ending));
        found.map_or(Format::No, |&(_, format)| format)
    }

    /// Whether the name ends in `.arpa`, before any compression ending.
    pub(crate) fn is_arpa(&self) -> bool {
        let name = match self.compression() {
            Format::No => self.name.clone(),
            _ => self.name.with_extension(""),
        };
        name.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("arpa"))
    }

    /// [`Self::text`] for files that are mapped, and so cannot be compressed.
    pub(crate) fn binary<R>(self, write: impl FnOnce(&mut Sink<'_>) -> Result<R>) -> Result<R> {
        self.check_uncompressed()?;
        self.text(write)
    }

    pub(crate) fn check_uncompressed(&self) -> Result<()> {
        if self.compression() != Format::No {
            let problem = "a native file is mapped and cannot be compressed; drop the ending, or \
                           put .arpa before it for a compressed ARPA model";
            return Err(Error::file(&self.name, problem));
        }
        Ok(())
    }

    /// Calls `write`, and makes the output final if that succeeds.
    pub(crate) fn text<R>(self, write: impl FnOnce(&mut Sink<'_>) -> Result<R>) -> Result<R> {
        let (format, name) = (self.compression(), &self.name);
        let failed = |error| Error::io("write", name, error);
        let target = match self.writer {
            Some(writer) => Target::Stream(writer),
            None => Target::create(name).map_err(failed)?,
        };
        let mut latch = Latch { out: BufWriter::with_capacity(1 << 16, target), error: None };
        let mut writer =
            niffler::send::get_writer(Box::new(&mut latch), format, niffler::Level::Three)
                .map_err(|error| failed(io::Error::other(error)))?;
        let result = write(&mut Sink { out: &mut *writer, name, live: format == Format::No })?;
        // A compressor writes its end when dropped, and only the latch learns if that fails.
        drop(writer);
        latch.error.take().map_or_else(|| latch.out.flush(), Err).map_err(failed)?;
        if let (Target::File(BlockFile { mut file, block, .. }), _) = latch.out.into_parts() {
            file.write_all(&block).and_then(|()| file.commit()).map_err(failed)?;
        }
        Ok(result)
    }
}

/// An open output.
pub(crate) struct Sink<'a> {
    out: &'a mut (dyn Write + Send),
    name: &'a Path,
    live: bool,
}

impl Sink<'_> {
    pub(crate) fn put(&mut self, bytes: &[u8]) -> Result<()> {
        self.out.write_all(bytes).map_err(|error| Error::io("write", self.name, error))
    }

    /// [`Self::put`] for answers that a reader may be waiting for.
    pub(crate) fn put_now(&mut self, bytes: &[u8]) -> Result<()> {
        self.put(bytes)?;
        match self.live {
            true => self.out.flush().map_err(|error| Error::io("write", self.name, error)),
            false => Ok(()),
        }
    }
}

enum Target<'a> {
    File(BlockFile),
    Stream(Box<dyn Write + Send + 'a>),
}

/// A file is written in blocks the size of a huge page. The system can then cache and map it in
/// huge pages, which makes queries on a fresh model much faster.
const BLOCK_BYTES: usize = 2 << 20;

struct BlockFile {
    file: AtomicWriteFile,
    block: Vec<u8>,
    written: u64,
}

impl Target<'_> {
    fn create(path: &Path) -> io::Result<Self> {
        if path.as_os_str().to_string_lossy().ends_with(std::path::is_separator) {
            return Err(io::ErrorKind::IsADirectory.into());
        }
        // A pipe, a device or another name for an open file must be written, not replaced.
        let descriptor = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"]
            .iter()
            .any(|name| path.starts_with(name));
        if descriptor || fs::metadata(path).is_ok_and(|metadata| !metadata.is_file()) {
            return Ok(Self::Stream(Box::new(File::options().append(true).open(path)?)));
        }
        let through_links = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        Ok(Self::File(BlockFile {
            file: AtomicWriteFile::open(through_links)?,
            block: Vec::new(),
            written: 0,
        }))
    }
}

impl Write for Target<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::Stream(stream) => stream.write(bytes),
            Self::File(BlockFile { file, block, written }) => {
                let taken = bytes.len().min(BLOCK_BYTES - block.len());
                block.extend_from_slice(&bytes[..taken]);
                if block.len() == BLOCK_BYTES {
                    file.write_all(block)?;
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
            Self::File(_) => Ok(()),
        }
    }
}

/// A writer that remembers whether it ever failed.
struct Latch<W> {
    out: W,
    error: Option<io::Error>,
}

impl<W: Write> Write for Latch<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.out.write_all(bytes);
        written.inspect_err(|error| self.error = Some(error.kind().into())).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

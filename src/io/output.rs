//! Writing a file so that it appears whole or not at all, and replaces only its own kind.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use encoding_rs::Encoding;
use same_file::Handle;

use super::compression::Compression;
use super::content::Content;
use super::format::Format;
use super::input::{Input, identity, regular};
use super::target::{Target, is_stream};
use crate::engine::runtime::workers;
use crate::error::{Error, Result};

/// Where a model or text is written. Paths convert into one.
///
/// A file is replaced atomically once all is written, so a failed or killed run leaves the old
/// one. Text is compressed if the name ends in `.gz`, `.zst`, `.xz` or `.bz2`.
///
/// An output replaces only an empty file or one of its own kind, as the content shows: a model,
/// counts, text or a plot. Any other file, or a read-only one, needs [`force`](Self::force).
///
/// ```
/// use tallygram::{Counter, Output, SparseCounter};
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("notes");
///
/// let mut counter = SparseCounter::<str>::new(2)?;
/// counter.add_text("the tide is out")?;
/// let counts = counter.finish()?;
///
/// Output::from(&path).write_text("a text of mine")?;
/// assert!(counts.save(&path).is_err());
/// counts.save(Output::from(&path).force(true))?;
/// # Ok::<(), tallygram::Error>(())
/// ```
pub struct Output<'a> {
    name: PathBuf,
    /// `None` for the file at `name`.
    writer: Option<Box<dyn Write + Send + 'a>>,
    is_stdout: bool,
    force: bool,
    format: Option<Format>,
    compression: Option<Compression>,
    /// The encoding of the text to be written, and so of an earlier run's.
    pub(crate) encoding: Option<&'static Encoding>,
}

impl<P: AsRef<Path>> From<P> for Output<'_> {
    fn from(path: P) -> Self {
        let name = path.as_ref().to_owned();
        let compression = Compression::of_name(&name);
        Self {
            name,
            compression,
            writer: None,
            is_stdout: false,
            force: false,
            format: None,
            encoding: None,
        }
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

    /// Standard output. A model is written to it as ARPA.
    pub fn stdout() -> Self {
        Self { is_stdout: true, ..Self::to_writer("standard output", io::stdout()) }
    }

    /// Replaces a file of another kind, or a read-only one. A text that the same job reads is
    /// still never replaced.
    #[must_use]
    pub fn force(self, force: bool) -> Self {
        Self { force, ..self }
    }

    /// Has a model written in `format`, whatever the name.
    #[must_use]
    pub fn format(self, format: Format) -> Self {
        Self { format: Some(format), ..self }
    }

    /// Fails now if the file could not be created, so that a long job does not fail at its end.
    ///
    /// # Errors
    /// If the folder is missing or cannot be written to.
    pub fn check(&self) -> Result<()> {
        if self.writer.is_none() && !is_stream(&self.name) {
            Target::create(&self.name).map_err(|error| Error::io("write", &self.name, error))?;
        }
        Ok(())
    }

    /// Writes `text` as the whole output.
    ///
    /// # Errors
    /// If the file cannot be written, or is of another kind than `text`.
    pub fn write_text(self, text: &str) -> Result<()> {
        let content = if text.is_empty() { Content::Text } else { Content::of(text.as_bytes()) };
        self.write(content, |sink| sink.put(text.as_bytes()))
    }

    pub(crate) fn name(&self) -> &Path {
        &self.name
    }

    /// The path, unless the output is a writer or a stream.
    pub(crate) fn path(&self) -> Option<&Path> {
        (self.writer.is_none() && !is_stream(&self.name)).then_some(&self.name)
    }

    /// The name, spelled alike for two outputs that go to one place.
    pub(crate) fn place(&self) -> PathBuf {
        let name = self.name.canonicalize().or_else(|_| std::path::absolute(&self.name));
        name.ok().filter(|_| self.writer.is_none()).unwrap_or_else(|| self.name.clone())
    }

    pub(crate) fn is_forced(&self) -> bool {
        self.force
    }

    /// Compresses as the file at `other` is compressed, whatever the name.
    pub(crate) fn compressed_like(self, other: &Path) -> Self {
        Self { compression: Compression::of_file(other), ..self }
    }

    /// Makes the folders that the file is to be in.
    pub(crate) fn with_folders(self) -> Result<Self> {
        let folder = self.path().and_then(Path::parent).unwrap_or("".as_ref());
        fs::create_dir_all(folder).map_err(|error| Error::io("write", folder, error))?;
        Ok(self)
    }

    pub(crate) fn is_stdout(&self) -> bool {
        self.is_stdout
    }

    pub(crate) fn model_format(&self) -> Format {
        let by_name = || if self.is_stdout { Format::Arpa } else { Format::of_name(&self.name) };
        self.format.unwrap_or_else(by_name)
    }

    /// The regular file that is there now, if there is one.
    pub(crate) fn existing(&self) -> Existing {
        Existing(match self.writer {
            None => identity(&self.name),
            Some(_) if self.is_stdout => regular(Handle::stdout()),
            Some(_) => None,
        })
    }

    /// Fails now for whatever would stop [`Self::write`] from starting.
    pub(crate) fn check_for(&self, content: Content) -> Result<()> {
        self.check()?;
        self.check_content(content)
    }

    fn check_content(&self, content: Content) -> Result<()> {
        let refuse = |problem: String| Err(Error::file(&self.name, problem));
        let is_mapped =
            matches!(content, Content::NativeModel | Content::KenlmModel | Content::Shard);
        if is_mapped && self.compression.is_some() {
            let problem = "a binary file is mapped and cannot be compressed; drop the ending, or \
                           put .arpa before it for a compressed ARPA model";
            return refuse(problem.into());
        }
        if let Some(compression) = self.compression {
            compression.check_available(&self.name)?;
        }
        if self.force || self.writer.is_some() || is_stream(&self.name) || !self.name.is_file() {
            return Ok(());
        }
        let remedy = "choose another output, or replace it with --force";
        if is_read_only(&self.name) {
            return refuse(format!("it is read-only; {remedy}"));
        }
        let old = Input::content_at(&self.name, self.encoding);
        if old != Content::Empty && old.name() != content.name() {
            let [old, new] = [old, content].map(Content::name);
            return refuse(format!("it is {old}, and {new} would replace it; {remedy}"));
        }
        Ok(())
    }

    /// Calls `write`, and makes the output final if that succeeds.
    pub(crate) fn write<R>(
        self,
        content: Content,
        write: impl FnOnce(&mut Sink<'_>) -> Result<R>,
    ) -> Result<R> {
        self.check_content(content)?;
        let name = &self.name;
        let failed = |error| Error::io("write", name, error);
        let target = match self.writer {
            Some(writer) => Target::Stream(writer),
            None => Target::create(name).map_err(failed)?,
        };
        let mut out = BufWriter::with_capacity(1 << 16, target);
        let result = match self.compression {
            None => write(&mut Sink { out: &mut out, name, is_live: true })?,
            Some(compression) => compression
                .encode(&mut out, |out| write(&mut Sink { out, name, is_live: false }))
                .map_err(failed)??,
        };
        workers::checkpoint()?;
        out.into_inner().map_err(Into::into).and_then(Target::commit).map_err(failed)?;
        Ok(result)
    }
}

fn is_read_only(path: &Path) -> bool {
    // The mode counts even for a user whom the system lets write to anything.
    fs::metadata(path).is_ok_and(|metadata| metadata.permissions().readonly())
        || File::options()
            .append(true)
            .open(path)
            .is_err_and(|error| error.kind() == io::ErrorKind::PermissionDenied)
}

/// The file that an output would replace or add to.
#[derive(Default)]
pub(crate) struct Existing(Option<Handle>);

impl Existing {
    /// Fails if `input` is that file.
    pub(crate) fn keep(&self, input: &Input) -> Result<()> {
        if self.0.is_some() && self.0 == input.identity() {
            let problem = "it is both an input and the output; choose an output that is not also \
                           an input";
            return Err(Error::file(input.name(), problem));
        }
        Ok(())
    }
}

/// An open output.
pub(crate) struct Sink<'a> {
    out: &'a mut (dyn Write + Send),
    name: &'a Path,
    /// Whether flushing gets bytes to a reader at no cost in size.
    is_live: bool,
}

impl Sink<'_> {
    #[cfg(feature = "parquet")]
    pub(crate) fn writer(&mut self) -> &mut (dyn Write + Send) {
        self.out
    }

    pub(crate) fn put(&mut self, bytes: &[u8]) -> Result<()> {
        self.out.write_all(bytes).map_err(|error| Error::io("write", self.name, error))
    }

    /// [`Self::put`] for answers that a reader may be waiting for.
    pub(crate) fn put_now(&mut self, bytes: &[u8]) -> Result<()> {
        self.put(bytes)?;
        if self.is_live {
            self.out.flush().map_err(|error| Error::io("write", self.name, error))?;
        }
        Ok(())
    }
}

//! The envelope that model files and count shards share: a magic string and version, sections of
//! bytes, a JSON manifest that describes them, and a checksum. See `docs/formats.md`.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crc32fast::Hasher;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::engine::runtime::mapping::Mapping;
use crate::engine::runtime::workspace::Workspace;
use crate::error::{Error, Result};
use crate::io::content::{Content, MODEL_MAGIC, SHARD_MAGIC};
use crate::io::input::Input;
use crate::io::output::{Output, Sink};

#[cfg(target_endian = "big")]
compile_error!("tallygram maps little-endian files directly and needs a little-endian target");

/// Every version up to this one is read. A file is written in the lowest that can hold it, so that
/// older releases open what they can and refuse the rest.
const LATEST_VERSION: u32 = 2;
pub(crate) const HEADER_BYTES: usize = 16;
const FOOTER_BYTES: usize = 12;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Model,
    Counts,
}

impl Kind {
    fn magic(self) -> &'static [u8; 12] {
        match self {
            Self::Model => MODEL_MAGIC,
            Self::Counts => SHARD_MAGIC,
        }
    }

    /// The kind of a regular file.
    pub(super) fn of_file(path: &Path) -> Option<Self> {
        match Content::of_file(path)? {
            Content::NativeModel => Some(Self::Model),
            Content::Shard => Some(Self::Counts),
            _ => None,
        }
    }

    /// The path of `input`, if it is a file of this kind.
    pub(crate) fn path_of(self, input: &Input) -> Option<PathBuf> {
        input.path().filter(|path| Self::of_file(path) == Some(self))
    }
}

/// Appends the sections of a file.
pub(crate) struct SectionWriter<'a, 'b> {
    sink: &'a mut Sink<'b>,
    checksum: Hasher,
    len: usize,
}

impl SectionWriter<'_, '_> {
    pub(crate) fn put(&mut self, bytes: &[u8]) -> Result<()> {
        self.checksum.update(bytes);
        self.len += bytes.len();
        self.sink.put(bytes)
    }

    /// Writes `bytes` at the next multiple of 8, and returns their place in the file.
    pub(crate) fn section(&mut self, bytes: &[u8], workspace: &Workspace) -> Result<Range<usize>> {
        self.put(&[0; 8][..self.len.next_multiple_of(8) - self.len])?;
        workspace.in_turn(bytes.chunks(1 << 20), |piece| self.put(piece))?;
        Ok(self.len - bytes.len()..self.len)
    }
}

/// Writes a file whose sections and manifest come from `body`.
pub(crate) fn write<M: Serialize>(
    output: Output<'_>,
    kind: Kind,
    version: u32,
    body: impl FnOnce(&mut SectionWriter<'_, '_>) -> Result<M>,
) -> Result<()> {
    let content = if kind == Kind::Model { Content::NativeModel } else { Content::Shard };
    output.write(content, |sink| {
        let mut sections = SectionWriter { sink, checksum: Hasher::new(), len: 0 };
        sections.put(kind.magic())?;
        sections.put(&version.to_le_bytes())?;
        let manifest = serde_json::to_vec(&body(&mut sections)?).expect("manifests are plain data");
        sections.put(&manifest)?;
        sections.put(&(manifest.len() as u64).to_le_bytes())?;
        sections.sink.put(&sections.checksum.finalize().to_le_bytes())
    })
}

/// A mapped file of a known kind and version.
pub(crate) struct Container {
    pub(crate) path: PathBuf,
    pub(crate) map: Arc<Mapping>,
    verified: AtomicBool,
}

impl Container {
    pub(crate) fn open(path: &Path, kind: Kind) -> Result<Self> {
        let map = Mapping::open(path).map_err(|error| Error::io("read", path, error))?;
        Self::new(path, map, kind)
    }

    /// `path` stands for `map` in error messages.
    pub(crate) fn new(path: &Path, map: Mapping, kind: Kind) -> Result<Self> {
        let map = Arc::new(map);
        let container = Self { path: path.to_owned(), map, verified: AtomicBool::new(false) };
        if !container.map.starts_with(kind.magic()) {
            let wanted = if kind == Kind::Model { "model file" } else { "count shard" };
            return Err(Error::file(path, format!("it is not a tallygram {wanted}")));
        }
        if container.map.len() < HEADER_BYTES + FOOTER_BYTES {
            return Err(container.damaged("it is too short"));
        }
        match container.version() {
            1..=LATEST_VERSION => Ok(container),
            version => Err(Error::file(
                path,
                format!(
                    "its format version is {version}, not 1 to {LATEST_VERSION}; upgrade tallygram"
                ),
            )),
        }
    }

    pub(crate) fn version(&self) -> u32 {
        bytemuck::pod_read_unaligned(&self.map[12..HEADER_BYTES])
    }

    pub(crate) fn damaged(&self, how: &str) -> Error {
        Error::file(&self.path, format!("the file is damaged or cut short ({how}); copy it again"))
    }

    /// Fails unless the checksum matches, which is worked out once, and the file is unchanged.
    pub(crate) fn verify(&self, workspace: &Workspace) -> Result<()> {
        if self.verified.load(Relaxed) {
            return self.map.check();
        }
        let (body, stored) = self.map.split_at(self.map.len() - 4);
        let mut checksum = Hasher::new();
        workspace.each(
            "Verifying",
            &body.chunks(2 << 20).collect::<Vec<_>>(),
            |piece, part: &mut Hasher| {
                part.reset();
                part.update(piece);
                Ok(())
            },
            |_, part| {
                checksum.combine(part);
                Ok(())
            },
        )?;
        self.map.check()?;
        if checksum.finalize().to_le_bytes() != stored {
            return Err(self.damaged("its checksum does not match"));
        }
        self.verified.store(true, Relaxed);
        Ok(())
    }

    pub(crate) fn manifest<M: DeserializeOwned>(&self) -> Result<M> {
        let end = self.map.len() - FOOTER_BYTES;
        let len: u64 = bytemuck::pod_read_unaligned(&self.map[end..end + 8]);
        let start = usize::try_from(len).ok().and_then(|len| end.checked_sub(len));
        start
            .and_then(|start| serde_json::from_slice(&self.map[start..end]).ok())
            .ok_or_else(|| self.damaged("its manifest is unreadable"))
    }
}

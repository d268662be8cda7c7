//! The four kinds of compression: known by content when read, and by name when written.

use std::io::Read;
use std::path::Path;

use crate::error::{Error, Result};

pub(super) type Stream = Box<dyn Read + Send>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Compression {
    Gzip,
    Zstd,
    Xz,
    Bzip2,
}

impl Compression {
    /// The compression of a stream that starts with `head`.
    pub(super) fn of_content(head: &[u8]) -> Option<Self> {
        match head {
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            // The second is a skippable frame, with which pzstd begins.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Self::Zstd),
            [0xfd, b'7', b'z', b'X', b'Z', ..] => Some(Self::Xz),
            [b'B', b'Z', b'h', b'1'..=b'9', b'1' | 0x17, ..] => Some(Self::Bzip2),
            _ => None,
        }
    }

    /// The compression of the file at `path`.
    pub(super) fn of_file(path: &Path) -> Option<Self> {
        let mut head = [0; 5];
        std::fs::File::open(path).ok()?.read_exact(&mut head).ok()?;
        Self::of_content(&head)
    }

    /// The compression that the ending of `name` asks for.
    pub(super) fn of_name(name: &Path) -> Option<Self> {
        match &*name.extension()?.to_str()?.to_ascii_lowercase() {
            "gz" => Some(Self::Gzip),
            "zst" => Some(Self::Zstd),
            "xz" => Some(Self::Xz),
            "bz2" => Some(Self::Bzip2),
            _ => None,
        }
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Gzip => "gzip",
            Self::Zstd => "zstd",
            Self::Xz => "xz",
            Self::Bzip2 => "bzip2",
        }
    }

    /// Fails if this build cannot handle the file `name`, which has this compression.
    pub(super) fn check_available(self, name: &Path) -> Result<()> {
        if cfg!(feature = "compression") {
            return Ok(());
        }
        let problem = format!("{} needs tallygram's `compression` feature", self.name());
        Err(Error::file(name, problem))
    }
}

/// The ending of `name` in lower case, before any compression ending.
pub(crate) fn ending(name: &Path) -> String {
    let name = match Compression::of_name(name) {
        Some(_) => name.with_extension(""),
        None => name.to_owned(),
    };
    name.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase()
}

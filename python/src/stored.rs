//! Models in files and in pickles.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use tallygram::{AnyModel, FileInfo, Input, Output, Result};

use crate::precision::with_model;

/// What tells native files apart: the size, and the last bytes, which hold the checksum.
pub(crate) type Fingerprint = (u64, [u8; 12]);

/// The native file that a model is mapped from.
pub(crate) struct Backing {
    pub(crate) path: PathBuf,
    pub(crate) fingerprint: Fingerprint,
    pub(crate) lazy: bool,
}

impl Backing {
    fn of(path: &Path, lazy: bool) -> Option<Self> {
        let mut file = File::open(path).ok()?;
        let mut tail = [0; 12];
        let size = file.seek(SeekFrom::End(-12)).ok()? + 12;
        file.read_exact(&mut tail).ok()?;
        Some(Self { path: path.canonicalize().ok()?, fingerprint: (size, tail), lazy })
    }

    /// Whether the path still holds the same model.
    pub(crate) fn is_current(&self) -> bool {
        Self::of(&self.path, self.lazy).is_some_and(|now| now.fingerprint == self.fingerprint)
    }
}

/// Opens a model in the precision of its file.
pub(crate) fn open(input: Input, lazy: bool) -> Result<(AnyModel, Option<Backing>)> {
    let backing = FileInfo::read(input.name())?.and_then(|_| Backing::of(input.name(), lazy));
    let model = if lazy { AnyModel::open_lazy(input) } else { AnyModel::open(input) }?;
    // The file may have been replaced while it was opened.
    Ok((model, backing.filter(Backing::is_current)))
}

/// The model as the content of a native file.
pub(crate) fn to_bytes(model: &AnyModel) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    with_model!(model, |model| model.save(Output::to_writer("the pickle", &mut bytes)))?;
    Ok(bytes)
}

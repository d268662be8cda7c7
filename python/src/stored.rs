//! Models in files and in pickles.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use tallygram::tasks::{Destination, Opening};
use tallygram::{AnyModel, FileInfo, Format, Input, Output, Result};

use crate::precision::with_model;

/// What tells mapped files apart: the size, and a digest.
pub(crate) type Fingerprint = (u64, [u8; 12]);

/// How many places of a KenLM binary are read for its digest.
const SAMPLES: u64 = 256;

/// The file that a model is mapped from.
pub(crate) struct Backing {
    pub(crate) path: PathBuf,
    pub(crate) fingerprint: Fingerprint,
    pub(crate) lazy: bool,
    is_native: bool,
}

impl Backing {
    fn of(path: &Path, lazy: bool, is_native: bool) -> Option<Self> {
        let mut file = File::open(path).ok().filter(|_| path.is_file())?;
        // The last bytes of a native file hold its checksum. A KenLM binary has none.
        let mut digest = [0; 12];
        let size = file.seek(SeekFrom::End(-12)).ok()? + 12;
        file.read_exact(&mut digest).ok()?;
        if !is_native {
            digest[..8].copy_from_slice(&sampled(&mut file, size).ok()?.to_le_bytes());
        }
        Some(Self { path: path.canonicalize().ok()?, fingerprint: (size, digest), lazy, is_native })
    }

    /// Whether the path still holds the same model.
    pub(crate) fn is_current(&self) -> bool {
        let now = Self::of(&self.path, self.lazy, self.is_native);
        now.is_some_and(|now| now.fingerprint == self.fingerprint)
    }
}

/// A hash of bytes from all over a file.
fn sampled(file: &mut File, size: u64) -> io::Result<u64> {
    let mut bytes = Vec::new();
    for sample in 0..SAMPLES {
        file.seek(SeekFrom::Start(size / SAMPLES * sample))?;
        file.take(256).read_to_end(&mut bytes)?;
    }
    Ok(bytes
        .iter()
        .fold(0, |hash: u64, &byte| hash.wrapping_mul(0x100_0000_01b3) ^ u64::from(byte)))
}

/// Opens a model in the precision of its file. It has a backing if the path alone would give it.
pub(crate) fn open(
    input: Input,
    opening: Opening,
    is_plain: bool,
) -> Result<(AnyModel, Option<Backing>)> {
    let is_native = FileInfo::read(input.name())?.is_some();
    let backing = Backing::of(input.name(), opening.lazy, is_native);
    let model = opening.model(input)?;
    let is_mapped =
        is_native || is_plain && with_model!(&model, |model| model.format()) != Format::Native;
    // The file may have been replaced while it was opened.
    Ok((model, backing.filter(|backing| is_mapped && backing.is_current())))
}

/// The model as the content of a file.
pub(crate) fn to_bytes(model: &AnyModel) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let output = Output::to_writer("the pickle", &mut bytes);
    with_model!(model, |model| model.save(output.format(model.format())))?;
    Ok(bytes)
}

/// Where `save` and `train_to_file` write.
pub(crate) fn destination(
    path: PathBuf,
    format: Option<&str>,
    unk: Option<String>,
    compact: bool,
    force: bool,
) -> Result<Destination<'static>> {
    let format = format.map(str::parse).transpose()?;
    let output = format.into_iter().fold(Output::from(path), Output::format);
    Ok(Destination::new(output.force(force)).compact(compact).unk(unk))
}

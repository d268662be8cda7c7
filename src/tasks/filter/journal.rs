//! The record, in an output folder, of the work that is finished.
//!
//! Each line is JSON, and names its work by a digest of all that the work depends on. A line that
//! was cut short is passed over.

use std::fs::{File, TryLockError};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::Filtered;
use super::verdict::Cuts;
use crate::error::{Error, Result};
use crate::formats::kenlm::hash::hash;

pub(super) const NAME: &str = ".tallygram-filter";

/// The size of a file and the time of its last change, if it is there.
pub(super) type Stamp = Option<(u64, SystemTime)>;

pub(super) fn stamp(path: &Path) -> Stamp {
    let metadata = path.metadata().ok()?;
    Some((metadata.len(), metadata.modified().ok()?.max(SystemTime::UNIX_EPOCH)))
}

pub(super) fn digest(value: &impl Serialize) -> u64 {
    hash(&serde_json::to_vec(value).expect("it is plain data"))
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Done {
    Cuts(Cuts),
    Shard { name: String, settings: u64, outputs: Vec<Stamp>, counts: Filtered },
}

pub(super) struct Journal {
    path: PathBuf,
    file: File,
    /// What earlier runs did.
    pub(super) done: HashMap<u64, Done>,
}

impl Journal {
    /// Opens the journal of `folder`, which no other job can do until this is dropped.
    pub(super) fn open(folder: &Path) -> Result<Self> {
        let path = folder.join(NAME);
        let failed = |error| Error::io("write", &path, error);
        let mut file =
            File::options().read(true).append(true).create(true).open(&path).map_err(failed)?;
        // Some network file systems have no locks, which is no reason to refuse them.
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            return Err(Error::file(folder, "another job is writing to it; wait for that to end"));
        }
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).map_err(failed)?;
        if bytes.last().is_some_and(|&last| last != b'\n') {
            file.write_all(b"\n").map_err(failed)?;
        }
        let lines = bytes.split(|&byte| byte == b'\n');
        let done = lines.filter_map(|line| serde_json::from_slice(line).ok()).collect();
        Ok(Self { path, file, done })
    }

    pub(super) fn add(&self, work: u64, done: &Done) -> Result<()> {
        let line = serde_json::to_string(&(work, done)).map_err(io::Error::from);
        // One write, so that the lines of several threads do not mix.
        line.and_then(|line| (&self.file).write_all((line + "\n").as_bytes()))
            .map_err(|error| Error::io("write", &self.path, error))
    }
}

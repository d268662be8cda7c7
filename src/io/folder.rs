//! The files of a corpus that is a folder.

use std::path::{Path, PathBuf};

use crate::error::{Error, Result};

/// The files in `folder` and its subfolders, by their paths within it, sorted. The folders in
/// `skipped` are left out.
pub(crate) fn files(folder: &Path, skipped: &[&Path]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    let mut unread = vec![PathBuf::new()];
    while let Some(subfolder) = unread.pop() {
        let path = folder.join(&subfolder);
        let failed = |error| Error::io("read", &path, error);
        for entry in path.read_dir().map_err(failed)? {
            let name = entry.map_err(failed)?.file_name();
            let path = path.join(&name);
            if !is_data(&name.to_string_lossy()) {
                continue;
            }
            let metadata = path.metadata().map_err(|error| Error::io("read", &path, error))?;
            let is_skipped = |other: &&Path| same_file::is_same_file(other, &path).unwrap_or(false);
            if !metadata.is_dir() {
                files.push(subfolder.join(name));
            } else if !skipped.iter().any(is_skipped) {
                unread.push(subfolder.join(name));
            }
        }
    }
    if files.is_empty() {
        return Err(Error::file(folder, "the folder has no files to read"));
    }
    files.sort();
    Ok(files)
}

/// Whether a file is neither hidden nor one that Spark or Hugging Face put beside their data.
fn is_data(name: &str) -> bool {
    const BESIDE: [&str; 6] = [
        "_SUCCESS",
        "_metadata",
        "_common_metadata",
        "README.md",
        "dataset_info.json",
        "dataset_infos.json",
    ];
    let is_marked = [".", "_started_", "_committed_"].iter().any(|mark| name.starts_with(mark));
    !is_marked && !BESIDE.contains(&name)
}

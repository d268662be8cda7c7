//! Any bytes, mapped as a native model without its checksum and then queried.

#![no_main]

#[path = "../../common/exercise.rs"]
mod exercise;

use std::io::Write;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    if let Ok(model) = tallygram::Model::open_lazy(file.path()) {
        exercise::exercise(&model);
    }
});

//! Any bytes, opened as a KenLM binary and then queried and listed.

#![no_main]

#[path = "../../common/exercise.rs"]
mod exercise;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(model) = tallygram::Model::from_bytes(bytes.to_vec()) {
        exercise::exercise(&model);
    }
});

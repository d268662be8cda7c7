//! Any bytes, read as an ARPA file and then queried.

#![no_main]

#[path = "../../common/exercise.rs"]
mod exercise;

use tallygram::{Input, Model};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(model) = Model::open(Input::from_reader("fuzz", std::io::Cursor::new(bytes.to_vec())))
    {
        exercise::exercise(&model);
    }
});

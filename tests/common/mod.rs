//! Texts, files and assertions that the library's tests and the command line's share.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

pub use niffler::Format;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use tempfile::TempDir;

pub const SAMPLE: &str = include_str!("../../examples/sample.txt");

/// The sample as a training part and a test part, which has every fourth line.
pub fn sample_parts() -> (String, String) {
    let part = |test: bool| {
        let lines = SAMPLE.split_inclusive('\n').zip(1..);
        lines.filter(|(_, number)| (number % 4 == 0) == test).map(|(line, _)| line).collect()
    };
    (part(false), part(true))
}

/// The path of a file under `tests/`.
pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(name)
}

/// A temporary folder.
pub struct Folder(pub TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        fs::write(self.path(name), bytes).unwrap();
        self.path(name)
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// Every name in the folder, hidden ones too, in order.
    pub fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(&self.0).unwrap().map(|entry| entry.unwrap().file_name());
        let mut names: Vec<_> = entries.map(|name| name.into_string().unwrap()).collect();
        names.sort();
        names
    }
}

/// Seeded random numbers that are the same everywhere.
pub struct Dice(ChaCha8Rng);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(ChaCha8Rng::seed_from_u64(seed))
    }

    pub fn below(&mut self, limit: usize) -> usize {
        (self.0.next_u64() % limit as u64) as usize
    }
}

/// Lines of about ten words, from `w0` up to `words` of them. Low numbers are the most frequent.
pub fn babble(seed: u64, lines: usize, words: usize) -> String {
    let mut dice = Dice::new(seed);
    let mut text = String::new();
    for _ in 0..lines {
        for _ in 0..1 + dice.below(19) {
            let limit = 1 + dice.below(words);
            text += &format!("w{} ", dice.below(limit));
        }
        text.push('\n');
    }
    text
}

pub fn compress(format: Format, bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut packed = Vec::new();
    let writer = niffler::get_writer(Box::new(&mut packed), format, niffler::Level::One);
    writer.unwrap().write_all(bytes.as_ref()).unwrap();
    packed
}

#[track_caller]
pub fn assert_near(found: f64, expected: f64, tolerance: f64) {
    let near = found == expected || (found - expected).abs() <= tolerance;
    assert!(near, "{found} is not within {tolerance} of {expected}");
}

#[track_caller]
pub fn assert_all_near(found: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len(), "{found:?} and {expected:?}");
    found.iter().zip(expected).for_each(|(&a, &b)| assert_near(a, b, tolerance));
}

#[track_caller]
pub fn assert_mentions(message: &str, parts: &[&str]) {
    for part in parts {
        assert!(message.contains(part), "{message:?} does not mention {part:?}");
    }
}

//! What the benchmarks share: their arguments and their clock.

use std::path::PathBuf;
use std::time::Instant;

use clap::Parser;

#[derive(Parser)]
pub struct Options {
    /// Training text
    #[arg(default_value = "examples/sample.txt")]
    pub train: PathBuf,
    /// Test text
    #[arg(default_value = "examples/sample.txt")]
    pub test: PathBuf,
    #[arg(long, default_value_t = 5)]
    pub order: usize,
    /// Times to run each job; the median counts
    #[arg(long, default_value_t = 3)]
    pub runs: usize,
    /// Run only the jobs whose name has one of these in it
    #[arg(long, value_delimiter = ',')]
    pub only: Vec<String>,
    /// Passed by cargo
    #[arg(long, hide = true)]
    pub bench: bool,
}

impl Options {
    pub fn wants(&self, job: &str) -> bool {
        self.only.is_empty() || self.only.iter().any(|part| job.contains(part))
    }
}

pub fn seconds<R>(job: impl FnOnce() -> R) -> f64 {
    let start = Instant::now();
    std::hint::black_box(job());
    start.elapsed().as_secs_f64()
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

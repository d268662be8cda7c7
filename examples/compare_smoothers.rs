//! Trains on 75% of a corpus, and prints each smoother's perplexity on the rest.
//!
//! `cargo run --example compare_smoothers [CORPUS]`

use tallygram::compare::Comparison;
use tallygram::{Input, Split};

fn main() -> tallygram::Result<()> {
    let sample = || Input::from_text(include_str!("sample.txt"));
    let corpus = std::env::args_os().nth(1).map_or_else(sample, Input::from);
    let parts = Split::new().apply(corpus.documents()?)?;

    println!("order  {:18}{:>12}{:>12}{:>8}", "smoother", "perplexity", "mean line", "unseen");
    for row in Comparison::new().orders([1, 2, 3]).run(&parts.train, &parts.test)? {
        let corpus = short(row.metrics.perplexity());
        let mean_line = short(row.metrics.mean_line_perplexity());
        let unseen = 100.0 * row.unseen_ngrams;
        println!("{:5}  {:18}{corpus:>12}{mean_line:>12}{unseen:7.1}%", row.order, row.smoother);
    }
    Ok(())
}

/// MLE's figures are huge, because each impossible token counts as 1e-50.
fn short(perplexity: Option<f64>) -> String {
    match perplexity.unwrap_or(f64::NAN) {
        huge if huge >= 1e6 => format!("{huge:.2e}"),
        usual => format!("{usual:.1}"),
    }
}

//! The table of a comparison.

use super::{FLOOR, Outcome};
use crate::inspect::page::{Grid, Page};

/// The figures of `outcomes` as a table of text, order by order.
pub fn table(outcomes: &[Outcome]) -> String {
    page(outcomes).to_string()
}

/// [`table`] as HTML, for a notebook.
pub fn html(outcomes: &[Outcome]) -> String {
    page(outcomes).html()
}

fn page(outcomes: &[Outcome]) -> Page {
    let mut page = Page::default();
    let Some(Outcome { metrics, trained_lines, .. }) = outcomes.first() else { return page };
    page.line(format!(
        "Trained on {trained_lines} lines, tested on {} ({} tokens, {} unknown). Lower is better.",
        metrics.lines(),
        metrics.tokens(),
        metrics.oov(),
    ));
    let mut grid = Grid::new(5, &[0]);
    for same in outcomes.chunk_by(|a, b| a.order == b.order) {
        let title =
            format!("order {}, {:.1}% unseen", same[0].order, 100.0 * same[0].unseen_ngrams);
        grid.heading([&title, "perplexity", "known tokens", "mean line", "bits/byte"]);
        same.iter().for_each(|outcome| grid.row(row(outcome)));
    }
    page.grid(grid);
    page.line("unseen: the share of the test n-grams that training never saw");
    if outcomes.iter().any(Outcome::is_floored) {
        page.line(format!("* gives some tokens no probability, which counts as {FLOOR:e}"));
    }
    if outcomes.iter().any(|outcome| !outcome.notices.is_empty()) {
        page.line("+ has notices, such as a discount that fell back");
    }
    page
}

fn row(outcome: &Outcome) -> [String; 5] {
    let Outcome { smoother, metrics, notices, .. } = outcome;
    let short = |value: Option<f64>| match value.unwrap_or(f64::NAN) {
        value if value < 1e6 => format!("{value:.1}"),
        value => format!("{value:.2e}"),
    };
    let floored = if outcome.is_floored() { " *" } else { "" };
    let noticed = if notices.is_empty() { "" } else { " +" };
    [
        format!("{smoother}{floored}{noticed}"),
        short(metrics.perplexity()),
        short(metrics.perplexity_excluding_oov()),
        short(metrics.mean_line_perplexity()),
        format!("{:.3}", metrics.bits_per_byte().unwrap_or(f64::NAN)),
    ]
}

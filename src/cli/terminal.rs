//! Progress and messages on standard error, and reports on standard output.

use std::io::{self, IsTerminal, Write};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::paths::output;
use crate::Result;
use crate::workers::Progress;

pub(super) struct Terminal {
    /// Draws nothing unless standard error is a terminal.
    bar: ProgressBar,
}

impl Terminal {
    pub(super) fn new(prints_as_it_goes: bool) -> Self {
        let hidden = prints_as_it_goes && (io::stdout().is_terminal() || io::stdin().is_terminal());
        let bar = if hidden { ProgressBar::hidden() } else { ProgressBar::no_length() };
        Self { bar: bar.with_finish(ProgressFinish::AndClear) }
    }

    pub(super) fn show(&self, progress: Progress) {
        if !(self.bar.is_hidden() || self.bar.is_finished() || progress.stage.is_empty()) {
            let template = match progress.total {
                Some(_) => "{msg:>10} [{bar:40}] {percent:>3}% {elapsed}",
                None => "{msg:>10} {bytes} {elapsed}",
            };
            let style = ProgressStyle::with_template(template).expect("the templates are valid");
            self.bar.set_style(style.progress_chars("=> "));
            self.bar.update(|state| {
                state.set_len(progress.total.unwrap_or(u64::MAX));
                state.set_pos(progress.done);
            });
            self.bar.set_message(progress.stage);
        }
    }

    pub(super) fn finish(&self) {
        self.bar.finish_and_clear();
    }

    pub(super) fn say(&self, line: std::fmt::Arguments<'_>) {
        let _ = self.bar.suspend(|| writeln!(io::stderr(), "{line}"));
    }

    /// Tells the user of `notices`, all in one line.
    pub(super) fn note(&self, notices: &[String]) {
        if !notices.is_empty() {
            self.say(format_args!("note: {}", notices.join("; ")));
        }
    }

    /// Prints a command's final report.
    pub(super) fn print(&self, text: &str) -> Result<()> {
        self.finish();
        output("-".as_ref()).write_text(text)
    }

    pub(super) fn print_json(&self, value: &impl serde::Serialize) -> Result<()> {
        self.print(&(serde_json::to_string_pretty(value).expect("reports are plain data") + "\n"))
    }

    /// Prints names and values in two columns.
    pub(super) fn print_fields(
        &self,
        fields: impl IntoIterator<Item = (&'static str, String)>,
    ) -> Result<()> {
        let fields: Vec<_> = fields.into_iter().collect();
        let width = fields.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
        self.print(&String::from_iter(
            fields.iter().map(|(name, value)| format!("{name:width$}  {value}\n")),
        ))
    }
}

/// A figure to about six digits.
pub(super) fn figure(value: Option<f64>) -> String {
    match value {
        None => "undefined".into(),
        Some(value) if value.is_finite() && value.abs() >= 1e7 => format!("{value:.5e}"),
        Some(value) => {
            format!("{value:.*}", (5.0 - value.abs().log10().floor()).clamp(0.0, 6.0) as usize)
        }
    }
}

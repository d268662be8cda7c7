//! A record of what was mended in a broken ARPA file.

/// Ends the message for a fault that can be mended.
pub(super) const REMEDY: &str = "'tallygram convert --repair' mends that";

#[derive(Default)]
pub(crate) struct Repairs {
    /// One line for each kind of fault.
    pub(crate) notes: Vec<String>,
    /// Whether an outcome was added, so that the contexts no longer sum to one.
    pub(crate) needs_normalising: bool,
}

impl Repairs {
    pub(super) fn note(&mut self, what: impl std::fmt::Display) {
        self.notes.push(format!("repaired: {what}"));
    }

    pub(super) fn note_repeats(&mut self, count: usize, n: usize) {
        if count > 0 {
            self.note(format_args!(
                "dropped {count} repeated {n}-gram(s), keeping the first of each"
            ));
        }
    }
}

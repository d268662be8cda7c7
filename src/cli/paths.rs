//! Paths on the command line, where `-` is standard input or output.

use std::path::Path;

use crate::{Input, Output};

pub(super) fn is_standard(path: &Path) -> bool {
    path == "-"
}

pub(super) fn input(path: &Path) -> Input {
    if is_standard(path) { Input::stdin() } else { path.into() }
}

pub(super) fn output(path: &Path) -> Output<'static> {
    if is_standard(path) { Output::stdout() } else { path.into() }
}

//! Paths on the command line, where `-` is standard input or output.

use std::path::Path;

use crate::io::content::Content;
use crate::tasks::Corpus;
use crate::{Error, Input, Output, Result};

pub(super) fn is_standard(path: &Path) -> bool {
    path == "-"
}

pub(super) fn input(path: &Path) -> Input {
    if is_standard(path) { Input::stdin() } else { path.into() }
}

pub(super) fn output(path: &Path) -> Output<'static> {
    if is_standard(path) { Output::stdout() } else { path.into() }
}

/// Fails now for whatever would stop a picture from being written, or if it is one of `texts`.
pub(super) fn check_picture<'a>(
    picture: &Output<'_>,
    texts: impl IntoIterator<Item = &'a mut Corpus>,
) -> Result<()> {
    if picture.name().extension().is_some_and(|ending| !ending.eq_ignore_ascii_case("svg")) {
        return Err(Error::parameter("--plot", "the picture is SVG; use a name ending in .svg"));
    }
    let existing = picture.existing().into();
    texts.into_iter().try_for_each(|text| text.protect(&existing))?;
    picture.check_for(Content::Plot)
}

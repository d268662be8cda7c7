//! How text is read.

use std::path::PathBuf;

use tallygram::{Input, LineWeights, Result};

#[derive(Clone, Default)]
pub(crate) struct Reading {
    pub(crate) encoding: Option<String>,
    pub(crate) field: Option<String>,
    pub(crate) plain_text: bool,
    pub(crate) running_text: bool,
    pub(crate) line_weights: Option<LineWeights>,
    /// The token id that ends a document.
    pub(crate) separator: Option<u32>,
    pub(crate) refuses_ids: bool,
    /// Whether each string is one document, as it is for a normaliser.
    pub(crate) joins_lines: bool,
}

impl Reading {
    pub(crate) fn file(&self, path: PathBuf) -> Result<Input> {
        let input = self.lines(path.into());
        self.encoding.as_deref().into_iter().try_fold(input, Input::encoding)
    }

    /// `input`, which is decoded already.
    pub(crate) fn lines(&self, input: Input) -> Input {
        let input = if self.plain_text { input.plain_text() } else { input };
        let input = if self.running_text { input.running_text() } else { input };
        let input = self.line_weights.iter().cloned().fold(input, Input::line_weights);
        self.field.as_deref().into_iter().fold(input, Input::field)
    }
}

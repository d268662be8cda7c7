//! An n-gram or a context from Python.

use pyo3::prelude::*;
use tallygram::{Id, Vocabulary};

use crate::error::OrRaise;

#[derive(FromPyObject)]
pub(crate) enum Tokens {
    #[pyo3(annotation = "str")]
    Text(String),
    #[pyo3(annotation = "Sequence[str]")]
    Each(Vec<String>),
}

impl Default for Tokens {
    fn default() -> Self {
        Self::Each(Vec::new())
    }
}

impl Tokens {
    pub(crate) fn ids(self, vocabulary: &Vocabulary) -> PyResult<Vec<Id>> {
        match self {
            Self::Text(text) => vocabulary.encode_fragment(&text).or_raise(),
            Self::Each(tokens) => {
                Ok(tokens.iter().map(|token| vocabulary.shown_id(token)).collect())
            }
        }
    }
}

//! What a decoder carries from word to word, and what it gets back.

use pyo3::prelude::*;

use crate::scoring::TokenScore;

/// The context of a hypothesis. Equal states score every continuation alike.
#[pyclass(eq, ord, subclass, module = "tallygram.kenlm")]
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub(crate) struct State(pub(super) tallygram::State);

#[pymethods]
impl State {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    fn __hash__(&self) -> u64 {
        use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
        BuildHasherDefault::<DefaultHasher>::new().hash_one(self.0)
    }

    fn __copy__(&self) -> Self {
        *self
    }

    #[pyo3(signature = (_memo = None, /))]
    fn __deepcopy__(&self, _memo: Option<&Bound<'_, PyAny>>) -> Self {
        *self
    }
}

/// One word's log10 probability, the length of the n-gram that matched, and whether it is unknown.
#[pyclass(frozen, get_all, module = "tallygram.kenlm")]
pub(crate) struct FullScoreReturn {
    log_prob: f64,
    ngram_length: usize,
    oov: bool,
}

impl From<TokenScore> for FullScoreReturn {
    fn from((log_prob, ngram_length, oov): TokenScore) -> Self {
        Self { log_prob, ngram_length, oov }
    }
}

#[pymethods]
impl FullScoreReturn {
    #[new]
    fn new(log_prob: f64, ngram_length: usize, oov: bool) -> Self {
        Self { log_prob, ngram_length, oov }
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        let fields = (self.log_prob, self.ngram_length, self.oov).into_pyobject(py)?;
        Ok(format!("FullScoreReturn{}", fields.repr()?))
    }
}

//! The library's errors as Python exceptions.

use std::io;

use pyo3::exceptions::{PyKeyboardInterrupt, PyValueError};
use pyo3::prelude::*;
use tallygram::Error;

pub(crate) trait OrRaise<T> {
    /// Turns an error into the usual exception for its cause, with the library's message.
    fn or_raise(self) -> PyResult<T>;
}

impl<T> OrRaise<T> for tallygram::Result<T> {
    #[inline]
    fn or_raise(self) -> PyResult<T> {
        self.map_err(exception)
    }
}

/// The flags that the library's messages name, with what stands for each in Python.
const KEYWORDS: [(&str, &str); 38] = [
    ("--against", "against="),
    ("--alpha", "alpha="),
    ("--annotate", "annotate=True"),
    ("--bad", "bad="),
    ("--bos-as-outcome", "bos_as_outcome=True"),
    ("--bpe-size", "bpe_size="),
    ("--buckets", "buckets="),
    ("--closed", "closed=True"),
    ("--compact", "compact="),
    ("--discounts", "discounts="),
    ("--encoding", "encoding="),
    ("--field", "field="),
    ("--force", "force=True"),
    ("--from-text-counts", "from_text_counts=True"),
    ("--hold-out", "hold_out=True"),
    ("--katz-threshold", "katz_threshold="),
    ("--keep", "keep="),
    ("--keep-fraction", "keep_fraction="),
    ("--key", "key="),
    ("--line-weights", "line_weights="),
    ("--lowercase", "lowercase=True"),
    ("--memory", "memory="),
    ("--no-markers", "markers=False"),
    ("--normalize", "normalize="),
    ("--parameters", "parameters="),
    ("--plain-text", "plain_text=True"),
    ("--prune", "prune="),
    ("--repair", "repair=True"),
    ("--save-parameters", "save_parameters="),
    ("--skip-bad", "skip_bad=True"),
    ("--smoother", "smoother="),
    ("--test-ratio", "test_ratio="),
    ("--tokenizer", "tokenizer="),
    ("--tune", "tune="),
    ("--unk", "unk="),
    ("--weight-field", "weight_field="),
    ("--weights", "weights="),
    ("--words", "words="),
];

fn with_keywords(message: String) -> String {
    let words = || message.split(|c: char| c != '-' && !c.is_ascii_lowercase());
    let named = KEYWORDS.iter().filter(|(flag, _)| words().any(|word| word == *flag));
    match &Vec::from_iter(named.map(|&(_, keyword)| keyword))[..] {
        [] => message,
        keywords => format!("{message} (in Python: {})", keywords.join(", ")),
    }
}

#[cold]
fn exception(error: Error) -> PyErr {
    let message = with_keywords(error.to_string());
    match error {
        Error::Io { source, .. } => {
            let exception = PyErr::from(io::Error::new(source.kind(), message));
            // Without `strerror`, this leaves the message as it is.
            let numbered =
                Python::attach(|py| exception.value(py).setattr("errno", source.raw_os_error()));
            numbered.err().unwrap_or(exception)
        }
        Error::Interrupted => PyKeyboardInterrupt::new_err(message),
        _ => PyValueError::new_err(message),
    }
}

/// A `ValueError` worded as the library words a bad parameter.
pub(crate) fn invalid(name: &'static str, problem: impl Into<String>) -> PyErr {
    exception(Error::parameter(name, problem))
}

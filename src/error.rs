//! The one error type.

use std::io;
use std::path::PathBuf;

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an operation failed. Each message names the cause and, where there is one, the remedy.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The operating system refused to read or write a file.
    #[error("cannot {action} {}: {source}{}", path.display(), io_remedy(source))]
    Io {
        /// What was being done, such as `read` or `write`.
        action: &'static str,
        /// The file or folder.
        path: PathBuf,
        /// The operating system's error.
        source: io::Error,
    },
    /// A file does not hold what it should.
    #[error("{}{}: {problem}", path.display(), line.map_or(String::new(), |n| format!(", line {n}")))]
    Format {
        /// The file.
        path: PathBuf,
        /// The line, counted from 1, where there is one.
        line: Option<u64>,
        /// What is wrong.
        problem: String,
    },
    /// An argument is out of range.
    #[error("invalid {name}: {problem}")]
    Parameter {
        /// The parameter.
        name: &'static str,
        /// What is wrong with its value.
        problem: String,
    },
    /// There is no document to learn from.
    #[error("the corpus is empty; give at least one line of text")]
    EmptyCorpus,
    /// A distribution was needed for a context that has none, as an unseen context under MLE.
    #[error("the model has no distribution for this context; smooth it, or use a seen context")]
    Undefined,
    /// Things that do not fit together, such as shards with different tokenizers.
    #[error("{0}")]
    Incompatible(String),
    /// A stated limit, or the memory budget, is exceeded.
    #[error("{0}")]
    Limit(String),
    /// A model or smoother failed one of the [`laws`](crate::laws).
    #[error("the law '{law}' is broken: {example}")]
    Law {
        /// The law.
        law: &'static str,
        /// A case in which it does not hold.
        example: String,
    },
    /// The watcher given to [`workers::run`](crate::workers::run) stopped the job.
    #[error("interrupted")]
    Interrupted,
}

fn io_remedy(error: &io::Error) -> &'static str {
    match error.kind() {
        io::ErrorKind::NotFound => "; check the path",
        io::ErrorKind::IsADirectory => "; name a file",
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
            "; free some space or choose another folder"
        }
        _ => "",
    }
}

impl Error {
    /// An [`Error::Parameter`], for smoothers that validate their own parameters.
    pub fn parameter(name: &'static str, problem: impl Into<String>) -> Self {
        Self::Parameter { name, problem: problem.into() }
    }

    /// There is nothing to fit parameters on.
    pub(crate) fn empty_held_out() -> Self {
        Self::parameter("held-out text", "it is empty; give at least one line")
    }

    pub(crate) fn io(action: &'static str, path: impl Into<PathBuf>, source: io::Error) -> Self {
        Self::Io { action, path: path.into(), source }
    }

    pub(crate) fn file(path: impl Into<PathBuf>, problem: impl Into<String>) -> Self {
        Self::Format { path: path.into(), line: None, problem: problem.into() }
    }

    pub(crate) fn line(path: impl Into<PathBuf>, line: u64, problem: impl Into<String>) -> Self {
        Self::Format { path: path.into(), line: Some(line), problem: problem.into() }
    }
}

/// The start of `text`, short enough to quote in a message.
pub(crate) fn excerpt(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

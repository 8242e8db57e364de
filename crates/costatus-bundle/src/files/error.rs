//! Why a file could not be read.

use serde::{Deserialize, Serialize};

/// Why a file could not be read. Displays as `file:line: cause`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{file}{}: {cause}", line.map(|line| format!(":{line}")).unwrap_or_default())]
#[non_exhaustive]
pub struct Error {
    /// The file or folder.
    pub file: String,
    /// The line, where the fault has one.
    pub line: Option<usize>,
    /// What is wrong.
    pub cause: String,
    /// Whether the machine may be at fault and not the file, so that another try is worthwhile.
    pub transient: bool,
}

impl Error {
    pub(crate) fn in_file(file: &str, cause: impl Into<String>) -> Self {
        Self { file: file.to_owned(), line: None, cause: cause.into(), transient: false }
    }

    pub(crate) fn at(file: &str, line: usize, cause: impl Into<String>) -> Self {
        Self { line: Some(line), ..Self::in_file(file, cause) }
    }

    pub(crate) fn io(file: &str, error: &std::io::Error) -> Self {
        Self::in_file(file, format!("cannot be read: {error}"))
    }
}

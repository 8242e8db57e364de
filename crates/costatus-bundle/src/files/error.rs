//! Why a file could not be read.

use costatus_core::shortage::is_shortage;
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
    /// Where the fault lies.
    pub fault: Fault,
}

/// Where a fault lies. Unless that is the file, another try is worthwhile.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Fault {
    /// In the file.
    File,
    /// In the file, or in a starved machine.
    Uncertain,
    /// This process is short of files, processes or memory.
    Shortage,
}

impl Error {
    pub(crate) fn in_file(file: &str, cause: impl Into<String>) -> Self {
        Self { file: file.to_owned(), line: None, cause: cause.into(), fault: Fault::File }
    }

    pub(crate) fn at(file: &str, line: usize, cause: impl Into<String>) -> Self {
        Self { line: Some(line), ..Self::in_file(file, cause) }
    }

    pub(crate) fn io(file: &str, error: &std::io::Error) -> Self {
        let fault = if is_shortage(error) { Fault::Shortage } else { Fault::File };
        Self { fault, ..Self::in_file(file, format!("cannot be read: {error}")) }
    }
}

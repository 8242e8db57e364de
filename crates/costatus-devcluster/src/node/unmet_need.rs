//! The error that says that a machine can't run a real node.

use std::fmt;

/// This machine can't run a real node. It is no fault of the project, unlike an install that fails.
#[derive(Debug, PartialEq, Eq)]
pub struct UnmetNeed(pub(super) String);

impl fmt::Display for UnmetNeed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the real node needs {}", self.0)
    }
}

impl std::error::Error for UnmetNeed {}

pub(super) fn need(met: bool, what: impl FnOnce() -> String) -> Result<(), UnmetNeed> {
    if met { Ok(()) } else { Err(UnmetNeed(what())) }
}

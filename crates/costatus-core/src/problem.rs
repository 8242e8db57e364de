//! The ways in which a mirror or a gate can fail.

use std::fmt;

use crate::config::Violation;
use crate::text;

/// Why a mirror or a gate is not doing its whole job.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct Problem {
    /// What kind of problem it is.
    pub cause: Cause,
    /// One line, for people.
    pub message: String,
}

impl Problem {
    /// A problem whose message is kept to one short line.
    pub fn new(cause: Cause, message: impl AsRef<str>) -> Self {
        Self { cause, message: text::one_line(message.as_ref(), 2048) }
    }

    pub(crate) fn invalid(violations: &[Violation]) -> Self {
        let all: Vec<_> = violations.iter().map(ToString::to_string).collect();
        Self::new(Cause::InvalidSpec, all.join("; "))
    }
}

/// The kinds of [`Problem`]. Each displays as the reason of a Ready condition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cause {
    /// The spec breaks a rule, or can't be decoded.
    InvalidSpec,
    /// The cluster does not serve the parent's kind.
    ParentNotInstalled,
    /// RBAC denies a request.
    PermissionMissing,
    /// An input can't be read.
    WatchError,
    /// A write failed.
    WriteError,
    /// The server accepted a write, and did not store the field.
    FieldDropped,
    /// An older mirror writes the same field.
    FieldTaken,
    /// An older gate, or another controller, writes the same condition.
    ConditionTaken,
    /// A bug in costatus.
    InternalError,
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

//! Mistakes in setting up.

/// A mistake in setting up.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The name can't be that of a Kubernetes object.
    #[error("{0:?} is not a valid object name: use lower-case letters, digits, '-' and '.'")]
    InvalidName(String),
    /// The name can't be that of a source.
    #[error("{0:?} is not a valid source name: use CamelCase, and at most 64 characters")]
    InvalidSource(String),
    /// Two sources can't share a name.
    #[error("there is already a source named {0}")]
    DuplicateSource(String),
    /// The label selector breaks a rule.
    #[error("invalid selector: {0}")]
    InvalidSelector(String),
    /// An entry that names a resource, or says how to judge one, breaks a rule.
    #[error("invalid resources: {0}")]
    InvalidResources(String),
}

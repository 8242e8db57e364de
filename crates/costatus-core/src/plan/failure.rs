//! Why an object could not be applied, watched or pruned.

use kube_core::GroupVersionKind;

use crate::config::{ObjectId, PruneError};

/// Something that could not be done. It becomes an `ApplyError` if it lasts.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ApplyFailure {
    /// What it is about, as the status names it: `ConfigMap a/b`, or `watch of ConfigMap in a`.
    pub subject: String,
    /// What went wrong.
    pub cause: Cause,
}

impl ApplyFailure {
    /// The failure of one object.
    pub fn of_object(id: &ObjectId, cause: Cause) -> Self {
        Self { subject: id.to_string(), cause }
    }

    /// The failure of something else, such as a watch.
    pub fn about(subject: String, cause: Cause) -> Self {
        Self { subject, cause }
    }
}

/// What went wrong. Each variant displays as the status words it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Cause {
    /// A request failed, with this message.
    #[error("{0}")]
    Request(String),
    /// A request about a Secret failed, with a message that must not be shown.
    #[error("it was not accepted; the answer is left out, because it may quote the data")]
    SecretNotAccepted,
    /// Discovery does not list the object's kind.
    #[error("the cluster does not serve {} in {}; install its CRD, or add that to the bundle", .0.kind, .0.api_version())]
    KindNotServed(GroupVersionKind),
    /// The object's owner annotation names someone else.
    #[error("it belongs to {0}; take it out of one of the two bundles")]
    OwnedByOther(String),
    /// The object has a deletionTimestamp.
    #[error("{}", PruneError::Terminating)]
    Terminating,
    /// The object was deleted in order to be created again, and that has not succeeded yet.
    #[error("it is being replaced")]
    BeingReplaced,
    /// Someone changes the object back as fast as it is repaired.
    #[error("another writer keeps changing it; take the fields that it sets out of the bundle")]
    Fight,
}

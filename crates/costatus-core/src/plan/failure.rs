//! Why an object could not be applied, watched or pruned.

use std::time::Duration;

use kube_core::GroupVersionKind;

use super::annotations::REPLACE_ANNOTATION;
use crate::config::{ObjectId, PruneError};

/// Something that could not be done. It becomes an `ApplyError` if it lasts.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ApplyFailure {
    /// What it is about, as the status names it: `ConfigMap a/b`, or `watch of ConfigMap in a`.
    pub subject: String,
    /// What went wrong.
    pub cause: Cause,
    /// How long the first attempt took to fail. That is part of the grace, or a webhook that hangs would extend it.
    pub(super) first_attempt: Duration,
    /// This is the result of an earlier attempt, and the next has not ended.
    pub(super) awaits_retry: bool,
}

impl ApplyFailure {
    /// The failure of one object.
    pub fn of_object(id: &ObjectId, cause: Cause) -> Self {
        Self::about(id.to_string(), cause)
    }

    /// The failure of something else, such as a watch.
    pub fn about(subject: String, cause: Cause) -> Self {
        Self { subject, cause, first_attempt: Duration::ZERO, awaits_retry: false }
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
    /// The API server finds these fields of a Secret invalid. Its message must not be shown.
    #[error("{0} is not valid; the answer is left out, because it may quote the data")]
    SecretInvalid(String),
    /// These fields can't be changed, and nothing allows a replacement.
    #[error(
        "{0} can't be changed; to have the object deleted and created again, annotate it with {REPLACE_ANNOTATION}: \"true\""
    )]
    Immutable(String),
    /// These fields can't be changed, and the object is one that is never deleted.
    #[error(
        "{0} can't be changed, and costatus never deletes this object; undo the change, or delete it yourself"
    )]
    ImmutableAndKept(String),
    /// The object would have to be replaced, and the dry run of its creation has failed like this.
    #[error("it is not replaced, because the new object would be refused: {0}")]
    NotReplaceable(Box<Cause>),
    /// The object would have to be replaced, has values that only it holds, and has these finalizers.
    #[error(
        "it is not replaced, because its finalizers ({0}) may delay the delete, and the keys or ignored fields that \
         others have set would then be lost; remove the finalizers, or delete the object yourself"
    )]
    HeldByFinalizers(String),
    /// Other configs give a Namespace's labels or annotations other values, as this text lists.
    #[error("{0}; make the bundles agree")]
    SharedConflict(String),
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
    /// Someone changes the object back as fast as it is repaired. It has the entry of `spec.bundle.ignore` that
    /// would end that, unless the other writer deletes the object.
    #[error("{FIGHT}; {}", .0.as_ref().map_or_else(
        || "stop that writer, or take the object out of the bundle".to_owned(),
        |entry| format!("to leave the fields to that writer, add to spec.bundle.ignore: {entry}"),
    ))]
    Fight(Option<String>),
    /// The previous process published this cause, and this one has not had an answer yet.
    #[error("{0}")]
    Published(String),
}

/// How the message of a fight starts, in every release.
pub(super) const FIGHT: &str = "another writer keeps changing it";

//! What an object was found to be, and why.

use jiff::Timestamp;
use serde::Serialize;

use super::built_in::Dependency;
use super::{Lookup, RelatedObjects};
use crate::text;

const SIGNAL_LIMIT: usize = 200;
const MESSAGE_LIMIT: usize = 320;

/// An object's health, in one word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub enum Verdict {
    /// It works.
    Healthy,
    /// It does not work yet.
    Progressing,
    /// It says that something is wrong.
    Failed,
    /// Someone has paused it.
    Suspended,
    /// There is no signal.
    Unknown,
}

/// The rule that gave a verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Basis {
    /// The config's `ignore`.
    Ignored,
    /// A Job has finished.
    JobResult,
    /// The object is being deleted.
    Deleting,
    /// The status is about an older generation.
    Stale,
    /// The config's `ready` or `failed`.
    Config,
    /// The rule of a built-in kind.
    BuiltIn,
    /// The rule for ClusterOperators.
    ClusterOperator,
    /// The rule for CronJobs.
    CronJob,
    /// The conventions that statuses follow.
    Conventions,
}

/// A verdict, with what decided it. It is not final while it has [`lookups`](Self::lookups).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Judgement {
    /// The object's health.
    pub verdict: Verdict,
    /// The rule that applied.
    pub basis: Basis,
    /// What decided, such as `status.phase is Pending`. It stays the same while the cause does.
    pub signal: Box<str>,
    /// The object's own words, or empty.
    pub message: Box<str>,
    /// When the deciding condition last changed. For a CronJob, the time of the failed run or of the last success.
    pub since: Option<Timestamp>,
    /// The verdict does not apply to an object that is only in a bundle.
    only_when_named: bool,
    dependency: Option<Box<Dependency>>,
}

impl Judgement {
    /// One with no message, which depends on no other object.
    pub fn new(verdict: Verdict, basis: Basis, signal: &str) -> Self {
        Self {
            verdict,
            basis,
            signal: text::foreign(signal, SIGNAL_LIMIT).into(),
            message: Box::default(),
            since: None,
            only_when_named: false,
            dependency: None,
        }
    }

    /// The judgement if the object is only in a bundle, and not named in `resources`.
    #[must_use]
    pub fn in_a_bundle(&self) -> Self {
        if self.only_when_named {
            return Self::new(Verdict::Healthy, Basis::BuiltIn, "in a bundle it only has to exist");
        }
        let mut judgement = self.clone();
        judgement.dependency.take_if(|dependency| !dependency.counts_in_a_bundle());
        judgement
    }

    /// The other objects that the verdict depends on. Usually there are none.
    pub fn lookups(&self) -> Vec<Lookup> {
        self.dependency.as_ref().map(|dependency| dependency.lookups()).unwrap_or_default()
    }

    /// The final judgement. Where `related` lacks a lookup, it is what the object tells by itself, which is Unknown
    /// if that is nothing.
    #[must_use]
    pub fn resolve(&self, related: &RelatedObjects) -> Self {
        let mut own = self.clone();
        let Some(dependency) = own.dependency.take() else { return own };
        match dependency.resolve(&own, related) {
            Some(resolved) => {
                Self { only_when_named: own.only_when_named || !dependency.counts_in_a_bundle(), ..resolved }
            }
            None => own,
        }
    }

    pub(super) fn stale() -> Self {
        Self::new(Verdict::Progressing, Basis::Stale, "the status is about an older generation")
    }

    pub(super) fn with_message(self, message: &str) -> Self {
        Self { message: text::foreign(message, MESSAGE_LIMIT).into(), ..self }
    }

    pub(super) fn with_since(self, since: Option<Timestamp>) -> Self {
        Self { since, ..self }
    }

    pub(super) fn only_when_named(self) -> Self {
        Self { only_when_named: true, ..self }
    }

    pub(super) fn depending_on(self, dependency: Dependency) -> Self {
        Self { dependency: Some(Box::new(dependency)), ..self }
    }
}

/// Whether a field's value may stand in a signal. One with digits may be a count or a time, which keeps changing.
pub(super) fn is_steady(value: &str) -> bool {
    (1..=64).contains(&value.len()) && !value.contains(|c: char| c.is_ascii_digit())
}

//! One thing that a source has to say.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Reason, text};

const MESSAGE_LIMIT: usize = 2048;
const OBJECT_LIMIT: usize = 512;

/// What a finding does to the status once it counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Impact {
    /// Degraded and Failing are True.
    Degraded,
    /// Available is False.
    Unavailable,
    /// Progressing is True.
    Progressing,
    /// Upgradeable is False.
    NotUpgradeable,
    /// The install is not finished. It means nothing afterwards.
    Startup,
    /// The version stays where it is, by the user's choice.
    Held,
    /// The version stays where it is for now.
    Waiting,
    /// Nothing but a line in Progressing's message.
    Note,
}

impl Impact {
    /// In their order.
    pub(crate) const ALL: [Self; 8] = [
        Self::Degraded,
        Self::Unavailable,
        Self::Progressing,
        Self::NotUpgradeable,
        Self::Startup,
        Self::Held,
        Self::Waiting,
        Self::Note,
    ];
}

/// When a finding starts to count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Timing {
    /// Once it has been reported for this long without a break.
    Grace(Duration),
    /// Once a report that is made after this long still has it. The source must keep trying.
    Retried {
        /// How long.
        grace: Duration,
        /// This repeats the result of an earlier attempt while the next is under way, so it proves nothing new.
        awaits_retry: bool,
    },
    /// The source runs the timer, and says when it counts.
    Own {
        /// When the trouble began.
        since: Timestamp,
        /// When its grace ends.
        due: Timestamp,
        /// Whether it counts.
        proven: bool,
    },
}

/// When a failure last showed something new. An edit of the config after that may be its fix.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum LastFailed {
    /// Its source tries again at once after an edit, so it is new for as long as it is reported.
    Now,
    /// When it was first reported.
    AtStart,
    At(Timestamp),
}

/// What becomes of a bundle's stale objects while a finding holds the version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Pruning {
    Waits,
    /// The finding is about a resource that is only watched, and so replaces nothing of the bundle.
    GoesOn,
}

/// One thing that is wrong, or changing, in the part of a component that a source knows.
///
/// ```
/// # use {costatus_core::Finding, std::time::Duration};
/// let finding = Finding::degraded("BackupFailed", "the bucket refuses our key")
///     .about("nightly")
///     .after(Duration::from_mins(5));
/// ```
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[must_use]
pub struct Finding {
    pub(crate) impact: Impact,
    pub(crate) object: String,
    pub(crate) reason: Reason,
    pub(crate) message: String,
    pub(crate) timing: Timing,
    pub(crate) holds_version: bool,
    pub(crate) pruning: Pruning,
    /// It holds back the first Available, and so the first version.
    pub(crate) holds_install: bool,
    pub(crate) last_failed: LastFailed,
    /// Its cause seems to be over, and that is being proved.
    pub(crate) recovering: bool,
}

impl Finding {
    /// Something is broken: Degraded turns True.
    pub fn degraded(reason: impl Into<Reason>, message: impl AsRef<str>) -> Self {
        Self::new(Impact::Degraded, reason.into(), message)
    }

    /// The component does not do its job at all: Available turns False. A first install waits for it to end.
    pub fn unavailable(reason: impl Into<Reason>, message: impl AsRef<str>) -> Self {
        Self::of_own_source(Impact::Unavailable, reason.into(), message)
    }

    /// A change is under way: Progressing turns True. A first install and a new version wait for it to end.
    pub fn progressing(reason: impl Into<Reason>, message: impl AsRef<str>) -> Self {
        Self::of_own_source(Impact::Progressing, reason.into(), message)
    }

    /// Upgradeable turns False. On OpenShift, that blocks minor upgrades of the whole cluster.
    pub fn not_upgradeable(reason: impl Into<Reason>, message: impl AsRef<str>) -> Self {
        Self::new(Impact::NotUpgradeable, reason.into(), message)
    }

    /// Names the object that the finding is about. Each object has its own timer, which keeps running when
    /// the reason or message changes. Findings of one kind about the same object, or about none, share one.
    pub fn about(mut self, object: impl AsRef<str>) -> Self {
        self.object = Self::object_name(object.as_ref());
        self
    }

    /// Lets the finding count only once it has been reported for `grace` without a break.
    pub fn after(mut self, grace: Duration) -> Self {
        self.timing = Timing::Grace(grace);
        self
    }

    /// Like [`Self::after`], but it counts only if a report that is made after `grace` still has it. Use this for an
    /// action that you retry, so that time in which you made no attempt proves nothing.
    pub fn after_retrying_for(self, grace: Duration) -> Self {
        Self { timing: Timing::Retried { grace, awaits_retry: false }, ..self }
    }

    pub(crate) fn new(impact: Impact, reason: Reason, message: impl AsRef<str>) -> Self {
        Self {
            impact,
            object: String::new(),
            reason,
            message: text::one_line(message.as_ref(), MESSAGE_LIMIT),
            timing: Timing::Grace(Duration::ZERO),
            holds_version: matches!(impact, Impact::Progressing | Impact::Held | Impact::Waiting),
            pruning: Pruning::Waits,
            holds_install: impact == Impact::Startup,
            last_failed: LastFailed::Now,
            recovering: false,
        }
    }

    /// A finding of a library source or another program. Those have no Startup findings, as the built-in sources do,
    /// so what is changing or unavailable holds back a first install.
    pub(crate) fn of_own_source(impact: Impact, reason: Reason, message: impl AsRef<str>) -> Self {
        let holds_install = matches!(impact, Impact::Progressing | Impact::Unavailable);
        Self { holds_install, ..Self::new(impact, reason, message) }
    }

    /// An object's name as it is stored.
    pub(crate) fn object_name(object: &str) -> String {
        text::one_line(object, OBJECT_LIMIT)
    }

    /// Findings of one source with the same key share a timer.
    pub(crate) fn key(&self) -> (Impact, &str) {
        (self.impact, &self.object)
    }
}

//! What an object is at one moment, in the terms that its timers and findings need.

use jiff::Timestamp;

use crate::health::{Basis, Judgement, Verdict};
use crate::{Reason, text};

/// An object's verdict, or why it has none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum State {
    Healthy,
    /// Nothing is wrong, but there is something to say: it is suspended, say.
    Noted,
    /// It is in the bundle, and shows no sign of its health.
    NotJudged,
    /// We have just created it, and its controller has yet to write a status.
    AwaitingStatus,
    Progressing,
    Failed,
    Missing,
    /// The config names it, and it shows no sign of its health.
    Unknown,
    /// Its kind can't be read, or an object that its verdict depends on.
    Unreadable,
}

impl State {
    /// The failure that it is, if it lasts for `error`.
    pub fn failure(self) -> Option<Reason> {
        match self {
            Self::Failed => Some(Reason::ResourceFailed),
            Self::Missing => Some(Reason::ResourceMissing),
            Self::Unknown => Some(Reason::ResourceUnknown),
            Self::Unreadable => Some(Reason::WatchError),
            Self::Healthy | Self::Noted | Self::NotJudged | Self::AwaitingStatus | Self::Progressing => None,
        }
    }

    /// Whether there is nothing to wait for.
    pub fn is_settled(self) -> bool {
        matches!(self, Self::Healthy | Self::Noted | Self::NotJudged)
    }
}

/// Why a kind's objects are not known. The greater of two says more.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Obstacle {
    /// A list is awaited: the first, or the next after an outage of the whole API server.
    Listing,
    /// Requests get no answer, and the API server is not known to be down.
    Unanswered(String),
    /// A permission is missing.
    Denied(String),
    /// Requests are refused in another way.
    Refused(String),
    /// The cluster has no such kind.
    NotServed(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Observation {
    pub state: State,
    /// `None` if no rule has judged the object.
    pub basis: Option<Basis>,
    /// What follows the object's name in a message.
    pub text: String,
    /// The object's own words.
    pub message: Box<str>,
    /// Since when the object says that it has been so.
    pub since: Option<Timestamp>,
}

impl Observation {
    pub fn new(state: State, text: impl Into<String>) -> Self {
        Self { state, basis: None, text: text.into(), message: Box::default(), since: None }
    }

    /// `unknown` is what to make of an object with no sign of its health.
    pub fn of(judgement: Judgement, unknown: impl FnOnce() -> Self) -> Self {
        let (state, words) = match judgement.verdict {
            Verdict::Healthy => (State::Healthy, ""),
            Verdict::Progressing => (State::Progressing, "is not ready"),
            Verdict::Failed => (State::Failed, "has failed"),
            Verdict::Suspended => (State::Noted, "is suspended"),
            Verdict::Unknown => return unknown(),
        };
        let Judgement { basis, signal, message, since, .. } = judgement;
        Self { state, basis: Some(basis), text: text::colons([words, &signal]), message, since }
    }

    /// What follows the object's name in a message, with the object's own words.
    pub fn line(&self) -> String {
        text::colons([&self.text, &self.message])
    }

    /// Whether time in this state counts towards `ResourceStuck`. A ClusterOperator has timers of its own.
    pub fn is_unready(&self) -> bool {
        let may_be_stuck = self.basis != Some(Basis::ClusterOperator);
        may_be_stuck && (self.state == State::Progressing || self.state.failure().is_some())
    }

    /// Whether it is the result of a Job, which can't change.
    pub fn is_final(&self) -> bool {
        self.basis == Some(Basis::JobResult)
    }
}

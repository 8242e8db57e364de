//! A ClusterOperator as the command line sees it. This is also what `status -o json` prints.

use std::fmt;

use costatus_api::{
    ClusterOperatorStatus, ConditionStatus, OWNER_ANNOTATION, OperandVersion, OperatorCondition,
};
use costatus_core::Reason;
use costatus_core::output::summarize;
use costatus_core::status::{AVAILABLE, DEGRADED, Entry, FAILING, Ledger, PROGRESSING};
use costatus_core::workload::Phase;
use costatus_kube::{Decode, decode_json};
use jiff::Timestamp;
use kube::ResourceExt;
use kube::api::DynamicObject;
use serde::Serialize;

use super::decode;
use crate::output::Style;

/// The conditions in one word. The first that applies counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum State {
    Degraded,
    Starting,
    Unavailable,
    Unknown,
    Progressing,
    Held,
    Removed,
    Ready,
}

impl State {
    pub fn is_healthy(self) -> bool {
        matches!(self, Self::Progressing | Self::Held | Self::Removed | Self::Ready)
    }

    pub fn is_ready(self) -> bool {
        matches!(self, Self::Removed | Self::Ready)
    }

    pub fn style(self) -> Style {
        match self {
            Self::Degraded | Self::Unavailable => Style::Bad,
            Self::Ready | Self::Removed => Style::Good,
            _ => Style::Warn,
        }
    }
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Component {
    pub name: String,
    pub owner: Option<String>,
    pub state: State,
    /// When the condition that decides the state last changed.
    pub since: Option<Timestamp>,
    pub reason: String,
    pub message: String,
    pub version: Option<String>,
    pub target_version: Option<String>,
    pub versions: Vec<OperandVersion>,
    pub conditions: Vec<OperatorCondition>,
    /// Empty for another operator's object, which has no ledger.
    pub sources: Vec<Source>,
    pub warnings: Vec<String>,
    /// Whether every failure is superseded or recovering.
    #[serde(skip)]
    pub failures_expected_to_end: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Source {
    pub name: String,
    pub findings: Vec<Entry>,
    pub omitted: usize,
    pub workloads: Vec<UnreadyWorkload>,
}

#[derive(Clone, Debug, Serialize)]
pub struct UnreadyWorkload {
    pub name: String,
    pub phase: Phase,
    pub since: Timestamp,
    #[serde(skip)]
    pub serving: bool,
    #[serde(skip)]
    pub rolling_since: Option<Timestamp>,
}

impl Component {
    pub fn of(object: &DynamicObject) -> Self {
        let mut warnings = Vec::new();
        let status: ClusterOperatorStatus = decode::field("status", object.data.get("status"))
            .unwrap_or_else(|violation| {
                warnings.push(format!("the status can't be read: {violation}"));
                ClusterOperatorStatus::default()
            });
        let ledger = Ledger::read(&status).unwrap_or_else(|error| {
            warnings.push(format!("the ledger can't be read, so no sources are shown: {error}"));
            None
        });
        let ledger = ledger.unwrap_or_default();
        let failures_expected_to_end = ledger.is_mending();
        let findings = ledger.sources.values().flat_map(|source| &source.findings);
        let held_since = findings
            .filter(|entry| entry.impact == costatus_core::Impact::Held)
            .map(|entry| entry.since)
            .min();
        let sources = ledger.sources.into_iter().map(|(name, source)| Source {
            name,
            findings: source.findings,
            omitted: source.omitted,
            workloads: (source.workloads.into_iter())
                .filter(|(_, memory)| memory.phase != Phase::Settled)
                .map(|(name, memory)| UnreadyWorkload {
                    name,
                    phase: memory.phase,
                    since: memory.since,
                    serving: memory.down_since.is_none(),
                    rolling_since: memory.rolling_since(),
                })
                .collect(),
        });
        let [ready, ..] = summarize(&status.conditions, failures_expected_to_end);
        let (state, decisive) = state(&status, ready.status == ConditionStatus::True);
        let decisive = status.condition(decisive);
        let (reason, message) = match decisive {
            Some(odd) if odd.type_ == FAILING || state == State::Unknown => {
                (odd.reason.clone(), odd.message.clone())
            }
            Some(_) => (ready.reason, ready.message),
            None => (String::new(), "it has no Available condition".into()),
        };
        Self {
            name: object.name_any(),
            owner: object.annotations().get(OWNER_ANNOTATION).cloned(),
            state,
            // Held and Removed are a reason alone, and a condition's time moves only with its status.
            since: match state {
                State::Held => held_since,
                State::Removed => None,
                _ => decisive.and_then(changed),
            },
            reason,
            message,
            version: status.version().map(str::to_owned),
            target_version: ledger.target,
            sources: sources.collect(),
            versions: status.versions,
            conditions: status.conditions,
            warnings,
            failures_expected_to_end,
        }
    }

    /// The reason and the message, as one text.
    pub fn cause(&self) -> String {
        cause(&self.reason, &self.message)
    }

    pub fn condition(&self, type_: &str) -> Option<&OperatorCondition> {
        self.conditions.iter().find(|condition| condition.type_ == type_)
    }

    /// The conditions, less a Failing that only repeats Degraded.
    pub fn distinct_conditions(&self) -> impl Iterator<Item = &OperatorCondition> {
        self.conditions.iter().filter(|condition| {
            condition.type_ != FAILING
                || self.condition(DEGRADED).is_none_or(|degraded| degraded.status != condition.status)
        })
    }

    /// Whether the OperatorConfig of the same name owns this ClusterOperator.
    pub fn is_its_configs(&self) -> bool {
        self.owner.as_deref().and_then(|owner| owner.strip_prefix("config/")) == Some(&self.name)
    }
}

impl Decode for Component {
    fn decode(_: &str, json: &str) -> Result<Self, String> {
        decode_json(json).map(|object| Self::of(&object))
    }
}

/// `Reason: first line; second line`, of the parts that there are.
pub fn cause(reason: &str, message: &str) -> String {
    let lines: Vec<_> = message.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    let joint = if reason.is_empty() || lines.is_empty() { "" } else { ": " };
    format!("{reason}{joint}{}", lines.join("; "))
}

/// When the condition last changed, if it says so readably.
pub fn changed(condition: &OperatorCondition) -> Option<Timestamp> {
    Some(condition.last_transition_time).filter(|time| *time > Timestamp::UNIX_EPOCH)
}

/// The colour of a condition's status.
pub fn style(condition: &OperatorCondition) -> Style {
    match (condition.type_.as_str(), condition.status.as_str()) {
        (DEGRADED | FAILING, "True") | (AVAILABLE, "False") => Style::Bad,
        (PROGRESSING, "True") | (costatus_core::status::UPGRADEABLE, "False") | (_, "Unknown") => Style::Warn,
        _ => Style::Plain,
    }
}

/// The state, and the type of the condition that decides it.
fn state(status: &ClusterOperatorStatus, ready: bool) -> (State, &'static str) {
    let available =
        status.condition(AVAILABLE).map(|available| (&*available.status, Reason::from(&*available.reason)));
    let failure = if status.condition(DEGRADED).is_some() { DEGRADED } else { FAILING };
    let is_unknown = |type_: &&str| status.condition(type_).is_some_and(|it| it.status == "Unknown");
    match available {
        _ if status.is_true(failure) => (State::Degraded, failure),
        Some(("False", Reason::Startup)) => (State::Starting, AVAILABLE),
        Some(("False", _)) => (State::Unavailable, AVAILABLE),
        Some(_) if let Some(unknown) = [failure, PROGRESSING].into_iter().find(is_unknown) => {
            (State::Unknown, unknown)
        }
        Some((_, Reason::Removed)) if ready => (State::Removed, AVAILABLE),
        _ if ready => {
            // The component has been ready since the last of the three came right.
            let last = [AVAILABLE, PROGRESSING, DEGRADED].into_iter();
            (State::Ready, last.max_by_key(|type_| status.condition(type_).map(changed)).unwrap_or(AVAILABLE))
        }
        Some(("True", _)) if status.is_true(PROGRESSING) => (State::Progressing, PROGRESSING),
        Some(("True", _)) => (State::Held, PROGRESSING),
        _ => (State::Unknown, AVAILABLE),
    }
}

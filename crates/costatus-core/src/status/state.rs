//! Our part of a ClusterOperator's status: how it is restored from the stored object, and how it is written
//! over that object without touching what others wrote.

use costatus_api::{ClusterOperatorStatus, OperandVersion, OperatorCondition, RelatedObject};

use super::conditions::{AVAILABLE, DEGRADED, OURS, PROGRESSING, UPGRADEABLE};
use super::message;
use crate::ledger::{self, Inherited, Ledger};
use crate::{Impact, Reason, Unreadable, text};

/// All that a StatusManager publishes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct State {
    /// Our conditions.
    pub conditions: Vec<OperatorCondition>,
    /// What `oc adm inspect` collects.
    pub related: Vec<RelatedObject>,
    /// The whole ledger, before it is cut down to size.
    pub ledger: Ledger,
}

/// How much two states differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    /// Not at all.
    None,
    /// In wording, counts or timers. That can wait a moment.
    Detail,
    /// In a status, a reason, the version, which sources are failing, or whether every failure is expected to
    /// end.
    Major,
}

impl State {
    /// Continues from a stored status. Without a readable ledger, its conditions are inherited.
    pub fn restore(status: &ClusterOperatorStatus) -> (Self, Option<Unreadable>) {
        let (ledger, error) = match Ledger::read(status) {
            Ok(ledger) => (ledger, None),
            Err(error) => (None, Some(error)),
        };
        let state = Self {
            conditions: OURS.iter().filter_map(|type_| status.condition(type_)).cloned().collect(),
            related: status.related_objects.clone(),
            ledger: ledger.unwrap_or_else(|| inherit(status)),
        };
        (state, error)
    }

    /// The status to write over `live`. Conditions and extension keys that others wrote stay.
    pub fn over(&self, live: &ClusterOperatorStatus) -> ClusterOperatorStatus {
        let mut status = ClusterOperatorStatus::default();
        let foreign = live.conditions.iter().filter(|condition| !OURS.contains(&condition.type_.as_str()));
        status.conditions = self.conditions.iter().chain(foreign).cloned().collect();
        let version = |version: &String| OperandVersion { name: "operator".into(), version: version.clone() };
        status.versions = self.ledger.version.iter().map(version).collect();
        status.related_objects.clone_from(&self.related);
        let others = live.extension.iter().flatten().filter(|(key, _)| *key != ledger::KEY);
        let others = others.map(|(key, value)| (key.clone(), value.clone()));
        status.extension = Some(others.chain([(ledger::KEY.to_owned(), self.ledger.to_json())]).collect());
        status
    }

    /// Whether `live` shows this state. The order of conditions does not matter.
    pub fn is_shown_by(&self, live: &ClusterOperatorStatus) -> bool {
        let wanted = self.over(live);
        wanted.conditions.len() == live.conditions.len()
            && wanted.conditions.iter().all(|condition| live.conditions.contains(condition))
            && (&wanted.versions, &wanted.related_objects) == (&live.versions, &live.related_objects)
            && wanted.extension == live.extension
    }

    /// How much this differs from `before`.
    pub fn change_from(&self, before: &Self) -> Change {
        fn outcomes(state: &State) -> impl Iterator<Item = (&String, &String, &String)> {
            state.conditions.iter().map(|condition| (&condition.type_, &condition.status, &condition.reason))
        }
        fn degraded(state: &State) -> impl Iterator<Item = &String> {
            state.ledger.sources.iter().filter(|(_, source)| source.is_degraded()).map(|(name, _)| name)
        }
        let same = outcomes(self).eq(outcomes(before)) && degraded(self).eq(degraded(before));
        let same_outlook = self.ledger.is_mending() == before.ledger.is_mending();
        if !same || !same_outlook || self.ledger.version != before.ledger.version {
            Change::Major
        } else if self == before {
            Change::None
        } else {
            Change::Detail
        }
    }

    /// Our condition of that type.
    pub fn condition(&self, type_: &str) -> Option<&OperatorCondition> {
        self.conditions.iter().find(|condition| condition.type_ == type_)
    }
}

/// The ledger to start from when none can be read: what the conditions and the version imply.
fn inherit(status: &ClusterOperatorStatus) -> Ledger {
    let reason = |type_| status.condition(type_).map(|condition| Reason::from(condition.reason.as_str()));
    let version = status.version().map(|version| text::one_line(version, 256));
    let removed = reason(AVAILABLE) == Some(Reason::Removed);
    let served = status.is_true(AVAILABLE) || reason(AVAILABLE) == Some(Reason::WorkloadUnavailable);
    let unhealthy = [
        (DEGRADED, "True", Impact::Degraded),
        (AVAILABLE, "False", Impact::Unavailable),
        (PROGRESSING, "True", Impact::Progressing),
        (UPGRADEABLE, "False", Impact::NotUpgradeable),
    ];
    let inherited = unhealthy.into_iter().filter_map(|(type_, unhealthy, impact)| {
        let condition = status.condition(type_).filter(|condition| condition.status == unhealthy)?;
        let reason = Reason::from(condition.reason.as_str());
        let message = text::cut(condition.message.clone(), message::LIMIT);
        (reason != Reason::Startup).then_some(Inherited {
            impact,
            reason,
            message,
            since: condition.last_transition_time,
        })
    });
    Ledger {
        installed: !removed && (served || version.is_some()),
        removed,
        target: version.clone(),
        version,
        inherited: inherited.collect(),
        ..Ledger::default()
    }
}

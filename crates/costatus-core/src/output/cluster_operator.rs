//! Our part of a ClusterOperator's status: how it is restored from the stored object, and how it is written
//! over that object without touching what others wrote.

use std::sync::Arc;

use costatus_api::{ClusterOperatorStatus, OperandVersion};
use jiff::Timestamp;

use super::{Basis, Content, OutputStatus, Summary};
use crate::ledger::{self, Inherited, Ledger};
use crate::status::{AVAILABLE, DEGRADED, OPERATOR, OURS, PROGRESSING, State, UPGRADEABLE};
use crate::{Impact, Reason, Unreadable, text};

impl OutputStatus for ClusterOperatorStatus {
    const CAN_HOLD_LEDGER: bool = true;

    fn restore(&self) -> (Content, Option<Unreadable>) {
        let (state, error) = State::restore(self);
        (Content { state: Arc::new(state), with_ledger: true, summary: Summary::default() }, error)
    }

    fn summarize(&self, _: &Basis, _: &Summary, _: Timestamp) -> Summary {
        Summary::default()
    }

    fn with(&self, content: &Content) -> Self {
        content.state.over(self)
    }

    /// The order of conditions and of versions does not matter.
    fn shows(&self, content: &Content) -> bool {
        fn same_items<T: PartialEq>(a: &[T], b: &[T]) -> bool {
            a.len() == b.len() && a.iter().all(|item| b.contains(item))
        }
        let wanted = self.with(content);
        same_items(&wanted.conditions, &self.conditions)
            && same_items(&wanted.versions, &self.versions)
            && (&wanted.related_objects, &wanted.extension) == (&self.related_objects, &self.extension)
    }

    fn shows_conditions(&self, content: &Content) -> bool {
        content.state.conditions.iter().all(|condition| self.conditions.contains(condition))
            && content.state.ledger.version.as_deref() == self.version()
    }

    fn ledger_written_at(&self) -> Option<Timestamp> {
        Ledger::read(self).ok()??.written_at
    }
}

impl State {
    /// Continues from a stored status. Without a readable ledger, its conditions are inherited.
    pub fn restore(status: &ClusterOperatorStatus) -> (Self, Option<Unreadable>) {
        let (ledger, error) = match Ledger::read(status) {
            Ok(ledger) => (ledger, None),
            Err(error) => (None, Some(error)),
        };
        let conditions = OURS.iter().filter_map(|type_| status.condition(type_)).cloned();
        let state = Self {
            conditions: conditions.collect::<Box<[_]>>().into(),
            related: status.related_objects.clone(),
            ledger: ledger.unwrap_or_else(|| inherit(status)),
        };
        (state, error)
    }

    /// The status to write over `live`. Conditions, versions and extension keys that others wrote stay, and so do
    /// their related objects if we have none.
    pub fn over(&self, live: &ClusterOperatorStatus) -> ClusterOperatorStatus {
        let mut status = ClusterOperatorStatus::default();
        let foreign = live.conditions.iter().filter(|condition| !OURS.contains(&condition.type_.as_str()));
        status.conditions = self.conditions.iter().chain(foreign).cloned().collect();
        status.versions = self.versions_over(live);
        status.related_objects.clone_from(if self.related.is_empty() {
            &live.related_objects
        } else {
            &self.related
        });
        let others = live.extension.iter().flatten().filter(|(key, _)| *key != ledger::KEY);
        let others = others.map(|(key, value)| (key.clone(), value.clone()));
        status.extension = Some(others.chain([(ledger::KEY.to_owned(), self.ledger.to_json())]).collect());
        status
    }

    fn versions_over(&self, live: &ClusterOperatorStatus) -> Vec<OperandVersion> {
        // The stored ledger tells an operand that we no longer have from one that someone else reports.
        let ours_before = Ledger::operand_names(live);
        let is_ours = |name: &String| {
            name == OPERATOR || self.ledger.operand_versions.contains_key(name) || ours_before.contains(name)
        };
        let operator = self.ledger.version.iter().map(|version| (OPERATOR, version));
        let operands = self.ledger.operand_versions.iter().map(|(name, version)| (name.as_str(), version));
        (operator.chain(operands))
            .map(|(name, version)| OperandVersion { name: name.to_owned(), version: version.clone() })
            .chain(live.versions.iter().filter(|entry| !is_ours(&entry.name)).cloned())
            .collect()
    }
}

/// The ledger to start from when none can be read: what the conditions and the version imply.
fn inherit(status: &ClusterOperatorStatus) -> Ledger {
    let reason = |type_| status.condition(type_).map(|condition| Reason::from(condition.reason.as_str()));
    let version = status.version().map(|version| text::one_line(version, 512));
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
        Inherited::of(impact, &condition.reason, &condition.message, condition.last_transition_time)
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

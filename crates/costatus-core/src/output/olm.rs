//! OLM's OperatorCondition as an output. The operator writes Upgradeable into `spec.conditions`. OLM copies that to
//! the status, and holds back an upgrade while it is False there, unless an admin has overridden it.

use std::sync::Arc;

use costatus_api::{Condition, ConditionStatus};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::conditions::{ConditionList, inherited, timed};
use super::{Basis, Content, Fields, OutputStatus, Summary};
use crate::ledger::Ledger;
use crate::status::{State, UPGRADEABLE};
use crate::{Impact, Reason, Unreadable};

/// An OperatorCondition's whole spec.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct OlmConditions {
    conditions: ConditionList,
    other_fields: Fields,
}

impl OlmConditions {
    /// From the object's `spec`.
    pub fn new(mut spec: Fields) -> Self {
        Self { conditions: ConditionList::take(&mut spec, &[UPGRADEABLE]), other_fields: spec }
    }

    /// The whole `spec`.
    pub fn to_json(&self) -> Fields {
        let mut spec = self.other_fields.clone();
        self.conditions.put(&mut spec);
        spec
    }
}

impl OutputStatus for OlmConditions {
    const CAN_HOLD_LEDGER: bool = false;

    fn restore(&self) -> (Content, Option<Unreadable>) {
        let ours = &self.conditions.ours;
        let blocked = ours.iter().filter(|condition| condition.status == ConditionStatus::False);
        let inherited =
            blocked.filter_map(|condition| inherited(Impact::NotUpgradeable, condition)).collect();
        let state = State { ledger: Ledger { inherited, ..Ledger::default() }, ..State::default() };
        let summary = Summary { conditions: ours.clone(), ..Summary::default() };
        (Content { state: Arc::new(state), with_ledger: false, summary }, None)
    }

    fn summarize(&self, basis: &Basis, previous: &Summary, now: Timestamp) -> Summary {
        let was_upgradeable = previous.conditions.iter().any(|old| old.status == ConditionStatus::True);
        let condition = match basis.state.condition(UPGRADEABLE) {
            Some(merged) if !merged.is_true() || basis.all_reported || was_upgradeable => {
                Condition::new(UPGRADEABLE, merged.is_true().into(), &merged.reason, &merged.message)
            }
            // OLM takes a missing condition for True, and would replace a release that has not looked yet.
            _ => {
                let (reason, message) = (Reason::Startup, "not every source has reported yet");
                Condition::new(UPGRADEABLE, ConditionStatus::False, reason.as_str(), message)
            }
        };
        Summary { conditions: vec![timed(condition, &previous.conditions, now)], ..Summary::default() }
    }

    fn with(&self, content: &Content) -> Self {
        let conditions = self.conditions.with(&content.summary.conditions);
        Self { conditions, other_fields: self.other_fields.clone() }
    }

    fn shows(&self, content: &Content) -> bool {
        self.shows_conditions(content)
    }

    fn shows_conditions(&self, content: &Content) -> bool {
        self.conditions.ours == content.summary.conditions
    }

    fn ledger_written_at(&self) -> Option<Timestamp> {
        None
    }
}

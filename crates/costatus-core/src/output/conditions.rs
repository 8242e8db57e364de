//! A list of standard conditions that we share with other writers.

use costatus_api::Condition;
use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Fields;
use crate::Impact;
use crate::ledger::Inherited;
use crate::time::whole_seconds;

const CONDITIONS: &str = "conditions";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct ConditionList {
    pub ours: Vec<Condition>,
    /// As they were read, since their writers may use any fields.
    pub foreign: Vec<Value>,
}

impl ConditionList {
    /// Takes the list out of `fields`. A condition of ours that can't be decoded is left out, so the next write
    /// replaces it.
    pub fn take(fields: &mut Fields, our_types: &[&str]) -> Self {
        let Some(Value::Array(list)) = fields.remove(CONDITIONS) else { return Self::default() };
        let is_ours = |condition: &Value| our_types.iter().any(|type_| condition["type"] == *type_);
        let (ours, foreign): (Vec<_>, _) = list.into_iter().partition(is_ours);
        let mut ours: Vec<_> = ours.iter().filter_map(|ours| Condition::deserialize(ours).ok()).collect();
        ours.sort_by_key(|condition| our_types.iter().position(|type_| *type_ == condition.type_));
        Self { ours, foreign }
    }

    pub fn with(&self, ours: &[Condition]) -> Self {
        Self { ours: ours.to_vec(), foreign: self.foreign.clone() }
    }

    /// Ours are written as `metav1.Condition`, whose schema requires even an empty message.
    pub fn put(&self, fields: &mut Fields) {
        let standard = |condition: &Condition| v1::Condition {
            type_: condition.type_.clone(),
            status: condition.status.to_string(),
            last_transition_time: v1::Time(condition.last_transition_time.unwrap_or_default()),
            observed_generation: condition.observed_generation,
            reason: condition.reason.clone(),
            message: condition.message.clone(),
        };
        let ours = self.ours.iter().filter_map(|condition| serde_json::to_value(standard(condition)).ok());
        fields.insert(CONDITIONS.to_owned(), ours.chain(self.foreign.iter().cloned()).collect());
    }
}

/// Gives `condition` the transition time that it has in `previous`, unless its status has changed.
pub(super) fn timed(mut condition: Condition, previous: &[Condition], now: Timestamp) -> Condition {
    let same = previous.iter().find(|old| old.type_ == condition.type_ && old.status == condition.status);
    condition.last_transition_time =
        same.and_then(|old| old.last_transition_time).or(Some(whole_seconds(now)));
    condition
}

pub(super) fn inherited(impact: Impact, condition: &Condition) -> Option<Inherited> {
    let since = condition.last_transition_time.unwrap_or_default();
    Inherited::of(impact, &condition.reason, &condition.message, since)
}

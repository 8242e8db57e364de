//! The status of any object as an output: Ready, Reconciling, Stalled and `observedGeneration`, as kstatus reads
//! them. With no ClusterOperator, `status.costatus` also holds the ledger.

use std::sync::Arc;

use costatus_api::{Condition, ConditionStatus, HistoryEntry, OperatorCondition};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::conditions::{ConditionList, inherited, timed};
use super::generation::{NOT_RECONCILED, ObjectIdentity, Observer, Outcome, Reconciled, observe};
use super::summary::{READY, RECONCILING, STALLED, summarize};
use super::{Basis, Content, Fields, OutputStatus, Summary};
use crate::ledger::{self, Ledger};
use crate::status::{FAILING, MESSAGE_LIMIT, State, derive_conditions};
use crate::{Impact, Reason, Unreadable, text};

/// Where the ledger is.
pub const LEDGER_PATH: &str = "status.costatus";
const OBSERVED_GENERATION: &str = "observedGeneration";
const HISTORY: &str = "history";
/// What the CRD should default `observedGeneration` to. It equals no generation, so kstatus waits.
const UNOBSERVED: i64 = -1;

/// An object's whole status, and which object and generation that is.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ObjectConditions {
    object: ObjectIdentity,
    observed_generation: Option<i64>,
    conditions: ConditionList,
    /// `status.costatus`.
    ledger: Option<Value>,
    other_fields: Fields,
}

/// What `status.costatus` has beside the ledger's own fields.
#[derive(Default, Serialize, Deserialize)]
struct BesideLedger {
    /// The ClusterOperator's five conditions, for their transition times. The rest follows from the ledger.
    #[serde(default)]
    transitions: Vec<OperatorCondition>,
}

impl ObjectConditions {
    /// The `status` of `object`.
    pub fn new(object: ObjectIdentity, mut status: Fields) -> Self {
        Self {
            object,
            observed_generation: status.remove(OBSERVED_GENERATION).and_then(|value| value.as_i64()),
            conditions: ConditionList::take(&mut status, &[READY, RECONCILING, STALLED]),
            ledger: status.remove(ledger::KEY),
            other_fields: status,
        }
    }

    /// The whole `status`.
    pub fn to_json(&self) -> Fields {
        let mut status = self.other_fields.clone();
        self.conditions.put(&mut status);
        status.extend(self.observed_generation.map(|number| (OBSERVED_GENERATION.to_owned(), number.into())));
        status.extend(self.ledger.clone().map(|ledger| (ledger::KEY.to_owned(), ledger)));
        status
    }

    /// Whose status this is.
    pub fn object(&self) -> &ObjectIdentity {
        &self.object
    }

    /// Ready, Reconciling and Stalled, if they are there.
    pub fn conditions(&self) -> &[Condition] {
        &self.conditions.ours
    }

    /// Whether `status.costatus` has a ledger, and not just what is left of one after pruning.
    pub fn has_ledger(&self) -> bool {
        self.ledger.as_ref().is_some_and(|ledger| ledger.get("sources").is_some())
    }

    /// An OperatorConfig's `status.history`, less any entry that can't be read.
    pub fn history(&self) -> Vec<HistoryEntry> {
        let entries = self.other_fields.get(HISTORY).and_then(Value::as_array).into_iter().flatten();
        entries.filter_map(|entry| HistoryEntry::deserialize(entry).ok()).collect()
    }

    /// Replaces `status.history`. It is no part of [`Content`], so it never makes a write necessary.
    pub fn set_history(&mut self, history: &[HistoryEntry]) {
        if let (false, Ok(entries)) = (history.is_empty(), serde_json::to_value(history)) {
            self.other_fields.insert(HISTORY.to_owned(), entries);
        }
    }

    /// What the API server has pruned from this status, given its `reply` to writing it. Each item is a field's path.
    pub fn pruned_in(&self, reply: &Self) -> Vec<&'static str> {
        let differs = [
            (LEDGER_PATH, self.has_ledger() && !reply.has_ledger()),
            ("status.observedGeneration", self.observed_generation != reply.observed_generation),
            ("status.conditions", self.conditions.ours != reply.conditions.ours),
            (
                "status.history",
                self.other_fields.contains_key(HISTORY) && !reply.other_fields.contains_key(HISTORY),
            ),
        ];
        differs.into_iter().filter(|(_, differs)| *differs).map(|(path, _)| path).collect()
    }

    fn condition(&self, type_: &str, status: ConditionStatus) -> Option<&Condition> {
        self.conditions.ours.iter().find(|condition| condition.type_ == type_ && condition.status == status)
    }

    fn read_state(stored: &Value) -> Result<State, Unreadable> {
        let (ledger, beside) = (Ledger::from_json(stored)?, BesideLedger::deserialize(stored)?);
        let with_failing = beside.transitions.iter().any(|condition| condition.type_ == FAILING);
        let written_at = ledger.written_at.unwrap_or_default();
        let conditions = derive_conditions(&ledger, &[], with_failing, &beside.transitions, written_at);
        Ok(State { conditions, related: Vec::new(), ledger })
    }

    /// The state to start from when there is no ledger: what the three conditions imply.
    fn inherit(&self) -> State {
        let ready = self.condition(READY, ConditionStatus::True);
        let cause = if let Some(stalled) = self.condition(STALLED, ConditionStatus::True) {
            inherited(Impact::Degraded, stalled)
        } else if let Some(reconciling) = self.condition(RECONCILING, ConditionStatus::True) {
            inherited(Impact::Progressing, reconciling)
        } else {
            None
        };
        // Unless it was Ready, it counts as not installed, which keeps it from being Ready until the sources say so.
        let removed = ready.is_some_and(|ready| ready.reason == Reason::Removed.as_str());
        let ledger = Ledger {
            installed: ready.is_some() && !removed,
            removed,
            inherited: cause.into_iter().collect(),
            ..Ledger::default()
        };
        State { ledger, ..State::default() }
    }
}

impl OutputStatus for ObjectConditions {
    const CAN_HOLD_LEDGER: bool = true;

    fn restore(&self) -> (Content, Option<Unreadable>) {
        let (state, error) = match self.ledger.as_ref().map(Self::read_state) {
            Some(Ok(state)) => (state, None),
            unreadable => (self.inherit(), unreadable.and_then(Result::err)),
        };
        let was_ready = self.condition(READY, ConditionStatus::True).is_some();
        let observed = self.observed_generation.filter(|generation| *generation >= 0).map(|generation| {
            let outcome = if was_ready { Outcome::Succeeded } else { Outcome::Unknown };
            Reconciled { generation, ..self.object.with(outcome) }
        });
        let summary = Summary { conditions: self.conditions.ours.clone(), observed, fields: Fields::new() };
        (Content { state: Arc::new(state), with_ledger: self.ledger.is_some(), summary }, error)
    }

    fn summarize(&self, basis: &Basis, previous: &Summary, now: Timestamp) -> Summary {
        let (conditions, observed) = if let Some(name_taken) = &basis.name_taken {
            (name_taken.clone(), Some(self.object.with(Outcome::Unknown)))
        } else {
            let observed = observe(&self.object, basis, previous.observed.as_ref());
            let mut conditions = summarize(&basis.state.conditions, basis.state.ledger.is_mending());
            if !basis.observers.is_empty() {
                require_success(&mut conditions, observed.as_ref());
                ask_for_another_result(&mut conditions, &basis.observers, observed.as_ref());
            }
            (conditions, observed)
        };
        let observed_generation = Some(observed.as_ref().map_or(0, |observed| observed.generation));
        let complete = |condition| {
            let mut condition = timed(condition, &previous.conditions, now);
            condition.observed_generation = observed_generation;
            condition
        };
        // The fields describe a generation too, so they wait with it.
        let is_current = basis.answered && observed_generation == Some(self.object.generation);
        let fields = basis.fields.as_ref().filter(|_| is_current).unwrap_or(&previous.fields).clone();
        Summary { conditions: conditions.map(complete).into(), observed, fields }
    }

    fn with(&self, content: &Content) -> Self {
        let Summary { conditions, observed, fields } = &content.summary;
        let mut other_fields = self.other_fields.clone();
        for (name, value) in fields {
            match value {
                Value::Null => other_fields.remove(name),
                value => other_fields.insert(name.clone(), value.clone()),
            };
        }
        Self {
            object: self.object.clone(),
            observed_generation: Some(observed.as_ref().map_or(UNOBSERVED, |observed| observed.generation)),
            conditions: self.conditions.with(conditions),
            ledger: content.with_ledger.then(|| stored_form(&content.state)),
            other_fields,
        }
    }

    fn shows(&self, content: &Content) -> bool {
        self.with(content) == *self
    }

    fn shows_conditions(&self, content: &Content) -> bool {
        self.conditions.ours == content.summary.conditions
    }

    fn ledger_written_at(&self) -> Option<Timestamp> {
        Ledger::from_json(self.ledger.as_ref()?).ok()?.written_at
    }
}

/// Takes back Ready until the observed generation has succeeded. A failure's grace would otherwise let
/// `kubectl wait` and Helm pass a spec that has never been applied.
fn require_success(conditions: &mut [Condition; 3], observed: Option<&Reconciled>) {
    match observed.map(|observed| &observed.outcome) {
        Some(Outcome::Succeeded) => {}
        Some(Outcome::Failed(message)) => take_back_ready(conditions, &Reason::ReconcileFailed, message),
        _ => take_back_ready(conditions, &Reason::Deploying, NOT_RECONCILED),
    }
}

/// Changes Ready if a result was uncertain. That write makes a Controller reconcile the object once more.
fn ask_for_another_result(
    conditions: &mut [Condition; 3],
    observers: &[Observer],
    observed: Option<&Reconciled>,
) {
    let uncertain = observers.iter().find_map(|observer| match observer {
        Observer::Uncertain(generation) => Some(*generation),
        _ => None,
    });
    let Some(generation) =
        uncertain.filter(|it| !observed.is_some_and(|observed| observed.is_success_of(*it)))
    else {
        return;
    };
    let line = format!("waiting for another reconcile of generation {generation}");
    let [ready, ..] = conditions;
    ready.message = text::cut(format!("{line}\n{}", ready.message).trim_end().to_owned(), MESSAGE_LIMIT);
    take_back_ready(conditions, &Reason::Deploying, &line);
}

fn take_back_ready([ready, reconciling, _]: &mut [Condition; 3], reason: &Reason, message: &str) {
    if ready.status == ConditionStatus::True {
        *ready = Condition::new(READY, ConditionStatus::False, reason.as_str(), message);
        *reconciling = Condition::new(RECONCILING, ConditionStatus::True, reason.as_str(), message);
    }
}

fn stored_form(state: &State) -> Value {
    let transition = |condition: &OperatorCondition| {
        OperatorCondition::new(&condition.type_, condition.is_true().into(), condition.last_transition_time)
    };
    let beside = BesideLedger { transitions: state.conditions.iter().map(transition).collect() };
    let mut stored = state.ledger.to_json();
    if let (Value::Object(stored), Ok(Value::Object(beside))) = (&mut stored, serde_json::to_value(beside)) {
        stored.extend(beside);
    }
    stored
}

//! The two outputs that can hold the ledger, as the simulation reads them and tampers with them.

use std::fmt::Debug;

use costatus_api::{ClusterOperatorStatus, Condition, ConditionStatus, OperatorCondition};
use costatus_core::output::{Fields, ObjectConditions, ObjectIdentity, OutputStatus};
use jiff::Timestamp;
use serde_json::json;

use super::model::View;
use crate::actor::{Claim, Stored};
use crate::outputs::cluster_operator::Owner;
use crate::published::Ownership;

/// A condition's type, whether it is True, and its transition time.
pub type Transition = (String, bool, Timestamp);

pub trait Holder: OutputStatus + PartialEq + Debug {
    /// How many conditions are ours.
    const OURS: usize;

    /// What a reader sees.
    type View: PartialEq + Debug;

    fn view(&self) -> Self::View;
    fn expected(view: View) -> Self::View;
    /// All the conditions, ours first.
    fn transitions(&self) -> Vec<Transition>;
    fn claim(live: Option<&Stored<Self>>) -> Claim;

    /// The status of the object that someone makes after it was deleted, unless that is left to the manager.
    fn made_again(uid: u64) -> Option<Self>;
    fn wipe(&mut self);
    fn garble_ledger(&mut self);
    fn flip_conditions(&mut self);
    fn add_condition(&mut self, type_: &str);
}

fn lines(message: &str) -> impl Iterator<Item = String> {
    message.lines().map(str::to_owned)
}

impl Holder for ClusterOperatorStatus {
    const OURS: usize = 5;

    type View = View;

    fn view(&self) -> View {
        let degraded = self.condition("Degraded").filter(|degraded| degraded.is_true());
        View {
            failures: degraded.into_iter().flat_map(|degraded| lines(&degraded.message)).collect(),
            available: self.is_true("Available"),
            progressing: self.is_true("Progressing"),
            version: self.version().map(str::to_owned),
        }
    }

    fn expected(view: View) -> View {
        view
    }

    fn transitions(&self) -> Vec<Transition> {
        self.conditions.iter().map(|it| (it.type_.clone(), it.is_true(), it.last_transition_time)).collect()
    }

    fn claim(live: Option<&Stored<Self>>) -> Claim {
        Owner::Library.claim("sim", live)
    }

    fn made_again(_: u64) -> Option<Self> {
        None
    }

    fn wipe(&mut self) {
        *self = Self::default();
    }

    fn garble_ledger(&mut self) {
        self.extension = Some([("costatus".into(), "?".into())].into_iter().collect());
    }

    fn flip_conditions(&mut self) {
        for ours in self.conditions.iter_mut().take(Self::OURS) {
            *ours = OperatorCondition::new(&ours.type_, (!ours.is_true()).into(), Timestamp::UNIX_EPOCH);
        }
    }

    fn add_condition(&mut self, type_: &str) {
        self.conditions.push(OperatorCondition::new(type_, ConditionStatus::True, Timestamp::UNIX_EPOCH));
    }
}

#[derive(Debug, PartialEq)]
pub struct ObjectView {
    ready: bool,
    reconciling: bool,
    /// The lines of Stalled, if it is True.
    failures: Vec<String>,
    version: Option<String>,
}

/// All the conditions, read from the JSON.
fn conditions(status: &ObjectConditions) -> Vec<Condition> {
    serde_json::from_value(status.to_json()["conditions"].take()).unwrap()
}

fn edit(status: &mut ObjectConditions, change: impl FnOnce(&mut Fields)) {
    let mut json = status.to_json();
    change(&mut json);
    *status = ObjectConditions::new(status.object().clone(), json);
}

impl Holder for ObjectConditions {
    const OURS: usize = 3;

    type View = ObjectView;

    fn view(&self) -> ObjectView {
        let all = conditions(self);
        let holding = |type_| all.iter().find(|it| it.type_ == type_ && it.status == ConditionStatus::True);
        ObjectView {
            ready: holding("Ready").is_some(),
            reconciling: holding("Reconciling").is_some(),
            failures: holding("Stalled").into_iter().flat_map(|stalled| lines(&stalled.message)).collect(),
            version: self.to_json().get("costatus").and_then(|it| it["version"].as_str()).map(str::to_owned),
        }
    }

    fn expected(View { failures, available, progressing, version }: View) -> ObjectView {
        ObjectView {
            ready: available && !progressing && failures.is_empty(),
            reconciling: progressing && failures.is_empty(),
            failures: failures.into_iter().collect(),
            version,
        }
    }

    fn transitions(&self) -> Vec<Transition> {
        let transition = |it: Condition| {
            (it.type_, it.status == ConditionStatus::True, it.last_transition_time.unwrap_or_default())
        };
        conditions(self).into_iter().map(transition).collect()
    }

    fn claim(live: Option<&Stored<Self>>) -> Claim {
        live.map_or(Claim::Leave(Ownership::Gone), |_| Claim::Write)
    }

    fn made_again(uid: u64) -> Option<Self> {
        Some(Self::new(
            ObjectIdentity { uid: uid.to_string().into(), generation: 1, finalizers: 0 },
            Fields::new(),
        ))
    }

    fn wipe(&mut self) {
        edit(self, Fields::clear);
    }

    fn garble_ledger(&mut self) {
        edit(self, |json| drop(json.insert("costatus".into(), "?".into())));
    }

    fn flip_conditions(&mut self) {
        edit(self, |json| {
            for ours in json["conditions"].as_array_mut().unwrap().iter_mut().take(Self::OURS) {
                ours["status"] = if ours["status"] == "True" { "False" } else { "True" }.into();
            }
        });
    }

    fn add_condition(&mut self, type_: &str) {
        edit(self, |json| {
            json["conditions"].as_array_mut().unwrap().push(json!({"type": type_, "status": "True"}))
        });
    }
}

//! The rules of a ReadinessGate, which keeps pods unready until other pods or a ClusterOperator are ready.
//! [`Rule::plan`] decides whether the gate is open, and which pods need their condition written.

mod pod;
mod reasons;
#[cfg(test)]
mod tests;

use costatus_api::{BUILT_IN_POD_CONDITIONS, ReadinessGateSpec, WaitFor};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::PodCondition;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, Time};
use pod::Author;
pub use pod::Pod;
use reasons::{CLOSED, OPEN};

use crate::config::Violation;
use crate::metadata::is_qualified_name;
use crate::problem::{Cause, Problem};
use crate::selector::{Selector, is_dns_name};
use crate::text;

/// A valid gate.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rule {
    selector: Selector,
    condition_type: String,
    awaited: Awaited,
    latch: bool,
    /// The names and selectors of the gates that have the first claim to this condition.
    older_gates: Vec<(String, Selector)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Awaited {
    Pods(Selector, u32),
    ClusterOperator(String),
}

/// What a gate sees.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tally {
    /// Whether what it waits for is there now.
    pub open: bool,
    /// How many selected pods declare the condition.
    pub pods: u32,
    /// How many of those have it True.
    pub open_pods: u32,
    /// How many selected pods don't declare it, and so are not held.
    pub undeclared: u32,
}

/// What a gate has to do.
#[derive(Debug)]
#[non_exhaustive]
pub struct Plan<'a> {
    /// What it saw.
    pub tally: Tally,
    /// The pods to write, and whether that changes the condition's status or only its words.
    pub writes: Vec<(&'a Pod, bool)>,
    /// Names the pods whose condition is someone else's.
    pub problem: Option<Problem>,
}

/// Every rule that `spec` breaks.
pub fn violations(spec: &ReadinessGateSpec) -> Vec<Violation> {
    Rule::check(spec).err().unwrap_or_default()
}

impl Rule {
    /// Checks `spec`. The problem names every rule that it breaks.
    pub fn new(spec: &ReadinessGateSpec) -> Result<Self, Problem> {
        Self::check(spec).map_err(|found| Problem::invalid(&found))
    }

    fn check(spec: &ReadinessGateSpec) -> Result<Self, Vec<Violation>> {
        let type_ = &spec.condition_type;
        let condition_type = if BUILT_IN_POD_CONDITIONS.contains(&type_.as_str()) {
            Err(format!("Kubernetes itself writes {type_}; choose a type such as example.com/db-ready"))
        } else if is_qualified_name(type_) {
            Ok(type_.clone())
        } else {
            Err(format!("{type_:?} is not a condition type such as example.com/db-ready"))
        };
        let condition_type = condition_type.map_err(|why| Violation::new("spec.conditionType", why));
        match (selector("spec.selector", &spec.selector), condition_type, awaited(&spec.wait_for)) {
            (Ok(selector), Ok(condition_type), Ok(awaited)) => {
                Ok(Self { selector, condition_type, awaited, latch: spec.latch, older_gates: Vec::new() })
            }
            (a, b, c) => Err([a.err(), b.err(), c.err()].into_iter().flatten().collect()),
        }
    }

    /// Leaves to `older`, a gate in the same namespace, the pods on which both would write one condition.
    pub fn yield_to(&mut self, name: &str, older: &Self) {
        if older.condition_type == self.condition_type {
            self.older_gates.push((name.to_owned(), older.selector.clone()));
        }
    }

    /// The ClusterOperator that it waits for.
    pub fn cluster_operator(&self) -> Option<&str> {
        match &self.awaited {
            Awaited::ClusterOperator(name) => Some(name),
            Awaited::Pods(..) => None,
        }
    }

    /// Says what it waits for. There is no running count in it: that would rewrite every waiting pod.
    pub fn message(&self, open: bool) -> String {
        let what = match &self.awaited {
            Awaited::Pods(selector, min_ready) if *selector == Selector::default() => {
                text::count(*min_ready, "ready pod")
            }
            Awaited::Pods(selector, min_ready) => {
                format!("{} matching {selector}", text::count(*min_ready, "ready pod"))
            }
            Awaited::ClusterOperator(name) => format!("ClusterOperator {name} to be Available"),
        };
        text::cut(format!("{} for {what}", if open { "done waiting" } else { "waiting" }), 512)
    }

    /// The condition to merge into a pod's. With no `since`, the stored time stays.
    pub fn condition(&self, open: bool, since: Option<Timestamp>) -> PodCondition {
        PodCondition {
            type_: self.condition_type.clone(),
            status: if open { "True" } else { "False" }.to_owned(),
            reason: Some(if open { OPEN } else { CLOSED }.to_owned()),
            message: Some(self.message(open)),
            last_transition_time: since.map(Time),
            ..PodCondition::default()
        }
    }

    /// Judges all the pods of the namespace. `available` is about [`Self::cluster_operator`], if there is one.
    pub fn plan<'a>(&self, pods: impl IntoIterator<Item = &'a Pod>, available: bool) -> Plan<'a> {
        let pods: Vec<_> = pods.into_iter().filter(|pod| !pod.ending).collect();
        let open = match &self.awaited {
            Awaited::Pods(selector, min_ready) => {
                pods.iter().filter(|pod| pod.ready && pod.labels.matches(selector)).count()
                    >= *min_ready as usize
            }
            Awaited::ClusterOperator(_) => available,
        };
        let waiting = self.message(false);
        let (mut tally, mut writes, mut taken) = (Tally { open, ..Tally::default() }, Vec::new(), Vec::new());
        for pod in pods.into_iter().filter(|pod| pod.labels.matches(&self.selector)) {
            let Some(gate) = pod.gates.iter().find(|gate| *gate.type_ == self.condition_type) else {
                tally.undeclared += 1;
                continue;
            };
            tally.pods += 1;
            tally.open_pods += u32::from(gate.is_true);
            let name = &pod.identity.name;
            match (self.older_gates.iter().find(|(_, selector)| pod.labels.matches(selector)), &gate.author) {
                (Some((older, _)), _) => taken.push(format!("{name} (by ReadinessGate {older})")),
                (None, Author::Other) => taken.push(format!("{name} (by another controller)")),
                _ if gate.is_true && (open || self.latch) => {}
                (None, Author::Gate(Some(message))) if !open => {
                    writes.extend((**message != waiting).then_some((pod, false)));
                }
                _ => writes.push((pod, true)),
            }
        }
        let problem = (!taken.is_empty()).then(|| {
            let (type_, pods) = (&self.condition_type, text::list(taken, 3));
            Problem::new(
                Cause::ConditionTaken,
                format!("{type_} is left alone where others write it: {pods}"),
            )
        });
        Plan { tally, writes, problem }
    }
}

fn selector(path: &str, selector: &LabelSelector) -> Result<Selector, Violation> {
    Selector::new(selector).map_err(|error| Violation::new(format!("{path}.{}", error.field), error.problem))
}

fn awaited(wait_for: &WaitFor) -> Result<Awaited, Violation> {
    match (&wait_for.selector, wait_for.min_ready, &wait_for.cluster_operator) {
        (Some(_), Some(..=0), None) => Err(Violation::new("spec.waitFor.minReady", "must be at least 1")),
        (Some(pods), min_ready, None) => Ok(Awaited::Pods(
            selector("spec.waitFor.selector", pods)?,
            min_ready.map_or(1, i32::unsigned_abs),
        )),
        (None, Some(_), Some(_)) => Err(Violation::new("spec.waitFor.minReady", "needs a selector")),
        (None, None, Some(name)) if is_dns_name(name, 253) => Ok(Awaited::ClusterOperator(name.clone())),
        (None, None, Some(name)) => {
            Err(Violation::new("spec.waitFor.clusterOperator", format!("{name:?} is not a valid name")))
        }
        _ => Err(Violation::new("spec.waitFor", "set either selector or clusterOperator")),
    }
}

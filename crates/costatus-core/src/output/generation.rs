//! Which generation of an object its status may claim, and whether that generation has succeeded.

use serde::{Deserialize, Serialize};

use super::Basis;
use crate::status::DEGRADED;

/// What one reconciler that acts on the object's spec has done with it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Observer {
    /// It reconciles the object's kind, and does not have this object. It may watch another namespace.
    NotItsObject,
    /// It has had no result yet.
    Pending,
    /// Its latest result may have been about an earlier version of the object, so this generation needs another.
    Uncertain(i64),
    /// Its latest result.
    Reconciled(Reconciled),
}

/// The result of a reconcile of one generation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reconciled {
    /// Tells the object from an earlier one of the same name, whose generations count for nothing.
    pub uid: Box<str>,
    /// Its `metadata.generation`.
    pub generation: i64,
    /// How the reconcile ended.
    pub outcome: Outcome,
}

impl Reconciled {
    pub(super) fn is_success_of(&self, generation: i64) -> bool {
        self.generation == generation && self.outcome == Outcome::Succeeded
    }
}

/// How a reconcile ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// It did all that the spec asks.
    Succeeded,
    /// It returned `Action::await_change`, for an object with this many finalizers. That is a success unless the object
    /// has more by now: kube's `finalizer` helper returns the same when it has only added its own.
    AwaitsChange {
        /// How many finalizers the object had.
        finalizers: usize,
    },
    /// It failed, with this message.
    Failed(String),
    /// It did a part, and is trying the rest again. That is a result only once the component is Degraded.
    Incomplete,
    /// An earlier process had a result, and its conditions don't tell which.
    Unknown,
}

/// The version of the object that a status is to be written over.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ObjectIdentity {
    /// Its `metadata.uid`.
    pub uid: Box<str>,
    /// Its `metadata.generation`.
    pub generation: i64,
    /// How many finalizers it has.
    pub finalizers: usize,
}

impl ObjectIdentity {
    /// A result about the present generation.
    pub(super) fn with(&self, outcome: Outcome) -> Reconciled {
        Reconciled { uid: self.uid.clone(), generation: self.generation, outcome }
    }

    /// What `result` says of this object, if anything. A reconciler's watch may be ahead of ours or behind it, or still
    /// show an object that has been replaced.
    fn interpret(&self, result: &Reconciled) -> Option<Reconciled> {
        let outcome = match result.outcome {
            _ if result.uid != self.uid || result.generation > self.generation => return None,
            Outcome::AwaitsChange { finalizers } if finalizers < self.finalizers => return None,
            Outcome::AwaitsChange { .. } => Outcome::Succeeded,
            ref other => other.clone(),
        };
        Some(Reconciled { outcome, ..result.clone() })
    }
}

/// The generation that the object's status is about. `previous` is the last answer.
pub(super) fn observe(
    object: &ObjectIdentity,
    basis: &Basis,
    previous: Option<&Reconciled>,
) -> Option<Reconciled> {
    let previous = previous.and_then(|previous| object.interpret(previous));
    if basis.observers.is_empty() {
        // Nothing acts on the spec, so a generation has nothing to wait for but the sources.
        let generation = if basis.answered { object.generation } else { previous?.generation };
        return Some(Reconciled { generation, ..object.with(Outcome::Succeeded) });
    }
    let is_degraded = basis.state.condition(DEGRADED).is_some_and(costatus_api::OperatorCondition::is_true);
    let latest = agreed(object, &basis.observers).filter(|latest| match latest.outcome {
        // It is not Ready whatever the other sources say, and they may be waiting for this very reconcile.
        Outcome::Failed(_) => true,
        Outcome::Incomplete => basis.answered && is_degraded,
        _ => basis.answered,
    });
    match (latest, previous) {
        // Once a generation has succeeded, a later failure has its grace like any other.
        (Some(latest), Some(previous)) if previous.is_success_of(latest.generation) => Some(previous),
        (latest, previous) => latest.or(previous),
    }
}

/// The worst result, if all the reconcilers that have the object have reconciled the same generation of it.
fn agreed(object: &ObjectIdentity, observers: &[Observer]) -> Option<Reconciled> {
    let mut results = Vec::new();
    for observer in observers {
        match observer {
            Observer::NotItsObject => {}
            Observer::Pending | Observer::Uncertain(_) => return None,
            Observer::Reconciled(result) => results.push(object.interpret(result)?),
        }
    }
    let generation = results.first()?.generation;
    let is_same = results.iter().all(|result| result.generation == generation);
    results.into_iter().min_by_key(|result| result.outcome == Outcome::Succeeded).filter(|_| is_same)
}

/// What an install or an upgrade waits for until some reconcile of the object has succeeded.
pub fn awaited_of(observers: &[Observer]) -> Option<String> {
    let mut awaited = observers.first().map(|_| NOT_RECONCILED);
    for observer in observers {
        match observer {
            Observer::Reconciled(Reconciled { outcome: Outcome::Failed(message), .. }) => {
                awaited = Some(message)
            }
            Observer::Reconciled(Reconciled { outcome: Outcome::Incomplete, .. }) => {}
            Observer::Reconciled(_) => return None,
            _ => {}
        }
    }
    awaited.map(str::to_owned)
}

pub(super) const NOT_RECONCILED: &str = "the spec has not been reconciled yet";

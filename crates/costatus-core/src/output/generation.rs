//! Which generation of an object its status may claim, and whether that generation has succeeded.

use super::Basis;
use crate::status::DEGRADED;

/// What one reconciler that acts on the object's spec has done with it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Observer {
    /// It reconciles the object's kind, and does not have this object. It may watch another namespace.
    NotItsObject,
    /// It has had no result yet.
    Pending,
    /// Its latest result may have been about an earlier generation, so it needs another.
    Uncertain,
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

/// How a reconcile ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// It did all that the spec asks.
    Succeeded,
    /// It failed, with this message.
    Failed(String),
    /// It did a part, and is trying the rest again. That is a result only once the component is Degraded.
    Incomplete,
    /// An earlier process had a result, and its conditions don't tell which.
    Unknown,
}

/// The generation that the status of the object `uid`, now at `generation`, is about. `previous` is the last answer.
pub(super) fn observe(
    uid: &str,
    generation: i64,
    basis: &Basis,
    previous: Option<&Reconciled>,
) -> Option<Reconciled> {
    // A reconciler's watch may be ahead of ours, or still show an object that has been replaced.
    let applies = |result: &&Reconciled| *result.uid == *uid && result.generation <= generation;
    let previous = previous.filter(applies);
    if basis.observers.is_empty() {
        // Nothing acts on the spec, so a generation has nothing to wait for but the sources.
        let generation = if basis.answered { generation } else { previous?.generation };
        return Some(Reconciled { uid: uid.into(), generation, outcome: Outcome::Succeeded });
    }
    let is_degraded = basis.state.condition(DEGRADED).is_some_and(costatus_api::OperatorCondition::is_true);
    let latest = agreed(&basis.observers).filter(applies).filter(|latest| match latest.outcome {
        // It is not Ready whatever the other sources say, and they may be waiting for this very reconcile.
        Outcome::Failed(_) => true,
        Outcome::Incomplete => basis.answered && is_degraded,
        Outcome::Succeeded | Outcome::Unknown => basis.answered,
    });
    match (latest, previous) {
        // Once a generation has succeeded, a later failure has its grace like any other.
        (Some(latest), Some(previous))
            if latest.generation == previous.generation && previous.outcome == Outcome::Succeeded =>
        {
            Some(previous.clone())
        }
        (latest, previous) => latest.or(previous).cloned(),
    }
}

/// The worst result, if all the reconcilers that have the object have reconciled the same generation of it.
fn agreed(observers: &[Observer]) -> Option<&Reconciled> {
    let mut results = Vec::new();
    for observer in observers {
        match observer {
            Observer::NotItsObject => {}
            Observer::Pending | Observer::Uncertain => return None,
            Observer::Reconciled(result) => results.push(result),
        }
    }
    let first = *results.first()?;
    let same = results.iter().all(|it| (&it.uid, it.generation) == (&first.uid, first.generation));
    same.then(|| results.into_iter().find(|it| it.outcome != Outcome::Succeeded).unwrap_or(first))
}

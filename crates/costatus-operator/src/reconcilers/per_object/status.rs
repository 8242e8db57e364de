//! The status of a mirror or a gate, from its worker's outcome.

use costatus_api::Condition;
use costatus_core::output::READY;
use costatus_core::time::whole_seconds;
use jiff::Timestamp;

use super::object::Object;
use super::resource::{Outcome, WorkerResource};

/// Our part of the status that `object` should have.
pub(super) fn desired<K: WorkerResource>(
    object: &Object<K>,
    outcome: &Outcome<K::Status>,
    now: Timestamp,
) -> K::Status {
    let mut ready = match &outcome.ready {
        Ok((reason, message)) => Condition::new(READY, true.into(), reason, message),
        Err(problem) => Condition::new(READY, false.into(), &problem.cause.to_string(), &problem.message),
    };
    let (mut stored, mut next) = (object.status.clone(), outcome.details.clone());
    let same = K::common_fields(&mut stored).1.iter().find(|old| old.status == ready.status);
    ready.last_transition_time = same.and_then(|old| old.last_transition_time).or(Some(whole_seconds(now)));
    ready.observed_generation = Some(object.generation);
    let (generation, conditions) = K::common_fields(&mut next);
    (*generation, *conditions) = (object.generation, vec![ready]);
    next
}

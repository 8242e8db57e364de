//! Ready, Reconciling and Stalled, as kstatus reads them, and so Flux and Helm.

use costatus_api::{Condition, OperatorCondition};

use crate::Reason;
use crate::status::{AVAILABLE, DEGRADED, PROGRESSING};

/// Available, not Progressing, not Held and not Degraded.
pub const READY: &str = "Ready";
/// Progressing and not Degraded, or Degraded by failures that are expected to end.
pub const RECONCILING: &str = "Reconciling";
/// Degraded by a failure that is not expected to end.
pub const STALLED: &str = "Stalled";

/// Ready, Reconciling and Stalled, from a ClusterOperator's conditions. They have no times yet.
///
/// Flux and Helm give up on Stalled, so it is False while the ledger [is mending](crate::status::Ledger::is_mending).
pub fn summarize(conditions: &[OperatorCondition], mending: bool) -> [Condition; 3] {
    let mut starting = OperatorCondition::default();
    starting.reason = Reason::Startup.into();
    let find = |type_| conditions.iter().find(|condition| condition.type_ == type_);
    let available = find(AVAILABLE).unwrap_or(&starting);
    let degraded = find(DEGRADED).filter(|degraded| degraded.is_true());
    let progressing = find(PROGRESSING).filter(|progressing| progressing.is_true());
    let held = find(PROGRESSING).filter(|progressing| progressing.reason == Reason::Held.as_str());
    let unready = degraded.or((!available.is_true()).then_some(available)).or(progressing).or(held);

    let stalled = degraded.filter(|_| !mending);
    let healthy =
        if available.reason == Reason::Removed.as_str() { Reason::Removed } else { Reason::AsExpected };
    let condition = |type_, cause: Option<&OperatorCondition>, when_caused: bool| match cause {
        Some(cause) => Condition::new(type_, when_caused.into(), &cause.reason, &cause.message),
        None => Condition::new(type_, (!when_caused).into(), healthy.as_str(), ""),
    };
    [
        condition(READY, unready, false),
        condition(RECONCILING, progressing.or(degraded).filter(|_| stalled.is_none()), true),
        condition(STALLED, stalled, true),
    ]
}

/// The same three, for a config whose ClusterOperator is someone else's.
pub fn name_taken(name: &str, owner: Option<&str>) -> [Condition; 3] {
    name_taken_for(&format!("config/{name}"), name, owner)
}

/// The same three, if the ClusterOperator is someone else's. `ours` is the owner annotation that would hand it over.
pub fn name_taken_for(ours: &str, name: &str, owner: Option<&str>) -> [Condition; 3] {
    let whose = owner.map_or("another operator".to_owned(), |owner| crate::text::one_line(owner, 300));
    let message = format!(
        "ClusterOperator {name} belongs to {whose}; choose another name, or hand it over with: \
         oc annotate --overwrite clusteroperator {name} {}={ours}",
        costatus_api::OWNER_ANNOTATION
    );
    let reason = Reason::NameTaken;
    [(READY, false), (RECONCILING, false), (STALLED, true)]
        .map(|(type_, status)| Condition::new(type_, status.into(), reason.as_str(), &message))
}

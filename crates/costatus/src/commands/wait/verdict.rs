//! Whether to go on waiting. No I/O.

use costatus_api::{ConditionStatus, OperatorConfigSpec, OperatorConfigStatus};
use costatus_core::config::{READY, STALLED, name_taken, validate_config};
use costatus_core::time::{after, whole_seconds};
use costatus_core::{Impact, Reason, Timeouts};
use jiff::Timestamp;
use kube::api::DynamicObject;

use crate::read::component::{Component, State, cause};
use crate::read::decode;

#[derive(Debug, PartialEq, Eq)]
pub enum Verdict {
    Ready(String),
    Pending(String),
    Failed(String),
}

/// The OperatorConfig of the component's name.
pub struct Config {
    generation: i64,
    pub spec: OperatorConfigSpec,
    pub status: OperatorConfigStatus,
    /// Whether the status is about the Network as it is now. An edit to that moves no generation of ours.
    pub network_in_force: bool,
    /// Whether the Network has been read, and is valid now.
    pub network_valid: bool,
}

impl Config {
    pub fn of(object: &DynamicObject) -> Self {
        Self {
            generation: object.metadata.generation.unwrap_or_default(),
            // What is wrong with a spec is for the operator to report.
            spec: decode::field("spec", object.data.get("spec")).unwrap_or_default(),
            status: decode::field("status", object.data.get("status")).unwrap_or_default(),
            network_in_force: true,
            network_valid: false,
        }
    }

    fn is(&self, type_: &str) -> bool {
        self.status.conditions.iter().any(|it| {
            it.type_ == type_ && it.status == ConditionStatus::True && it.reason != Reason::NameTaken.as_str()
        })
    }
}

pub fn judge(
    config: Option<&Config>,
    component: Option<&Component>,
    version: Option<&str>,
    now: Timestamp,
) -> Verdict {
    use Verdict::{Failed, Pending, Ready};
    let Some(component) = component else { return Pending("the ClusterOperator does not exist yet".into()) };
    let Component { state, .. } = component;
    match config {
        Some(_) if !component.is_its_configs() => {
            let [taken, ..] = name_taken(&component.name, component.owner.as_deref());
            return Failed(cause(&taken.reason, &taken.message));
        }
        Some(Config { generation, status, .. }) if status.observed_generation != *generation => {
            return Pending(format!(
                "the operator has not reported on generation {generation} of the config yet"
            ));
        }
        // It is about to be deleted, or to turn Degraded.
        None if component.is_its_configs() && *state != State::Degraded => {
            return Pending("its OperatorConfig does not exist".into());
        }
        _ => {}
    }
    let standing = match format!("{state:?}") {
        state if state == component.reason => component.cause(),
        state => format!("{state}, {}", component.cause()),
    };
    if *state == State::Degraded {
        let timeouts =
            config.and_then(|config| validate_config(&config.spec).ok()).unwrap_or_default().timeouts;
        return match (version, component.target_version.as_deref()) {
            (Some(wanted), Some(target)) if wanted != target => {
                Pending(format!("its target is version {target}, not {wanted} yet; {standing}"))
            }
            _ if config.is_some_and(|config| config.network_valid) && blames_the_network(component) => {
                Pending(format!("the operator has not taken in the repaired Network yet; {standing}"))
            }
            _ if is_recovering(component, &timeouts, now) => {
                Pending(format!("a new rollout is under way; still {standing}"))
            }
            _ if component.mending || config.is_some_and(|config| !config.is(STALLED)) => Pending(standing),
            _ => Failed(standing),
        };
    }
    let has = component.version.as_deref();
    match version {
        _ if !state.is_ready() => Pending(standing),
        _ if let Some(message) = unpublished_trouble(component) => Pending(message.to_owned()),
        Some(wanted) if has != Some(wanted) => {
            Pending(format!("its version is {}, not {wanted}", has.unwrap_or("unset")))
        }
        _ if config.is_some_and(|config| !config.network_in_force) => {
            Pending("the operator has not taken in the Network yet".into())
        }
        _ if config.is_some_and(|config| !config.is(READY)) => {
            Pending("its OperatorConfig is not Ready yet".into())
        }
        _ if *state == State::Removed => Ready("removed".into()),
        _ => Ready(has.map_or("ready".into(), |has| format!("ready at version {has}"))),
    }
}

/// A critical workload that serves nothing, or whose pods fail. Inside the grace, the conditions don't show it.
fn unpublished_trouble(component: &Component) -> Option<&str> {
    component.sources.iter().find_map(|source| {
        let is_down =
            |name: &str| source.workloads.iter().any(|workload| workload.name == name && !workload.serving);
        let mut pending =
            source.findings.iter().filter(|entry| entry.impact == Impact::Degraded && !entry.counts());
        pending
            .find(|entry| entry.reason == Reason::PodsFailing || is_down(&entry.object))
            .map(|entry| &*entry.message)
    })
}

fn blames_the_network(component: &Component) -> bool {
    let mut findings = component.sources.iter().flat_map(|source| &source.findings);
    findings.any(|entry| matches!(entry.reason, Reason::InvalidClusterConfig | Reason::NoClusterConfig))
}

/// Whether every failure is of a workload that has since begun a rollout, which is not hung yet. Degraded
/// stands until a rollback has done some good, and that is no verdict on the rollback.
fn is_recovering(component: &Component, timeouts: &Timeouts, now: Timestamp) -> bool {
    let mut failures = (component.sources.iter())
        .flat_map(|source| source.findings.iter().map(move |entry| (source, entry)))
        .filter(|(_, entry)| entry.impact == Impact::Degraded && entry.counts())
        .peekable();
    failures.peek().is_some()
        && failures.all(|(source, failure)| {
            source.workloads.iter().any(|workload| {
                workload.name == failure.object
                    // A crash's time may be a pod's, in whole seconds, and so seem to precede its own rollout.
                    && workload.rolling_since.is_some_and(|began| failure.since < whole_seconds(began))
                    && now < after(workload.since, timeouts.rollout)
            })
        })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_rollout_that_began_after_a_failure_may_be_its_fix() {
        let at = |seconds: &str| format!("2026-01-01T00:00:{seconds}Z");
        // The seconds at which the rollout began, and last made progress. The failure began at 10.
        for (began, progressed, expected) in
            [("12", "12", true), ("10.07", "10.07", false), ("05", "20", false)]
        {
            let source = json!({
                "findings": [{
                    "impact": "Degraded", "reason": "PodsFailing", "object": "ns/web", "message": "",
                    "since": at("10"),
                }],
                "workloads": [{
                    "name": "ns/web", "phase": "Rolling", "since": at(progressed),
                    "history": {"rollout": {"began": at(began), "pace": "Moving", "desired": 1, "old": 1}},
                }],
            });
            let ledger = json!({"format": 1, "installed": true, "sources": {"Deployments": source}});
            let object = json!({"metadata": {"name": "web"}, "status": {"extension": {"costatus": ledger}}});
            let component = Component::of(&serde_json::from_value(object).unwrap());
            assert_eq!(component.sources[0].workloads.len(), 1);
            let now = at("30").parse().unwrap();
            assert_eq!(is_recovering(&component, &Timeouts::default(), now), expected, "{began}");
        }
    }
}

//! One version of an object as named facts, and the patterns that cases match them with.

use std::collections::BTreeMap;
use std::fmt;

use k8s_openapi::api::apps::v1::{DaemonSet, Deployment};
use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::{ContainerState, ContainerStatus, Node, Pod};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

/// Such as `Ready=True` or `main.restarts=2`. A fact that does not apply is empty.
#[derive(Default, PartialEq)]
pub struct Facts(BTreeMap<String, String>);

impl Facts {
    /// Whether every term of a pattern holds. Terms are joined by `, `, and each is `name=value`, `name>=number`
    /// or `name~part of the value`.
    pub fn matches(&self, pattern: &str) -> bool {
        pattern.split(", ").all(|term| {
            let (name, test) = term.split_at(term.find(['=', '>', '~']).unwrap_or_default());
            let value = self.0.get(name).map_or("", String::as_str);
            if let Some(least) = test.strip_prefix(">=") {
                matches!((value.parse::<i64>(), least.parse()), (Ok(value), Ok(least)) if value >= least)
            } else if let Some(part) = test.strip_prefix('~') {
                value.contains(part)
            } else {
                test.strip_prefix('=') == Some(value)
            }
        })
    }

    fn set(&mut self, name: impl Into<String>, value: Option<impl ToString>) {
        self.0.extend(value.map(|value| (name.into(), value.to_string())));
    }

    fn add_container(&mut self, container: &ContainerStatus) {
        let fact = |part| format!("{}.{part}", container.name);
        let state = container.state.clone().unwrap_or_default();
        let last = container.last_state.clone().unwrap_or_default();
        self.set(fact("ready"), Some(container.ready));
        self.set(fact("started"), container.started);
        self.set(fact("restarts"), Some(container.restart_count));
        self.set(fact("state"), summary(&state));
        self.set(fact("message"), message(&state));
        self.set(fact("last"), summary(&last));
        self.set(fact("last.message"), message(&last));

        let second = |time: Option<_>| time.map(|time: Time| time.0.as_second());
        let (began, ended) = last.terminated.map(|run| (run.started_at, run.finished_at)).unwrap_or_default();
        let (began, ended) = (second(began), second(ended));
        let restarted = second(state.running.and_then(|run| run.started_at));
        self.set(fact("last.began"), began);
        self.set(fact("last.ran"), began.zip(ended).map(|(began, ended)| ended - began));
        self.set(fact("waited"), ended.zip(restarted).map(|(ended, restarted)| restarted - ended));
    }
}

/// `Running`, the reason for waiting, or an exit's reason and code, such as `Error/1`.
fn summary(state: &ContainerState) -> Option<String> {
    match state {
        ContainerState { running: Some(_), .. } => Some("Running".to_owned()),
        ContainerState { waiting: Some(waiting), .. } => waiting.reason.clone(),
        ContainerState { terminated, .. } => terminated
            .as_ref()
            .map(|exit| format!("{}/{}", exit.reason.as_deref().unwrap_or(""), exit.exit_code)),
    }
}

fn message(state: &ContainerState) -> Option<&String> {
    let waiting = state.waiting.as_ref().and_then(|waiting| waiting.message.as_ref());
    waiting.or(state.terminated.as_ref().and_then(|exit| exit.message.as_ref()))
}

impl From<&Pod> for Facts {
    fn from(pod: &Pod) -> Self {
        let (mut facts, status) = (Self::default(), pod.status.clone().unwrap_or_default());
        facts.set("deleted", Some(pod.metadata.deletion_timestamp.is_some()));
        facts.set("address", status.pod_ip);
        facts.set("phase", status.phase);
        facts.set("reason", status.reason);
        facts.set("message", status.message);
        for condition in status.conditions.into_iter().flatten() {
            facts.set(format!("{}.reason", condition.type_), condition.reason);
            facts.set(format!("{}.message", condition.type_), condition.message);
            facts.set(condition.type_, Some(condition.status));
        }
        let containers = status.init_container_statuses.iter().chain(&status.container_statuses).flatten();
        containers.for_each(|container| facts.add_container(container));
        facts
    }
}

impl From<&Deployment> for Facts {
    fn from(deployment: &Deployment) -> Self {
        let (mut facts, status) = (Self::default(), deployment.status.clone().unwrap_or_default());
        facts.set("pods", status.replicas.or(Some(0)));
        facts.set("available", status.available_replicas.or(Some(0)));
        facts
    }
}

impl From<&DaemonSet> for Facts {
    fn from(set: &DaemonSet) -> Self {
        let (mut facts, status) = (Self::default(), set.status.clone().unwrap_or_default());
        facts.set("desired", Some(status.desired_number_scheduled));
        facts.set("misscheduled", Some(status.number_misscheduled));
        facts.set("available", status.number_available.or(Some(0)));
        facts
    }
}

impl From<&Job> for Facts {
    fn from(job: &Job) -> Self {
        let (mut facts, status) = (Self::default(), job.status.clone().unwrap_or_default());
        facts.set("failed", status.failed);
        for condition in status.conditions.into_iter().flatten() {
            facts.set(format!("{}.reason", condition.type_), condition.reason);
            facts.set(condition.type_, Some(condition.status));
        }
        facts
    }
}

impl From<&Node> for Facts {
    fn from(node: &Node) -> Self {
        let mut facts = Self::default();
        let conditions = node.status.iter().flat_map(|status| status.conditions.iter().flatten());
        for ready in conditions.filter(|condition| condition.type_ == "Ready") {
            facts.set("Ready", Some(&ready.status));
            facts.set("Ready.reason", ready.reason.as_ref());
        }
        let taints = node.spec.iter().flat_map(|spec| spec.taints.iter().flatten());
        let taints: Vec<_> = taints.map(|taint| format!("{}:{}", taint.key, taint.effect)).collect();
        facts.set("taints", Some(taints.join(" ")));
        facts
    }
}

impl fmt::Display for Facts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let terms: Vec<_> = self.0.iter().map(|(name, value)| format!("{name}={value}")).collect();
        f.write_str(&terms.join(", "))
    }
}

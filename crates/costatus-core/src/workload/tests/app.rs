//! One workload named `a` with its pods, as a kubelet and a controller would show them.
//!
//! The statuses have the shapes of the recordings, and the back-off is the kubelet's default.

use std::time::Duration;

use costatus_api::WorkloadKind;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::harness::{object, with};
use crate::time::{after, whole_seconds};

/// What a pod's container does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Behavior {
    /// It needs so many seconds to start, and is then ready.
    Starts(u64),
    /// It is ready for so many seconds, and exits with code 1, again and again.
    CrashesAfter(u64),
    /// It runs, and is not ready.
    StaysUnready,
    /// No kubelet has taken it on.
    Nothing,
    /// It waits for this reason.
    Waits(&'static str),
}

pub const RUNS: Behavior = Behavior::Starts(0);

#[derive(Clone, Debug, PartialEq)]
pub struct SimPod {
    pub name: String,
    pub node: String,
    pub revision: i64,
    pub behavior: Behavior,
    pub node_is_lost: bool,
    /// When it was deleted, and its grace period.
    pub deleted: Option<(Timestamp, u64)>,
    /// The reason for which it is in the phase Failed.
    pub failed: Option<&'static str>,
    pub running_since: Option<Timestamp>,
    pub ready: bool,
    pub ready_changed: Timestamp,
    /// The times of its crashes.
    pub crashes: Vec<Timestamp>,
    pub uid: String,
    created: Timestamp,
    /// The time from which it tries to start.
    start_from: Timestamp,
    runs: u32,
    back_off: u64,
    /// The start, end and reason of its last run.
    last_exit: Option<(Timestamp, Timestamp, &'static str)>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct App {
    pub kind: WorkloadKind,
    pub name: String,
    pub desired: u32,
    pub generation: i64,
    pub revision: i64,
    pub min_ready: u64,
    pub pods: Vec<SimPod>,
    /// The nodes on which a DaemonSet's pods are misscheduled.
    pub tainted: Vec<String>,
    /// How far the nodes' clocks are ahead of ours.
    pub skew: SignedDuration,
    /// More fields of the object, by their paths.
    pub extra: Vec<(&'static str, Value)>,
    made: usize,
}

fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

impl SimPod {
    pub fn is_live(&self) -> bool {
        self.deleted.is_none() && self.failed.is_none()
    }

    /// Ends its run. The kubelet restarts it at once the first time, and then after 10 s, 20 s, and so on.
    pub fn crash(&mut self, now: Timestamp) {
        let Some(since) = self.running_since.take() else { return };
        if after(since, Duration::from_mins(10)) < now {
            self.back_off = 0;
        }
        self.last_exit = Some((since, now, "Error"));
        self.start_from = after(now, seconds(self.back_off.max(1)));
        self.back_off = (self.back_off * 2).clamp(10, 300);
        self.crashes.push(now);
    }

    /// Its node is back after a power cut.
    pub fn reboot(&mut self, now: Timestamp) {
        self.last_exit = self.running_since.take().map(|since| (since, now, "Unknown")).or(self.last_exit);
        self.node_is_lost = false;
        self.start_from = after(now, seconds(5));
    }

    pub fn tick(&mut self, now: Timestamp) {
        match (self.behavior, self.running_since) {
            _ if self.node_is_lost || !self.is_live() => {}
            (Behavior::CrashesAfter(run), Some(since)) if after(since, seconds(run)) <= now => {
                self.crash(now)
            }
            (Behavior::Starts(wait), None) if after(self.start_from, seconds(wait)) > now => {}
            (Behavior::Waits(_) | Behavior::Nothing, _) => self.running_since = None,
            (_, None) if self.start_from <= now => {
                self.running_since = Some(now);
                self.runs += 1;
            }
            _ => {}
        }
        let ready = self.running_since.is_some()
            && !self.node_is_lost
            && self.behavior != Behavior::StaysUnready
            && self.failed.is_none();
        if ready != self.ready {
            self.ready = ready;
            self.ready_changed = now;
        }
    }

    fn status(&self, skew: SignedDuration) -> Value {
        let on_node = |time: Timestamp| whole_seconds(time + skew).to_string();
        if let Some(reason) = self.failed {
            return json!({"phase": "Failed", "reason": reason, "message": "Pod was rejected: no"});
        }
        if self.behavior == Behavior::Nothing {
            return json!({"phase": "Pending"});
        }
        let exit = self.last_exit.map(|(started, finished, reason)| {
            let code = if reason == "Error" { 1 } else { 255 };
            let message = format!("failed at {}", finished.as_second());
            json!({"terminated": {"exitCode": code, "reason": reason, "message": message, "startedAt": on_node(started), "finishedAt": on_node(finished)}})
        });
        let (state, last) = match (self.running_since, self.behavior, self.last_exit) {
            (Some(since), ..) => (json!({"running": {"startedAt": on_node(since)}}), exit),
            (_, Behavior::Waits(reason), _) => (json!({"waiting": {"reason": reason}}), exit),
            (.., Some((.., "Error"))) if self.back_off > 10 => {
                (json!({"waiting": {"reason": "CrashLoopBackOff"}}), exit)
            }
            _ => (exit.unwrap_or(json!({"waiting": {"reason": "ContainerCreating"}})), None),
        };
        let container_is_ready = self.running_since.is_some() && self.behavior != Behavior::StaysUnready;
        let word = |holds| if holds { "True" } else { "False" };
        json!({
            "phase": "Running", "startTime": on_node(self.created),
            "conditions": [
                {"type": "Ready", "status": word(self.ready), "lastTransitionTime": on_node(self.ready_changed)},
                {"type": "ContainersReady", "status": word(container_is_ready)},
            ],
            "containerStatuses": [{
                "name": "main", "image": "app", "restartCount": self.runs.saturating_sub(1), "ready": container_is_ready,
                "state": state, "lastState": last,
            }],
        })
    }
}

impl App {
    pub fn new(kind: WorkloadKind, desired: u32) -> Self {
        let (name, skew) = ("a".into(), SignedDuration::ZERO);
        let (pods, tainted, extra) = Default::default();
        Self {
            kind,
            name,
            desired,
            generation: 1,
            revision: 1,
            min_ready: 0,
            pods,
            tainted,
            skew,
            extra,
            made: 0,
        }
    }

    /// Makes a pod of the present template, for the `slot`th node or ordinal.
    pub fn create(&mut self, slot: usize, behavior: Behavior, now: Timestamp) -> &mut SimPod {
        self.made += 1;
        let number = if self.kind == WorkloadKind::StatefulSet { slot } else { self.made - 1 };
        let name = format!("a-{number}");
        self.pods.retain(|pod| pod.name != name);
        self.pods.push(SimPod {
            name,
            uid: format!("pod-{}", self.made),
            node: format!("node-{slot}"),
            revision: self.revision,
            behavior,
            node_is_lost: false,
            deleted: None,
            failed: None,
            running_since: None,
            ready: false,
            ready_changed: now,
            crashes: Vec::new(),
            created: now,
            start_from: now,
            runs: 0,
            back_off: 0,
            last_exit: None,
        });
        self.pods.last_mut().unwrap()
    }

    /// The newest pod in that slot.
    pub fn pod(&mut self, slot: usize) -> &mut SimPod {
        self.pods.iter_mut().rfind(|pod| pod.node == format!("node-{slot}")).unwrap()
    }

    pub fn remove(&mut self, slot: usize) {
        self.pods.retain(|pod| pod.node != format!("node-{slot}"));
    }

    pub fn replace(&mut self, slot: usize, behavior: Behavior, now: Timestamp) {
        self.remove(slot);
        self.create(slot, behavior, now);
    }

    pub fn new_template(&mut self) {
        self.generation += 1;
        self.revision = self.generation;
    }

    pub fn scale(&mut self, desired: u32) {
        self.desired = desired;
        self.generation += i64::from(self.kind != WorkloadKind::DaemonSet);
    }

    pub fn is_available(&self, pod: &SimPod, now: Timestamp) -> bool {
        pod.is_live() && pod.ready && after(pod.ready_changed, seconds(self.min_ready)) <= now
    }

    /// The desired, existing, updated and available pods, and the misscheduled ones.
    pub fn counts(&self, now: Timestamp) -> ([u32; 4], u32) {
        let count = |test: &dyn Fn(&SimPod) -> bool| {
            let counted = self.pods.iter().filter(|pod| pod.is_live() && !self.tainted.contains(&pod.node));
            u32::try_from(counted.filter(|pod| test(pod)).count()).unwrap()
        };
        let tainted = u32::try_from(self.tainted.len()).unwrap();
        let updated = count(&|pod| pod.revision == self.revision);
        (
            [self.desired - tainted, count(&|_| true), updated, count(&|pod| self.is_available(pod, now))],
            tainted,
        )
    }

    pub fn object(&self, now: Timestamp) -> Value {
        let (counts, misscheduled) = self.counts(now);
        let current = self
            .pods
            .iter()
            .filter(|pod| pod.is_live())
            .map(|pod| pod.revision)
            .find(|it| *it != self.revision);
        let fields = [
            ("metadata name", json!(self.name)),
            ("spec template", json!(format!("t{}", self.revision))),
            ("spec selector", json!({"matchLabels": {"app": "a"}})),
            ("spec minReadySeconds", json!(self.min_ready)),
            ("status numberMisscheduled", json!(misscheduled)),
            ("status updateRevision", json!(format!("r{}", self.revision))),
            ("status currentRevision", json!(format!("r{}", current.unwrap_or(self.revision)))),
        ];
        let all = fields.into_iter().chain(self.extra.clone());
        all.fold(object(self.generation, counts), |object, (path, value)| with(object, path, value))
    }

    pub fn pod_object(&self, pod: &SimPod) -> Value {
        let revision = format!("r{}", pod.revision);
        let (kind, owner, label) = match self.kind {
            // A ReplicaSet's name is its Deployment's, cut to leave room for the hash.
            WorkloadKind::Deployment => {
                let start = &self.name[..self.name.len().min(252 - revision.len())];
                ("ReplicaSet", format!("{start}-{revision}"), "pod-template-hash")
            }
            kind => (kind.as_str(), self.name.clone(), "controller-revision-hash"),
        };
        json!({
            "metadata": {
                "name": pod.name, "uid": pod.uid, "creationTimestamp": whole_seconds(pod.created).to_string(),
                "labels": {"app": "a", label: revision},
                "deletionTimestamp": pod.deleted.map(|(at, grace)| whole_seconds(after(at, seconds(grace))).to_string()),
                "deletionGracePeriodSeconds": pod.deleted.map(|(_, grace)| grace),
                "ownerReferences": [{"kind": kind, "name": owner, "uid": "u", "controller": true}],
            },
            "spec": {"nodeName": pod.node, "containers": [{"name": "main", "livenessProbe": {}}]},
            "status": pod.status(self.skew),
        })
    }
}

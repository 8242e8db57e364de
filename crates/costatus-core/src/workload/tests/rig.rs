//! A tracker and the merge, over workloads that the test writes.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use costatus_api::WorkloadKind;
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::status::{AVAILABLE, DEGRADED, PROGRESSING, Target};
use crate::testing::World;
use crate::time::after;
use crate::workload::{Expected, Pick, Plan, PodFacts, Sight, Tracker, Workload, source_name};

pub struct Rig {
    pub world: World,
    pub pods: Vec<PodFacts>,
    pub pod_lists: usize,
    /// What the API server has. The tracker hears of a change only through [`Self::set`].
    pub objects: BTreeMap<String, Arc<Workload>>,
    kind: WorkloadKind,
    plan: Arc<Plan>,
    tracker: Tracker,
    absences: Vec<Range<Timestamp>>,
}

pub fn named(name: &str) -> Expected {
    Expected::new("ns", Pick::Name(name.into()))
}

/// A workload named `a` at template `t<generation>`, with so many desired, existing, updated and available pods.
pub fn object(generation: i64, [desired, existing, updated, available]: [u32; 4]) -> Value {
    json!({
        "metadata": {"namespace": "ns", "name": "a", "uid": "u", "generation": generation, "creationTimestamp": "2020-01-01T00:00:00Z"},
        "spec": {"replicas": desired, "template": format!("t{generation}")},
        "status": {
            "observedGeneration": generation, "currentRevision": "r1", "updateRevision": format!("r{generation}"),
            "desiredNumberScheduled": desired, "currentNumberScheduled": existing, "updatedNumberScheduled": updated, "numberAvailable": available,
            "replicas": existing, "currentReplicas": existing - updated, "updatedReplicas": updated, "availableReplicas": available,
        },
    })
}

/// `object` with one more field.
pub fn with(mut object: Value, path: &str, value: impl Into<Value>) -> Value {
    *path.split(' ').fold(&mut object, |inner, key| &mut inner[key]) = value.into();
    object
}

pub fn pod(name: &str, ready: bool, changed: Timestamp) -> PodFacts {
    PodFacts {
        name: name.into(),
        replica: name.into(),
        node: Some(format!("node-{name}")),
        started: true,
        ready,
        changed,
        ..PodFacts::default()
    }
}

pub fn crashing(name: &str) -> PodFacts {
    PodFacts {
        failing: true,
        cause: Some("is crash-looping".into()),
        ..pod(name, false, Timestamp::UNIX_EPOCH)
    }
}

impl Rig {
    /// A first install of version 1.
    pub fn new(kind: WorkloadKind, expected: Vec<Expected>, objects: &[Value]) -> Self {
        let world = World::new(&[&source_name(kind)]);
        let tracker = Tracker::new(kind, &world.state.ledger);
        let mut rig = Self {
            world,
            pods: Vec::new(),
            pod_lists: 0,
            objects: BTreeMap::new(),
            kind,
            plan: Arc::default(),
            tracker,
            absences: Vec::new(),
        };
        for object in objects {
            rig.store(object);
        }
        rig.replan(Target::Version("1".into()), expected);
        rig
    }

    /// Version 1, with `a` complete at generation 1.
    pub fn installed(kind: WorkloadKind, pods: u32) -> Self {
        let rig = Self::new(kind, vec![named("a")], &[object(1, [pods; 4])]);
        assert_eq!(rig.row(), "1 Available");
        rig
    }

    pub fn replan(&mut self, target: Target, expected: Vec<Expected>) {
        let version = if let Target::Version(version) = &target { Some(version.clone()) } else { None };
        self.plan = Arc::new(Plan {
            revision: Some(self.world.aim(target)),
            expected,
            target: version,
            ..Plan::default()
        });
        self.sync();
    }

    pub fn aim(&mut self, version: &str) {
        self.replan(Target::Version(version.into()), self.plan.expected.clone());
    }

    /// Rolls towards version 2, starting from this state of the workload.
    pub fn upgrade(&mut self, object: &Value) {
        self.set(object);
        self.aim("2");
    }

    pub fn store(&mut self, object: &Value) -> Arc<Workload> {
        let workload = Arc::new(Workload::decode(self.kind, &object.to_string()).unwrap());
        self.objects.insert(workload.key.to_string(), workload.clone());
        workload
    }

    pub fn set(&mut self, object: &Value) {
        let workload = self.store(object);
        let (before, prompt) =
            (self.row(), self.tracker.observe(&workload.key.clone(), Some(workload), self.world.now));
        self.publish();
        assert!(
            prompt || self.row() == before,
            "a change from {before} to {} was allowed to wait",
            self.row()
        );
        self.turn();
    }

    pub fn delete(&mut self, name: &str) {
        let key = format!("ns/{name}");
        self.objects.remove(&key);
        self.tracker.observe(&key, None, self.world.now);
        self.turn();
    }

    pub fn restart(&mut self, downtime: Duration) {
        self.world.restart(downtime);
        self.tracker = Tracker::new(self.kind, &self.world.state.ledger);
        self.sync();
    }

    /// The API server is away for `time`. With `new_term`, the tracker does not outlive that.
    pub fn lose_api_server(&mut self, time: Duration, new_term: bool) {
        let from = self.world.now;
        if new_term {
            self.world.restart(time);
            self.tracker = Tracker::new(self.kind, &self.world.state.ledger);
        } else {
            self.world.now = after(from, time);
        }
        self.tracker.sync(&self.plan, self.objects.values().cloned(), self.world.now);
        let known = if new_term { 0 } else { self.absences.len() };
        self.absences.push(from..self.world.now);
        self.absences[known..].iter().for_each(|absence| self.tracker.allow_for(absence));
        self.turn();
    }

    pub fn restart_with(&mut self, target: Target, expected: Vec<Expected>) {
        self.world.restart(Duration::ZERO);
        self.tracker = Tracker::new(self.kind, &self.world.state.ledger);
        self.replan(target, expected);
    }

    pub fn sync(&mut self) {
        self.tracker.sync(&self.plan, self.objects.values().cloned(), self.world.now);
        self.turn();
    }

    /// Lets time pass with no event: only the tracker's own deadlines wake it.
    pub fn pass(&mut self, time: Duration) {
        let end = after(self.world.now, time);
        while let Some(deadline) = self.tracker.deadline().filter(|deadline| *deadline <= end) {
            self.world.now = deadline;
            self.turn();
        }
        self.world.now = end;
    }

    fn turn(&mut self) {
        self.publish();
        let now = self.world.now;
        let looks = self.tracker.looks(usize::MAX, now);
        for look in &looks {
            self.pod_lists += usize::from(look.pods);
            let found = self.objects.get(&look.what.key());
            let present = |workload: &Arc<Workload>| {
                Sight::Present(Box::new((**workload).clone()), look.pods.then(|| Ok(self.pods.clone())))
            };
            self.tracker.looked(
                look,
                found.map_or(Sight::Absent { no_namespace: self.objects.is_empty() }, present),
                now,
            );
        }
        if !looks.is_empty() {
            self.publish();
        }
    }

    fn publish(&mut self) {
        self.world.say(&source_name(self.kind), self.tracker.report(self.world.now));
        self.world.publish();
        self.tracker.set_installed(self.world.state.ledger.installed);
    }

    /// The version, then each reason that is not AsExpected, with `Available` for that condition's.
    pub fn row(&self) -> String {
        let reasons = [AVAILABLE, PROGRESSING, DEGRADED].map(|type_| self.world.condition(type_).reason);
        let available = if reasons[0] == "AsExpected" { AVAILABLE } else { &reasons[0] };
        let rest = reasons[1..].iter().map(String::as_str).filter(|reason| *reason != "AsExpected");
        [self.world.version().unwrap_or("-"), available].into_iter().chain(rest).collect::<Vec<_>>().join(" ")
    }

    pub fn message(&self, type_: &str) -> String {
        self.world.condition(type_).message
    }
}

//! A tracker and the merge, over objects that the test writes. It makes the reads that the reconciler would.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use crate::Timeouts;
use crate::config::validate_resources;
use crate::decode::Decode;
use crate::health::Related;
use crate::resource::{
    Deployed, Expected, ExpectedResources, Found, KindPlan, Listing, LiveRead, Obstacle, Question, SOURCE,
    Seen, Served, Tracker,
};
use crate::status::{AVAILABLE, DEGRADED, PROGRESSING, Target};
use crate::testing::FakeManager;
use crate::time::after;

pub const HEALTHY: &str = "False AsExpected";
const SERVED: Served = Served { namespaced: true, has_status: true };

pub fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

/// An entry of `spec.resources` in the namespace `ns`. `more` has its name or selector.
pub fn entry(kind: &str, more: &Value) -> Expected {
    let api_version = match kind {
        "Job" | "CronJob" => "batch/v1",
        "Service" | "PersistentVolumeClaim" => "v1",
        "ClusterOperator" => "config.openshift.io/v1",
        _ => "example.com/v1",
    };
    let mut entry = json!({"apiVersion": api_version, "kind": kind, "namespace": "ns"});
    entry.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    validate_resources(&[serde_json::from_value(entry).unwrap()], &[]).unwrap().0.remove(0)
}

pub fn named(kind: &str, name: &str) -> Expected {
    entry(kind, &json!({"name": name}))
}

/// An object of the bundle, as it is after an apply by an earlier process.
pub fn deployed(kind: &str, name: &str) -> Expected {
    let deployed =
        Deployed { uid: Some(format!("{name}-1")), written_version: None, may_expire: kind == "Job" };
    Expected { deployed: Some(deployed), ..named(kind, name) }
}

fn with_ready(status: &str, reason: &str) -> Value {
    json!({"status": {"conditions": [{"type": "Ready", "status": status, "reason": reason}]}})
}

pub fn ready() -> Value {
    with_ready("True", "Done")
}

pub fn failed() -> Value {
    with_ready("False", "Jammed")
}

pub fn progressing() -> Value {
    with_ready("False", "Pending")
}

pub fn merged(mut object: Value, more: &Value) -> Value {
    for (key, value) in more.as_object().unwrap() {
        object[key] = if value.is_object() && object[key].is_object() {
            merged(object[key].take(), value)
        } else {
            value.clone()
        };
    }
    object
}

pub struct Harness {
    pub manager: FakeManager,
    pub tracker: Tracker,
    pub plan: ExpectedResources,
    kinds: Vec<Arc<KindPlan>>,
    /// What the API server has, by kind and key.
    objects: BTreeMap<(String, Arc<str>), Value>,
    /// The kinds whose watches are broken.
    obstacles: BTreeMap<String, Obstacle>,
    /// Why EndpointSlices and the like can't be read.
    pub related_obstacle: Option<Obstacle>,
    /// Namespaces other than `ns` that can't be read.
    pub denied_namespaces: Vec<String>,
    pub is_rolling: bool,
    pub server_answers: bool,
    pub live_reads: usize,
    pub writes: usize,
    /// Each status and reason that Degraded has had.
    pub degraded_history: Vec<String>,
    versions: u64,
    target: Target,
}

impl Harness {
    /// A first install of version 1. No object exists yet.
    pub fn installing(expected: impl IntoIterator<Item = Expected>) -> Self {
        let manager = FakeManager::new(&[SOURCE]);
        let mut harness = Self {
            tracker: Tracker::new(&manager.state.ledger, Some("own".into())),
            manager,
            plan: ExpectedResources { expected: expected.into_iter().collect(), ..Default::default() },
            kinds: Vec::new(),
            objects: BTreeMap::new(),
            obstacles: BTreeMap::new(),
            related_obstacle: None,
            denied_namespaces: Vec::new(),
            is_rolling: false,
            server_answers: true,
            live_reads: 0,
            writes: 0,
            degraded_history: Vec::new(),
            versions: 0,
            target: Target::Version("1".into()),
        };
        harness.replan();
        harness
    }

    /// Version 1 has long been installed, with one object: `object`, called `a`.
    pub fn installed(expected: Expected, object: &Value) -> Self {
        let kind = expected.kind.kind.clone();
        let mut harness = Self::installing([expected]);
        harness.put(&kind, "a", object);
        harness.advance(seconds(3600));
        assert_eq!((harness.version(), harness.degraded().as_str()), (Some("1"), HEALTHY));
        (harness.writes, harness.live_reads) = (0, 0);
        harness
    }

    pub fn with_a_queue() -> Self {
        Self::installed(named("Queue", "a"), &ready())
    }

    pub fn upgrade(&mut self) {
        self.target = Target::Version("2".into());
        self.replan();
    }

    pub fn replan(&mut self) {
        let revision = self.manager.set_target(self.target.clone());
        self.kinds = self.tracker.set_plan(revision, &self.plan, Timeouts::default());
        self.tracker.set_rolling(Some(self.is_rolling), self.manager.now);
        self.kinds.clone().iter().for_each(|plan| self.list(plan));
        self.settle();
    }

    fn listed(&self, plan: &KindPlan) -> BTreeMap<Arc<str>, Arc<crate::resource::Resource>> {
        let of_kind = self.objects.iter().filter(|((kind, _), _)| *kind == plan.kind.kind);
        of_kind.map(|((_, key), object)| (key.clone(), Arc::new(plan.decode(&object.to_string())))).collect()
    }

    fn list(&mut self, plan: &KindPlan) {
        let now = self.manager.now;
        if let Some(obstacle) = self.obstacles.get(&plan.kind.kind) {
            return self.tracker.lose_sight(&plan.kind, None, obstacle, now);
        }
        let objects = self.listed(plan).into_iter().map(|(key, object)| (key, Seen::Present(object)));
        let served = Served { namespaced: plan.kind.kind != "ClusterOperator", ..SERVED };
        let unseen_namespaces = self.denied_namespaces.clone();
        self.tracker.sync(&plan.kind, Listing { served, objects: objects.collect(), unseen_namespaces }, now);
        for namespace in &self.denied_namespaces {
            self.tracker.lose_sight(
                &plan.kind,
                Some(namespace),
                &Obstacle::Denied(format!("no access to {namespace}")),
                now,
            );
        }
    }

    fn key(kind: &str, name: &str) -> Arc<str> {
        if ["ClusterOperator", "StorageClass"].contains(&kind) {
            name.into()
        } else {
            format!("ns/{name}").into()
        }
    }

    /// Writes an object, and the watch misses that.
    pub fn put_unseen(&mut self, kind: &str, name: &str, object: &Value) {
        self.versions += 1;
        let slot = self.objects.entry((kind.to_owned(), Self::key(kind, name))).or_default();
        let created =
            slot["metadata"]["creationTimestamp"].as_str().map_or(self.manager.now.to_string(), Into::into);
        let metadata = json!({"metadata": {
            "name": name, "namespace": "ns", "uid": format!("{name}-1"), "creationTimestamp": created,
            "resourceVersion": self.versions.to_string(),
        }});
        *slot = merged(metadata, object);
    }

    pub fn put(&mut self, kind: &str, name: &str, object: &Value) {
        self.put_unseen(kind, name, object);
        let json = self.objects[&(kind.to_owned(), Self::key(kind, name))].to_string();
        self.deliver(kind, name, |plan| Seen::Present(Arc::new(plan.decode(&json))));
    }

    /// Writes the Queue `a`, and lets time pass.
    pub fn stays(&mut self, object: &Value, time: u64) {
        self.put("Queue", "a", object);
        self.advance(seconds(time));
    }

    pub fn delete_unseen(&mut self, kind: &str, name: &str) -> Value {
        self.objects.remove(&(kind.to_owned(), Self::key(kind, name))).unwrap()
    }

    pub fn delete(&mut self, kind: &str, name: &str) {
        let last = self.delete_unseen(kind, name).to_string();
        self.deliver(kind, name, |plan| Seen::Gone((kind == "Job").then(|| Arc::new(plan.decode(&last)))));
    }

    fn deliver(&mut self, kind: &str, name: &str, seen: impl Fn(&KindPlan) -> Seen) {
        if let Some(plan) =
            self.kinds.iter().find(|plan| plan.kind.kind == kind && !self.obstacles.contains_key(kind))
        {
            self.tracker.observe(&plan.kind, &Self::key(kind, name), &seen(plan), self.manager.now);
        }
        self.settle();
    }

    /// Breaks a kind's watch, or with `None` mends it.
    pub fn set_obstacle(&mut self, kind: &str, obstacle: Option<Obstacle>) {
        self.obstacles.remove(kind);
        self.obstacles.extend(obstacle.map(|obstacle| (kind.to_owned(), obstacle)));
        let plan = self.kinds.iter().find(|plan| plan.kind.kind == kind).unwrap().clone();
        self.list(&plan);
        self.settle();
    }

    /// Stops the operator, lets `meanwhile` change the objects, and starts it again after `downtime`.
    pub fn restart_after(&mut self, downtime: u64, meanwhile: impl FnOnce(&mut Self)) {
        self.manager.state = crate::status::State::restore(&self.manager.stored()).0;
        self.manager
            .inputs
            .sources
            .values_mut()
            .for_each(|state| *state = crate::status::SourceState::default());
        self.manager.now = after(self.manager.now, seconds(downtime));
        meanwhile(self);
        let deployed = self.plan.expected.iter_mut().filter_map(|expected| expected.deployed.as_mut());
        deployed.for_each(|deployed| deployed.written_version = None);
        self.tracker = Tracker::new(&self.manager.state.ledger, Some("own".into()));
        self.replan();
    }

    pub fn restart(&mut self) {
        self.restart_after(0, |_| {});
    }

    pub fn advance(&mut self, time: Duration) {
        let end = after(self.manager.now, time);
        self.settle();
        while self.manager.now < end {
            let next = self.tracker.deadline(self.manager.now).into_iter().chain(self.manager.deadline).min();
            assert!(
                next.is_none_or(|next| next > self.manager.now),
                "a deadline that has passed is a busy loop"
            );
            self.manager.now = next.map_or(end, |next| next.min(end));
            self.settle();
        }
    }

    fn read(&self, read: &LiveRead) -> Found {
        let plan = self.kinds.iter().find(|plan| plan.kind == read.kind).unwrap();
        match read.question {
            _ if !self.server_answers => Found::NoAnswer,
            Question::Access(_) => Found::Unreadable,
            Question::Objects(_) => Found::Objects(self.listed(plan)),
        }
    }

    fn settle(&mut self) {
        let now = self.manager.now;
        self.tracker.set_rolling(Some(self.is_rolling), now);
        for lookup in self.tracker.lookups() {
            let kind = lookup.kind.resource().kind;
            let objects = self.objects.iter().filter(|((other, _), _)| *other == kind);
            let objects =
                objects.map(|(_, object)| Arc::new(Related::decode(&kind, &object.to_string()).unwrap()));
            self.tracker.set_related(
                &lookup,
                self.related_obstacle.clone().map_or(Ok(objects.collect()), Err),
                now,
            );
        }
        while let reads @ [_, ..] = &self.tracker.advance(now)[..] {
            self.live_reads += reads.len();
            reads.iter().for_each(|read| self.tracker.live_read_done(read, &self.read(read), now));
        }
        if let Some(report) = self.tracker.report(now) {
            self.manager.send(SOURCE, report);
        }
        let before = self.manager.state.clone();
        self.manager.publish();
        self.writes += usize::from(self.manager.state != before);
        if self.degraded_history.last() != Some(&self.degraded()) {
            self.degraded_history.push(self.degraded());
        }
    }

    pub fn degraded(&self) -> String {
        self.manager.status_and_reason(DEGRADED)
    }

    pub fn failure(&self) -> String {
        self.manager.condition(DEGRADED).message
    }

    pub fn is_progressing(&self) -> bool {
        self.manager.condition(PROGRESSING).is_true()
    }

    pub fn notes(&self) -> String {
        self.manager.condition(PROGRESSING).message
    }

    pub fn is_available(&self) -> bool {
        self.manager.condition(AVAILABLE).is_true()
    }

    pub fn version(&self) -> Option<&str> {
        self.manager.version()
    }

    pub fn has_never_been_degraded(&self) -> bool {
        self.degraded_history == [HEALTHY]
    }

    /// Checks that Degraded gets `reason` after exactly that many seconds.
    #[track_caller]
    pub fn fails_after(&mut self, time: u64, reason: &str) {
        self.advance(seconds(time - 1));
        assert_eq!(self.degraded(), HEALTHY, "too early: {}", self.failure());
        self.advance(seconds(1));
        assert_eq!(self.degraded(), format!("True {reason}"));
    }
}

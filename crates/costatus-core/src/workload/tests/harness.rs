//! The test harness: a tracker and the merge, over workloads and pods that the test writes. It makes the
//! reads that the reconciler would.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use costatus_api::{ConditionStatus, WorkloadKind};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::app::{App, Behavior, RUNS, SimPod};
use crate::Timeouts;
use crate::output::summarize;
use crate::status::{AVAILABLE, DEGRADED, PROGRESSING, StatusGoal, Target};
use crate::testing::{FakeManager, minutes};
use crate::time::after;
use crate::workload::{
    Expected, ExpectedWorkloads, Found, Pick, Pod, PodAccess, Tracker, Workload, source_name,
};

pub const SECOND: Duration = Duration::from_secs(1);
/// How much later something may be noticed when pods are polled.
pub const POLL: Duration = Duration::from_secs(15);

/// What the role allows on pods.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Watch,
    List,
    Nothing,
    /// Whatever it allows, requests for pods get no answer.
    Unanswered,
}

/// Whether the process is still the leader after an outage of the API server.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lease {
    Kept,
    /// A new tracker starts from the ledger.
    Lost,
}

pub struct Harness {
    pub manager: FakeManager,
    /// What the API server has. The tracker learns of a change only through [`Self::set`] and
    /// [`Self::set_pod`].
    pub objects: BTreeMap<String, Arc<Workload>>,
    pub pods: BTreeMap<Arc<str>, Arc<Pod>>,
    /// `None` if they may not be read.
    pub events: Option<Vec<Value>>,
    /// It writes `objects` and `pods` as time passes, unless it wants no pods and has none.
    pub app: App,
    pub role: Role,
    pub timeouts: Timeouts,
    /// Each change of Degraded's status or of Available's, such as `+Degraded`, and when it came.
    pub changes: Vec<(String, Timestamp)>,
    pub writes: usize,
    pub live_reads: usize,
    /// When the pods were last listed, while they are being read.
    pub pods_listed: Option<Timestamp>,
    plan: Arc<ExpectedWorkloads>,
    tracker: Tracker,
    api_outages: Vec<Range<Timestamp>>,
    written: Written,
    resource_version: u64,
}

/// The app as it was last written.
#[derive(Default)]
struct Written {
    object: Option<(i64, ([u32; 4], u32), usize)>,
    pods: Vec<SimPod>,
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

pub fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

/// Runs `test` on each kind, with pods that are watched and with pods that are polled.
pub fn for_each_kind_and_role(pods: u32, test: impl Fn(&mut Harness)) {
    for &kind in WorkloadKind::ALL {
        for_each_role(kind, pods, &test);
    }
}

pub fn for_each_role(kind: WorkloadKind, pods: u32, test: impl Fn(&mut Harness)) {
    for role in [Role::Watch, Role::List] {
        println!("{kind}, {role:?}");
        let mut harness = Harness::running(kind, pods);
        harness.role = role;
        test(&mut harness);
    }
}

impl Harness {
    /// A first install of version 1, which has not begun.
    pub fn empty(kind: WorkloadKind) -> Self {
        let manager = FakeManager::new(&[&source_name(kind)]);
        Self {
            tracker: Tracker::new(kind, &manager.state.ledger),
            manager,
            objects: BTreeMap::new(),
            pods: BTreeMap::new(),
            events: Some(Vec::new()),
            app: App::new(kind, 0),
            role: Role::Watch,
            timeouts: Timeouts::default(),
            changes: Vec::new(),
            writes: 0,
            live_reads: 0,
            pods_listed: None,
            plan: Arc::default(),
            api_outages: Vec::new(),
            written: Written::default(),
            resource_version: 0,
        }
    }

    /// A first install of version 1.
    pub fn new(kind: WorkloadKind, expected: Vec<Expected>, objects: &[Value]) -> Self {
        let mut harness = Self::empty(kind);
        for object in objects {
            harness.store(object);
        }
        harness.replan(Target::Version("1".into()), expected);
        harness
    }

    /// Version 1, with `a` complete at generation 1. Only its counts exist.
    pub fn installed(kind: WorkloadKind, pods: u32) -> Self {
        let mut harness = Self::new(kind, vec![named("a")], &[object(1, [pods; 4])]);
        assert_eq!(harness.summary(), "1 Available");
        harness.changes.clear();
        harness
    }

    /// Version 1, with the app's pods running for an hour.
    pub fn running(kind: WorkloadKind, pods: u32) -> Self {
        let mut harness = Self::empty(kind);
        harness.create_app(pods, RUNS);
        harness.manager.now += minutes(60);
        harness.install();
        assert_eq!(harness.summary(), "1 Available");
        harness.changes.clear();
        harness
    }

    /// Makes the app's pods, before costatus runs.
    pub fn create_app(&mut self, pods: u32, behavior: Behavior) {
        self.app.desired = pods;
        (0..pods as usize).for_each(|slot| _ = self.app.create(slot, behavior, self.manager.now));
        self.advance_unobserved(Duration::ZERO);
    }

    pub fn install(&mut self) {
        self.replan(Target::Version("1".into()), vec![named(&self.app.name.clone())]);
    }

    /// A new generation of the config.
    pub fn replan(&mut self, target: Target, expected: Vec<Expected>) {
        let revision = self.manager.set_target(target.clone());
        let generation = revision.cast_signed();
        self.manager.inputs.goal = Some(Arc::new(StatusGoal {
            revision,
            generation,
            target: target.clone(),
            ..StatusGoal::default()
        }));
        self.manager.start_generation(self.timeouts.rollout);
        self.plan = Arc::new(ExpectedWorkloads {
            revision: Some(revision),
            expected,
            timeouts: self.timeouts,
            target,
            ..ExpectedWorkloads::default()
        });
        self.sync();
    }

    pub fn set_target(&mut self, version: &str) {
        self.replan(Target::Version(version.into()), self.plan.expected.clone());
    }

    /// Rolls towards version 2, starting from this state of the workload.
    pub fn upgrade(&mut self, object: &Value) {
        self.set(object);
        self.set_target("2");
    }

    /// Gives the app a new template, and the config a new version.
    pub fn upgrade_app(&mut self, version: &str) {
        self.app.new_template();
        self.write_app();
        self.set_target(version);
    }

    pub fn store(&mut self, object: &Value) -> Arc<Workload> {
        self.resource_version += 1;
        let object = with(object.clone(), "metadata resourceVersion", self.resource_version.to_string());
        let workload = Arc::new(Workload::decode(self.app.kind, &object.to_string()).unwrap());
        self.objects.insert(workload.key.to_string(), workload.clone());
        workload
    }

    pub fn set(&mut self, object: &Value) {
        let workload = self.store(object);
        self.tracker.observe(&workload.key.clone(), Some(workload), self.manager.now);
        self.reconcile();
    }

    pub fn delete(&mut self, name: &str) {
        let key = format!("ns/{name}");
        self.objects.remove(&key);
        self.tracker.observe(&key, None, self.manager.now);
        self.reconcile();
    }

    pub fn store_pod(&mut self, name: &str, object: Option<&Value>) -> (Box<str>, Option<Arc<Pod>>) {
        let (key, pod) =
            (format!("ns/{name}"), object.map(|object| Arc::new(Pod::decode(&object.to_string()).unwrap())));
        match &pod {
            Some(pod) => self.pods.insert(key.as_str().into(), pod.clone()),
            None => self.pods.remove(&*key),
        };
        (key.into(), pod)
    }

    pub fn set_pod(&mut self, name: &str, object: Option<&Value>) {
        let change = self.store_pod(name, object);
        if self.role == Role::Watch && self.pods_listed.is_some() {
            self.tracker.change_pods("ns", vec![change], self.manager.now);
            self.reconcile();
        }
    }

    /// Ticks the app. Returns its pods that have changed, and its object if that has.
    fn app_changes(&mut self) -> (Vec<(String, Option<Value>)>, Option<Value>) {
        let (app, now) = (&mut self.app, self.manager.now);
        if app.desired == 0 && app.pods.is_empty() && self.written.object.is_none() {
            return (Vec::new(), None);
        }
        app.pods.iter_mut().for_each(|pod| pod.tick(now));
        let mut pods = Vec::new();
        if self.written.pods != app.pods {
            let gone = self.written.pods.iter().filter(|old| app.pods.iter().all(|pod| pod.uid != old.uid));
            pods.extend(gone.map(|pod| (pod.name.clone(), None)));
            let changed = app.pods.iter().filter(|pod| !self.written.pods.contains(pod));
            pods.extend(changed.map(|pod| (pod.name.clone(), Some(app.pod_object(pod)))));
            self.written.pods.clone_from(&app.pods);
        }
        let fingerprint = Some((app.generation, app.counts(now), app.extra.len()));
        (
            pods,
            (std::mem::replace(&mut self.written.object, fingerprint) != fingerprint)
                .then(|| app.object(now)),
        )
    }

    /// Writes what has changed in the app. As in a cluster, the pods go first.
    pub fn write_app(&mut self) {
        let scaled = self
            .written
            .object
            .filter(|(_, (counts, _), _)| counts[0] != self.app.counts(self.manager.now).0[0]);
        let (pods, object) = self.app_changes();
        if let (Some((_, (counts, _), _)), Some(object)) =
            (scaled.filter(|_| self.app.kind != WorkloadKind::DaemonSet), &object)
        {
            // But a change of replicas goes before them.
            let status =
                [("replicas", counts[1]), ("updatedReplicas", counts[2]), ("availableReplicas", counts[3])];
            let mut early = with(object.clone(), "status observedGeneration", self.app.generation - 1);
            status.into_iter().for_each(|(field, count)| early["status"][field] = count.into());
            self.set(&early);
        }
        for (name, pod) in pods {
            self.set_pod(&name, pod.as_ref());
        }
        if let Some(object) = object {
            self.set(&object);
        }
    }

    /// Lets time pass while costatus is not running.
    pub fn advance_unobserved(&mut self, time: Duration) {
        let end = after(self.manager.now, time);
        loop {
            let (pods, object) = self.app_changes();
            pods.iter().for_each(|(name, pod)| drop(self.store_pod(name, pod.as_ref())));
            object.iter().for_each(|object| drop(self.store(object)));
            if self.manager.now == end {
                return;
            }
            self.manager.now =
                if self.app.pods.is_empty() { end } else { after(self.manager.now, SECOND).min(end) };
        }
    }

    fn new_tracker(&mut self) {
        self.manager.restart(Duration::ZERO);
        self.manager.inputs.generation_start = None;
        self.manager.start_generation(self.timeouts.rollout);
        self.tracker = Tracker::new(self.app.kind, &self.manager.state.ledger);
        self.pods_listed = None;
    }

    pub fn restart(&mut self, downtime: Duration) {
        self.advance_unobserved(downtime);
        self.new_tracker();
        self.sync();
    }

    pub fn restart_with(&mut self, target: Target, expected: Vec<Expected>) {
        self.new_tracker();
        self.manager.inputs.generation_start = None;
        self.replan(target, expected);
    }

    /// Lets time pass while the watch of the workloads is broken. It stays so until [`Self::sync`].
    pub fn lose_watch(&mut self, time: Duration) {
        self.tracker.watch_broke(self.manager.now);
        self.tracker.set_pods("ns", PodAccess::Unanswered, Vec::new(), self.manager.now);
        self.pods_listed = None;
        self.advance_unobserved(time);
    }

    /// The API server is unreachable for `time`.
    pub fn lose_api_server(&mut self, time: Duration, lease: Lease) {
        let from = self.manager.now;
        self.lose_watch(time);
        if lease == Lease::Lost {
            self.new_tracker();
        }
        let known = if lease == Lease::Lost { 0 } else { self.api_outages.len() };
        self.api_outages.push(from..self.manager.now);
        self.tracker.extend_timers(self.api_outages[known..].iter().cloned().collect());
        self.sync();
    }

    pub fn sync(&mut self) {
        self.tracker.sync(&self.plan, self.objects.values().cloned(), self.manager.now);
        self.reconcile();
    }

    /// Lets time pass. Only the app's changes, the polls and the deadlines wake the tracker and the merge.
    pub fn advance(&mut self, time: Duration) {
        let end = after(self.manager.now, time);
        loop {
            self.write_app();
            let poll = self
                .pods_listed
                .filter(|_| self.role == Role::List)
                .map(|at| after(at, self.tracker.pod_poll_period()));
            let wake = [self.tracker.deadline(true), poll, self.manager.deadline].into_iter().flatten().min();
            if wake.is_some_and(|wake| wake <= self.manager.now) {
                self.reconcile();
                assert!(
                    self.tracker.deadline(true).is_none_or(|next| next > self.manager.now),
                    "a busy loop"
                );
            } else if self.manager.now < end {
                let tick = (!self.app.pods.is_empty()).then(|| after(self.manager.now, SECOND));
                self.manager.now = wake.into_iter().chain(tick).fold(end, Timestamp::min);
            } else {
                return;
            }
        }
    }

    /// Lets time pass until [`Self::summary`] is `summary`, which must be within `range` seconds.
    #[track_caller]
    pub fn assert_becomes(&mut self, summary: &str, range: std::ops::RangeInclusive<u64>) {
        let latest = range.end() + if self.role == Role::List { 2 * POLL.as_secs() } else { 0 };
        self.advance(Duration::ZERO);
        let took = (0..=latest).find(|_| {
            let reached = self.summary() == summary;
            self.advance(if reached { Duration::ZERO } else { SECOND });
            reached
        });
        assert!(
            took >= Some(*range.start()),
            "{summary} after {took:?} s, not {range:?}; now {}: {:?}",
            self.summary(),
            self.manager.state.ledger
        );
    }

    fn reconcile(&mut self) {
        let (now, before) = (self.manager.now, self.summary());
        self.tracker.advance(now);
        loop {
            let mut answered = self.read_pods();
            for read in self.tracker.live_reads(usize::MAX, now) {
                let named = |workload: &&Arc<Workload>| {
                    *workload.key == *read.what.key() || read.what.selects(workload)
                };
                let found = match self.objects.values().filter(named).map(|it| (**it).clone()).collect() {
                    _ if self.objects.is_empty() => Found::NoNamespace,
                    all => Found::Workloads(all),
                };
                self.tracker.live_read_done(&read, &found, now);
                self.live_reads += 1;
                answered = true;
            }
            for namespace in self.tracker.warning_reads(now) {
                let events = self.events.clone().map(|events| serde_json::from_value(events.into()).unwrap());
                self.tracker.set_warnings(&namespace, events.ok_or_else(|| "no role for events".into()), now);
                answered = true;
            }
            if !answered {
                break;
            }
        }
        let (urgent, merge_is_due) =
            (self.tracker.is_urgent(), self.manager.deadline.is_some_and(|at| at <= now));
        self.publish();
        assert!(
            urgent || merge_is_due || self.summary() == before,
            "a change from {before} to {} was allowed to wait",
            self.summary()
        );
    }

    /// Returns whether it has listed them.
    fn read_pods(&mut self) -> bool {
        let now = self.manager.now;
        let Some(namespace) = self.tracker.pod_namespaces(now).pop_first() else {
            self.pods_listed = None;
            return false;
        };
        let is_old = |at| self.role == Role::List && after(at, self.tracker.pod_poll_period()) <= now;
        if !self.pods_listed.is_none_or(is_old) {
            return false;
        }
        let pods = self.pods.iter().map(|(key, pod)| (key.clone(), pod.clone()));
        let (access, pods) = match self.role {
            Role::Watch => (PodAccess::Watched, pods.collect()),
            Role::List => (PodAccess::Listed(now), pods.collect()),
            Role::Nothing => (PodAccess::Refused("no role for pods".into()), Vec::new()),
            Role::Unanswered => (PodAccess::Unanswered, Vec::new()),
        };
        self.tracker.set_pods(&namespace, access, pods, now);
        self.pods_listed = Some(now);
        true
    }

    fn publish(&mut self) {
        let before = self.manager.state.clone();
        self.manager.send(&source_name(self.app.kind), self.tracker.report(self.manager.now));
        self.manager.publish();
        self.tracker.set_published(&self.manager.state.ledger);
        self.writes += usize::from(self.manager.state != before);
        for type_ in [DEGRADED, AVAILABLE] {
            let is = self.manager.condition(type_).is_true();
            if before.condition(type_).is_some_and(costatus_api::OperatorCondition::is_true) != is {
                self.changes.push((format!("{}{type_}", if is { '+' } else { '-' }), self.manager.now));
            }
        }
    }

    /// [`Self::changes`] without their times.
    pub fn transitions(&self) -> String {
        self.changes.iter().map(|(change, _)| &**change).collect::<Vec<_>>().join(" ")
    }

    /// Which of Ready, Reconciling and Stalled the config has.
    pub fn config(&self) -> String {
        let state = &self.manager.state;
        let all = summarize(&state.conditions, state.ledger.is_mending()).into_iter();
        all.filter(|condition| condition.status == ConditionStatus::True)
            .map(|condition| condition.type_)
            .collect()
    }

    #[track_caller]
    pub fn assert_message(&self, type_: &str, words: &str) {
        assert!(self.message(type_).contains(words), "{type_} lacks {words:?}: {}", self.message(type_));
    }

    /// The version, then each reason that is not AsExpected, with `Available` for that condition's.
    pub fn summary(&self) -> String {
        if self.manager.state.conditions.is_empty() {
            return String::new();
        }
        let reasons = [AVAILABLE, PROGRESSING, DEGRADED].map(|type_| self.manager.condition(type_).reason);
        let available = if reasons[0] == "AsExpected" { AVAILABLE } else { &reasons[0] };
        let rest = reasons[1..].iter().map(String::as_str).filter(|reason| *reason != "AsExpected");
        [self.manager.version().unwrap_or("-"), available]
            .into_iter()
            .chain(rest)
            .collect::<Vec<_>>()
            .join(" ")
    }

    pub fn message(&self, type_: &str) -> String {
        self.manager.condition(type_).message
    }
}

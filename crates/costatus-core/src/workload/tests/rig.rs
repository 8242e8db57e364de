//! A tracker and the merge, over workloads and pods that the test writes. It does the reconciler's part.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use costatus_api::{ConditionStatus, WorkloadKind};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::app::{App, Does, RUNS, SimPod};
use crate::Timeouts;
use crate::config::summarize;
use crate::status::{AVAILABLE, DEGRADED, Goal, PROGRESSING, Target};
use crate::testing::{World, minutes};
use crate::time::after;
use crate::workload::{Expected, Found, Pick, Plan, Pod, PodAccess, Tracker, Workload, source_name};

pub const MOMENT: Duration = Duration::from_secs(1);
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

pub struct Rig {
    pub world: World,
    /// What the API server has. The tracker hears of a change only through [`Self::set`] and [`Self::set_pod`].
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
    plan: Arc<Plan>,
    tracker: Tracker,
    api_outages: Vec<Range<Timestamp>>,
    shown: Shown,
}

/// The app as it was last written.
#[derive(Default)]
struct Shown {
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
pub fn each_way(pods: u32, test: impl Fn(&mut Rig)) {
    for &kind in WorkloadKind::ALL {
        each_role(kind, pods, &test);
    }
}

pub fn each_role(kind: WorkloadKind, pods: u32, test: impl Fn(&mut Rig)) {
    for role in [Role::Watch, Role::List] {
        println!("{kind}, {role:?}");
        let mut rig = Rig::running(kind, pods);
        rig.role = role;
        test(&mut rig);
    }
}

impl Rig {
    /// A first install of version 1, which has not begun.
    pub fn empty(kind: WorkloadKind) -> Self {
        let world = World::new(&[&source_name(kind)]);
        Self {
            tracker: Tracker::new(kind, &world.state.ledger),
            world,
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
            shown: Shown::default(),
        }
    }

    /// A first install of version 1.
    pub fn new(kind: WorkloadKind, expected: Vec<Expected>, objects: &[Value]) -> Self {
        let mut rig = Self::empty(kind);
        for object in objects {
            rig.store(object);
        }
        rig.replan(Target::Version("1".into()), expected);
        rig
    }

    /// Version 1, with `a` complete at generation 1. Only its counts exist.
    pub fn installed(kind: WorkloadKind, pods: u32) -> Self {
        let mut rig = Self::new(kind, vec![named("a")], &[object(1, [pods; 4])]);
        assert_eq!(rig.row(), "1 Available");
        rig.changes.clear();
        rig
    }

    /// Version 1, with the app's pods running for an hour.
    pub fn running(kind: WorkloadKind, pods: u32) -> Self {
        let mut rig = Self::empty(kind);
        rig.create_app(pods, RUNS);
        rig.world.now += minutes(60);
        rig.install();
        assert_eq!(rig.row(), "1 Available");
        rig.changes.clear();
        rig
    }

    /// Makes the app's pods, before costatus runs.
    pub fn create_app(&mut self, pods: u32, does: Does) {
        self.app.desired = pods;
        (0..pods as usize).for_each(|slot| _ = self.app.create(slot, does, self.world.now));
        self.pass_unseen(Duration::ZERO);
    }

    pub fn install(&mut self) {
        self.replan(Target::Version("1".into()), vec![named(&self.app.name.clone())]);
    }

    /// A new generation of the config.
    pub fn replan(&mut self, target: Target, expected: Vec<Expected>) {
        let revision = self.world.aim(target.clone());
        let generation = revision.cast_signed();
        self.world.inputs.goal =
            Some(Arc::new(Goal { revision, generation, target: target.clone(), ..Goal::default() }));
        self.world.start_generation(self.timeouts.rollout);
        self.plan = Arc::new(Plan { revision: Some(revision), expected, timeouts: self.timeouts, target });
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

    /// Gives the app a new template, and the config a new version.
    pub fn upgrade_app(&mut self, version: &str) {
        self.app.new_template();
        self.show_app();
        self.aim(version);
    }

    pub fn store(&mut self, object: &Value) -> Arc<Workload> {
        let workload = Arc::new(Workload::decode(self.app.kind, &object.to_string()).unwrap());
        self.objects.insert(workload.key.to_string(), workload.clone());
        workload
    }

    pub fn set(&mut self, object: &Value) {
        let workload = self.store(object);
        self.tracker.observe(&workload.key.clone(), Some(workload), self.world.now);
        self.turn();
    }

    pub fn delete(&mut self, name: &str) {
        let key = format!("ns/{name}");
        self.objects.remove(&key);
        self.tracker.observe(&key, None, self.world.now);
        self.turn();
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
            self.tracker.change_pods("ns", vec![change], self.world.now);
            self.turn();
        }
    }

    /// Ticks the app. Returns its pods that have changed, and its object if that has.
    fn app_changes(&mut self) -> (Vec<(String, Option<Value>)>, Option<Value>) {
        let (app, now) = (&mut self.app, self.world.now);
        if app.desired == 0 && app.pods.is_empty() && self.shown.object.is_none() {
            return (Vec::new(), None);
        }
        app.pods.iter_mut().for_each(|pod| pod.tick(now));
        let mut pods = Vec::new();
        if self.shown.pods != app.pods {
            let gone = self.shown.pods.iter().filter(|old| app.pods.iter().all(|pod| pod.uid != old.uid));
            pods.extend(gone.map(|pod| (pod.name.clone(), None)));
            let changed = app.pods.iter().filter(|pod| !self.shown.pods.contains(pod));
            pods.extend(changed.map(|pod| (pod.name.clone(), Some(app.pod_object(pod)))));
            self.shown.pods.clone_from(&app.pods);
        }
        let gist = Some((app.generation, app.counts(now), app.extra.len()));
        (pods, (std::mem::replace(&mut self.shown.object, gist) != gist).then(|| app.object(now)))
    }

    /// Writes what has changed in the app. As in a cluster, the pods go first.
    pub fn show_app(&mut self) {
        let scaled =
            self.shown.object.filter(|(_, (counts, _), _)| counts[0] != self.app.counts(self.world.now).0[0]);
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
    pub fn pass_unseen(&mut self, time: Duration) {
        let end = after(self.world.now, time);
        loop {
            let (pods, object) = self.app_changes();
            pods.iter().for_each(|(name, pod)| drop(self.store_pod(name, pod.as_ref())));
            object.iter().for_each(|object| drop(self.store(object)));
            if self.world.now == end {
                return;
            }
            self.world.now =
                if self.app.pods.is_empty() { end } else { after(self.world.now, MOMENT).min(end) };
        }
    }

    fn new_tracker(&mut self) {
        self.world.restart(Duration::ZERO);
        self.world.inputs.generation_start = None;
        self.world.start_generation(self.timeouts.rollout);
        (self.tracker, self.pods_listed) = (Tracker::new(self.app.kind, &self.world.state.ledger), None);
    }

    pub fn restart(&mut self, downtime: Duration) {
        self.pass_unseen(downtime);
        self.new_tracker();
        self.sync();
    }

    pub fn restart_with(&mut self, target: Target, expected: Vec<Expected>) {
        self.new_tracker();
        self.world.inputs.generation_start = None;
        self.replan(target, expected);
    }

    /// Lets time pass while the watch of the workloads is broken. It stays so until [`Self::sync`].
    pub fn lose_watch(&mut self, time: Duration) {
        self.tracker.watch_broke(self.world.now);
        self.tracker.set_pods("ns", PodAccess::Unanswered, Vec::new(), self.world.now);
        self.pods_listed = None;
        self.pass_unseen(time);
    }

    /// The API server is away for `time`. With `new_term`, the tracker does not outlive that.
    pub fn lose_api_server(&mut self, time: Duration, new_term: bool) {
        let from = self.world.now;
        self.lose_watch(time);
        if new_term {
            self.new_tracker();
        }
        let known = if new_term { 0 } else { self.api_outages.len() };
        self.api_outages.push(from..self.world.now);
        self.tracker.extend_timers(self.api_outages[known..].iter().cloned().collect());
        self.sync();
    }

    pub fn sync(&mut self) {
        self.tracker.sync(&self.plan, self.objects.values().cloned(), self.world.now);
        self.turn();
    }

    /// Lets time pass. Only the app's changes, the polls and the deadlines wake the tracker and the merge.
    pub fn pass(&mut self, time: Duration) {
        let end = after(self.world.now, time);
        loop {
            self.show_app();
            let poll = self
                .pods_listed
                .filter(|_| self.role == Role::List)
                .map(|at| after(at, self.tracker.pod_poll_period()));
            let wake = [self.tracker.deadline(true), poll, self.world.deadline].into_iter().flatten().min();
            if wake.is_some_and(|wake| wake <= self.world.now) {
                self.turn();
                assert!(self.tracker.deadline(true).is_none_or(|next| next > self.world.now), "a busy loop");
            } else if self.world.now < end {
                let tick = (!self.app.pods.is_empty()).then(|| after(self.world.now, MOMENT));
                self.world.now = wake.into_iter().chain(tick).fold(end, Timestamp::min);
            } else {
                return;
            }
        }
    }

    /// Lets time pass until [`Self::row`] is `row`, which must be within `range` seconds.
    #[track_caller]
    pub fn becomes(&mut self, row: &str, range: std::ops::RangeInclusive<u64>) {
        let latest = range.end() + if self.role == Role::List { 2 * POLL.as_secs() } else { 0 };
        self.pass(Duration::ZERO);
        let took = (0..=latest).find(|_| {
            let reached = self.row() == row;
            self.pass(if reached { Duration::ZERO } else { MOMENT });
            reached
        });
        assert!(
            took >= Some(*range.start()),
            "{row} after {took:?} s, not {range:?}; now {}: {:?}",
            self.row(),
            self.world.state.ledger
        );
    }

    fn turn(&mut self) {
        let (now, before) = (self.world.now, self.row());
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
                (self.live_reads, answered) = (self.live_reads + 1, true);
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
            (self.tracker.is_urgent(), self.world.deadline.is_some_and(|at| at <= now));
        self.publish();
        assert!(
            urgent || merge_is_due || self.row() == before,
            "a change from {before} to {} was allowed to wait",
            self.row()
        );
    }

    /// Returns whether it has listed them.
    fn read_pods(&mut self) -> bool {
        let now = self.world.now;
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
        let before = self.world.state.clone();
        self.world.send(&source_name(self.app.kind), self.tracker.report(self.world.now));
        self.world.publish();
        self.tracker.set_published(&self.world.state.ledger);
        self.writes += usize::from(self.world.state != before);
        for type_ in [DEGRADED, AVAILABLE] {
            let is = self.world.condition(type_).is_true();
            if before.condition(type_).is_some_and(costatus_api::OperatorCondition::is_true) != is {
                self.changes.push((format!("{}{type_}", if is { '+' } else { '-' }), self.world.now));
            }
        }
    }

    /// [`Self::changes`] without their times.
    pub fn story(&self) -> String {
        self.changes.iter().map(|(change, _)| &**change).collect::<Vec<_>>().join(" ")
    }

    /// Which of Ready, Reconciling and Stalled the config has.
    pub fn config(&self) -> String {
        let state = &self.world.state;
        let all = summarize(&state.conditions, state.ledger.is_mending()).into_iter();
        all.filter(|condition| condition.status == ConditionStatus::True)
            .map(|condition| condition.type_)
            .collect()
    }

    #[track_caller]
    pub fn says(&self, type_: &str, words: &str) {
        assert!(self.message(type_).contains(words), "{type_} lacks {words:?}: {}", self.message(type_));
    }

    /// The version, then each reason that is not AsExpected, with `Available` for that condition's.
    pub fn row(&self) -> String {
        if self.world.state.conditions.is_empty() {
            return String::new();
        }
        let reasons = [AVAILABLE, PROGRESSING, DEGRADED].map(|type_| self.world.condition(type_).reason);
        let available = if reasons[0] == "AsExpected" { AVAILABLE } else { &reasons[0] };
        let rest = reasons[1..].iter().map(String::as_str).filter(|reason| *reason != "AsExpected");
        [self.world.version().unwrap_or("-"), available].into_iter().chain(rest).collect::<Vec<_>>().join(" ")
    }

    pub fn message(&self, type_: &str) -> String {
        self.world.condition(type_).message
    }
}

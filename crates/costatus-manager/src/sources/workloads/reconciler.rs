//! Feeds one kind's tracker from the watches, carries out the reads that it asks for, and sends its reports.

use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use costatus_api::WorkloadKind;
use costatus_core::time::until;
use costatus_core::workload::{Event, ExpectedWorkloads, Found, LiveRead, Tracker, Workload};
use futures::StreamExt;
use futures::future::BoxFuture;
use futures::stream::FuturesUnordered;
use tokio::time::Instant;

use super::pods::PodWatches;
use super::read::{self, resource};
use crate::reporter::Reporter;
use crate::shared::Shared;
use costatus_kube::{
    ApiError, ApiOutages, Decoded, Health, Lane, Query, Subscription, Wake, Watches, lock, wait_for_wake,
};

const LIVE_READS_AT_ONCE: usize = 4;
/// A report costs time for each finding. Spacing out those that only reword keeps the cost of an update flat.
const QUIET_FOR_EACH_FINDING: Duration = Duration::from_millis(2);
const LONGEST_QUIET: Duration = Duration::from_secs(1);
/// A little longer than the tracker waits before it repeats a live read that failed.
const FAILED_READ_STANDS: Duration = Duration::from_secs(5);
/// Bounds how long a step of the clock goes unnoticed.
const LONGEST_WAIT: Duration = Duration::from_secs(30);

pub(crate) async fn reconcile(
    kind: WorkloadKind,
    shared: Arc<Shared>,
    watches: Watches,
    reporter: Reporter,
) -> Result<(), Infallible> {
    let wake = lock(&shared.inputs).workload_sources.entry(kind).or_default().wake.clone();
    let mut reconciler = Reconciler {
        kind,
        api_outages: costatus_kube::outages_before(&watches).fork(),
        shared,
        watches,
        wake,
        plan: None,
        namespaces: Box::default(),
        pods: PodWatches::default(),
        tracker: None,
        progress: SyncState::Unsynced,
        quiet_until: Instant::now(),
        failed_read: None,
    };
    let (mut latest, mut reads) = (reconciler.shared.latest.subscribe(), Reads::default());
    loop {
        let started = Instant::now();
        let wait = match reconciler.catch_up() {
            Ok(true) => reconciler.report(&reporter, &mut reads, started),
            Ok(false) => {
                reporter.out_of_date();
                None
            }
            Err(error) => {
                match &error {
                    InputError::Request(error) => reporter.api_failed(error),
                    InputError::Undecodable { .. } => reporter.unreadable(&error),
                }
                reporter.record_reconcile(started.elapsed(), false);
                None
            }
        };
        tokio::select! {
            () = wait_for_wake(&reconciler.wake, wait) => {}
            _ = latest.changed(), if reconciler.tracker.is_none() => {}
            Some((read, found)) = reads.workloads.next() => reconciler.live_read_done(&read, found),
            Some((namespace, events)) = reads.events.next() => reconciler.events_read(&namespace, events),
        }
    }
}

/// Why the workloads can't be judged.
#[derive(Debug, thiserror::Error)]
enum InputError {
    #[error(transparent)]
    Request(ApiError),
    #[error("{key} can't be decoded: {why}")]
    Undecodable { key: String, why: Arc<str> },
}

/// A workload, or `None` if it has been deleted, and its key.
type Changed = (Option<Decoded<Workload>>, Box<str>);

type Read<K, V> = BoxFuture<'static, (K, Result<V, ApiError>)>;

/// The requests that are in flight.
#[derive(Default)]
struct Reads {
    workloads: FuturesUnordered<Read<LiveRead, Found>>,
    events: FuturesUnordered<Read<Box<str>, Vec<Event>>>,
}

struct Reconciler {
    kind: WorkloadKind,
    shared: Arc<Shared>,
    watches: Watches,
    wake: Wake,
    plan: Option<Arc<ExpectedWorkloads>>,
    /// Most plans have one, for which a map would take ten times the memory.
    namespaces: Box<[(String, Subscription<Workload>)]>,
    pods: PodWatches,
    tracker: Option<Tracker>,
    progress: SyncState,
    /// Until then, only an urgent report is made.
    quiet_until: Instant,
    failed_read: Option<(ApiError, Instant)>,
    /// Those that the tracker has not been given yet.
    api_outages: ApiOutages,
}

/// How far the tracker has come with the plan and the watches.
#[derive(Clone, Copy, PartialEq, Eq)]
enum SyncState {
    /// It has to start over from whole lists.
    Unsynced,
    /// It has, and its first report waits for the pods that it needs, so that this is one write and not two.
    Synced,
    Reporting,
}

impl Reconciler {
    /// Starts the reads that are due, and sends a report if it is time for one. Returns how long to wait.
    fn report(&mut self, reporter: &Reporter, reads: &mut Reads, started: Instant) -> Option<Duration> {
        let (tracker, now) = (self.tracker.as_mut()?, self.shared.now());
        if !tracker.is_urgent() && started < self.quiet_until {
            return Some(self.quiet_until - started);
        }
        tracker.advance(now);
        self.pods.follow(tracker, &self.watches, &self.wake, now);
        if self.progress == SyncState::Synced && self.pods.is_syncing() {
            return None;
        }
        self.progress = SyncState::Reporting;
        for read in tracker.live_reads(LIVE_READS_AT_ONCE - reads.workloads.len(), now) {
            let (client, share, kind) = (self.watches.client().clone(), self.shared.share.clone(), self.kind);
            reads.workloads.push(Box::pin(async move {
                let found = share.run(Lane::Read, || read::workloads(&client, kind, &read)).await;
                (read, found)
            }));
        }
        for namespace in tracker.warning_reads(now) {
            let (client, share) = (self.watches.client().clone(), self.shared.share.clone());
            reads.events.push(Box::pin(async move {
                let events = share.run(Lane::Read, || read::events(&client, &namespace)).await;
                (namespace, events)
            }));
        }

        self.failed_read.take_if(|(_, at)| reads.workloads.is_empty() && at.elapsed() > FAILED_READ_STANDS);
        let report = tracker.report(now);
        let size = u32::try_from(report.findings.len() + report.memory.len() / 4).unwrap_or(u32::MAX);
        self.quiet_until = started + QUIET_FOR_EACH_FINDING.saturating_mul(size).min(LONGEST_QUIET);
        let no_pods = self.pods.unanswered();
        match (&self.failed_read, &no_pods) {
            (Some((error, _)), _) => reporter.api_failed(error),
            (None, Some(error)) => reporter.send_in_part(report, error),
            (None, None) => reporter.send(report),
        }
        reporter.record_reconcile(started.elapsed(), self.failed_read.is_none() && no_pods.is_none());
        let deadline = tracker.deadline(reads.workloads.len() < LIVE_READS_AT_ONCE);
        let next = deadline.map(|deadline| until(now, deadline).min(LONGEST_WAIT));
        next.into_iter().chain(self.failed_read.as_ref().map(|_| Duration::from_secs(1))).min()
    }

    /// Brings the tracker up to date. Returns false while the plan, the ledger or a whole list is missing.
    fn catch_up(&mut self) -> Result<bool, InputError> {
        let Some(plan) = self.follow_plan() else { return Ok(false) };
        let changed = match self.poll_watches() {
            Ok(changed) => changed,
            Err(health) => return self.on_not_synced(health).map(|()| false),
        };
        self.api_outages.note(false, self.shared.now());
        let Some(state) = self.shared.latest.borrow().clone() else { return Ok(false) };
        let tracker = self.tracker.get_or_insert_with(|| Tracker::new(self.kind, &state.ledger));
        tracker.set_published(&state.ledger);
        tracker.extend_timers(self.api_outages.take());

        let now = self.shared.now();
        let undecodable = |key: &str, why: Arc<str>| InputError::Undecodable { key: key.to_owned(), why };
        // A pod changes before its workload's counts do.
        self.pods.deliver(tracker, now);
        // An object that can't be decoded makes it start over, until that has changed.
        let progress = std::mem::replace(&mut self.progress, SyncState::Unsynced);
        if progress == SyncState::Unsynced {
            let mut workloads = Vec::new();
            for (key, object) in self.namespaces.iter().flat_map(|(_, watch)| watch.objects()) {
                match object {
                    Ok(workload) => workloads.push(workload),
                    Err(why) if plan.expected.iter().any(|expected| expected.may_be(&key)) => {
                        return Err(undecodable(&key, why));
                    }
                    Err(_) => {}
                }
            }
            tracker.sync(&plan, workloads, now);
            self.progress = SyncState::Synced;
        } else {
            for (object, key) in changed {
                if tracker.may_expect(&key) {
                    tracker.observe(&key, object.transpose().map_err(|why| undecodable(&key, why))?, now);
                }
            }
            self.progress = progress;
        }
        Ok(true)
    }

    /// The workloads that have changed. The error is the health of the watch that says most of why it is not synced.
    fn poll_watches(&mut self) -> Result<Vec<Changed>, Health> {
        let (mut changed, mut not_synced) = (Vec::new(), Vec::new());
        for (_, watch) in &mut self.namespaces {
            let changes = watch.poll();
            if changes.relisted || changes.health != Health::Live {
                self.progress = SyncState::Unsynced;
            }
            match changes.health {
                Health::Live => changed.extend(changes.keys.into_iter().map(|key| (watch.get(&key), key))),
                health => not_synced.push(health),
            }
        }
        // A refusal says more than a lost connection, and must not hide behind one.
        let rank = |health: &Health| match health {
            Health::Failed(error) if !error.failure.is_unanswered() => 0,
            Health::Failed(_) => 1,
            _ => 2,
        };
        not_synced.into_iter().min_by_key(rank).map_or(Ok(changed), Err)
    }

    fn on_not_synced(&mut self, health: Health) -> Result<(), InputError> {
        let now = self.shared.now();
        if let Some(tracker) = &mut self.tracker {
            tracker.watch_broke(now);
            self.pods.suspend(tracker, now);
        }
        let Health::Failed(error) = health else { return Ok(()) };
        // If the actor gets answers, so do the workloads' controllers.
        let unreachable = lock(&self.shared.inputs).merge.contact_since.is_none();
        self.api_outages.note(unreachable, now);
        Err(InputError::Request(error))
    }

    fn follow_plan(&mut self) -> Option<Arc<ExpectedWorkloads>> {
        let (plan, must_start_over) = {
            let mut inputs = lock(&self.shared.inputs);
            let source = inputs.workload_sources.get_mut(&self.kind)?;
            (source.plan.clone()?, std::mem::take(&mut source.must_start_over))
        };
        if must_start_over {
            (self.tracker, self.pods, self.progress) = (None, PodWatches::default(), SyncState::Unsynced);
        }
        if self.plan.as_ref().is_none_or(|known| !Arc::ptr_eq(known, &plan)) {
            let wanted: BTreeSet<&String> =
                plan.expected.iter().map(|expected| &expected.namespace).collect();
            let before = std::mem::take(&mut self.namespaces).into_iter();
            let mut kept: BTreeMap<_, _> =
                before.filter(|(namespace, _)| wanted.contains(namespace)).collect();
            let subscribe = |namespace: &String| {
                kept.remove_entry(namespace).unwrap_or_else(|| {
                    let query = Query::within(resource(self.kind), namespace);
                    (namespace.clone(), Subscription::new(&self.watches, query, &self.wake))
                })
            };
            self.namespaces = wanted.into_iter().map(subscribe).collect();
            (self.plan, self.progress) = (Some(plan.clone()), SyncState::Unsynced);
        }
        Some(plan)
    }

    fn live_read_done(&mut self, read: &LiveRead, found: Result<Found, ApiError>) {
        self.failed_read = found.as_ref().err().map(|error| (error.clone(), Instant::now()));
        // The watch may show a change that the read has seen too.
        let _ = self.catch_up();
        if let Some(tracker) = &mut self.tracker {
            tracker.live_read_done(read, &found.unwrap_or(Found::Unknown), self.shared.now());
        }
        // The next live reads are started with a report.
        self.quiet_until = Instant::now();
    }

    fn events_read(&mut self, namespace: &str, events: Result<Vec<Event>, ApiError>) {
        // Events only add to a message, so one read that got no answer is not reported.
        let unanswered = events.as_ref().is_err_and(|error| error.failure.is_unanswered());
        if let Some(tracker) = self.tracker.as_mut().filter(|_| !unanswered) {
            tracker.set_warnings(namespace, events.map_err(|error| error.message), self.shared.now());
        }
    }
}

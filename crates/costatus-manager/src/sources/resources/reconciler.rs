//! Feeds the tracker from the watches, carries out the live reads that it asks for, and sends its reports.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use costatus_core::health::GroupKind;
use costatus_core::resource::{Found, LiveRead, Obstacle, Tracker, is_cluster_operator};
use costatus_core::status::{SourceReport, SourceState};
use costatus_core::time::{after, until};
use costatus_core::workload::source_name;
use costatus_kube::{ApiOutages, Lane, Wake, Watches, lock, wait_for_wake};
use futures::future::BoxFuture;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use jiff::Timestamp;
use tokio::time::Instant;

use super::kind::{ApiServer, KindWatch};
use super::read::live_read;
use super::related::{ConfigWatch, RelatedWatches};
use crate::reporter::Reporter;
use crate::shared::{Inputs, Shared};

/// The first report waits this long for every kind's list, so that a start is one write and not one for each kind.
const FIRST_LISTS_WITHIN: Duration = Duration::from_secs(1);
/// A report costs time for each finding. Spacing them out keeps the cost of an update flat.
const QUIET_FOR_EACH_FINDING: Duration = Duration::from_micros(100);
const LONGEST_QUIET: Duration = Duration::from_secs(1);
/// Bounds how long a step of the clock goes unnoticed.
const LONGEST_WAIT: Duration = Duration::from_secs(30);

pub(crate) async fn reconcile(
    shared: Arc<Shared>,
    watches: Watches,
    reporter: Reporter,
) -> Result<(), Infallible> {
    let wake = lock(&shared.inputs).resource_source.get_or_insert_default().wake.clone();
    let (mut latest, mut running) = (shared.latest.subscribe(), None::<Box<Reconciler>>);
    loop {
        let must_start_over = (lock(&shared.inputs).resource_source.as_mut())
            .is_some_and(|source| std::mem::take(&mut source.must_start_over));
        let state = latest.borrow_and_update().clone();
        if let Some(state) = state.filter(|_| must_start_over || running.is_none()) {
            let tracker = Tracker::new(&state.ledger, shared.cluster_operator().map(|(name, _)| name));
            running = Some(Box::new(Reconciler::new(tracker, &shared, &watches, &wake)));
        }
        let Some(reconciler) = &mut running else {
            drop(latest.changed().await);
            continue;
        };
        let wait = reconciler.turn(&reporter);
        tokio::select! {
            () = wait_for_wake(&wake, wait) => {}
            // The start or the end of a rollout is published, and moves the timers.
            _ = latest.changed(), if !reconciler.kinds.is_empty() => {}
            Some((read, found)) = reconciler.reads.next() => {
                // The watch may show a change that the read has seen too.
                reconciler.catch_up(shared.now());
                reconciler.tracker.live_read_done(&read, &found, shared.now());
            }
        }
    }
}

struct Reconciler {
    shared: Arc<Shared>,
    watches: Watches,
    wake: Wake,
    tracker: Tracker,
    /// The revision of the plan that the tracker has.
    revision: Option<u64>,
    kinds: BTreeMap<GroupKind, KindWatch>,
    related: RelatedWatches,
    configs: Option<ConfigWatch>,
    reads: FuturesUnordered<BoxFuture<'static, (LiveRead, Found)>>,
    /// Those that the tracker has not been given yet.
    api_outages: ApiOutages,
    /// Until when the first report waits for lists. `None` before the first plan, and in the past after that report.
    first_report_due: Option<Instant>,
    quiet_until: Instant,
    /// When the workloads' rollouts will be hung, which nothing need publish.
    rolling_until: Option<Timestamp>,
}

impl Reconciler {
    fn new(tracker: Tracker, shared: &Arc<Shared>, watches: &Watches, wake: &Wake) -> Self {
        Self {
            shared: shared.clone(),
            watches: watches.clone(),
            wake: wake.clone(),
            tracker,
            revision: None,
            kinds: BTreeMap::new(),
            related: RelatedWatches::default(),
            configs: None,
            reads: FuturesUnordered::new(),
            api_outages: costatus_kube::outages_before(watches).fork(),
            first_report_due: None,
            quiet_until: Instant::now(),
            rolling_until: None,
        }
    }

    /// Takes in what has changed, starts the reads that are due, and reports. Returns how long to wait.
    fn turn(&mut self, reporter: &Reporter) -> Option<Duration> {
        let (started, now) = (Instant::now(), self.shared.now());
        self.follow_plan()?;
        let obstacles = self.catch_up(now);
        let first_report_due = self.first_report_due.get_or_insert(started + FIRST_LISTS_WITHIN);
        if !obstacles.contains(&Obstacle::Listing) {
            *first_report_due = started.min(*first_report_due);
        }
        let not_before = self.quiet_until.max(*first_report_due);
        if started < not_before {
            return Some(not_before - started);
        }
        for read in self.tracker.advance(now) {
            self.start_read(read);
        }
        if let Some(report) = self.tracker.report(now) {
            let size = u32::try_from(report.findings.len()).unwrap_or(u32::MAX);
            self.quiet_until = started + QUIET_FOR_EACH_FINDING.saturating_mul(size).min(LONGEST_QUIET);
            self.send(report, reporter);
            reporter.record_reconcile(started.elapsed(), obstacles.iter().all(|it| *it == Obstacle::Listing));
        }
        let deadline = self.tracker.deadline(now).into_iter().chain(self.rolling_until).min();
        deadline.map(|deadline| until(now, deadline).min(LONGEST_WAIT))
    }

    /// Gives the tracker a new plan, if there is one. Returns `None` until there has been one.
    fn follow_plan(&mut self) -> Option<()> {
        let ((revision, plan), timeouts) = {
            let inputs = lock(&self.shared.inputs);
            (inputs.resource_source.as_ref()?.plan.clone()?, inputs.timeouts)
        };
        if self.revision.replace(revision) != Some(revision) {
            let mut before = std::mem::take(&mut self.kinds);
            for plan in self.tracker.set_plan(revision, &plan, timeouts) {
                let watch = match before.remove(&plan.kind) {
                    Some(watch) => watch.with_plan(plan),
                    None => KindWatch::new(plan),
                };
                self.kinds.insert(watch.plan.kind.clone(), watch);
            }
            self.configs.take_if(|_| !self.kinds.keys().any(is_cluster_operator));
            // A new goal is answered at once.
            self.quiet_until = Instant::now();
        }
        Some(())
    }

    /// Brings the tracker up to date with the watches. Returns what keeps kinds from being seen.
    fn catch_up(&mut self, now: Timestamp) -> Vec<Obstacle> {
        let Self { shared, watches, wake, tracker, .. } = self;
        let (rolling_until, server) = {
            let inputs = lock(&shared.inputs);
            (
                rolling_until(&inputs),
                inputs.merge.contact_since.map_or(ApiServer::IsDown, |_| ApiServer::Answers),
            )
        };
        tracker.set_rolling(rolling_until.map(|end| now < end), now);
        self.rolling_until = rolling_until.filter(|end| now < *end && !self.kinds.is_empty());
        let mut obstacles = Vec::new();
        for (kind, watch) in &mut self.kinds {
            watch.follow(watches, &shared.share, wake);
            let own_name = is_cluster_operator(kind).then(|| shared.cluster_operator()).flatten();
            let configs = own_name.and_then(|(name, _)| {
                self.configs
                    .get_or_insert_with(|| ConfigWatch::new(watches, wake))
                    .deliver(&name, watch, tracker, server)
            });
            obstacles.extend(watch.deliver(tracker, configs, server, now));
        }
        self.related.follow(tracker, watches, wake, server, now);
        // If the actor gets answers, so do the objects' controllers.
        self.api_outages.note(server == ApiServer::IsDown && !obstacles.is_empty(), now);
        tracker.extend_timers(self.api_outages.take(), now);
        obstacles
    }

    fn start_read(&mut self, read: LiveRead) {
        let Some(watch) = self.kinds.get(&read.kind) else { return };
        let (client, plan, served) =
            (self.watches.client().clone(), watch.plan.clone(), watch.served().cloned());
        let share = self.shared.share.clone();
        self.reads.push(
            async move {
                let found = share.run(Lane::Read, || live_read(&client, &plan, served.as_ref(), &read)).await;
                (read, found)
            }
            .boxed(),
        );
    }

    /// Adds the findings of another program of the same name, under the lock that covers their changes.
    fn send(&self, mut report: SourceReport, reporter: &Reporter) {
        self.shared.update(|Inputs { merge, resource_source, .. }, now| {
            report.findings.extend(resource_source.iter().flat_map(|source| source.external.iter().cloned()));
            merge.sources.get_mut(&reporter.source).is_some_and(|source| source.report(report, now))
        });
    }
}

/// Until when the workloads count as rolling out: a rollout that has made no progress for `rollout` is hung, and nothing
/// waits for it. `None` until their sources have reported.
fn rolling_until(inputs: &Inputs) -> Option<Timestamp> {
    let sources =
        || inputs.workload_sources.keys().filter_map(|kind| inputs.merge.sources.get(&source_name(*kind)));
    let last_progress = sources().filter_map(SourceState::last_rollout_progress).max();
    let end = last_progress.map_or(Timestamp::MIN, |progress| after(progress, inputs.timeouts.rollout));
    sources().all(SourceState::has_reported).then_some(end)
}

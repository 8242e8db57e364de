//! Feeds one kind's tracker from the watches, and carries out its looks.

use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use costatus_api::WorkloadKind;
use costatus_core::time::until;
use costatus_core::workload::{Look, Plan, Sight, Tracker, Workload};
use futures::StreamExt;
use futures::stream::FuturesUnordered;
use tokio::time::Instant;

use super::look::{look, resource};
use crate::absence::Absences;
use crate::api::{ApiError, Failure};
use crate::board::{Board, lock};
use crate::reporter::Reporter;
use crate::retry::rest;
use crate::watch::{Decode, Health, Query, Subscription, Wake, Watches};

const LOOKS_AT_ONCE: usize = 4;
/// A report costs time for each finding. Spacing out those that only reword keeps the cost of an update flat.
const QUIET_FOR_EACH_FINDING: Duration = Duration::from_millis(2);
const LONGEST_QUIET: Duration = Duration::from_secs(1);
/// A little longer than the tracker waits before it repeats a look that failed.
const FAILED_LOOK_STANDS: Duration = Duration::from_secs(5);
/// Bounds how long a step of the clock goes unnoticed.
const LONGEST_REST: Duration = Duration::from_secs(30);

impl Decode for Workload {
    fn decode(kind: &str, json: &str) -> Result<Self, String> {
        let kind = WorkloadKind::named(kind).ok_or_else(|| format!("{kind} is not a workload"))?;
        Self::decode(kind, json).map_err(|error| error.to_string())
    }
}

pub(crate) async fn reconcile(
    kind: WorkloadKind,
    board: Arc<Board>,
    watches: Watches,
    reporter: Reporter,
) -> Result<(), Infallible> {
    let wake = lock(&board.desk).plans.entry(kind).or_default().1.clone();
    let mut source = Source {
        kind,
        absences: watches.absences().fork(),
        board,
        watches,
        wake,
        plan: None,
        feeds: BTreeMap::new(),
        tracker: None,
        synced: false,
        prompt: false,
    };
    let mut snapshots = source.board.snapshots();
    let mut looks = FuturesUnordered::new();
    let mut failed_look: Option<(ApiError, Instant)> = None;
    let mut quiet_until = Instant::now();
    loop {
        let started = Instant::now();
        let mut wait = None;
        match source.catch_up().map(|caught_up| source.tracker.as_mut().filter(|_| caught_up)) {
            Ok(None) => {}
            Ok(Some(_)) if !source.prompt && started < quiet_until => wait = Some(quiet_until - started),
            Ok(Some(tracker)) => {
                let now = source.board.now();
                let due = tracker.looks(LOOKS_AT_ONCE - looks.len(), now);
                looks.extend(due.into_iter().map(|what| look(source.watches.client().clone(), kind, what)));
                failed_look.take_if(|(_, at)| looks.is_empty() && at.elapsed() > FAILED_LOOK_STANDS);
                let report = tracker.report(now);
                let size = u32::try_from(report.findings.len()).unwrap_or(u32::MAX);
                (quiet_until, source.prompt) =
                    (started + QUIET_FOR_EACH_FINDING.saturating_mul(size).min(LONGEST_QUIET), false);
                match &failed_look {
                    Some((error, _)) => reporter.failed(error),
                    None => reporter.send(report),
                }
                let deadline = tracker.deadline().filter(|_| looks.len() < LOOKS_AT_ONCE);
                let next_look = deadline.map(|deadline| until(now, deadline).min(LONGEST_REST));
                wait =
                    next_look.into_iter().chain(failed_look.as_ref().map(|_| Duration::from_secs(1))).min();
                reporter.reconciled(started, failed_look.is_none());
            }
            Err(error) => {
                reporter.failed(&error);
                reporter.reconciled(started, false);
            }
        }
        tokio::select! {
            () = rest(&source.wake, wait) => {}
            _ = snapshots.changed(), if source.tracker.is_none() => {}
            Some((what, sight)) = looks.next() => {
                failed_look = sight.as_ref().err().map(|error: &ApiError| (error.clone(), Instant::now()));
                source.looked(&what, sight.unwrap_or(Sight::Nothing));
            }
        }
    }
}

struct Source {
    kind: WorkloadKind,
    board: Arc<Board>,
    watches: Watches,
    wake: Wake,
    plan: Option<Arc<Plan>>,
    feeds: BTreeMap<String, Subscription<Workload>>,
    tracker: Option<Tracker>,
    /// Whether the tracker has seen the plan and everything in the feeds.
    synced: bool,
    /// Whether the next report may change a status, a reason or the version.
    prompt: bool,
    /// Those that the tracker has yet to hear of.
    absences: Absences,
}

impl Source {
    /// Brings the tracker up to date. Returns false while the plan, the ledger or a whole list is missing.
    fn catch_up(&mut self) -> Result<bool, ApiError> {
        let Some(plan) = self.follow_plan() else { return Ok(false) };
        let mut changed = Vec::new();
        let mut blind = None;
        for feed in self.feeds.values_mut() {
            let changes = feed.poll();
            self.synced &= !changes.relisted && changes.health == Health::Live;
            match changes.health {
                Health::Live => changed.extend(changes.keys.into_iter().map(|key| (feed.get(&key), key))),
                Health::Syncing => _ = blind.get_or_insert(None),
                // A refusal says more than a lost connection, and must not hide behind one.
                Health::Failed(error) => {
                    blind.take_if(|other: &mut Option<ApiError>| {
                        other.as_ref().is_none_or(|other| other.failure == Failure::Unreachable)
                    });
                    blind.get_or_insert(Some(error));
                }
            }
        }
        match blind {
            Some(Some(error)) => {
                // If the writer gets answers, so do the workloads' controllers.
                let away = lock(&self.board.desk).inputs.contact_since.is_none();
                self.absences.note(away, self.board.now());
                return Err(error);
            }
            Some(None) => return Ok(false),
            None => self.absences.note(false, self.board.now()),
        }
        let Some(state) = self.board.snapshot.borrow().state.clone() else { return Ok(false) };
        let tracker = self.tracker.get_or_insert_with(|| Tracker::new(self.kind, &state.ledger));
        tracker.set_installed(state.ledger.installed);

        let now = self.board.now();
        let undecodable = |key: &str, why: &str| ApiError {
            failure: Failure::Refused,
            message: format!("{key} can't be decoded: {why}"),
        };
        if std::mem::take(&mut self.synced) {
            for (object, key) in changed {
                if tracker.may_expect(&key) {
                    self.prompt |= tracker.observe(
                        &key,
                        object.transpose().map_err(|why| undecodable(&key, &why))?,
                        now,
                    );
                }
            }
        } else {
            let mut workloads = Vec::new();
            for (key, object) in self.feeds.values().flat_map(Subscription::objects) {
                match object {
                    Ok(workload) => workloads.push(workload),
                    Err(why) if plan.expected.iter().any(|expected| expected.may_be(&key)) => {
                        return Err(undecodable(&key, &why));
                    }
                    Err(_) => {}
                }
            }
            tracker.sync(&plan, workloads, now);
            self.prompt = true;
        }
        for absence in self.absences.take() {
            tracker.allow_for(&absence);
        }
        self.synced = true;
        Ok(true)
    }

    fn follow_plan(&mut self) -> Option<Arc<Plan>> {
        let plan = lock(&self.board.desk).plans.get(&self.kind)?.0.clone()?;
        if self.plan.as_ref().is_none_or(|known| !Arc::ptr_eq(known, &plan)) {
            let namespaces: BTreeSet<&String> =
                plan.expected.iter().map(|expected| &expected.namespace).collect();
            self.feeds.retain(|namespace, _| namespaces.contains(namespace));
            for namespace in namespaces {
                let subscribe =
                    || self.watches.subscribe(Query::within(resource(self.kind), namespace), &self.wake);
                self.feeds.entry(namespace.clone()).or_insert_with(subscribe);
            }
            (self.plan, self.synced) = (Some(plan.clone()), false);
        }
        Some(plan)
    }

    fn looked(&mut self, look: &Look, sight: Sight) {
        // The watch may have news that the look has seen too.
        let _ = self.catch_up();
        if let Some(tracker) = &mut self.tracker {
            tracker.looked(look, sight, self.board.now());
            self.prompt = true;
        }
    }
}

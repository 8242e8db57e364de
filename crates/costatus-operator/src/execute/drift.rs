//! Watches the applied objects for edits, and knows when that is not possible.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use costatus_core::plan::{Apply, ApplyFailure, Cause, ExpectedMetadata, LiveMetadata, MANAGED_LABEL};
use costatus_kube::{ApiError, Failure, Health, Query, Subscription, Wake, Watches, wait_for_wake};
use tokio::time::Instant;

/// After this long without a list, the objects are read one by one.
const SYNC_WITHIN: Duration = Duration::from_secs(10);

/// The watches of one config's objects: one for each kind and namespace.
pub(crate) struct DriftWatch {
    watches: Watches,
    wake: Wake,
    kinds: HashMap<Query, WatchedKind>,
    /// The source has said that a watch gets no answer. That stands until the next report, so one is needed as soon
    /// as every watch is answered again.
    owes_report: bool,
}

struct WatchedKind {
    subscription: Subscription<LiveMetadata>,
    /// By `namespace/name`, or `name`.
    expected: BTreeMap<String, ExpectedMetadata>,
    /// The keys to compare at the next poll, whether or not the watch has an event for them.
    to_check: Vec<String>,
    /// The refusal that has been reported. It stands until the watch is live, whatever other errors come between.
    refusal: Option<ApiError>,
}

/// Why edits to some objects would go unnoticed, though no request was refused.
pub(crate) enum NotSynced {
    Unanswered(ApiError),
    /// A watch is listing, is late, or waits for a connection.
    Listing,
}

/// A watch's health, with the two kinds of failure that the status tells apart.
enum WatchState {
    Listing,
    Live,
    Unanswered(ApiError),
    Refused(ApiError),
}

impl From<Health> for WatchState {
    fn from(health: Health) -> Self {
        match health {
            Health::Syncing => Self::Listing,
            Health::Live => Self::Live,
            Health::Failed(error) if error.failure.is_unanswered() => Self::Unanswered(error),
            Health::Failed(error) => Self::Refused(error),
        }
    }
}

impl WatchedKind {
    fn state(&self) -> WatchState {
        self.subscription.health().into()
    }

    /// An API server that sheds load is not helped by a read of each object.
    fn is_worth_waiting_for(&self) -> bool {
        match self.state() {
            WatchState::Listing => true,
            WatchState::Unanswered(error) => error.failure == Failure::Throttled,
            WatchState::Live | WatchState::Refused(_) => false,
        }
    }

    /// Whether an object has been edited or deleted, or the watch has been refused or is no longer refused.
    fn poll_changed(&mut self) -> bool {
        let (changes, to_check) = (self.subscription.poll(), std::mem::take(&mut self.to_check));
        match changes.health.into() {
            WatchState::Live if self.refusal.is_some() => true,
            WatchState::Live if changes.relisted => self.expected.keys().any(|key| self.has_drifted(key)),
            WatchState::Live => changes
                .keys
                .iter()
                .map(|key| &**key)
                .chain(to_check.iter().map(String::as_str))
                .any(|key| self.has_drifted(key)),
            WatchState::Refused(_) => self.refusal.is_none(),
            WatchState::Listing | WatchState::Unanswered(_) => false,
        }
    }

    fn has_drifted(&self, key: &str) -> bool {
        let Some(expected) = self.expected.get(key) else { return false };
        !matches!(self.subscription.get(key), Some(Ok(live)) if expected.matches(&live))
    }
}

impl DriftWatch {
    pub fn new(watches: Watches, wake: Wake) -> Self {
        Self { watches, wake, kinds: HashMap::new(), owes_report: false }
    }

    /// Whether anything has happened since the last call that needs a reconcile.
    pub fn poll_changed(&mut self) -> bool {
        let mut changed = false;
        for kind in self.kinds.values_mut() {
            changed |= kind.poll_changed();
        }
        let is_answered =
            |kind: &WatchedKind| matches!(kind.state(), WatchState::Live | WatchState::Refused(_));
        changed || (self.owes_report && self.kinds.values().all(is_answered))
    }

    /// Why a report can't speak for every object. The caller must report it.
    pub fn not_synced(&mut self) -> Option<NotSynced> {
        let is_listing = self.kinds.values().any(|kind| matches!(kind.state(), WatchState::Listing));
        self.owes_report |= is_listing;
        self.unanswered().map(NotSynced::Unanswered).or(is_listing.then_some(NotSynced::Listing))
    }

    /// The error of a watch that gets no answer. The caller must report it.
    pub fn unanswered(&mut self) -> Option<ApiError> {
        let error = self.kinds.values().find_map(|kind| match kind.state() {
            WatchState::Unanswered(error) => Some(error),
            _ => None,
        });
        self.owes_report |= error.is_some();
        error
    }

    /// The watches that the API server refuses. The caller must report them.
    pub fn refusals(&mut self) -> Vec<ApplyFailure> {
        let mut failures = Vec::new();
        for (query, kind) in &mut self.kinds {
            match kind.state() {
                WatchState::Live => kind.refusal = None,
                WatchState::Refused(error) => kind.refusal = Some(error),
                WatchState::Listing | WatchState::Unanswered(_) => {}
            }
            if let Some(error) = &kind.refusal {
                failures.push(ApplyFailure::about(describe(query), Cause::Request(error.message.clone())));
            }
        }
        failures
    }

    /// Stops every watch.
    pub fn stop(&mut self) {
        self.reset_to(&[]);
    }

    /// Stops the watches that `applies` do not need, and forgets what was expected of any object.
    pub(super) fn reset_to(&mut self, applies: &[Apply]) {
        let needed: HashSet<_> = applies.iter().map(query).collect();
        self.kinds.retain(|query, _| needed.contains(query));
        self.kinds.values_mut().for_each(|kind| kind.expected.clear());
        self.owes_report = false;
    }

    /// Starts the watches that `applies` need, and waits for their lists. One list for each kind is cheaper than
    /// one read for each object.
    pub(super) async fn watch(&mut self, applies: impl Iterator<Item = &Apply>) {
        for apply in applies {
            self.kinds.entry(query(apply)).or_insert_with_key(|query| WatchedKind {
                subscription: Subscription::new(&self.watches, query.clone(), &self.wake),
                expected: BTreeMap::new(),
                to_check: Vec::new(),
                refusal: None,
            });
        }
        let end = Instant::now() + SYNC_WITHIN;
        while self.kinds.values().any(WatchedKind::is_worth_waiting_for) && Instant::now() < end {
            wait_for_wake(&self.wake, Some(end - Instant::now())).await;
        }
        // The wake-ups that were used up here may have been meant for the reconciler's loop.
        self.wake.notify_one();
    }

    /// The object's metadata, if a live watch has it.
    pub(super) fn cached(&self, apply: &Apply) -> Option<Arc<LiveMetadata>> {
        let kind = self.kinds.get(&query(apply))?;
        kind.subscription.get(&apply.id.key()).filter(|_| matches!(kind.state(), WatchState::Live))?.ok()
    }

    /// From now on, the object has drifted if its metadata shows anything else.
    pub(super) fn expect(&mut self, apply: &Apply, expected: ExpectedMetadata) {
        if let Some(kind) = self.kinds.get_mut(&query(apply)) {
            kind.expected.insert(apply.id.key(), expected);
        }
    }

    /// Has the next poll compare the object with what is expected of it.
    pub(super) fn check_again(&mut self, apply: &Apply) {
        if let Some(kind) = self.kinds.get_mut(&query(apply)) {
            kind.to_check.push(apply.id.key());
        }
    }
}

fn query(apply: &Apply) -> Query {
    Query {
        namespace: apply.id.namespace.clone(),
        labels: Some(MANAGED_LABEL.into()),
        ..Query::all(apply.resource.clone())
    }
}

/// Such as `watch of ConfigMap in kube-system`.
fn describe(query: &Query) -> String {
    let place = query.namespace.as_ref().map(|namespace| format!(" in {namespace}")).unwrap_or_default();
    format!("watch of {}{place}", query.resource.kind)
}

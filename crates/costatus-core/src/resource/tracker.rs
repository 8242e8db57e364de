//! All the expected resources of one component. It does no I/O: the reconciler hands it what the watches show, asks
//! which reads are due, and sends its reports.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use jiff::Timestamp;

use super::expected::{ExpectedResources, KindPlan, Served};
use super::kind::KindTracker;
use super::live_read::{Found, LiveRead};
use super::object::{Listing, Seen};
use super::observation::Obstacle;
use super::restart::Stored;
use super::tracked::StepInputs;
use super::trouble::Rollouts;
use crate::health::{GroupKind, Lookup, Related, RelatedObjects};
use crate::status::{Ledger, SourceReport};
use crate::timer::{Context, keep_api_outages};
use crate::{Finding, Impact, Reason, Timeouts, text};

/// The name of the source.
pub const SOURCE: &str = "Resources";
/// How many objects the note about those that are not judged names.
const MOST_NAMED: usize = 10;

/// Turns the changing resources into the source's report.
#[derive(Debug)]
pub struct Tracker {
    revision: Option<u64>,
    kinds: BTreeMap<GroupKind, KindTracker>,
    shared: Shared,
    /// The last that was known of the rollouts, which outlasts a time in which their sources are silent.
    known_rollouts: Rollouts,
    advanced_to: Timestamp,
    has_changed: bool,
}

/// The inputs that the steps of all objects share.
#[derive(Debug)]
pub(super) struct Shared {
    timeouts: Timeouts,
    api_outages: Vec<Range<Timestamp>>,
    pub rollouts: Rollouts,
    pub related: RelatedObjects,
    /// Why the lookups that `related` lacks have no answer.
    pub obstacles: BTreeMap<Lookup, Obstacle>,
    /// The component's own ClusterOperator, and those of the configs that judge it in turn.
    own_name: Option<String>,
    circle: BTreeSet<String>,
    /// What the ledger held at the start, until every kind has been listed.
    pub stored: Option<Stored>,
}

impl Shared {
    pub fn inputs<'a>(&'a self, plan: &'a KindPlan, served: Served, now: Timestamp) -> StepInputs<'a> {
        let cx = Context { now, timeouts: &self.timeouts, api_outages: &self.api_outages, releasing: false };
        StepInputs { kind: &plan.kind, rules: &plan.rules, served, shared: self, cx }
    }

    /// Why the ClusterOperator `name` must not be judged. A failure would come back to us, and never end.
    pub fn why_not_judged(&self, name: &str) -> Option<&'static str> {
        if self.own_name.as_deref() == Some(name) {
            return Some("it is this component's own");
        }
        self.circle.contains(name).then_some("its config depends on this one, so the two are in a circle")
    }
}

impl Tracker {
    /// A tracker that goes on from `ledger`. `own_name` is that of the component's ClusterOperator.
    pub fn new(ledger: &Ledger, own_name: Option<String>) -> Self {
        let shared = Shared {
            timeouts: Timeouts::default(),
            api_outages: Vec::new(),
            rollouts: Rollouts::Unknown,
            related: RelatedObjects::default(),
            obstacles: BTreeMap::new(),
            own_name,
            circle: BTreeSet::new(),
            stored: Some(Stored::of(ledger)),
        };
        let (kinds, known_rollouts) = (BTreeMap::new(), Stored::rollouts(ledger));
        Self { revision: None, kinds, shared, known_rollouts, advanced_to: Timestamp::MIN, has_changed: true }
    }

    /// Takes in a new goal, and returns the kinds to watch. Before the next report, give each of them a
    /// [sync](Self::sync) or an [obstacle](Self::lose_sight).
    pub fn set_plan(
        &mut self,
        revision: u64,
        plan: &ExpectedResources,
        timeouts: Timeouts,
    ) -> Vec<Arc<KindPlan>> {
        (self.revision, self.shared.timeouts, self.has_changed) = (Some(revision), timeouts, true);
        let mut by_kind = BTreeMap::<_, Vec<_>>::new();
        for expected in &plan.expected {
            by_kind.entry(&expected.kind).or_default().push(expected.clone());
        }
        self.kinds.retain(|kind, _| by_kind.contains_key(kind));
        let take_in = |(kind, expected): (&GroupKind, _)| {
            let plan = Arc::new(KindPlan { kind: kind.clone(), rules: plan.health.for_kind(kind), expected });
            let start = || KindTracker::new(plan.clone(), &self.shared);
            self.kinds.entry(kind.clone()).or_insert_with(start).plan = plan.clone();
            plan
        };
        by_kind.into_iter().map(take_in).collect()
    }

    /// Starts one kind over from everything that its watches show.
    pub fn sync(&mut self, kind: &GroupKind, listing: Listing, now: Timestamp) {
        if let Some(kind) = self.kinds.get_mut(kind) {
            kind.sync(listing, &self.shared, now);
        }
    }

    /// Records a change to the object `namespace/name`, or `name`.
    pub fn observe(&mut self, kind: &GroupKind, key: &str, seen: &Seen, now: Timestamp) {
        if let Some(kind) = self.kinds.get_mut(kind) {
            kind.observe(key, seen, &self.shared, now);
        }
    }

    /// Records why a kind's objects in `namespace`, or in all, can't be seen, until a [`Self::sync`] has them.
    pub fn lose_sight(
        &mut self,
        kind: &GroupKind,
        namespace: Option<&str>,
        obstacle: &Obstacle,
        now: Timestamp,
    ) {
        if let Some(kind) = self.kinds.get_mut(kind) {
            kind.lose_sight(namespace, obstacle, &self.shared, now);
        }
    }

    /// The other objects that verdicts depend on at present.
    pub fn lookups(&self) -> BTreeSet<Lookup> {
        self.kinds.values().flat_map(KindTracker::lookups).cloned().collect()
    }

    /// Records the answer to one of the [lookups](Self::lookups). One that is no longer watched is `Listing` again.
    pub fn set_related(
        &mut self,
        lookup: &Lookup,
        found: Result<Vec<Arc<Related>>, Obstacle>,
        now: Timestamp,
    ) {
        self.shared.related.remove(lookup);
        self.shared.obstacles.remove(lookup);
        match found {
            Ok(objects) => self.shared.related.set(lookup.clone(), objects),
            Err(Obstacle::Listing) => {}
            Err(obstacle) => drop(self.shared.obstacles.insert(lookup.clone(), obstacle)),
        }
        self.kinds.values_mut().for_each(|kind| kind.step_dependents(lookup, &self.shared, now));
    }

    /// Records [the configs that are in a circle with this one](super::in_a_circle_with). Returns whether that is news,
    /// so that the ClusterOperators need a [sync](Self::sync).
    pub fn set_circle(&mut self, circle: BTreeSet<String>) -> bool {
        std::mem::replace(&mut self.shared.circle, circle) != self.shared.circle
    }

    /// Records whether any workload of the component is rolling out. `None` until their sources have reported.
    pub fn set_rolling(&mut self, is_rolling: Option<bool>, now: Timestamp) {
        self.known_rollouts = match (is_rolling, self.known_rollouts) {
            (Some(true), _) => Rollouts::UnderWay,
            (Some(false), Rollouts::UnderWay) => Rollouts::Ended(Some(now)),
            (_, Rollouts::Ended(at)) => Rollouts::Ended(at.map(|at| at.min(now))),
            (_, known) => known,
        };
        let rollouts = if is_rolling.is_some() { self.known_rollouts } else { Rollouts::Unknown };
        if std::mem::replace(&mut self.shared.rollouts, rollouts) != rollouts {
            self.step_all(now);
        }
    }

    /// Records times in which the API server gave no answer. They extend the timers.
    pub fn extend_timers(&mut self, api_outages: VecDeque<Range<Timestamp>>, now: Timestamp) {
        if !api_outages.is_empty() {
            keep_api_outages(&mut self.shared.api_outages, api_outages);
            self.step_all(now);
        }
    }

    fn step_all(&mut self, now: Timestamp) {
        self.kinds.values_mut().for_each(|kind| kind.step_active(|_| true, &self.shared, now));
    }

    /// Steps the objects whose time has come, and returns the live reads that are due. Answer each with
    /// [`Self::live_read_done`].
    pub fn advance(&mut self, now: Timestamp) -> Vec<LiveRead> {
        if std::mem::replace(&mut self.advanced_to, now) > now {
            // The clock has been set back.
            self.shared.api_outages.retain(|outage| outage.end <= now);
            self.step_all(now);
        }
        let advance = |kind: &mut KindTracker| {
            kind.step_active(|output| output.next_step.is_some_and(|at| at <= now), &self.shared, now);
            kind.start_live_read(now)
        };
        self.kinds.values_mut().filter_map(advance).collect()
    }

    /// Records what a live read found.
    pub fn live_read_done(&mut self, read: &LiveRead, found: &Found, now: Timestamp) {
        if let Some(kind) = self.kinds.get_mut(&read.kind) {
            kind.end_live_read(read, found, &self.shared, now);
        }
    }

    /// When [`Self::advance`] next has something to do.
    pub fn deadline(&self, now: Timestamp) -> Option<Timestamp> {
        let of_kind = |kind: &KindTracker| {
            kind.visible().filter_map(|(_, output)| output.next_step).chain(kind.next_live_read(now)).min()
        };
        self.kinds.values().filter_map(of_kind).min()
    }

    /// The source's whole report, if it may differ from the last one.
    pub fn report(&mut self, now: Timestamp) -> Option<SourceReport> {
        let changes = self.kinds.values_mut().map(|kind| std::mem::take(&mut kind.has_changed));
        if !changes.fold(std::mem::take(&mut self.has_changed), |any, has_changed| any || has_changed) {
            return None;
        }
        let mut report = SourceReport { revision: self.revision, ..SourceReport::default() };
        let mut not_judged = Vec::new();
        self.kinds.values().for_each(|kind| kind.report(&mut report, &mut not_judged));
        if !not_judged.is_empty() {
            let names = text::list(not_judged, MOST_NAMED);
            let message = format!("not judged, as they show no sign of their health: {names}");
            report
                .findings
                .push(Finding::new(Impact::Note, Reason::AsExpected, message).about("(not judged)"));
        }
        self.shared.stored.take_if(|_| self.kinds.values().all(KindTracker::is_checked));
        report.findings.extend(self.shared.stored.iter().flat_map(|stored| stored.unlisted_failures(now)));
        Some(report)
    }
}

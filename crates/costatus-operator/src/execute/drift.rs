//! Watching the applied objects for edits, and knowing when that is not possible.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use costatus_core::config::{Item, ObjectId};
use costatus_kube::{ApiError, Failure, Health, Query, Subscription, Wake, Watches, wait_for_wake};
use tokio::time::Instant;

use super::{Failed, MANAGED_LABEL, Mark, Placed};

const SYNC_WITHIN: Duration = Duration::from_secs(10);

/// The watches of one config's objects.
pub(crate) struct Drift {
    watches: Watches,
    wake: Wake,
    watched: HashMap<Query, Watched>,
    /// The last generation at which each workload was found intact. An autoscaler moves it too, so it is not stored.
    generations: BTreeMap<ObjectId, i64>,
    /// A watch has been without an answer since the last report, so another report is owed.
    lost: bool,
}

struct Watched {
    marks: Subscription<Mark>,
    /// By key: what an intact object shows.
    intact: BTreeMap<String, Seal>,
    /// It stands until the watch is live, whatever other errors come between.
    refusal: Option<ApiError>,
}

/// What an object shows while it is as we applied it.
pub(super) struct Seal {
    pub uid: String,
    pub digest: String,
    fields: String,
    generation: Option<i64>,
}

impl Seal {
    pub fn of(placed: &Placed, item: &Item) -> Self {
        // An apply that landed unrecorded is made again, or an old generation would pass for the new one.
        let recorded = item.digest == recorded_digest(placed);
        Self {
            uid: if recorded { item.uid.clone() } else { String::new() },
            digest: placed.object.digest.clone(),
            fields: item.fields.clone(),
            generation: None,
        }
    }

    /// For a workload: any later generation holds the version until it has been checked.
    pub fn at(self, generation: Option<i64>) -> Self {
        Self { generation, ..self }
    }

    pub fn is_on(&self, mark: &Mark) -> bool {
        !mark.terminating
            && mark.uid == self.uid
            && mark.digest.as_ref() == Some(&self.digest)
            && mark.fields == self.fields
            && self.generation.is_none_or(|checked| mark.generation <= Some(checked))
    }
}

pub(super) fn recorded_digest<'a>(placed: &Placed<'a>) -> &'a str {
    if placed.id.workload_kind().is_some() || placed.id.is_job() { &placed.object.digest } else { "" }
}

fn query(placed: &Placed) -> Query {
    Query {
        namespace: placed.id.namespace.clone(),
        labels: Some(MANAGED_LABEL.into()),
        ..Query::all(placed.resource.clone())
    }
}

fn name(query: &Query) -> String {
    let place = query.namespace.as_ref().map(|namespace| format!(" in {namespace}")).unwrap_or_default();
    format!("watch of {}{place}", query.resource.kind)
}

fn is_refused(health: &Health) -> bool {
    matches!(health, Health::Failed(error) if error.failure != Failure::Unreachable)
}

impl Drift {
    pub(super) fn new(watches: Watches, wake: Wake) -> Self {
        Self { watches, wake, watched: HashMap::new(), generations: BTreeMap::new(), lost: false }
    }

    /// Whether an applied object has been edited or deleted, or a watch has been refused or has recovered.
    pub fn has_news(&mut self) -> bool {
        let mut news = false;
        for Watched { marks, intact, refusal } in self.watched.values_mut() {
            let changes = marks.poll();
            let broken = |key: &str| {
                intact
                    .get(key)
                    .is_some_and(|seal| !matches!(marks.get(key), Some(Ok(mark)) if seal.is_on(&mark)))
            };
            news |= match changes.health {
                Health::Live if changes.relisted => refusal.is_some() || intact.keys().any(|key| broken(key)),
                Health::Live => refusal.is_some() || changes.keys.iter().any(|key| broken(key)),
                health => is_refused(&health) && refusal.is_none(),
            };
        }
        news || (self.lost && !self.healths().any(|health| health != Health::Live && !is_refused(&health)))
    }

    /// Why a report can't speak for every object: a watch gets no answer, or has not listed yet.
    pub fn blind_spot(&mut self) -> Option<ApiError> {
        let listing = self.watched.iter().find(|(_, watched)| watched.marks.health() == Health::Syncing);
        let listing = listing.map(|(query, _)| ApiError {
            failure: Failure::Unreachable,
            message: format!("the {} has no answer yet", name(query)),
        });
        self.lost |= listing.is_some();
        self.unanswered().or(listing)
    }

    /// The error of a watch that gets no answer. Once all are answered again, that is news.
    pub fn unanswered(&mut self) -> Option<ApiError> {
        let error = self.healths().find_map(|health| match health {
            Health::Failed(error) if error.failure == Failure::Unreachable => Some(error),
            _ => None,
        });
        self.lost |= error.is_some();
        error
    }

    /// The last generation at which the workload was found as we applied it.
    pub fn intact_at(&self, id: &ObjectId) -> Option<i64> {
        self.generations.get(id).copied()
    }

    pub fn stop_watching(&mut self) {
        self.begin(&[]);
    }

    /// Starts an apply of `all`.
    pub(super) fn begin(&mut self, all: &[Placed]) {
        let wanted: Vec<Query> = all.iter().map(query).collect();
        self.watched.retain(|query, _| wanted.contains(query));
        self.watched.values_mut().for_each(|watched| watched.intact.clear());
        self.generations.clear();
        self.lost = false;
    }

    pub(super) async fn watch(&mut self, stage: &[Placed<'_>]) {
        for query in stage.iter().map(query) {
            self.watched.entry(query).or_insert_with_key(|query| Watched {
                marks: Subscription::new(&self.watches, query.clone(), &self.wake),
                intact: BTreeMap::new(),
                refusal: None,
            });
        }
        // One list for each kind is cheaper than one read for each object.
        let end = Instant::now() + SYNC_WITHIN;
        while self.healths().any(|health| health == Health::Syncing) && Instant::now() < end {
            wait_for_wake(&self.wake, Some(end - Instant::now())).await;
        }
        // The wake-ups used up here may have been meant for the caller.
        self.wake.notify_one();
    }

    /// The object's mark, if a live watch has it.
    pub(super) fn live(&self, placed: &Placed) -> Option<Arc<Mark>> {
        let marks = &self.watched.get(&query(placed))?.marks;
        marks.get(&placed.id.key()).filter(|_| marks.health() == Health::Live)?.ok()
    }

    pub(super) fn seal(&mut self, placed: &Placed, seal: Seal) {
        self.generations.extend(seal.generation.map(|generation| (placed.id.clone(), generation)));
        if let Some(watched) = self.watched.get_mut(&query(placed)) {
            watched.intact.insert(placed.id.key(), seal);
        }
    }

    /// Ends an apply, with the watches that are refused.
    pub(super) fn end(&mut self) -> Vec<Failed> {
        let mut failures = Vec::new();
        for (query, watched) in &mut self.watched {
            match watched.marks.health() {
                Health::Live => watched.refusal = None,
                Health::Failed(error) if error.failure != Failure::Unreachable => {
                    watched.refusal = Some(error)
                }
                _ => {}
            }
            failures.extend(watched.refusal.clone().map(|error| Failed { what: name(query), error }));
        }
        failures
    }

    fn healths(&self) -> impl Iterator<Item = Health> {
        self.watched.values().map(|watched| watched.marks.health())
    }
}

//! Applying and repairing objects: only those that differ, and each guarded by its resourceVersion.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use costatus_core::config::{Item, ObjectId};
use costatus_manager::internal::{ApiError, Failure, Health, Query, Subscription, Wake, call_within, rest};
use dashmap::DashMap;
use futures::{StreamExt, stream};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::Api;
use kube::api::{Patch, PatchParams};
use kube_runtime::conditions::is_crd_established;
use kube_runtime::wait::await_condition;
use tokio::time::{Instant, timeout};

use super::kinds::fetch;
use super::mark::{TERMINATING, api};
use super::repairs::Repairs;
use super::{MANAGED_LABEL, Mark, Placed};
use crate::Context;

/// The name under which we apply.
pub const FIELD_MANAGER: &str = "costatus";
const AT_ONCE: usize = 8;
/// Admission webhooks may take this long.
const APPLY_WITHIN: Duration = Duration::from_secs(30);
const SYNC_WITHIN: Duration = Duration::from_secs(10);

/// One lock for each object that is being applied, so that two configs can't both find it free.
pub(crate) type Claims = Arc<DashMap<ObjectId, Arc<tokio::sync::Mutex<()>>>>;

/// What could not be done, to what.
#[derive(Clone, Debug)]
pub(crate) struct Failed {
    pub what: String,
    pub error: ApiError,
}

/// Writes one config's objects, and watches them for edits.
pub(crate) struct Applier {
    pub(super) context: Context,
    pub(super) name: String,
    claims: Claims,
    wake: Wake,
    watches: HashMap<Query, Watched>,
    repairs: Repairs,
}

struct Watched {
    marks: Subscription<Mark>,
    /// By key: what an intact object shows.
    intact: BTreeMap<String, Seal>,
    failing: bool,
}

#[derive(PartialEq)]
struct Seal {
    uid: String,
    digest: String,
    fields: String,
}

impl Seal {
    fn of(placed: &Placed, item: &Item) -> Self {
        // An apply that landed unrecorded is made again, or an old generation would pass for the new one.
        let recorded = item.digest == recorded_digest(placed);
        Self {
            uid: if recorded { item.uid.clone() } else { String::new() },
            digest: placed.object.digest.clone(),
            fields: item.fields.clone(),
        }
    }

    fn is_on(&self, mark: &Mark) -> bool {
        !mark.terminating
            && mark.uid == self.uid
            && mark.digest.as_ref() == Some(&self.digest)
            && mark.fields == self.fields
    }
}

fn recorded_digest<'a>(placed: &Placed<'a>) -> &'a str {
    if placed.id.workload_kind().is_some() || placed.id.is_job() { &placed.object.digest } else { "" }
}

fn query(placed: &Placed) -> Query {
    Query {
        namespace: placed.id.namespace.clone(),
        labels: Some(MANAGED_LABEL.into()),
        ..Query::all(placed.resource.clone())
    }
}

impl Applier {
    pub fn new(context: Context, name: &str, claims: Claims, wake: Wake) -> Self {
        Self {
            context,
            name: name.to_owned(),
            claims,
            wake,
            watches: HashMap::new(),
            repairs: Repairs::default(),
        }
    }

    /// Whether an applied object has been edited or deleted, or a watch has failed or recovered.
    pub fn has_news(&mut self) -> bool {
        let mut news = false;
        for Watched { marks, intact, failing } in self.watches.values_mut() {
            let changes = marks.poll();
            news |= changes.health != Health::Syncing && is_refused(&changes.health) != *failing;
            let broken = |key: &str| {
                intact
                    .get(key)
                    .is_some_and(|seal| !matches!(marks.get(key), Some(Ok(mark)) if seal.is_on(&mark)))
            };
            let live = changes.health == Health::Live;
            news |= live
                && if changes.relisted {
                    intact.keys().any(|key| broken(key))
                } else {
                    changes.keys.iter().any(|key| broken(key))
                };
        }
        news
    }

    pub fn stop_watching(&mut self) {
        self.watches.clear();
    }

    /// Makes every object match, and notes the outcome in `items`. It adds those that it writes to `written`.
    /// The error means that the API server is away, which is no object's fault.
    pub async fn apply(
        &mut self,
        all: &[Placed<'_>],
        items: &mut BTreeMap<ObjectId, Item>,
        written: &mut BTreeSet<ObjectId>,
    ) -> Result<Vec<Failed>, ApiError> {
        let wanted: Vec<Query> = all.iter().map(query).collect();
        self.watches.retain(|query, _| wanted.contains(query));
        self.watches.values_mut().for_each(|watched| watched.intact.clear());
        let mut failures = Vec::new();
        for stage in all.chunk_by(|a, b| a.id.stage() == b.id.stage()) {
            self.watch(stage).await;
            let unapplied = Item::default();
            let work: Vec<_> = stage
                .iter()
                .map(|placed| {
                    self.ensure(placed, Seal::of(placed, items.get(&placed.id).unwrap_or(&unapplied)))
                })
                .collect();
            let mut outcomes = stream::iter(work).buffered(AT_ONCE).zip(stream::iter(stage));
            let (mut sealed, mut wrote) = (Vec::new(), Vec::new());
            while let Some((outcome, placed)) = outcomes.next().await {
                let Some(item) = items.get_mut(&placed.id) else { continue };
                match outcome {
                    Ok(None) => {}
                    Ok(Some(mark)) => {
                        item.generation = mark.generation.filter(|_| placed.id.workload_kind().is_some());
                        (item.uid, item.fields) = (mark.uid, mark.fields);
                        recorded_digest(placed).clone_into(&mut item.digest);
                        written.insert(placed.id.clone());
                        wrote.push(placed);
                    }
                    Err(error) => {
                        failures.push(self.blame(&placed.id, error).await?);
                        continue;
                    }
                }
                sealed.push((placed, Seal::of(placed, item)));
            }
            drop(outcomes);
            wrote.into_iter().for_each(|placed| self.repairs.count(placed));
            for (placed, seal) in sealed {
                self.watches
                    .get_mut(&query(placed))
                    .map(|watched| watched.intact.insert(placed.id.key(), seal));
            }
        }
        failures.extend(self.repairs.fights());
        for (query, watched) in &mut self.watches {
            let health = watched.marks.health();
            watched.failing = is_refused(&health);
            if let (true, Health::Failed(error)) = (watched.failing, health) {
                let place =
                    query.namespace.as_ref().map(|namespace| format!(" in {namespace}")).unwrap_or_default();
                failures.push(Failed { what: format!("watch of {}{place}", query.resource.kind), error });
            }
        }
        Ok(failures)
    }

    /// Tells an object's own failure from an API server that is away.
    pub async fn blame(&self, id: &ObjectId, mut error: ApiError) -> Result<Failed, ApiError> {
        if id.is_secret() && matches!(error.failure, Failure::Refused | Failure::Unreachable) {
            error.message =
                "it was not accepted; the answer is left out, because it may quote the data".into();
        }
        if error.failure == Failure::Unreachable {
            fetch::<serde::de::IgnoredAny>(&self.context.client, "/version").await?;
        }
        Ok(Failed { what: id.to_string(), error })
    }

    async fn watch(&mut self, stage: &[Placed<'_>]) {
        for query in stage.iter().map(query) {
            self.watches.entry(query).or_insert_with_key(|query| Watched {
                marks: self.context.watches.subscribe(query.clone(), &self.wake),
                intact: BTreeMap::new(),
                failing: false,
            });
        }
        // One list for each kind is cheaper than one read for each object.
        let end = Instant::now() + SYNC_WITHIN;
        while self.watches.values().any(|watched| watched.marks.health() == Health::Syncing)
            && Instant::now() < end
        {
            rest(&self.wake, Some(end - Instant::now())).await;
        }
        // The wake-ups used up here may have been meant for the caller.
        self.wake.notify_one();
    }

    /// Returns the new mark if it had to write.
    async fn ensure(&self, placed: &Placed<'_>, seal: Seal) -> Result<Option<Mark>, ApiError> {
        let marks = self
            .watches
            .get(&query(placed))
            .map(|watched| &watched.marks)
            .filter(|marks| marks.health() == Health::Live);
        if matches!(marks.and_then(|marks| marks.get(&placed.id.key())), Some(Ok(mark)) if seal.is_on(&mark))
        {
            return Ok(None);
        }
        let claim = self.claims.entry(placed.id.clone()).or_default().clone();
        let outcome = {
            let _held = claim.lock().await;
            let mut attempts = 1..;
            loop {
                // Its controller's status updates move the resourceVersion too.
                match self.write(placed, &seal).await {
                    Err(error) if error.failure == Failure::Conflict && attempts.next() < Some(5) => {}
                    outcome => break outcome,
                }
            }
        };
        drop(claim);
        self.claims.remove_if(&placed.id, |_, claim| Arc::strong_count(claim) == 1);
        if placed.id.is_crd() && matches!(outcome, Ok(Some(_))) {
            let crds = Api::<CustomResourceDefinition>::all(self.context.client.clone());
            // If it never is, its objects fail and say so.
            let _ = timeout(SYNC_WITHIN, await_condition(crds, &placed.id.name, is_crd_established())).await;
        }
        outcome
    }

    async fn write(
        &self,
        Placed { object, id, resource }: &Placed<'_>,
        seal: &Seal,
    ) -> Result<Option<Mark>, ApiError> {
        let (client, namespace) = (&self.context.client, id.namespace.as_deref());
        // The watch may only be behind, and does not see an object that has never been ours.
        let live = Mark::read(client, resource, namespace, &id.name).await?;
        if let Some(owner) =
            live.as_ref().and_then(|live| live.owner.as_ref()).filter(|owner| !self.is_us(owner))
        {
            let message = format!("it belongs to {owner}; take it out of one of the two bundles");
            return Err(ApiError { failure: Failure::Denied, message });
        }
        match &live {
            Some(live) if seal.is_on(live) => return Ok(None),
            // It has run, and its own time to live has ended it.
            None if object.expires && !seal.uid.is_empty() => return Ok(None),
            Some(live) if live.terminating => {
                return Err(ApiError { failure: Failure::Denied, message: TERMINATING.into() });
            }
            Some(job) if id.is_job() && job.owner.is_some() && job.digest.as_ref() != Some(&seal.digest) => {
                job.delete(client, resource, namespace, &id.name).await?;
                return Err(ApiError { failure: Failure::Conflict, message: "it is being replaced".into() });
            }
            _ => {}
        }
        let manifest = Patch::Apply(object.manifest(
            &self.name,
            namespace,
            live.as_ref().map(|live| &*live.resource_version),
        ));
        let (api, params) = (api(client, resource, namespace), PatchParams::apply(FIELD_MANAGER).force());
        let reply = call_within(
            APPLY_WITHIN,
            "patch",
            resource,
            namespace,
            api.patch_metadata(&id.name, &params, &manifest),
        )
        .await?;
        Ok(Some(reply.metadata.into()))
    }

    pub(super) fn is_us(&self, owner: &str) -> bool {
        owner.strip_prefix("config/") == Some(&self.name)
    }
}

fn is_refused(health: &Health) -> bool {
    matches!(health, Health::Failed(error) if error.failure != Failure::Unreachable)
}

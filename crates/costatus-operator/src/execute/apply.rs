//! Applying and repairing objects: only those that differ, and each guarded by its resourceVersion.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use costatus_core::config::{Item, ObjectId};
use costatus_kube::{ApiError, Failure, Wake, call_within};
use costatus_manager::PublishedFailure;
use dashmap::DashMap;
use futures::{StreamExt, stream};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::Api;
use kube::api::{Patch, PatchParams};
use kube_runtime::conditions::is_crd_established;
use kube_runtime::wait::await_condition;
use tokio::time::timeout;

use super::drift::{Drift, Seal, recorded_digest};
use super::kinds::fetch;
use super::mark::{TERMINATING, api};
use super::repairs::Repairs;
use super::{Mark, Placed};
use crate::context::Context;

/// The name under which we apply.
pub const FIELD_MANAGER: &str = "costatus";
const AT_ONCE: usize = 8;
/// Admission webhooks may take this long.
const APPLY_WITHIN: Duration = Duration::from_secs(30);
const ESTABLISHED_WITHIN: Duration = Duration::from_secs(10);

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
    pub drift: Drift,
    repairs: Repairs,
}

/// How an object was left.
enum Ensured {
    /// It was as it should be, at this generation.
    Intact(Option<i64>),
    Wrote(Mark),
}

impl Applier {
    pub fn new(context: Context, name: &str, claims: Claims, wake: Wake) -> Self {
        Self {
            drift: Drift::new(context.watches.clone(), wake),
            context,
            name: name.to_owned(),
            claims,
            repairs: Repairs::default(),
        }
    }

    /// Goes on from the findings that the previous process stored.
    pub fn resume<'a>(&mut self, stored: impl Iterator<Item = PublishedFailure<'a>>) {
        self.repairs.resume(stored);
    }

    /// Makes every object match, and notes the outcome in `items`. It adds those that it writes to `written`.
    /// The error means that the API server is away, which is no object's fault.
    pub async fn apply(
        &mut self,
        all: &[Placed<'_>],
        items: &mut BTreeMap<ObjectId, Item>,
        written: &mut BTreeSet<ObjectId>,
    ) -> Result<Vec<Failed>, ApiError> {
        self.drift.begin(all);
        let mut failures = Vec::new();
        for stage in all.chunk_by(|a, b| a.id.stage() == b.id.stage()) {
            self.drift.watch(stage).await;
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
                let generation = match outcome {
                    Ok(Ensured::Intact(generation)) => generation,
                    Ok(Ensured::Wrote(mark)) => {
                        item.generation = mark.generation.filter(|_| placed.id.workload_kind().is_some());
                        (item.uid, item.fields) = (mark.uid, mark.fields);
                        recorded_digest(placed).clone_into(&mut item.digest);
                        written.insert(placed.id.clone());
                        wrote.push(placed);
                        mark.generation
                    }
                    Err(error) => {
                        failures.push(self.blame(&placed.id, error).await?);
                        continue;
                    }
                };
                sealed.push((placed, Seal::of(placed, item).at(item.generation.and(generation))));
            }
            drop(outcomes);
            wrote.into_iter().for_each(|placed| self.repairs.count(placed));
            sealed.into_iter().for_each(|(placed, seal)| self.drift.seal(placed, seal));
        }
        failures.extend(self.repairs.fights());
        failures.extend(self.drift.end());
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

    async fn ensure(&self, placed: &Placed<'_>, seal: Seal) -> Result<Ensured, ApiError> {
        if let Some(mark) = self.drift.live(placed).filter(|mark| seal.is_on(mark)) {
            return Ok(Ensured::Intact(mark.generation));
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
        if placed.id.is_crd() && matches!(outcome, Ok(Ensured::Wrote(_))) {
            let crds = Api::<CustomResourceDefinition>::all(self.context.client.clone());
            // If it never is, its objects fail and say so.
            let _ = timeout(ESTABLISHED_WITHIN, await_condition(crds, &placed.id.name, is_crd_established()))
                .await;
        }
        outcome
    }

    async fn write(
        &self,
        Placed { object, id, resource }: &Placed<'_>,
        seal: &Seal,
    ) -> Result<Ensured, ApiError> {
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
            Some(live) if seal.is_on(live) => return Ok(Ensured::Intact(live.generation)),
            // It has run, and its own time to live has ended it.
            None if object.expires && !seal.uid.is_empty() => return Ok(Ensured::Intact(None)),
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
        Ok(Ensured::Wrote(reply.metadata.into()))
    }

    pub(super) fn is_us(&self, owner: &str) -> bool {
        owner.strip_prefix("config/") == Some(&self.name)
    }
}

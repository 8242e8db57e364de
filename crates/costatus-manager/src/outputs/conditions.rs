//! The requests that read and write any object's status, and the check that its CRD keeps what we write.

use std::sync::Arc;

use costatus_core::output::{Fields, LEDGER_PATH, ObjectConditions, ObjectIdentity};
use costatus_core::status::SourceReport;
use costatus_core::{Finding, Reason};
use costatus_kube::{ApiError, Decode, Failure, Query, Subscription, Wake, Watches, decode_json, lock};
use kube::api::DynamicObject;
use kube::runtime::reflector::ObjectRef;
use serde::Deserialize;

use super::cluster_operator::Owner;
use super::object_api::{Metadata, ObjectApi, Target};
use crate::actor::{self, Packed, Store, WatchUpdate};
use crate::published::Published;
use crate::shared::Shared;

/// The source of the finding that the ledger is pruned. It is not CamelCase, so no source of the user's has this name.
const SOURCE: &str = "costatus";

type Stored = actor::Stored<ObjectConditions>;
pub(crate) type FieldsFn = Arc<dyn Fn(&Published) -> Option<Fields> + Send + Sync>;

#[derive(Deserialize)]
struct Object {
    metadata: Metadata,
    status: Option<Fields>,
}

impl From<Object> for Stored {
    fn from(Object { metadata, status }: Object) -> Self {
        let object = ObjectIdentity {
            uid: metadata.uid.into(),
            generation: metadata.generation,
            finalizers: metadata.finalizers.len(),
        };
        let status = ObjectConditions::new(object, status.unwrap_or_default());
        Self { resource_version: metadata.resource_version, owner: None, status }
    }
}

impl Decode for Stored {
    fn decode(_: &str, json: &str) -> Result<Self, String> {
        decode_json::<Object>(json).map(Self::from)
    }
}

pub(super) struct ConditionsStore {
    shared: Arc<Shared>,
    api: ObjectApi,
    watch: Subscription<Packed<ObjectConditions>>,
    fields: Option<FieldsFn>,
    /// The fields that the server dropped from the last write.
    pruned: Vec<&'static str>,
}

impl ConditionsStore {
    pub fn new(
        shared: &Arc<Shared>,
        watches: &Watches,
        object: ObjectRef<DynamicObject>,
        fields: Option<FieldsFn>,
        owner: Owner,
        wake: &Wake,
    ) -> Self {
        let all = Query { namespace: object.namespace.clone(), ..Query::all(object.dyntype.clone()) };
        let query = owner.query(all, &object.name);
        let client = watches.client().clone();
        let api =
            ObjectApi { client, resource: object.dyntype, namespace: object.namespace, name: object.name };
        let watch = Subscription::to_object(watches, query, &api.key(), wake);
        Self { shared: shared.clone(), api, watch, fields, pruned: Vec::new() }
    }

    async fn send(
        &mut self,
        target: Target,
        over: &Stored,
        status: &ObjectConditions,
    ) -> Result<Stored, ApiError> {
        let reply = match self.api.replace::<Object>(target, &over.resource_version, status.to_json()).await {
            Ok(reply) => Stored::from(reply),
            Err(error) if error.failure == Failure::NotFound => {
                return Err(self.explain_not_found(over, &error).await);
            }
            Err(error) => return Err(error),
        };
        self.set_pruned(status.pruned_in(&reply.status));
        Ok(reply)
    }

    /// The server answers the same for an object that is gone and for a kind with no status subresource.
    async fn explain_not_found(&mut self, over: &Stored, error: &ApiError) -> ApiError {
        match self.read().await {
            Ok(Some(live)) if live.status.object().uid == over.status.object().uid => self
                .api
                .explained(error, "its CRD has no status subresource; add `subresources: {status: {}}`"),
            Ok(_) => ApiError { failure: Failure::Conflict, ..error.clone() },
            Err(error) => error,
        }
    }

    fn is_ledger_pruned(&self) -> bool {
        self.pruned.contains(&LEDGER_PATH)
    }

    /// Without the ledger a restart could hide a failure, so that is one. Any other loss is logged.
    fn set_pruned(&mut self, pruned: Vec<&'static str>) {
        if pruned == self.pruned {
            return;
        }
        self.pruned = pruned;
        let (kind, key) = (&self.api.resource.kind, self.api.key());
        for field in self.pruned.iter().filter(|field| **field != LEDGER_PATH) {
            tracing::warn!(
                "the API server drops all or part of {field} from {kind} {key}; add it to the CRD"
            );
        }
        let failure = self.is_ledger_pruned().then(|| {
            let message = format!(
                "the API server drops {LEDGER_PATH} from {kind} {key}, so a restart would forget failures; add it to \
                 the CRD as {{type: object, x-kubernetes-preserve-unknown-fields: true}}"
            );
            tracing::error!("{message}");
            Finding::degraded(Reason::LedgerPruned, message)
        });
        self.shared.update(|inputs, now| match failure {
            None => inputs.merge.sources.remove(SOURCE).is_some(),
            Some(failure) => {
                let report = SourceReport { findings: vec![failure], ..SourceReport::default() };
                inputs.merge.sources.entry(SOURCE.to_owned()).or_default().report(report, now)
            }
        });
    }
}

impl Store for ConditionsStore {
    type Status = ObjectConditions;

    const NAME: &'static str = "Conditions";

    fn poll_watch(&mut self) -> WatchUpdate<ObjectConditions> {
        WatchUpdate::of(&mut self.watch, &self.api.key())
    }

    /// No watch shows that the CRD has been mended. A read finds the ledger missing, and so it is written again.
    fn needs_reads(&self) -> bool {
        self.is_ledger_pruned()
    }

    async fn read(&mut self) -> Result<Option<Stored>, ApiError> {
        Ok(self.api.get::<Object>().await?.map(Stored::from))
    }

    async fn write(&mut self, over: &Stored, mut status: ObjectConditions) -> Result<Stored, ApiError> {
        if let Some(recorder) = &mut lock(&self.shared.inputs).history {
            status.set_history(recorder.history(&over.status.object().uid, || over.status.history()));
        }
        let is_untried = !self.is_ledger_pruned() && !over.status.has_ledger() && status.has_ledger();
        if is_untried {
            // Otherwise the object would be Ready for a moment before it says that the ledger is pruned.
            self.send(Target::StatusOnTrial, over, &status).await?;
            if self.is_ledger_pruned() {
                // That is a new finding. As after any conflict, the actor merges again and logs nothing.
                return Err(ApiError {
                    failure: Failure::Conflict,
                    message: "the status has changed".to_owned(),
                });
            }
        }
        self.send(Target::Status, over, &status).await
    }

    fn fields(&self, status: impl FnOnce() -> Published) -> Option<Fields> {
        self.fields.as_ref()?(&status())
    }
}

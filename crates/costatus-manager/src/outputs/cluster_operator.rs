//! The requests that read and write a ClusterOperator.

use costatus_api::{ClusterOperator, ClusterOperatorSpec, ClusterOperatorStatus, OWNER_ANNOTATION};
use costatus_kube::{ApiError, Decode, Failure, Health, Query, Subscription, Watches, call, decode_json};
use kube::api::{ObjectMeta, Patch, PatchParams, PostParams};
use kube::core::ApiResource;
use kube::{Api, ResourceExt};

use crate::actor::{Owner, Store, Stored, WatchUpdate};
use crate::shared::Shared;

impl From<ClusterOperator> for Stored {
    fn from(object: ClusterOperator) -> Self {
        Self {
            resource_version: object.resource_version().unwrap_or_default(),
            owner: object.annotations().get(OWNER_ANNOTATION).cloned(),
            status: object.status.unwrap_or_default(),
        }
    }
}

impl Decode for Stored {
    fn decode(_: &str, json: &str) -> Result<Self, String> {
        decode_json::<ClusterOperator>(json).map(Self::from)
    }
}

pub(crate) struct ClusterOperatorStore {
    api: Api<ClusterOperator>,
    resource: ApiResource,
    name: String,
    watch: Subscription<Stored>,
}

impl ClusterOperatorStore {
    pub fn new(watches: &Watches, shared: &Shared, owner: Owner) -> Self {
        let resource = ApiResource::erase::<ClusterOperator>(&());
        // Configs share one watch. A library user's role may be limited to its own object.
        let fields = (owner == Owner::Library).then(|| format!("metadata.name={}", shared.name));
        let watch = Subscription::to_object(
            watches,
            Query { fields, ..Query::all(resource.clone()) },
            &shared.name,
            &shared.wake,
        );
        Self { api: Api::all(watches.client().clone()), resource, name: shared.name.clone(), watch }
    }

    fn object(&self, over: Option<&Stored>, owner: Option<&str>) -> ClusterOperator {
        let metadata = ObjectMeta {
            name: Some(self.name.clone()),
            resource_version: over.map(|over| over.resource_version.clone()),
            annotations: owner.map(|owner| [(OWNER_ANNOTATION.to_owned(), owner.to_owned())].into()),
            ..ObjectMeta::default()
        };
        ClusterOperator { metadata, spec: ClusterOperatorSpec::default(), status: None }
    }
}

fn post() -> PostParams {
    PostParams { field_manager: Some("costatus".into()), ..PostParams::default() }
}

impl Store for ClusterOperatorStore {
    fn poll_watch(&mut self) -> WatchUpdate {
        let changes = self.watch.poll();
        match changes.health {
            Health::Failed(error) if error.failure == Failure::Unreachable => WatchUpdate::Unreachable,
            Health::Live if changes.relisted || !changes.keys.is_empty() => {
                // One that can't be decoded looks absent, which leads to a direct read and its error.
                WatchUpdate::Seen {
                    object: self.watch.get(&self.name).and_then(Result::ok),
                    relisted: changes.relisted,
                }
            }
            _ => WatchUpdate::Nothing,
        }
    }

    async fn read(&self) -> Result<Option<Stored>, ApiError> {
        Ok(call("get", &self.resource, None, self.api.get_opt(&self.name)).await?.map(Stored::from))
    }

    async fn create(&self, owner: &str) -> Result<Stored, ApiError> {
        call("create", &self.resource, None, self.api.create(&post(), &self.object(None, Some(owner))))
            .await
            .map(Stored::from)
    }

    async fn claim(&self, over: &Stored, owner: &str) -> Result<Stored, ApiError> {
        let patch = Patch::Merge(self.object(Some(over), Some(owner)));
        call("patch", &self.resource, None, self.api.patch(&self.name, &PatchParams::default(), &patch))
            .await
            .map(Stored::from)
    }

    async fn write(&self, over: &Stored, status: ClusterOperatorStatus) -> Result<Stored, ApiError> {
        let object = ClusterOperator { status: Some(status), ..self.object(Some(over), None) };
        let resource = ApiResource { plural: "clusteroperators/status".into(), ..self.resource.clone() };
        call("update", &resource, None, self.api.replace_status(&self.name, &post(), &object))
            .await
            .map(Stored::from)
    }
}

//! The actor's one door to the cluster.

use std::sync::Arc;

use costatus_api::{ClusterOperator, ClusterOperatorSpec, ClusterOperatorStatus, OWNER_ANNOTATION};
use kube::api::{ObjectMeta, Patch, PatchParams, PostParams};
use kube::core::ApiResource;
use kube::{Api, ResourceExt};

use crate::api::{ApiError, Failure, call};
use crate::board::Board;
use crate::watch::{Decode, Health, Query, Subscription, Watches, decode_json};

/// Who runs the StatusManager.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Owner {
    /// An operator's own code. It knows its name, so it continues an object that names no owner.
    Library,
    /// An OperatorConfig. Its name may be a mistake, so it takes nothing that is not handed over.
    Config,
}

impl Owner {
    pub fn annotation(self, name: &str) -> String {
        format!("{}/{name}", if self == Self::Library { "library" } else { "config" })
    }
}

/// The ClusterOperator as it is stored.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Stored {
    pub resource_version: String,
    pub owner: Option<String>,
    pub status: ClusterOperatorStatus,
}

/// What the watch has to tell.
pub(crate) enum News {
    Nothing,
    Unreachable,
    Seen { object: Option<Arc<Stored>>, relisted: bool },
}

pub(crate) trait Store: Send {
    fn news(&mut self) -> News;
    fn read(&self) -> impl Future<Output = Result<Option<Stored>, ApiError>> + Send;
    fn create(&self, owner: &str) -> impl Future<Output = Result<Stored, ApiError>> + Send;
    fn claim(&self, over: &Stored, owner: &str) -> impl Future<Output = Result<Stored, ApiError>> + Send;
    fn write(
        &self,
        over: &Stored,
        status: ClusterOperatorStatus,
    ) -> impl Future<Output = Result<Stored, ApiError>> + Send;
}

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

pub(crate) struct ClusterStore {
    api: Api<ClusterOperator>,
    resource: ApiResource,
    name: String,
    watch: Subscription<Stored>,
}

impl ClusterStore {
    pub fn new(watches: &Watches, board: &Board, owner: Owner) -> Self {
        let resource = ApiResource::erase::<ClusterOperator>(&());
        // Configs share one watch. A library user's role may be limited to its own object.
        let fields = (owner == Owner::Library).then(|| format!("metadata.name={}", board.name));
        let watch =
            watches.subscribe_to(Query { fields, ..Query::all(resource.clone()) }, &board.name, &board.wake);
        Self { api: Api::all(watches.client().clone()), resource, name: board.name.clone(), watch }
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

impl Store for ClusterStore {
    fn news(&mut self) -> News {
        let changes = self.watch.poll();
        match changes.health {
            Health::Failed(error) if error.failure == Failure::Unreachable => News::Unreachable,
            Health::Live if changes.relisted || !changes.keys.is_empty() => {
                // One that can't be decoded looks absent, which leads to a direct read and its error.
                News::Seen {
                    object: self.watch.get(&self.name).and_then(Result::ok),
                    relisted: changes.relisted,
                }
            }
            _ => News::Nothing,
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

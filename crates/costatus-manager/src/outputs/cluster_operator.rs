//! The requests that read and write a ClusterOperator.

use costatus_api::{ClusterOperator, ClusterOperatorSpec, ClusterOperatorStatus, OWNER_ANNOTATION};
use costatus_kube::{ApiError, Decode, Query, Subscription, Wake, Watches, call, decode_json};
use kube::api::{ObjectMeta, Patch, PatchParams, PostParams};
use kube::core::ApiResource;
use kube::{Api, ResourceExt};

use super::FIELD_MANAGER;
use crate::actor::{self, Claim, Packed, Store, WatchUpdate};
use crate::published::Ownership;

type Stored = actor::Stored<ClusterOperatorStatus>;

/// Who runs the StatusManager.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Owner {
    /// An operator's own code. It knows its name, so it continues a ClusterOperator that names no owner.
    Library,
    /// An OperatorConfig. Its name may be a mistake, so it takes nothing that is not handed over.
    Config,
}

impl Owner {
    pub fn annotation(self, name: &str) -> String {
        format!("{}/{name}", if self == Self::Library { "library" } else { "config" })
    }

    /// What to watch for the object `name`. Configs share one watch. A library user's role may be limited to its own
    /// object.
    pub fn query(self, all: Query, name: &str) -> Query {
        Query { fields: (self == Self::Library).then(|| format!("metadata.name={name}")), ..all }
    }

    /// What may be done with the ClusterOperator `name`.
    pub fn claim(self, name: &str, live: Option<&Stored>) -> Claim {
        match live.map(|live| &live.owner) {
            None => Claim::Take,
            Some(Some(owner)) if *owner == self.annotation(name) => Claim::Write,
            Some(None) if self == Self::Library => Claim::Take,
            Some(other) => Claim::Leave(Ownership::Taken(other.clone())),
        }
    }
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

pub(super) struct ClusterOperatorStore {
    api: Api<ClusterOperator>,
    resource: ApiResource,
    name: String,
    owner: Owner,
    watch: Subscription<Packed<ClusterOperatorStatus>>,
}

impl ClusterOperatorStore {
    pub fn new(watches: &Watches, name: String, owner: Owner, wake: &Wake) -> Self {
        let resource = ApiResource::erase::<ClusterOperator>(&());
        let query = owner.query(Query::all(resource.clone()), &name);
        let watch = Subscription::to_object(watches, query, &name, wake);
        Self { api: Api::all(watches.client().clone()), resource, name, owner, watch }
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
    PostParams { field_manager: Some(FIELD_MANAGER.into()), ..PostParams::default() }
}

impl Store for ClusterOperatorStore {
    type Status = ClusterOperatorStatus;

    const NAME: &'static str = "ClusterOperator";

    fn poll_watch(&mut self) -> WatchUpdate<Self::Status> {
        WatchUpdate::of(&mut self.watch, &self.name)
    }

    async fn read(&mut self) -> Result<Option<Stored>, ApiError> {
        Ok(call("get", &self.resource, None, self.api.get_opt(&self.name)).await?.map(Stored::from))
    }

    fn claim(&self, live: Option<&Stored>) -> Claim {
        self.owner.claim(&self.name, live)
    }

    async fn take(&mut self, live: Option<&Stored>) -> Result<Option<Stored>, ApiError> {
        let object = self.object(live, Some(&self.owner.annotation(&self.name)));
        let taken = if live.is_none() {
            call("create", &self.resource, None, self.api.create(&post(), &object)).await?
        } else {
            let (params, patch) = (PatchParams::default(), Patch::Merge(object));
            call("patch", &self.resource, None, self.api.patch(&self.name, &params, &patch)).await?
        };
        Ok(Some(taken.into()))
    }

    async fn write(&mut self, over: &Stored, status: ClusterOperatorStatus) -> Result<Stored, ApiError> {
        let object = ClusterOperator { status: Some(status), ..self.object(Some(over), None) };
        let resource = ApiResource { plural: "clusteroperators/status".into(), ..self.resource.clone() };
        call("update", &resource, None, self.api.replace_status(&self.name, &post(), &object))
            .await
            .map(Stored::from)
    }
}

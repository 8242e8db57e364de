//! A custom kind for the soak and the benchmark, which play its controller.

use anyhow::Result;
use kube::Api;
use kube::api::{ApiResource, DeleteParams, DynamicObject, GroupVersionKind, Patch, PatchParams, PostParams};
use serde_json::{Value, json};

use crate::Cluster;

const CRD: &str = "
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: queues.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Queue, plural: queues}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
";

/// What a Queue's Ready condition says.
#[derive(Clone, Copy)]
pub(crate) enum State {
    Open,
    Jammed,
}

/// The Queues of one namespace.
pub(crate) struct Queues {
    api: Api<DynamicObject>,
    namespace: String,
}

impl Queues {
    /// Installs the CRD and the namespace.
    pub(crate) async fn install(cluster: &Cluster, namespace: &str) -> Result<Self> {
        cluster.apply(CRD).await?;
        cluster.create_namespace(namespace).await?;
        let resource = ApiResource::from_gvk(&GroupVersionKind::gvk("example.com", "v1", "Queue"));
        Ok(Self {
            api: Api::namespaced_with(cluster.client()?, namespace, &resource),
            namespace: namespace.into(),
        })
    }

    /// A config's `resources`. `which` is a `name` or a `selector`.
    pub(crate) fn resources(&self, which: &str) -> String {
        format!(
            "resources: [{{apiVersion: example.com/v1, kind: Queue, namespace: {}, {which}}}]",
            self.namespace
        )
    }

    /// Creates a healthy Queue.
    pub(crate) async fn create(&self, name: &str, spec: &Value) -> Result<()> {
        let queue = json!({"apiVersion": "example.com/v1", "kind": "Queue", "metadata": {"name": name}, "spec": spec});
        self.api.create(&PostParams::default(), &serde_json::from_value(queue)?).await?;
        self.set_status(name, 1, State::Open, 0).await
    }

    /// Changes the spec, and returns the new generation. The status is then about an older one.
    pub(crate) async fn edit(&self, name: &str) -> Result<i64> {
        let patch = Patch::Merge(json!({"spec": {"edited": jiff::Timestamp::now()}}));
        let edited = self.api.patch_metadata(name, &PatchParams::default(), &patch).await?;
        Ok(edited.metadata.generation.unwrap_or_default())
    }

    /// `waiting` is a counter in the condition's message.
    pub(crate) async fn set_status(
        &self,
        name: &str,
        generation: i64,
        state: State,
        waiting: usize,
    ) -> Result<()> {
        let (status, reason) = match state {
            State::Open => ("True", "Open"),
            State::Jammed => ("False", "Jammed"),
        };
        let message = format!("{waiting} messages are waiting");
        let ready = json!({"type": "Ready", "status": status, "reason": reason, "message": message});
        let patch =
            Patch::Merge(json!({"status": {"observedGeneration": generation, "conditions": [ready]}}));
        Ok(self.api.patch_status(name, &PatchParams::default(), &patch).await.map(drop)?)
    }

    pub(crate) async fn delete(&self, name: &str) -> Result<()> {
        Ok(self.api.delete(name, &DeleteParams::default()).await.map(drop)?)
    }
}

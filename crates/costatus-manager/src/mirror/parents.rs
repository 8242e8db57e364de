//! The parent kind: where the cluster serves it, and how to write it.

use costatus_api::MirrorParent;
use costatus_core::metadata::Identity;
use costatus_core::mirror::Rule;
use costatus_core::problem::{Cause, Problem};
use costatus_kube::discovery;
use costatus_kube::status_writer::{Sent, Write, patch_status, problem};
use kube::Client;
use kube::api::Patch;
use kube::core::{ApiResource, GroupVersionKind};
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Served {
    pub resource: ApiResource,
    pub namespaced: bool,
    status_subresource: bool,
}

impl Served {
    pub async fn discover(client: &Client, parent: &MirrorParent) -> Result<Self, Problem> {
        let MirrorParent { api_version, kind, .. } = parent;
        let (group, version) = api_version.split_once('/').unwrap_or_default();
        match discovery::find(client, &GroupVersionKind::gvk(group, version, kind)).await {
            Ok(Some(found)) => Ok(Self {
                status_subresource: found.has_subresource("status"),
                namespaced: found.namespaced,
                resource: found.resource,
            }),
            Ok(None) => {
                let message = format!("the cluster does not serve {kind} in {api_version}; install its CRD");
                Err(Problem::new(Cause::ParentNotInstalled, message))
            }
            Err(error) => Err(problem(&error.into(), Cause::WatchError)),
        }
    }

    pub async fn send(&self, client: &Client, rule: &Rule, Write { object, change }: Write<Value>) -> Sent {
        #[derive(Deserialize)]
        struct Reply {
            metadata: Identity,
            #[serde(default)]
            status: Value,
        }
        let patch =
            Patch::Merge(json!({"metadata": {"resourceVersion": object.resource_version}, "status": change}));
        match patch_status(client, &self.resource, self.status_subresource, &object, &patch).await {
            Ok(Some(Reply { metadata, status })) => rule
                .confirm(&change, &status)
                .map_or_else(Sent::Failed, |()| Sent::Stored(metadata.resource_version)),
            Ok(None) => Sent::Overtaken,
            Err(problem) => Sent::Failed(problem),
        }
    }
}

//! The parent kind: where the cluster serves it, and how to write it.

use costatus_api::MirrorParent;
use costatus_core::metadata::Identity;
use costatus_core::mirror::Rule;
use costatus_core::problem::{Cause, Problem};
use kube::Client;
use kube::api::Patch;
use kube::core::ApiResource;
use serde::Deserialize;
use serde_json::{Value, json};

use costatus_kube::status_writer::{Sent, Write, patch_status, problem};
use costatus_kube::{Failure, call};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Served {
    pub resource: ApiResource,
    pub namespaced: bool,
    status_subresource: bool,
}

impl Served {
    /// Asks discovery, which needs no permission, unlike reading the CRD.
    pub async fn discover(client: &Client, parent: &MirrorParent) -> Result<Self, Problem> {
        let MirrorParent { api_version, kind, .. } = parent;
        let (group, version) = api_version.split_once('/').unwrap_or_default();
        let mut resource = ApiResource {
            group: group.to_owned(),
            version: version.to_owned(),
            api_version: api_version.clone(),
            kind: kind.clone(),
            plural: kind.clone(),
        };
        let listed =
            match call("discover", &resource, None, client.list_api_group_resources(api_version)).await {
                Ok(list) => list.resources,
                Err(error) if error.failure == Failure::NotFound => Vec::new(),
                Err(error) => return Err(problem(&error, Cause::WatchError)),
            };
        let Some(found) = listed.iter().find(|entry| entry.kind == *kind && !entry.name.contains('/')) else {
            let message = format!("the cluster does not serve {kind} in {api_version}; install its CRD");
            return Err(Problem::new(Cause::ParentNotInstalled, message));
        };
        resource.plural.clone_from(&found.name);
        let status_subresource = listed.iter().any(|entry| entry.name == format!("{}/status", found.name));
        Ok(Self { resource, namespaced: found.namespaced, status_subresource })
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

//! Direct reads of a stuck workload and its pods. Pods are never cached.

use costatus_api::WorkloadKind;
use costatus_core::workload::{Look, Pick, PodFacts, Sight, Workload};
use k8s_openapi::api::core::v1::{Namespace, Pod};
use kube::api::{DynamicObject, ListParams};
use kube::core::{ApiResource, GroupVersionKind, Request};
use kube::{Api, Client, Resource};
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::api::{ApiError, Failure, call};

pub(super) fn resource(kind: WorkloadKind) -> ApiResource {
    ApiResource::from_gvk(&GroupVersionKind::gvk("apps", "v1", kind.as_str()))
}

pub(super) async fn look(client: Client, kind: WorkloadKind, look: Look) -> (Look, Result<Sight, ApiError>) {
    let sight = async {
        Ok(match find(&client, kind, &look).await? {
            Some(workload) if look.pods => {
                // No answer says nothing about the pods, so the look is repeated. A refusal would not end.
                let pods = match pods(&client, kind, &workload).await {
                    Err(error) if error.failure == Failure::Unreachable => return Err(error),
                    other => other.map_err(|error| error.message),
                };
                Sight::Present(Box::new(workload), Some(pods))
            }
            Some(workload) => Sight::Present(Box::new(workload), None),
            None => {
                // It only adds to the message, so the permission for it is optional.
                let (api, resource) =
                    (Api::<Namespace>::all(client.clone()), ApiResource::erase::<Namespace>(&()));
                let namespace =
                    call("get", &resource, None, api.get_metadata_opt(&look.what.namespace)).await;
                Sight::Absent { no_namespace: matches!(namespace, Ok(None)) }
            }
        })
    }
    .await;
    (look, sight)
}

/// A list, not a get, so that it needs no permission that the watch does not.
async fn find(client: &Client, kind: WorkloadKind, look: &Look) -> Result<Option<Workload>, ApiError> {
    #[derive(Deserialize)]
    struct List {
        items: Vec<Box<RawValue>>,
    }
    let params = match &look.what.pick {
        Pick::Name(name) => ListParams::default().fields(&format!("metadata.name={name}")),
        Pick::Labels(selector) => ListParams::default().labels(&selector.to_string()),
    };
    let (resource, namespace) = (resource(kind), Some(look.what.namespace.as_str()));
    let request = Request::new(DynamicObject::url_path(&resource, namespace)).list(&params);
    call("list", &resource, namespace, async {
        let list: List = client.request(request.map_err(kube::Error::BuildRequest)?).await?;
        list.items
            .first()
            .map(|item| Workload::decode(kind, item.get()))
            .transpose()
            .map_err(kube::Error::SerdeError)
    })
    .await
}

async fn pods(client: &Client, kind: WorkloadKind, workload: &Workload) -> Result<Vec<PodFacts>, ApiError> {
    let (namespace, _) = workload.names();
    let (api, resource) = (Api::<Pod>::namespaced(client.clone(), namespace), ApiResource::erase::<Pod>(&()));
    let mut params =
        ListParams::default().labels(&workload.pod_selector().unwrap_or_default().to_string()).limit(250);
    let mut facts = Vec::new();
    loop {
        let page = call("list", &resource, Some(namespace), api.list(&params)).await?;
        facts.extend(page.items.iter().filter_map(|pod| PodFacts::of(kind, workload, pod)));
        params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
        if params.continue_token.is_none() {
            return Ok(facts);
        }
    }
}

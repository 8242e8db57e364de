//! Direct reads: of a workload whose timer has ended, and of the Events that hold a cause.

use costatus_api::WorkloadKind;
use costatus_core::workload::{Event, Found, LiveRead, Pick, Workload};
use k8s_openapi::api::core::v1 as core;
use kube::api::{DynamicObject, ListParams};
use kube::core::{ApiResource, GroupVersionKind, ListMeta, Request};
use kube::{Api, Client, Resource};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use costatus_kube::{ApiError, call};

const PAGE: u32 = 500;
/// A controller whose pods are rejected makes Events without end. This many of them name the cause well enough.
const MOST_ITEMS: usize = 10_000;

pub(super) fn resource(kind: WorkloadKind) -> ApiResource {
    ApiResource::from_gvk(&GroupVersionKind::gvk("apps", "v1", kind.as_str()))
}

/// A list, not a get, so that it needs no permission that the watch does not.
pub(super) async fn workloads(
    client: &Client,
    kind: WorkloadKind,
    read: &LiveRead,
) -> Result<Found, ApiError> {
    let params = match &read.what.pick {
        Pick::Name(name) => ListParams::default().fields(&format!("metadata.name={name}")),
        Pick::Labels(selector) => ListParams::default().labels(&selector.to_string()),
    };
    let (resource, namespace) = (resource(kind), read.what.namespace.as_str());
    let items: Vec<Box<RawValue>> = list(client, &resource, namespace, params).await?;
    if items.is_empty() {
        // It only adds to the message, so the permission for it is optional.
        let (api, resource) =
            (Api::<core::Namespace>::all(client.clone()), ApiResource::erase::<core::Namespace>(&()));
        if let Ok(None) = call("get", &resource, None, api.get_metadata_opt(namespace)).await {
            return Ok(Found::NoNamespace);
        }
    }
    let decoded = items.iter().map(|item| Workload::decode(kind, item.get())).collect::<Result<_, _>>();
    call("list", &resource, Some(namespace), async { decoded.map_err(kube::Error::SerdeError) })
        .await
        .map(Found::Workloads)
}

pub(super) async fn events(client: &Client, namespace: &str) -> Result<Vec<Event>, ApiError> {
    let resource = ApiResource::erase::<core::Event>(&());
    let with = |fields| list::<Event>(client, &resource, namespace, ListParams::default().fields(fields));
    let mut events = with(Event::WARNINGS).await?;
    if events.iter().any(Event::is_about_setup) {
        events.extend(with(Event::PULLS).await?);
    }
    Ok(events)
}

async fn list<T: DeserializeOwned>(
    client: &Client,
    resource: &ApiResource,
    namespace: &str,
    params: ListParams,
) -> Result<Vec<T>, ApiError> {
    #[derive(Deserialize)]
    struct Page<T> {
        metadata: ListMeta,
        items: Option<Vec<T>>,
    }
    let (mut params, mut items) = (params.limit(PAGE), Vec::new());
    loop {
        let request = Request::new(DynamicObject::url_path(resource, Some(namespace))).list(&params);
        let send = async { client.request::<Page<T>>(request.map_err(kube::Error::BuildRequest)?).await };
        let page = call("list", resource, Some(namespace), send).await?;
        items.extend(page.items.into_iter().flatten());
        params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
        if params.continue_token.is_none() || items.len() >= MOST_ITEMS {
            return Ok(items);
        }
    }
}

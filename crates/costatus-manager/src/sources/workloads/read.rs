//! Direct reads: of a workload whose timer has ended, and of the Events that hold a cause.

use costatus_api::WorkloadKind;
use costatus_core::workload::{Event, Found, LiveRead, Workload};
use k8s_openapi::api::core::v1 as core;
use kube::api::ListParams;
use kube::core::{ApiResource, GroupVersionKind};
use kube::{Api, Client};
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use crate::sources::list::{Pages, params_of};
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
    let params = params_of(&read.what.pick);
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
    let (mut pages, mut items) = (Pages::new(resource, Some(namespace), params.limit(PAGE)), Vec::new());
    while items.len() < MOST_ITEMS
        && let Some(page) = pages.next(client).await?
    {
        items.extend(page);
    }
    Ok(items)
}

//! Direct requests: where a kind is served, and the live read that ends a timer.

use std::collections::BTreeMap;
use std::sync::Arc;

use costatus_core::plan::MANAGED_LABEL;
use costatus_core::resource::{Found, KindPlan, LiveRead, Question, Resource, Scope};
use costatus_core::workload::Pick;
use costatus_kube::discovery::{self, Kind};
use costatus_kube::{ApiError, Failure, call, decode_json};
use kube::api::{DynamicObject, ListParams, WatchParams};
use kube::core::{GroupVersion, Request};
use kube::{Client, Resource as _};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use crate::sources::list::{Pages, params_of};

/// A page is in memory whole, and a custom resource may be large.
pub(super) const PAGE: u32 = 50;

/// The kind at the version that the plan asks for, or else at the preferred one.
pub(super) async fn discover(client: &Client, plan: &KindPlan) -> Result<Kind, ApiError> {
    discovery::find_preferring(client, &plan.kind, plan.version()).await?.ok_or_else(|| {
        let group = if plan.kind.group.is_empty() { "the core group" } else { &plan.kind.group };
        let message =
            format!("the cluster does not serve that kind in {group}; install its CRD, or correct the entry");
        ApiError { failure: Failure::NotFound, message }
    })
}

/// Carries out `read`. `served` is `None` while the kind has not been discovered.
pub(super) async fn live_read(
    client: &Client,
    plan: &KindPlan,
    served: Option<&Kind>,
    read: &LiveRead,
) -> Found {
    let namespace = match (&read.question, served) {
        (Question::Objects(lists), Some(served)) => {
            return objects(client, plan, served, lists).await.map_or(Found::NoAnswer, Found::Objects);
        }
        (Question::Objects(_), None) => return Found::NoAnswer,
        (Question::Access(namespace), _) => namespace.as_ref(),
    };
    // An aggregated API or a conversion webhook may be down by itself. The API server is asked before and after, so
    // that the start or the end of its own outage does not pass for that.
    let server_answers =
        || async { discovery::kinds_in(client, &GroupVersion::gv("apps", "v1")).await.is_ok() };
    if !server_answers().await {
        return Found::NoAnswer;
    }
    match try_kind(client, plan, namespace).await {
        Ok(()) => Found::Readable,
        Err(error) if error.failure == Failure::Shortage => Found::NoAnswer,
        Err(error) if !error.failure.is_unanswered() || server_answers().await => Found::Unreadable,
        Err(_) => Found::NoAnswer,
    }
}

/// Fails if the kind can't be discovered, listed or watched now.
async fn try_kind(client: &Client, plan: &KindPlan, namespace: Option<&String>) -> Result<(), ApiError> {
    let served = discover(client, plan).await?;
    let scopes = Scope::covering(&plan.expected, super::kind::facts(&served));
    for scope in
        scopes.into_iter().filter(|scope| namespace.is_none() || scope.namespace.as_ref() == namespace)
    {
        let params = within(&scope, ListParams::default().limit(1));
        let mut pages = Pages::new(&served.resource, scope.namespace.as_deref(), params);
        pages.metadata_only = plan.reads_only_metadata();
        pages.next::<IgnoredAny>(client).await?;
        let path = Request::new(DynamicObject::url_path(&served.resource, scope.namespace.as_deref()));
        let request = path.watch_metadata(&WatchParams::default().timeout(1), &pages.resource_version);
        let watch =
            async { client.request_stream(request.map_err(kube::Error::BuildRequest)?).await.map(drop) };
        call("watch", &served.resource, scope.namespace.as_deref(), watch).await?;
    }
    Ok(())
}

async fn objects(
    client: &Client,
    plan: &KindPlan,
    served: &Kind,
    lists: &[(Scope, Pick)],
) -> Result<BTreeMap<Arc<str>, Arc<Resource>>, ApiError> {
    let mut objects = BTreeMap::new();
    for (scope, pick) in lists {
        let params = within(scope, params_of(pick).limit(PAGE));
        let mut pages = Pages::new(&served.resource, scope.namespace.as_deref(), params);
        pages.metadata_only = plan.reads_only_metadata();
        while let Some(page) = pages.next::<Box<RawValue>>(client).await? {
            let decode = |json: &str| Some((key_of(json)?, Arc::new(plan.decode(json))));
            objects.extend(page.iter().filter_map(|json| decode(json.get())));
        }
    }
    Ok(objects)
}

/// Only a list by name, or of everything, is ever limited to what we have applied.
fn within(scope: &Scope, params: ListParams) -> ListParams {
    if scope.only_applied { params.labels(MANAGED_LABEL) } else { params }
}

/// `namespace/name`, or `name`.
fn key_of(json: &str) -> Option<Arc<str>> {
    #[derive(Deserialize)]
    struct Object {
        metadata: costatus_core::metadata::Identity,
    }
    decode_json::<Object>(json).ok().map(|object| object.metadata.to_string().into())
}

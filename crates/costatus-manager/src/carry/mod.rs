//! What mirrors and gates share: reading whole watches, and writing the status of many objects.

mod writer;

use std::sync::Arc;
use std::time::Duration;

use costatus_core::carry::{Cause, Identity, Problem};
use kube::api::{DynamicObject, Patch, PatchParams};
use kube::core::{ApiResource, Request};
use kube::{Client, Resource};
use serde::Serialize;
use serde::de::DeserializeOwned;
pub use writer::{Sent, Write, Writer};

use crate::api::{ApiError, Failure, call};
use crate::retry::rest;
use crate::watch::{Decode, Health, Subscription, Wake};

/// A pass looks at every object, so a burst of events should make one pass and not many.
const BETWEEN_PASSES: Duration = Duration::from_millis(50);

/// Why there is nothing to go by.
pub(crate) enum Blind {
    Syncing,
    Failed(Problem),
}

impl From<ApiError> for Blind {
    fn from(error: ApiError) -> Self {
        Self::Failed(problem(&error, Cause::WatchError))
    }
}

pub(crate) fn problem(error: &ApiError, otherwise: Cause) -> Problem {
    Problem::new(
        if error.failure == Failure::Denied { Cause::PermissionMissing } else { otherwise },
        &error.message,
    )
}

/// Succeeds only while the watch shows the present.
fn live<T: Decode>(watch: &mut Subscription<T>) -> Result<(), Blind> {
    match watch.poll().health {
        Health::Live => Ok(()),
        Health::Syncing => Err(Blind::Syncing),
        Health::Failed(error) => Err(error.into()),
    }
}

/// The objects of a live watch, and a problem that names one that could not be decoded.
pub(crate) fn read<T: Decode>(
    kind: &str,
    watch: &mut Subscription<T>,
) -> Result<(Vec<Arc<T>>, Option<Problem>), Blind> {
    live(watch)?;
    let (mut objects, mut unreadable) = (Vec::new(), None);
    for (key, object) in watch.objects() {
        match object {
            Ok(object) => objects.push(object),
            Err(why) => {
                unreadable =
                    Some(Problem::new(Cause::WatchError, format!("can't decode {kind} {key}: {why}")));
            }
        }
    }
    Ok((objects, unreadable))
}

/// All the objects or none, for a count that one missing object would make wrong.
pub(crate) fn read_all<T: Decode>(kind: &str, watch: &mut Subscription<T>) -> Result<Vec<Arc<T>>, Blind> {
    let (objects, unreadable) = read(kind, watch)?;
    unreadable.map_or(Ok(objects), |problem| Err(Blind::Failed(problem)))
}

/// Waits until the next pass is due.
pub(crate) async fn pause(wake: &Wake, most: Option<Duration>) {
    if most != Some(Duration::ZERO) {
        tokio::time::sleep(BETWEEN_PASSES).await;
        rest(wake, most.map(|most| most.saturating_sub(BETWEEN_PASSES))).await;
    }
}

/// Passes on only the reports that differ from the one before.
pub(crate) fn on_change<R: PartialEq>(mut tell: impl FnMut(&R)) -> impl FnMut(R, Duration) {
    let mut last = None;
    move |report, _| {
        if last.as_ref() != Some(&report) {
            tell(last.insert(report));
        }
    }
}

/// Patches the status subresource, or else the object itself. `None` means that the object has changed or gone.
pub async fn patch_status<R: DeserializeOwned>(
    client: &Client,
    resource: &ApiResource,
    subresource: bool,
    object: &Identity,
    patch: &Patch<impl Serialize>,
) -> Result<Option<R>, Problem> {
    let force = matches!(patch, Patch::Apply(_));
    let params = PatchParams { field_manager: Some("costatus".to_owned()), force, ..PatchParams::default() };
    let path = Request::new(DynamicObject::url_path(resource, object.namespace()));
    let mut named = resource.clone();
    let request = if subresource {
        named.plural.push_str("/status");
        path.patch_subresource("status", &object.name, &params, patch)
    } else {
        path.patch(&object.name, &params, patch)
    };
    let send = async { client.request(request.map_err(kube::Error::BuildRequest)?).await };
    match call("patch", &named, object.namespace(), send).await {
        Ok(reply) => Ok(Some(reply)),
        Err(error) if matches!(error.failure, Failure::Conflict | Failure::NotFound) => Ok(None),
        // This is how the server says that another object now has the name.
        Err(error) if error.failure == Failure::Refused && error.message.contains("metadata.uid") => Ok(None),
        Err(error) => Err(problem(&error, Cause::WriteError)),
    }
}

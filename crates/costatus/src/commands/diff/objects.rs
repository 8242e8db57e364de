//! What would happen to each object, by the API server's own dry run.

use std::time::Duration;

use costatus_api::OWNER_ANNOTATION;
use costatus_core::config::ObjectId;
use costatus_kube::{ApiError, Failure, call, call_within};
use costatus_operator::execute::{FIELD_MANAGER, Kinds, Mark, Placed, Placement};
use futures::{StreamExt, TryStreamExt, stream};
use kube::api::{DynamicObject, Patch, PatchParams};
use kube::{Api, Client, ResourceExt};
use serde_json::{Value, json};

use super::mask;
use crate::output::layout::paragraph;
use crate::output::{self, Style, Text};

const AT_ONCE: usize = 8;
/// Admission webhooks may take this long.
const APPLY_WITHIN: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Keep,
    Create,
    Update,
    Prune,
    /// It is no longer rendered, but its kind is never pruned.
    Release,
    Fail,
}

pub struct Change {
    id: ObjectId,
    pub action: Action,
    /// Masked already.
    sides: [Value; 2],
    why: String,
}

impl Change {
    fn new(id: &ObjectId, action: Action) -> Self {
        Self { id: id.clone(), action, sides: Default::default(), why: String::new() }
    }

    fn failed(id: &ObjectId, why: String) -> Self {
        Self { why, ..Self::new(id, Action::Fail) }
    }

    pub fn text(&self) -> anyhow::Result<Text> {
        let Self { id, sides: [old, new], why, .. } = self;
        let text = match self.action {
            Action::Keep => return Ok(Text::new()),
            Action::Create | Action::Update => {
                let (label, old) =
                    if old.is_null() { ("absent", String::new()) } else { ("live", output::yaml(old)?) };
                let (old_label, new_label) = (format!("{id}, {label}"), format!("{id}, rendered"));
                output::diff::unified((&old_label, &old), (&new_label, &output::yaml(new)?))
                    .unwrap_or_default()
            }
            Action::Prune => paragraph(0, Style::Bad, &format!("{id} would be pruned.")),
            Action::Release => {
                paragraph(0, Style::Warn, &format!("{id} would be left behind: its kind is never pruned."))
            }
            Action::Fail => paragraph(0, Style::Bad, &format!("{id} would fail: {why}")),
        };
        Ok(text.plain("\n"))
    }
}

/// The changes to the objects that the config `owner` renders.
pub async fn applied(
    client: &Client,
    owner: &str,
    placement: &Placement<'_>,
) -> Result<Vec<Change>, ApiError> {
    let work = placement.placed.iter().map(|placed| apply(client, owner, placed, &placement.placed));
    let mut changes: Vec<_> = stream::iter(work).buffered(AT_ONCE).try_collect().await?;
    for (id, error) in &placement.unknown {
        if error.failure != Failure::NotFound {
            return Err(error.clone());
        }
        changes.push(Change::failed(id, error.to_string()));
    }
    Ok(changes)
}

async fn apply(
    client: &Client,
    owner: &str,
    placed: &Placed<'_>,
    all: &[Placed<'_>],
) -> Result<Change, ApiError> {
    let Placed { object, id, resource, .. } = placed;
    let namespace = id.namespace.as_deref();
    let api: Api<DynamicObject> = match namespace {
        Some(namespace) => Api::namespaced_with(client.clone(), namespace, resource),
        None => Api::all_with(client.clone(), resource),
    };
    let live = match call("get", resource, namespace, api.get(&id.name)).await {
        Err(error) if error.failure == Failure::NotFound => None,
        other => Some(other?),
    };
    let marked = live.as_ref().and_then(|live| live.annotations().get(OWNER_ANNOTATION));
    if let Some(other) = marked.filter(|marked| **marked != format!("config/{owner}")) {
        return Ok(Change::failed(id, format!("it belongs to {other}")));
    }
    let manifest = object.manifest(owner, namespace, None);
    let (params, patch) = (PatchParams::apply(FIELD_MANAGER).force().dry_run(), Patch::Apply(&manifest));
    let reply =
        call_within(APPLY_WITHIN, "patch", resource, namespace, api.patch(&id.name, &params, &patch)).await;
    let needed = |other: &Placed| {
        (other.id.is_crd() && other.id.name == format!("{}.{}", resource.plural, resource.group))
            || (other.id.group.is_empty()
                && other.id.kind == "Namespace"
                && Some(&*other.id.name) == namespace)
    };
    let sides = match (live, reply) {
        (Some(live), Ok(reply)) => [json!(live), json!(reply)],
        // The server's defaults would only bury what the bundle says.
        (None, Ok(_)) => [Value::Null, manifest.into()],
        // A dry run creates no namespace or CRD for it.
        (None, Err(error)) if error.failure == Failure::NotFound && all.iter().any(needed) => {
            [Value::Null, manifest.into()]
        }
        (_, Err(error)) if error.failure == Failure::Denied => return Err(error),
        (_, Err(mut error)) => {
            if id.is_secret() && error.failure != Failure::NotFound {
                error.message =
                    format!("{id} was not accepted; the answer is left out, because it may quote the data");
            }
            return if error.failure == Failure::Unreachable {
                Err(error)
            } else {
                Ok(Change::failed(id, error.message))
            };
        }
    };
    let sides = mask::objects(id, sides);
    Ok(match &sides {
        [old, new] if old == new => Change::new(id, Action::Keep),
        [Value::Null, _] => Change { sides, ..Change::new(id, Action::Create) },
        _ => Change { sides, ..Change::new(id, Action::Update) },
    })
}

/// The changes to the `stale` objects of the inventory. Those that are gone or no longer ours have none.
pub async fn pruned(client: &Client, owner: &str, stale: Vec<&ObjectId>) -> Result<Vec<Change>, ApiError> {
    let (mut kinds, mut changes) = (Kinds::default(), Vec::new());
    for same_kind in stale.chunk_by(|a, b| (&a.group, &a.kind) == (&b.group, &b.kind)) {
        let Some(first) = same_kind.first() else { continue };
        let Some(resource) = kinds.locate(client, first).await? else { continue };
        for id in same_kind {
            let mark = Mark::read(client, &resource, id.namespace.as_deref(), &id.name).await?;
            if mark.and_then(|mark| mark.owner) == Some(format!("config/{owner}")) {
                changes.push(Change::new(
                    id,
                    if id.is_never_pruned() { Action::Release } else { Action::Prune },
                ));
            }
        }
    }
    Ok(changes)
}

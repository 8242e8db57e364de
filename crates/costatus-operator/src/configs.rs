//! OperatorConfigs: one component, with its own StatusManager and tasks, for each.

use std::collections::{BTreeSet, HashMap};
use std::convert::Infallible;

use costatus_api::{ClusterOperator, OWNER_ANNOTATION};
use costatus_kube::{Decode, Health, Query, Subscription, Wake, decode_json};
use kube::ResourceExt;
use kube::core::ApiResource;
use tokio::task::JoinSet;

use crate::component;
use crate::config_watch::{self, Config};
use crate::context::Context;
use crate::execute::{Claims, recorded_names};

/// Keeps a component running for each config. A component ends by itself once it has cleaned up after its config.
pub(crate) async fn run(context: Context) -> Infallible {
    let wake = Wake::default();
    let mut configs =
        Subscription::<Config>::new(&context.watches, Query::all(config_watch::resource()), &wake);
    let mut leftovers = Some(leftovers(&context, &wake));
    let claims = Claims::default();
    let (mut tasks, mut running) = (JoinSet::new(), HashMap::new());
    let mut wanted = BTreeSet::new();
    loop {
        let changes = configs.poll();
        if changes.health == Health::Live {
            if changes.relisted {
                wanted.extend(configs.objects().into_iter().map(|(name, _)| name.to_string()));
            }
            wanted.extend(
                changes.keys.iter().filter(|name| configs.get(name).is_some()).map(ToString::to_string),
            );
            if let Some(names) = leftovers.as_ref().and_then(|names| names()) {
                wanted.extend(names);
                leftovers = None;
            }
            for name in std::mem::take(&mut wanted) {
                if context.settings.handles(&name) && !running.values().any(|other| *other == name) {
                    running.insert(
                        tasks.spawn(component::run(context.clone(), name.clone(), claims.clone())).id(),
                        name,
                    );
                }
            }
            context.metrics.set_ready();
        }
        tokio::select! {
            () = wake.notified() => {}
            Some(ended) = tasks.join_next_with_id() => {
                let id = ended.as_ref().map_or_else(tokio::task::JoinError::id, |(id, _)| *id);
                let Some(name) = running.remove(&id) else { continue };
                context.metrics.components.remove(&name);
                if let Err(error) = &ended {
                    tracing::error!(name, %error, "a component died, and is being restarted");
                    tokio::time::sleep(std::time::Duration::from_secs(1)).await;
                }
                wanted.extend((ended.is_err() || configs.get(&name).is_some()).then_some(name));
            }
        }
    }
}

/// Whether a ClusterOperator is one that a config's StatusManager has written.
struct Written(bool);

impl Decode for Written {
    fn decode(_: &str, json: &str) -> Result<Self, String> {
        let object: ClusterOperator = decode_json(json)?;
        let owned =
            object.annotations().get(OWNER_ANNOTATION) == Some(&format!("config/{}", object.name_any()));
        // One that was handed over to a config yet to be created still shows its old operator's status.
        let status = object.status.unwrap_or_default();
        let ours = status.conditions.is_empty()
            || status.extension.is_some_and(|extension| extension.contains_key("costatus"));
        Ok(Self(owned && ours))
    }
}

/// Gives the names of all that earlier runs left behind, once they are known. Their configs may be gone.
fn leftovers(context: &Context, wake: &Wake) -> impl Fn() -> Option<Vec<String>> + use<> {
    let records = recorded_names(&context.watches, &context.settings.namespace, wake);
    let operators = Subscription::<Written>::new(
        &context.watches,
        Query::all(ApiResource::erase::<ClusterOperator>(&())),
        wake,
    );
    move || {
        let mut names = records().filter(|_| operators.health() == Health::Live)?;
        let written = operators
            .objects()
            .into_iter()
            .filter(|(_, object)| object.as_ref().is_ok_and(|written| written.0));
        names.extend(written.map(|(name, _)| name.to_string()));
        Some(names)
    }
}

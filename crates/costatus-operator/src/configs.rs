//! OperatorConfigs: one component, with its own StatusManager and tasks, for each.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::sync::Arc;

use costatus_api::{ClusterOperator, OWNER_ANNOTATION};
use costatus_kube::{Decode, Health, Query, Subscription, Wake, decode_json, supervise};
use kube::ResourceExt;
use kube::core::ApiResource;
use tokio::task::{JoinError, JoinSet};

use crate::component;
use crate::config_watch::{self, Config};
use crate::context::Context;
use crate::execute::{ApplyLocks, recorded_names};

pub(crate) async fn run(context: Arc<Context>) -> Infallible {
    // A death drops every component, and the next start continues from what they have stored.
    supervise("OperatorConfigs", || follow_configs(&context), |_| {}).await
}

/// Keeps a component running for each config. A component outlives its config, and ends by itself once it has
/// cleaned up. That is why this is no `Controller`, which never reconciles a deleted object.
async fn follow_configs(context: &Arc<Context>) -> Result<Infallible, JoinError> {
    let wake = Wake::default();
    let mut configs =
        Subscription::<Config>::new(&context.watches, Query::all(config_watch::resource()), &wake);
    let mut leftovers = Some(leftovers(context, &wake));
    let apply_locks = ApplyLocks::default();
    let (mut tasks, mut running, mut wanted) = (JoinSet::new(), BTreeSet::new(), BTreeSet::new());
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
                if context.settings.handles(&name) && running.insert(name.clone()) {
                    tasks.spawn(run_component(context.clone(), name, apply_locks.clone()));
                }
            }
            context.metrics.set_ready();
        }
        tokio::select! {
            () = wake.notified() => {}
            Some(ended) = tasks.join_next() => {
                let name = ended?;
                running.remove(&name);
                // The config may have been created again meanwhile.
                wanted.extend(configs.get(&name).map(|_| name));
            }
        }
    }
}

/// Returns the name once the component has finished.
async fn run_component(context: Arc<Context>, name: String, apply_locks: ApplyLocks) -> String {
    let start = || component::run(context.clone(), name.clone(), apply_locks.clone());
    supervise(&format!("component {name}"), start, |_| {}).await;
    name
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

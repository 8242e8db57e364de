//! The controller of mirrors and of gates: one task for each object, which does its work and writes its status.

mod object;
mod task;

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use costatus_api::Condition;
use costatus_core::problem::Problem;
use costatus_kube::{Health, Query, Subscription, Wake, Watches};
use kube::core::ApiResource;
pub(crate) use object::Object;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio_util::task::AbortOnDropHandle;

use crate::context::Context;

/// A custom resource that carries status from one place to another.
pub(crate) trait Carrier: kube::Resource<DynamicType = ()> + Sized + 'static {
    type Spec: DeserializeOwned + Send + Sync;
    type Status: Clone + Default + PartialEq + Serialize + DeserializeOwned + Send + Sync;
    /// All that an object's work depends on. The work restarts when this changes.
    type Rule: Clone + PartialEq + Send + Sync;

    /// The rule of each object, or why it has none. The oldest come first.
    fn rules(objects: &[Arc<Object<Self>>]) -> Vec<Result<Self::Rule, Problem>>;

    /// Does the work, and tells of each pass and how long it took.
    fn work(
        watches: Watches,
        namespace: &str,
        rule: Self::Rule,
        tell: impl FnMut(Outcome<Self>, Duration) + Send,
    ) -> impl Future<Output = Infallible> + Send;

    /// The `observedGeneration` and `conditions` of a status.
    fn common(status: &mut Self::Status) -> (&mut i64, &mut Vec<Condition>);
}

/// What one pass found.
pub(crate) struct Outcome<C: Carrier> {
    /// All of the status but its common fields.
    pub details: C::Status,
    /// The reason and message of a true Ready condition, or what is wrong.
    pub ready: Result<(&'static str, String), Problem>,
}

struct Running<C: Carrier> {
    generation: i64,
    rule: Result<C::Rule, Problem>,
    _task: AbortOnDropHandle<()>,
}

fn resource<C: Carrier>() -> ApiResource {
    ApiResource::erase::<C>(&())
}

/// Keeps a task running for each object. While the CRD is missing there are none.
pub(crate) async fn run<C: Carrier>(context: Context) -> Infallible {
    let wake = Wake::default();
    let mut watch = Subscription::<Object<C>>::new(&context.watches, Query::all(resource::<C>()), &wake);
    let mut running = HashMap::<Box<str>, Running<C>>::new();
    loop {
        // While the watch is blind, any of the objects may have been edited or deleted, so all work stops.
        let seen = if watch.poll().health == Health::Live { watch.objects() } else { Vec::new() };
        let mut objects: Vec<_> = seen
            .into_iter()
            .filter_map(|(_, object)| object.ok())
            .filter(|object| context.settings.handles(&object.identity.name))
            .collect();
        let is_running = |object: &Arc<Object<C>>| {
            running.get(&object.identity.uid).is_some_and(|task| task.generation == object.generation)
        };
        if objects.len() != running.len() || !objects.iter().all(is_running) {
            // The sort is stable, so those of the same second stay in the order of their names.
            objects.sort_by_key(|object| object.created);
            let mut before = std::mem::take(&mut running);
            for (object, rule) in objects.iter().zip(C::rules(&objects)) {
                let (uid, generation) = (object.identity.uid.clone(), object.generation);
                let kept =
                    before.remove(&uid).filter(|task| task.generation == generation && task.rule == rule);
                let start = || {
                    let task = tokio::spawn(task::run(context.clone(), object.clone(), rule.clone()));
                    Running { generation, rule, _task: AbortOnDropHandle::new(task) }
                };
                running.insert(uid, kept.unwrap_or_else(start));
            }
        }
        wake.notified().await;
    }
}

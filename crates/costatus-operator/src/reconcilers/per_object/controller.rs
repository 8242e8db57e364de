//! Keeps a worker running for each object, and each object's status equal to its worker's outcome.

use std::collections::{HashMap, HashSet};
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use costatus_core::problem::Problem;
use costatus_kube::status_writer::{Write, apply_status};
use costatus_kube::{
    Death, Failure, Health, Lane, Query, Subscription, Wake, budget_of, catch_panic, lock, supervise,
};
use futures::channel::mpsc::{self, UnboundedSender};
use futures::{StreamExt, future};
use jiff::Timestamp;
use kube::api::ObjectMeta;
use kube::core::ApiResource;
use kube_runtime::Controller;
use kube_runtime::controller::Action;
use kube_runtime::reflector::store::Writer;
use kube_runtime::reflector::{ObjectRef, store};
use kube_runtime::watcher::Event;
use tokio_util::task::AbortOnDropHandle;

use super::item::Item;
use super::object::Object;
use super::resource::{Specified, WorkerResource};
use super::{status, worker};
use crate::context::Context;

const AFTER_A_PANIC: Duration = Duration::from_secs(5);

pub(crate) async fn run<K: WorkerResource>(context: Context) -> Infallible {
    // A death drops every worker, so no work goes on from an object that may have changed.
    supervise(
        &format!("{} controller", K::kind(&())),
        || control::<K>(&context),
        |_| count_death::<K>(&context),
    )
    .await
}

/// The code that has died is what would show that in a status, so the metrics show it.
fn count_death<K: WorkerResource>(context: &Context) {
    context.metrics.monitor.record_reconcile(&K::kind(&()), Duration::ZERO, false);
}

async fn control<K: WorkerResource>(context: &Context) -> Result<Infallible, &'static str> {
    let (reader, mut writer) = store();
    writer.apply_watcher_event(&Event::InitDone);
    let ((changed, changed_objects), (requeue, new_outcomes)) = (mpsc::unbounded(), mpsc::unbounded());
    let controller = Controller::for_stream(changed_objects.map(Ok), reader)
        .reconcile_on(new_outcomes)
        .run(reconcile::<K>, error_policy::<K>, Arc::new(context.clone()))
        // The error policy has seen each error, but for a requeue of an object that has gone since.
        .for_each(|_| future::ready(()));
    let workers = Workers { context, running: HashMap::new(), store: writer, changed, requeue };
    tokio::select! {
        never = workers.follow_objects() => match never {},
        () = controller => Err("the controller ended"),
    }
}

async fn reconcile<K: WorkerResource>(item: Arc<Item<K>>, context: Arc<Context>) -> Result<Action, Death> {
    catch_panic(write_status(&item, &context)).await
}

#[expect(clippy::needless_pass_by_value, reason = "the Controller sets the signature")]
fn error_policy<K: WorkerResource>(item: Arc<Item<K>>, death: &Death, context: Arc<Context>) -> Action {
    tracing::error!(name = %item.object.identity, cause = %death, "the write of a status died");
    count_death::<K>(&context);
    Action::requeue(AFTER_A_PANIC)
}

async fn write_status<K: WorkerResource>(item: &Item<K>, context: &Context) -> Action {
    let Item { object, outcome, writer, .. } = item;
    let needed = lock(outcome).as_ref().map(|outcome| status::desired(object, outcome, Timestamp::now()));
    let needed = needed
        .filter(|status| *status != object.status)
        .map(|status| Write::new(object.identity.clone(), status));
    let resource = ApiResource::erase::<K>(&());
    let share = budget_of(&context.watches).share();
    let send = |write| share.run(Lane::Status, || apply_status(&context.client, &resource, write));
    let wait = writer.lock().await.write_own(needed, send).await;
    wait.map_or_else(Action::await_change, Action::requeue)
}

/// The workers, and the Controller's store of their objects.
struct Workers<'a, K: WorkerResource> {
    context: &'a Context,
    /// By the object's UID.
    running: HashMap<Box<str>, Running<K>>,
    store: Writer<Item<K>>,
    changed: UnboundedSender<Item<K>>,
    requeue: UnboundedSender<ObjectRef<Item<K>>>,
}

struct Running<K: WorkerResource> {
    item: Item<K>,
    job: Result<K::Job, Problem>,
    _task: AbortOnDropHandle<()>,
}

impl<K: WorkerResource> Workers<'_, K> {
    /// This is no part of the reconciler, because a Controller does not reconcile a deleted object, and because a
    /// worker must stop at once, not after a status write that hangs.
    async fn follow_objects(mut self) -> Infallible {
        let (wake, query) = (Wake::default(), Query::all(ApiResource::erase::<K>(&())));
        let mut watch = Subscription::<Object<K>>::new(&self.context.watches, query, &wake);
        loop {
            let seen = match watch.poll().health {
                Health::Live => watch.objects(),
                // Any object may have been edited or deleted, so all work stops.
                Health::Failed(error) if error.failure != Failure::Throttled => Vec::new(),
                // The watch is about to go on. Stopping the workers would make each list its objects again.
                Health::Syncing | Health::Failed(_) => {
                    wake.notified().await;
                    continue;
                }
            };
            let mut objects: Vec<_> = (seen.into_iter().filter_map(|(_, object)| object.ok()))
                .filter(|object| self.context.settings.handles(&object.identity.name))
                .collect();
            if objects.len() != self.running.len() || !objects.iter().all(|object| self.is_running(object)) {
                // The sort is stable, so those of the same second stay in the order of their names.
                objects.sort_by_key(|object| object.created);
                self.assign_jobs(&objects);
            }
            objects.into_iter().for_each(|object| self.update(object));
            wake.notified().await;
        }
    }

    fn is_running(&self, object: &Object<K>) -> bool {
        self.running
            .get(&object.identity.uid)
            .is_some_and(|running| running.item.object.generation == object.generation)
    }

    /// Stops each worker whose object or job has changed, and starts those that are missing.
    fn assign_jobs(&mut self, objects: &[Arc<Object<K>>]) {
        let specs: Vec<_> = (objects.iter())
            .map(|object| Specified {
                identity: &object.identity,
                spec: object.spec.as_ref().map_err(Problem::clone),
            })
            .collect();
        let (unchanged, new): (Vec<_>, Vec<_>) =
            objects.iter().zip(K::jobs(&specs)).partition(|(object, job)| {
                self.is_running(object)
                    && self.running.get(&object.identity.uid).is_some_and(|running| running.job == *job)
            });
        let unchanged: HashSet<_> = unchanged.iter().map(|(object, _)| &object.identity.uid).collect();
        for (_, stopped) in self.running.extract_if(|uid, _| !unchanged.contains(uid)) {
            self.store.apply_watcher_event(&Event::Delete(stopped.item));
        }
        for (object, job) in new {
            let metadata = ObjectMeta { name: Some(object.identity.to_string()), ..ObjectMeta::default() };
            let (requeue, reference) = (self.requeue.clone(), ObjectRef::new(&object.identity.to_string()));
            let on_change = move || drop(requeue.unbounded_send(reference.clone()));
            let (outcome, task) = worker::start(self.context.clone(), object, job.clone(), on_change);
            let item = Item { metadata, object: object.clone(), outcome, writer: Arc::default() };
            self.store.apply_watcher_event(&Event::Apply(item.clone()));
            self.running.insert(object.identity.uid.clone(), Running { item, job, _task: task });
        }
    }

    /// Has the object reconciled if it has changed.
    fn update(&mut self, object: Arc<Object<K>>) {
        let Some(Running { item, .. }) = self.running.get_mut(&object.identity.uid) else { return };
        if !Arc::ptr_eq(&item.object, &object) {
            item.object = object;
            self.store.apply_watcher_event(&Event::Apply(item.clone()));
            let _ = self.changed.unbounded_send(item.clone());
        }
    }
}

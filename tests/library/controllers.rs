//! What is inferred of a real kube-runtime Controller: the generation of a result, and the state of its watch.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use costatus_devcluster::{Identity, Status};
use costatus_manager::{ControllerOptions, Output, StatusManager, Timeouts};
use futures::{FutureExt, StreamExt};
use kube::api::{ApiResource, DynamicObject, GroupVersionKind, Patch, PatchParams};
use kube::runtime::controller::{Action, Controller};
use kube::runtime::reflector::ObjectRef;
use kube::runtime::{finalizer, watcher};
use kube::{Api, Client};
use serde_json::json;
use tokio::sync::{mpsc, oneshot, watch};
use tokio_util::task::AbortOnDropHandle;

use super::shop::{object, ready, shop_env};
use crate::support::TestEnv;

pub fn kind(kind: &str) -> ApiResource {
    ApiResource::from_gvk(&GroupVersionKind::gvk("example.com", "v1", kind))
}

/// The object `main` of `kind_name` as an output.
pub fn output(env: &TestEnv, kind_name: &str) -> Output {
    Output::conditions(ObjectRef::<DynamicObject>::new_with("main", kind(kind_name)).within(env.name))
}

/// A reconcile that has begun, of that generation. It succeeds when the test drops the sender.
type Begun = (i64, oneshot::Sender<()>);

/// Runs a Controller of Shops with `client`, whose reconciles the test ends.
fn run(env: &TestEnv, client: Client) -> Result<(mpsc::UnboundedReceiver<Begun>, AbortOnDropHandle<usize>)> {
    let mut timeouts = Timeouts::default();
    timeouts.error = Duration::from_secs(1);
    let mut manager =
        StatusManager::for_output(env.cluster.client()?, output(env, "Shop"), "1")?.with_timeouts(timeouts);
    let (begin, begun) = mpsc::unbounded_channel();
    let reconcile = move |shop: Arc<DynamicObject>, _| {
        let (end, ended) = oneshot::channel();
        drop(begin.send((shop.metadata.generation.unwrap_or(0), end)));
        async {
            drop(ended.await);
            // The timer's request is then waiting whenever an edit comes.
            Ok::<_, kube::Error>(Action::requeue(Duration::from_hours(1)))
        }
    };
    let api = Api::namespaced_with(client, env.name, &kind("Shop"));
    let controller = Controller::new_with(api, watcher::Config::default(), kind("Shop"));
    let (store, options) = (controller.store(), ControllerOptions::for_dyntype(kind("Shop")));
    let results = controller.run(reconcile, |_, _, _| Action::await_change(), Arc::new(()));
    let results = manager.controller_with("Shops", store, results, options)?;
    Ok((begun, AbortOnDropHandle::new(tokio::spawn(manager.run_until(results.count())))))
}

/// Ends each reconcile at once, until the status passes `test`.
async fn succeed_until(
    env: &TestEnv,
    begun: &mut mpsc::UnboundedReceiver<Begun>,
    test: impl Fn(&Status) -> bool,
) -> Result<Status> {
    tokio::select! {
        status = env.until("the reconciles to show", test) => status,
        () = async { while begun.recv().await.is_some() {} } => anyhow::bail!("the Controller has stopped"),
    }
}

fn is_ready_for(generation: i64) -> impl Fn(&Status) -> bool {
    move |status| status.is("Ready") && status.observed_generation == Some(generation)
}

#[tokio::test]
async fn the_success_of_an_older_generation_does_not_make_a_newer_one_ready() -> Result<()> {
    let env = shop_env("overtaken").await?;
    env.apply(&object("Shop", "main", "one")).await?;
    let (mut begun, _running) = run(&env, env.cluster.client()?)?;
    succeed_until(&env, &mut begun, is_ready_for(1)).await?;

    let shops = Api::<DynamicObject>::namespaced_with(env.cluster.client()?, env.name, &kind("Shop"));
    let touch = Patch::Merge(json!({"metadata": {"labels": {"touched": "yes"}}}));
    shops.patch("main", &PatchParams::default(), &touch).await?;
    let old = begun.recv().await;
    assert!(matches!(old, Some((1, _))));
    env.apply(&object("Shop", "main", "two")).await?;
    // A watch keeps its order, so once this object's reconcile has begun, the store has the edit too.
    env.apply(&object("Shop", "later", "one")).await?;
    drop(begun.recv().await);
    drop(old);

    let new = begun.recv().await;
    assert!(matches!(new, Some((2, _))));
    let waiting = env.until("Ready to be taken back", |status| status.is("Reconciling")).await?;
    assert!(waiting.is_not("Ready") && waiting.observed_generation == Some(1), "{waiting}");
    drop(new);
    succeed_until(&env, &mut begun, is_ready_for(2)).await.map(drop)
}

#[tokio::test]
async fn a_watch_that_is_refused_is_a_failure_until_it_is_granted() -> Result<()> {
    let env = shop_env("unwatched").await?;
    env.apply(&object("Shop", "main", "one")).await?;
    env.kubectl("create role lister --verb=list --resource=shops").await?;
    env.kubectl("create rolebinding lister --role=lister --user=NAME").await?;
    let (begun, _running) = run(&env, env.cluster.client_as(&Identity::user(env.name))?)?;
    drop(begun);
    let stalled = env.until("Stalled", |status| status.is("Stalled")).await?;
    assert_eq!(stalled.reason("Stalled"), "WatchError");
    env.until("the cause", |status| status.message("Stalled").contains(r#"cannot watch resource "shops""#))
        .await?;
    env.always(0, "not Ready", |status| status.is_not("Ready")).await?;

    env.kubectl("create role watcher --verb=watch --resource=shops").await?;
    env.kubectl("create rolebinding watcher --role=watcher --user=NAME").await?;
    ready(&env).await.map(drop)
}

#[tokio::test]
async fn adding_a_finalizer_is_no_success_and_an_operator_that_is_there_first_releases_nothing_early()
-> Result<()> {
    let env = shop_env("finalized").await?;
    let client = env.cluster.client()?;
    let mut manager = StatusManager::for_output(client.clone(), output(&env, "Shop"), "1")?;
    let api = Api::<DynamicObject>::namespaced_with(client, env.name, &kind("Shop"));
    let (mend, is_mended) = watch::channel(false);
    let reconcile = move |shop, api: Arc<Api<DynamicObject>>| {
        let outcome = if *is_mended.borrow() {
            Ok(Action::await_change())
        } else {
            Err(std::io::Error::other("no stock"))
        };
        // The work takes a while, so a manager that believes the first result has the time to publish it.
        let work = |_| tokio::time::sleep(Duration::from_secs(1)).map(|()| outcome);
        async move { finalizer(&api, "example.com/cleanup", shop, work).await }
    };
    let controller = Controller::new_with(api.clone(), watcher::Config::default(), kind("Shop"));
    let (store, options) = (controller.store(), ControllerOptions::for_dyntype(kind("Shop")));
    let results =
        controller.run(reconcile, |_, _, _| Action::requeue(Duration::from_millis(200)), Arc::new(api));
    let results = manager.controller_with("Shops", store.clone(), results, options)?;
    let _running = AbortOnDropHandle::new(tokio::spawn(manager.run_until(results.count())));
    store.wait_until_ready().await?;

    env.apply(&object("Shop", "main", "one")).await?;
    env.until("the failure", |status| status.message("Ready").contains("no stock")).await?;
    env.always(0, "not installed", |status| status.is_not("Ready") && status.costatus["version"].is_null())
        .await?;
    mend.send(true)?;
    assert_eq!(ready(&env).await?.costatus["version"], "1");
    Ok(())
}

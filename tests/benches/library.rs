//! What a Controller of 10,000 objects costs as a source, against a real API server. `make bench-library` runs it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use costatus_devcluster::{Cluster, Identity, Options, PATIENCE};
use costatus_manager::{ControllerOptions, ObjectStatus, Output, StatusManager};
use futures::{StreamExt, TryStreamExt, stream};
use kube::api::PostParams;
use kube::runtime::controller::{Action, Controller};
use kube::runtime::reflector::ObjectRef;
use kube::runtime::watcher;
use kube::{Api, CustomResource, CustomResourceExt};
use rustix::time::{ClockId, clock_gettime};
use tokio::time::sleep;
use tokio_util::task::AbortOnDropHandle;

const OBJECTS: usize = 10_000;
const REQUEUE: Duration = Duration::from_secs(1);
const WINDOW: Duration = Duration::from_secs(20);
/// Longer than the grace, and than the pause between two writes that only reword.
const SETTLE: Duration = Duration::from_secs(8);

#[derive(Clone, Debug, CustomResource, serde::Deserialize, serde::Serialize, schemars::JsonSchema)]
#[kube(group = "example.com", version = "v1", kind = "Item", status = "ObjectStatus")]
struct ItemSpec {}

/// What the reconciles do, and how many there have been.
#[derive(Default)]
struct Work {
    fail: AtomicBool,
    reword: AtomicBool,
    count: AtomicU32,
}

fn controller(api: Api<Item>) -> Controller<Item> {
    Controller::new(api, watcher::Config::default())
}

async fn reconcile(_: Arc<Item>, work: Arc<Work>) -> std::io::Result<Action> {
    let count = work.count.fetch_add(1, Relaxed);
    if work.fail.load(Relaxed) {
        let attempt = if work.reword.load(Relaxed) { count } else { 0 };
        return Err(std::io::Error::other(format!("the backend refused request {attempt}")));
    }
    Ok(Action::requeue(REQUEUE))
}

fn retry(_: Arc<Item>, _: &std::io::Error, _: Arc<Work>) -> Action {
    Action::requeue(REQUEUE)
}

/// Prints the rate and the cost of reconciles, and the manager's requests other than watch renewals.
async fn measure(what: &str, cluster: &Cluster, work: &Work) -> Result<()> {
    let cpu_time = || Duration::try_from(clock_gettime(ClockId::ProcessCPUTime));
    sleep(SETTLE).await;
    let mark = cluster.audit_mark().await?;
    let (count, cpu) = (work.count.load(Relaxed), cpu_time()?);
    sleep(WINDOW).await;
    let (count, cpu) = (work.count.load(Relaxed) - count, cpu_time()?.saturating_sub(cpu));
    ensure!(count > 0, "nothing was reconciled");
    let requests = cluster.audit_since(mark).await?;
    let requests = requests.iter().filter(|request| request.user == "manager" && request.verb != "watch");
    println!("{what:<42} {count} reconciles, {:.1?} of CPU each, {} requests", cpu / count, requests.count());
    Ok(())
}

#[tokio::main]
async fn main() -> Result<()> {
    let cluster = Cluster::start(Options::api_only()).await?;
    cluster.apply(&serde_json::to_string(&Item::crd())?).await?;
    let (api, params) = (Api::<Item>::all(cluster.client()?), PostParams::default());
    let create = async |n| api.create(&params, &Item::new(&format!("item-{n}"), ItemSpec {})).await.map(drop);
    stream::iter(0..OBJECTS).map(create).buffer_unordered(16).try_collect::<()>().await?;
    println!("{OBJECTS} objects, each requeued after {REQUEUE:?}, over {WINDOW:?}");

    let work = Arc::<Work>::default();
    let bare = AbortOnDropHandle::new(tokio::spawn(
        controller(api.clone()).run(reconcile, retry, work.clone()).count(),
    ));
    measure("The Controller alone", &cluster, &work).await?;
    drop(bare);

    let output = Output::conditions(ObjectRef::<Item>::new("item-0"));
    let mut manager =
        StatusManager::for_output(cluster.client_as(&Identity::admin("manager"))?, output, "1")?;
    let (controller, options) =
        (controller(api.clone()), ControllerOptions::default().with_grace(2 * REQUEUE));
    let (store, results) = (controller.store(), controller.run(reconcile, retry, work.clone()));
    let results = manager.controller_with("Items", store, results, options)?;
    let history = cluster.history_of("example.com/items", "item-0").await?;
    let _running = AbortOnDropHandle::new(tokio::spawn(manager.run_until(results.count())));
    history.wait_until("Ready", PATIENCE, |status| status.is("Ready")).await?;
    measure("As a source, all succeeding", &cluster, &work).await?;

    work.fail.store(true, Relaxed);
    measure("All failing", &cluster, &work).await?;
    work.reword.store(true, Relaxed);
    measure("All failing, each time in other words", &cluster, &work).await?;
    let status = history.latest().context("no object")?.status;
    let (message, ledger) = (status.message("Stalled"), status.costatus.to_string());
    println!(
        "The message has {} bytes, and ends {:?}",
        message.len(),
        message.lines().last().unwrap_or_default()
    );
    println!("The ledger has {} bytes", ledger.len());

    let healed = Instant::now();
    work.fail.store(false, Relaxed);
    history.wait_until("Ready", PATIENCE, |status| status.is("Ready")).await?;
    println!("Ready {:.1?} after the reconciles begin to succeed", healed.elapsed());
    Ok(())
}

//! A whole operator for plain Kubernetes, with CRDs of its own and two Controllers. The Shop `main` gets the status.
//!
//! ```sh
//! cargo run --example shop -- crds | kubectl apply -f -
//! cargo run --example shop -- NAMESPACE
//! ```
//!
//! A Shop and an Order each name a ConfigMap in `spec.needs`, and their reconcile fails while it is missing.
//! `GRACE_SECONDS` sets how long an object may fail before the Shop is Stalled.

use std::sync::Arc;
use std::time::Duration;

use costatus_manager::{Election, ObjectStatus, Output, Shutdown, StatusManager, Timeouts};
use futures::StreamExt;
use futures::future::join;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::runtime::controller::{Action, Controller};
use kube::runtime::reflector::ObjectRef;
use kube::runtime::watcher;
use kube::{Api, Client, CustomResource, CustomResourceExt, ResourceExt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::signal::unix::{SignalKind, signal};

/// The settings of the whole shop.
#[derive(Clone, Debug, CustomResource, Deserialize, Serialize, JsonSchema)]
#[kube(group = "example.com", version = "v1", kind = "Shop", namespaced, status = "ObjectStatus")]
#[kube(printcolumn(
    name = "Ready",
    type_ = "string",
    json_path = ".status.conditions[?(@.type=='Ready')].status"
))]
struct ShopSpec {
    /// The ConfigMap with the catalogue.
    needs: String,
}

/// One order.
#[derive(Clone, Debug, CustomResource, Deserialize, Serialize, JsonSchema)]
#[kube(group = "example.com", version = "v1", kind = "Order", namespaced)]
struct OrderSpec {
    /// The ConfigMap of the item.
    needs: String,
}

#[derive(Debug, thiserror::Error)]
enum ReconcileError {
    #[error("there is no ConfigMap {0}")]
    Missing(String),
    #[error(transparent)]
    Kube(#[from] kube::Error),
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let namespace = std::env::args().nth(1).ok_or("usage: shop crds | shop NAMESPACE")?;
    if namespace == "crds" {
        for crd in [Shop::crd(), Order::crd()] {
            println!("---\n{}", serde_json::to_string(&crd)?);
        }
        return Ok(());
    }
    tracing_subscriber::fmt::init();
    let mut timeouts = Timeouts::default();
    if let Ok(seconds) = std::env::var("GRACE_SECONDS") {
        timeouts.error = Duration::from_secs(seconds.parse()?);
    }
    let mut config = kube::Config::infer().await?;
    config.default_retry = false;

    let mut sigterm = signal(SignalKind::terminate())?;
    let stop = async move {
        tokio::select! {
            _ = sigterm.recv() => {}
            _ = tokio::signal::ctrl_c() => {}
        }
    };
    let election = Election::new(Client::try_from(config)?, &namespace, "shop");
    let outcome =
        election.run_gracefully(stop, |client, shutdown| lead(client, &namespace, timeouts, shutdown));
    Ok(outcome.await.unwrap_or(Ok(()))?)
}

/// One term as the leader. It ends once the Controllers have finished, and their last results are written.
async fn lead(
    client: Client,
    namespace: &str,
    timeouts: Timeouts,
    shutdown: Shutdown,
) -> Result<(), costatus_manager::Error> {
    let output = Output::conditions(ObjectRef::<Shop>::new("main").within(namespace));
    let mut manager = StatusManager::for_output(client.clone(), output, "1.0.0")?.with_timeouts(timeouts);
    let config_maps = Arc::new(Api::namespaced(client.clone(), namespace));

    let shops = Controller::new(Api::namespaced(client.clone(), namespace), watcher::Config::default())
        .graceful_shutdown_on(shutdown.clone());
    let shops =
        manager.controller("Shops", shops.store(), shops.run(open_shop, retry, config_maps.clone()))?;

    let orders = Controller::new(Api::namespaced(client, namespace), watcher::Config::default())
        .graceful_shutdown_on(shutdown);
    let orders = manager.controller("Orders", orders.store(), orders.run(fill_order, retry, config_maps))?;

    manager.run_until(join(shops.count(), orders.count())).await;
    Ok(())
}

async fn open_shop(shop: Arc<Shop>, config_maps: Arc<Api<ConfigMap>>) -> Result<Action, ReconcileError> {
    require(&config_maps, &shop.spec.needs).await?;
    Ok(Action::requeue(Duration::from_mins(5)))
}

async fn fill_order(order: Arc<Order>, config_maps: Arc<Api<ConfigMap>>) -> Result<Action, ReconcileError> {
    require(&config_maps, &order.spec.needs).await?;
    println!("filled {}", order.name_any());
    Ok(Action::await_change())
}

async fn require(config_maps: &Api<ConfigMap>, name: &str) -> Result<ConfigMap, ReconcileError> {
    config_maps.get_opt(name).await?.ok_or_else(|| ReconcileError::Missing(name.to_owned()))
}

fn retry<K>(_: Arc<K>, _: &ReconcileError, _: Arc<Api<ConfigMap>>) -> Action {
    Action::requeue(Duration::from_secs(1))
}

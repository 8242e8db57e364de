//! An operator as its author has it before costatus. `hack/check-new-crate.sh` adds a status with `status.patch`.

use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::runtime::{Controller, controller::Action, watcher};
use kube::{Api, Client, CustomResource, CustomResourceExt, ResourceExt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

type Error = Box<dyn std::error::Error>;

#[derive(Clone, Debug, CustomResource, Deserialize, Serialize, JsonSchema)]
#[kube(group = "example.com", version = "v1", kind = "Shop", namespaced)]
struct ShopSpec {
    needs: String,
}

#[derive(Clone, Debug, CustomResource, Deserialize, Serialize, JsonSchema)]
#[kube(group = "example.com", version = "v1", kind = "Order", namespaced)]
struct OrderSpec {
    needs: String,
}

async fn open(shop: Arc<Shop>, maps: Arc<Api<ConfigMap>>) -> kube::Result<Action> {
    maps.get(&shop.spec.needs).await?;
    Ok(Action::await_change())
}

async fn fill(order: Arc<Order>, maps: Arc<Api<ConfigMap>>) -> kube::Result<Action> {
    maps.get(&order.spec.needs).await?;
    println!("filled {}", order.name_any());
    Ok(Action::await_change())
}

fn retry<K>(_: Arc<K>, _: &kube::Error, _: Arc<Api<ConfigMap>>) -> Action {
    Action::requeue(Duration::from_secs(1))
}

async fn operate(client: Client, namespace: &str) -> Result<(), Error> {
    let maps = Arc::new(Api::namespaced(client.clone(), namespace));
    let shops = Controller::new(Api::namespaced(client.clone(), namespace), watcher::Config::default());
    let shops = shops.shutdown_on_signal().run(open, retry, maps.clone());
    let orders = Controller::new(Api::namespaced(client, namespace), watcher::Config::default());
    let orders = orders.shutdown_on_signal().run(fill, retry, maps);
    futures::future::join(shops.count(), orders.count()).await;
    Ok(())
}

#[tokio::main]
async fn main() -> Result<(), Error> {
    let argument = std::env::args().nth(1).ok_or("give a namespace, or `crds`")?;
    if argument == "crds" {
        println!("{}\n---\n{}", serde_json::to_string(&Shop::crd())?, serde_json::to_string(&Order::crd())?);
        return Ok(());
    }
    let client = Client::try_default().await?;
    operate(client, &argument).await
}

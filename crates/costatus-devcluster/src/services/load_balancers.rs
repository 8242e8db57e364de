//! Addresses for LoadBalancer Services, as a cloud's controller would give them.

use std::net::Ipv4Addr;
use std::pin::pin;
use std::time::Duration;

use futures::StreamExt;
use k8s_openapi::api::core::v1::Service;
use kube::api::{Patch, PatchParams};
use kube::runtime::{reflector, watcher};
use kube::{Api, Client, ResourceExt};
use serde_json::json;
use tokio::sync::watch;
use tokio::time::sleep;

use super::Rules;

const RETRY: Duration = Duration::from_millis(250);

pub(super) async fn run(
    client: Client,
    mut rules: watch::Receiver<Rules>,
    mut restores: watch::Receiver<u64>,
) {
    // A watch from a resourceVersion that a restore took back stays silent, so each restore needs a new list.
    loop {
        tokio::select! {
            () = follow(&client, &mut rules) => return,
            Ok(()) = restores.changed() => {}
        }
    }
}

async fn follow(client: &Client, rules: &mut watch::Receiver<Rules>) {
    let (store, writer) = reflector::store();
    let config = watcher::Config::default().fields("spec.type=LoadBalancer");
    let events = reflector(writer, watcher(Api::<Service>::all(client.clone()), config));
    let mut events = pin!(events);
    // 192.0.2.0/24 is kept for documentation. Nothing dials an address, so one may come round again.
    let mut addresses = (1..=254).map(|host| Ipv4Addr::new(192, 0, 2, host)).cycle();
    let mut failed = false;
    loop {
        tokio::select! {
            Some(event) = events.next() => if event.is_err() {
                sleep(RETRY).await;
            },
            changed = rules.changed() => if changed.is_err() {
                return;
            },
            () = sleep(RETRY), if failed => {}
        }
        failed = false;
        // A class names another controller.
        for service in store.state().iter().filter(|service| !has_class(service)) {
            let name = (service.namespace().unwrap_or_default(), service.name_any());
            let wanted = !rules.borrow().without_address.contains(&name);
            if wanted != has_address(service) {
                let address = if wanted { addresses.next() } else { None };
                failed |= set_address(client, service, address).await.is_err();
            }
        }
    }
}

fn has_class(service: &Service) -> bool {
    service.spec.as_ref().is_some_and(|spec| spec.load_balancer_class.is_some())
}

fn has_address(service: &Service) -> bool {
    let ingress = service.status.as_ref().and_then(|status| status.load_balancer.as_ref()?.ingress.as_ref());
    ingress.is_some_and(|ingress| !ingress.is_empty())
}

async fn set_address(client: &Client, service: &Service, address: Option<Ipv4Addr>) -> kube::Result<()> {
    // The watch may not have shown our last write yet. The resourceVersion keeps us from giving a second address.
    let patch = Patch::Merge(json!({
        "metadata": {"resourceVersion": service.resource_version()},
        "status": {"loadBalancer": {"ingress": address.map(|ip| [json!({"ip": ip})])}},
    }));
    let api = Api::<Service>::namespaced(client.clone(), &service.namespace().unwrap_or_default());
    api.patch_status(&service.name_any(), &PatchParams::default(), &patch).await.map(drop)
}

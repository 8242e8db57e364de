use std::pin::pin;
use std::time::Duration;

use costatus_devcluster::{Effect, Fault, Identity, PATIENCE};
use futures::StreamExt;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::{ObjectMeta, PostParams, WatchEvent, WatchParams};
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Api, Client, Config};
use tokio::time::timeout;

use crate::shared;

fn map(name: &str) -> ConfigMap {
    ConfigMap {
        metadata: ObjectMeta { name: Some(name.into()), ..ObjectMeta::default() },
        ..ConfigMap::default()
    }
}

/// The HTTP status, or `None` where no answer came.
fn code<T>(outcome: kube::Result<T>) -> Option<u16> {
    match outcome {
        Ok(_) => Some(200),
        Err(kube::Error::Api(status)) => Some(status.code),
        Err(_) => None,
    }
}

#[tokio::test]
async fn the_proxy_keeps_the_callers_identity() {
    let cluster = shared().await;
    let proxy = cluster.proxy().unwrap();
    let token = cluster.kubectl(&["create", "token", "default"]).await.unwrap().ok().unwrap();
    let mark = cluster.audit_mark().await.unwrap();
    for identity in [Identity::admin("ann"), Identity::user("bob"), Identity::Token(token.trim().into())] {
        let file = Kubeconfig::read_from(proxy.kubeconfig_as(&identity).unwrap()).unwrap();
        let mut config = Config::from_custom_kubeconfig(file, &KubeConfigOptions::default()).await.unwrap();
        config.proxy_url = None;
        Api::<ConfigMap>::default_namespaced(Client::try_from(config).unwrap())
            .get("proxied")
            .await
            .unwrap_err();
    }
    let events = cluster.audit_since(mark).await.unwrap();
    let mut seen: Vec<_> =
        events.iter().filter(|e| e.name == "proxied").map(|e| (&*e.user, e.code)).collect();
    seen.sort_unstable();
    assert_eq!(seen, [("ann", 404), ("bob", 403), ("system:serviceaccount:default:default", 403)]);
}

#[tokio::test]
async fn a_fault_hits_only_the_chosen_requests() {
    let proxy = shared().await.proxy().unwrap();
    let maps = Api::<ConfigMap>::default_namespaced(proxy.client_as(&Identity::admin("ann")).unwrap());
    let create = async || code(maps.create(&PostParams::default(), &map("chosen")).await);
    proxy.inject(Fault::new(Effect::Status(403)).path("/secrets"));
    proxy.inject(Fault::new(Effect::Status(403)).lasting(Duration::ZERO));
    let throttled = proxy.inject(Fault::new(Effect::Status(429)).writes().path("/configmaps").times(2));
    proxy.inject(Fault::new(Effect::Drop).method("POST").times(1));
    proxy.inject(Fault::new(Effect::LoseAnswer).writes().times(1));
    assert_eq!([create().await, create().await, create().await], [Some(429), Some(429), None]);
    assert_eq!(code(maps.get("chosen").await), Some(404));
    assert_eq!([create().await, create().await], [None, Some(409)]);
    assert_eq!(throttled.hits(), 2);
    proxy.inject(Fault::new(Effect::Status(500)));
    assert_eq!(code(maps.get("chosen").await), Some(500));
    proxy.heal();
    assert_eq!(code(maps.get("chosen").await), Some(200));
}

#[tokio::test]
async fn a_watch_can_expire_go_silent_and_be_dropped() {
    let cluster = shared().await;
    let proxy = cluster.proxy().unwrap();
    let maps = Api::<ConfigMap>::default_namespaced(proxy.client_as(&Identity::admin("ann")).unwrap());
    let params = WatchParams::default().fields("metadata.name=watched").disable_bookmarks();
    proxy.inject(Fault::new(Effect::Status(410)).watches().times(1));
    let expired = pin!(maps.watch(&params, "0").await.unwrap()).next().await;
    assert!(matches!(&expired, Some(Ok(WatchEvent::Error(status))) if status.code == 410), "{expired:?}");

    let mut silent = pin!(maps.watch(&params, "0").await.unwrap());
    proxy.silence_connections();
    let mut live = pin!(maps.watch(&params, "0").await.unwrap());
    maps.create(&PostParams::default(), &map("watched")).await.unwrap();
    assert!(matches!(timeout(PATIENCE, live.next()).await.unwrap(), Some(Ok(WatchEvent::Added(_)))));
    timeout(Duration::from_millis(200), silent.next()).await.unwrap_err();
    proxy.drop_connections();
    assert!(!matches!(timeout(PATIENCE, silent.next()).await.unwrap(), Some(Ok(_))));
}

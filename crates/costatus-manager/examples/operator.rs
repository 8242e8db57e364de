//! A small operator: two sources of its own, and the DaemonSet reconciler.
//!
//! `cargo run --example operator -- NAMESPACE` reports on the DaemonSet `agent` and the ConfigMap `settings`
//! there, in the ClusterOperator of the same name as the namespace.

use std::time::Duration;

use costatus_manager::{Finding, Reporter, StatusManager, Workload, WorkloadKind};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::{Api, Client};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let namespace = std::env::args().nth(1).ok_or("usage: operator NAMESPACE")?;
    let client = Client::try_default().await?;

    let mut manager = StatusManager::new(client.clone(), &namespace, "1.0.0")?;
    manager.workloads(WorkloadKind::DaemonSet)?.expect([Workload::named(&namespace, "agent")]);
    let api = Api::namespaced(client, &namespace);
    for (source, judge) in [("Licence", licence as Judge), ("Storage", storage)] {
        let api = api.clone();
        manager.supervise(source, move |reporter| follow(api.clone(), judge, reporter))?;
    }

    tokio::select! {
        never = manager.run() => match never {},
        stopped = tokio::signal::ctrl_c() => Ok(stopped?),
    }
}

type Judge = fn(&ConfigMap) -> Option<Finding>;

fn setting<'a>(settings: &'a ConfigMap, key: &str) -> Option<&'a str> {
    settings.data.as_ref()?.get(key).map(String::as_str)
}

fn licence(settings: &ConfigMap) -> Option<Finding> {
    let missing = setting(settings, "licence").is_none();
    missing.then(|| Finding::degraded("NoLicence", "the ConfigMap settings has no key licence"))
}

fn storage(settings: &ConfigMap) -> Option<Finding> {
    let old = setting(settings, "format") == Some("v1");
    old.then(|| Finding::not_upgradeable("OldFormat", "migrate the data from format v1 first"))
}

/// Each report replaces this source's last one, and can't touch any other source's.
async fn follow(api: Api<ConfigMap>, judge: Judge, reporter: Reporter) -> Result<(), kube::Error> {
    loop {
        match tokio::time::timeout(Duration::from_secs(10), api.get_opt("settings")).await {
            Ok(Ok(settings)) => reporter.report(judge(&settings.unwrap_or_default())),
            Ok(Err(kube::Error::Api(refusal))) => reporter.unreadable(&refusal.message),
            Ok(Err(error)) => reporter.unreachable(error),
            Err(timeout) => reporter.unreachable(timeout),
        }
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}

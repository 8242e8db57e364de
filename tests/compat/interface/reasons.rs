//! The conditions and Events that the scenario ends with.

use anyhow::Result;
use k8s_openapi::api::core::v1::{Event, Pod};
use kube::Api;
use kube::api::ListParams;

use super::Facts;
use crate::compat::scenario::{Scenario, summary};

pub const FILE: &str = "reasons.json";

pub async fn describe(scenario: &Scenario) -> Result<Facts> {
    let (mut facts, client) = (Facts::default(), scenario.cluster.client()?);
    for (object, condition) in scenario.conditions().await? {
        facts.add(&object, summary(&condition));
    }

    let gated = Api::<Pod>::all(client.clone()).list(&ListParams::default().labels("app=gated")).await?;
    let conditions = gated.into_iter().filter_map(|pod| pod.status?.conditions).flatten();
    for it in conditions.filter(|it| it.type_.starts_with("example.com/")) {
        facts.add("Pod gated", format!("{}={} {}", it.type_, it.status, it.reason.unwrap_or_default()));
    }

    let about_configs = ListParams::default().fields("involvedObject.kind=OperatorConfig");
    for event in Api::<Event>::namespaced(client, "default").list(&about_configs).await? {
        facts.add("Events", [event.type_, event.reason].map(Option::unwrap_or_default).join(" "));
    }
    Ok(facts)
}

//! The operator's routes, and each metric with its type and labels.

use anyhow::Result;
use costatus_devcluster::Operator;

use super::Facts;

pub const FILE: &str = "http.json";

/// The labels whose values alerts and dashboards compare.
const ENUMERATED: &[&str] = &["condition", "le", "reason", "reconciler", "resource", "result", "source"];

pub async fn describe(operator: &Operator) -> Result<Facts> {
    let mut facts = Facts::default();
    for route in ["/healthz", "/metrics", "/readyz"] {
        facts.add(route, format!("status {}", operator.get(route).await?.0));
    }
    for line in operator.metrics().await?.lines() {
        if let Some((name, type_)) = line.strip_prefix("# TYPE ").and_then(|rest| rest.split_once(' ')) {
            facts.add(name, format!("type {type_}"));
        } else if let Some((name, labels)) = series(line) {
            // A further label would change what a query sums or joins, so they are one fact.
            let names: Vec<_> = labels.iter().map(|(label, _)| *label).collect();
            facts.add(name, format!("labels ({})", names.join(", ")));
            for (label, value) in labels.iter().filter(|(label, _)| ENUMERATED.contains(label)) {
                facts.add(name, format!("{label}={value}"));
            }
        }
    }
    Ok(facts)
}

/// The name and the sorted labels of a sample. No value in the scenario has a comma, a quote or a space.
fn series(line: &str) -> Option<(&str, Vec<(&str, &str)>)> {
    let (series, _value) = line.split_once(' ').filter(|_| !line.starts_with('#'))?;
    let (name, labels) = series.trim_end_matches('}').split_once('{').unwrap_or((series, ""));
    let pairs = labels.split(',').filter_map(|pair| pair.split_once('='));
    let mut labels: Vec<_> = pairs.map(|(label, value)| (label, value.trim_matches('"'))).collect();
    labels.sort_unstable();
    Some((name, labels))
}

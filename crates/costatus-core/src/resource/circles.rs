//! Configs that judge each other's ClusterOperators. Each would wait for the other at an install, and keep the other
//! Degraded after a failure has ended. So a reference that is part of a circle is not judged.

use std::collections::BTreeSet;
use std::sync::Arc;

use costatus_api::{ManagementState, ResourceRef};
use serde::Deserialize;

use super::object::Resource;
use crate::config::validate_resources;
use crate::decode::{Decode, decode_json};
use crate::health::GroupKind;
use crate::workload::Pick;

/// Whether `kind` is ClusterOperator.
pub fn is_cluster_operator(kind: &GroupKind) -> bool {
    kind.group == "config.openshift.io" && kind.kind == "ClusterOperator"
}

/// The ClusterOperators that one OperatorConfig judges.
#[derive(Debug, Default)]
pub struct Dependencies(Vec<Pick>);

impl Decode for Dependencies {
    fn decode(_: &str, json: &str) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Config {
            spec: Spec,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Spec {
            #[serde(default)]
            management_state: ManagementState,
            #[serde(default)]
            resources: Vec<ResourceRef>,
        }
        let Config { spec } = decode_json(json)?;
        let entries = spec.resources.iter().filter(|_| spec.management_state != ManagementState::Removed);
        // One by one, because a config with a bad entry goes on with the entries that it had.
        let valid = entries.filter_map(|entry| validate_resources(std::slice::from_ref(entry), &[]).ok());
        let expected = valid.flat_map(|(expected, _)| expected);
        Ok(Self(expected.filter(|it| is_cluster_operator(&it.kind)).map(|it| it.pick).collect()))
    }
}

/// The configs that depend on the config `name`, directly or through others. For `name` to judge one of them would
/// close a circle. `cluster_operator` gives one by its name.
pub fn in_a_circle_with(
    name: &str,
    configs: &[(Arc<str>, Arc<Dependencies>)],
    cluster_operator: impl Fn(&str) -> Option<Arc<Resource>>,
) -> BTreeSet<String> {
    let (mut dependents, mut unvisited) = (BTreeSet::new(), vec![name]);
    while let Some(judged) = unvisited.pop() {
        let object = cluster_operator(judged);
        let picks = |pick: &Pick| match pick {
            Pick::Name(name) => name == judged,
            Pick::Labels(selector) => object.as_ref().is_some_and(|object| object.matches(selector)),
        };
        for (config, dependencies) in configs {
            if **config != *name && dependencies.0.iter().any(picks) && dependents.insert(config.to_string())
            {
                unvisited.push(config);
            }
        }
    }
    dependents
}

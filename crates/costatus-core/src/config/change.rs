//! The config in force, and which changes to it are safe.

use std::collections::BTreeSet;

use costatus_api::{NetworkSpec, OperatorConfigSpec};
use ipnet::IpNet;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::network::{family, range};
use super::violation::Violation;
use crate::text;

/// Everything that the operands were rendered from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Accepted {
    /// The spec. Its bundle values have the bundle's defaults filled in.
    pub spec: OperatorConfigSpec,
    /// The cluster config.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cluster: Option<NetworkSpec>,
    /// The version to reach, wherever it came from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// The digest of the bundle's files.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bundle_digest: Option<String>,
    /// The version that bundle.yaml gives the files.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bundle_version: Option<String>,
    /// The paths of the values that the bundle says must not change.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub immutable: Vec<String>,
}

/// A change that is refused until it is allowed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct UnsafeChange {
    /// What is unsafe about it.
    pub violations: Vec<Violation>,
    /// Names this change, from this state, and no other.
    pub token: String,
}

impl Accepted {
    /// The bundle's values.
    pub fn values(&self) -> Option<&Map<String, Value>> {
        self.spec.bundle.as_ref()?.values.as_ref()
    }

    fn value(&self, path: &str) -> Option<&Value> {
        let mut keys = path.split('.');
        let top = self.values()?.get(keys.next()?)?;
        keys.try_fold(top, |value, key| value.get(key))
    }

    /// The paths of the fields that differ in `next`. Values stay out, because they may be secret.
    pub fn changed_fields(&self, next: &Self) -> Vec<String> {
        let json = |accepted: &Self| {
            let Self { spec, cluster, version, bundle_digest, .. } = accepted;
            let mut spec = spec.clone();
            spec.version.clone_from(version);
            serde_json::json!({"spec": spec, "cluster": cluster, "bundle files": bundle_digest})
        };
        let mut paths = Vec::new();
        differences("", Some(&json(self)), Some(&json(next)), &mut paths);
        paths
    }

    /// What is unsafe about going from this to `next`. `sequence` counts the unsafe changes allowed so far, so
    /// that a token left on the config can't allow the same change a second time.
    pub fn unsafe_change(&self, next: &Self, sequence: u64) -> Option<UnsafeChange> {
        // With no bundle nothing was deployed that a change could break.
        let deployed = self.spec.bundle.as_ref()?;
        let mut violations = match (&self.cluster, &next.cluster) {
            (Some(old), Some(new)) => network_changes(old, new),
            // Or dropping it and adding it back would get any change through.
            (Some(_), None) if next.spec.bundle.is_some() => {
                vec![Violation::new("spec.clusterConfig", "can't be removed while the bundle is deployed")]
            }
            _ => Vec::new(),
        };
        // A config that had no namespace had no object that needed one, so adding it moves nothing.
        if let (Some(old), Some(next)) = (&deployed.namespace, &next.spec.bundle)
            && next.namespace.as_ref() != Some(old)
        {
            let problem =
                format!("can't change from {old} to {}", next.namespace.as_deref().unwrap_or("none"));
            violations.push(Violation::new("spec.bundle.namespace", problem));
        }
        let mut evidence = Vec::new();
        let paths: BTreeSet<_> =
            self.immutable.iter().chain(&next.immutable).filter(|_| next.spec.bundle.is_some()).collect();
        for path in paths {
            let (old, new) = (self.value(path), next.value(path));
            // A value that a new bundle introduces has no earlier setting to keep.
            if old != new && (old.is_some() || self.immutable.contains(path)) {
                violations.push(Violation::new(format!("spec.bundle.values.{path}"), "is immutable"));
                evidence.push((old, new));
            }
        }
        let token = text::digest(serde_json::json!([sequence, violations, evidence]).to_string());
        (!violations.is_empty()).then_some(UnsafeChange { violations, token })
    }
}

fn differences(path: &str, old: Option<&Value>, new: Option<&Value>, out: &mut Vec<String>) {
    match (old, new) {
        (Some(Value::Object(old)), Some(Value::Object(new))) => {
            for key in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
                let inner = if path.is_empty() { key.clone() } else { format!("{path}.{key}") };
                differences(&inner, old.get(key), new.get(key), out);
            }
        }
        _ if old != new => out.push(path.to_owned()),
        _ => {}
    }
}

fn network_changes(old: &NetworkSpec, new: &NetworkSpec) -> Vec<Violation> {
    let mut found = Vec::new();
    let mut refuse = |field: &str, from: String, to: String| {
        found.push(Violation::new(
            format!("Network spec.{field}"),
            format!("can't change from {from} to {to}"),
        ));
    };
    if old.network_type != new.network_type {
        refuse("networkType", format!("{:?}", old.network_type), format!("{:?}", new.network_type));
    }
    let services = |spec: &NetworkSpec| -> Vec<IpNet> {
        spec.service_network.iter().filter_map(|cidr| range(cidr)).collect()
    };
    let (old_services, new_services) = (services(old), services(new));
    let listed = |cidrs: &[IpNet]| format!("[{}]", text::list(cidrs, usize::MAX));
    // The second family may come and go; the first entry is the cluster's primary family.
    if old_services.iter().zip(&new_services).any(|(old, new)| old != new) {
        refuse("serviceNetwork", listed(&old_services), listed(&new_services));
    }

    let in_both = |cidr: &IpNet| {
        [&old_services, &new_services].iter().all(|all| all.iter().any(|other| family(other) == family(cidr)))
    };
    let pods = |spec: &NetworkSpec| -> Vec<(usize, IpNet, i64)> {
        let entries = spec.cluster_network.iter().enumerate();
        let parsed = entries.filter_map(|(at, entry)| Some((at, range(&entry.cidr)?, entry.host_prefix)));
        parsed.filter(|(at, cidr, _)| *at == 0 || in_both(cidr)).collect()
    };
    let (old_pods, new_pods) = (pods(old), pods(new));
    if old_pods.len() != new_pods.len() {
        let cidrs =
            |pods: &[(usize, IpNet, i64)]| listed(&pods.iter().map(|(_, cidr, _)| *cidr).collect::<Vec<_>>());
        refuse("clusterNetwork", cidrs(&old_pods), cidrs(&new_pods));
    }
    for ((_, old, old_prefix), (at, new, new_prefix)) in old_pods.iter().zip(&new_pods) {
        if old.network() != new.network() || new.prefix_len() > old.prefix_len() {
            refuse(&format!("clusterNetwork[{at}].cidr"), old.to_string(), new.to_string());
        }
        if old_prefix != new_prefix {
            refuse(
                &format!("clusterNetwork[{at}].hostPrefix"),
                old_prefix.to_string(),
                new_prefix.to_string(),
            );
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::network::tests::network;
    use super::*;

    const PODS: (&str, i64) = ("10.128.0.0/14", 23);
    const PODS6: (&str, i64) = ("fd01::/48", 64);
    const SERVICES: &str = "172.30.0.0/16";
    const SERVICES6: &str = "fd02::/112";

    fn accepted(cluster: NetworkSpec, values: &Value) -> Accepted {
        let spec = serde_json::from_value(json!({"bundle": {"name": "b", "values": values}})).unwrap();
        Accepted {
            spec,
            cluster: Some(cluster),
            immutable: vec!["tunnel.port".into()],
            ..Accepted::default()
        }
    }

    fn refused(old: &NetworkSpec, new: &NetworkSpec) -> Vec<String> {
        let change = accepted(old.clone(), &json!({})).unsafe_change(&accepted(new.clone(), &json!({})), 0);
        change
            .into_iter()
            .flat_map(|change| change.violations)
            .map(|violation| violation.field.replace("Network spec.", ""))
            .collect()
    }

    #[test]
    fn widening_and_a_second_family_are_safe() {
        let (single, dual) = (network(&[PODS], &[SERVICES]), network(&[PODS, PODS6], &[SERVICES, SERVICES6]));
        for (old, new) in [
            (&single, &network(&[("10.128.0.0/13", 23)], &[SERVICES])),
            (&single, &network(&[("10.128.0.9/14", 23)], &["172.30.1.0/16"])),
            (&single, &dual),
            (&dual, &single),
        ] {
            assert_eq!(refused(old, new), [""; 0], "{new:?}");
        }
    }

    #[test]
    fn every_other_network_change_is_unsafe() {
        let (single, dual) = (network(&[PODS], &[SERVICES]), network(&[PODS, PODS6], &[SERVICES, SERVICES6]));
        let two = network(&[PODS, ("10.0.0.0/14", 23)], &[SERVICES]);
        let mut retyped = single.clone();
        retyped.network_type = "B".into();
        for (old, new, field) in [
            (&single, &retyped, "networkType"),
            (&single, &network(&[PODS], &["172.30.0.0/15"]), "serviceNetwork"),
            (&single, &network(&[("10.128.0.0/14", 24)], &[SERVICES]), "clusterNetwork[0].hostPrefix"),
            (&single, &network(&[("10.132.0.0/14", 23)], &[SERVICES]), "clusterNetwork[0].cidr"),
            (&single, &network(&[("10.128.0.0/15", 23)], &[SERVICES]), "clusterNetwork[0].cidr"),
            (&single, &network(&[("10.128.0.0/8", 23)], &[SERVICES]), "clusterNetwork[0].cidr"),
            (&single, &two, "clusterNetwork"),
            (&two, &single, "clusterNetwork"),
            (&single, &network(&[PODS6, PODS], &[SERVICES6, SERVICES]), "serviceNetwork"),
            (&dual, &network(&[PODS6], &[SERVICES6]), "serviceNetwork"),
            (&dual, &network(&[PODS, ("fd03::/48", 64)], &[SERVICES, SERVICES6]), "clusterNetwork[1].cidr"),
            (&dual, &network(&[PODS, PODS6], &[SERVICES, "fd04::/112"]), "serviceNetwork"),
        ] {
            assert_eq!(refused(old, new).first().map(String::as_str), Some(field), "{new:?}");
        }
    }

    #[test]
    fn the_bundles_namespace_may_be_added_and_not_changed() {
        let within = |namespace: Option<&str>| {
            let spec = json!({"bundle": {"name": "b", "namespace": namespace}});
            Accepted { spec: serde_json::from_value(spec).unwrap(), ..Accepted::default() }
        };
        let token = |old, new| within(old).unsafe_change(&within(new), 0).map(|change| change.token);
        assert_eq!((token(None, Some("a")), token(Some("a"), Some("a"))), (None, None));
        assert!(token(Some("a"), Some("b")).is_some() && token(Some("a"), None).is_some());
        assert_ne!(token(Some("a"), Some("b")), token(Some("a"), Some("c")));
    }

    #[test]
    fn a_token_names_one_change_from_one_state() {
        let with = |port: u32, mtu: u32| {
            accepted(network(&[PODS], &[SERVICES]), &json!({"tunnel": {"port": port}, "mtu": mtu}))
        };
        let token =
            |to: &Accepted, sequence| with(1, 1).unsafe_change(to, sequence).map(|change| change.token);
        assert_eq!(token(&with(1, 2), 0), None);
        assert!(token(&with(2, 1), 0).is_some());
        assert_eq!(token(&with(2, 1), 0), token(&with(2, 2), 0));
        assert_ne!(token(&with(2, 1), 0), token(&with(3, 1), 0));
        assert_ne!(token(&with(2, 1), 0), token(&with(2, 1), 1));
        assert_eq!(
            with(1, 1).changed_fields(&with(2, 2)),
            ["spec.bundle.values.mtu", "spec.bundle.values.tunnel.port"]
        );
    }
}

//! Validation of the cluster's Network.

use std::collections::BTreeSet;

use costatus_api::NetworkSpec;
use ipnet::IpNet;

use super::violation::Violation;

pub(super) fn family(cidr: &IpNet) -> &'static str {
    if cidr.addr().is_ipv4() { "IPv4" } else { "IPv6" }
}

/// The range that `text` names. Host bits are allowed, and mean nothing.
pub(super) fn range(text: &str) -> Option<IpNet> {
    // The address must satisfy the standard library, which refuses the leading zeros that Go refuses.
    text.split_once('/')?.0.parse::<std::net::IpAddr>().ok()?;
    text.parse::<IpNet>().ok().map(|cidr| cidr.trunc())
}

/// Every rule that `spec` breaks.
pub fn validate_network(spec: &NetworkSpec) -> Vec<Violation> {
    let mut found = Vec::new();
    if spec.network_type.trim().is_empty() {
        found.push(Violation::new("spec.networkType", "must be set"));
    }
    let mut parse = |field: String, text: &str| {
        let cidr = range(text);
        if cidr.is_none() {
            found.push(Violation::new(&field, format!("{text:?} is not a CIDR")));
        }
        cidr.map(|cidr| (field, cidr))
    };
    let pods = spec.cluster_network.iter().enumerate();
    let pods: Vec<_> =
        pods.map(|(at, entry)| parse(format!("spec.clusterNetwork[{at}].cidr"), &entry.cidr)).collect();
    let services = spec.service_network.iter().enumerate();
    let services: Vec<_> =
        services.map(|(at, cidr)| parse(format!("spec.serviceNetwork[{at}]"), cidr)).collect();

    for (at, (entry, parsed)) in spec.cluster_network.iter().zip(&pods).enumerate() {
        let Some((_, cidr)) = parsed else { continue };
        let (least, most) = (i64::from(cidr.prefix_len()), i64::from(cidr.max_prefix_len()) - 2);
        if entry.host_prefix != 0 && !(least..=most).contains(&entry.host_prefix) {
            let problem =
                format!("{} must be between {least}, the prefix of {cidr}, and {most}", entry.host_prefix);
            found.push(Violation::new(format!("spec.clusterNetwork[{at}].hostPrefix"), problem));
        }
    }
    if pods.is_empty() {
        found.push(Violation::new("spec.clusterNetwork", "must have at least one entry"));
    }
    match services.as_slice() {
        [Some((_, a)), Some((_, b))] if family(a) == family(b) => {
            found.push(Violation::new(
                "spec.serviceNetwork",
                format!("has two {} entries; a second must be of the other family", family(a)),
            ));
        }
        [_] | [_, _] => {}
        _ => found.push(Violation::new(
            "spec.serviceNetwork",
            format!("must have one or two entries, not {}", services.len()),
        )),
    }
    let families = |all: &[Option<(String, IpNet)>]| {
        let families: BTreeSet<_> =
            all.iter().map(|parsed| Some(family(&parsed.as_ref()?.1))).collect::<Option<_>>()?;
        (!families.is_empty()).then(|| Vec::from_iter(families).join(" and "))
    };
    if let (Some(pods), Some(services)) = (families(&pods), families(&services))
        && pods != services
    {
        found.push(Violation::new(
            "spec.serviceNetwork",
            format!("covers {services}, but spec.clusterNetwork covers {pods}"),
        ));
    }

    // In this order a range comes right after those that hold it, so one pass finds every overlap.
    let mut all: Vec<_> = pods.iter().chain(&services).flatten().collect();
    all.sort_by_key(|(_, cidr)| (cidr.network(), cidr.prefix_len()));
    let mut outer: Option<&(String, IpNet)> = None;
    for inner @ (field, cidr) in all {
        match outer.filter(|(_, outer)| outer.contains(cidr)) {
            Some((other, outer)) => {
                found.push(Violation::new(field, format!("{cidr} overlaps {outer} ({other})")))
            }
            None => outer = Some(inner),
        }
    }
    found
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    pub fn network(pods: &[(&str, i64)], services: &[&str]) -> NetworkSpec {
        let pods: Vec<_> =
            pods.iter().map(|(cidr, host)| serde_json::json!({"cidr": cidr, "hostPrefix": host})).collect();
        serde_json::from_value(
            serde_json::json!({"networkType": "A", "clusterNetwork": pods, "serviceNetwork": services}),
        )
        .unwrap()
    }

    fn fields(spec: &NetworkSpec) -> Vec<String> {
        validate_network(spec).into_iter().map(|violation| violation.field).collect()
    }

    #[test]
    fn single_and_dual_stack_networks_are_valid() {
        assert_eq!(
            fields(&network(&[("10.128.0.0/14", 23), ("10.0.0.7/24", 0)], &["172.30.0.0/16"])),
            [""; 0]
        );
        assert_eq!(
            fields(&network(&[("10.128.0.0/14", 30), ("fd01::/48", 126)], &["fd02::/112", "172.30.0.0/16"])),
            [""; 0]
        );
    }

    #[test]
    fn each_rule_names_its_field() {
        let (pods, services) = (("10.128.0.0/14", 23), "172.30.0.0/16");
        for (spec, field) in [
            (network(&[("10.128.0.0", 23)], &[services]), "spec.clusterNetwork[0].cidr"),
            (network(&[("010.128.0.0/14", 23)], &[services]), "spec.clusterNetwork[0].cidr"),
            (network(&[pods], &["10.129.3.9/16"]), "spec.serviceNetwork[0]"),
            (network(&[pods, ("10.0.0.0/8", 0)], &[services]), "spec.clusterNetwork[0].cidr"),
            (network(&[("10.128.0.0/14", 13)], &[services]), "spec.clusterNetwork[0].hostPrefix"),
            (network(&[("10.128.0.0/14", 31)], &[services]), "spec.clusterNetwork[0].hostPrefix"),
            (network(&[("fd01::/48", 127)], &["fd02::/112"]), "spec.clusterNetwork[0].hostPrefix"),
            (network(&[], &[services]), "spec.clusterNetwork"),
            (network(&[pods], &[]), "spec.serviceNetwork"),
            (network(&[pods], &[services, "172.31.0.0/16"]), "spec.serviceNetwork"),
            (network(&[pods], &[services, "fd02::/112"]), "spec.serviceNetwork"),
        ] {
            assert_eq!(fields(&spec), [field], "{spec:?}");
        }
    }

    #[test]
    fn every_violation_is_reported() {
        assert_eq!(
            fields(&NetworkSpec::default()),
            ["spec.networkType", "spec.clusterNetwork", "spec.serviceNetwork"]
        );
    }
}

//! Validation of a mirror. It repeats the schema's rules, for specs that no API server has seen.

use costatus_api::{MirrorParent, StatusMirrorSpec, WorkloadKind};

use super::object::{DEEPEST, is_field_name};
use crate::config::Violation;
use crate::metadata::is_qualified_name;
use crate::selector::is_dns_name;

/// The groups under `k8s.io` that Kubernetes itself serves. Others there, such as Gateway API, are CRDs.
const BUILT_IN: &str = "admissionregistration apiextensions apiregistration authentication authorization \
    certificates coordination discovery events flowcontrol.apiserver internal.apiserver networking node \
    rbac.authorization resource scheduling storage storagemigration";

/// Every rule that `spec` breaks.
pub fn violations(spec: &StatusMirrorSpec) -> Vec<Violation> {
    let mut found = Vec::new();
    let MirrorParent { api_version, kind, .. } = &spec.parent;
    found.extend(refusal(api_version).map(|why| Violation::new("spec.parent.apiVersion", why)));
    if !is_dns_name(&kind.to_ascii_lowercase(), 63) || kind.contains('.') {
        found.push(Violation::new("spec.parent.kind", format!("{kind:?} is not the name of a kind")));
    }
    if let Some(key) = spec.children.parent_label.as_ref().filter(|key| !is_qualified_name(key)) {
        found.push(Violation::new("spec.children.parentLabel", format!("{key:?} is not a valid label key")));
    }
    if !(1..=32).contains(&spec.fields.len()) {
        found.push(Violation::new("spec.fields", "list 1 to 32 fields"));
        return found;
    }
    let (children, known) = (spec.children.kind, counts(spec.children.kind));
    for (at, field) in spec.fields.iter().enumerate() {
        let mut add = |end, why| found.push(Violation::new(format!("spec.fields[{at}].{end}"), why));
        // An absent count is 0, so a misspelt one would show 0 for ever.
        if !field.from.strip_prefix("status.").is_some_and(|name| known.contains(&name)) {
            let known = known.join(", ");
            add("from", format!("{:?} is not a count of a {children}, whose status has {known}", field.from));
        }
        let to = &field.to;
        if !to.starts_with("status.") || !to.split('.').all(is_field_name) || to.len() > 256 {
            add("to", format!("{to:?} is not a path under status, such as status.readyReplicas"));
        } else if to.split('.').count() > DEEPEST {
            add("to", format!("{to} has more than {DEEPEST} parts"));
        } else if overlap(to, "status.conditions") {
            add("to", "status.conditions is a list, and can't hold a count".to_owned());
        } else if let Some(other) = spec.fields[..at].iter().position(|other| overlap(&other.to, to)) {
            add("to", format!("{to} overlaps spec.fields[{other}].to"));
        }
    }
    found
}

fn refusal(api_version: &str) -> Option<String> {
    let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
    let under =
        |domain| group.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'));
    let built_in = group.strip_suffix(".k8s.io").is_some_and(|name| BUILT_IN.split(' ').any(|it| it == name));
    if !is_dns_name(group, 253) || !is_dns_name(version, 63) {
        Some(format!("{api_version:?} is not the group and version of a custom kind, such as example.com/v1"))
    } else if built_in || !group.contains('.') {
        Some(format!("{group} is built into Kubernetes, and a parent must be a custom kind"))
    } else if under("costatus.dev") || under("openshift.io") {
        Some(format!("a mirror never writes to kinds in {group}"))
    } else {
        None
    }
}

/// Whether writing one path changes the other.
pub(super) fn overlap(a: &str, b: &str) -> bool {
    a.split('.').zip(b.split('.')).all(|(a, b)| a == b)
}

fn counts(kind: WorkloadKind) -> Vec<&'static str> {
    let own = match kind {
        WorkloadKind::DaemonSet => {
            "numberReady numberAvailable numberUnavailable numberMisscheduled currentNumberScheduled \
             desiredNumberScheduled updatedNumberScheduled"
        }
        WorkloadKind::Deployment => {
            "replicas readyReplicas availableReplicas unavailableReplicas updatedReplicas terminatingReplicas"
        }
        _ => "replicas readyReplicas availableReplicas currentReplicas updatedReplicas",
    };
    own.split(' ').chain(["observedGeneration", "collisionCount"]).collect()
}

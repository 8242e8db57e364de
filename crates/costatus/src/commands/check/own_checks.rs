//! The kinds that have checks of their own: the two configs, workloads and ClusterOperators.

use costatus_api::WorkloadKind;
use costatus_bundle::files::{Document, Error, Identity};
use costatus_core::config::Violation;
use kube::api::{DynamicObject, ObjectMeta};
use serde_json::{Value, json};

use super::results::{Assessment, CheckedObject, Level, ObjectState, Place};
use super::workloads::Workloads;
use crate::read::component::Component;
use crate::read::decode::{self, CONFIG, NETWORK};

/// An API group and a kind.
pub type OwnKind = (&'static str, &'static str);

pub const CLUSTER_OPERATOR: OwnKind = ("config.openshift.io", "ClusterOperator");
/// Pods are here as evidence about workloads.
pub const POD: OwnKind = ("", "Pod");
pub const KINDS: [OwnKind; 7] = [
    CONFIG,
    NETWORK,
    CLUSTER_OPERATOR,
    POD,
    ("apps", "DaemonSet"),
    ("apps", "Deployment"),
    ("apps", "StatefulSet"),
];

/// Which of these kinds `document` is, or is meant to be. `None` for any other kind.
pub fn classify(document: &Document) -> Result<Option<(OwnKind, Identity<'_>)>, Error> {
    let text = |key| document.object.get(key).and_then(Value::as_str).unwrap_or_default();
    if text("kind").is_empty() && !text("apiVersion").is_empty() {
        return Err(document.origin.error("the object has no kind"));
    }
    let (given, group) = (text("kind"), text("apiVersion").split('/').next().unwrap_or_default());
    // A misspelt kind must not pass as some other one, which nobody checks.
    let is_meant = |(its_group, kind): &OwnKind| {
        kind.eq_ignore_ascii_case(given)
            || (*its_group == group && strsim::damerau_levenshtein(kind, given) <= 2)
    };
    let Some(known) = KINDS.into_iter().find(is_meant) else {
        if !given.chars().all(|c| c.is_ascii_alphanumeric() || c == '-') {
            return Err(document.origin.error("a kind has only ASCII letters, digits and dashes"));
        }
        return Ok(None);
    };
    // Other groups have kinds of the same names. A group with no dot is no one else's, and so a slip.
    let is_anothers = text("apiVersion").contains('/') && group.contains('.') && group != known.0;
    if is_anothers { Ok(None) } else { Ok(Some((known, document.identity()?))) }
}

/// Checks a document that [`classify`] took for one of these kinds, but for a Pod.
pub fn check(own: OwnKind, id: &Identity, document: &Document, workloads: &mut Workloads) -> CheckedObject {
    let (group, kind) = own;
    let spec = document.object.get("spec");
    let valid = Assessment::new(Level::Ok, ObjectState::Valid, Vec::new());
    let assessment = match (own, WorkloadKind::named(kind)) {
        _ if id.kind != kind => Err(vec![Violation::new("kind", format!("must be {kind}"))]),
        _ if id.api_version != format!("{group}/v1") => {
            Err(vec![Violation::new("apiVersion", format!("must be {group}/v1"))])
        }
        (_, Some(kind)) => workloads.assess(kind, document).map_err(|violation| vec![violation]),
        (CONFIG, _) if !costatus_core::selector::is_dns_name(id.name, 253) => {
            Err(vec![Violation::new("metadata.name", "may have lower-case letters, digits, dashes and dots")])
        }
        (CONFIG, _) => decode::config(spec).map(|_| valid),
        (NETWORK, _) => decode::network(spec).map(|_| valid),
        _ => Ok(cluster_operator(document)),
    };
    CheckedObject {
        kind: kind.to_owned(),
        group: None,
        namespace: id.namespace.map(str::to_owned),
        name: id.name.to_owned(),
        place: Some(Place::from(&document.origin)),
        assessment: assessment.unwrap_or_else(|violations| {
            Assessment::new(
                Level::Failed,
                ObjectState::Invalid,
                violations.iter().map(ToString::to_string).collect(),
            )
        }),
    }
}

fn cluster_operator(document: &Document) -> Assessment {
    let data = json!({"status": document.object.get("status")});
    let component = Component::of(&DynamicObject { types: None, metadata: ObjectMeta::default(), data });
    let level = match component.state {
        state if state.is_ready() => Level::Ok,
        state if state.is_healthy() => Level::Undecided,
        _ => Level::Failed,
    };
    let details = [component.cause()].into_iter().chain(component.warnings).collect();
    Assessment::new(level, ObjectState::ClusterOperator(component.state), details)
}

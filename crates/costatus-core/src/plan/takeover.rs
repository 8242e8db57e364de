//! Which fields of other field managers stand for an earlier manifest, and so become ours before an apply.
//!
//! An apply removes only what its own manager set. So to replace what `kubectl apply` or Helm installed, their
//! fields are first moved to our entry in `managedFields`. What people and controllers set by other means stays theirs.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde_json::Value;

use super::annotations::KEEP_ANNOTATIONS;
use super::metadata::FIELD_MANAGER;
use crate::config::ObjectId;
use crate::fields::{FieldSet, Manager, Managers, Segment};

/// The field manager of what a takeover has spared, such as the keys of a Secret. Nothing ever applies as it.
pub(super) const KEPT_MANAGER: &str = "costatus-kept";
pub(super) const DATA_FIELDS: [&str; 2] = ["data", "binaryData"];
/// The copy of its manifest that a client-side `kubectl apply` leaves on an object.
pub const LAST_APPLIED_ANNOTATION: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// Whether `kubectl apply` has written the object, and no field has an owner. The API server tracks none on an object
/// from before Kubernetes 1.18, or whose `managedFields` were cleared, until its first server-side apply.
pub fn has_untracked_manifest(live: &ObjectMeta) -> bool {
    live.managed_fields.as_ref().is_none_or(Vec::is_empty)
        && live.annotations.as_ref().is_some_and(|all| all.contains_key(LAST_APPLIED_ANNOTATION))
}

/// Makes the fields of the earlier manifest ours, so that those which `manifest` does not set go.
pub(super) fn claim_earlier_manifest(
    managers: &mut Managers,
    id: &ObjectId,
    live: &ObjectMeta,
    manifest: &Value,
) {
    let last_applied = live.annotations.as_ref().and_then(|all| all.get(LAST_APPLIED_ANNOTATION));
    let last_applied: Value =
        last_applied.and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default();
    let annotation = Segment::keys(&["metadata", "annotations", LAST_APPLIED_ANNOTATION]);
    let Some((api_version, mut earlier)) = take_from_others(managers, |manager| {
        if installs_manifests(manager) {
            return std::mem::take(&mut manager.fields);
        }
        if has_helm_built_in(manager) {
            // Such a controller also writes its own finalizers under that name.
            let finalizers = manager.fields.split_off(&Segment::keys(&["metadata", "finalizers"]));
            return std::mem::replace(&mut manager.fields, finalizers);
        }
        // Another program has written the annotation: `kubectl create --save-config`, or a restore from a backup,
        // which owns all that people had added too. Only what the annotation lists was applied.
        let mut listed = manager.fields.split_off(&annotation);
        if !listed.is_empty() {
            listed.add(manager.fields.split_off_set_in(&last_applied));
        }
        listed
    }) else {
        return;
    };
    let kept = split_off_kept_keys(&mut earlier, id, manifest);
    if !kept.is_empty() {
        managers.updated_by(KEPT_MANAGER, &api_version).add(kept);
    }
    // With no owner, these stay. If they went, a later prune would delete what someone has marked to be kept.
    for (key, _) in KEEP_ANNOTATIONS {
        earlier.split_off(&Segment::keys(&["metadata", "annotations", key]));
    }
    managers.applied_by(FIELD_MANAGER, &api_version).add(earlier);
}

/// Protects what an earlier config has applied, under the field manager that all configs use: the keys that a
/// takeover keeps, and the labels and annotations of a Namespace.
pub(super) fn spare_earlier_config(managers: &mut Managers, id: &ObjectId, manifest: &Value) {
    let Some(api_version) = managers.applier(FIELD_MANAGER).map(|ours| ours.api_version().to_owned()) else {
        return;
    };
    let earlier = managers.applied_by(FIELD_MANAGER, &api_version);
    let mut kept = split_off_kept_keys(earlier, id, manifest);
    for field in ["labels", "annotations"].into_iter().filter(|_| id.is_namespace()) {
        let mut keys = earlier.split_off(&Segment::keys(&["metadata", field]));
        earlier.add(keys.split_off_set_in(manifest));
        kept.add(keys);
    }
    managers.updated_by(KEPT_MANAGER, &api_version).add(kept);
}

/// Makes what a `kubectl rollout undo` has brought back to a workload ours, so that it goes again.
pub(super) fn claim_undone(managers: &mut Managers) {
    let undone = take_from_others(managers, |manager| {
        let mut fields = FieldSet::default();
        if is_rollout_undo(manager) {
            // An undo gives a Deployment the annotations of the old ReplicaSet too.
            for field in [["spec", "template"], ["metadata", "annotations"]] {
                fields.add(manager.fields.split_off(&Segment::keys(&field)));
            }
        }
        fields
    });
    if let Some((api_version, fields)) = undone {
        managers.applied_by(FIELD_MANAGER, &api_version).add(fields);
    }
}

/// Whether a manager of that name may be an undo. An undo names none, so the API server uses the program's name.
/// kubectl's other commands have names such as `kubectl-edit`, or write the `scale` subresource.
pub(super) fn is_name_of_an_undo(manager: &str) -> bool {
    matches!(manager.trim_end_matches(".exe"), "kubectl" | "oc")
}

fn is_rollout_undo(manager: &Manager) -> bool {
    is_name_of_an_undo(manager.name())
        && !manager.applies()
        && !manager.fields.under(&Segment::keys(&["spec", "template"])).is_empty()
}

/// Whether the manager is `kubectl apply`, on either side, or Helm, which takes the name of its binary.
fn installs_manifests(manager: &Manager) -> bool {
    let program = manager.name().trim_end_matches(".exe").trim_end_matches(|c: char| c.is_ascii_digit());
    matches!(manager.name(), "kubectl-client-side-apply" | "kubectl-last-applied")
        || (manager.name() == "kubectl" && manager.applies())
        || program.eq_ignore_ascii_case("helm")
}

/// Whether the manager is a program such as `helm-controller`, and has installed the object as part of a release.
fn has_helm_built_in(manager: &Manager) -> bool {
    let mut words = manager.name().split(|c: char| !c.is_ascii_alphabetic());
    let release = Segment::keys(&["metadata", "annotations", "meta.helm.sh/release-name"]);
    words.any(|word| word.eq_ignore_ascii_case("helm")) && manager.fields.under(&release).is_member
}

/// Has `take` take fields from each other manager, and returns them all with the API version that names them.
///
/// An entry has one version, and a field's name may differ in another. So managers that wrote in a version other
/// than that of our entry are left alone. If we have no entry, the first manager with something to take sets it.
fn take_from_others(
    managers: &mut Managers,
    take: impl Fn(&mut Manager) -> FieldSet,
) -> Option<(String, FieldSet)> {
    let mut api_version = managers.applier(FIELD_MANAGER).map(|ours| ours.api_version().to_owned());
    let mut taken = FieldSet::default();
    // The API server sorts the updates from old to new, and the newest is most likely in a version that is served.
    for manager in managers.0.iter_mut().rev().filter(|manager| manager.wrote_the_object()) {
        let is_ours = manager.name() == FIELD_MANAGER;
        if !is_ours && api_version.as_ref().is_none_or(|version| version == manager.api_version()) {
            taken.add(take(manager));
            if !taken.is_empty() {
                api_version = Some(manager.api_version().to_owned());
            }
        }
    }
    api_version.zip(Some(taken)).filter(|(_, taken)| !taken.is_empty())
}

/// Takes out of `earlier` the keys that may be someone's only copy: those of a Secret, and those of a ConfigMap that
/// the bundle ships empty.
fn split_off_kept_keys(earlier: &mut FieldSet, id: &ObjectId, manifest: &Value) -> FieldSet {
    let keys = |field| manifest[field].as_object().into_iter().flat_map(|data| data.keys());
    let is_empty_config_map = id.group.is_empty()
        && id.kind == "ConfigMap"
        && DATA_FIELDS.into_iter().flat_map(keys).next().is_none();
    let mut kept = FieldSet::default();
    if id.is_secret() || is_empty_config_map {
        DATA_FIELDS.iter().for_each(|field| kept.add(earlier.split_off(&[Segment::key(field)])));
        // A server-side apply of stringData owns that, and nobody owns the data that the server makes of it.
        let written = earlier.split_off(&[Segment::key("stringData")]);
        for key in written.child(&Segment::key("stringData")).children.keys() {
            kept.insert(&[Segment::key("data"), key.clone()]);
        }
        // A Secret's type goes with its keys, and can't be changed anyway.
        earlier.split_off(&[Segment::key("type")]);
        for key in keys("data") {
            earlier.add(kept.split_off(&Segment::keys(&["data", key])));
        }
    }
    kept
}

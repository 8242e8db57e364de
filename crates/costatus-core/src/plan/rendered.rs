//! A config once its bundle has been rendered: the objects that it wants.

use std::fmt;
use std::sync::Arc;

use costatus_api::{BundleRef, NON_CRITICAL_ANNOTATION, OWNER_ANNOTATION, OperatorConfigSpec};
use kube_core::GroupVersionKind;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::annotations::{Annotations, is_only_for_other_hooks};
use super::metadata::{DIGEST_ANNOTATION, MANAGED_LABEL, owner_annotation};
use super::pod_spec::drop_overridden_variables;
use super::sharing::{share_annotation, share_annotation_value};
use crate::config::{Accepted, ObjectId, Stage, ignored_fields};
use crate::fields::FieldPath;
use crate::text;

/// Metadata that the server sets, which a saved manifest often still has.
const SERVER_SET: [&str; 7] = [
    "resourceVersion",
    "uid",
    "generation",
    "creationTimestamp",
    "managedFields",
    "selfLink",
    "deletionTimestamp",
];

/// The version that `spec` is to reach, unless that comes from the workloads' labels. `bundle_version` is the one
/// in bundle.yaml, and `release_version` the operator's own.
pub fn target_version(
    spec: &OperatorConfigSpec,
    bundle_version: Option<&str>,
    release_version: Option<&str>,
) -> Option<String> {
    let of_bundle = bundle_version.or(release_version).filter(|_| spec.bundle.is_some());
    spec.version.as_deref().or(of_bundle).map(str::to_owned)
}

/// A config that has been rendered.
#[derive(Clone, Debug, Default)]
pub struct Rendered {
    /// What the objects were rendered from.
    pub accepted: Accepted,
    /// The same, without the values that ended up in a Secret.
    pub recordable: Accepted,
    /// The objects to apply, in the order of the bundle.
    pub objects: Vec<RenderedObject>,
    /// The objects that are not applied, because Helm would create them only for a delete, a rollback or a test.
    pub skipped_hooks: Vec<ObjectId>,
    /// The manifest files that hold nothing, by their paths in the bundle.
    pub empty_files: Vec<String>,
}

impl Rendered {
    /// Takes in all the `objects` of a bundle, and gives each what `spec.bundle` says about it.
    pub fn new(accepted: Accepted, recordable: Accepted, mut objects: Vec<RenderedObject>) -> Self {
        if let Some(bundle) = &accepted.spec.bundle {
            objects.iter_mut().for_each(|object| object.configure(bundle));
        }
        let skipped_hooks =
            objects.extract_if(.., |object| object.is_skipped_hook).map(|hook| hook.id).collect();
        Self { accepted, recordable, objects, skipped_hooks, empty_files: Vec::new() }
    }
}

/// Where in a bundle an object starts.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Location {
    /// The file, as the user would name it.
    pub file: String,
    /// The line, from 1.
    pub line: usize,
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// One object of a bundle.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RenderedObject {
    /// The object's name as the bundle gives it: a cluster-scoped one may still have a namespace.
    pub id: ObjectId,
    /// The version of its API group.
    pub version: String,
    /// Where it came from.
    pub location: Location,
    pub(super) non_critical: bool,
    pub(super) annotations: Annotations,
    is_skipped_hook: bool,
    /// The fields that are set at creation, and then left to others.
    pub(super) ignored: Vec<FieldPath>,
    /// The object is a Job that Kubernetes deletes once it has finished.
    pub(super) expires: bool,
    /// Live objects and records hold this digest, so a release that computed it differently would apply everything.
    pub(super) digest: String,
    pub(super) defines: Option<DefinedKind>,
    /// Text takes a fifth of the memory of a tree, and it is needed only when something differs.
    json: Arc<str>,
}

/// The kind that a CRD defines.
#[derive(Clone, Debug, Deserialize)]
pub(super) struct DefinedKind {
    pub group: String,
    pub scope: String,
    pub names: DefinedNames,
}

#[derive(Clone, Debug, Deserialize)]
pub(super) struct DefinedNames {
    pub kind: String,
    pub plural: String,
}

impl RenderedObject {
    /// Takes in a manifest, and leaves out of it what the server or a controller sets.
    pub fn new(id: ObjectId, version: String, location: Location, mut manifest: Map<String, Value>) -> Self {
        manifest.remove("status");
        if manifest.get("aggregationRule").is_some_and(Value::is_object) {
            // A controller fills in the rules of an aggregated ClusterRole, and applying them would start a fight.
            manifest.remove("rules");
        }
        drop_overridden_variables(&id, &mut manifest);
        let metadata = child(&mut manifest, "metadata");
        metadata.retain(|key, _| !SERVER_SET.contains(&key.as_str()));
        let annotation = |key: &str| metadata.get("annotations")?.get(key)?.as_str();
        let non_critical = annotation(NON_CRITICAL_ANNOTATION) == Some("true");
        let (annotations, is_skipped_hook) =
            (Annotations::read(annotation), is_only_for_other_hooks(annotation));
        let spec = manifest.get("spec");
        let defines = spec.filter(|_| id.is_crd()).and_then(|spec| DefinedKind::deserialize(spec).ok());
        let expires = id.is_job() && spec.is_some_and(|spec| spec.get("ttlSecondsAfterFinished").is_some());
        let json = Value::Object(manifest).to_string();
        Self {
            id,
            version,
            location,
            non_critical,
            annotations,
            is_skipped_hook,
            ignored: Vec::new(),
            expires,
            digest: text::digest(&json),
            defines,
            json: json.into(),
        }
    }

    fn configure(&mut self, bundle: &BundleRef) {
        if self.id.namespace.is_none() {
            self.id.namespace.clone_from(&bundle.namespace);
        }
        self.ignored = ignored_fields(bundle, &self.id);
        if !self.ignored.is_empty() {
            // A field that is ignored from now on, or no longer, changes what we own, and so takes an apply.
            self.digest = text::digest(format!("{} {}", self.digest, text::list(&self.ignored, usize::MAX)));
        }
    }

    /// Whether the object is let go, and not deleted, once the bundle drops it.
    pub fn is_never_deleted(&self) -> bool {
        self.annotations.keep || self.id.is_never_pruned()
    }

    /// Whether the object is deleted and created again when a field of it can't be changed.
    pub fn may_be_replaced(&self) -> bool {
        let holds_no_state = self.id.is_job() || self.id.stage() == Stage::RoleBindings;
        (holds_no_state || self.annotations.replace) && !self.is_never_deleted()
    }

    /// The object's group, version and kind.
    pub fn gvk(&self) -> GroupVersionKind {
        GroupVersionKind::gvk(&self.id.group, &self.version, &self.id.kind)
    }

    /// What is applied in `namespace` for the config called `config`.
    pub fn manifest(
        &self,
        config: &str,
        namespace: Option<&str>,
        resource_version: Option<&str>,
    ) -> Map<String, Value> {
        let mut object = self.unmarked(namespace);
        Claim::Owner.mark(&mut object, config, &self.digest);
        if let Some(version) = resource_version {
            object["metadata"]["resourceVersion"] = version.into();
        }
        if let Value::Object(object) = object { object } else { Map::new() }
    }

    /// The manifest in `namespace`, without our label and annotations. Its metadata has mappings for them.
    pub(super) fn unmarked(&self, namespace: Option<&str>) -> Value {
        let mut object: Map<String, Value> = serde_json::from_str(&self.json).unwrap_or_default();
        let metadata = child(&mut object, "metadata");
        match namespace {
            Some(namespace) => metadata.insert("namespace".into(), namespace.into()),
            None => metadata.remove("namespace"),
        };
        child(metadata, "labels");
        child(metadata, "annotations");
        object.into()
    }
}

/// How a config marks an object as one that it applies.
#[derive(Clone, Copy, Debug)]
pub(super) enum Claim {
    Owner,
    /// The object is a Namespace that another config applies too.
    Share,
}

impl Claim {
    /// Adds our label and annotations to a manifest.
    pub fn mark(self, manifest: &mut Value, config: &str, digest: &str) {
        let Some(metadata) = manifest.as_object_mut().map(|object| child(object, "metadata")) else { return };
        child(metadata, "labels").insert(MANAGED_LABEL.into(), "true".into());
        let annotations = child(metadata, "annotations");
        match self {
            Self::Owner => {
                annotations.insert(OWNER_ANNOTATION.into(), owner_annotation(config).into());
                annotations.insert(DIGEST_ANNOTATION.into(), digest.into());
            }
            Self::Share => {
                annotations.insert(share_annotation(config), share_annotation_value(config, digest).into());
            }
        }
    }
}

/// The mapping under `key`. An empty one takes the place of anything else.
fn child<'a>(parent: &'a mut Map<String, Value>, key: &str) -> &'a mut Map<String, Value> {
    let mut slot = parent.entry(key).or_insert(Value::Null);
    loop {
        match slot {
            Value::Object(map) => return map,
            other => {
                *other = Map::new().into();
                slot = other;
            }
        }
    }
}

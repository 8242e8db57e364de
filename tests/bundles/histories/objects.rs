//! The objects that a history draws from, and their manifests. `NAME` is the test's name, and its namespace.

use std::fmt;

use kube::core::{ApiResource, GroupVersionKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    ConfigMap,
    Secret,
    RoleBinding,
    Job,
    Deployment,
    PersistentVolume,
    PersistentVolumeClaim,
    CustomResourceDefinition,
    Namespace,
}

impl Kind {
    pub const ALL: [Self; 9] = [
        Self::ConfigMap,
        Self::Secret,
        Self::RoleBinding,
        Self::Job,
        Self::Deployment,
        Self::PersistentVolume,
        Self::PersistentVolumeClaim,
        Self::CustomResourceDefinition,
        Self::Namespace,
    ];

    pub fn resource(self) -> ApiResource {
        let group = match self {
            Self::RoleBinding => "rbac.authorization.k8s.io",
            Self::Job => "batch",
            Self::Deployment => "apps",
            Self::CustomResourceDefinition => "apiextensions.k8s.io",
            _ => "",
        };
        ApiResource::from_gvk(&GroupVersionKind::gvk(group, "v1", &format!("{self:?}")))
    }

    pub fn is_namespaced(self) -> bool {
        !matches!(self, Self::PersistentVolume | Self::CustomResourceDefinition | Self::Namespace)
    }

    pub fn is_never_deleted(self) -> bool {
        !self.is_namespaced() || self == Self::PersistentVolumeClaim
    }

    pub fn is_replaced_unasked(self) -> bool {
        matches!(self, Self::Job | Self::RoleBinding)
    }

    /// The JSON pointer of a field that can't be changed. Its text ends in the variant's [shape](Variant::shape).
    pub fn immutable_field(self) -> Option<&'static str> {
        match self {
            Self::Secret => Some("/type"),
            Self::RoleBinding => Some("/roleRef/name"),
            Self::Job => Some("/spec/template/spec/containers/0/image"),
            Self::Deployment => Some("/spec/selector/matchLabels/app"),
            Self::PersistentVolume => Some("/spec/csi/volumeHandle"),
            Self::PersistentVolumeClaim => Some("/spec/storageClassName"),
            Self::ConfigMap | Self::CustomResourceDefinition | Self::Namespace => None,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Object {
    pub kind: Kind,
    pub name: &'static str,
}

const fn object(kind: Kind, name: &'static str) -> Object {
    Object { kind, name }
}

/// Few, so that the configs often meet over one.
pub const POOL: [Object; 12] = [
    object(Kind::ConfigMap, "map-1"),
    object(Kind::ConfigMap, "map-2"),
    object(Kind::Secret, "secret-1"),
    object(Kind::Secret, "secret-2"),
    object(Kind::RoleBinding, "binding-1"),
    object(Kind::RoleBinding, "binding-2"),
    object(Kind::Job, "job"),
    object(Kind::Deployment, "web"),
    object(Kind::PersistentVolume, "NAME-volume"),
    object(Kind::PersistentVolumeClaim, "claim"),
    object(Kind::CustomResourceDefinition, "relics.NAME.example.com"),
    object(Kind::Namespace, "NAME-shared"),
];

/// Each bundle always has its own, because a bundle with no object is refused.
pub const ANCHORS: [Object; 3] = [
    object(Kind::ConfigMap, "anchor-a"),
    object(Kind::ConfigMap, "anchor-b"),
    object(Kind::ConfigMap, "anchor-c"),
];

impl Object {
    pub fn all() -> impl Iterator<Item = Self> {
        POOL.into_iter().chain(ANCHORS)
    }

    /// The object that has this kind and name in the test called `test`.
    pub fn find(test: &str, kind: Kind, name: &str) -> Option<Self> {
        Self::all().find(|object| object.kind == kind && object.name.replace("NAME", test) == name)
    }

    pub fn is_shared(self) -> bool {
        self.kind == Kind::Namespace
    }

    /// The label that holds the [value](Variant::value). In a shared object each config has its own.
    pub fn value_label(self, config: &str) -> String {
        if self.is_shared() { format!("value-of-{config}") } else { "value".into() }
    }

    pub fn manifest(self, config: &str, variant: Variant) -> String {
        let Self { kind, name } = self;
        let annotations = [variant.keep, variant.replace.then_some(REPLACE)].into_iter().flatten();
        let annotations: Vec<_> = annotations.map(|(key, value)| format!("{key}: '{value}'")).collect();
        let annotations = if annotations.is_empty() {
            String::new()
        } else {
            format!(", annotations: {{{}}}", annotations.join(", "))
        };
        let namespace = if kind.is_namespaced() { ", namespace: NAME" } else { "" };
        let labels = format!("history: NAME, {}: '{}'", self.value_label(config), variant.value);
        format!(
            "---\napiVersion: {}\nkind: {kind:?}\nmetadata: {{name: {name}{namespace}, labels: {{{labels}}}{annotations}}}\n{}\n",
            kind.resource().api_version,
            body(kind).replace("SHAPE", &variant.shape.to_string()),
        )
    }
}

impl fmt::Debug for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} {}", self.kind, self.name)
    }
}

fn body(kind: Kind) -> &'static str {
    match kind {
        Kind::ConfigMap => "data: {key: text}",
        Kind::Secret => "type: example.com/type-SHAPE\nstringData: {key: text}",
        Kind::RoleBinding => "roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: role-SHAPE}",
        Kind::Job => {
            "spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: 'example.invalid/NAME:SHAPE'}]}}}"
        }
        Kind::Deployment => {
            "spec: {selector: {matchLabels: {app: web-SHAPE}}, template: {metadata: {labels: {app: web-SHAPE}},
              spec: {containers: [{name: a, image: 'example.invalid/NAME:web'}]}}}"
        }
        Kind::PersistentVolume => {
            "spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], storageClassName: NAME-unclaimed,
              csi: {driver: example.com, volumeHandle: disk-SHAPE}}"
        }
        Kind::PersistentVolumeClaim => {
            "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, storageClassName: NAME-SHAPE}"
        }
        Kind::CustomResourceDefinition => {
            "spec: {group: NAME.example.com, scope: Namespaced, names: {kind: Relic, plural: relics},
              versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}"
        }
        Kind::Namespace => "",
    }
}

/// The class of a claim of this shape. A claim that waits for its first consumer is healthy.
pub fn storage_class(shape: u8) -> String {
    format!(
        "{{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {{name: NAME-{shape}}},
          provisioner: example.com/none, volumeBindingMode: WaitForFirstConsumer}}"
    )
}

pub type Annotation = (&'static str, &'static str);
pub const KEEP: [Annotation; 2] = [("helm.sh/resource-policy", "keep"), ("costatus.dev/prune", "false")];
pub const REPLACE: Annotation = ("costatus.dev/replace", "true");

/// All that can differ between two manifests of one object.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Variant {
    /// It can be changed in place.
    pub value: u8,
    /// 0 or 1. Changing it takes a new object.
    pub shape: u8,
    pub keep: Option<Annotation>,
    pub replace: bool,
}

impl fmt::Debug for Variant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "(value {}, shape {}", self.value, self.shape)?;
        for (key, _) in [self.keep, self.replace.then_some(REPLACE)].into_iter().flatten() {
            write!(f, ", {key}")?;
        }
        f.write_str(")")
    }
}

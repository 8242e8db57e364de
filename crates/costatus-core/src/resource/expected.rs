//! Which objects the source is to judge, and where they are to be watched.

use std::collections::BTreeSet;

use super::object::Resource;
use crate::health::{GroupKind, KindRules, Rules};
use crate::workload::Pick;

/// The work of the source `Resources`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ExpectedResources {
    /// The objects, of any kinds.
    pub expected: Vec<Expected>,
    /// `spec.health`.
    pub health: Rules,
}

/// One object by name, or several by their labels.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Expected {
    /// Its kind.
    pub kind: GroupKind,
    /// The version to read it at, if that is served. `None` means the preferred one.
    pub version: Option<String>,
    /// `None` for a cluster-scoped kind, and for a selector of every namespace.
    pub namespace: Option<String>,
    /// How to find it.
    pub pick: Pick,
    /// How many objects a selector must match.
    pub min_count: usize,
    /// Whether it can make the component Degraded, and hold the version.
    pub critical: bool,
    /// Set for an object of the bundle, and `None` for an entry of `spec.resources`.
    pub deployed: Option<Deployed>,
}

/// What our own applies know of an object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Deployed {
    /// Its UID after our last apply. `None` for a Job that may be about to be created or replaced.
    pub uid: Option<String>,
    /// The resourceVersion that this process's last apply returned. The watch may not have shown it yet.
    pub written_version: Option<String>,
    /// It is a Job that Kubernetes may have deleted once it had finished, and that is then not created again.
    pub may_expire: bool,
}

/// The part of the work that is about one kind.
#[derive(Debug, PartialEq, Eq)]
pub struct KindPlan {
    /// The kind.
    pub kind: GroupKind,
    /// How its objects are judged.
    pub rules: KindRules,
    /// Its objects.
    pub expected: Vec<Expected>,
}

/// What discovery says of a kind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Served {
    /// Whether its objects are in namespaces.
    pub namespaced: bool,
    /// Whether it has a status subresource, so that a controller is expected to write one.
    pub has_status: bool,
}

/// What one watch of a kind covers.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Scope {
    /// One namespace, or else the whole cluster.
    pub namespace: Option<String>,
    /// Only the objects that costatus has applied.
    pub only_applied: bool,
}

impl Expected {
    /// Its namespace. One that is given for a cluster-scoped kind is ignored, as kubectl does.
    pub(super) fn namespace(&self, served: Served) -> Option<&str> {
        self.namespace.as_deref().filter(|_| served.namespaced)
    }

    /// `namespace/name` or `namespace/[selector]`, less the namespace if there is none.
    pub(super) fn key(&self, served: Served) -> String {
        let start = self.namespace(served).map(|namespace| format!("{namespace}/")).unwrap_or_default();
        match &self.pick {
            Pick::Name(name) => format!("{start}{name}"),
            Pick::Labels(selector) => format!("{start}[{selector}]"),
        }
    }

    /// Whether it names an object of a namespaced kind, and no namespace. No object can be that one.
    pub(super) fn lacks_namespace(&self, served: Served) -> bool {
        served.namespaced && self.namespace.is_none() && matches!(self.pick, Pick::Name(_))
    }
}

impl KindPlan {
    /// The version to read the kind at: that of its first entry that has one.
    pub fn version(&self) -> Option<&str> {
        self.expected.iter().find_map(|expected| expected.version.as_deref())
    }

    /// Whether the objects only have to exist, so that the server need send no more than their metadata.
    pub fn reads_only_metadata(&self) -> bool {
        let is_all_deployed = self.expected.iter().all(|expected| expected.deployed.is_some());
        self.rules.reads_only_metadata() || (is_all_deployed && self.rules.only_has_to_exist_in_a_bundle())
    }

    /// Plans with the same ID get the same from each object, so they can share a watch.
    pub fn decoder_id(&self) -> String {
        format!("{} {}", self.reads_only_metadata(), self.rules.id())
    }

    /// Judges one object.
    pub fn decode(&self, json: &str) -> Resource {
        Resource::decode(&self.rules, &self.kind, json)
    }
}

impl Scope {
    /// The fewest watches that see all of `expected`, which is of one kind. No object is in two of them.
    pub fn covering(expected: &[Expected], served: Served) -> BTreeSet<Self> {
        let scope = |expected: &Expected| Self {
            namespace: expected.namespace(served).map(str::to_owned),
            only_applied: expected.deployed.is_some(),
        };
        let all: BTreeSet<_> = expected.iter().filter(|it| !it.lacks_namespace(served)).map(scope).collect();
        let is_covered = |scope: &Self| {
            let wider =
                [None, scope.namespace.clone()].map(|namespace| Self { namespace, only_applied: false });
            wider.iter().any(|wider| wider != scope && all.contains(wider))
        };
        all.iter().filter(|scope| !is_covered(scope)).cloned().collect()
    }
}

//! Which workloads a source is to judge: by name or by selector, with the timeouts and the version to reach.

use std::collections::BTreeMap;

use crate::Timeouts;
use crate::selector::Selector;
use crate::status::Target;

/// The work of one workload source.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ExpectedWorkloads {
    /// The revision of the goal that this belongs to; `None` if the goal never changes.
    pub revision: Option<u64>,
    /// The workloads, all of one kind.
    pub expected: Vec<Expected>,
    /// How long their trouble may last.
    pub timeouts: Timeouts,
    /// The version to reach.
    pub target: Target,
    /// The versions that the operands are to reach, by name.
    pub operand_versions: BTreeMap<String, String>,
}

impl ExpectedWorkloads {
    /// The version to reach, if it does not come from labels.
    pub(super) fn version(&self) -> Option<&str> {
        if let Target::Version(version) = &self.target { Some(version) } else { None }
    }
}

/// One workload by name, or several by their labels.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Expected {
    /// Where it is.
    pub namespace: String,
    /// How to find it.
    pub pick: Pick,
    /// How many workloads a selector must match.
    pub min_count: usize,
    /// Whether it can make the component Degraded or unavailable.
    pub critical: bool,
    /// What our own apply returned, if we deploy it.
    pub applied: Option<Applied>,
    /// It was added to the config while no tracker ran, so it must not be assumed to have been serving.
    pub added: bool,
}

/// How to find a workload in its namespace.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Pick {
    /// By its name.
    Name(String),
    /// By its labels.
    Labels(Selector),
}

/// The outcome of our apply, which the watch may not have shown yet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Applied {
    /// The object's UID.
    pub uid: String,
    /// The last generation at which it is known to be as we applied it.
    pub generation: i64,
    /// Whether this process wrote it, rather than found it already up to date.
    pub written: bool,
    /// Whether the applier checks each later generation, so that one that it has not checked can hold the version.
    pub checks_edits: bool,
}

impl Expected {
    /// A critical workload that something else deploys.
    pub fn new(namespace: &str, pick: Pick) -> Self {
        Self {
            namespace: namespace.to_owned(),
            pick,
            min_count: 1,
            critical: true,
            applied: None,
            added: false,
        }
    }

    /// Whether the workload `namespace/name` could be the one meant, judging by its key alone.
    pub fn may_be(&self, key: &str) -> bool {
        key.split_once('/').is_some_and(|(namespace, name)| {
            namespace == self.namespace && !matches!(&self.pick, Pick::Name(other) if other != name)
        })
    }

    /// Whether it is a selector that matches `workload`.
    pub fn selects(&self, workload: &super::Workload) -> bool {
        workload.names().0 == self.namespace
            && !workload.deleting
            && matches!(&self.pick, Pick::Labels(selector) if selector.matches(|key| workload.label(key)))
    }

    /// How findings name it: `namespace/name` or `namespace/[selector]`.
    pub fn key(&self) -> String {
        match &self.pick {
            Pick::Name(name) => format!("{}/{name}", self.namespace),
            Pick::Labels(selector) => format!("{}/[{selector}]", self.namespace),
        }
    }
}

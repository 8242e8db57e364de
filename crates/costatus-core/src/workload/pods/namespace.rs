//! The pods and warnings of one namespace. All its workloads share one read, so the pods are indexed by
//! owner.

use std::collections::BTreeMap;
use std::sync::Arc;

use costatus_api::WorkloadKind;
use jiff::Timestamp;

use super::event::Warnings;
use super::pod::{Pod, owner_key};
use crate::workload::Workload;

/// How the pods of a namespace are known.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum PodAccess {
    /// There is no answer yet, or no longer.
    #[default]
    Unanswered,
    /// A watch keeps them current.
    Watched,
    /// They are from a list that began at this time.
    Listed(Timestamp),
    /// The permission that is missing.
    Refused(String),
}

/// What is known of one workload's pods.
#[derive(Clone, Debug)]
pub(crate) enum Pods<'a> {
    /// The pods are needed and have not been read. Nothing that depends on them is decided until then.
    Awaited,
    /// The pods are not needed, or can't be read. The workload's counts decide.
    ByCounts,
    Read(PodList<'a>),
}

#[derive(Clone, Debug)]
pub(crate) struct PodList<'a> {
    pub all: Vec<&'a Pod>,
    /// The latest time at which they are known to have been so.
    pub as_of: Timestamp,
}

impl<'a> PodList<'a> {
    pub fn live(&self) -> impl Iterator<Item = &'a Pod> {
        self.all.iter().copied().filter(|pod| pod.is_live())
    }
}

impl Pods<'_> {
    /// The latest time up to which a timer may be called over.
    pub fn as_of(&self, now: Timestamp) -> Option<Timestamp> {
        match self {
            Self::Awaited => None,
            Self::ByCounts => Some(now),
            Self::Read(list) => Some(list.as_of),
        }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Namespace {
    pub access: PodAccess,
    pub warnings: Warnings,
    /// When the last read of the warnings began.
    pub warnings_asked: Option<Timestamp>,
    /// By their [`owner_key`], and then by their own key.
    pods: BTreeMap<Box<str>, BTreeMap<Box<str>, Arc<Pod>>>,
    owners: BTreeMap<Box<str>, Box<str>>,
}

impl Namespace {
    pub fn clear_pods(&mut self) {
        self.pods.clear();
        self.owners.clear();
    }

    /// Records a change to one pod, if a workload of `kind` owns it. Returns the [`owner_key`] of its old and
    /// new owner.
    pub fn set_pod(&mut self, kind: WorkloadKind, key: &str, pod: Option<Arc<Pod>>) -> Vec<Box<str>> {
        let mut owners = Vec::from_iter(self.owners.remove(key));
        for owner in &owners {
            if self.pods.get_mut(owner).is_some_and(|pods| pods.remove(key).is_some() && pods.is_empty()) {
                self.pods.remove(owner);
            }
        }
        if let Some(pod) = pod
            && let Some(owner) = pod.owner_key(kind).map(Box::<str>::from)
        {
            self.owners.insert(key.into(), owner.clone());
            self.pods.entry(owner.clone()).or_default().insert(key.into(), pod);
            owners.push(owner);
        }
        owners
    }

    /// Whether `owner`, from [`Self::set_pod`], may mean the workload of that name.
    pub fn is_owner_key_of(owner: &str, name: &str) -> bool {
        owner == owner_key(name)
    }

    pub fn pods_of(&self, workload: &Workload, now: Timestamp) -> Pods<'_> {
        let as_of = match self.access {
            PodAccess::Unanswered => return Pods::Awaited,
            PodAccess::Refused(_) => return Pods::ByCounts,
            PodAccess::Watched => now,
            PodAccess::Listed(at) => at.min(now),
        };
        let candidates = self.pods.get(owner_key(workload.names().1)).into_iter().flat_map(BTreeMap::values);
        Pods::Read(PodList {
            all: candidates.map(|pod| &**pod).filter(|pod| pod.belongs_to(workload)).collect(),
            as_of,
        })
    }
}

//! The other objects that a verdict can depend on, cut down and indexed.

use std::collections::BTreeMap;
use std::sync::Arc;

use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::Service;
use k8s_openapi::api::discovery::v1::EndpointSlice;
use k8s_openapi::api::storage::v1::StorageClass;
use kube_core::ApiResource;

use super::Judgement;
use super::built_in::{job, service};
use super::object::Object;
use crate::decode::Decode;

/// All objects of one kind in one namespace.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Lookup {
    /// Their kind.
    pub kind: RelatedKind,
    /// `None` for a kind that has no namespaces.
    pub namespace: Option<Box<str>>,
}

/// The kinds that verdicts on other objects depend on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[expect(missing_docs, reason = "named as in Kubernetes")]
pub enum RelatedKind {
    EndpointSlice,
    Service,
    StorageClass,
    Job,
}

/// What the rules read of an object of a [`RelatedKind`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Related {
    /// The name that it is looked up by: an EndpointSlice's Service, a Job's CronJob, and else its own.
    key: Box<str>,
    fact: Fact,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Fact {
    EndpointSlice {
        has_ready_endpoint: bool,
    },
    Service {
        is_external_name: bool,
    },
    StorageClass {
        waits_for_consumer: bool,
    },
    /// A CronJob's Job that has finished.
    Run(Box<Run>),
    /// Any other Job.
    Irrelevant,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Run {
    pub name: Box<str>,
    pub owner_uid: Box<str>,
    pub result: Judgement,
}

/// The answers to [`Lookup`]s.
#[derive(Debug, Default)]
pub struct RelatedObjects {
    /// Each list is sorted by key.
    answers: BTreeMap<Lookup, Vec<Arc<Related>>>,
    /// An object that is not here may exist all the same.
    is_partial: bool,
}

impl Lookup {
    pub(super) fn within(kind: RelatedKind, namespace: &str) -> Self {
        Self { kind, namespace: Some(namespace.into()) }
    }
}

impl RelatedKind {
    /// Every kind.
    pub const ALL: [Self; 4] = [Self::EndpointSlice, Self::Service, Self::StorageClass, Self::Job];

    /// Where the API serves it.
    pub fn resource(self) -> ApiResource {
        match self {
            Self::EndpointSlice => ApiResource::erase::<EndpointSlice>(&()),
            Self::Service => ApiResource::erase::<Service>(&()),
            Self::StorageClass => ApiResource::erase::<StorageClass>(&()),
            Self::Job => ApiResource::erase::<Job>(&()),
        }
    }
}

impl Decode for Related {
    fn decode(kind: &str, json: &str) -> Result<Self, String> {
        let object = Object::parse(json).ok_or("it is not a JSON object")?;
        let named = |fact| Self { key: object.name(), fact };
        Ok(match kind {
            "EndpointSlice" => Self::endpoint_slice(&object),
            "Service" => named(Fact::Service { is_external_name: service::is_external_name(&object.spec()) }),
            "StorageClass" => named(Fact::StorageClass {
                waits_for_consumer: object.root.text("volumeBindingMode") == "WaitForFirstConsumer",
            }),
            "Job" => Self::run(&object).unwrap_or(Self { key: Box::default(), fact: Fact::Irrelevant }),
            _ => return Err(format!("no verdict depends on a {kind}")),
        })
    }
}

impl Related {
    fn endpoint_slice(slice: &Object) -> Self {
        // The API says to take an endpoint with no `ready` as ready.
        let mut endpoints = slice.root.maps("endpoints");
        let has_ready_endpoint = endpoints.any(|it| it.map("conditions").boolean("ready") != Some(false));
        Self {
            key: slice.metadata.map("labels").text("kubernetes.io/service-name").into(),
            fact: Fact::EndpointSlice { has_ready_endpoint },
        }
    }

    fn run(job: &Object) -> Option<Self> {
        let owner = job.metadata.maps("ownerReferences").find(|owner| owner.text("kind") == "CronJob")?;
        let run = Run { name: job.name(), owner_uid: owner.text("uid").into(), result: job::result(job)? };
        Some(Self { key: owner.text("name").into(), fact: Fact::Run(Box::new(run)) })
    }
}

impl RelatedObjects {
    /// For objects from files, where the absence of one proves nothing.
    pub fn partial() -> Self {
        Self { is_partial: true, ..Self::default() }
    }

    /// Replaces the answer to `lookup`.
    pub fn set(&mut self, lookup: Lookup, objects: impl IntoIterator<Item = Arc<Related>>) {
        let mut objects: Vec<_> = objects.into_iter().filter(|it| it.fact != Fact::Irrelevant).collect();
        objects.sort_unstable_by(|a, b| a.key.cmp(&b.key));
        self.answers.insert(lookup, objects);
    }

    /// Forgets the answer to `lookup`.
    pub fn remove(&mut self, lookup: &Lookup) {
        self.answers.remove(lookup);
    }

    /// Whether `lookup` has an answer, even an empty one.
    pub fn has(&self, lookup: &Lookup) -> bool {
        self.answers.contains_key(lookup)
    }

    /// What is known under `key`. `None` if that is not known.
    pub(super) fn find(&self, lookup: &Lookup, key: &str) -> Option<impl Iterator<Item = &Fact> + use<'_>> {
        let all = self.answers.get(lookup)?;
        let from = all.partition_point(|it| *it.key < *key);
        let to = all.partition_point(|it| *it.key <= *key);
        (from < to || !self.is_partial).then(|| all[from..to].iter().map(|it| &it.fact))
    }
}

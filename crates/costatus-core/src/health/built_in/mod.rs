//! The kinds that have rules of their own, one in each file.

pub mod claim;
pub mod cluster_operator;
pub mod crd;
pub mod cron_job;
pub mod job;
pub mod pod;
pub mod service;
pub mod webhooks;

use super::{Basis, Judgement, Lookup, RelatedKind, RelatedObjects, Verdict};

/// What is kept of an object whose verdict depends on others.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Dependency {
    /// A Service, on its EndpointSlices.
    Endpoints(service::ServiceRef),
    /// A webhook configuration, on the Services that it fails closed on.
    Backends(Box<[service::ServiceRef]>),
    /// A pending claim, on the StorageClass of that name.
    StorageClass(Box<str>),
    /// A CronJob, on its Jobs.
    Runs(cron_job::CronJob),
}

impl Dependency {
    pub fn counts_in_a_bundle(&self) -> bool {
        matches!(self, Self::StorageClass(_))
    }

    pub fn lookups(&self) -> Vec<Lookup> {
        match self {
            Self::Endpoints(service) => vec![service.lookup(RelatedKind::EndpointSlice)],
            Self::Backends(services) => webhooks::lookups(services),
            Self::StorageClass(_) => vec![claim::STORAGE_CLASSES],
            Self::Runs(cron_job) => vec![cron_job.lookup()],
        }
    }

    /// `None` if `own`, the judgement from the object alone, stands.
    pub fn resolve(&self, own: &Judgement, related: &RelatedObjects) -> Option<Judgement> {
        match self {
            Self::Endpoints(service) => service::resolve(service, own, related),
            Self::Backends(services) => webhooks::resolve(services, related),
            Self::StorageClass(name) => claim::resolve(name, related),
            Self::Runs(cron_job) => cron_job.resolve(related),
        }
    }
}

fn built_in(verdict: Verdict, signal: &str) -> Judgement {
    Judgement::new(verdict, Basis::BuiltIn, signal)
}

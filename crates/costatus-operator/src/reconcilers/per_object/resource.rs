//! What differs between StatusMirrors and ReadinessGates.

use std::convert::Infallible;
use std::time::Duration;

use costatus_api::Condition;
use costatus_core::metadata::Identity;
use costatus_core::problem::Problem;
use costatus_kube::Watches;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// A custom resource whose objects each get a worker.
pub(crate) trait WorkerResource:
    kube::Resource<DynamicType = ()> + Sized + Send + Sync + 'static
{
    type Spec: DeserializeOwned + Send + Sync;
    type Status: Clone + Default + PartialEq + Serialize + DeserializeOwned + Send + Sync;
    /// All that an object's worker depends on. The worker restarts when this changes.
    type Job: Clone + PartialEq + Send + Sync;

    /// The job of each object, or why it has none. The oldest come first, and win where two conflict.
    fn jobs(objects: &[Specified<'_, Self::Spec>]) -> Vec<Result<Self::Job, Problem>>;

    /// Does the job, and gives the outcome of each reconcile and how long it took. It returns only if the job
    /// can't begin.
    fn work(
        watches: Watches,
        namespace: &str,
        job: Self::Job,
        on_outcome: impl FnMut(Outcome<Self::Status>, Duration) + Send,
    ) -> impl Future<Output = Result<Infallible, Problem>> + Send;

    /// The `observedGeneration` and `conditions` of a status.
    fn common_fields(status: &mut Self::Status) -> (&mut i64, &mut Vec<Condition>);
}

/// One object, and its spec if that can be decoded.
pub(crate) struct Specified<'a, Spec> {
    pub identity: &'a Identity,
    pub spec: Result<&'a Spec, Problem>,
}

/// What one reconcile of a worker found.
#[derive(PartialEq)]
pub(crate) struct Outcome<Status> {
    /// All of the status but its common fields.
    pub details: Status,
    /// The reason and message of a true Ready condition, or what is wrong.
    pub ready: Result<(&'static str, String), Problem>,
}

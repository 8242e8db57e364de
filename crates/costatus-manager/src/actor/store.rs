//! What the actor needs of the object that it writes. Each output implements it, and so does the simulation.

use std::marker::PhantomData;
use std::sync::Arc;

use costatus_core::output::{Fields, OutputStatus};
use costatus_kube::{ApiError, Decode, Failure, Health, Subscription};

use crate::published::{Ownership, Published};

/// An output's object as it is stored.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Stored<T> {
    pub resource_version: String,
    /// Its owner annotation. Only a ClusterOperator has one.
    pub owner: Option<String>,
    pub status: T,
}

/// A [`Stored`] as it is kept between turns and in the watch's cache. Text takes a fifth of the memory of a tree.
pub(crate) struct Packed<T> {
    pub resource_version: String,
    owner: Option<String>,
    status: Box<str>,
    type_: PhantomData<fn() -> T>,
}

impl<T: OutputStatus> Packed<T> {
    pub fn new(Stored { resource_version, owner, status }: &Stored<T>) -> Self {
        // A status that came from JSON can be written as JSON. If not, unpacking it fails.
        let status = serde_json::to_string(status).unwrap_or_default().as_str().into();
        Self { resource_version: resource_version.clone(), owner: owner.clone(), status, type_: PhantomData }
    }

    pub fn unpack(&self) -> Result<Stored<T>, ApiError> {
        let status = serde_json::from_str(&self.status).map_err(|error| ApiError {
            failure: Failure::Internal,
            message: format!("the status can't be decoded: {error}"),
        })?;
        Ok(Stored { resource_version: self.resource_version.clone(), owner: self.owner.clone(), status })
    }
}

impl<T: OutputStatus> Decode for Packed<T>
where
    Stored<T>: Decode,
{
    fn decode(kind: &str, json: &str) -> Result<Self, String> {
        Stored::decode(kind, json).map(|stored| Self::new(&stored))
    }
}

/// What the watch has shown since the last poll.
pub(crate) enum WatchUpdate<T> {
    Nothing,
    Unreachable,
    Seen {
        object: Option<Arc<Packed<T>>>,
        relisted: bool,
    },
    /// No watch would show what may have changed, so the object has to be read from time to time.
    Unwatched,
}

impl<T: OutputStatus> WatchUpdate<T> {
    /// Polls a watch for the object `key`.
    pub fn of(watch: &mut Subscription<Packed<T>>, key: &str) -> Self {
        let changes = watch.poll();
        match changes.health {
            Health::Failed(error) if error.failure.is_unanswered() => Self::Unreachable,
            Health::Failed(_) => Self::Unwatched,
            Health::Live if changes.relisted || !changes.keys.is_empty() => {
                // One that can't be decoded looks absent, which leads to a direct read and its error.
                Self::Seen { object: watch.get(key).and_then(Result::ok), relisted: changes.relisted }
            }
            _ => Self::Nothing,
        }
    }
}

/// What an output may do with what it has found.
pub(crate) enum Claim {
    Write,
    /// Create the object, or annotate it as ours.
    Take,
    Leave(Ownership),
}

pub(crate) trait Store: Send {
    type Status: OutputStatus;

    /// The output's name in logs and metrics.
    const NAME: &'static str;

    fn poll_watch(&mut self) -> WatchUpdate<Self::Status>;

    /// Whether the object has to be read from time to time, even while its watch is live.
    fn needs_reads(&self) -> bool {
        false
    }

    fn read(&mut self) -> impl Future<Output = Result<Option<Stored<Self::Status>>, ApiError>> + Send;

    /// Fails with a conflict unless the object still has the resourceVersion of `over`.
    fn write(
        &mut self,
        over: &Stored<Self::Status>,
        status: Self::Status,
    ) -> impl Future<Output = Result<Stored<Self::Status>, ApiError>> + Send;

    /// By default the object is someone else's to create, and ours to write.
    fn claim(&self, live: Option<&Stored<Self::Status>>) -> Claim {
        live.map_or(Claim::Leave(Ownership::Gone), |_| Claim::Write)
    }

    /// Carries out [`Claim::Take`], and returns the object as it then is.
    fn take(
        &mut self,
        _live: Option<&Stored<Self::Status>>,
    ) -> impl Future<Output = Result<Option<Stored<Self::Status>>, ApiError>> + Send {
        self.read()
    }

    /// The user's further fields, for a status that is about to be written. `None` keeps the last ones.
    fn fields(&self, _status: impl FnOnce() -> Published) -> Option<Fields> {
        None
    }
}

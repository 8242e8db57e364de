//! What the actor needs of the object that it writes. The simulation gives it another implementation.

use std::sync::Arc;

use costatus_api::ClusterOperatorStatus;
use costatus_kube::ApiError;

/// Who runs the StatusManager.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Owner {
    /// An operator's own code. It knows its name, so it continues an object that names no owner.
    Library,
    /// An OperatorConfig. Its name may be a mistake, so it takes nothing that is not handed over.
    Config,
}

impl Owner {
    pub fn annotation(self, name: &str) -> String {
        format!("{}/{name}", if self == Self::Library { "library" } else { "config" })
    }
}

/// The ClusterOperator as it is stored.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Stored {
    pub resource_version: String,
    pub owner: Option<String>,
    pub status: ClusterOperatorStatus,
}

/// What the watch has shown since the last poll.
pub(crate) enum WatchUpdate {
    Nothing,
    Unreachable,
    Seen { object: Option<Arc<Stored>>, relisted: bool },
}

pub(crate) trait Store: Send {
    fn poll_watch(&mut self) -> WatchUpdate;
    fn read(&self) -> impl Future<Output = Result<Option<Stored>, ApiError>> + Send;
    fn create(&self, owner: &str) -> impl Future<Output = Result<Stored, ApiError>> + Send;
    fn claim(&self, over: &Stored, owner: &str) -> impl Future<Output = Result<Stored, ApiError>> + Send;
    fn write(
        &self,
        over: &Stored,
        status: ClusterOperatorStatus,
    ) -> impl Future<Output = Result<Stored, ApiError>> + Send;
}

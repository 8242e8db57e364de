//! What ends a reconcile early. One object's failure does not: that is an outcome, and goes back to the planner.

use costatus_core::config::UnreadableRecord;
use costatus_kube::ApiError;

/// Why a plan can't be made or carried out.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    /// The record can't be read or written, a clean-up has failed, or the API server does not answer.
    #[error(transparent)]
    Request(#[from] ApiError),
    /// The record is damaged, and this process has no copy of it.
    #[error(transparent)]
    UnreadableRecord(#[from] UnreadableRecord),
}

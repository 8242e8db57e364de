//! What ends a reconcile early. One object's failure does not: that is an outcome, and goes back to the planner.

use costatus_core::config::{ObjectId, UnreadableRecord};
use costatus_core::plan::Cause;
use costatus_kube::{ApiError, Failure, call};
use kube::Client;
use kube::core::{ApiResource, GroupVersionKind};

/// Why a plan can't be made or carried out.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    /// The record can't be read or written, a clean-up has failed, or the API server does not answer.
    #[error(transparent)]
    Request(#[from] ApiError),
    /// The record is damaged, and this process has no copy of it.
    #[error(transparent)]
    UnreadableRecord(#[from] UnreadableRecord),
    /// This process has too few files left to read or render the bundle.
    #[error(transparent)]
    Shortage(costatus_bundle::files::Error),
}

/// What the status may say of a failed request about `id`. The error means that the API server as a whole does not
/// answer or sheds load, or that this process could not ask. None of those is an object's fault.
pub(crate) async fn cause_of(client: &Client, id: &ObjectId, error: ApiError) -> Result<Cause, ApiError> {
    match error.failure {
        Failure::Throttled | Failure::Shortage => return Err(error),
        Failure::Unreachable => check_api_server(client).await?,
        _ => {}
    }
    Ok(error.into_cause(id))
}

async fn check_api_server(client: &Client) -> Result<(), ApiError> {
    let version = ApiResource::from_gvk_with_plural(&GroupVersionKind::gvk("", "", ""), "version");
    let request = async {
        client
            .request_text(http::Request::get("/version").body(Vec::new()).map_err(kube::Error::HttpError)?)
            .await
    };
    match call("discover", &version, None, request).await {
        Err(error) if error.failure != Failure::NotFound => Err(error),
        _ => Ok(()),
    }
}

//! Every request has a deadline, and every failure says what to do about it.

use std::error::Error as _;
use std::time::Duration;

use costatus_core::config::ObjectId;
use costatus_core::plan::Cause;
use costatus_core::shortage::is_shortage;
use costatus_core::text;
use futures::FutureExt;
use kube::core::{ApiResource, Status};

/// With the longest backoff, this keeps recovery from a lost request within 15 s.
pub(crate) const DEADLINE: Duration = Duration::from_secs(10);

/// The deadline of an apply. Admission webhooks may take this long.
pub const APPLY_WITHIN: Duration = Duration::from_secs(30);

/// A failed request.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct ApiError {
    /// What kind of failure it is.
    pub failure: Failure,
    /// One line, for a status or a log.
    pub message: String,
}

/// The kinds of failure that callers treat differently.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    /// No answer, or an error of the server's own. A write may have landed all the same.
    Unreachable,
    /// The API server sheds load, and has answered 429.
    Throttled,
    /// The request was never sent, because this process is short of files or memory.
    Shortage,
    /// A permission is missing.
    Denied,
    /// The object, or its whole kind, does not exist.
    NotFound,
    /// Someone else wrote first.
    Conflict,
    /// The resource version is too old.
    Gone,
    /// The server will not take the request as it is.
    Refused,
    /// No request failed: the task that makes the requests has panicked.
    Internal,
}

impl Failure {
    /// Whether the API server has not judged the request itself, so that the same one may succeed later.
    pub fn is_unanswered(self) -> bool {
        matches!(self, Self::Unreachable | Self::Throttled | Self::Shortage)
    }
}

/// Runs one request. `verb` and `resource` are as RBAC names them.
pub async fn call<T>(
    verb: &str,
    resource: &ApiResource,
    namespace: Option<&str>,
    request: impl Future<Output = kube::Result<T>>,
) -> Result<T, ApiError> {
    call_within(DEADLINE, verb, resource, namespace, request).await
}

/// [`call`] with another deadline.
pub async fn call_within<T>(
    deadline: Duration,
    verb: &str,
    resource: &ApiResource,
    namespace: Option<&str>,
    request: impl Future<Output = kube::Result<T>>,
) -> Result<T, ApiError> {
    with_deadline(deadline, request).await.map_err(|error| error.to_api_error(verb, resource, namespace))
}

/// The first half of [`call`], for a caller that needs the server's whole answer or words its own message.
// An `async fn` would hold a second copy of the request's future, in every future that calls it.
pub fn with_deadline<T>(
    deadline: Duration,
    request: impl Future<Output = kube::Result<T>>,
) -> impl Future<Output = Result<T, RequestError>> {
    tokio::time::timeout(deadline, request)
        .map(move |reply| reply.map_err(|_| RequestError::Timeout(deadline))?.map_err(RequestError::Kube))
}

/// A failed request, as it happened. It displays as its root cause.
#[derive(Debug, thiserror::Error)]
pub enum RequestError {
    /// The deadline passed. A write may have landed all the same.
    #[error("no answer in {0:?}")]
    Timeout(Duration),
    /// The server refused, or the request or its connection failed.
    #[error("{}", root_cause(.0))]
    Kube(kube::Error),
}

impl RequestError {
    /// The second half of [`call`].
    pub fn to_api_error(&self, verb: &str, resource: &ApiResource, namespace: Option<&str>) -> ApiError {
        if let Some(denied) = self.escalation(resource) {
            return denied;
        }
        let (failure, cause) = self.classify(verb);
        ApiError::new(failure, verb, resource, namespace, &cause)
    }

    /// Kubernetes' refusal of a role or a binding that would grant more than its writer has. The server's own words
    /// don't name the verb that would allow it.
    fn escalation(&self, resource: &ApiResource) -> Option<ApiError> {
        let Self::Kube(kube::Error::Api(status)) = self else { return None };
        if status.code != 403 || resource.group != "rbac.authorization.k8s.io" {
            return None;
        }
        let grant = match status.message.split_once("RBAC permissions not currently held:") {
            Some((_, rules)) if resource.kind.ends_with("Binding") => {
                format!("\"bind\" on the role that it names, or that role's rules:{rules}")
            }
            Some((_, rules)) => format!("the rules that it holds:{rules}"),
            None if status.message.contains("to use the aggregationRule") => {
                "\"escalate\" on this ClusterRole, which has an aggregationRule".to_owned()
            }
            None => return None,
        };
        let message = text::one_line(&format!("missing permission: grant {grant}"), 1024);
        Some(ApiError { failure: Failure::Denied, message })
    }

    /// The kind of failure, and its cause in words.
    pub(crate) fn classify(&self, verb: &str) -> (Failure, String) {
        match self {
            Self::Kube(kube::Error::Api(status)) => classify(status, verb),
            Self::Kube(error) => {
                let ApiError { failure, message } = classify_error(error);
                (failure, message)
            }
            Self::Timeout(_) => (Failure::Unreachable, self.to_string()),
        }
    }
}

/// The kind and the cause of the failure of a request whose verb and resource are not known.
pub fn classify_error(error: &kube::Error) -> ApiError {
    let (failure, message) = match error {
        kube::Error::Api(status) => (classify(status, "").0, status.message.clone()),
        kube::Error::SerdeError(error) => (Failure::Refused, format!("the reply can't be decoded: {error}")),
        kube::Error::BuildRequest(error) => (Failure::Refused, error.to_string()),
        _ if is_shortage(error) => (Failure::Shortage, root_cause(error)),
        _ => (Failure::Unreachable, root_cause(error)),
    };
    ApiError { failure, message }
}

fn root_cause(error: &kube::Error) -> String {
    if let kube::Error::Api(status) = error {
        return status.message.clone();
    }
    let root = std::iter::successors(error.source(), |cause| (*cause).source()).last();
    root.map_or_else(|| error.to_string(), ToString::to_string)
}

impl ApiError {
    /// What may be shown of this failure of a request about `id`. A refusal may quote a Secret's data.
    pub fn into_cause(self, id: &ObjectId) -> Cause {
        let may_quote_data = id.is_secret() && !matches!(self.failure, Failure::Denied | Failure::NotFound);
        if may_quote_data { Cause::SecretNotAccepted } else { Cause::Request(self.message) }
    }

    pub(crate) fn new(
        failure: Failure,
        verb: &str,
        resource: &ApiResource,
        namespace: Option<&str>,
        cause: &str,
    ) -> Self {
        let (plural, subresource) = resource.plural.split_once('/').unwrap_or((&resource.plural, ""));
        let join = |separator, part: &str| {
            if part.is_empty() { String::new() } else { format!("{separator}{part}") }
        };
        let what = format!("{plural}{}{}", join(".", &resource.group), join("/", subresource));
        let place = join(" in namespace ", namespace.unwrap_or_default());
        let message = match failure {
            Failure::Denied => format!("missing permission: grant \"{cause}\" on {what}{place}"),
            _ => format!("can't {verb} {what}{place}: {cause}"),
        };
        Self { failure, message: text::one_line(&message, 1024) }
    }
}

pub(crate) fn classify(status: &Status, verb: &str) -> (Failure, String) {
    let failure = match status.code {
        // Admission and quotas answer 403 too, and no grant helps there.
        403 if status.message.contains(" cannot ") && status.message.contains("resource \"") => {
            // An apply that creates is checked for two verbs; only the server knows which one failed.
            let denied = status.message.split(" cannot ").nth(1).and_then(|rest| rest.split(' ').next());
            return (Failure::Denied, denied.unwrap_or(verb).to_owned());
        }
        404 if matches!(verb, "list" | "watch") => {
            return (Failure::NotFound, "the cluster does not serve that kind; install its CRD".into());
        }
        404 => Failure::NotFound,
        409 => Failure::Conflict,
        410 => Failure::Gone,
        // A webhook may choose any code, and its refusal is about the one object.
        429 if !status.message.starts_with("admission webhook ") => Failure::Throttled,
        408 | 500.. => Failure::Unreachable,
        _ => Failure::Refused,
    };
    (failure, status.message.clone())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_429_of_a_webhook_is_a_refusal_of_its_object() {
        for (message, failure) in [
            ("Too many requests, please try again later.", Failure::Throttled),
            (r#"admission webhook "quota.example.com" denied the request: slow down"#, Failure::Refused),
        ] {
            let status = Status::failure(message, "TooManyRequests").with_code(429);
            assert_eq!(classify(&status, "patch").0, failure, "{message}");
        }
    }
}

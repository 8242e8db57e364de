//! Asks the API server whose a scraper's token is, and whether they may read the metrics.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use costatus_kube::{ApiError, Failure, RateLimiter, call_within};
use http::header::{AUTHORIZATION, RETRY_AFTER, WWW_AUTHENTICATE};
use http::{HeaderMap, StatusCode};
use k8s_openapi::api::authentication::v1::{TokenReview, TokenReviewSpec};
use k8s_openapi::api::authorization::v1::{
    NonResourceAttributes, SubjectAccessReview, SubjectAccessReviewSpec,
};
use kube::api::PostParams;
use kube::core::ApiResource;
use kube::{Api, Client, Resource};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::METRICS;
use super::verdicts::{Key, Verdict, Verdicts};

/// Both reviews fit into Prometheus's default timeout of 10 s.
const DEADLINE: Duration = Duration::from_secs(4);

pub(super) struct Guard {
    client: Client,
    memory: Mutex<Memory>,
}

struct Memory {
    verdicts: Verdicts,
    /// Anyone can send tokens, and each new one costs the API server a request.
    strangers: RateLimiter,
    warnings: RateLimiter,
}

enum Undecided {
    Busy,
    Failed,
}

pub(super) async fn check(State(guard): State<Arc<Guard>>, request: Request, next: Next) -> Response {
    let verdict = match bearer(request.headers()) {
        Some(token) => guard.judge(token).await,
        None => Ok(Verdict::Unknown),
    };
    match verdict {
        Ok(Verdict::Allowed) => next.run(request).await,
        Ok(Verdict::Unknown) => {
            let text = "send a bearer token that the cluster accepts\n";
            (StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, "Bearer")], text).into_response()
        }
        Ok(Verdict::Forbidden) => {
            let text = "missing permission: grant \"get\" on the non-resource URL /metrics\n";
            (StatusCode::FORBIDDEN, text).into_response()
        }
        Err(Undecided::Busy) => {
            (StatusCode::TOO_MANY_REQUESTS, [(RETRY_AFTER, "1")], "too many new tokens\n").into_response()
        }
        Err(Undecided::Failed) => {
            let text = "the token can't be checked; the operator's log says why\n";
            (StatusCode::SERVICE_UNAVAILABLE, text).into_response()
        }
    }
}

fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    Some(token.trim()).filter(|token| scheme.eq_ignore_ascii_case("bearer") && !token.is_empty())
}

impl Guard {
    pub fn new(client: Client) -> Self {
        let memory = Memory {
            verdicts: Verdicts::default(),
            strangers: RateLimiter::new(20, Duration::from_millis(200)),
            warnings: RateLimiter::new(1, Duration::from_mins(1)),
        };
        Self { client, memory: Mutex::new(memory) }
    }

    fn memory(&self) -> MutexGuard<'_, Memory> {
        self.memory.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn judge(&self, token: &str) -> Result<Verdict, Undecided> {
        let (key, now) = (Key::of(token), Instant::now());
        let familiar = {
            let mut memory = self.memory();
            if let Some(verdict) = memory.verdicts.fresh(key, now) {
                return Ok(verdict);
            }
            let familiar = memory.verdicts.was_lately_allowed(key, now);
            if !familiar {
                if !memory.strangers.wait().is_zero() {
                    return Err(Undecided::Busy);
                }
                memory.strangers.acquire();
            }
            familiar
        };
        let reviewed = self.review(token).await;
        let mut memory = self.memory();
        match reviewed {
            Ok(verdict) => {
                memory.verdicts.remember(key, verdict, now);
                Ok(verdict)
            }
            // The metrics matter most while the API server is away.
            Err(error) if familiar && error.failure == Failure::Unreachable => Ok(Verdict::Allowed),
            Err(error) => {
                if memory.warnings.wait().is_zero() {
                    memory.warnings.acquire();
                    tracing::warn!(%error, "a scraper's token can't be checked");
                }
                Err(Undecided::Failed)
            }
        }
    }

    async fn review(&self, token: &str) -> Result<Verdict, ApiError> {
        let spec = TokenReviewSpec { token: Some(token.to_owned()), audiences: None };
        let status = self.ask(&TokenReview { spec, ..TokenReview::default() }).await?.status;
        let Some(user) =
            status.filter(|status| status.authenticated == Some(true)).and_then(|status| status.user)
        else {
            return Ok(Verdict::Unknown);
        };
        let access = NonResourceAttributes { path: Some(METRICS.to_owned()), verb: Some("get".to_owned()) };
        let spec = SubjectAccessReviewSpec {
            user: user.username,
            uid: user.uid,
            groups: user.groups,
            extra: user.extra,
            non_resource_attributes: Some(access),
            resource_attributes: None,
        };
        let status = self.ask(&SubjectAccessReview { spec, ..SubjectAccessReview::default() }).await?.status;
        Ok(if status.is_some_and(|status| status.allowed) { Verdict::Allowed } else { Verdict::Forbidden })
    }

    async fn ask<K>(&self, review: &K) -> Result<K, ApiError>
    where
        K: Resource<DynamicType = ()> + Clone + std::fmt::Debug + Serialize + DeserializeOwned,
    {
        let (api, resource) = (Api::<K>::all(self.client.clone()), ApiResource::erase::<K>(&()));
        call_within(DEADLINE, "create", &resource, None, api.create(&PostParams::default(), review)).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_bearer_header_with_a_token_gives_one() {
        let cases = [
            ("Bearer abc", Some("abc")),
            ("bearer  abc ", Some("abc")),
            ("Bearer ", None),
            ("Bearer", None),
            ("Basic abc", None),
            ("Bearer é", None),
        ];
        for (value, token) in cases {
            let headers = HeaderMap::from_iter([(AUTHORIZATION, value.as_bytes().try_into().unwrap())]);
            assert_eq!(bearer(&headers), token, "{value}");
        }
    }
}

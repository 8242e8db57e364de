//! Asks the API server whose a scraper's token is, and whether they may read the metrics.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use costatus_kube::{ApiError, RateLimiter, call_within, lock};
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

use super::token_cache::{Access, TokenCache, TokenDigest};

/// The path that a scraper must be allowed to get.
pub(super) const METRICS: &str = "/metrics";
/// Both reviews fit into Prometheus's default timeout of 10 s.
const DEADLINE: Duration = Duration::from_secs(4);

pub(super) struct Authorizer {
    client: Client,
    state: Mutex<AuthorizerState>,
}

struct AuthorizerState {
    tokens: TokenCache,
    /// Anyone can send tokens, and each new one costs the API server a request.
    new_tokens: RateLimiter,
    warnings: RateLimiter,
}

enum ReviewError {
    RateLimited,
    Failed,
}

pub(super) async fn check(
    State(authorizer): State<Arc<Authorizer>>,
    request: Request,
    next: Next,
) -> Response {
    let access = match bearer(request.headers()) {
        Some(token) => authorizer.authorize(token).await,
        None => Ok(Access::Unauthenticated),
    };
    match access {
        Ok(Access::Allowed) => next.run(request).await,
        Ok(Access::Unauthenticated) => {
            let text = "send a bearer token that the cluster accepts\n";
            (StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, "Bearer")], text).into_response()
        }
        Ok(Access::Forbidden) => {
            let text = "missing permission: grant \"get\" on the non-resource URL /metrics\n";
            (StatusCode::FORBIDDEN, text).into_response()
        }
        Err(ReviewError::RateLimited) => {
            (StatusCode::TOO_MANY_REQUESTS, [(RETRY_AFTER, "1")], "too many new tokens\n").into_response()
        }
        Err(ReviewError::Failed) => {
            let text = "the token can't be checked; the operator's log says why\n";
            (StatusCode::SERVICE_UNAVAILABLE, text).into_response()
        }
    }
}

fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    Some(token.trim()).filter(|token| scheme.eq_ignore_ascii_case("bearer") && !token.is_empty())
}

impl Authorizer {
    pub fn new(client: Client) -> Self {
        let state = AuthorizerState {
            tokens: TokenCache::default(),
            new_tokens: RateLimiter::new(20, Duration::from_millis(200)),
            warnings: RateLimiter::new(1, Duration::from_mins(1)),
        };
        Self { client, state: Mutex::new(state) }
    }

    async fn authorize(&self, token: &str) -> Result<Access, ReviewError> {
        let (key, now) = (TokenDigest::of(token), Instant::now());
        let passed_lately = {
            let mut state = lock(&self.state);
            if let Some(access) = state.tokens.fresh(key, now) {
                return Ok(access);
            }
            let passed_lately = state.tokens.was_lately_allowed(key, now);
            if !passed_lately {
                if !state.new_tokens.wait().is_zero() {
                    return Err(ReviewError::RateLimited);
                }
                state.new_tokens.acquire();
            }
            passed_lately
        };
        let reviewed = self.review(token).await;
        let mut state = lock(&self.state);
        match reviewed {
            Ok(access) => {
                state.tokens.remember(key, access, now);
                Ok(access)
            }
            // The metrics matter most while the API server is away.
            Err(error) if passed_lately && error.failure.is_unanswered() => Ok(Access::Allowed),
            Err(error) => {
                if state.warnings.wait().is_zero() {
                    state.warnings.acquire();
                    tracing::warn!(%error, "a scraper's token can't be checked");
                }
                Err(ReviewError::Failed)
            }
        }
    }

    async fn review(&self, token: &str) -> Result<Access, ApiError> {
        let spec = TokenReviewSpec { token: Some(token.to_owned()), audiences: None };
        let status = self.create_review(&TokenReview { spec, ..TokenReview::default() }).await?.status;
        let Some(user) =
            status.filter(|status| status.authenticated == Some(true)).and_then(|status| status.user)
        else {
            return Ok(Access::Unauthenticated);
        };
        let attributes =
            NonResourceAttributes { path: Some(METRICS.to_owned()), verb: Some("get".to_owned()) };
        let spec = SubjectAccessReviewSpec {
            user: user.username,
            uid: user.uid,
            groups: user.groups,
            extra: user.extra,
            non_resource_attributes: Some(attributes),
            resource_attributes: None,
        };
        let status =
            self.create_review(&SubjectAccessReview { spec, ..SubjectAccessReview::default() }).await?.status;
        Ok(if status.is_some_and(|status| status.allowed) { Access::Allowed } else { Access::Forbidden })
    }

    async fn create_review<K>(&self, review: &K) -> Result<K, ApiError>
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

//! `/metrics`, `/healthz` and `/readyz`.

mod auth;
mod connections;
mod server;
mod tls;
mod token_cache;

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::middleware::from_fn_with_state;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use kube::Client;
use tokio_util::task::AbortOnDropHandle;

use self::auth::{Authorizer, METRICS};
use self::tls::Certificate;
use crate::metrics::Metrics;
use crate::{Error, Settings};

/// Serves until the handle is dropped. The kubelet supervises this task: if it dies, the liveness probe fails.
pub(crate) async fn serve(
    settings: &Settings,
    client: &Client,
    metrics: Arc<Metrics>,
) -> Result<AbortOnDropHandle<()>, Error> {
    let certificate = match &settings.tls {
        Some(files) => Some(Certificate::load(files).await.map_err(Error::Tls)?),
        None => None,
    };
    let listener =
        server::bind(settings.listen).await.map_err(|error| Error::Listen(settings.listen, error))?;
    let mut scrape = get(scrape);
    if settings.metrics_auth {
        scrape =
            scrape.route_layer(from_fn_with_state(Arc::new(Authorizer::new(client.clone())), auth::check));
    }
    let routes =
        Router::new().route(METRICS, scrape).route("/healthz", get(live)).route("/readyz", get(ready));
    Ok(AbortOnDropHandle::new(tokio::spawn(async move {
        // The certificate follows its files only while it is held here.
        let tls = certificate.as_ref().map(Certificate::config);
        server::run(listener, tls, routes.with_state(metrics)).await;
    })))
}

async fn scrape(State(metrics): State<Arc<Metrics>>) -> Response {
    // With thousands of configs this takes long enough to delay their statuses.
    let encoded = tokio::task::spawn_blocking(move || metrics.monitor.metrics_text()).await;
    match encoded.map_err(|error| error.to_string()).and_then(|text| text.map_err(|error| error.to_string()))
    {
        Ok(text) => ([(header::CONTENT_TYPE, prometheus::TEXT_FORMAT)], text).into_response(),
        Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, error).into_response(),
    }
}

async fn live(State(metrics): State<Arc<Metrics>>) -> (StatusCode, &'static str) {
    if metrics.monitor.is_responsive() {
        (StatusCode::OK, "ok\n")
    } else {
        (StatusCode::INTERNAL_SERVER_ERROR, "a StatusManager is stuck\n")
    }
}

async fn ready(State(metrics): State<Arc<Metrics>>) -> (StatusCode, &'static str) {
    if metrics.is_ready() {
        (StatusCode::OK, "ok\n")
    } else {
        (StatusCode::SERVICE_UNAVAILABLE, "starting\n")
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use costatus_manager::StatusManager;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn healthz_fails_once_an_actor_has_stopped_turning() {
        let silent = tower::service_fn(|_| std::future::pending::<Result<Response, std::io::Error>>());
        let manager = StatusManager::new(Client::new(silent, "default"), "a", "1").unwrap();
        let metrics = Arc::new(Metrics::new().unwrap());
        let mut actor = std::pin::pin!(manager.with_monitor(&metrics.monitor).run());
        assert!(tokio::time::timeout(Duration::from_mins(5), &mut actor).await.is_err());
        assert_eq!(live(State(metrics.clone())).await.0, StatusCode::OK);
        tokio::time::sleep(Duration::from_secs(61)).await;
        assert_eq!(live(State(metrics)).await.0, StatusCode::INTERNAL_SERVER_ERROR);
    }
}

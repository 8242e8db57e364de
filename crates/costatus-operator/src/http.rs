//! `/metrics`, `/healthz` and `/readyz`.

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use tokio_util::task::AbortOnDropHandle;

use crate::metrics::Metrics;
use crate::{Error, Settings};

/// Serves until the handle is dropped.
pub(crate) async fn serve(
    settings: &Settings,
    metrics: Arc<Metrics>,
) -> Result<AbortOnDropHandle<()>, Error> {
    let listener = tokio::net::TcpListener::bind(settings.listen)
        .await
        .map_err(|error| Error::Listen(settings.listen, error))?;
    let routes = Router::new()
        .route("/metrics", get(scrape))
        .route("/healthz", get(live))
        .route("/readyz", get(ready));
    Ok(AbortOnDropHandle::new(tokio::spawn(async move {
        let _ = axum::serve(listener, routes.with_state(metrics)).await;
    })))
}

async fn scrape(State(metrics): State<Arc<Metrics>>) -> Response {
    match metrics.encode() {
        Ok(text) => ([(header::CONTENT_TYPE, prometheus::TEXT_FORMAT)], text).into_response(),
        Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response(),
    }
}

async fn live(State(metrics): State<Arc<Metrics>>) -> (StatusCode, &'static str) {
    if metrics.is_stuck() {
        (StatusCode::INTERNAL_SERVER_ERROR, "a StatusManager is stuck\n")
    } else {
        (StatusCode::OK, "ok\n")
    }
}

async fn ready(State(metrics): State<Arc<Metrics>>) -> (StatusCode, &'static str) {
    if metrics.is_ready() {
        (StatusCode::OK, "ok\n")
    } else {
        (StatusCode::SERVICE_UNAVAILABLE, "starting\n")
    }
}

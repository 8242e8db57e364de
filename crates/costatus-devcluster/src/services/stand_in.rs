//! The least that an aggregated API or an admission webhook must answer.

use std::sync::Arc;

use anyhow::Result;
use http::{Method, Request, Response, StatusCode, header};
use http_body_util::{BodyExt, Full};
use hyper::body::{Bytes, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::APIResourceList;
use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_rustls::TlsAcceptor;

use super::ServiceName;
use crate::identity::Authority;

/// Answers one request. A connection that stayed open would outlive the stand-in, or the Service's last pod.
pub(super) async fn serve(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    (namespace, name): &ServiceName,
    authority: &Authority,
) -> Result<()> {
    let (certificate, key) = authority.serving_certificate(&format!("{name}.{namespace}.svc"))?;
    #[expect(deprecated, reason = "ring has no post-quantum key exchange")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let config = ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(
            vec![CertificateDer::from_pem_slice(certificate.as_bytes())?],
            PrivateKeyDer::from_pem_slice(key.as_bytes())?,
        )?;
    let stream = TokioIo::new(TlsAcceptor::from(Arc::new(config)).accept(stream).await?);
    Ok(http1::Builder::new().keep_alive(false).serve_connection(stream, service_fn(answer)).await?)
}

async fn answer(request: Request<Incoming>) -> Result<Response<Full<Bytes>>> {
    let (head, body) = request.into_parts();
    let body: Value = serde_json::from_slice(&body.collect().await?.to_bytes()).unwrap_or_default();
    let answer = match head.uri.path().split('/').collect::<Vec<_>>()[..] {
        _ if body["kind"] == "AdmissionReview" => json!({
            "apiVersion": body["apiVersion"],
            "kind": "AdmissionReview",
            "response": {"uid": body["request"]["uid"], "allowed": true},
        }),
        ["", "apis", group, version] if head.method == Method::GET => {
            json!(APIResourceList { group_version: format!("{group}/{version}"), resources: Vec::new() })
        }
        _ => return Ok(Response::builder().status(StatusCode::NOT_FOUND).body(Full::default())?),
    };
    Ok(Response::builder()
        .header(header::CONTENT_TYPE, "application/json")
        .body(answer.to_string().into())?)
}

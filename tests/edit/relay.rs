//! A relay to the real API server, which lets a test act between a command's read and its write.

use std::future::Future;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use costatus_devcluster::Cluster;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use serde_json::json;
use tokio::net::TcpListener;

/// Serves until the test's runtime ends, and returns a kubeconfig's path. `before_write` gets the number
/// of each write, from 0. If it fails, the connection is cut.
pub async fn start<F>(
    cluster: &Cluster,
    before_write: impl Fn(usize) -> F + Send + Sync + 'static,
) -> Result<String>
where
    F: Future<Output = Result<()>> + Send,
{
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let address = listener.local_addr()?;
    let shared = Arc::new((cluster.client()?, before_write, AtomicUsize::new(0)));
    let service = hyper::service::service_fn(move |request: http::Request<Incoming>| {
        let shared = shared.clone();
        async move {
            let (client, before_write, writes) = &*shared;
            let (mut head, body) = request.into_parts();
            if head.method != http::Method::GET {
                before_write(writes.fetch_add(1, Ordering::SeqCst)).await?;
            }
            head.headers.remove(http::header::HOST);
            let body = body.collect().await?.to_bytes().to_vec();
            anyhow::Ok(client.send(http::Request::from_parts(head, body.into())).await?)
        }
    });
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service.clone()));
        }
    });
    let path = cluster.dir().join(format!("relay-{}", address.port()));
    std::fs::write(&path, kubeconfig(&format!("http://{address}")))?;
    Ok(path.display().to_string())
}

/// A kubeconfig whose one context, `relay`, has no credentials.
pub fn kubeconfig(server: &str) -> String {
    let contexts = json!([{"name": "relay", "context": {"cluster": "relay", "user": "relay"}}]);
    let clusters = json!([{"name": "relay", "cluster": {"server": server}}]);
    let users = json!([{"name": "relay", "user": {}}]);
    json!({"current-context": "relay", "contexts": contexts, "clusters": clusters, "users": users})
        .to_string()
}

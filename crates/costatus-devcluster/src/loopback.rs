//! Ports on 127.0.0.1, and plain HTTP requests to them.

use std::collections::BTreeSet;
use std::net::{Ipv4Addr, TcpListener};
use std::sync::Mutex;

use anyhow::{Context, Result};
use http::{Method, Request, Response, header};
use http_body_util::{BodyExt, Full};
use hyper::body::{Bytes, Incoming};
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;

/// A port on 127.0.0.1 that is free now.
///
/// It is given out once, and lies below the range that the kernel gives to outgoing connections, so that
/// nothing takes it while its server is restarting.
pub fn free_port() -> Result<u16> {
    static GIVEN: Mutex<BTreeSet<u16>> = Mutex::new(BTreeSet::new());
    std::iter::repeat_with(|| fastrand::u16(11_000..30_000))
        .take(200)
        .find(|port| {
            crate::sync::lock(&GIVEN).insert(*port) && TcpListener::bind((Ipv4Addr::LOCALHOST, *port)).is_ok()
        })
        .context("no free port on 127.0.0.1")
}

/// Starts a server again if another process took its port between our choosing and its binding.
pub(crate) async fn retry_port_race<T, F>(mut start: impl FnMut() -> F) -> Result<T>
where
    F: Future<Output = Result<T>>,
{
    for _ in 0..4 {
        match start().await {
            Err(error) if format!("{error:#}").to_lowercase().contains("address already in use") => {}
            outcome => return outcome,
        }
    }
    start().await
}

pub(crate) async fn send(port: u16, method: Method, path: &str, body: String) -> Result<Response<Incoming>> {
    let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await?;
    let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
    tokio::spawn(connection);
    let request = Request::builder()
        .method(method)
        .uri(path)
        .header(header::HOST, format!("127.0.0.1:{port}"))
        .body(Full::<Bytes>::from(body))?;
    Ok(sender.send_request(request).await?)
}

/// The status code and body of the answer.
pub(crate) async fn fetch(port: u16, method: Method, path: &str, body: String) -> Result<(u16, String)> {
    let exchange = async {
        let (head, body) = send(port, method, path, body).await?.into_parts();
        let body = body.collect().await?.to_bytes();
        Ok((head.status.as_u16(), String::from_utf8_lossy(&body).into_owned()))
    };
    tokio::time::timeout(crate::PATIENCE, exchange).await.with_context(|| format!("no answer to {path}"))?
}

#[cfg(test)]
mod tests {
    use anyhow::anyhow;

    use super::*;

    #[tokio::test]
    async fn only_a_taken_port_is_retried() {
        let mut outcomes =
            vec![Ok(()), Err(anyhow!("bad flag")), Err(anyhow!("bind: Address already in use"))];
        let outcome = retry_port_race(|| std::future::ready(outcomes.pop().unwrap())).await;
        assert_eq!(outcome.unwrap_err().to_string(), "bad flag");
    }
}

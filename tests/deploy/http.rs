//! The HTTP server's certificates, token checks and limits.

use std::os::unix::fs::symlink;

use anyhow::{Result, ensure};
use costatus_devcluster::{Operator, PATIENCE, wait_for};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::tls::Issued;
use super::token;
use crate::support::TestEnv;

#[tokio::test]
async fn a_rotated_certificate_is_served_and_a_broken_one_is_not() -> Result<()> {
    let env = TestEnv::new("rotated").await?;
    let (folder, old, new) = (tempfile::tempdir()?, Issued::new()?, Issued::new()?);
    let path = |name: &str| folder.path().join(name);
    // The kubelet replaces a Secret's files by swapping one link.
    let swap =
        |to: &str| symlink(to, path("next")).and_then(|()| std::fs::rename(path("next"), path("data")));
    old.write(&path("old"))?;
    new.write(&path("new"))?;
    swap("old")?;
    let files = ["--tls-cert".into(), path("data/tls.crt"), "--tls-key".into(), path("data/tls.key")];
    let operator = env.launch()?.args(files).spawn(env.cluster)?;
    let port = operator.port();
    old.served(port).await?;
    let silent = TcpStream::connect(("127.0.0.1", port)).await?;

    std::fs::write(path("old/tls.crt"), &new.cert)?;
    logs(&operator, "tls.key is not the key of").await?;
    assert_eq!(old.get(port, "/healthz", None).await?.0, 200);

    swap("new")?;
    new.served(port).await?;
    assert!(old.get(port, "/healthz", None).await.is_err());
    assert!(operator.get("/metrics").await.is_err(), "plain HTTP was served");
    assert_eq!(rest_of(silent).await?, "");
    Ok(())
}

#[tokio::test]
async fn unusable_tls_settings_stop_the_start_and_name_the_cause() -> Result<()> {
    let env = TestEnv::new("unusable").await?;
    let issued = Issued::new()?;
    env.write("cert", &issued.cert)?;
    env.write("key", &issued.key)?;
    env.write("other", &Issued::new()?.key)?;
    env.write("huge", &"a".repeat(2 << 20))?;
    for (flags, cause) in [
        ("--tls-cert @cert", "--tls-key"),
        ("--tls-cert @none --tls-key @key", "cannot read @none"),
        ("--tls-cert @key --tls-key @key", "@key is not a PEM certificate"),
        ("--tls-cert @cert --tls-key @cert", "@cert is not an unencrypted PEM private key"),
        ("--tls-cert @cert --tls-key @other", "@other is not the key of @cert"),
        ("--tls-cert @huge --tls-key @key", "@huge is over 1 MiB"),
    ] {
        let fill = |text: &str| text.replace('@', &format!("{}/", env.bundles().display()));
        let mut operator = env.launch()?.args(flags.split(' ').map(fill)).spawn(env.cluster)?;
        assert_eq!(operator.wait_exit().await?.code(), Some(2), "{flags}");
        assert!(operator.logs().contains(&fill(cause)), "{flags}: {}", operator.logs());
    }
    Ok(())
}

#[tokio::test]
async fn tokens_in_clear_text_stop_the_start() -> Result<()> {
    let env = TestEnv::new("clear-text").await?;
    // With no kubeconfig it could not come to listen, even if the check were lost.
    let clear = env.costatus("run --metrics-auth --listen [::]:9744 --kubeconfig none").await?;
    assert!(clear.code == Some(2) && clear.stderr.contains("tokens in clear text"), "{clear:?}");
    Ok(())
}

#[tokio::test]
async fn an_oversized_request_is_refused() -> Result<()> {
    let env = TestEnv::new("cut-off").await?;
    let operator = env.operator().await?;
    let long = format!("GET /metrics HTTP/1.1\r\nX-Long: {}", "a".repeat(32 * 1024));
    assert!(rest_of(send(&operator, &long[..32 * 1024]).await?).await?.starts_with("HTTP/1.1 431"));
    for framing in ["Content-Length: 1000000000", "Transfer-Encoding: chunked"] {
        let stream = send(&operator, &format!("GET /metrics HTTP/1.1\r\n{framing}\r\n\r\n")).await?;
        assert!(rest_of(stream).await?.starts_with("HTTP/1.1 413"), "{framing}");
    }

    Ok(())
}

#[tokio::test]
async fn stalled_requests_keep_out_no_probe() -> Result<()> {
    let env = TestEnv::new("stalled").await?;
    let operator = env.operator().await?;
    let mut stalled = Vec::new();
    for _ in 0..150 {
        stalled.push(send(&operator, "GET /metrics HTTP/1.1\r\n").await?);
    }
    assert_eq!(operator.get("/healthz").await?.0, 200);
    for stream in stalled {
        assert!(!rest_of(stream).await?.contains("200 OK"));
    }
    Ok(())
}

#[tokio::test]
async fn a_token_is_reviewed_once_and_never_passed_unchecked() -> Result<()> {
    let env = TestEnv::new("reviewed").await?;
    let role = "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: NAME}, \
                rules: [{nonResourceURLs: [/metrics], verbs: [get]}]}";
    env.apply(role).await?;
    env.kubectl("create clusterrolebinding NAME --clusterrole NAME --group system:serviceaccounts:NAME")
        .await?;
    let good = token(env.cluster, env.name, "default").await?;
    let (operator, proxy) = env.operator_behind_a_proxy(&["--metrics-auth"]).await?;
    let scrape = async |token: &str| {
        let request = format!("GET /metrics HTTP/1.1\r\nAuthorization: Bearer {token}\r\n\r\n");
        let answer = rest_of(send(&operator, &request).await?).await?;
        anyhow::Ok(answer.split(' ').nth(1).unwrap_or_default().to_owned())
    };
    let first = wait_for("a review in time", PATIENCE, || async {
        let code = scrape(&good).await?;
        ensure!(code != "503", "{code}");
        Ok(code)
    });
    assert_eq!(first.await?, "200");
    let mark = env.cluster.audit_mark().await?;
    assert_eq!(scrape(&good).await?, "200");
    assert!(!env.requests(mark).await?.iter().any(|request| request.resource.ends_with("reviews")));

    drop(proxy);
    logs(&operator, "a watch failed").await?;
    assert_eq!(scrape("unseen").await?, "503");
    logs(&operator, "can't create tokenreviews.authentication.k8s.io").await?;
    let burst =
        futures::future::try_join_all((0..60).map(async |n| scrape(&format!("wrong-{n}")).await)).await?;
    assert!(burst.contains(&"429".to_owned()) && !burst.contains(&"200".to_owned()), "{burst:?}");
    assert_eq!(scrape(&good).await?, "200");
    Ok(())
}

async fn send(operator: &Operator, request: &str) -> Result<TcpStream> {
    let mut stream = TcpStream::connect(("127.0.0.1", operator.port())).await?;
    stream.write_all(request.as_bytes()).await?;
    Ok(stream)
}

/// All that the server sends until it closes or resets the connection.
async fn rest_of(mut stream: TcpStream) -> Result<String> {
    let mut bytes = Vec::new();
    let _reset = tokio::time::timeout(PATIENCE, stream.read_to_end(&mut bytes)).await?;
    Ok(String::from_utf8(bytes)?)
}

async fn logs(operator: &Operator, text: &str) -> Result<()> {
    wait_for(text, PATIENCE, || async {
        ensure!(operator.logs().contains(text), "{}", operator.logs());
        Ok(())
    })
    .await
}

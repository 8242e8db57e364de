//! etcd, and the little of its JSON gateway that we use.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::Method;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use serde::Deserialize;
use serde_json::json;

use crate::loopback::{self, free_port};
use crate::process::{Process, Scratch};

/// The address of a running etcd. Its revisions are the API server's resourceVersions.
#[derive(Clone, Copy)]
pub(crate) struct Etcd {
    pub(crate) port: u16,
}

/// One write to a key.
pub(crate) struct Change {
    pub(crate) key: String,
    pub(crate) revision: u64,
    /// `None` for a deletion.
    pub(crate) value: Option<Vec<u8>>,
}

#[derive(Deserialize)]
struct Range {
    header: Header,
    #[serde(default)]
    kvs: Vec<Pair>,
}

#[derive(Deserialize)]
struct Header {
    revision: String,
}

#[derive(Deserialize)]
struct Pair {
    key: String,
    mod_revision: String,
    value: Option<String>,
}

#[derive(Deserialize)]
struct WatchLine {
    result: WatchResult,
}

#[derive(Deserialize)]
struct WatchResult {
    #[serde(default)]
    canceled: bool,
    #[serde(default)]
    events: Vec<Event>,
}

#[derive(Deserialize)]
struct Event {
    kv: Pair,
}

impl Pair {
    fn decode(self) -> Result<Change> {
        Ok(Change {
            key: String::from_utf8(BASE64_STANDARD.decode(self.key)?)?,
            revision: self.mod_revision.parse()?,
            value: self.value.map(|value| BASE64_STANDARD.decode(value)).transpose()?,
        })
    }
}

impl Etcd {
    pub(crate) async fn start(program: &Path, scratch: &Scratch) -> Result<(Self, Process)> {
        let etcd = Self { port: free_port()? };
        let (url, peer) = (etcd.url(), format!("http://127.0.0.1:{}", free_port()?));
        let name = format!("devcluster-{:016x}", fastrand::u64(..));
        let mut command = Command::new(program);
        command.env_clear().env("ETCD_UNSUPPORTED_ARCH", "arm64");
        command.args(["--name", &name, "--initial-cluster", &format!("{name}={peer}")]);
        command.args(["--listen-client-urls", &url, "--advertise-client-urls", &url]);
        command.args(["--listen-peer-urls", &peer, "--initial-advertise-peer-urls", &peer]);
        command.args(["--unsafe-no-fsync", "--logger=zap", "--log-level=warn"]);
        command.args(["--heartbeat-interval=50", "--election-timeout=250"]);
        command.arg("--data-dir").arg(scratch.unique("etcd", "data"));
        let mut process = Process::spawn(&mut command, &scratch.path.join("etcd.log"), scratch)?;
        let is_ours = || async {
            let members = etcd.call("/v3/cluster/member/list", json!({})).await?;
            ensure!(members.contains(&name), "another etcd has the port");
            Ok(())
        };
        process.ready(is_ours).await?;
        Ok((etcd, process))
    }

    pub(crate) fn url(self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    async fn call(self, path: &str, request: serde_json::Value) -> Result<String> {
        let (code, body) = loopback::fetch(self.port, Method::POST, path, request.to_string()).await?;
        ensure!(code == 200, "etcd answered {path} with {code}: {body}");
        Ok(body)
    }

    /// The store's revision, and the key's value at that revision.
    pub(crate) async fn get(self, key: &str) -> Result<(u64, Option<Change>)> {
        let body = self.call("/v3/kv/range", json!({"key": BASE64_STANDARD.encode(key)})).await?;
        let mut range: Range = serde_json::from_str(&body)?;
        Ok((range.header.revision.parse()?, range.kvs.pop().map(Pair::decode).transpose()?))
    }

    pub(crate) async fn revision(self) -> Result<u64> {
        Ok(self.get("/").await?.0)
    }

    pub(crate) async fn compact(self) -> Result<()> {
        let request = json!({"revision": self.revision().await?, "physical": true});
        match self.call("/v3/kv/compaction", request).await {
            Err(error) if !error.to_string().contains("has been compacted") => Err(error),
            _ => Ok(()),
        }
    }

    /// Every change after revision `after` to the keys from `first` up to, but not including, `end`.
    pub(crate) async fn watch(self, first: &str, end: &str, after: u64) -> Result<Watch> {
        let request = json!({"create_request": {
            "key": BASE64_STANDARD.encode(first),
            "range_end": BASE64_STANDARD.encode(end),
            "start_revision": after + 1,
        }});
        let response = loopback::send(self.port, Method::POST, "/v3/watch", request.to_string()).await?;
        ensure!(response.status().is_success(), "etcd refused a watch with {}", response.status());
        Ok(Watch { body: response.into_body(), buffer: Vec::new() })
    }
}

pub(crate) struct Watch {
    body: Incoming,
    buffer: Vec<u8>,
}

impl Watch {
    pub(crate) async fn next(&mut self) -> Result<Vec<Change>> {
        loop {
            if let Some(end) = self.buffer.iter().position(|byte| *byte == b'\n') {
                let line: WatchLine = serde_json::from_slice(&self.buffer[..end])?;
                self.buffer.drain(..=end);
                if line.result.canceled {
                    bail!("etcd cancelled the watch");
                }
                return line.result.events.into_iter().map(|event| event.kv.decode()).collect();
            }
            let frame = self.body.frame().await.context("etcd ended the watch")??;
            self.buffer.extend_from_slice(&frame.into_data().unwrap_or_default());
        }
    }
}

//! etcd, and the little of its JSON gateway that we use.

mod server;
mod timeline;
mod watch;

use std::sync::Arc;

use anyhow::{Result, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use futures::{StreamExt, TryStreamExt, stream};
use http::Method;
use serde::Deserialize;
use serde_json::json;

pub(crate) use self::server::Server;
pub(crate) use self::timeline::Hold;
use self::timeline::{Phase, Timeline};
pub(crate) use self::watch::Watch;
use crate::loopback;

/// The address of a running etcd. Its revisions are the API server's resourceVersions.
#[derive(Clone)]
pub(crate) struct Etcd {
    port: u16,
    pub(crate) timeline: Arc<Timeline>,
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
    pub(crate) fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    async fn call(&self, path: &str, request: serde_json::Value) -> Result<String> {
        let (code, body) = loopback::fetch(self.port, Method::POST, path, request.to_string()).await?;
        ensure!(code == 200, "etcd answered {path} with {code}: {body}");
        Ok(body)
    }

    /// The store's revision, and the key's value at that revision. While a snapshot is held, they are its.
    pub(crate) async fn get(&self, key: &str) -> Result<(u64, Option<Change>)> {
        let phase = *self.timeline.phase.subscribe().wait_for(|phase| *phase != Phase::Saving).await?;
        // To etcd, revision 0 is the newest.
        let (newest, pair) = self.range(key, if phase == Phase::Live { 0 } else { phase.limit() }).await?;
        Ok((newest.min(phase.limit()), pair.map(Pair::decode).transpose()?))
    }

    pub(crate) async fn revision(&self) -> Result<u64> {
        Ok(self.range("/", 0).await?.0)
    }

    async fn range(&self, key: &str, revision: u64) -> Result<(u64, Option<Pair>)> {
        let request = json!({"key": BASE64_STANDARD.encode(key), "revision": revision});
        let mut range: Range = serde_json::from_str(&self.call("/v3/kv/range", request).await?)?;
        Ok((range.header.revision.parse()?, range.kvs.pop()))
    }

    async fn put(&self, key: &str) -> Result<()> {
        self.call("/v3/kv/put", json!({"key": BASE64_STANDARD.encode(key)})).await.map(drop)
    }

    /// Raises the revision and compacts. etcd 3.4 has no `--bump-revision`, so each step is a write.
    pub(crate) async fn bump(&self, revision: u64) -> Result<()> {
        let steps = stream::iter(self.revision().await?..revision).map(Ok);
        steps.try_for_each_concurrent(8, |_| self.put("/devcluster/bump")).await?;
        self.compact().await
    }

    pub(crate) async fn compact(&self) -> Result<()> {
        let request = json!({"revision": self.revision().await?, "physical": true});
        match self.call("/v3/kv/compaction", request).await {
            Err(error) if !error.to_string().contains("has been compacted") => Err(error),
            _ => Ok(()),
        }
    }
}

//! A watch on etcd that goes on across a restore, as if the lost period had never been.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::Method;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use serde::Deserialize;
use serde_json::json;

use super::timeline::Phase;
use super::{Change, Etcd, Pair};
use crate::loopback;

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

/// A restore waits for every watch, so keep calling [`Watch::next`].
pub(crate) struct Watch {
    etcd: Etcd,
    first: String,
    end: String,
    connection: Option<Connection>,
    /// Received and not yet delivered, oldest first.
    pending: Vec<Change>,
}

impl Etcd {
    /// Every change after revision `after` to the keys from `first` up to, but not including, `end`.
    pub(crate) async fn watch(&self, first: &str, end: &str, after: u64) -> Result<Watch> {
        let connection = Some(Connection::open(self, first, end, after).await?);
        Ok(Watch {
            etcd: self.clone(),
            first: first.into(),
            end: end.into(),
            connection,
            pending: Vec::new(),
        })
    }
}

impl Watch {
    pub(crate) async fn next(&mut self) -> Result<Vec<Change>> {
        let mut phases = self.etcd.timeline.phase.subscribe();
        loop {
            let phase = *phases.borrow_and_update();
            let surviving = self.pending.partition_point(|change| change.revision <= phase.limit());
            if surviving > 0 {
                return Ok(self.pending.drain(..surviving).collect());
            }
            let connection = self.connection.as_mut().context("the watch has ended")?;
            match phase {
                Phase::Restoring(_) if self.pending.is_empty() => {
                    // Only a later change proves that no earlier one is on its way. The restore undoes this one.
                    self.etcd.put(&self.first).await?;
                    self.pending.extend(connection.next().await?);
                }
                Phase::Restoring(_) => {
                    self.connection = None;
                    self.pending.clear();
                    phases.wait_for(|now| *now != phase).await?;
                    let after = *self.etcd.timeline.restored.borrow();
                    self.connection =
                        Some(Connection::open(&self.etcd, &self.first, &self.end, after).await?);
                }
                Phase::Live | Phase::Saving | Phase::Saved(_) => tokio::select! {
                    changes = connection.next() => self.pending.extend(changes?),
                    changed = phases.changed() => changed?,
                },
            }
        }
    }
}

struct Connection {
    body: Incoming,
    buffer: Vec<u8>,
    _counted: Arc<()>,
}

impl Connection {
    async fn open(etcd: &Etcd, first: &str, end: &str, after: u64) -> Result<Self> {
        let counted = etcd.timeline.connected.clone();
        let request = json!({"create_request": {
            "key": BASE64_STANDARD.encode(first),
            "range_end": BASE64_STANDARD.encode(end),
            "start_revision": after + 1,
        }});
        let response = loopback::send(etcd.port, Method::POST, "/v3/watch", request.to_string()).await?;
        ensure!(response.status().is_success(), "etcd refused a watch with {}", response.status());
        Ok(Self { body: response.into_body(), buffer: Vec::new(), _counted: counted })
    }

    /// Loses nothing if it is cancelled.
    async fn next(&mut self) -> Result<Vec<Change>> {
        let mut searched = 0;
        loop {
            if let Some(offset) = self.buffer[searched..].iter().position(|byte| *byte == b'\n') {
                let line: WatchLine = serde_json::from_slice(&self.buffer[..searched + offset])?;
                self.buffer.drain(..=searched + offset);
                ensure!(!line.result.canceled, "etcd cancelled the watch");
                return line.result.events.into_iter().map(|event| event.kv.decode()).collect();
            }
            searched = self.buffer.len();
            let frame = self.body.frame().await.context("etcd ended the watch")??;
            self.buffer.extend_from_slice(&frame.into_data().unwrap_or_default());
        }
    }
}

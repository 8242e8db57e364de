//! Every ClusterOperator through one watch, so that waiting for thousands adds little load.

use std::collections::HashSet;
use std::time::Instant;

use anyhow::{Result, bail};
use futures::AsyncBufReadExt;
use kube::Client;
use serde::Deserialize;

use super::probe::{Events, watch_operators};
use crate::{Cluster, PATIENCE, Status};

pub(super) struct Statuses {
    client: Client,
    events: Events,
    healthy: HashSet<String>,
    progressing: HashSet<String>,
}

#[derive(Deserialize)]
struct Event {
    #[serde(rename = "type")]
    type_: String,
    object: Object,
}

#[derive(Deserialize)]
struct Object {
    metadata: Metadata,
    #[serde(default)]
    status: Status,
}

#[derive(Deserialize)]
struct Metadata {
    name: String,
}

impl Statuses {
    pub async fn open(cluster: &Cluster) -> Result<Self> {
        let client = cluster.client()?;
        Ok(Self {
            events: watch_operators(&client, "").await?,
            client,
            healthy: HashSet::new(),
            progressing: HashSet::new(),
        })
    }

    /// When exactly that many were healthy, and that many Progressing.
    pub async fn until(&mut self, healthy: usize, progressing: usize) -> Result<Instant> {
        let deadline = tokio::time::Instant::now() + 5 * PATIENCE;
        loop {
            let seen = (self.healthy.len(), self.progressing.len());
            if seen == (healthy, progressing) {
                return Ok(Instant::now());
            }
            let deadline = deadline.min(tokio::time::Instant::now() + PATIENCE);
            let Ok(read) = tokio::time::timeout_at(deadline, self.read()).await else {
                bail!("{} of {healthy} are healthy, and {} of {progressing} Progressing", seen.0, seen.1);
            };
            read?;
        }
    }

    async fn read(&mut self) -> Result<()> {
        let mut line = String::new();
        // The API server ends a watch that falls behind.
        if self.events.read_line(&mut line).await? == 0 || line.starts_with(r#"{"type":"ERROR""#) {
            self.events = watch_operators(&self.client, "").await?;
            self.healthy.clear();
            self.progressing.clear();
            return Ok(());
        }
        let Event { type_, object: Object { metadata, status } } = serde_json::from_str(&line)?;
        for (set, is_in) in
            [(&mut self.healthy, status.is_healthy()), (&mut self.progressing, status.is("Progressing"))]
        {
            if is_in && type_ != "DELETED" {
                set.insert(metadata.name.clone());
            } else {
                set.remove(&metadata.name);
            }
        }
        Ok(())
    }
}

//! Many healthy configs, each with a namespace, a ConfigMap and a version.
//!
//! They must never raise an alarm. With each fault one of them, the canary, gets a new version, which shows that the
//! operator still reads, applies and publishes.

mod checker;
mod journal;

use std::path::Path;

use anyhow::{Result, ensure};
use kube::Api;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind, Patch, PatchParams};
use serde_json::json;

use self::journal::Journal;
use crate::{Cluster, PATIENCE, wait_for};

/// What the name of each config, its namespace and its ClusterOperator starts with.
const PREFIX: &str = "crowd-";

const BUNDLE: &str = "\
apiVersion: v1
kind: Namespace
metadata:
  name: {{ values.namespace }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  namespace: {{ values.namespace }}
data:
  version: {{ version }}
  value: {{ values.value }}
";

pub(super) fn write_bundle(bundles: &Path) -> Result<()> {
    std::fs::create_dir_all(bundles.join("crowd"))?;
    Ok(std::fs::write(bundles.join("crowd/all.yaml.j2"), BUNDLE)?)
}

pub(super) struct Crowd {
    configs: Api<DynamicObject>,
    operators: Api<DynamicObject>,
    journal: Journal,
    size: usize,
    /// How many versions have been asked for. The configs take turns.
    asked: usize,
    /// The names and versions that have yet to be seen.
    awaited: Vec<(String, String)>,
}

impl Crowd {
    /// Returns when every config is healthy.
    pub(super) async fn install(cluster: &Cluster, size: usize) -> Result<Self> {
        // The canary of a restore must not overwrite the config whose change was lost.
        ensure!(size >= 2, "the soak needs at least 2 configs");
        let client = cluster.client()?;
        let api = |group, kind| {
            Api::all_with(client.clone(), &ApiResource::from_gvk(&GroupVersionKind::gvk(group, "v1", kind)))
        };
        let mut crowd = Self {
            configs: api("costatus.dev", "OperatorConfig"),
            operators: api("config.openshift.io", "ClusterOperator"),
            journal: Journal::start(cluster).await?,
            size,
            asked: 0,
            awaited: Vec::new(),
        };
        for _ in 0..size {
            crowd.ask().await?;
        }
        crowd.settle().await?;
        Ok(crowd)
    }

    /// Gives the next config a new version and value, which [`Crowd::settle`] waits for.
    pub(super) async fn ask(&mut self) -> Result<()> {
        let canary = self.change().await?;
        self.awaited.push(canary);
        Ok(())
    }

    /// Makes a change that a restore will take back, and waits until it is published.
    pub(super) async fn ask_in_vain(&mut self) -> Result<()> {
        let (name, version) = self.change().await?;
        // The journal stands still while a snapshot is held.
        wait_for(&format!("{name} to show {version} before the restore"), PATIENCE, || async {
            let status = self.operators.get(&name).await?.data["status"].take();
            let status: crate::Status = serde_json::from_value(status)?;
            ensure!(status.version() == Some(&version), "{status}");
            Ok(())
        })
        .await
    }

    async fn change(&mut self) -> Result<(String, String)> {
        let (name, version) = (format!("{PREFIX}{}", self.asked % self.size), format!("1.{}.0", self.asked));
        let values = json!({"namespace": name, "value": format!("value-{}", self.asked)});
        self.asked += 1;
        let config = json!({
            "apiVersion": "costatus.dev/v1", "kind": "OperatorConfig", "metadata": {"name": name},
            "spec": {"version": version, "bundle": {"name": "crowd", "values": values}},
        });
        self.configs.patch(&name, &PatchParams::apply("devcluster"), &Patch::Apply(config)).await?;
        Ok((name, version))
    }

    /// Waits until each version that was asked for is published.
    pub(super) async fn settle(&mut self) -> Result<()> {
        for (name, version) in std::mem::take(&mut self.awaited) {
            // A lie stops the journal, so it ends the wait.
            let shown = || async { self.check().map_or(Ok(()), |_| self.journal.shows(&name, &version)) };
            wait_for("the canary", PATIENCE, shown).await?;
        }
        self.check().map(drop)
    }

    /// Returns the number of versions checked.
    pub(super) fn check(&self) -> Result<usize> {
        self.journal.check()
    }
}

//! The component under test: what the soak has done to it, and so what its status should be.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use k8s_openapi::api::apps::v1::DaemonSet;
use kube::Api;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind, Patch, PatchParams};
use serde_json::json;

use super::checker::{Cause, Event, WORKLOADS};
use super::journal::Journal;
use super::workloads::discard_pods;
use crate::{Behaviour, Cluster, Status, story};

/// The name of the config, its ClusterOperator, its bundle and its workloads' namespace.
pub(super) const NAME: &str = "soak";

const BUNDLE: &str = "\
apiVersion: v1
kind: Namespace
metadata: {name: soak}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings, namespace: soak}
data:
  edits: edit-{{ values.edits }}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent, namespace: soak}
spec:
  selector:
    matchLabels: {app: agent}
  template:
    metadata:
      labels: {app: agent}
    spec:
      containers:
      - name: agent
        image: agent:{{ version }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: controller, namespace: soak}
spec:
  replicas: 2
  selector:
    matchLabels: {app: controller}
  template:
    metadata:
      labels: {app: controller}
    spec:
      containers:
      - name: controller
        image: controller:{{ version }}
";

/// Returns the folder for `--bundles`.
pub(super) fn write_bundle(cluster: &Cluster) -> Result<PathBuf> {
    let bundles = cluster.dir().join("bundles");
    std::fs::create_dir_all(bundles.join(NAME))?;
    std::fs::write(bundles.join(NAME).join("all.yaml.j2"), BUNDLE)?;
    Ok(bundles)
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Change {
    Break(Cause),
    Repair(Cause),
    Upgrade,
    Rollout,
    EditValue,
}

#[derive(Default)]
pub(super) struct World {
    broken: BTreeSet<Cause>,
    upgrades: usize,
    edits: usize,
    /// Whether the new pods of an upgrade are kept from starting.
    held: bool,
}

impl World {
    fn version(&self) -> String {
        format!("1.{}.0", self.upgrades)
    }

    fn has(&self, cause: Cause) -> bool {
        self.broken.contains(&cause)
    }

    /// A refused config, a crash loop or a held upgrade rightly keeps the version from moving.
    fn holds_version(&self) -> bool {
        self.has(Cause::OperatorConfig) || self.has(Cause::CrashLoop) || self.held
    }

    pub(super) fn possible_changes(&self) -> Vec<Change> {
        let mut changes = vec![Change::Rollout, Change::EditValue];
        for cause in Cause::FAILURES {
            changes.extend(if self.has(cause) {
                vec![Change::Repair(cause); 2]
            } else {
                vec![Change::Break(cause)]
            });
        }
        if !self.holds_version() {
            changes.extend([Change::Upgrade; 3]);
        }
        changes
    }

    pub(super) async fn install(&self, cluster: &Cluster) -> Result<()> {
        cluster.apply(&story::network(true)).await?;
        self.apply_config(cluster).await
    }

    /// `rollout` and `shortfall` are out of reach, so that slow pods are never a cause of Degraded.
    async fn apply_config(&self, cluster: &Cluster) -> Result<()> {
        let rollout = if self.has(Cause::OperatorConfig) { "0s" } else { "1h" };
        let config = json!({
            "apiVersion": "costatus.dev/v1", "kind": "OperatorConfig", "metadata": {"name": NAME},
            "spec": {
                "version": self.version(),
                "clusterConfig": {"kind": "Network", "name": "cluster"},
                "bundle": {"name": NAME, "values": {"edits": self.edits}},
                "timeouts": {"error": "2s", "outage": "3s", "rollout": rollout, "shortfall": "1h"},
            },
        });
        cluster.apply(&config.to_string()).await
    }

    pub(super) async fn begin(&mut self, change: Change, cluster: &Cluster, journal: &Journal) -> Result<()> {
        match change {
            Change::Break(cause) => self.set(cause, true, cluster, journal).await,
            Change::Repair(cause) => self.set(cause, false, cluster, journal).await,
            Change::Upgrade => {
                (self.upgrades, self.held) = (self.upgrades + 1, true);
                let never = Behaviour::StartsAfter(Duration::from_hours(1));
                cluster.kubelet().set_image(&format!("agent:{}", self.version()), never);
                journal.note(Event::Remark("upgrade")).await?;
                self.apply_config(cluster).await
            }
            Change::EditValue => {
                self.edits += 1;
                self.apply_config(cluster).await
            }
            Change::Rollout => {
                let metadata = json!({"annotations": {"restarted": jiff::Timestamp::now()}});
                let patch = Patch::Merge(json!({"spec": {"template": {"metadata": metadata}}}));
                let sets = Api::<DaemonSet>::namespaced(cluster.client()?, NAME);
                Ok(sets.patch("agent", &PatchParams::default(), &patch).await.map(drop)?)
            }
        }
    }

    /// Lets an upgrade's pods start, once the operator has had the chance to announce it too early.
    pub(super) async fn finish(&mut self, cluster: &Cluster) {
        if std::mem::take(&mut self.held) {
            tokio::time::sleep(Duration::from_secs(1)).await;
            cluster.kubelet().heal(&format!("agent:{}", self.version()));
        }
    }

    async fn set(&mut self, cause: Cause, stands: bool, cluster: &Cluster, journal: &Journal) -> Result<()> {
        // Noted first, so that no effect can precede its cause in the journal.
        journal.note(Event::Cause { cause, stands }).await?;
        if stands {
            self.broken.insert(cause);
        } else {
            self.broken.remove(&cause);
        }
        match cause {
            Cause::ClusterConfig => cluster.apply(&story::network(!stands)).await,
            Cause::OperatorConfig => self.apply_config(cluster).await,
            Cause::Probe => set_probe(cluster, stands).await,
            Cause::CrashLoop => self.set_crash_loop(cluster, stands).await,
        }
    }

    /// The pods are never Ready meanwhile, so the checker needs no clock to know that the outage stands.
    async fn set_crash_loop(&self, cluster: &Cluster, stands: bool) -> Result<()> {
        let (kubelet, image) = (cluster.kubelet(), format!("controller:{}", self.version()));
        if stands {
            kubelet.set_image(&image, Behaviour::StartsAfter(Duration::from_hours(1)));
            discard_pods(cluster.client()?, NAME, "controller").await?;
            kubelet.set_image(&image, Behaviour::CrashesAfter { run: Duration::ZERO, exit_code: 1 });
        } else {
            kubelet.heal(&image);
        }
        Ok(())
    }

    pub(super) fn workloads_are_done(&self, journal: &Journal) -> Result<()> {
        for name in WORKLOADS {
            let stuck = if name == "controller" { self.has(Cause::CrashLoop) } else { self.held };
            let (expected, seen) = ((!stuck).then(|| self.version()), journal.finished_version(name));
            ensure!(seen == expected, "{name} has finished {seen:?}, not {expected:?}");
        }
        Ok(())
    }

    /// Whether this is the right status for the world once it has settled.
    pub(super) fn is_told_by(&self, status: &Status) -> Result<()> {
        let crashes = self.has(Cause::CrashLoop);
        let released = format!("1.{}.0", self.upgrades - usize::from(self.held));
        let lines = status.message("Degraded").lines();
        let right = Cause::FAILURES.into_iter().all(|cause| cause.is_named_by(status) == self.has(cause))
            && status.is("Degraded") != self.broken.is_empty()
            && (status.is_not("Degraded") || lines.into_iter().all(Cause::explains))
            && status.reason("Available") != "Edited"
            // After its stored status is lost, the operator cannot tell a crash loop or a held upgrade from a first
            // rollout, nor publish a version that is held. The checker knows when that is no excuse.
            && (status.is("Available") != crashes || (self.held && status.reason("Available") == "Startup"))
            && (if self.held { status.is("Progressing") } else { status.is_not("Progressing") || crashes })
            && status.version().map_or(self.holds_version(), |version| version == released)
            && status.extension["costatus"].is_object();
        let upgrade = if self.held { " and an upgrade held" } else { "" };
        ensure!(right, "{status}; the truth is version {released} with {:?} broken{upgrade}", self.broken);
        Ok(())
    }
}

/// Acts as another program that reports through a condition on the config.
async fn set_probe(cluster: &Cluster, fails: bool) -> Result<()> {
    let kind = ApiResource::from_gvk(&GroupVersionKind::gvk("costatus.dev", "v1", "OperatorConfig"));
    let condition = json!({
        "type": "ProbeDegraded", "status": if fails { "True" } else { "False" },
        "reason": "Probed", "message": "probe result",
        "lastTransitionTime": k8s_openapi::apimachinery::pkg::apis::meta::v1::Time(jiff::Timestamp::now()),
    });
    let patch =
        json!({"apiVersion": kind.api_version, "kind": kind.kind, "status": {"conditions": [condition]}});
    let configs = Api::<DynamicObject>::all_with(cluster.client()?, &kind);
    configs.patch_status(NAME, &PatchParams::apply("probe").force(), &Patch::Apply(patch)).await?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn status(version: &str, progressing: &str) -> Status {
        let conditions = [("Available", "True"), ("Progressing", progressing), ("Degraded", "False")]
            .map(|(type_, status)| json!({"type": type_, "status": status}));
        let versions = [json!({"name": "operator", "version": version})];
        serde_json::from_value(
            json!({"conditions": conditions, "versions": versions, "extension": {"costatus": {}}}),
        )
        .unwrap()
    }

    #[test]
    fn a_held_upgrade_is_progressing_at_the_old_version() {
        let world = World { upgrades: 1, held: true, ..World::default() };
        world.is_told_by(&status("1.0.0", "True")).unwrap();
        world.is_told_by(&status("1.0.0", "False")).unwrap_err();
        world.is_told_by(&status("1.1.0", "True")).unwrap_err();
        World { held: false, ..world }.is_told_by(&status("1.1.0", "False")).unwrap();
    }
}

//! Brings a cluster of its own into a state in which every reason shows, with any build of costatus as its
//! operator. The objects are in `compat/scenario/`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use costatus_devcluster::{
    Cluster, Condition, Effect, Fault, Identity, Operator, Options, PATIENCE, Proxy, wait_for,
};
use kube::api::{ApiResource, DynamicObject, GroupVersionKind, ListParams};
use kube::{Api, ResourceExt};

use super::read;
use crate::support::repository;

/// The user whose requests are the operator's.
pub const OPERATOR: &str = "operator";

/// The kinds whose conditions costatus writes, as group and kind.
const KINDS: [(&str, &str); 4] = [
    ("config.openshift.io", "ClusterOperator"),
    ("costatus.dev", "OperatorConfig"),
    ("costatus.dev", "StatusMirror"),
    ("costatus.dev", "ReadinessGate"),
];

/// The scenario has settled once all of these conditions show.
const SETTLED: &str = "\
ClusterOperator healthy: Available=True AsExpected
ClusterOperator upgrading: Progressing=True Deploying
ClusterOperator held: Progressing=False Held
ClusterOperator removing: Progressing=True Removing
ClusterOperator removing: Degraded=True ApplyError
ClusterOperator removed: Available=True Removed
ClusterOperator abandoned: Degraded=True NoOperatorConfig
ClusterOperator unsafe: Degraded=True UnsafeChange
ClusterOperator dropped: Degraded=True WorkloadMissing
ClusterOperator bad-network: Degraded=True InvalidClusterConfig
ClusterOperator no-network: Degraded=True NoClusterConfig
ClusterOperator no-network: Available=False Startup
ClusterOperator invalid: Degraded=True InvalidOperatorConfig
ClusterOperator unrendered: Degraded=True RenderError
ClusterOperator unreadable: Degraded=True WatchError
ClusterOperator external: Degraded=True External
ClusterOperator external: Upgradeable=False OldFormat
ClusterOperator failing: Degraded=True PodsFailing
ClusterOperator hung: Degraded=True RolloutHung
ClusterOperator short: Degraded=True PodsUnavailable
ClusterOperator missing: Degraded=True WorkloadMissing
ClusterOperator missing: Available=False WorkloadUnavailable
OperatorConfig taken: Stalled=True NameTaken
StatusMirror a-working: Ready=True AsExpected
StatusMirror b-taken: Ready=False FieldTaken
StatusMirror dropped: Ready=False FieldDropped
StatusMirror forbidden: Ready=False PermissionMissing
StatusMirror invalid: Ready=False InvalidSpec
StatusMirror not-installed: Ready=False ParentNotInstalled
ReadinessGate a-open: Ready=True Open
ReadinessGate b-taken: Ready=False ConditionTaken
ReadinessGate closed: Ready=True Closed
ReadinessGate unanswered: Ready=False WatchError
ReadinessGate unwritable: Ready=False WriteError";

/// A settled scenario, whose operator still runs.
pub struct Scenario {
    pub operator: Operator,
    proxy: Proxy,
    pub cluster: Cluster,
}

pub fn folder() -> PathBuf {
    repository("compat/scenario")
}

impl Scenario {
    pub async fn play(binary: &str) -> Result<Self> {
        let cluster = Cluster::start(Options::default()).await?;
        cluster.install_crds(binary).await?;
        cluster.apply(&read(&folder().join("0-setup.yaml"))?).await?;
        let proxy = cluster.proxy()?;
        proxy.inject(Fault::new(Effect::Status(403)).path("/namespaces/forbidden/"));
        proxy.inject(Fault::new(Effect::Status(500)).path("/namespaces/unanswered/pods"));
        proxy.inject(Fault::new(Effect::Status(500)).writes().path("/pods/unwritable-"));
        let scenario = Self { operator: start(binary, &cluster, &proxy).await?, proxy, cluster };
        scenario.install().await?;
        scenario.break_each(binary).await?;
        Ok(scenario)
    }

    /// Starts another operator, with the same faults. The first must have been stopped.
    pub async fn start(&mut self, binary: &str) -> Result<()> {
        self.operator = start(binary, &self.cluster, &self.proxy).await?;
        Ok(())
    }

    async fn install(&self) -> Result<()> {
        self.apply("1-install.yaml").await?;
        self.kubectl("wait operatorconfigs --all --for=condition=Ready --timeout=100s").await.map(drop)
    }

    async fn break_each(&self, binary: &str) -> Result<()> {
        let kubelet = self.cluster.kubelet();
        kubelet.hold("example.invalid/upgrading:2");
        kubelet.hold("example.invalid/stuck:2");
        kubelet.set_pod_ready("watched", "short-1", false);
        self.kubectl(r#"-n removing patch secret login -p {"metadata":{"finalizers":["example.com/wait"]}}"#)
            .await?;
        self.kubectl("-n watched delete deployment deleted --wait=false").await?;
        self.kubectl("delete operatorconfig abandoned").await?;
        for condition in
            ["BackupDegraded=True --reason no_camel_case", "SchemaUpgradeable=False --reason OldFormat"]
        {
            let line = format!("condition set opc/external {condition}");
            self.cluster.run(Path::new(binary), &line.split(' ').collect::<Vec<_>>(), "").await?.ok()?;
        }
        self.apply("2-break.yaml").await?;

        // One unsafe change is allowed, so that the record counts it. The next stays refused.
        self.kubectl(&format!("annotate operatorconfig unsafe {}", self.token().await?)).await?;
        self.kubectl("wait operatorconfig/unsafe --for=condition=Ready --timeout=100s").await?;
        self.kubectl(
            r#"patch operatorconfig unsafe --type merge -p {"spec":{"bundle":{"values":{"port":82}}}}"#,
        )
        .await?;
        self.settle().await
    }

    /// Waits until every reason shows, and each config's status agrees with its ClusterOperator.
    pub async fn settle(&self) -> Result<()> {
        wait_for("every reason", PATIENCE, || async {
            let conditions = self.conditions().await?;
            let shown: BTreeSet<_> =
                conditions.iter().map(|(object, it)| format!("{object}: {}", summary(it))).collect();
            let lacking: Vec<_> = SETTLED.lines().filter(|line| !shown.contains(*line)).collect();
            ensure!(lacking.is_empty(), "no {lacking:#?}");

            let is = |object: &str, type_: &str| {
                conditions.iter().any(|(of, it)| of == object && it.type_ == type_ && it.status == "True")
            };
            for config in self.list("costatus.dev", "OperatorConfig").await? {
                let (name, observed) = (config.name_any(), &config.data["status"]["observedGeneration"]);
                ensure!(observed.as_i64() == config.metadata.generation, "{name} is not observed");
                let degraded = is(&format!("ClusterOperator {name}"), "Degraded");
                ensure!(
                    !(degraded && is(&format!("OperatorConfig {name}"), "Ready")),
                    "{name} is still Ready"
                );
            }
            Ok(())
        })
        .await
    }

    /// The annotation that the config `unsafe` asks for.
    pub async fn token(&self) -> Result<String> {
        wait_for("the token", PATIENCE, || async {
            let message = self.kubectl("get co unsafe -o jsonpath={.status.conditions[*].message}").await?;
            let mut words = message.split_whitespace();
            Ok(words.find(|word| word.contains("/allow-unsafe-change=")).context("no token")?.to_owned())
        })
        .await
    }

    /// Every condition of our kinds, after its object's kind and name.
    pub async fn conditions(&self) -> Result<Vec<(String, Condition)>> {
        let mut all = Vec::new();
        for (group, kind) in KINDS {
            for object in self.list(group, kind).await? {
                let conditions: Option<Vec<Condition>> =
                    serde_json::from_value(object.data["status"]["conditions"].clone())?;
                let name = format!("{kind} {}", object.name_any());
                all.extend(conditions.into_iter().flatten().map(|condition| (name.clone(), condition)));
            }
        }
        Ok(all)
    }

    async fn list(&self, group: &str, kind: &str) -> Result<Vec<DynamicObject>> {
        let resource = ApiResource::from_gvk(&GroupVersionKind::gvk(group, "v1", kind));
        Ok(Api::all_with(self.cluster.client()?, &resource).list(&ListParams::default()).await?.items)
    }

    async fn apply(&self, file: &str) -> Result<()> {
        self.cluster.apply(&read(&folder().join(file))?).await
    }

    /// Runs kubectl. `line` is split at spaces.
    pub async fn kubectl(&self, line: &str) -> Result<String> {
        let output = self.cluster.kubectl(&line.split(' ').collect::<Vec<_>>()).await?;
        output.ok().with_context(|| format!("kubectl {line}"))
    }
}

/// Such as `Degraded=True PodsFailing`.
pub fn summary(condition: &Condition) -> String {
    format!("{}={} {}", condition.type_, condition.status, condition.reason)
}

async fn start(binary: &str, cluster: &Cluster, proxy: &Proxy) -> Result<Operator> {
    let launch = Operator::command([binary]).loud().args([Path::new("--bundles"), &folder().join("bundles")]);
    launch.kubeconfig(proxy.kubeconfig_as(&Identity::user(OPERATOR))?).start(cluster).await
}

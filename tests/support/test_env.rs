//! One test's namespace and operator, on the shared cluster.

use std::path::Path;
use std::sync::Mutex;

use anyhow::{Context, Result, ensure};
use costatus_api::{OperatorConfig, OperatorConfigStatus};
use costatus_devcluster::{
    AuditEvent, AuditMark, Cluster, History, Launch, Operator, Output, PATIENCE, Proxy, Status, wait_for,
};
use kube::Api;
use tempfile::TempDir;

use super::costatus;

/// A name that stands for a namespace, a config, its ClusterOperator and the operator's user. In YAML and in
/// commands, `NAME` is replaced by it. The operator handles only objects whose names start with it.
pub struct TestEnv {
    pub name: &'static str,
    pub cluster: &'static Cluster,
    /// Every version of the ClusterOperator.
    pub history: History,
    bundles: TempDir,
}

impl TestEnv {
    pub async fn new(name: &'static str) -> Result<Self> {
        static NAMES: Mutex<Vec<&str>> = Mutex::new(Vec::new());
        {
            let mut names = NAMES.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
            let clash = names.iter().find(|other| other.starts_with(name) || name.starts_with(**other));
            ensure!(clash.is_none(), "the tests {name} and {clash:?} would handle each other's objects");
            names.push(name);
        }
        Self::on(super::cluster_with_crds().await?, name).await
    }

    /// An environment on a cluster of the test's own.
    pub async fn on(cluster: &'static Cluster, name: &'static str) -> Result<Self> {
        cluster.create_namespace(name).await?;
        Ok(Self { name, cluster, history: cluster.history(name).await?, bundles: TempDir::new()? })
    }

    /// How to start this test's operator. Its own namespace is `NAME-operator`.
    pub fn launch(&self) -> Result<Launch> {
        self.launch_of(costatus())
    }

    /// Like [`Self::launch`], with another build of costatus.
    pub fn launch_of(&self, binary: &str) -> Result<Launch> {
        let bundles = self.bundles().to_string_lossy();
        let args =
            ["--name-prefix", self.name, "--namespace", &self.fill("NAME-operator"), "--bundles", &bundles];
        Ok(Operator::command([binary]).loud().args(args).kubeconfig(self.cluster.kubeconfig_for(self.name)?))
    }

    pub async fn operator(&self) -> Result<Operator> {
        self.launch()?.start(self.cluster).await
    }

    /// An operator with these further flags, whose requests can be made to fail.
    pub async fn operator_behind_a_proxy(&self, args: &[&str]) -> Result<(Operator, Proxy)> {
        let proxy = self.cluster.proxy()?;
        let launch = self.launch()?.args(args).kubeconfig(proxy.kubeconfig_for(self.name)?);
        Ok((launch.start(self.cluster).await?, proxy))
    }

    pub fn fill(&self, text: &str) -> String {
        text.replace("NAME", self.name)
    }

    pub fn bundles(&self) -> &Path {
        self.bundles.path()
    }

    /// Writes a file under the bundles folder, in one step.
    pub fn write(&self, path: &str, content: &str) -> Result<()> {
        let (path, draft) = (self.bundles().join(self.fill(path)), self.bundles().join(".draft"));
        std::fs::create_dir_all(path.parent().context("a file has a folder")?)?;
        std::fs::write(&draft, self.fill(content))?;
        Ok(std::fs::rename(draft, path)?)
    }

    pub async fn apply(&self, yaml: &str) -> Result<()> {
        self.cluster.apply(&self.fill(yaml)).await
    }

    /// Applies the test's OperatorConfig. `spec` is the inside of a YAML flow mapping.
    pub async fn config(&self, spec: &str) -> Result<()> {
        self.config_named("NAME", spec).await
    }

    pub async fn config_named(&self, name: &str, spec: &str) -> Result<()> {
        self.apply(&format!("{{apiVersion: costatus.dev/v1, kind: OperatorConfig, metadata: {{name: {name}}}, spec: {{{spec}}}}}")).await
    }

    /// Applies the Network `NAME`, with pods in `pods` and Services in 172.30.0.0/16.
    pub async fn network(&self, pods: &str) -> Result<()> {
        let spec = format!(
            "networkType: Example, clusterNetwork: [{{cidr: {pods}, hostPrefix: 23}}], serviceNetwork: [172.30.0.0/16]"
        );
        self.apply(&format!("{{apiVersion: config.openshift.io/v1, kind: Network, metadata: {{name: NAME}}, spec: {{{spec}}}}}")).await
    }

    /// Applies a workload whose image is [`Self::image`] of `tag`. `extra` is more of its spec.
    pub async fn workload(&self, kind: &str, name: &str, tag: &str, extra: &str) -> Result<()> {
        self.apply(&workload(kind, name, &self.image(tag), extra)).await
    }

    /// An image of this test's own, whose behaviour the test may set.
    pub fn image(&self, tag: &str) -> String {
        format!("example.invalid/{}:{tag}", self.name)
    }

    /// Runs kubectl in the namespace. `line` is split at spaces.
    pub async fn kubectl(&self, line: &str) -> Result<String> {
        let line = self.fill(&format!("-n NAME {line}"));
        let mut args: Vec<_> = line.split(' ').collect();
        // kubectl can wait for ever for an object that is made again at once, by a controller or by a repair.
        args.extend(args.contains(&"delete").then_some("--wait=false"));
        self.cluster.kubectl(&args).await?.ok()
    }

    /// Runs costatus as the administrator. `line` is split at spaces.
    pub async fn costatus(&self, line: &str) -> Result<Output> {
        self.cluster.run(Path::new(costatus()), &self.fill(line).split(' ').collect::<Vec<_>>(), "").await
    }

    /// Waits until the ClusterOperator's present status passes `test`.
    pub async fn until(&self, what: &str, test: impl Fn(&Status) -> bool) -> Result<Status> {
        self.history.wait_until(what, PATIENCE, test).await
    }

    pub async fn healthy(&self) -> Result<Status> {
        self.until("a healthy status", Status::is_healthy).await
    }

    pub async fn degraded(&self, reason: &str) -> Result<Status> {
        self.until(reason, |status| status.is("Degraded") && status.reason("Degraded") == reason).await
    }

    /// Rolls the DaemonSet `agent` to image 2, and waits until that is stuck at its first pod.
    pub async fn stall_the_agents_rollout(&self) -> Result<()> {
        self.cluster.kubelet().hold(&self.image("2"));
        self.workload("DaemonSet", "agent", "2", "").await?;
        let stuck = "1 of 3 pods updated, 2 available";
        self.until("the first new pod", |status| status.message("Progressing").contains(stuck))
            .await
            .map(drop)
    }

    /// Checks every status that has been stored since `mark`.
    pub async fn always(&self, mark: usize, what: &str, test: impl Fn(&Status) -> bool) -> Result<()> {
        self.history.catch_up().await?;
        let wrong = self.history.since(mark).into_iter().find(|status| !test(status));
        wrong.map_or(Ok(()), |status| Err(anyhow::anyhow!("not always {what}: {status}")))
    }

    /// Waits until the config's status is about its present generation, and passes `test`.
    pub async fn config_status(
        &self,
        name: &str,
        test: impl Fn(&OperatorConfigStatus) -> bool,
    ) -> Result<OperatorConfigStatus> {
        let (api, name) = (Api::<OperatorConfig>::all(self.cluster.client()?), self.fill(name));
        wait_for("the config's status", PATIENCE, || async {
            let config = api.get(&name).await?;
            let status = config.status.context("no status")?;
            ensure!(
                Some(status.observed_generation) == config.metadata.generation && test(&status),
                "{status:?}"
            );
            Ok(status)
        })
        .await
    }

    /// Waits until every source has reported on the config's present generation.
    pub async fn observed(&self) -> Result<Status> {
        self.config_status("NAME", |_| true).await?;
        self.history.catch_up().await?;
        self.until("a status", |_| true).await
    }

    /// The operator's requests since `mark`.
    pub async fn requests(&self, mark: AuditMark) -> Result<Vec<AuditEvent>> {
        Ok(self
            .cluster
            .audit_since(mark)
            .await?
            .into_iter()
            .filter(|event| event.user == self.name)
            .collect())
    }
}

/// A DaemonSet, Deployment or StatefulSet in the namespace `NAME`, labelled `app: <name>`.
pub fn workload(kind: &str, name: &str, image: &str, extra: &str) -> String {
    format!(
        "apiVersion: apps/v1
kind: {kind}
metadata: {{name: {name}, namespace: NAME, labels: {{app: {name}}}}}
spec:
  selector: {{matchLabels: {{app: {name}}}}}
  template:
    metadata: {{labels: {{app: {name}}}}}
    spec:
      containers:
      - name: main
        image: {image}
  {extra}
"
    )
}

//! What trouble costs. These runs have a cluster of their own, with the controllers and the simulated kubelet.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::Pod;
use kube::Api;
use kube::api::ListParams;
use serde::Deserialize;
use serde_json::json;
use tokio::time::sleep;

use super::fleet::{each, send};
use super::probe::{healthy, peak_memory, stored_status, total_cpu_time};
use super::{Bench, SETTLE};
use crate::{AuditEvent, AuditMark, BackOff, Behaviour, Identity, Operator, PATIENCE, Status, wait_for};

const MANY: usize = 500;
const WINDOW: Duration = Duration::from_secs(30);
const STEADY_RESTARTS: i32 = 6;
const CRASHES: Behaviour = Behaviour::CrashesAfter { run: Duration::from_secs(1), exit_code: 1 };
/// The workloads share this many images, which start to crash a second apart. If all crashed at once, the
/// control plane's queue would stretch their runs.
const IMAGES: usize = 20;

/// The least that the operator needs here, with `list` as its only verb for pods.
const POLLING_ROLE: &str = "
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: polls}
rules:
- {apiGroups: [costatus.dev, config.openshift.io, apps], resources: ['*'], verbs: ['*']}
- {apiGroups: [''], resources: [configmaps, namespaces], verbs: ['*']}
- {apiGroups: [''], resources: [pods], verbs: [list]}
- {apiGroups: [events.k8s.io], resources: [events], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: polls}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: polls}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: polls}]
";

/// An operator whose user, config and ClusterOperator share a name.
struct Judge {
    name: &'static str,
    operator: Operator,
}

fn image(namespace: &str, index: usize) -> String {
    format!("{namespace}:{}", index % IMAGES)
}

fn is_status_write(request: &AuditEvent) -> bool {
    request.is_write() && request.subresource == "status"
}

impl Bench {
    /// One pod that crashes every three seconds.
    pub(super) async fn steady_crash_loop(&self) -> Result<()> {
        let (kubelet, name) = (self.cluster.kubelet(), "steady");
        self.section("One steady crash loop");
        let wait = Duration::from_secs(2);
        kubelet.set_back_off(&image(name, 0), BackOff { first: wait, longest: wait });
        self.create_deployments(name, 1).await?;
        let judge = self.judge(name, &Identity::admin(name), name, "1s").await?;
        kubelet.set_image(&image(name, 0), CRASHES);
        self.degraded(&judge).await?;
        // The third crash makes it a loop, and the words of that may be held back until the fourth.
        let first = self.restarts(name, 4).await?;
        let mark = self.cluster.audit_mark().await?;
        let last = self.restarts(name, first + STEADY_RESTARTS).await?;
        let writes = self.requests_of(&judge, mark).await?.into_iter().filter(is_status_write).count();
        self.row(&format!("status writes in {} restarts", last - first), &writes.to_string());
        kubelet.heal(&image(name, 0));
        Ok(())
    }

    /// Two operators judge the same workloads: one may watch pods, and the other may only list them.
    pub(super) async fn many_crash_loops(&self) -> Result<()> {
        let (kubelet, name) = (self.cluster.kubelet(), "crashing");
        self.out.waiting("the workloads", self.create_deployments(name, MANY)).await?;
        self.cluster.apply(POLLING_ROLE).await?;
        let judges = [
            self.judge("watches", &Identity::admin("watches"), name, "5s").await?,
            self.judge("polls", &Identity::user("polls"), name, "5s").await?,
        ];
        self.section(&format!("{MANY} Deployments in one namespace: may watch pods / may only list them"));
        self.idle(&judges).await?;

        for index in 0..IMAGES {
            let back_off = BackOff { first: Duration::from_secs(10), longest: Duration::from_secs(20) };
            kubelet.set_back_off(&image(name, index), back_off);
            kubelet.set_image(&image(name, index), CRASHES);
            sleep(Duration::from_secs(1)).await;
        }
        self.out.waiting("the crash loops", self.restarts(name, 2)).await?;
        // The last pod's third crash is a second away, and then its words have to be written.
        sleep(Duration::from_secs(1) + SETTLE).await;
        for judge in &judges {
            self.degraded(judge).await?;
        }
        self.crashing(name, &judges).await
    }

    async fn idle(&self, judges: &[Judge]) -> Result<()> {
        sleep(SETTLE).await;
        let mark = self.cluster.audit_mark().await?;
        sleep(Duration::from_secs(10)).await;
        let mut counts = Vec::new();
        for judge in judges {
            // The watches of workloads and configs are renewed in any case. One of pods would be a cost.
            let costs = |request: &AuditEvent| request.verb != "watch" || request.resource == "pods";
            counts.push(self.requests_of(judge, mark).await?.into_iter().filter(costs).count().to_string());
        }
        self.row("healthy: requests in 10 seconds", &counts.join(" / "));
        Ok(())
    }

    async fn crashing(&self, namespace: &str, judges: &[Judge]) -> Result<()> {
        let restarts_before: i32 = self.restart_counts(namespace).await?.iter().sum();
        let cpus: Vec<_> =
            judges.iter().map(|judge| total_cpu_time(&judge.operator)).collect::<Result<_>>()?;
        let (mark, start) = (self.cluster.audit_mark().await?, Instant::now());
        sleep(WINDOW).await;
        let minutes = start.elapsed().as_secs_f64() / 60.0;
        let (mut requests, mut cpu, mut memory) = (Vec::new(), Vec::new(), Vec::new());
        for (judge, before) in judges.iter().zip(cpus) {
            cpu.push(format!(
                "{:.1?}",
                total_cpu_time(&judge.operator)?.saturating_sub(before).div_f64(minutes)
            ));
            memory.push(format!("{:.1} MiB", peak_memory(&judge.operator)?));
            requests.push(self.requests_of(judge, mark).await?);
        }
        let restarts = self.restart_counts(namespace).await?.iter().sum::<i32>() - restarts_before;
        self.row("crashing: restarts a minute", &format!("{:.0}", f64::from(restarts) / minutes));
        let rate = |what: &str, test: fn(&AuditEvent) -> bool| {
            let count = |all: &Vec<AuditEvent>| all.iter().filter(|it| test(it)).map(|_| 1).sum::<u32>();
            let rates = requests.iter().map(|all| format!("{:.0}", f64::from(count(all)) / minutes));
            self.row(&format!("{what} a minute"), &rates.collect::<Vec<_>>().join(" / "));
        };
        rate("pod lists", |request| request.resource == "pods" && request.verb != "watch");
        rate("pod watches", |request| request.resource == "pods" && request.verb == "watch");
        rate("Event requests", |request| request.resource == "events");
        rate("status writes", is_status_write);
        rate("all requests", |_| true);
        self.row("CPU a minute", &cpu.join(" / "));
        self.row("peak memory", &memory.join(" / "));
        Ok(())
    }

    /// Each has one pod. Returns when all are available.
    async fn create_deployments(&self, namespace: &str, count: usize) -> Result<()> {
        self.cluster.create_namespace(namespace).await?;
        let (client, path) =
            (self.cluster.client()?, format!("/apis/apps/v1/namespaces/{namespace}/deployments"));
        let create = async |index| {
            let labels = json!({"app": format!("w{index}")});
            let pod = json!({"containers": [{"name": "main", "image": image(namespace, index)}]});
            let template = json!({"metadata": {"labels": labels}, "spec": pod});
            let spec = json!({"selector": {"matchLabels": labels}, "template": template});
            let deployment = json!({"metadata": {"name": format!("w{index}")}, "spec": spec});
            send(&client, "POST", &path, &deployment).await.map(drop)
        };
        each(count, create).await?;
        let deployments = Api::<Deployment>::namespaced(client.clone(), namespace);
        wait_for("the Deployments to be available", PATIENCE, || async {
            sleep(Duration::from_millis(500)).await;
            let statuses =
                deployments.list(&ListParams::default()).await?.into_iter().filter_map(|it| it.status);
            let available = statuses.filter(|status| status.available_replicas == Some(1)).count();
            ensure!(available == count, "{available} are");
            Ok(())
        })
        .await
    }

    /// `grace` is both `error` and `outage`. Returns when the status is healthy.
    async fn judge(
        &self,
        name: &'static str,
        user: &Identity,
        namespace: &str,
        grace: &str,
    ) -> Result<Judge> {
        let workloads = format!("[{{kind: Deployment, namespace: {namespace}, selector: {{}}}}]");
        let timeouts = format!("{{error: {grace}, outage: {grace}}}");
        self.config(name, &format!("workloads: {workloads}, timeouts: {timeouts}")).await?;
        let launch = self.launch(name).kubeconfig(self.cluster.kubeconfig_as(user)?);
        let operator = launch.start(&self.cluster).await?;
        healthy(&self.cluster, name).await.map_err(|error| operator.explain(&error))?;
        Ok(Judge { name, operator })
    }

    async fn degraded(&self, judge: &Judge) -> Result<()> {
        let check = || async {
            let status = Status::deserialize(stored_status(&self.cluster, judge.name).await?)?;
            ensure!(status.reason("Degraded") == "PodsFailing", "{status}");
            Ok(())
        };
        wait_for("PodsFailing", PATIENCE, check).await.map_err(|error| judge.operator.explain(&error))
    }

    async fn requests_of(&self, judge: &Judge, mark: AuditMark) -> Result<Vec<AuditEvent>> {
        let all = self.cluster.audit_since(mark).await?.into_iter();
        Ok(all.filter(|request| request.user == judge.name).collect())
    }

    async fn restart_counts(&self, namespace: &str) -> Result<Vec<i32>> {
        let pods =
            Api::<Pod>::namespaced(self.cluster.client()?, namespace).list(&ListParams::default()).await?;
        let containers = pods.into_iter().filter_map(|pod| pod.status?.container_statuses).flatten();
        Ok(containers.map(|container| container.restart_count).collect())
    }

    /// Waits until every container has restarted that often, and returns the lowest count.
    async fn restarts(&self, namespace: &str, at_least: i32) -> Result<i32> {
        wait_for(&format!("{at_least} restarts"), PATIENCE, || async {
            // A list of many pods is too costly to repeat at the usual pace.
            sleep(Duration::from_secs(1)).await;
            let lowest = self.restart_counts(namespace).await?.into_iter().min().context("no pod")?;
            ensure!(lowest >= at_least, "{lowest}");
            Ok(lowest)
        })
        .await
    }
}

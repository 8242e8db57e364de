//! The status names the cause that Kubernetes gives, so that nobody needs `kubectl describe`.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use costatus_devcluster::{PATIENCE, RealNode, Status, wait_for};
use k8s_openapi::api::core::v1::Pod;
use kube::{Api, ResourceExt};
use serde::Deserialize;

use super::install::with_costatus;
use super::recording::Recording;
use super::{SERVE, private_node, shell, workload};
use crate::support::{AGENT, TestEnv, costatus};

/// A broken workload. Its name must not give its cause away.
struct Case {
    kind: &'static str,
    name: &'static str,
    pod: String,
    /// Its line must have one of these.
    causes: &'static [&'static str],
}

fn cases() -> Vec<Case> {
    let deployment = |name, pod, causes| Case { kind: "Deployment", name, pod, causes };
    let main = |container: &str| format!("containers: [{{name: main, {container}}}]");
    let serve = shell(SERVE);
    vec![
        deployment(
            "hungry",
            main(&format!(
                "{}, resources: {{limits: {{memory: 24Mi}}}}",
                shell("sleep 1; exec tail /dev/zero")
            )),
            &["OOMKilled"],
        ),
        deployment(
            "misspelt",
            main(&format!("image: '{}', command: [/bin/no-such-server]", RealNode::BUSYBOX)),
            &["/bin/no-such-server"],
        ),
        deployment(
            "talkative",
            main(&shell("echo the schema is too new >/dev/termination-log; exit 1")),
            &["the schema is too new"],
        ),
        deployment(
            "unmounted",
            main(&format!("{serve}, volumeMounts: [{{name: files, mountPath: /files}}]"))
                + ", volumes: [{name: files, configMap: {name: lost-settings}}]",
            &["lost-settings"],
        ),
        deployment(
            "killed",
            main(&format!("{serve}, livenessProbe: {{tcpSocket: {{port: 81}}, periodSeconds: 1}}")),
            &["Liveness probe failed", "failed liveness probe"],
        ),
        deployment(
            "patient",
            format!("initContainers: [{{name: wait-for-db, {serve}}}], {}", main(&serve)),
            &["wait-for-db"],
        ),
        deployment(
            "gated",
            format!("readinessGates: [{{conditionType: example.com/db-ready}}], {}", main(&serve)),
            &["example.com/db-ready"],
        ),
        // A DaemonSet backs off. A Deployment would replace its rejected pods as fast as the machine allows.
        Case {
            kind: "DaemonSet",
            name: "rejected",
            pod: format!(
                "securityContext: {{sysctls: [{{name: kernel.msgmax, value: '9'}}]}}, {}",
                main(&serve)
            ),
            causes: &["SysctlForbidden"],
        },
    ]
}

#[tokio::test]
#[ignore = "needs the real node"]
async fn each_broken_workload_has_its_own_cause() -> Result<()> {
    with_costatus("causes", async |env| {
        let pods = Recording::<Pod>::start(Api::namespaced(env.cluster.client()?, env.name), None).await?;
        let (cases, mut watched) = (cases(), Vec::new());
        for Case { kind, name, pod, .. } in &cases {
            env.apply(&workload(kind, name, pod)).await?;
            watched.push(format!("{{kind: {kind}, namespace: NAME, name: {name}}}"));
        }
        let timeouts = "{error: 5s, outage: 5s, rollout: 15s, shortfall: 15s}";
        env.config(&format!("workloads: [{}], timeouts: {timeouts}", watched.join(", "))).await?;

        wait_for("every cause", PATIENCE, || async {
            let lines = failures(&env.history.latest().context("no ClusterOperator")?.status)?;
            let about = |name| lines.iter().filter(move |line| line.contains(&format!("causes/{name}")));
            let named =
                |case: &Case| about(case.name).any(|line| case.causes.iter().any(|c| line.contains(c)));
            let unnamed: Vec<_> = cases.iter().filter(|case| !named(case)).map(|case| case.causes).collect();
            ensure!(unnamed.is_empty(), "no {unnamed:?} in {lines:#?}");

            let names: Vec<_> = pods.versions()?.iter().map(ResourceExt::name_any).collect();
            let mut rejections = about("rejected").filter(|line| line.contains("SysctlForbidden"));
            ensure!(
                rejections.any(|line| names.iter().any(|pod| line.contains(pod))),
                "no pod in {lines:#?}"
            );
            Ok(())
        })
        .await?;
        // The crash loops would otherwise slow the other tests down.
        env.kubectl("delete deployments,daemonsets --all").await.map(drop)
    })
    .await
}

/// The lines of Degraded's message, and the ledger's, which has those that did not fit.
fn failures(status: &Status) -> Result<Vec<String>> {
    #[derive(Deserialize)]
    struct Ledger {
        sources: BTreeMap<String, Source>,
    }
    #[derive(Deserialize)]
    struct Source {
        #[serde(default)]
        findings: Vec<Finding>,
    }
    #[derive(Deserialize)]
    struct Finding {
        impact: String,
        message: String,
    }

    ensure!(status.is("Degraded"), "{status}");
    let mut lines: Vec<_> = status.message("Degraded").lines().map(str::to_owned).collect();
    if lines.iter().any(|line| line.contains(": and ") && line.ends_with(" more")) {
        let ledger = Ledger::deserialize(&status.extension["costatus"])?;
        let findings = ledger.sources.into_values().flat_map(|source| source.findings);
        lines.extend(findings.filter(|finding| finding.impact == "Degraded").map(|finding| finding.message));
    }
    Ok(lines)
}

#[tokio::test]
#[ignore = "needs the real node"]
async fn a_daemonset_is_unavailable_while_the_kubelet_of_its_only_node_is_stopped() -> Result<()> {
    let node = private_node().await?;
    node.cluster().install_crds(costatus()).await?;
    let env = TestEnv::on(node.cluster(), "dead-node").await?;
    let _operator = env.operator().await?;
    env.apply(&workload("DaemonSet", "agent", &format!("containers: [{{name: main, {}}}]", shell(SERVE))))
        .await?;
    env.config(&format!("{AGENT}, timeouts: {{error: 5s, outage: 5s}}")).await?;
    env.healthy().await?;

    node.stop_kubelet();
    env.kubectl("wait nodes --all --timeout=100s --for=jsonpath={.spec.taints[0].key}").await?;
    // A taint alone does not wake the DaemonSet's controller. Then it wants no pods, which alone would be healthy.
    env.kubectl("annotate daemonset/agent touched=yes").await?;
    env.kubectl("wait daemonset/agent --timeout=100s --for=jsonpath={.status.numberMisscheduled}=1").await?;
    let status = env.until("an outage", |status| status.is_not("Available")).await?;
    assert_eq!(status.reason("Available"), "WorkloadUnavailable");

    node.start_kubelet().await?;
    env.healthy().await.map(drop)
}

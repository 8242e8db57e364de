use std::path::Path;

use anyhow::{Result, ensure};
use costatus_devcluster::{AuditEvent, Identity, PATIENCE, wait_for};
use rustix::pty::{self, OpenptFlags};
use serde_json::Value;

use super::{command, shown, transcript};
use crate::support::{TestEnv, costatus, repository};

#[tokio::test]
async fn files_are_judged_with_no_cluster() -> Result<()> {
    let folder = tempfile::tempdir()?;
    for (name, text) in [
        ("configs.yaml", include_str!("files/configs.yaml")),
        ("slips.yaml", include_str!("files/slips.yaml")),
        ("broken.yaml", "kind: Network\nspec: a: b\n"),
        ("other.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}"),
    ] {
        std::fs::write(folder.path().join(name), text)?;
    }
    let mut screen = String::new();
    for line in ["configs.yaml", "slips.yaml", "configs.yaml -f broken.yaml", "other.yaml"] {
        let line = format!("check -f {line}");
        screen += &transcript(&line, &mut command(folder.path(), &line)).await?;
    }
    assert_screen!(screen);
    Ok(())
}

#[tokio::test]
async fn saved_objects_of_any_kind_are_judged_by_the_files_health() -> Result<()> {
    let mut screen = String::new();
    for line in ["saved.yaml", "saved.yaml -f queues.yaml", "bad-health.yaml --live"] {
        let line = format!("check -f {line}");
        screen += &transcript(&line, &mut command(&repository("tests/read/files"), &line)).await?;
    }
    assert_screen!(screen);
    Ok(())
}

const LIVE_OBJECTS: &str = r"
{apiVersion: v1, kind: ConfigMap, metadata: {namespace: NAME, name: a, labels: {app: shop}}, data: {mode: Open}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {namespace: NAME, name: b, labels: {app: shop}}, data: {mode: Shut}}
---
{apiVersion: v1, kind: Secret, metadata: {namespace: NAME, name: key}, stringData: {mode: hunter2}}
---
{apiVersion: v1, kind: Service, metadata: {namespace: NAME, name: web}, spec: {ports: [{port: 80}]}}
";

const LIVE_CONFIG: &str = r#"
apiVersion: costatus.dev/v1
kind: OperatorConfig
metadata: {name: NAME}
spec:
  resources:
  - {apiVersion: v1, kind: ConfigMap, namespace: NAME, selector: {matchLabels: {app: shop}}, minCount: 3}
  - {apiVersion: v1, kind: ConfigMap, namespace: NAME, name: a}
  - {apiVersion: v1, kind: Secret, namespace: NAME, name: key}
  - {apiVersion: v1, kind: Service, namespace: NAME, name: absent, critical: false}
  - {apiVersion: v1, kind: Service, name: web}
  - {apiVersion: absent.example.com/v1, kind: Queue, name: orders}
  - {apiVersion: config.openshift.io/v1, kind: ClusterOperator, name: NAME}
  health:
  - {group: "", ready: [{field: data.mode, in: [Open, 1, true]}], messageField: data.mode}
"#;

#[tokio::test]
async fn a_config_is_tried_on_live_objects_before_it_is_applied() -> Result<()> {
    let env = TestEnv::new("trylive").await?;
    env.apply(LIVE_OBJECTS).await?;
    env.write("config.yaml", LIVE_CONFIG)?;
    let (kubeconfig, mark) = (env.cluster.kubeconfig_for(env.name)?, env.cluster.audit_mark().await?);
    let mut screen = String::new();
    for line in [
        "-f config.yaml --live",
        "cm -l app=shop -n NAME -f config.yaml",
        "svc secret/key job/absent -n NAME",
        "svc/web -n NAME -o yaml",
        "jobs -n NAME",
        "svc/web -A",
    ] {
        let line = env.fill(&format!("check {line}"));
        screen += &transcript(&line, command(env.bundles(), &line).env("KUBECONFIG", &kubeconfig)).await?;
    }
    assert_screen!(screen);
    let requests = env.requests(mark).await?;
    assert!(!requests.is_empty() && !requests.iter().any(AuditEvent::is_write));
    Ok(())
}

#[tokio::test]
async fn the_api_server_takes_any_scalar_in_a_test_and_nothing_else() -> Result<()> {
    let env = TestEnv::new("scalartests").await?;
    env.apply(LIVE_CONFIG).await?;
    for value in ["{a: b}", "{}", "[a]", "[]"] {
        let refused = env.apply(&LIVE_CONFIG.replace("Open", value)).await.is_err();
        assert!(refused, "{value}");
    }
    Ok(())
}

#[tokio::test]
async fn a_verdict_whose_evidence_may_not_be_read_is_undecided() -> Result<()> {
    let env = TestEnv::new("noevidence").await?;
    env.apply(LIVE_OBJECTS).await?;
    env.kubectl("create role viewer --verb=list --resource=services").await?;
    env.kubectl("create rolebinding viewer --role=viewer --user=NAME-viewer").await?;
    let kubeconfig = env.cluster.kubeconfig_as(&Identity::user(env.fill("NAME-viewer")))?;
    let line = format!("check services -n NAME --kubeconfig {}", kubeconfig.display());
    wait_for("the role to apply", PATIENCE, || async {
        let screen = shown(&line, &env.costatus(&line).await?);
        let has = |words| screen.contains(words);
        ensure!(has("/web: Unknown") && has("cannot list endpointslices") && has("[exit 0]"), "{screen}");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_live_workload_is_judged_with_its_pods() -> Result<()> {
    let env = TestEnv::new("livepods").await?;
    env.workload("Deployment", "broken", "crashloop", "").await?;
    wait_for("both verdicts", PATIENCE, || async {
        let output = env.costatus("check deploy/broken pods -n NAME -o json").await?;
        let report: Value = serde_json::from_str(&output.stdout)?;
        let (workload, pod) = (&report["objects"][0], &report["objects"][1]);
        ensure!(workload["verdict"] == "PodsFailing" && output.code == Some(1), "{report}");
        ensure!(pod["verdict"] == "Failed" && pod["signal"] == "container main is crash-looping", "{report}");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn what_kubectl_saved_names_the_pod_that_fails() -> Result<()> {
    let env = TestEnv::new("savedpods").await?;
    env.workload("Deployment", "broken", "crashloop", "").await?;
    env.workload("DaemonSet", "fine", "1", "").await?;
    wait_for("both verdicts", PATIENCE, || async {
        let saved = env.kubectl("get deployments,daemonsets,pods -o yaml").await?;
        let output =
            env.cluster.run(Path::new(costatus()), &["check", "-f", "-", "-o", "json"], &saved).await?;
        let report: Value = serde_json::from_str(&output.stdout)?;
        let (broken, fine) = (&report["objects"][0], &report["objects"][1]);
        ensure!(broken["verdict"] == "PodsFailing" && fine["verdict"] == "Ready", "{report}");
        ensure!(
            broken["details"].to_string().contains("pod broken-")
                && broken["details"].to_string().contains("is crash-looping (container main: exit code 1")
                && output.code == Some(1),
            "{output:?}"
        );
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_deployment_that_is_past_its_progress_deadline_fails() -> Result<()> {
    let env = TestEnv::new("deadline").await?;
    let deploy = async |tag| env.workload("Deployment", "web", tag, "progressDeadlineSeconds: 1").await;
    deploy("1").await?;
    env.kubectl("wait deployment/web --timeout=100s --for=condition=Available").await?;
    env.cluster.kubelet().hold(&env.image("2"));
    deploy("2").await?;
    wait_for("the verdict", PATIENCE, || async {
        let saved = env.kubectl("get deployments -o yaml").await?;
        let output = env.cluster.run(Path::new(costatus()), &["check", "-f", "-"], &saved).await?;
        let named =
            ["RolloutHung", "ProgressDeadlineExceeded"].iter().all(|word| output.stdout.contains(word));
        ensure!(named && output.code == Some(1), "{output:?}");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_terminal_gets_colour_unless_no_color_is_set() -> Result<()> {
    let folder = repository("tests/read/files");
    for (no_color, coloured) in [("", true), ("1", false)] {
        let screen = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC)?;
        pty::unlockpt(&screen)?;
        let terminal =
            pty::ioctl_tiocgptpeer(&screen, OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC)?;
        let mut check = command(&folder, "check -f configs.yaml");
        assert!(check.env("NO_COLOR", no_color).stdout(terminal).status().await?.success());
        let mut shown = [0; 4096];
        let length = rustix::io::read(&screen, &mut shown)?;
        assert_eq!(shown[..length].contains(&0x1b), coloured);
    }
    Ok(())
}

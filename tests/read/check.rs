use std::path::Path;

use anyhow::{Result, ensure};
use costatus_devcluster::{PATIENCE, wait_for};
use rustix::pty::{self, OpenptFlags};
use serde_json::Value;

use super::{command, transcript};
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

//! The real node keeps to itself, and leaves nothing behind.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use costatus_devcluster::{PATIENCE, RealNode, wait_for};
use rustix::process::{Signal, getpid, kill_process};
use tokio::process::Command;

use super::{SERVE, private_node, shared_node, shell};

#[tokio::test]
#[ignore = "needs the real node"]
async fn the_kubelet_has_namespaces_of_its_own_with_no_route_out() -> Result<()> {
    let node = shared_node().await?;
    let config = node.cluster().dir().join("kubelet.yaml");
    let mut kubelets = processes_with(&config.to_string_lossy())?;
    kubelets.retain(|process| fs::read_to_string(process.join("comm")).is_ok_and(|name| name == "kubelet\n"));
    let kubelet = kubelets.first().context("no kubelet")?;

    for namespace in ["net", "mnt", "pid", "uts", "ipc", "cgroup"] {
        let of = |process: &Path| process.join("ns").join(namespace).read_link();
        assert_ne!(of(kubelet)?, of(Path::new("/proc/self"))?);
    }
    // After its heading, the table has the one route to the pods: 10.244.0.0, with its bytes reversed.
    let routes = fs::read_to_string(kubelet.join("net/route"))?;
    let destinations: Vec<_> = routes.lines().skip(1).filter_map(|route| route.split('\t').nth(1)).collect();
    assert_eq!(destinations, ["0000F40A"]);
    let mounts = fs::read_to_string(kubelet.join("mounts"))?;
    assert!(mounts.contains(" /proc/sys proc ro,"), "{mounts}");
    let (ours, its) = (fs::read_to_string("/proc/self/cgroup")?, fs::read_to_string(kubelet.join("cgroup"))?);
    assert_eq!(ours.lines().count(), its.lines().count());
    for (ours, its) in ours.lines().zip(its.lines()) {
        assert!(its.starts_with(ours), "{its} is not within {ours}");
    }
    Ok(())
}

/// The test runs itself again as the process that is killed.
#[tokio::test]
#[ignore = "needs the real node"]
async fn nothing_is_left_when_a_test_is_killed() -> Result<()> {
    if let Ok(marker) = std::env::var("COSTATUS_DOOMED") {
        return run_a_pod_and_die(&marker).await;
    }
    let temp = tempfile::tempdir()?;
    let marker = format!("doomed-{}", fastrand::u64(..));
    let mut doomed = Command::new(std::env::current_exe()?);
    doomed.args([
        "--ignored",
        "--nocapture",
        "--exact",
        "node::sandbox::nothing_is_left_when_a_test_is_killed",
    ]);
    let output = doomed.env("COSTATUS_DOOMED", &marker).env("TMPDIR", temp.path()).output().await?;
    assert_eq!(output.status.signal(), Some(9), "{output:?}");
    let printed = String::from_utf8(output.stderr)?;
    let cgroups: Vec<_> = printed.lines().filter(|line| line.starts_with("/sys/fs/cgroup/")).collect();
    assert!(cgroups.len() > 1, "{printed}");

    wait_for("everything to go", PATIENCE, || async {
        let mut left = [processes_with(&marker)?, processes_with(&temp.path().to_string_lossy())?].concat();
        left.extend(cgroups.iter().map(PathBuf::from).filter(|cgroup| cgroup.exists()));
        left.extend(temp.path().read_dir()?.flatten().map(|entry| entry.path()));
        ensure!(left.is_empty(), "{left:?}");
        Ok(())
    })
    .await
}

/// Prints the node's cgroups once a container with `marker` in its arguments runs.
async fn run_a_pod_and_die(marker: &str) -> Result<()> {
    let cluster = private_node().await.map(RealNode::cluster)?;
    let container = format!("{{name: main, {}, args: [{marker}]}}", shell(SERVE));
    cluster
        .apply(&format!(
            "{{apiVersion: v1, kind: Pod, metadata: {{name: a}}, spec: {{containers: [{container}]}}}}"
        ))
        .await?;
    wait_for("the container", PATIENCE, || async { processes_with(marker)?.pop().context("no process") })
        .await?;
    let name = cluster.dir().file_name().context("no folder")?.to_string_lossy();
    eprintln!(
        "{}",
        cluster.run(Path::new("find"), &["/sys/fs/cgroup", "-name", &name, "-prune"], "").await?.stdout
    );
    Ok(kill_process(getpid(), Signal::KILL)?)
}

/// The folders in `/proc` of the processes that have this text in their arguments.
fn processes_with(text: &str) -> Result<Vec<PathBuf>> {
    let has_it =
        |process: &PathBuf| fs::read_to_string(process.join("cmdline")).is_ok_and(|line| line.contains(text));
    Ok(fs::read_dir("/proc")?.flatten().map(|entry| entry.path()).filter(has_it).collect())
}

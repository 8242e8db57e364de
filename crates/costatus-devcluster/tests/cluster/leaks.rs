use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Command;

use anyhow::ensure;
use costatus_devcluster::{Operator, PATIENCE, wait_for};

use crate::shared;

/// The processes that name the folder in their arguments, or work in it.
pub fn processes_in(folder: &Path) -> Vec<String> {
    let folder = folder.to_str().unwrap();
    let entries = std::fs::read_dir("/proc").unwrap().flatten();
    let described = entries.filter_map(|entry| {
        let arguments = std::fs::read_to_string(entry.path().join("cmdline")).ok()?;
        Some(format!("{arguments} in {}", entry.path().join("cwd").read_link().ok()?.display()))
    });
    described.filter(|process| process.contains(folder)).collect()
}

#[tokio::test]
async fn an_operator_is_signalled_restarted_and_killed_with_its_children() {
    let cluster = shared().await;
    let folder = tempfile::tempdir().unwrap();
    let script = r#"cd "$0"; trap 'exit 7' TERM; sleep 600 & echo "started $1 $4"; wait"#;
    let launch = Operator::command(["sh", "-c", script, folder.path().to_str().unwrap()]).args(["--extra"]);
    let mut operator = launch.spawn(cluster).unwrap();
    let started = async |operator: &Operator, times: usize| {
        let check = || async {
            ensure!(operator.logs() == "started run --extra\n".repeat(times), "{}", operator.logs());
            Ok(())
        };
        wait_for("its start", PATIENCE, check).await.unwrap();
    };
    started(&operator, 1).await;
    assert_eq!(operator.terminate().await.unwrap().code(), Some(7));
    operator.respawn().unwrap();
    started(&operator, 2).await;
    operator.freeze().unwrap();
    operator.kill();
    assert_eq!(operator.exit_status().unwrap().signal(), Some(9));
    nothing_runs_in(folder.path()).await;
}

#[tokio::test]
async fn an_operator_that_cannot_start_fails_with_its_log() {
    let launch = Operator::command(["sh", "-c", "echo no such flag; exit 2"]);
    let error = launch.start(shared().await).await.err().unwrap().to_string();
    assert!(error.contains("exit status: 2") && error.ends_with("no such flag"), "{error}");
}

async fn nothing_runs_in(folder: &Path) {
    let check = || async {
        let left = processes_in(folder);
        ensure!(left.is_empty(), "{left:?}");
        Ok(())
    };
    wait_for("every process to end", PATIENCE, check).await.unwrap();
}

/// The test runs itself again as the parent that dies.
#[tokio::test]
async fn nothing_is_left_when_the_parent_is_killed() {
    if std::env::var_os("DEVCLUSTER_DOOMED").is_some() {
        let cluster = shared().await;
        let launch = Operator::command(["sh", "-c", "sleep 600; :", cluster.dir().to_str().unwrap()]);
        let mut frozen = launch.spawn(cluster).unwrap();
        frozen.freeze().unwrap();
        assert!(processes_in(cluster.dir()).len() >= 5);
        rustix::process::kill_process(rustix::process::getpid(), rustix::process::Signal::KILL).unwrap();
    }
    let temp = tempfile::tempdir().unwrap();
    let mut parent = Command::new(std::env::current_exe().unwrap());
    parent.args(["--exact", "leaks::nothing_is_left_when_the_parent_is_killed"]);
    let output = parent.env("DEVCLUSTER_DOOMED", "1").env("TMPDIR", temp.path()).output().unwrap();
    assert_eq!(output.status.signal(), Some(9), "{output:?}");
    nothing_runs_in(temp.path()).await;
    assert_eq!(temp.path().read_dir().unwrap().count(), 0);
}

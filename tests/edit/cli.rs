use std::path::Path;
use std::process::Stdio;

use anyhow::Result;
use serde_json::json;
use tokio::process::Command;

use super::{Session, costatus, relay};

/// A command that can find no cluster but the one it is given.
fn isolated(program: impl AsRef<Path>, home: &Path) -> Command {
    let mut command = Command::new(program.as_ref());
    command.env_clear().env("HOME", home).current_dir(home).stdin(Stdio::null()).kill_on_drop(true);
    command
}

#[tokio::test]
async fn a_cluster_that_cannot_be_found_gives_one_line_of_advice() -> Result<()> {
    let home = tempfile::tempdir()?;
    // Bound but not listening, so the port is ours and refuses.
    let socket = tokio::net::TcpSocket::new_v4()?;
    socket.bind("127.0.0.1:0".parse()?)?;
    std::fs::write(home.path().join("down"), relay::kubeconfig(&format!("http://{}", socket.local_addr()?)))?;
    std::fs::write(home.path().join("broken"), "users:\n- user:\n    token: hunter2: x\n")?;
    std::fs::write(home.path().join("empty"), "")?;

    for (flags, expected) in [
        ("", "/.kube/config; pass --kubeconfig FILE or set KUBECONFIG"),
        ("--kubeconfig absent", "cannot read the kubeconfig absent: No such file"),
        ("--kubeconfig broken", "broken:3: this is not a valid kubeconfig"),
        ("--kubeconfig empty", "no current context; log in to a cluster"),
        ("--kubeconfig down --context prod", "no context \"prod\"; pass --context with one of: relay"),
        ("--kubeconfig down", "; check that it is running, or choose another with --context"),
    ] {
        let output = isolated(costatus(), home.path())
            .args(["export", "pods"])
            .args(flags.split_whitespace())
            .output()
            .await?;
        let stderr = String::from_utf8(output.stderr)?;
        assert_eq!((output.status.code(), stderr.lines().count()), (Some(2), 1), "{stderr}");
        assert!(stderr.contains(expected) && !stderr.contains("hunter2"), "{stderr}");
    }
    Ok(())
}

#[tokio::test]
async fn kubeconfig_files_merge_and_a_context_gives_the_namespace() -> Result<()> {
    let s = Session::start("edit-context").await?;
    s.widget("a", json!({"phase": "Up"})).await?;
    let home = tempfile::tempdir()?;
    let relay = relay::start(s.cluster, |_| async { Ok(()) }).await?;
    let context =
        json!({"name": "mine", "context": {"cluster": "relay", "user": "relay", "namespace": s.namespace}});
    std::fs::write(home.path().join("more"), json!({"contexts": [context]}).to_string())?;

    for (flags, code) in [("", 1), ("--context mine", 0), ("--context mine -n default", 1)] {
        let mut command = isolated(costatus(), home.path());
        command.env("KUBECONFIG", format!("absent:more:{relay}")).args(flags.split_whitespace());
        let output = command.args(["export", "widget/a"]).output().await?;
        assert_eq!(output.status.code(), Some(code), "{flags}: {output:?}");
    }
    Ok(())
}

#[tokio::test]
async fn a_link_makes_it_a_kubectl_plugin() -> Result<()> {
    let s = Session::start("edit-plugin").await?;
    s.put("Widget", "a", 1).await?;
    let home = tempfile::tempdir()?;
    std::os::unix::fs::symlink(costatus(), home.path().join("kubectl-costatus"))?;
    let kubectl = async |line: &str| {
        let mut command = isolated(s.cluster.tools().kubectl(), home.path());
        command.env("PATH", home.path()).env("KUBECONFIG", s.cluster.kubeconfig()).args(line.split(' '));
        anyhow::Ok(String::from_utf8(command.output().await?.stdout)?)
    };
    assert!(
        kubectl("costatus condition set --help").await?.contains("Usage: kubectl costatus condition set")
    );
    assert!(
        kubectl("costatus condition set wdg/a Ready=true -n edit-plugin").await?.ends_with(": changed\n")
    );
    Ok(())
}

#[tokio::test]
async fn a_closed_pipe_is_quiet_and_stops_no_restore() -> Result<()> {
    let s = Session::start("edit-pipe").await?;
    s.put("Widget", "a", 1).await?;
    let home = tempfile::tempdir()?;
    let mut manifest = s.manifest("Widget", "a", 1);
    manifest["status"] = json!({"phase": "Up"});
    std::fs::write(home.path().join("a.json"), manifest.to_string())?;

    for line in ["completion bash", "restore -f a.json", "export widgets -n edit-pipe"] {
        let (reader, writer) = std::io::pipe()?;
        drop(reader);
        let mut command = isolated(costatus(), home.path());
        command.env("KUBECONFIG", s.cluster.kubeconfig()).args(line.split(' '));
        let output = command.stdout(writer).stderr(Stdio::piped()).spawn()?.wait_with_output().await?;
        let stderr = String::from_utf8(output.stderr)?;
        assert_eq!(output.status.code(), Some(0), "{line}: {stderr}");
        assert!(!stderr.contains("error") && !stderr.contains("panicked"), "{line}: {stderr}");
    }
    assert_eq!(s.get("Widget", "a").await?["status"]["phase"], "Up");
    Ok(())
}

#[tokio::test]
async fn the_bash_script_completes_a_command() -> Result<()> {
    let script = r#"eval "$("$0" completion bash)"; COMP_WORDS=(costatus condition re) COMP_CWORD=2
        _costatus costatus re condition; echo "${COMPREPLY[@]}""#;
    let output = Command::new("bash").args(["-c", script, costatus()]).output().await?;
    assert_eq!(String::from_utf8(output.stdout)?, "remove\n");
    Ok(())
}

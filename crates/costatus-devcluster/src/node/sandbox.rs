//! The node's namespaces, and running programs in them.
//!
//! One idle process is PID 1 there. When it is killed, the kernel kills every other process in the sandbox, and its
//! mounts and network interfaces go with them. So nothing here has to be undone step by step.

use std::ffi::OsStr;
use std::fs::File;
use std::process::{Command, Stdio};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::cgroups::{Cgroups, Hierarchy};
use crate::process::{Process, Scratch, run};

/// The name of the host, and so of its Node.
pub(super) const HOST_NAME: &str = "node-1";

/// The arguments of `unshare`. It also makes every mount private, so none of ours reaches the machine.
pub(super) const UNSHARE: [&str; 9] =
    ["--net", "--mount", "--pid", "--uts", "--ipc", "--cgroup", "--fork", "--kill-child", "--mount-proc"];

/// Joins the cgroups that come before `--`, and then becomes the command that follows.
const JOIN: &str =
    r#"until [ "$1" = -- ]; do echo $$ >"$1/cgroup.procs" || exit; shift; done; shift; exec "$@""#;

/// PID 1. It names the host, says that the namespaces exist, and then reaps orphans, as containerd's shims are.
const INIT: &str = r#"hostname "$1" && : >"$2" || exit; sleep 2147483647 & wait"#;

pub(super) struct Sandbox {
    /// `unshare`, which is in every namespace but that of PIDs. Nothing reaps it before the sandbox is dropped,
    /// so its id can't become another process's.
    keeper: Process,
    cgroups: Cgroups,
    path: String,
    pub(super) scratch: Arc<Scratch>,
}

impl Sandbox {
    /// `path` is the `PATH` of the programs that run inside.
    pub(super) async fn start(
        hierarchies: &[Hierarchy],
        path: String,
        scratch: Arc<Scratch>,
    ) -> Result<Self> {
        let cgroups = Cgroups::create(hierarchies, &scratch)?;
        let sealed = scratch.unique("sandbox", "sealed");
        let mut command = in_cgroups(&cgroups, &path);
        command.arg("/usr/bin/unshare").args(UNSHARE);
        command.args(["/bin/sh", "-c", INIT, "init", HOST_NAME]).arg(&sealed);
        let mut keeper = spawn("sandbox", &mut command, &scratch)?;
        // Until then, the keeper's namespaces are the machine's own, and a command would change those.
        let exist = || async {
            ensure!(sealed.exists(), "no namespaces yet");
            Ok(())
        };
        keeper.ready(exist).await?;
        Ok(Self { keeper, cgroups, path, scratch })
    }

    /// A command that runs inside, in the node's cgroups.
    pub(super) fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let keeper = self.keeper.id();
        let mut command = in_cgroups(&self.cgroups, &self.path);
        command.args(["/usr/bin/nsenter", "--net", "--mount", "--uts", "--ipc", "--cgroup"]);
        command.args([format!("--target={keeper}"), format!("--pid=/proc/{keeper}/ns/pid_for_children")]);
        command.arg("--").arg(program);
        command
    }

    /// Runs a short command inside, to its end.
    pub(super) fn run(&self, words: &[&str]) -> Result<()> {
        let (program, args) = words.split_first().context("the command is empty")?;
        let ran = run(self.command(program).args(args));
        ran.map(drop).with_context(|| format!("cannot run `{}` on the node", words.join(" ")))
    }

    /// Starts a [`Sandbox::command`] that runs on. It logs to `NAME.log` in the cluster's folder.
    pub(super) fn spawn(&self, name: &str, command: &mut Command) -> Result<Process> {
        spawn(name, command, &self.scratch)
    }

    pub(super) fn network_namespace(&self) -> Result<File> {
        File::open(format!("/proc/{}/ns/net", self.keeper.id())).context("the sandbox has ended")
    }
}

fn in_cgroups(cgroups: &Cgroups, path: &str) -> Command {
    let mut shell = Command::new("/bin/sh");
    shell.env_clear().env("PATH", path).env("TMPDIR", "/run").stdin(Stdio::null());
    shell.args(["-c", JOIN, "join"]).args(&cgroups.folders).arg("--");
    shell
}

fn spawn(name: &str, command: &mut Command, scratch: &Scratch) -> Result<Process> {
    Ok(Process::spawn(command, &scratch.path.join(format!("{name}.log")), scratch)?.named(name))
}

//! Child processes and a temporary folder that cannot outlive this process.
//!
//! Destructors do not run for a static or after a signal, so each resource has a shell that waits on a pipe.
//! The kernel closes our end of it however we die, and the shell then cleans up.

use std::fs::{self, File};
use std::io::{self, PipeWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result, anyhow, bail};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process, kill_process_group, waitid};

use crate::wait::{PATIENCE, wait_for};

/// A shell that runs `script` once its input ends. In its own process group, it does not see Ctrl-C.
fn watchdog(script: &str) -> Command {
    let mut shell = Command::new("/bin/sh");
    shell.arg("-c").arg(format!("trap '' HUP INT TERM; read -r _; {script}")).arg("devcluster-watchdog");
    shell.process_group(0).stdout(Stdio::null()).stderr(Stdio::null());
    shell
}

/// A script that runs when this is dropped or the process ends, and before the temporary folder goes.
pub(crate) struct Cleanup(Child);

impl Cleanup {
    pub(crate) fn new(script: &str, args: &[PathBuf], scratch: &Scratch) -> Result<Self> {
        let mut shell = watchdog(script);
        shell.args(args).stdin(Stdio::piped()).stdout(scratch.in_use.try_clone()?);
        Ok(Self(shell.spawn().context("cannot run /bin/sh")?))
    }
}

impl Drop for Cleanup {
    fn drop(&mut self) {
        // Waiting closes the script's input first.
        let _ = self.0.wait();
    }
}

/// Runs a command to its end. If it fails, the error quotes its output.
pub(crate) fn run(command: &mut Command) -> Result<String> {
    let name = command.get_program().to_string_lossy().into_owned();
    let output = command.output().with_context(|| format!("cannot run {name}"))?;
    if !output.status.success() {
        let printed = [output.stdout, output.stderr].concat();
        bail!("{name} failed ({}): {}", output.status, tail(&String::from_utf8_lossy(&printed), 15));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// A private temporary folder.
pub(crate) struct Scratch {
    pub(crate) path: PathBuf,
    watchdog: Child,
    /// Each process's watchdog holds a copy, so the folder goes only after the processes that write to it.
    in_use: PipeWriter,
    names: AtomicUsize,
}

impl Scratch {
    pub(crate) fn new() -> Result<Self> {
        let folder = tempfile::Builder::new()
            .prefix("costatus-devcluster-")
            .permissions(fs::Permissions::from_mode(0o700))
            .tempdir()
            .context("cannot create a temporary folder")?;
        let (reader, in_use) = io::pipe()?;
        let watchdog = watchdog(r#"rm -rf "$1" || { sleep 1; rm -rf "$1"; }"#)
            .arg(folder.path())
            .stdin(reader)
            .spawn()
            .context("cannot run /bin/sh")?;
        Ok(Self { path: folder.keep(), watchdog, in_use, names: AtomicUsize::new(1) })
    }

    /// A path that no other caller gets.
    pub(crate) fn unique(&self, stem: &str, extension: &str) -> PathBuf {
        self.path.join(format!("{stem}-{}.{extension}", self.names.fetch_add(1, Ordering::Relaxed)))
    }

    pub(crate) fn write(&self, name: &str, content: &str) -> Result<PathBuf> {
        let path = self.path.join(name);
        fs::write(&path, content).with_context(|| format!("cannot write {}", path.display()))?;
        Ok(path)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = self.in_use.write_all(b"\n");
        let _ = self.watchdog.wait();
    }
}

/// A child, in a process group that its watchdog leads. The group's id thus cannot be reused while we hold it.
pub(crate) struct Process {
    name: String,
    child: Child,
    watchdog: Child,
    log: PathBuf,
    /// Where this run's output starts, as restarts share a log.
    log_start: usize,
}

impl Process {
    pub(crate) fn spawn(command: &mut Command, log: &Path, scratch: &Scratch) -> Result<Self> {
        let name = command.get_program().to_string_lossy().into_owned();
        let output = File::options().create(true).append(true).open(log)?;
        let log_start = usize::try_from(output.metadata()?.len())?;
        command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output);
        let mut watchdog = watchdog("kill -s KILL 0")
            .stdin(Stdio::piped())
            .stdout(scratch.in_use.try_clone()?)
            .spawn()
            .context("cannot run /bin/sh")?;
        match command.process_group(watchdog.id().cast_signed()).spawn() {
            Ok(child) => Ok(Self { name, child, watchdog, log: log.to_owned(), log_start }),
            Err(error) => {
                let _ = watchdog.wait();
                Err(error).with_context(|| format!("cannot run {name}"))
            }
        }
    }

    /// Sets its name in errors, where the program is only a wrapper.
    pub(crate) fn named(mut self, name: &str) -> Self {
        name.clone_into(&mut self.name);
        self
    }

    pub(crate) fn id(&self) -> u32 {
        self.child.id()
    }

    pub(crate) fn exit_status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().ok().flatten()
    }

    pub(crate) fn is_reaped(&self) -> bool {
        let unreaped = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        waitid(WaitId::Pid(Pid::from_child(&self.child)), unreaped).is_err()
    }

    pub(crate) fn signal(&mut self, signal: Signal) -> Result<()> {
        // The id of a child that has been reaped may be another process's by now.
        if let Some(status) = self.exit_status() {
            return Err(self.failure(&format!("has already ended ({status})")));
        }
        Ok(kill_process(Pid::from_child(&self.child), signal)?)
    }

    pub(crate) fn kill(&mut self) {
        if matches!(self.watchdog.try_wait(), Ok(None)) {
            let _ = kill_process_group(Pid::from_child(&self.watchdog), Signal::KILL);
        }
        let _ = self.child.kill();
        let _ = self.child.wait();
        let _ = self.watchdog.wait();
    }

    /// Waits until `probe` succeeds, and gives up at once if the process ends.
    pub(crate) async fn ready<F>(&mut self, mut probe: impl FnMut() -> F) -> Result<()>
    where
        F: Future<Output = Result<()>>,
    {
        let outcome = wait_for("it to be ready", PATIENCE, || {
            let (ended, probe) = (self.exit_status(), probe());
            async move {
                if ended.is_none() {
                    tokio::time::timeout(PATIENCE / 20, probe).await??;
                }
                Ok(ended)
            }
        });
        match outcome.await {
            Ok(None) => Ok(()),
            Ok(Some(status)) => Err(self.failure(&format!("ended ({status})"))),
            Err(error) => bail!(self.failure(&format!("did not start: {error}"))),
        }
    }

    pub(crate) fn failure(&self, what: &str) -> anyhow::Error {
        let log = fs::read(&self.log).unwrap_or_default();
        let log = String::from_utf8_lossy(log.get(self.log_start..).unwrap_or_default());
        anyhow!("{} {what}. Its log ends:\n{}", self.name, tail(&log, 20))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

/// The last lines of a text.
pub(crate) fn tail(text: &str, count: usize) -> String {
    let lines: Vec<_> = text.lines().collect();
    lines[lines.len().saturating_sub(count)..].join("\n")
}

//! A `costatus run` process.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use http::Method;
use rustix::process::{Pid, Resource, Rlimit, Signal, getrlimit, prlimit};

use crate::loopback::{self, free_port, retry_port_race};
use crate::process::{Process, Scratch, tail};
use crate::{Cluster, Output, PATIENCE, wait_for};

/// How to start an [`Operator`].
#[derive(Clone, Debug)]
#[must_use]
pub struct Launch {
    prefix: Vec<OsString>,
    args: Vec<OsString>,
    env: Vec<(OsString, OsString)>,
    open_files: Option<u64>,
    bare: bool,
    loud: bool,
}

impl Launch {
    /// Adds arguments after `run`.
    pub fn args(mut self, args: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.args.extend(args.into_iter().map(Into::into));
        self
    }

    /// Prints the end of its log when it is dropped. A test harness shows that only if the test fails.
    pub fn loud(self) -> Self {
        Self { loud: true, ..self }
    }

    /// Sets an environment variable.
    pub fn env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.env.push((name.into(), value.into()));
        self
    }

    /// Uses this kubeconfig. The default is that of an administrator named `costatus`.
    pub fn kubeconfig(self, path: impl AsRef<Path>) -> Self {
        self.env("KUBECONFIG", path.as_ref())
    }

    /// Sets its soft and its hard limit of open files.
    pub fn open_files(self, limit: u64) -> Self {
        Self { open_files: Some(limit), ..self }
    }

    /// Leaves out `run` and `--listen`, for a program that is not `costatus`. Start it with [`Launch::spawn`].
    pub fn bare(self) -> Self {
        Self { bare: true, ..self }
    }

    /// Like [`Cluster::install_crds`], with this command.
    pub async fn install_crds(&self, cluster: &Cluster) -> Result<()> {
        let (program, leading) = self.words()?;
        cluster.install_crds_from(program, &leading).await
    }

    /// Runs another of costatus's commands to its end, as `admin`.
    pub async fn run(&self, cluster: &Cluster, args: &[&str]) -> Result<Output> {
        let (program, leading) = self.words()?;
        cluster.run(program, &[&leading, args].concat(), "").await
    }

    /// The program, and the arguments before its command.
    fn words(&self) -> Result<(&Path, Vec<&str>)> {
        let (program, leading) = self.prefix.split_first().context("the operator's command is empty")?;
        let leading: Option<Vec<_>> = leading.iter().map(|word| word.to_str()).collect();
        Ok((Path::new(program), leading.context("the operator's command is not UTF-8")?))
    }

    /// Starts the operator, and waits until `/readyz` answers 200 over plain HTTP.
    pub async fn start(&self, cluster: &Cluster) -> Result<Operator> {
        retry_port_race(|| async {
            let mut operator = self.spawn(cluster)?;
            operator.wait_ready().await?;
            Ok(operator)
        })
        .await
    }

    /// Starts the operator without waiting for it.
    pub fn spawn(&self, cluster: &Cluster) -> Result<Operator> {
        let (program, leading) = self.prefix.split_first().context("the operator's command is empty")?;
        let port = free_port()?;
        let mut command = Command::new(program);
        if let Some(limit) = self.open_files {
            command = Command::new("/bin/sh");
            command.args(["-c", &format!(r#"ulimit -n {limit} && exec "$@""#), "sh"]).arg(program);
        }
        command.args(leading).env("KUBECONFIG", cluster.kubeconfig_for("costatus")?);
        if !self.bare {
            command.args(["run", "--listen", &format!("127.0.0.1:{port}")]);
        }
        // The cluster is on loopback, wherever the caller's own traffic goes.
        for name in ["HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "KUBERNETES_SERVICE_HOST"] {
            command.env_remove(name);
        }
        command.args(&self.args).envs(self.env.iter().cloned());
        let (scratch, log) = (cluster.scratch.clone(), cluster.scratch.unique("operator", "log"));
        let process = Process::spawn(&mut command, &log, &scratch)?;
        Ok(Operator { loud: self.loud, hard_limit: self.open_files, process, command, port, log, scratch })
    }
}

/// A running operator. Dropping it kills it, and prints the end of its log if the thread is panicking.
pub struct Operator {
    process: Process,
    command: Command,
    port: u16,
    log: PathBuf,
    /// Of open files, unless it is inherited.
    hard_limit: Option<u64>,
    loud: bool,
    scratch: Arc<Scratch>,
}

impl Operator {
    /// Describes an operator by its program and any arguments that come before `run`.
    pub fn command(prefix: impl IntoIterator<Item = impl Into<OsString>>) -> Launch {
        let prefix = prefix.into_iter().map(Into::into).collect();
        Launch { prefix, args: Vec::new(), env: Vec::new(), open_files: None, bare: false, loud: false }
    }

    /// The port on 127.0.0.1 that it listens on. A restart keeps it.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// Its process id.
    pub fn pid(&self) -> u32 {
        self.process.id()
    }

    /// How many files and sockets it has open.
    pub fn open_files(&self) -> Result<usize> {
        Ok(std::fs::read_dir(format!("/proc/{}/fd", self.pid()))?.count())
    }

    /// Its resident memory.
    pub fn resident_mib(&self) -> Result<f64> {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.pid()))?;
        let kib = status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.strip_suffix("kB"));
        Ok(kib.context("the operator has ended")?.trim().parse::<f64>()? / 1024.0)
    }

    /// Sets the soft limit of its open files while it runs. What is open stays so.
    pub fn limit_open_files(&self, soft: u64) -> Result<()> {
        // The id of a child that has been reaped may be another process's by now.
        ensure!(!self.process.is_reaped(), "the operator has ended");
        let pid = Pid::from_raw(self.pid().cast_signed()).context("the operator has no process id")?;
        let maximum = self.hard_limit.or(getrlimit(Resource::Nofile).maximum);
        prlimit(Some(pid), Resource::Nofile, Rlimit { current: Some(soft), maximum })?;
        Ok(())
    }

    /// The file that takes its output, across restarts.
    pub fn log_path(&self) -> &Path {
        &self.log
    }

    /// Its output so far.
    pub fn logs(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(&self.log).unwrap_or_default()).into_owned()
    }

    /// An error with the end of the operator's log added.
    pub fn explain(&self, error: &anyhow::Error) -> anyhow::Error {
        anyhow::anyhow!("{error:#}\nThe operator's log ends:\n{}", tail(&self.logs(), 30))
    }

    /// The status code and body of a GET.
    pub async fn get(&self, path: &str) -> Result<(u16, String)> {
        loopback::fetch(self.port, Method::GET, path, String::new()).await
    }

    /// The body of `/metrics`.
    pub async fn metrics(&self) -> Result<String> {
        get_ok(self.port, "/metrics").await
    }

    /// Waits until `/readyz` answers 200. Fails at once, with the log, if the process ends.
    pub async fn wait_ready(&mut self) -> Result<()> {
        let port = self.port;
        self.process.ready(|| async { get_ok(port, "/readyz").await.map(drop) }).await
    }

    /// How it ended; `None` while it runs.
    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        self.process.exit_status()
    }

    /// Waits until it ends.
    pub async fn wait_exit(&mut self) -> Result<ExitStatus> {
        let ended = || std::future::ready(self.exit_status().context("still running"));
        wait_for("the operator to end", PATIENCE, ended).await
    }

    /// Sends SIGTERM, and waits until it ends.
    pub async fn terminate(&mut self) -> Result<ExitStatus> {
        self.process.signal(Signal::TERM)?;
        self.wait_exit().await
    }

    /// Ends it with SIGKILL.
    pub fn kill(&mut self) {
        self.process.kill();
    }

    /// Sends SIGSTOP.
    pub fn freeze(&mut self) -> Result<()> {
        self.process.signal(Signal::STOP)
    }

    /// Sends SIGCONT.
    pub fn thaw(&mut self) -> Result<()> {
        self.process.signal(Signal::CONT)
    }

    /// Kills it if it still runs, and starts the same command again without waiting.
    pub fn respawn(&mut self) -> Result<()> {
        self.kill();
        self.process = Process::spawn(&mut self.command, &self.log, &self.scratch)?;
        Ok(())
    }

    /// Like [`Operator::respawn`], and waits until it is ready.
    pub async fn restart(&mut self) -> Result<()> {
        self.respawn()?;
        self.wait_ready().await
    }
}

impl Drop for Operator {
    fn drop(&mut self) {
        if self.loud || std::thread::panicking() {
            eprintln!("The operator's log ends:\n{}", tail(&self.logs(), 60));
        }
    }
}

async fn get_ok(port: u16, path: &str) -> Result<String> {
    let (code, body) = loopback::fetch(port, Method::GET, path, String::new()).await?;
    ensure!(code == 200, "{path} answered {code}: {body}");
    Ok(body)
}

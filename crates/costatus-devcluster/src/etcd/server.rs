//! The etcd process, and etcdctl.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::Etcd;
use crate::loopback::free_port;
use crate::process::{Process, Scratch, run};

/// Dropping this kills etcd.
pub(crate) struct Server {
    process: Option<Process>,
    pub(crate) etcd: Etcd,
    bin: PathBuf,
    name: String,
    peer: String,
    data: PathBuf,
    scratch: Arc<Scratch>,
}

impl Server {
    pub(crate) async fn start(bin: &Path, scratch: &Arc<Scratch>) -> Result<Self> {
        let mut server = Self {
            process: None,
            etcd: Etcd { port: free_port()?, timeline: Arc::default() },
            bin: bin.to_owned(),
            name: format!("devcluster-{:016x}", fastrand::u64(..)),
            peer: format!("http://127.0.0.1:{}", free_port()?),
            data: scratch.unique("etcd", "data"),
            scratch: scratch.clone(),
        };
        server.spawn().await?;
        Ok(server)
    }

    /// The arguments that etcd and a restore of its data have in common.
    fn member(&self, command: &mut Command) {
        command.args(["--name", &self.name, "--initial-cluster", &format!("{}={}", self.name, self.peer)]);
        command.args(["--initial-advertise-peer-urls", &self.peer]).arg("--data-dir").arg(&self.data);
    }

    async fn spawn(&mut self) -> Result<()> {
        let url = self.etcd.url();
        let mut command = Command::new(self.bin.join("etcd"));
        command.env_clear().env("ETCD_UNSUPPORTED_ARCH", "arm64");
        self.member(&mut command);
        command.args(["--listen-client-urls", &url, "--advertise-client-urls", &url]);
        command.args(["--listen-peer-urls", &self.peer]);
        command.args(["--unsafe-no-fsync", "--logger=zap", "--log-level=warn"]);
        command.args(["--heartbeat-interval=50", "--election-timeout=250"]);
        let mut process = Process::spawn(&mut command, &self.scratch.path.join("etcd.log"), &self.scratch)?;
        let is_ours = || async {
            let members = self.etcd.call("/v3/cluster/member/list", json!({})).await?;
            ensure!(members.contains(&self.name), "another etcd has the port");
            Ok(())
        };
        process.ready(is_ours).await?;
        self.process = Some(process);
        Ok(())
    }

    /// Runs `etcdctl snapshot VERB FILE`.
    async fn snapshot(
        &self,
        verb: &str,
        file: &Path,
        configure: impl FnOnce(&mut Command),
    ) -> Result<String> {
        let mut command = Command::new(self.bin.join("etcdctl"));
        command.env_clear().env("ETCDCTL_API", "3");
        command.args(["--endpoints", &self.etcd.url(), "--write-out=json", "snapshot", verb]).arg(file);
        configure(&mut command);
        tokio::task::spawn_blocking(move || run(&mut command)).await?
    }

    /// Returns the snapshot's revision.
    pub(crate) async fn save(&self, file: &Path) -> Result<u64> {
        self.snapshot("save", file, |_| {}).await?;
        let status: serde_json::Value = serde_json::from_str(&self.snapshot("status", file, |_| {}).await?)?;
        status["revision"].as_u64().context("etcdctl gives no revision for the snapshot")
    }

    /// Kills etcd, and starts it on the same port with the snapshot's data.
    pub(crate) async fn restore(&mut self, file: &Path) -> Result<()> {
        self.process = None;
        std::fs::remove_dir_all(&self.data)?;
        self.snapshot("restore", file, |command| self.member(command)).await?;
        self.spawn().await
    }
}

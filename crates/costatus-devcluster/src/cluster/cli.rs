//! Running kubectl and oc against the cluster.

use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use crate::{Cluster, PATIENCE};

/// What a command did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Output {
    /// Its exit status; `None` if a signal ended it.
    pub code: Option<i32>,
    /// Its standard output.
    pub stdout: String,
    /// Its standard error.
    pub stderr: String,
}

impl Output {
    /// The standard output if the command succeeded, else an error that quotes its standard error.
    pub fn ok(self) -> Result<String> {
        ensure!(self.code == Some(0), "the command failed: {}", self.stderr.trim());
        Ok(self.stdout)
    }
}

impl Cluster {
    /// Runs kubectl as `admin`. A failing command is an [`Output`], not an error.
    pub async fn kubectl(&self, args: &[&str]) -> Result<Output> {
        self.kubectl_with_stdin(args, "").await
    }

    /// Like [`Cluster::kubectl`], with input.
    pub async fn kubectl_with_stdin(&self, args: &[&str], stdin: &str) -> Result<Output> {
        self.run(&self.tools().kubectl(), args, stdin).await
    }

    /// Runs oc where it is installed, else kubectl.
    pub async fn oc(&self, args: &[&str]) -> Result<Output> {
        self.run(&self.tools().cli(), args, "").await
    }

    /// Runs any program to its end, with `KUBECONFIG` set for `admin`.
    pub async fn run(&self, program: &Path, args: &[&str], stdin: &str) -> Result<Output> {
        let mut command = Command::new(program);
        command.args(args).env("KUBECONFIG", self.kubeconfig()).env("KUBECACHEDIR", self.dir().join("cache"));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
        let mut child = command.spawn().with_context(|| format!("cannot run {}", program.display()))?;
        let pipe = child.stdin.take();
        let write_stdin = async {
            if let Some(mut pipe) = pipe {
                // A command may end without reading; its exit status tells the rest.
                let _ = pipe.write_all(stdin.as_bytes()).await;
            }
        };
        let finish = async { tokio::join!(child.wait_with_output(), write_stdin).0 };
        let output = tokio::time::timeout(PATIENCE, finish)
            .await
            .with_context(|| format!("{} {} did not end", program.display(), args.join(" ")))??;
        Ok(Output {
            code: output.status.code(),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        })
    }
}

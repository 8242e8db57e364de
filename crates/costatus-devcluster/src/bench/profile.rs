//! `perf record` on the operator, for a stretch of a measurement.

use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rustix::process::Signal;
use tokio::time::sleep;

use super::Bench;
use crate::process::Process;
use crate::{Operator, PATIENCE, wait_for};

/// perf gives no sign that it has attached.
const ATTACH: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Recording {
    perf: Option<Process>,
    /// How long the operator was stopped, which a timing must leave out.
    pub held: Duration,
}

impl Bench {
    /// Does nothing without a name or `--profile`. The operator is stopped until perf has attached, or a short
    /// start would be over by then.
    pub(super) async fn record(&self, name: Option<&str>, operator: &mut Operator) -> Result<Recording> {
        let (Some(name), Some(folder)) = (name, &self.run.profiles) else {
            return Ok(Recording::default());
        };
        operator.freeze()?;
        let (start, scratch) = (Instant::now(), &self.cluster.scratch);
        std::fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
        let mut command = Command::new("perf");
        command.args(["record", "-g", "-p", &operator.pid().to_string(), "-o"]);
        command.arg(folder.join(format!("{name}.data")));
        let perf = Process::spawn(&mut command, &scratch.unique("perf", "log"), scratch)?;
        sleep(ATTACH).await;
        operator.thaw()?;
        Ok(Recording { perf: Some(perf), held: start.elapsed() })
    }
}

impl Recording {
    /// Fails with perf's own words if it could not record.
    pub async fn finish(self) -> Result<()> {
        let Some(mut perf) = self.perf else { return Ok(()) };
        perf.signal(Signal::INT)?;
        let ended = || std::future::ready(perf.exit_status().context("still running"));
        wait_for("perf to end", PATIENCE, ended).await.map(drop)
    }
}

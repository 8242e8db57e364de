//! What every measurement uses: a cluster, the operator under test, and the table of figures.

use std::ffi::OsString;
use std::time::Duration;

use anyhow::Result;

use crate::story::Audience;
use crate::{Cluster, Launch, Operator, Options};

/// Lets the writes that are held back for two seconds go out.
pub(super) const SETTLE: Duration = Duration::from_secs(3);

pub(super) struct Bench {
    pub(super) cluster: Cluster,
    pub(super) command: Vec<OsString>,
    pub(super) out: Audience,
}

impl Bench {
    pub(super) async fn start(command: &[OsString], options: Options, out: Audience) -> Result<Self> {
        let cluster = out.waiting("the control plane", Cluster::start(options)).await?;
        Operator::command(command).install_crds(&cluster).await?;
        Ok(Self { cluster, command: command.to_vec(), out })
    }

    /// An operator of the configs whose names start with `name`.
    pub(super) fn launch(&self, name: &str) -> Launch {
        Operator::command(&self.command).args(["--name-prefix", name])
    }

    pub(super) async fn config(&self, name: &str, spec: &str) -> Result<()> {
        let config = format!(
            "{{apiVersion: costatus.dev/v1, kind: OperatorConfig, metadata: {{name: {name}}}, spec: {{version: '1', {spec}}}}}"
        );
        self.cluster.apply(&config).await
    }

    pub(super) fn row(&self, what: &str, figure: &str) {
        self.out.say(&format!("  {what:<34} {figure}"));
    }
}

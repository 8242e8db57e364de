//! What every measurement uses: a cluster, the operator under test, and the table of figures.

use std::ffi::OsString;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
use kube::Client;
use serde_json::{Value, json};

use super::fleet::send;
use super::report::{Check, Report};
use crate::story::Audience;
use crate::{Cluster, Launch, Operator, Options};

/// Lets the writes that are held back for two seconds go out.
pub(super) const SETTLE: Duration = Duration::from_secs(3);
/// Where the operator keeps its records of bundles.
pub(super) const OPERATOR_NAMESPACE: &str = "costatus";

/// What the clusters of one run share.
pub(super) struct Run {
    pub(super) command: Vec<OsString>,
    pub(super) profiles: Option<PathBuf>,
    pub(super) report: Report,
    pub(super) out: Audience,
}

pub(super) struct Bench {
    pub(super) cluster: Cluster,
    pub(super) run: Rc<Run>,
    pub(super) out: Audience,
}

impl Bench {
    pub(super) async fn start(run: &Rc<Run>, options: Options) -> Result<Self> {
        let cluster = run.out.waiting("the control plane", Cluster::start(options)).await?;
        Operator::command(&run.command).install_crds(&cluster).await?;
        Ok(Self { cluster, run: run.clone(), out: run.out })
    }

    /// An operator of the configs whose names start with `name`.
    pub(super) fn launch(&self, name: &str) -> Launch {
        Operator::command(&self.run.command).args(["--name-prefix", name])
    }

    /// Like [`Bench::launch`], with the bundles that [`Bench::write_bundle`] writes.
    pub(super) fn launch_with_bundles(&self, name: &str) -> Result<Launch> {
        let folder = self.cluster.dir().join("bundles");
        std::fs::create_dir_all(&folder)?;
        Ok(self.launch(name).args(["--bundles".as_ref(), folder.as_os_str()]))
    }

    /// `files` are names and texts.
    pub(super) fn write_bundle(&self, name: &str, files: &[(&str, &str)]) -> Result<()> {
        let folder = self.cluster.dir().join("bundles").join(name);
        std::fs::create_dir_all(&folder)?;
        Ok(files.iter().try_for_each(|(file, text)| std::fs::write(folder.join(file), text))?)
    }

    pub(super) async fn config(&self, name: &str, spec: &str) -> Result<()> {
        let config = format!(
            "{{apiVersion: costatus.dev/v1, kind: OperatorConfig, metadata: {{name: {name}}}, spec: {{version: '1', {spec}}}}}"
        );
        self.cluster.apply(&config).await
    }

    pub(super) fn section(&self, title: &str) {
        self.run.report.section(title);
    }

    pub(super) fn row(&self, what: &str, figure: &str) {
        self.run.report.row(what, figure, None);
    }

    /// A row whose figure has a target, at this size at least.
    pub(super) fn checked(&self, what: &str, figure: &str, check: impl Into<Option<Check>>) {
        self.run.report.row(what, figure, check.into());
    }
}

/// Like [`Bench::config`], in one request: for thousands, and for one that is timed.
pub(super) async fn post_config(client: &Client, name: &str, mut spec: Value) -> Result<()> {
    spec["version"] = "1".into();
    let config = json!({"apiVersion": "costatus.dev/v1", "kind": "OperatorConfig", "metadata": {"name": name}, "spec": spec});
    send(client, "POST", "/apis/costatus.dev/v1/operatorconfigs", &config).await.map(drop)
}

pub(super) async fn post_namespace(client: &Client, name: &str) -> Result<()> {
    send(client, "POST", "/api/v1/namespaces", &json!({"metadata": {"name": name}})).await.map(drop)
}

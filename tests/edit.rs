//! `condition`, `patch`, `export` and `restore`, and what all commands share.

/// Compares what a [`Session`] has printed with its snapshot.
macro_rules! assert_transcript {
    ($session:expr) => {
        let filters = vec![
            (r"20[2-9]\d-\d\d-\d\dT[\d:]{8}Z", "[time]"),
            (r#""?[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"?"#, "[uid]"),
        ];
        insta::with_settings!({filters => filters, omit_expression => true}, {
            insta::assert_snapshot!($session.transcript);
        });
    };
}

mod cli;
mod condition;
mod patch;
mod relay;
mod restore;

use std::path::Path;

use anyhow::Result;
use costatus_devcluster::{Cluster, Output};
use kube::Api;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind};
use serde_json::{Value, json};

use crate::support::costatus;

const API_VERSION: &str = "edit.example.com/v1";
/// A time that the snapshots' filter leaves alone, so that they show whether it moved.
const LONG_AGO: &str = "2001-01-01T00:00:00Z";

/// One test's namespace, and the commands that it has run there.
struct Session {
    cluster: &'static Cluster,
    namespace: &'static str,
    transcript: String,
}

impl Session {
    async fn start(namespace: &'static str) -> Result<Self> {
        static KINDS: tokio::sync::OnceCell<()> = tokio::sync::OnceCell::const_new();
        let cluster = crate::support::cluster().await;
        KINDS.get_or_try_init(|| cluster.apply(include_str!("edit/kinds.yaml"))).await?;
        cluster.create_namespace(namespace).await?;
        Ok(Self { cluster, namespace, transcript: String::new() })
    }

    /// Runs costatus in the namespace, and leaves the transcript alone.
    async fn quietly(&self, args: &[&str], stdin: &str) -> Result<Output> {
        self.cluster.run(Path::new(costatus()), &[&["-n", self.namespace], args].concat(), stdin).await
    }

    /// Runs `line`, split at spaces, with `last` as one more argument.
    async fn run_with(&mut self, line: &str, last: Option<&str>, stdin: &str) -> Result<Output> {
        let output = self.quietly(&line.split(' ').chain(last).collect::<Vec<_>>(), stdin).await?;
        let last = last.map(|last| format!(" '{}'", last.replace('\x1b', "<ESC>"))).unwrap_or_default();
        self.transcript.extend(["$ costatus ", line, &last, "\n", &output.stdout]);
        self.transcript.extend(
            output.stderr.lines().map(|line| format!("[stderr] {line}").trim_end().to_owned() + "\n"),
        );
        self.transcript.extend(["[exit ", &output.code.unwrap_or(-1).to_string(), "]\n\n"]);
        Ok(output)
    }

    async fn run(&mut self, line: &str) -> Result<Output> {
        self.run_with(line, None, "").await
    }

    fn api(&self, kind: &str) -> Result<Api<DynamicObject>> {
        let resource = ApiResource::from_gvk(&GroupVersionKind::gvk("edit.example.com", "v1", kind));
        Ok(Api::namespaced_with(self.cluster.client()?, self.namespace, &resource))
    }

    /// Creates an object of one of our kinds or changes its `spec.size`.
    async fn put(&self, kind: &str, name: &str, size: i64) -> Result<()> {
        self.cluster.apply(&self.manifest(kind, name, size).to_string()).await
    }

    fn manifest(&self, kind: &str, name: &str, size: i64) -> Value {
        let metadata = json!({"name": name, "namespace": self.namespace, "labels": {"name": name}});
        json!({"apiVersion": API_VERSION, "kind": kind, "metadata": metadata, "spec": {"size": size}})
    }

    /// Creates a Widget, and gives it a status as its controller would.
    async fn widget(&self, name: &str, status: Value) -> Result<()> {
        self.put("Widget", name, 1).await?;
        self.set_status(name, status).await
    }

    async fn set_status(&self, name: &str, status: Value) -> Result<()> {
        let patch = kube::api::Patch::Merge(json!({"status": status}));
        self.api("Widget")?.patch_status(name, &kube::api::PatchParams::default(), &patch).await?;
        Ok(())
    }

    async fn get(&self, kind: &str, name: &str) -> Result<Value> {
        Ok(serde_json::to_value(self.api(kind)?.get(name).await?)?)
    }
}

fn healthy(name: &str) -> Value {
    json!({"type": name, "status": "True", "reason": "Fine", "message": "all is well", "lastTransitionTime": LONG_AGO})
}

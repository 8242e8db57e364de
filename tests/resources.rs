//! The source `Resources`: objects of any kind, in `spec.resources` and in bundles.

mod bundles;
mod cluster_operators;
mod custom;
mod jobs;
mod kinds;

use anyhow::Result;
use costatus_devcluster::{PATIENCE, Status, wait_for};
use serde_json::{Value, json};

use crate::support::TestEnv;

/// Part of a config: the test's Queue `a`.
const QUEUE: &str = "resources: [{apiVersion: NAME.example.com/v1, kind: Queue, namespace: NAME, name: a}]";

/// A CRD of the test's own, for the kind Queue. The first of `versions` is stored.
fn queue_crd(versions: &[(&str, bool)]) -> String {
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let version = |(at, (name, served)): (usize, &(&str, bool))| json!({"name": name, "served": served, "storage": at == 0, "schema": schema, "subresources": {"status": {}}});
    let crd = json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": "queues.NAME.example.com"},
        "spec": {
            "group": "NAME.example.com", "scope": "Namespaced", "names": {"kind": "Queue", "plural": "queues"},
            "versions": versions.iter().enumerate().map(version).collect::<Vec<_>>(),
        },
    });
    crd.to_string()
}

fn queue(name: &str, spec: &str) -> String {
    format!(
        "apiVersion: NAME.example.com/v1\nkind: Queue\n\
         metadata: {{name: {name}, namespace: NAME, labels: {{app: queue}}}}\nspec: {spec}\n"
    )
}

/// Installs the CRD, and creates the Queues with a Ready condition that is True.
async fn create_queues(env: &TestEnv, names: &[&str]) -> Result<()> {
    env.apply(&queue_crd(&[("v1", true)])).await?;
    for name in names {
        env.apply(&queue(name, "{}")).await?;
        set_condition(env, name, "Ready", "True", "Done").await?;
    }
    Ok(())
}

/// Writes a Queue's status, as its controller would. It waits for the Queue to exist.
async fn set_status(env: &TestEnv, name: &str, status: &Value) -> Result<()> {
    let patch = json!({"status": status});
    let line = format!("patch queues.NAME.example.com {name} --subresource=status --type=merge -p {patch}");
    wait_for("the Queue", PATIENCE, || env.kubectl(&line)).await.map(drop)
}

async fn set_condition(env: &TestEnv, name: &str, type_: &str, status: &str, reason: &str) -> Result<()> {
    let condition = json!({"type": type_, "status": status, "reason": reason, "message": "its-own-words"});
    set_status(env, name, &json!({"conditions": [condition]})).await
}

/// Waits until Degraded has that reason, and its message has `words`.
async fn fails(env: &TestEnv, reason: &str, words: &str) -> Result<Status> {
    let words = env.fill(words);
    env.until(&format!("{reason}: {words}"), |status| {
        status.is("Degraded")
            && status.reason("Degraded") == reason
            && status.message("Degraded").contains(&words)
    })
    .await
}

/// Waits until Progressing's message has `words`.
async fn mentions(env: &TestEnv, words: &str) -> Result<Status> {
    let words = env.fill(words);
    env.until(&words, |status| status.message("Progressing").contains(&words)).await
}

async fn reaches(env: &TestEnv, version: &str) -> Result<Status> {
    env.until(&format!("version {version}"), |status| {
        status.is_healthy() && status.version() == Some(version)
    })
    .await
}

async fn was_never_degraded(env: &TestEnv) -> Result<()> {
    env.always(0, "not Degraded", |status| !status.is("Degraded")).await
}

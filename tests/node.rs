//! Tests on a real kubelet. They need root, so they are ignored unless `make test-node` runs them. The simulated
//! half of `conformance` runs with the other tests.

mod causes;
mod conformance;
mod install;
mod recording;
mod sandbox;
mod upgrade;

use anyhow::Result;
use costatus_devcluster::RealNode;
use tokio::sync::OnceCell;

/// The node of this test run. Each test keeps to a namespace of its own, and leaves the kubelet running.
async fn shared_node() -> Result<&'static RealNode> {
    static NODE: OnceCell<RealNode> = OnceCell::const_new();
    NODE.get_or_try_init(RealNode::start).await
}

/// A node that no other test uses, for one that stops its kubelet.
async fn private_node() -> Result<&'static RealNode> {
    Ok(Box::leak(Box::new(RealNode::start().await?)))
}

/// A shell script that runs until it is told to stop.
const SERVE: &str = "trap 'exit 0' TERM; sleep 3600 & wait";

/// Part of a container: busybox runs this script. It is the inside of a YAML flow mapping.
fn shell(script: &str) -> String {
    format!("image: '{}', command: [sh, -c, {script:?}]", RealNode::BUSYBOX)
}

/// A workload with one pod in the namespace `NAME`. `pod` is the inside of a YAML flow mapping.
fn workload(kind: &str, name: &str, pod: &str) -> String {
    if kind == "Job" {
        return format!(
            "{{apiVersion: batch/v1, kind: Job, metadata: {{name: {name}, namespace: NAME}},
              spec: {{backoffLimit: 1, template: {{spec: {{{pod}}}}}}}}}"
        );
    }
    format!(
        "apiVersion: apps/v1
kind: {kind}
metadata: {{name: {name}, namespace: NAME}}
spec:
  selector: {{matchLabels: {{app: {name}}}}}
  template:
    metadata: {{labels: {{app: {name}}}}}
    spec: {{{pod}}}
"
    )
}

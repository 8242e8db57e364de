//! Workloads whose status the caller writes, for a cluster with no controllers.

use anyhow::Result;
use futures::{StreamExt, TryStreamExt, stream};
use http::Request;
use http::header::{ACCEPT, ACCEPT_ENCODING, CONTENT_TYPE};
use kube::Client;
use serde_json::{Value, json};

use crate::Cluster;

/// How many requests the benchmark has in flight while it creates objects.
pub(super) const AT_ONCE: usize = 4;

/// A namespace of healthy workloads: DaemonSets at the even indexes, Deployments at the odd ones.
pub struct Fleet {
    client: Client,
    /// Their namespace.
    pub namespace: String,
    /// How many there are.
    pub size: usize,
}

/// Sends JSON, and returns the reply unparsed so that the caller's own work stays out of its timings.
pub(super) async fn send(client: &Client, method: &str, path: &str, body: &Value) -> Result<String> {
    let content = if method == "PATCH" { "application/merge-patch+json" } else { "application/json" };
    let request = Request::builder()
        .method(method)
        .uri(path)
        .header(CONTENT_TYPE, content)
        .header(ACCEPT, "application/json");
    let body = if body.is_null() { Vec::new() } else { serde_json::to_vec(body)? };
    Ok(client.request_text(request.header(ACCEPT_ENCODING, "identity").body(body)?).await?)
}

/// Runs `work` for each index, a few at a time.
pub(super) async fn each<F: Future<Output = Result<()>>>(
    count: usize,
    work: impl FnMut(usize) -> F,
) -> Result<()> {
    stream::iter(0..count).map(work).buffer_unordered(AT_ONCE).try_collect().await
}

impl Fleet {
    /// Creates them, each with three pods and a pod template of about 4 KB.
    pub async fn create(cluster: &Cluster, namespace: &str, size: usize) -> Result<Self> {
        cluster.create_namespace(namespace).await?;
        Self::fill(cluster.client()?, namespace, size).await
    }

    /// Like [`Fleet::create`], in a namespace that exists, and with a client that many fleets can share.
    pub(super) async fn fill(client: Client, namespace: &str, size: usize) -> Result<Self> {
        let fleet = Self { client, namespace: namespace.to_owned(), size };
        let env: Vec<_> =
            (0..40).map(|n| json!({"name": format!("SETTING_{n:02}"), "value": "v".repeat(60)})).collect();
        let create = async |index: usize| {
            let labels = json!({"app": format!("w{index}")});
            let pod =
                json!({"containers": [{"name": "main", "image": "example.invalid/bench:1", "env": env}]});
            let mut spec = json!({"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}});
            if index % 2 == 1 {
                spec["replicas"] = 3.into();
            }
            let workload = json!({"metadata": {"name": format!("w{index}"), "labels": labels}, "spec": spec});
            send(&fleet.client, "POST", &fleet.collection(index), &workload).await?;
            fleet.set_rolling(index, false).await
        };
        each(size, create).await?;
        Ok(fleet)
    }

    /// The `workloads` of a config that watches them all.
    pub fn selectors(&self) -> String {
        let of = |kind| format!("{{kind: {kind}, namespace: {}, selector: {{}}}}", self.namespace);
        format!("[{}, {}]", of("DaemonSet"), of("Deployment"))
    }

    /// Patches one workload's status, to have an old pod or none.
    pub async fn set_rolling(&self, index: usize, rolling: bool) -> Result<()> {
        let updated = if rolling { 2 } else { 3 };
        let status = if index.is_multiple_of(2) {
            json!({"observedGeneration": 1, "desiredNumberScheduled": 3, "currentNumberScheduled": 3, "numberMisscheduled": 0,
                "numberReady": 3, "numberAvailable": 3, "updatedNumberScheduled": updated})
        } else {
            json!({"observedGeneration": 1, "replicas": 3, "readyReplicas": 3, "availableReplicas": 3, "updatedReplicas": updated})
        };
        send(
            &self.client,
            "PATCH",
            &format!("{}/w{index}/status", self.collection(index)),
            &json!({"status": status}),
        )
        .await
        .map(drop)
    }

    /// Sets the others rolling and back again in waves, `updates` times in all, one each `gap`. It leaves the
    /// first workload alone.
    pub async fn storm(&self, updates: usize, gap: std::time::Duration) -> Result<()> {
        let wave = (1..=(self.size - 1).min(updates / 2))
            .rfind(|wave| updates.is_multiple_of(2 * wave))
            .unwrap_or(1);
        let start = tokio::time::Instant::now();
        for first in (0..updates).step_by(wave) {
            let update = async |offset: usize| {
                tokio::time::sleep_until(start + gap * u32::try_from(first + offset)?).await;
                self.set_rolling(1 + offset, (first / wave).is_multiple_of(2)).await
            };
            each(wave, update).await?;
        }
        Ok(())
    }

    /// Lists both kinds at once, each in one request, and throws the replies away.
    pub(super) async fn bare_list(&self) -> Result<()> {
        each(2, async |kind| send(&self.client, "GET", &self.collection(kind), &Value::Null).await.map(drop))
            .await
    }

    fn collection(&self, index: usize) -> String {
        format!(
            "/apis/apps/v1/namespaces/{}/{}",
            self.namespace,
            if index.is_multiple_of(2) { "daemonsets" } else { "deployments" }
        )
    }
}

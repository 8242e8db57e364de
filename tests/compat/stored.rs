//! What a release stored opens whole: custom resources, exports, ledgers and applied records.
//!
//! Each test has today's code read the release's data and write it again, and then looks for every value.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use costatus_api::{ClusterOperator, Network, OWNER_ANNOTATION, OperatorConfig, ReadinessGate, StatusMirror};
use costatus_devcluster::{Cluster, Effect, Fault, Operator, Options, PATIENCE, wait_for};
use costatus_manager::{Finding, StatusManager};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::{DeleteParams, DynamicObject, ObjectMeta, Patch, PatchParams, PostParams};
use kube::core::{ApiResource, GroupVersionKind, ObjectList};
use kube::{Api, ResourceExt};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;

use super::{kept, read, recordings};
use crate::support::costatus;

pub const OBJECTS: &str = "objects.yaml";
pub const RECORDS: &str = "records.yaml";
pub const EXPORTS: &str = "exports";

#[test]
#[ignore = "run by make check-compat"]
fn custom_resources_decode_whole() -> Result<()> {
    fn encoded_again<K: DeserializeOwned + Serialize>(object: &Value) -> Result<Value> {
        Ok(serde_json::to_value(K::deserialize(object)?)?)
    }
    for recording in recordings()? {
        let mut lost = Vec::new();
        for object in items::<DynamicObject>(&recording, OBJECTS)? {
            let old = serde_json::to_value(&object)?;
            let new = match kind(&object)?.kind.as_str() {
                "ClusterOperator" => encoded_again::<ClusterOperator>(&old),
                "Network" => encoded_again::<Network>(&old),
                "OperatorConfig" => encoded_again::<OperatorConfig>(&old),
                "ReadinessGate" => encoded_again::<ReadinessGate>(&old),
                "StatusMirror" => encoded_again::<StatusMirror>(&old),
                other => bail!("no type for {other}"),
            };
            lost.extend(lost_values(&title(&object)?, &old, &new?));
        }
        kept(&recording, &lost)?;
    }
    Ok(())
}

#[tokio::test]
#[ignore = "run by make check-compat"]
async fn exports_restore_every_status() -> Result<()> {
    for recording in recordings()? {
        let cluster = cluster_with_the_specs(&recording).await?;
        let exports = recording.join(EXPORTS);
        cluster.run(Path::new(costatus()), &["restore", "-f", &exports.to_string_lossy()], "").await?.ok()?;
        let mut lost = Vec::new();
        for mut old in items::<DynamicObject>(&recording, OBJECTS)? {
            let new = api(&cluster, &old)?.get(&old.name_any()).await?;
            // A status that had observed its spec is restored as about the new object's generation.
            translate_generation(&mut old.data, old.metadata.generation, new.metadata.generation);
            lost.extend(lost_values(&title(&old)?, &old.data, &new.data));
        }
        kept(&recording, &lost)?;
    }
    Ok(())
}

/// A source that has not reported keeps its part of the ledger, so a manager whose old sources are all silent
/// writes back all that it has read.
#[tokio::test]
#[ignore = "run by make check-compat"]
async fn ledgers_open_whole() -> Result<()> {
    for recording in recordings()? {
        let cluster = cluster_with_the_specs(&recording).await?;
        let mut objects = items::<DynamicObject>(&recording, OBJECTS)?;
        objects.retain(|object| object.data["status"]["extension"]["costatus"].is_object());
        ensure!(!objects.is_empty(), "no ledger is recorded");
        let mut lost = Vec::new();
        for object in objects {
            let (name, status) = (object.name_any(), json!({"status": object.data["status"]}));
            api(&cluster, &object)?
                .patch_status(&name, &PatchParams::default(), &Patch::Merge(status))
                .await?;
            let mut old = object.data["status"]["extension"]["costatus"].clone();

            // A manager writes these fields anew. The two that are read again show in `costatus status`.
            let fields = old.as_object_mut().context("no ledger")?;
            let [_, _, target, removed] =
                ["format", "writtenAt", "target", "removed"].map(|field| fields.remove(field));
            let shown = cluster.run(Path::new(costatus()), &["status", &name, "-o", "json"], "").await?;
            let shown: Value = serde_json::from_str(&shown.stdout)?;
            let was = json!({"target": target, "removed": removed.is_some()});
            let is = json!({"target": shown["targetVersion"], "removed": shown["state"] == "Removed"});
            lost.extend(lost_values(&name, &was, &is));

            let new = rewritten_ledger(&cluster, &object).await?;
            lost.extend(lost_values(&name, &old, &new));
        }
        kept(&recording, &lost)?;
    }
    Ok(())
}

async fn rewritten_ledger(cluster: &Cluster, object: &DynamicObject) -> Result<Value> {
    let (api, name, status) = (api(cluster, object)?, object.name_any(), &object.data["status"]);
    let unowned = json!({"metadata": {"annotations": {OWNER_ANNOTATION: null}}});
    api.patch(&name, &PatchParams::default(), &Patch::Merge(unowned)).await?;

    let mut manager = StatusManager::new(cluster.client()?, &name, "next")?;
    let sources = status["extension"]["costatus"]["sources"].as_object().context("no sources")?;
    let _silent = sources.keys().map(|source| manager.source(source)).collect::<Result<Vec<_>, _>>()?;
    let new_source = manager.source("New")?;
    new_source.report([Finding::not_upgradeable("New", "this causes a write")]);
    let _running = AbortOnDropHandle::new(tokio::spawn(manager.run()));
    wait_for(&format!("a write of {name}"), PATIENCE, || async {
        let ledger = api.get(&name).await?.data["status"]["extension"]["costatus"].take();
        ensure!(ledger["sources"]["New"]["findings"].is_array(), "{ledger}");
        Ok(ledger)
    })
    .await
}

/// The operator writes a deleted record again from what it has read. It has no bundles here and can't
/// prune, so it has no cause to change a record.
#[tokio::test]
#[ignore = "run by make check-compat"]
async fn applied_records_open_whole() -> Result<()> {
    for recording in recordings()? {
        let cluster = cluster_with_the_specs(&recording).await?;
        let records = Api::<ConfigMap>::namespaced(cluster.client()?, "costatus");
        let recorded = items::<ConfigMap>(&recording, RECORDS)?;
        ensure!(!recorded.is_empty(), "no record is recorded");
        cluster.create_namespace("costatus").await?;
        for record in &recorded {
            let record = ConfigMap { metadata: as_new(&record.metadata), ..record.clone() };
            records.create(&PostParams::default(), &record).await?;
        }
        let (proxy, no_bundles) = (cluster.proxy()?, tempfile::tempdir()?);
        // The config `removing` would finish its prune.
        for operand in ["/namespaces/removing", "/app-removing"] {
            proxy.inject(Fault::new(Effect::Silence).path(operand));
        }
        let launch = Operator::command([costatus()]).loud().args([Path::new("--bundles"), no_bundles.path()]);
        let _operator = launch.kubeconfig(proxy.kubeconfig_for("operator")?).start(&cluster).await?;

        let mut lost = Vec::new();
        for old in &recorded {
            let name = old.name_any();
            let status = cluster.history(name.trim_start_matches("applied-")).await?;
            let has_read_it = |status: &costatus_devcluster::Status| !status.conditions.is_empty();
            status.wait_until(&format!("a status from {name}"), PATIENCE, has_read_it).await?;
            records.delete(&name, &DeleteParams::default()).await?;
            let new = wait_for(&name, PATIENCE, || async { Ok(records.get(&name).await?) });
            lost.extend(lost_values(&name, &content(old)?, &content(&new.await?)?));
        }
        kept(&recording, &lost)?;
    }
    Ok(())
}

/// A record's JSON documents by their keys.
fn content(record: &ConfigMap) -> Result<Value> {
    record.data.iter().flatten().map(|(key, json)| Ok((key, serde_json::from_str::<Value>(json)?))).collect()
}

/// An API server with today's CRDs, which have taken the release's objects with no field unknown.
async fn cluster_with_the_specs(recording: &Path) -> Result<Cluster> {
    let cluster = Cluster::start(Options::api_only()).await?;
    cluster.install_crds(costatus()).await?;
    for object in items::<DynamicObject>(recording, OBJECTS)? {
        if let Some(namespace) = object.namespace() {
            cluster.create_namespace(&namespace).await?;
        }
        let spec = json!({"spec": object.data["spec"]});
        let new = DynamicObject { metadata: as_new(&object.metadata), data: spec, types: object.types };
        cluster.apply(&serde_json::to_string(&new)?).await?;
    }
    Ok(cluster)
}

/// Without what the API server sets.
fn as_new(metadata: &ObjectMeta) -> ObjectMeta {
    let ObjectMeta { name, namespace, labels, annotations, .. } = metadata.clone();
    ObjectMeta { name, namespace, labels, annotations, ..ObjectMeta::default() }
}

fn items<K: Clone + DeserializeOwned>(recording: &Path, file: &str) -> Result<Vec<K>> {
    let list: Value = serde_saphyr::from_str(&read(&recording.join(file))?)?;
    Ok(serde_json::from_value::<ObjectList<K>>(list)?.items)
}

fn kind(object: &DynamicObject) -> Result<GroupVersionKind> {
    Ok(object.types.as_ref().context("an object has no kind")?.try_into()?)
}

fn title(object: &DynamicObject) -> Result<String> {
    Ok(format!("{} {}", kind(object)?.kind, object.name_any()))
}

fn api(cluster: &Cluster, object: &DynamicObject) -> Result<Api<DynamicObject>> {
    let (client, resource) = (cluster.client()?, ApiResource::from_gvk(&kind(object)?));
    Ok(match object.namespace() {
        Some(namespace) => Api::namespaced_with(client, &namespace, &resource),
        None => Api::all_with(client, &resource),
    })
}

fn translate_generation(value: &mut Value, from: Option<i64>, to: Option<i64>) {
    if let Some(observed) = value.get_mut("observedGeneration").filter(|observed| observed.as_i64() == from) {
        *observed = json!(to);
    }
    match value {
        Value::Object(fields) => fields.values_mut().for_each(|field| translate_generation(field, from, to)),
        Value::Array(items) => items.iter_mut().for_each(|item| translate_generation(item, from, to)),
        _ => {}
    }
}

/// Each value of `old` that `new` lacks or has changed. An object in `new` may have more fields.
fn lost_values(path: &str, old: &Value, new: &Value) -> Vec<String> {
    match (old, new) {
        (Value::Object(fields), Value::Object(_)) => fields
            .iter()
            .flat_map(|(name, old)| lost_values(&format!("{path}.{name}"), old, &new[name]))
            .collect(),
        (Value::Array(olds), Value::Array(news)) if olds.len() == news.len() => {
            let pairs = olds.iter().zip(news).enumerate();
            pairs.flat_map(|(index, (old, new))| lost_values(&format!("{path}[{index}]"), old, new)).collect()
        }
        _ if old == new => Vec::new(),
        _ => vec![format!("{path} was {old}, and is {new}")],
    }
}

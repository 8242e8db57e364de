//! What is in the cluster, as any client can read it.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use costatus_devcluster::{ClusterOperator, Status};
use futures::future::try_join_all;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::{DynamicObject, ListParams};
use kube::core::{ApiResource, GroupVersionKind};
use kube::{Api, Client, ResourceExt};
use serde::Deserialize;

use super::objects::{Annotation, KEEP, Kind, Object, REPLACE, Variant};
use super::world::CONFIGS;

#[derive(Debug)]
pub struct Live {
    pub uid: String,
    pub terminating: bool,
    /// The configs that its annotations name. Only a Namespace may have several.
    pub owners: BTreeSet<&'static str>,
    pub shape: u8,
    /// The keep mark that kubectl gave it. A takeover leaves that, whatever the bundle says.
    inherited: Option<Annotation>,
    labels: BTreeMap<String, String>,
    annotations: BTreeMap<String, String>,
}

pub type Snapshot = BTreeMap<Object, Live>;
/// The keep marks that kubectl has set, by the object's UID.
pub type InheritedMarks = BTreeMap<String, Annotation>;

impl Live {
    fn of(test: &str, kind: Kind, object: &DynamicObject, marks: &InheritedMarks) -> Self {
        let ours = object.annotations().iter().filter(|(key, _)| key.starts_with("costatus.dev/"));
        let named: Vec<_> = ours.filter_map(|(_, value)| value.split(' ').next()).collect();
        let immutable = kind.immutable_field().and_then(|field| object.data.pointer(field)?.as_str());
        let mut annotations = object.annotations().clone();
        annotations.remove("kubectl.kubernetes.io/last-applied-configuration");
        Self {
            uid: object.uid().unwrap_or_default(),
            terminating: object.metadata.deletion_timestamp.is_some(),
            owners: CONFIGS
                .into_iter()
                .filter(|it| named.contains(&&*format!("config/{test}-{it}")))
                .collect(),
            shape: immutable.is_some_and(|text| text.ends_with('1')).into(),
            inherited: object.uid().and_then(|uid| marks.get(&uid).copied()),
            labels: object.labels().clone(),
            annotations,
        }
    }

    fn has(&self, (key, value): Annotation) -> bool {
        self.annotations.get(key).is_some_and(|found| found == value)
    }

    pub fn is_kept(&self) -> bool {
        KEEP.into_iter().any(|mark| self.has(mark))
    }

    pub fn is_protected(&self, object: Object) -> bool {
        object.kind.is_never_deleted() || self.is_kept()
    }

    pub fn digest(&self) -> Option<&String> {
        self.annotations.get("costatus.dev/digest")
    }

    pub fn asks_for_replacement(&self) -> bool {
        self.has(REPLACE)
    }

    /// Whether it has a label or an annotation that costatus adds, as opposed to those of a manifest.
    pub fn is_marked(&self) -> bool {
        let mut keys = self.labels.keys().chain(self.annotations.keys());
        keys.any(|key| key.starts_with("costatus.dev/") && key != KEEP[1].0 && key != REPLACE.0)
    }

    /// Whether it is the config's, and just as the config's manifest has it.
    pub fn is_applied(&self, object: Object, config: &str, variant: Variant) -> bool {
        self.owners.contains(config)
            && self.labels.contains_key("costatus.dev/managed")
            && self.fits(object, config, variant)
    }

    /// Whether it is just as the config's manifest has it, whoever owns it.
    pub fn fits(&self, object: Object, config: &str, variant: Variant) -> bool {
        self.labels.get(&object.value_label(config)) == Some(&variant.value.to_string())
            && self.shape == variant.shape
            && KEEP.into_iter().all(|mark| {
                if self.has(mark) {
                    [variant.keep, self.inherited].contains(&Some(mark))
                } else {
                    variant.keep != Some(mark)
                }
            })
            && self.asks_for_replacement() == variant.replace
    }
}

pub async fn snapshot(client: &Client, test: &str, marks: &InheritedMarks) -> Result<Snapshot> {
    let list = async |kind: Kind| -> Result<Vec<(Object, Live)>> {
        let api = Api::<DynamicObject>::all_with(client.clone(), &kind.resource());
        let listed = api.list(&ListParams::default().labels(&format!("history={test}"))).await?;
        let entry = |live: &DynamicObject| {
            let object = Object::find(test, kind, &live.name_any()).context("an object of no bundle")?;
            Ok((object, Live::of(test, kind, live, marks)))
        };
        listed.iter().map(entry).collect()
    };
    Ok(try_join_all(Kind::ALL.map(list)).await?.into_iter().flatten().collect())
}

/// What the operator has recorded about one config.
pub struct Record {
    /// The version of the config in force.
    pub version: Option<String>,
    pub inventory: BTreeSet<Object>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct StoredRecord {
    accepted: Accepted,
    inventory: Vec<Named>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Accepted {
    version: Option<String>,
}

/// An object, as a record or `diff` names it.
#[derive(Debug, Deserialize)]
pub struct Named {
    kind: String,
    name: String,
}

impl Named {
    pub fn object(&self, test: &str) -> Result<Object> {
        let kind = Kind::ALL.into_iter().find(|kind| format!("{kind:?}") == self.kind);
        kind.and_then(|kind| Object::find(test, kind, &self.name))
            .with_context(|| format!("{self:?} is in no bundle"))
    }
}

pub async fn record(client: &Client, test: &str, config: &str) -> Result<Record> {
    let api = Api::<ConfigMap>::namespaced(client.clone(), &format!("{test}-operator"));
    let config_map = api.get_opt(&format!("applied-{test}-{config}")).await?;
    let json = config_map.and_then(|config_map| config_map.data?.into_values().next());
    let stored: StoredRecord = json.map(|json| serde_json::from_str(&json)).transpose()?.unwrap_or_default();
    let inventory = stored.inventory.iter().map(|item| item.object(test)).collect::<Result<_>>()?;
    Ok(Record { version: stored.accepted.version, inventory })
}

pub async fn status(client: &Client, test: &str, config: &str) -> Result<Status> {
    let kind = ApiResource::from_gvk(&GroupVersionKind::gvk("config.openshift.io", "v1", "ClusterOperator"));
    let published =
        Api::<DynamicObject>::all_with(client.clone(), &kind).get(&format!("{test}-{config}")).await?;
    Ok(serde_json::from_value::<ClusterOperator>(published.data)?.status)
}

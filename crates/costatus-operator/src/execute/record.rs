//! Reads, writes and watches the ConfigMap that holds a config's applied record.

use costatus_apply::ObjectApi;
use costatus_core::config::{RECORD_LABEL, Record, UnreadableRecord};
use costatus_core::plan::LiveMetadata;
use costatus_core::resource_version::is_newer;
use costatus_kube::{
    ApiError, Failure, Health, Lane, Query, Share, Subscription, Wake, Watches, call, restores_of,
};
use k8s_openapi::api::core::v1::{ConfigMap, Namespace};
use kube::api::{ObjectMeta, PostParams, PropagationPolicy};
use kube::core::ApiResource;
use kube::{Api, Client};

use super::error::Error;
use crate::shared::Component;

/// One config's record. It is read once, and again only if someone else may have written it.
pub(crate) struct RecordStore {
    watches: Watches,
    share: Share,
    namespace: String,
    /// The ConfigMap's name.
    name: String,
    subscription: Subscription<LiveMetadata>,
    /// The record as it was last read or written. It outlives the loss of the ConfigMap.
    record: Option<Record>,
    stored: Stored,
    /// The ConfigMap may differ from what `stored` says, so the next load reads it.
    must_read: bool,
}

/// What the ConfigMap was last known to hold.
enum Stored {
    /// There is no ConfigMap.
    Nothing,
    /// The record that is in memory.
    Record { resource_version: String },
    /// Something that is no record.
    Garbage { resource_version: String },
}

impl RecordStore {
    pub fn new(Component { context, name, share, .. }: &Component, wake: &Wake) -> Self {
        let (watches, namespace) = (&context.watches, context.settings.namespace.as_str());
        let name = Record::config_map_name(name);
        Self {
            watches: watches.clone(),
            share: share.clone(),
            namespace: namespace.to_owned(),
            subscription: Subscription::to_object(
                watches,
                query(namespace),
                &format!("{namespace}/{name}"),
                wake,
            ),
            name,
            record: None,
            stored: Stored::Nothing,
            must_read: true,
        }
    }

    /// Whether someone else has changed or deleted the ConfigMap since the last call.
    pub fn poll_changed(&mut self) -> bool {
        let changes = self.subscription.poll();
        if changes.health != Health::Live || (!changes.relisted && changes.keys.is_empty()) {
            return false;
        }
        let live = self.subscription.get(&format!("{}/{}", self.namespace, self.name)).and_then(Result::ok);
        let changed = match (&self.stored, live) {
            (Stored::Record { resource_version }, Some(live)) => {
                is_newer(&live.resource_version, resource_version)
            }
            (Stored::Record { .. }, None) => true,
            (Stored::Nothing | Stored::Garbage { .. }, live) => live.is_some(),
        };
        self.must_read |= changed;
        changed
    }

    /// The record; an empty one if there is none. One that is lost or damaged while we run is taken from memory.
    pub async fn load(&mut self) -> Result<Record, Error> {
        if self.must_read {
            let config_map = self.share.run(Lane::Read, || self.read()).await?;
            self.stored = match config_map {
                Some(config_map) => self.take_in(config_map)?,
                None => Stored::Nothing,
            };
            self.must_read = false;
        }
        Ok(self.record.clone().unwrap_or_default())
    }

    /// A record that is older than ours shows a restore. The config in the cache may then be from after the backup, so
    /// nothing may be planned with it.
    async fn read(&self) -> Result<Option<ConfigMap>, ApiError> {
        let restores = restores_of(&self.watches);
        let count = restores.count();
        let read = call("get", &resource(), Some(&self.namespace), self.api().get_opt(&self.name)).await?;
        if let (Stored::Record { resource_version: ours }, Some(read)) = (&self.stored, &read)
            && is_newer(ours, read.metadata.resource_version.as_deref().unwrap_or_default())
        {
            restores.report(count, format_args!("ConfigMap {}/{}", self.namespace, self.name));
            // The component ends at a restore, and this task with it.
            return std::future::pending().await;
        }
        Ok(read)
    }

    fn take_in(&mut self, config_map: ConfigMap) -> Result<Stored, UnreadableRecord> {
        let record = Record::from_config_map(&config_map);
        let resource_version = config_map.metadata.resource_version.unwrap_or_default();
        match record {
            Ok(record) => {
                self.record = Some(record);
                Ok(Stored::Record { resource_version })
            }
            Err(_) if self.record.is_some() => Ok(Stored::Garbage { resource_version }),
            Err(unreadable) => Err(unreadable),
        }
    }

    /// Stores `record`, unless it is stored already or no config has been accepted.
    pub async fn save(&mut self, record: &Record) -> Result<(), ApiError> {
        let is_stored = matches!(self.stored, Stored::Record { .. }) && self.record.as_ref() == Some(record);
        if is_stored || record.accepted.is_none() {
            return Ok(());
        }
        // A write that fails may have landed.
        self.must_read = true;
        let written = match &self.stored {
            Stored::Nothing => self.share.run(Lane::Read, || self.create(record)).await?,
            Stored::Record { resource_version } | Stored::Garbage { resource_version } => {
                self.share.run(Lane::Read, || self.replace(record, resource_version)).await?
            }
        };
        self.stored =
            Stored::Record { resource_version: written.metadata.resource_version.unwrap_or_default() };
        self.record = Some(record.clone());
        self.must_read = false;
        Ok(())
    }

    async fn create(&self, record: &Record) -> Result<ConfigMap, ApiError> {
        let (api, params, config_map) =
            (self.api(), PostParams::default(), record.to_config_map(&self.name, None));
        let created =
            call("create", &resource(), Some(&self.namespace), api.create(&params, &config_map)).await;
        if created.as_ref().is_err_and(|error| error.failure == Failure::NotFound) {
            // For the retry.
            ensure_namespace(self.watches.client(), &self.namespace).await?;
        }
        created
    }

    async fn replace(&self, record: &Record, resource_version: &str) -> Result<ConfigMap, ApiError> {
        let (api, params) = (self.api(), PostParams::default());
        let config_map = record.to_config_map(&self.name, Some(resource_version));
        call("update", &resource(), Some(&self.namespace), api.replace(&self.name, &params, &config_map))
            .await
    }

    pub async fn delete(&mut self) -> Result<(), ApiError> {
        let resource = resource();
        let api = ObjectApi::new(self.watches.client(), &resource, Some(&self.namespace), &self.name);
        let delete = || async {
            let Some(live) = api.read().await? else { return Ok(()) };
            api.delete(&live.into(), PropagationPolicy::Background).await
        };
        self.share.run(Lane::Read, delete).await?;
        self.record = None;
        self.must_read = true;
        Ok(())
    }

    fn api(&self) -> Api<ConfigMap> {
        Api::namespaced(self.watches.client().clone(), &self.namespace)
    }
}

/// Watches the records, and gives a function that lists their configs' names once the watch is live.
pub(crate) fn recorded_names(
    watches: &Watches,
    namespace: &str,
    wake: &Wake,
) -> impl Fn() -> Option<Vec<String>> + use<> {
    let records = Subscription::<LiveMetadata>::new(watches, query(namespace), wake);
    move || {
        let config_name = |key: &str| Some(Record::config_name(key.split_once('/')?.1)?.to_owned());
        let is_live = records.health() == Health::Live;
        is_live.then(|| records.objects().iter().filter_map(|(key, _)| config_name(key)).collect())
    }
}

/// Creates the operator's namespace if it is missing. Without the permission, it is taken to exist.
pub(crate) async fn ensure_namespace(client: &Client, name: &str) -> Result<(), ApiError> {
    let (api, resource) = (Api::<Namespace>::all(client.clone()), ApiResource::erase::<Namespace>(&()));
    if !matches!(call("get", &resource, None, api.get_metadata_opt(name)).await, Ok(None)) {
        return Ok(());
    }
    let namespace = Namespace {
        metadata: ObjectMeta { name: Some(name.to_owned()), ..ObjectMeta::default() },
        ..Namespace::default()
    };
    match call("create", &resource, None, api.create(&PostParams::default(), &namespace)).await {
        Err(error) if error.failure != Failure::Conflict => Err(error),
        _ => Ok(()),
    }
}

fn resource() -> ApiResource {
    ApiResource::erase::<ConfigMap>(&())
}

fn query(namespace: &str) -> Query {
    Query { labels: Some(RECORD_LABEL.into()), ..Query::within(resource(), namespace) }
}

//! Where the applied record is kept: the ConfigMap `applied-<name>` in the operator's namespace.

use costatus_core::config::Record;
use costatus_kube::{ApiError, Failure, Health, Query, Subscription, Wake, Watches, call};
use k8s_openapi::api::core::v1::{ConfigMap, Namespace};
use kube::api::{ObjectMeta, PostParams};
use kube::core::ApiResource;
use kube::{Api, Client};

use super::Mark;
use crate::context::Context;

const PREFIX: &str = "applied-";
const KEY: &str = "record.json";
const LABEL: &str = "costatus.dev/applied-record";

fn resource() -> ApiResource {
    ApiResource::erase::<ConfigMap>(&())
}

fn query(namespace: &str) -> Query {
    Query { labels: Some(LABEL.into()), ..Query::within(resource(), namespace) }
}

/// The applied record of the config `name`, if it has one.
pub async fn read_record(client: &Client, namespace: &str, name: &str) -> Result<Option<Record>, ApiError> {
    fetch(client, namespace, &format!("{PREFIX}{name}")).await?.map(|(_, record)| record).transpose()
}

/// The resourceVersion, and what is in it.
async fn fetch(
    client: &Client,
    namespace: &str,
    name: &str,
) -> Result<Option<(String, Result<Record, ApiError>)>, ApiError> {
    let api = Api::<ConfigMap>::namespaced(client.clone(), namespace);
    let Some(stored) = call("get", &resource(), Some(namespace), api.get_opt(name)).await? else {
        return Ok(None);
    };
    let json = stored.data.as_ref().and_then(|data| data.get(KEY)).map_or("", String::as_str);
    let record = Record::from_json(json).map_err(|error| ApiError {
        failure: Failure::Refused,
        message: format!("the applied record {namespace}/{name} is unreadable ({error}); restore it, or delete it to start from the present config"),
    });
    Ok(Some((stored.metadata.resource_version.unwrap_or_default(), record)))
}

/// Follows the records, and gives a function that lists their configs' names once it can.
pub(crate) fn recorded_names(
    watches: &Watches,
    namespace: &str,
    wake: &Wake,
) -> impl Fn() -> Option<Vec<String>> + use<> {
    let records = Subscription::<Mark>::new(watches, query(namespace), wake);
    move || {
        let name = |(key, _): (std::sync::Arc<str>, _)| {
            Some(key.split_once('/')?.1.strip_prefix(PREFIX)?.to_owned())
        };
        (records.health() == Health::Live).then(|| records.objects().into_iter().filter_map(name).collect())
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

/// One config's record. It is read once, and again only if someone else writes it.
pub(crate) struct RecordStore {
    client: Client,
    namespace: String,
    name: String,
    watch: Subscription<Mark>,
    record: Option<Record>,
    /// `None` if the ConfigMap is not known to hold `record`.
    resource_version: Option<String>,
    /// The resourceVersion of a ConfigMap that holds something else.
    overwrite: Option<String>,
    doubtful: bool,
}

impl RecordStore {
    pub fn new(context: &Context, config: &str, wake: &Wake) -> Self {
        let (namespace, name) = (context.settings.namespace.clone(), format!("{PREFIX}{config}"));
        let watch = Subscription::to_object(
            &context.watches,
            query(&namespace),
            &format!("{namespace}/{name}"),
            wake,
        );
        Self {
            client: context.client.clone(),
            namespace,
            name,
            watch,
            record: None,
            resource_version: None,
            overwrite: None,
            doubtful: true,
        }
    }

    /// Whether someone else has changed or deleted it.
    pub fn has_news(&mut self) -> bool {
        let changes = self.watch.poll();
        if changes.health != Health::Live || (!changes.relisted && changes.keys.is_empty()) {
            return false;
        }
        let order = |version: &String| version.parse::<u128>().ok();
        let seen = self.watch.get(&format!("{}/{}", self.namespace, self.name)).and_then(Result::ok);
        let news = match (seen, &self.resource_version) {
            (Some(seen), Some(ours)) => order(&seen.resource_version) > order(ours),
            (None, None) => false,
            _ => true,
        };
        self.doubtful |= news;
        news
    }

    /// The record; an empty one if there is none. One that is lost or damaged while we run is kept from memory.
    pub async fn load(&mut self) -> Result<Record, ApiError> {
        if self.doubtful {
            (self.resource_version, self.overwrite) =
                match fetch(&self.client, &self.namespace, &self.name).await? {
                    None => (None, None),
                    Some((version, Ok(record))) => {
                        self.record = Some(record);
                        (Some(version), None)
                    }
                    Some((version, Err(_))) if self.record.is_some() => (None, Some(version)),
                    Some((_, Err(unreadable))) => return Err(unreadable),
                };
            self.doubtful = false;
        }
        Ok(self.record.clone().unwrap_or_default())
    }

    /// Stores `record`, unless it is stored already or is empty.
    pub async fn save(&mut self, record: &Record) -> Result<(), ApiError> {
        if record.accepted.is_none()
            || (self.resource_version.is_some() && self.record.as_ref() == Some(record))
        {
            return Ok(());
        }
        let resource_version = self.resource_version.clone().or(self.overwrite.clone());
        let exists = resource_version.is_some();
        let labels = Some([(LABEL.to_owned(), "true".to_owned())].into());
        let map = ConfigMap {
            metadata: ObjectMeta {
                name: Some(self.name.clone()),
                resource_version,
                labels,
                ..ObjectMeta::default()
            },
            data: Some([(KEY.to_owned(), record.to_json())].into()),
            ..ConfigMap::default()
        };
        let (api, post) =
            (Api::<ConfigMap>::namespaced(self.client.clone(), &self.namespace), PostParams::default());
        self.doubtful = true;
        let stored = if exists {
            call("update", &resource(), Some(&self.namespace), api.replace(&self.name, &post, &map)).await
        } else {
            call("create", &resource(), Some(&self.namespace), api.create(&post, &map)).await
        };
        if !exists && stored.as_ref().is_err_and(|error| error.failure == Failure::NotFound) {
            ensure_namespace(&self.client, &self.namespace).await?;
        }
        self.resource_version = stored?.metadata.resource_version;
        (self.record, self.overwrite, self.doubtful) = (Some(record.clone()), None, false);
        Ok(())
    }

    pub async fn delete(&mut self) -> Result<(), ApiError> {
        let (resource, namespace) = (resource(), Some(self.namespace.as_str()));
        if let Some(mark) = Mark::read(&self.client, &resource, namespace, &self.name).await? {
            mark.delete(&self.client, &resource, namespace, &self.name).await?;
        }
        (self.record, self.doubtful) = (None, true);
        Ok(())
    }
}

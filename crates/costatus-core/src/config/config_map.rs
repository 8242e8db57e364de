//! Where the applied record is kept: the ConfigMap `applied-<name>` in the operator's namespace.

use k8s_openapi::api::core::v1::ConfigMap;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

use super::record::Record;
use crate::Unreadable;

/// The label on the ConfigMap of every record.
pub const RECORD_LABEL: &str = "costatus.dev/applied-record";
const NAME_PREFIX: &str = "applied-";
const KEY: &str = "record.json";

/// A ConfigMap that should hold a record, and does not.
#[derive(Debug, thiserror::Error)]
#[error(
    "the applied record {namespace}/{name} is unreadable ({cause}); restore it, or delete it to start from the \
     present config"
)]
pub struct UnreadableRecord {
    namespace: String,
    name: String,
    cause: Unreadable,
}

impl Record {
    /// The name of the ConfigMap that holds the record of the config called `config`.
    pub fn config_map_name(config: &str) -> String {
        format!("{NAME_PREFIX}{config}")
    }

    /// The name of the config whose record the ConfigMap called `config_map` holds.
    pub fn config_name(config_map: &str) -> Option<&str> {
        config_map.strip_prefix(NAME_PREFIX)
    }

    /// Reads the record in `stored`.
    pub fn from_config_map(stored: &ConfigMap) -> Result<Self, UnreadableRecord> {
        let json = stored.data.as_ref().and_then(|data| data.get(KEY)).map_or("", String::as_str);
        Self::from_json(json).map_err(|cause| UnreadableRecord {
            namespace: stored.metadata.namespace.clone().unwrap_or_default(),
            name: stored.metadata.name.clone().unwrap_or_default(),
            cause,
        })
    }

    /// The ConfigMap called `name` with this record, to be created or to replace the one with `resource_version`.
    pub fn to_config_map(&self, name: &str, resource_version: Option<&str>) -> ConfigMap {
        ConfigMap {
            metadata: ObjectMeta {
                name: Some(name.to_owned()),
                resource_version: resource_version.map(str::to_owned),
                labels: Some([(RECORD_LABEL.to_owned(), "true".to_owned())].into()),
                ..ObjectMeta::default()
            },
            data: Some([(KEY.to_owned(), self.to_json())].into()),
            ..ConfigMap::default()
        }
    }
}

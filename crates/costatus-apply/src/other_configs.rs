//! What one config must know of the others: which objects they have dropped, and which they want.
//!
//! It is read from the API server and the bundles' files, and not from their reconcilers. One of those may be slow,
//! or may not have run since a restart, and must neither hold up a prune nor lose an object to one.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use costatus_api::{Network, NetworkSpec, OperatorConfig, OperatorConfigSpec};
use costatus_bundle::{bundle, files, render};
use costatus_core::config::{ObjectId, RECORD_LABEL, Record, UnreadableRecord, validate_config};
use costatus_core::plan::Heirs;
use costatus_kube::{ApiError, Failure, call, lock};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::{DynamicObject, ListParams};
use kube::core::ApiResource;
use kube::{Api, Client, ResourceExt};
use serde::Deserialize;

/// A record may have 1 MiB.
const RECORDS_IN_A_PAGE: u32 = 25;

/// The record of the config called `config`, in the operator's `namespace`. It is empty if the config has none.
pub async fn read_record(
    client: &Client,
    namespace: &str,
    config: &str,
) -> Result<Result<Record, UnreadableRecord>, ApiError> {
    let (api, name) =
        (Api::<ConfigMap>::namespaced(client.clone(), namespace), Record::config_map_name(config));
    let stored =
        call("get", &ApiResource::erase::<ConfigMap>(&()), Some(namespace), api.get_opt(&name)).await?;
    Ok(stored.as_ref().map_or_else(|| Ok(Record::default()), Record::from_config_map))
}

/// The other configs as they are now. Make a new one for each reconcile.
pub struct OtherConfigs {
    client: Client,
    /// The operator's namespace, where the records are.
    namespace: String,
    /// The records that have been read, by their configs' names.
    records: tokio::sync::Mutex<HashMap<String, Record>>,
}

impl OtherConfigs {
    /// Nothing is read until it is needed.
    pub fn new(client: &Client, namespace: &str) -> Self {
        Self {
            client: client.clone(),
            namespace: namespace.to_owned(),
            records: tokio::sync::Mutex::default(),
        }
    }

    /// Whether the config called `owner` has dropped the object, so that another may take it.
    pub(crate) async fn has_dropped(&self, owner: &str, id: &ObjectId) -> Result<bool, ApiError> {
        let mut records = self.records.lock().await;
        // Anyone may have written the annotation that gave this name.
        if !records.contains_key(owner) && costatus_core::selector::is_dns_name(owner, 245) {
            let record = read_record(&self.client, &self.namespace, owner).await?;
            records.insert(owner.to_owned(), record.unwrap_or_default());
        }
        Ok(records.get(owner).is_some_and(|record| record.has_dropped(id)))
    }

    /// The configs that want some of the `stale` objects. `is_other` is given the name of each config and whether
    /// it has a record, and says whether it is another config of the same operator.
    pub async fn heirs(
        &self,
        stale: &[ObjectId],
        renderings: &Renderings,
        is_other: impl Fn(&str, bool) -> bool,
    ) -> Result<Heirs, ApiError> {
        let mut specs = self.specs().await?;
        specs.retain(|name, spec| Heirs::may_want(spec) && is_other(name, true));
        let mut heirs = Heirs::default();
        if specs.is_empty() {
            return Ok(heirs);
        }
        let mut clusters = HashMap::new();
        self.for_each_record(|name, record| {
            if let Some(spec) = specs.get(name) {
                heirs.add(stale, name, spec, Heirs::wanted_in(&record));
                clusters.insert(name.to_owned(), record.accepted.and_then(|accepted| accepted.cluster));
            }
        })
        .await?;

        let mut inputs = Vec::new();
        for (name, spec) in specs {
            let recorded = clusters.remove(&name);
            if spec.bundle.is_some() && is_other(&name, recorded.is_some()) && validate_config(&spec).is_ok()
            {
                let cluster = match (&spec.cluster_config, recorded.flatten()) {
                    (None, _) => None,
                    (Some(_), Some(recorded)) => Some(recorded),
                    (Some(network), None) => self.network(&network.name).await?,
                };
                inputs.push((name, Inputs { spec, cluster }));
            }
        }
        let (renderings, stale) = (renderings.clone(), stale.to_vec());
        let work = tokio::task::spawn_blocking(move || {
            renderings.add_heirs(&stale, inputs, &mut heirs).map(|()| heirs)
        });
        let failed = |failure, error: &dyn std::error::Error| ApiError {
            failure,
            message: format!("can't render the other configs: {error}"),
        };
        work.await.map_err(|error| failed(Failure::Internal, &error))?.map_err(|error| {
            failed(
                if error.fault == files::Fault::Shortage { Failure::Shortage } else { Failure::Internal },
                &error,
            )
        })
    }

    /// A spec that can't be decoded counts as an empty one: what its record lists is still in force.
    async fn specs(&self) -> Result<BTreeMap<String, OperatorConfigSpec>, ApiError> {
        let resource = ApiResource::erase::<OperatorConfig>(&());
        let api = Api::<DynamicObject>::all_with(self.client.clone(), &resource);
        let configs = call("list", &resource, None, api.list(&ListParams::default())).await?;
        let spec = |config: &DynamicObject| {
            OperatorConfigSpec::deserialize(&config.data["spec"]).unwrap_or_default()
        };
        Ok(configs.iter().map(|config| (config.name_any(), spec(config))).collect())
    }

    async fn for_each_record(&self, mut visit: impl FnMut(&str, Record)) -> Result<(), ApiError> {
        let api = Api::<ConfigMap>::namespaced(self.client.clone(), &self.namespace);
        let resource = ApiResource::erase::<ConfigMap>(&());
        let mut params = ListParams::default().labels(RECORD_LABEL).limit(RECORDS_IN_A_PAGE);
        loop {
            let page = call("list", &resource, Some(&self.namespace), api.list(&params)).await?;
            for stored in &page {
                if let (Some(name), Ok(record)) =
                    (Record::config_name(&stored.name_any()), Record::from_config_map(stored))
                {
                    visit(name, record);
                }
            }
            params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
            if params.continue_token.is_none() {
                return Ok(());
            }
        }
    }

    /// The base role may list Networks, but not get one.
    async fn network(&self, name: &str) -> Result<Option<NetworkSpec>, ApiError> {
        let resource = ApiResource::erase::<Network>(&());
        let api = Api::<DynamicObject>::all_with(self.client.clone(), &resource);
        let networks = match call("list", &resource, None, api.list(&ListParams::default())).await {
            Err(error) if error.failure == Failure::NotFound => return Ok(None),
            reply => reply?,
        };
        let network = networks.iter().find(|network| network.name_any() == name);
        Ok(network.and_then(|network| NetworkSpec::deserialize(&network.data["spec"]).ok()))
    }
}

/// What a config is rendered from, beside its bundle's files.
#[derive(PartialEq)]
struct Inputs {
    spec: OperatorConfigSpec,
    cluster: Option<NetworkSpec>,
}

struct Rendering {
    inputs: Inputs,
    fingerprint: u64,
    /// Empty if the config does not render.
    objects: Vec<ObjectId>,
}

/// The names of the objects that each config renders. A config is rendered again only if it or its files change.
#[derive(Clone)]
pub struct Renderings {
    bundles: PathBuf,
    release_version: Option<String>,
    by_config: Arc<Mutex<HashMap<String, Rendering>>>,
}

impl Renderings {
    /// `bundles` and `release_version` are the operator's flags.
    pub fn new(bundles: PathBuf, release_version: Option<String>) -> Self {
        Self { bundles, release_version, by_config: Arc::default() }
    }

    /// It reads files, so it blocks. It fails if a rendering may succeed next time: that config may want any object.
    fn add_heirs(
        &self,
        stale: &[ObjectId],
        configs: Vec<(String, Inputs)>,
        heirs: &mut Heirs,
    ) -> Result<(), files::Error> {
        let mut by_config = lock(&self.by_config);
        let mut earlier = std::mem::take(&mut *by_config);
        for (name, inputs) in configs {
            let Some(wanted) = &inputs.spec.bundle else { continue };
            let fingerprint = bundle::fingerprint(&self.bundles, &wanted.name)?;
            let known =
                earlier.remove(&name).filter(|it| it.inputs == inputs && it.fingerprint == fingerprint);
            let rendering = if let Some(known) = known {
                known
            } else {
                let Inputs { spec, cluster } = &inputs;
                let rendered =
                    render::config(&self.bundles, spec, cluster.as_ref(), self.release_version.as_deref());
                let objects = match rendered {
                    Ok(rendered) => rendered.objects.into_iter().map(|object| object.id).collect(),
                    Err(error) if error.fault != files::Fault::File => return Err(error),
                    Err(_) => Vec::new(),
                };
                Rendering { inputs, fingerprint, objects }
            };
            heirs.add(stale, &name, &rendering.inputs.spec, rendering.objects.iter());
            by_config.insert(name, rendering);
        }
        Ok(())
    }
}

//! The planner's inputs, for `render` and `diff`. The config and its Network come from files where those have them,
//! and the rest from the cluster.

use anyhow::{Context, anyhow, bail};
use costatus_api::{ALLOW_UNSAFE_ANNOTATION, Network, NetworkSpec, OperatorConfig, OperatorConfigSpec};
use costatus_bundle::files::Document;
use costatus_bundle::render;
use costatus_core::config::{Record, Violation};
use costatus_core::plan::{self, CurrentConfig, DiscoveredKinds, Rendered};
use costatus_core::text;
use costatus_kube::{ApiError, discovery};
use kube::{Client, ResourceExt};

use super::decode::{self, CONFIG, NETWORK};
use crate::commands::run::Bundles;
use crate::connect::Connection;
use crate::output;

/// The operator's own namespace, where the applied records are.
pub fn operator_namespace(connection: &Connection) -> &str {
    connection.namespace().unwrap_or("costatus")
}

/// The applied record of the config `name`. It is empty if the config has none.
pub async fn applied_record(client: &Client, namespace: &str, name: &str) -> anyhow::Result<Record> {
    Ok(costatus_apply::read_record(client, namespace, name).await??)
}

/// What the cluster says of the kinds that `rendered` uses.
pub async fn discover(client: &Client, rendered: &Rendered) -> DiscoveredKinds<ApiError> {
    let mut known = DiscoveredKinds::default();
    discovery::discover(client, &rendered.objects, &mut known).await;
    known
}

/// A valid OperatorConfig.
pub struct Proposal {
    pub name: String,
    pub spec: OperatorConfigSpec,
    /// The token of the unsafe change that it allows.
    pub allowed: Option<String>,
}

impl Proposal {
    /// The config in `documents`: the one called `name`, or else the only one.
    pub fn in_files(documents: &[Document], name: Option<&str>) -> anyhow::Result<Option<Self>> {
        let Some(document) = find(documents, CONFIG, name)? else { return Ok(None) };
        let name = document.identity()?.name.to_owned();
        if !costatus_core::selector::is_dns_name(&name, 253) {
            bail!(
                document.origin.error("metadata.name may have lower-case letters, digits, dashes and dots")
            );
        }
        let spec = decode::config(document.object.get("spec"))
            .map_err(|found| document.origin.error(invalid(CONFIG, &name, &found)))?;
        let token = document
            .object
            .get("metadata")
            .and_then(|metadata| metadata.get("annotations")?.get(ALLOW_UNSAFE_ANNOTATION)?.as_str());
        Ok(Some(Self { name, spec, allowed: token.map(|token| token.trim().to_owned()) }))
    }

    /// The config `name`, as it would be once `documents` were applied to the cluster.
    pub async fn load(client: &Client, name: &str, documents: &[Document]) -> anyhow::Result<Self> {
        let live = super::get::<OperatorConfig>(client, name).await?;
        let token = live.as_ref().and_then(|live| live.annotations().get(ALLOW_UNSAFE_ANNOTATION));
        let allowed = token.map(|token| token.trim().to_owned());
        if let Some(given) = Self::in_files(documents, Some(name))? {
            return Ok(Self { allowed: given.allowed.or(allowed), ..given });
        }
        let live = live.with_context(|| format!("the cluster has no OperatorConfig {name}"))?;
        let spec =
            decode::config(live.data.get("spec")).map_err(|found| anyhow!(invalid(CONFIG, name, &found)))?;
        let proposal = Self { name: name.to_owned(), spec, allowed };
        // Or a slip in a name would pass for "no changes".
        if !documents.is_empty() && proposal.network_in_files(documents)?.is_none() {
            bail!("the files have neither OperatorConfig {name} nor the Network that it uses");
        }
        Ok(proposal)
    }

    /// The config's Network, if it has one and that is in `documents`.
    pub fn network_in_files(&self, documents: &[Document]) -> anyhow::Result<Option<NetworkSpec>> {
        let Some(wanted) = &self.spec.cluster_config else { return Ok(None) };
        let Some(document) = find(documents, NETWORK, Some(&wanted.name))? else { return Ok(None) };
        let spec = decode::network(document.object.get("spec"))
            .map_err(|found| document.origin.error(invalid(NETWORK, &wanted.name, &found)))?;
        Ok(Some(spec))
    }

    /// The cluster config that the operator would render from.
    pub async fn network(
        &self,
        client: &Client,
        documents: &[Document],
        record: &Record,
    ) -> anyhow::Result<Option<NetworkSpec>> {
        let Some(wanted) = &self.spec.cluster_config else { return Ok(None) };
        if let Some(given) = self.network_in_files(documents)? {
            return Ok(Some(given));
        }
        let problem = match super::get::<Network>(client, &wanted.name).await? {
            None => format!("Network {} does not exist", wanted.name),
            Some(live) => match decode::network(live.data.get("spec")) {
                Ok(valid) => return Ok(Some(valid)),
                Err(found) => invalid(NETWORK, &wanted.name, &found),
            },
        };
        let Ok(last_valid) = plan::cluster_in_force(record, &self.spec, None) else { bail!(problem) };
        output::warning(&format!("{problem}; its last valid values stay in force, and are used here"));
        Ok(last_valid.cloned())
    }

    pub fn render(&self, bundles: &Bundles, network: Option<&NetworkSpec>) -> anyhow::Result<Rendered> {
        Ok(render::config(&bundles.folder, &self.spec, network, bundles.release_version())?)
    }

    /// The config as the planner takes it. It has no generation until it is applied.
    pub fn as_current(&self) -> CurrentConfig {
        CurrentConfig::new(&self.name, 0, Ok(self.spec.clone()), self.allowed.clone())
    }
}

fn invalid((_, kind): (&str, &str), name: &str, found: &[Violation]) -> String {
    let found: Vec<_> = found.iter().map(ToString::to_string).collect();
    format!("{kind} {name} is not valid: {}", found.join("; "))
}

fn find<'a>(
    documents: &'a [Document],
    (group, kind): (&str, &str),
    name: Option<&str>,
) -> anyhow::Result<Option<&'a Document>> {
    let mut found = Vec::new();
    for document in
        documents.iter().filter(|document| document.object.get("kind").is_some_and(|has| has == kind))
    {
        let id = document.identity()?;
        if id.group() == group && name.is_none_or(|name| name == id.name) {
            if id.api_version != format!("{group}/v1") {
                bail!(document.origin.error(format!("apiVersion must be {group}/v1")));
            }
            found.push((id.name, document));
        }
    }
    match found.as_slice() {
        [] => Ok(None),
        [(_, only)] => Ok(Some(only)),
        [(one, first), (other, second), ..] if one == other => {
            bail!(
                second.origin.error(format!("{kind} {one} is given twice; the first is at {}", first.origin))
            )
        }
        _ => bail!(
            "the files have several {kind}s; name one of: {}",
            text::list(found.iter().map(|(name, _)| name), 10)
        ),
    }
}

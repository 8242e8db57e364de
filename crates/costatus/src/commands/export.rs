//! `costatus export`.

use anyhow::{Context, anyhow, ensure};
use costatus_kube::discovery::Kind;
use kube::api::{GetParams, ListParams};
use kube::core::ListMeta;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::connect::{Cluster, Connection};
use crate::edit::generation::{DIGEST_ANNOTATION, spec_digest};
use crate::edit::target::{self, Reference, Target};
use crate::exit::Outcome;
use crate::kinds;
use crate::output;
use crate::output::Format;

const PAGE_SIZE: u32 = 500;
const HEADER: &str =
    "# Statuses for `costatus restore`. The objects have no spec, so do not apply this file.\n";

/// Print the identities and statuses of objects, for `restore`
#[derive(clap::Args)]
#[command(after_help = "Example:\n  costatus export databases -A > statuses.yaml")]
pub struct Args {
    /// A kind, or one object of it
    #[arg(value_name = "KIND[/NAME]")]
    what: String,
    /// Export from every namespace
    #[arg(short = 'A', long)]
    all_namespaces: bool,
    /// Export only objects with these labels, such as app=web,tier!=cache
    #[arg(short = 'l', long)]
    selector: Option<String>,
    /// The file's format
    #[arg(short, long, value_name = "FORMAT", default_value = "yaml")]
    output: Format,
    /// Has no effect: an export writes nothing to the cluster
    #[arg(long = "dry-run")]
    _dry_run: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct List {
    api_version: &'static str,
    kind: &'static str,
    /// For scripts that treat all the editing commands alike.
    #[serde(skip_serializing_if = "Option::is_none")]
    changed: Option<bool>,
    items: Vec<Value>,
}

#[derive(Deserialize)]
struct Page {
    #[serde(default)]
    metadata: ListMeta,
    items: Option<Vec<Value>>,
}

impl Args {
    pub async fn run(self, connection: &Connection) -> anyhow::Result<Outcome> {
        let one = self.what.contains('/').then(|| self.what.parse::<Reference>()).transpose();
        let one = one.map_err(|error| anyhow!(error))?;
        ensure!(
            one.is_none() || (!self.all_namespaces && self.selector.is_none()),
            "-A and -l choose among the objects of a kind; leave them out, or the name"
        );
        let cluster = connection.connect().await?;
        let kind = kinds::resolve(&cluster, one.as_ref().map_or(&self.what, |one| &one.kind)).await?;
        let namespace = cluster.client.default_namespace();
        let scope = (kind.namespaced && !self.all_namespaces).then_some(namespace);
        let place = scope.map(|namespace| format!(" in {namespace}")).unwrap_or_default();

        let found = if let Some(one) = one {
            let target = Target::new(kind.clone(), namespace, &one.name)?;
            match cluster.send(target.requests().get(&target.name, &GetParams::default())).await {
                Err(failure) if failure.code() == Some(404) => {
                    output::error(&format!("{}/{}{place}: not found", kind.name(), one.name));
                    return Ok(Outcome::No);
                }
                object => vec![saved_status(&kind, &object?)],
            }
        } else {
            self.list(&cluster, &kind, scope).await.with_context(|| format!("cannot list {}", kind.name()))?
        };

        let total = found.len();
        let items: Vec<_> = found.into_iter().flatten().collect();
        let summary = format!(
            "{}{place}: {} exported, {} with no status",
            kind.name(),
            items.len(),
            total - items.len()
        );
        let (header, changed) = match self.output {
            Format::Yaml => (HEADER, None),
            Format::Json => ("", Some(false)),
        };
        let list = List { api_version: "v1", kind: "List", changed, items };
        output::stream(format!("{header}{}", self.output.render(&list)?))?;
        output::note(summary);
        Ok(Outcome::Good)
    }

    async fn list(
        &self,
        cluster: &Cluster,
        kind: &Kind,
        namespace: Option<&str>,
    ) -> anyhow::Result<Vec<Option<Value>>> {
        namespace.map(target::check_name).transpose()?;
        let mut params =
            ListParams { label_selector: self.selector.clone(), ..ListParams::default() }.limit(PAGE_SIZE);
        let mut found = Vec::new();
        loop {
            let page: Page = cluster.send(target::requests(kind, namespace).list(&params)).await?;
            found.extend(page.items.iter().flatten().map(|object| saved_status(kind, object)));
            params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
            if params.continue_token.is_none() {
                return Ok(found);
            }
        }
    }
}

/// What `restore` needs of an object. `None` if it has no status.
fn saved_status(kind: &Kind, object: &Value) -> Option<Value> {
    let status = object.get("status").filter(|status| !status.is_null())?;
    let mut metadata: Map<_, _> = ["name", "namespace", "uid", "generation"]
        .into_iter()
        .filter_map(|key| Some((key.to_owned(), object["metadata"].get(key)?.clone())))
        .collect();
    metadata.insert("annotations".into(), json!({DIGEST_ANNOTATION: spec_digest(object)}));
    let resource = &kind.resource;
    Some(
        json!({"apiVersion": resource.api_version, "kind": resource.kind, "metadata": metadata, "status": status}),
    )
}

//! `costatus render`.

use std::path::PathBuf;

use anyhow::{Context, bail};
use costatus_api::ManagementState;
use costatus_core::plan::{self, Cause, RenderedObject};

use super::run::Bundles;
use crate::connect::Connection;
use crate::exit::Outcome;
use crate::output;
use crate::read::proposal::{Proposal, applied_record, discover, operator_namespace};

/// Print the objects that a config's bundle renders to, Secrets included
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  costatus render example-network\n  costatus render -f config.yaml -f network.yaml"
)]
pub struct Args {
    /// The OperatorConfig: in the cluster, or with -f, one of several in the files
    #[arg(value_parser = crate::read::name, required_unless_present = "filename")]
    name: Option<String>,
    /// Take the config and its Network from a file, a folder or -, with no cluster. May be repeated
    #[arg(short, long, value_name = "FILE")]
    filename: Vec<PathBuf>,
    #[command(flatten)]
    bundles: Bundles,
}

impl Args {
    pub async fn run(self, connection: &Connection) -> anyhow::Result<Outcome> {
        match &self.name {
            Some(name) if self.filename.is_empty() => self.render_live(connection, name).await,
            _ => self.render_files(),
        }
    }

    fn render_files(&self) -> anyhow::Result<Outcome> {
        let documents = crate::read::documents(&self.filename)?;
        let proposal = Proposal::in_files(&documents, self.name.as_deref())?.with_context(|| {
            format!(
                "the files have no OperatorConfig {}",
                self.name.as_deref().unwrap_or("of costatus.dev/v1")
            )
        })?;
        let network = proposal.network_in_files(&documents)?;
        if let (Some(wanted), None) = (&proposal.spec.cluster_config, &network) {
            bail!("OperatorConfig {} uses Network {}; add its file with -f", proposal.name, wanted.name);
        }
        let objects = proposal.render(&self.bundles, network.as_ref())?.objects;
        print(&proposal, objects.iter().map(|object| (object, object.id.namespace.as_deref())).collect())
    }

    async fn render_live(&self, connection: &Connection, name: &str) -> anyhow::Result<Outcome> {
        let client = connection.connect().await?.client;
        let proposal = Proposal::load(&client, name, &[]).await?;
        // The record matters only while the Network is invalid, so reading it need not be allowed.
        let record = applied_record(&client, operator_namespace(connection), name).await.unwrap_or_default();
        let network = proposal.network(&client, &[], &record).await?;
        let rendered = proposal.render(&self.bundles, network.as_ref())?;
        let kinds = discover(&client, &rendered).await;
        let placement = plan::place(&rendered.objects, &kinds)?;
        let mut objects: Vec<_> =
            placement.placed.iter().map(|placed| (placed.object, placed.id.namespace.as_deref())).collect();
        for object in &placement.unplaced {
            let why = kinds
                .error(object)
                .map_or_else(|| Cause::KindNotServed(object.gvk()).to_string(), ToString::to_string);
            output::warning(&format!("{}: {why}", object.id));
            objects.push((object, object.id.namespace.as_deref()));
        }
        print(&proposal, objects)
    }
}

fn print(proposal: &Proposal, mut objects: Vec<(&RenderedObject, Option<&str>)>) -> anyhow::Result<Outcome> {
    let Proposal { name, spec, .. } = proposal;
    if spec.bundle.is_none() {
        output::warning(&format!("OperatorConfig {name} has no bundle, so it renders nothing"));
    } else if spec.management_state != ManagementState::Managed {
        output::warning(&format!(
            "OperatorConfig {name} is {:?}, so none of this is applied",
            spec.management_state
        ));
    }
    objects.sort_by_key(|(object, _)| object.id.stage());
    for (object, namespace) in objects {
        let yaml = output::yaml(&object.manifest(name, namespace, None))?;
        output::stream(format!("---\n# {}\n{yaml}", output::one_line(&object.location.file)))?;
    }
    Ok(Outcome::Good)
}

//! `costatus diff`. It takes the operator's planner through its stages, with dry runs in place of writes.

mod change;
mod forecast;
mod mask;
mod objects;

use std::path::PathBuf;

use costatus_api::ClusterOperator;
use costatus_bundle::files::Document;
use costatus_core::config::Record;
use costatus_core::output::name_taken;
use costatus_core::plan::{self, Candidate, ConfigChange, Plan};
use kube::Client;

use super::run::Bundles;
use crate::connect::Connection;
use crate::exit::Outcome;
use crate::output;
use crate::read::component::Component;
use crate::read::proposal::{Proposal, applied_record, discover, operator_namespace};
use forecast::Forecast;

/// Show what a config would change, and whether that is safe. Nothing is written
#[derive(clap::Args)]
#[command(after_help = "The operator's namespace is that of -n, or else costatus.\n\
    Exit status: 0 no differences, 1 differences, 2 it could not run.\n\n\
    Example:\n  costatus diff example-network -f config.yaml")]
pub struct Args {
    /// The OperatorConfig
    #[arg(value_parser = crate::read::name)]
    name: String,
    /// A file, folder or - with the config, its Network or both, in place of the cluster's. May be repeated
    #[arg(short, long, value_name = "FILE")]
    filename: Vec<PathBuf>,
    #[command(flatten)]
    bundles: Bundles,
}

impl Args {
    pub async fn run(self, connection: &Connection) -> anyhow::Result<Outcome> {
        let documents = crate::read::documents(&self.filename)?;
        let (client, name) = (connection.connect().await?.client, &self.name);
        let proposal = Proposal::load(&client, name, &documents).await?;
        let live = crate::read::get::<ClusterOperator>(&client, name).await?;
        if let Some(taken) = live.as_ref().map(Component::of).filter(|live| !live.is_its_configs()) {
            let [refusal, ..] = name_taken(name, taken.owner.as_deref());
            output::print(format!("Nothing would be applied: {}\n", refusal.message))?;
            return Ok(Outcome::No);
        }
        let namespace = operator_namespace(connection);
        let record = applied_record(&client, namespace, name).await?;
        let forecast = self.forecast(&client, &proposal, &documents, record).await?;
        let (text, outcome) = forecast.show(&proposal, namespace)?;
        output::print(text)?;
        Ok(outcome)
    }

    /// What the operator would do. An unsafe change is planned as if it were allowed, to show what is at stake.
    async fn forecast(
        &self,
        client: &Client,
        proposal: &Proposal,
        documents: &[Document],
        record: Record,
    ) -> anyhow::Result<Forecast> {
        let config = proposal.as_current();
        let (change, rendered) = match plan::candidate(&config, &record)? {
            Candidate::Frozen(change) => (*change, None),
            Candidate::NeedsRendering(_) => {
                let network = proposal.network(client, documents, &record).await?;
                let rendered = proposal.render(&self.bundles, network.as_ref())?;
                (ConfigChange::rendered(&config, &record, &rendered), Some(rendered))
            }
        };
        let mut forecast = Forecast::new(&record, &change, rendered.as_ref());
        let mut plan = Plan::new(&config, record, Ok(change));
        if let Some(rendered) = &rendered {
            let kinds = discover(client, rendered).await;
            let placement = plan::place(&rendered.objects, &kinds)?;
            forecast.changes = objects::applied(client, &self.name, &plan.applies(&placement)).await?;
            for object in &placement.unplaced {
                forecast.changes.push(objects::unplaced(&kinds, object)?);
            }
        }
        let stale: Vec<_> = plan.objects_to_prune().collect();
        forecast.changes.extend(objects::pruned(client, &self.name, &stale).await?);
        Ok(forecast)
    }
}

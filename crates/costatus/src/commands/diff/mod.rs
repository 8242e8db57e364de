//! `costatus diff`. It takes the operator's planner through its stages, with dry runs in place of writes.

mod change;
mod forecast;
mod mask;
mod objects;
mod report;

use std::path::PathBuf;

use costatus_api::ClusterOperator;
use costatus_apply::{OtherConfigs, Renderings};
use costatus_bundle::files::Document;
use costatus_core::config::{ObjectId, Record};
use costatus_core::output::name_taken;
use costatus_core::plan::{self, Candidate, ConfigChange, Heirs, Plan};
use costatus_kube::Failure;
use kube::Client;

use super::run::Bundles;
use crate::connect::Connection;
use crate::exit::Outcome;
use crate::output::{self, Format};
use crate::read::component::Component;
use crate::read::proposal::{Proposal, applied_record, discover, operator_namespace};
use forecast::{Detail, Forecast, Verdict};
use report::Report;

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
    /// Show a line for each object that would change, and no diffs
    #[arg(long)]
    summary: bool,
    /// Print for a script. The field ok is false if the change would be refused, or some object would fail
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Format>,
    #[command(flatten)]
    bundles: Bundles,
}

impl Args {
    pub async fn run(self, connection: &Connection) -> anyhow::Result<Outcome> {
        let documents = crate::read::documents(&self.filename)?;
        let (client, name) = (connection.connect().await?.client, &self.name);
        let proposal = Proposal::load(&client, name, &documents).await?;
        let live = crate::read::get::<ClusterOperator>(&client, name).await?;
        let namespace = operator_namespace(connection);
        let forecast =
            if let Some(taken) = live.as_ref().map(Component::of).filter(|live| !live.is_its_configs()) {
                let [refusal, ..] = name_taken(name, taken.owner.as_deref());
                Forecast::refused(refusal.message)
            } else {
                let record = applied_record(&client, namespace, name).await?;
                let others = OtherConfigs::new(&client, namespace);
                Box::pin(self.forecast(&client, &others, &proposal, &documents, record)).await?
            };
        let detail = if self.summary { Detail::Summary } else { Detail::Diffs };
        match self.output {
            Some(format) => output::print(format.render(&Report::new(name, &forecast, detail)?)?)?,
            None => output::print(forecast.show(&proposal, namespace, detail)?)?,
        }
        Ok(if forecast.verdict() == Verdict::Unchanged { Outcome::Good } else { Outcome::No })
    }

    /// What the operator would do. An unsafe change is planned as if it were allowed, to show what is at stake.
    async fn forecast(
        &self,
        client: &Client,
        others: &OtherConfigs,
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
        let plan = if let Some(rendered) = &rendered {
            let kinds = discover(client, rendered).await;
            let placement = plan::place(&rendered.objects, &kinds)?;
            if let Err(refusal) = change.check_bundle(&record, rendered, &placement) {
                return Ok(Forecast::refused(refusal.to_string()));
            }
            let mut plan = Plan::new(&config, record, Ok(change));
            forecast.changes = objects::applied(client, others, &plan.applies(rendered, &placement)).await?;
            for object in &placement.unplaced {
                forecast.changes.push(objects::unplaced(&kinds, object)?);
            }
            (forecast.notes, forecast.holds_version) = (plan.remarks(), plan.holds_version());
            plan
        } else {
            Plan::new(&config, record, Ok(change))
        };
        let stale: Vec<_> = plan.objects_to_prune().collect();
        if !stale.is_empty() {
            let ids: Vec<_> = stale.iter().map(|item| item.id.clone()).collect();
            let heirs = self.heirs(others, &ids).await?;
            forecast.changes.extend(objects::pruned(client, &self.name, &stale, &heirs).await?);
        }
        Ok(forecast)
    }

    /// The other configs that want some of the `stale` objects. Those of this operator are known by their records.
    async fn heirs(&self, others: &OtherConfigs, stale: &[ObjectId]) -> anyhow::Result<Heirs> {
        let release_version = self.bundles.release_version().map(str::to_owned);
        let renderings = Renderings::new(self.bundles.folder.clone(), release_version);
        match others.heirs(stale, &renderings, |config, has_record| has_record && config != self.name).await {
            Err(error) if error.failure == Failure::Denied => {
                output::warning(&format!(
                    "an object that another config renders is shown as pruned: {error}"
                ));
                Ok(Heirs::default())
            }
            heirs => Ok(heirs?),
        }
    }
}

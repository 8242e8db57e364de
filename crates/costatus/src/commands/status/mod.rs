//! `costatus status`.

mod screen;
mod timeline;

use anyhow::bail;
use costatus_api::{ClusterOperator, OperatorConfig, OperatorConfigStatus};
use costatus_core::output::name_taken;
use jiff::Timestamp;
use kube::Api;
use kube::api::{DynamicObject, ListParams};
use kube::core::ApiResource;
use serde::Serialize;

use crate::connect::{Cluster, Connection};
use crate::exit::Outcome;
use crate::output::{self, Format};
use crate::read::component::Component;
use crate::read::{self, decode};

/// Show every ClusterOperator with its leading cause, or why one is as it is
#[derive(clap::Args)]
#[command(
    after_help = "Exit status: 0 all that is shown is Available and not Degraded, 1 not so, 2 it could not run."
)]
pub struct Args {
    /// The ClusterOperator [default: all]
    #[arg(value_parser = read::name)]
    name: Option<String>,
    /// Print each transition as it happens, until interrupted
    #[arg(short, long)]
    watch: bool,
    /// Print for scripts
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Format>,
}

#[derive(Serialize)]
struct List<'a> {
    items: &'a [Component],
}

impl Args {
    pub async fn run(self, connection: &Connection) -> anyhow::Result<Outcome> {
        let cluster = connection.connect().await?;
        let all = list(&cluster, self.name.as_deref()).await?;
        if self.watch {
            return timeline::follow(cluster.client, self.name.as_deref(), self.output).await;
        }
        let Some(name) = &self.name else {
            match self.output {
                Some(format) => output::print(format.render(&List { items: &all })?)?,
                None if all.is_empty() => output::note("The cluster has no ClusterOperators."),
                None => output::print(screen::table(&all, Timestamp::now()))?,
            }
            return Ok(Outcome::good_if(all.iter().all(|component| component.state.is_healthy())));
        };
        // The config only adds warnings, so reading it need not be allowed.
        let config = read::get::<OperatorConfig>(&cluster.client, name).await.ok().flatten();
        let Some(mut component) = all.into_iter().next() else {
            output::error(&not_found_message(&cluster, name, config.is_some()).await);
            return Ok(Outcome::No);
        };
        component.warnings.extend(config.and_then(|config| config_warning(&component, &config)));
        match self.output {
            Some(format) => output::print(format.render(&component)?)?,
            None => output::print(screen::detail(&component, Timestamp::now()))?,
        }
        Ok(Outcome::good_if(component.state.is_healthy()))
    }
}

async fn list(cluster: &Cluster, name: Option<&str>) -> anyhow::Result<Vec<Component>> {
    let api =
        Api::<DynamicObject>::all_with(cluster.client.clone(), &ApiResource::erase::<ClusterOperator>(&()));
    let params = ListParams {
        field_selector: name.map(|name| format!("metadata.name={name}")),
        ..ListParams::default()
    };
    match cluster.call(api.list(&params)).await {
        Err(failure) if failure.code() == Some(404) => {
            bail!(
                "the cluster does not serve ClusterOperators; install the CRDs from `costatus crds --with-openshift`"
            )
        }
        listed => Ok(listed?.iter().map(Component::of).collect()),
    }
}

async fn not_found_message(cluster: &Cluster, name: &str, has_config: bool) -> String {
    let problem = format!("there is no ClusterOperator {name}");
    if has_config {
        return format!("{problem} yet, though its OperatorConfig exists; is the operator running?");
    }
    let all = list(cluster, None).await.unwrap_or_default();
    let is_near = |other: &&String| other.contains(name) || strsim::damerau_levenshtein(other, name) <= 2;
    let near: Vec<_> = all.iter().map(|component| &component.name).filter(is_near).collect();
    if near.is_empty() {
        problem
    } else {
        format!("{problem}; did you mean {}?", costatus_core::text::list(near, 5))
    }
}

/// Why the status may not be about `config`.
fn config_warning(component: &Component, config: &DynamicObject) -> Option<String> {
    if !component.is_its_configs() {
        let [taken, ..] = name_taken(&component.name, component.owner.as_deref());
        return Some(format!("the OperatorConfig of this name is stalled: {}", taken.message));
    }
    let status: OperatorConfigStatus = decode::field("status", config.data.get("status")).ok()?;
    let generation =
        config.metadata.generation.filter(|generation| *generation != status.observed_generation)?;
    Some(format!("the operator has not reported on generation {generation} of the config yet"))
}

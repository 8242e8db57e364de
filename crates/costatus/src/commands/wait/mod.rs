//! `costatus wait`.
//!
//! Watches only say when to look. Each verdict rests on direct reads, so a watch that is behind or has
//! silently died can delay it, but never make it wrong.

mod verdict;

use std::time::Duration;

use anyhow::bail;
use costatus_api::{ClusterOperator, ManagementState, Network, OperatorConfig};
use costatus_core::time::parse_duration;
use costatus_kube::{ApiError, Failure, Query, Subscription, Wake, Watches, wait_for_wake};
use costatus_operator::execute::Mark;
use jiff::Timestamp;
use kube::Client;
use kube::core::ApiResource;
use tokio::time::{Instant, sleep, timeout};

use crate::connect::Connection;
use crate::exit::Outcome;
use crate::output::layout::{excerpt, paragraph, span};
use crate::output::{self, Style};
use crate::read::component::Component;
use crate::read::{self, decode};
use verdict::{Config, Verdict, judge};

const LOOK_AT_LEAST: Duration = Duration::from_secs(2);
const LOOK_AT_MOST: Duration = Duration::from_millis(200);
/// A repair that moves no generation, such as an edit to the Network, has this long to show.
const CONFIRM_FAILURE: Duration = Duration::from_secs(3);

/// Wait until a component is ready, and fail early if it is Degraded
#[derive(clap::Args)]
#[command(after_help = "Exit status: 0 ready, 1 Degraded or timed out, 2 it could not run.\n\n\
    Example:\n  kubectl apply -f config.yaml && costatus wait example-network --version 1.2.0")]
pub struct Args {
    /// The ClusterOperator. It need not exist yet
    #[arg(value_parser = read::name)]
    name: String,
    /// The version that it must report
    #[arg(long, value_name = "VERSION", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    version: Option<String>,
    /// How long to wait, such as 90s or 1h30m
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = parse_duration)]
    timeout: Duration,
}

impl Args {
    pub async fn run(self, connection: &Connection) -> anyhow::Result<Outcome> {
        let (client, name) = (connection.connect().await?.client, &self.name);
        let mut last = None;
        let (headline, cause) = match timeout(self.timeout, self.follow(&client, &mut last)).await {
            Ok(Ok(Ok(words))) => {
                output::print(paragraph(0, Style::Good, &format!("{name} is {words}")))?;
                return Ok(Outcome::Good);
            }
            Ok(Ok(Err(cause))) => (format!("{name} has failed"), cause),
            Ok(Err(error)) => bail!(error),
            Err(_) => match last {
                Some(Ok(cause)) => (format!("{name} is not ready after {:?}", self.timeout), cause),
                Some(Err(error)) => bail!("timed out with no answer from the cluster: {error}"),
                None => bail!("timed out with no answer from the cluster"),
            },
        };
        let mut text = paragraph(0, Style::Bad, &headline);
        text.append(paragraph(2, Style::Plain, &cause));
        output::print(text)?;
        Ok(Outcome::No)
    }

    /// Gives the words for its readiness, or the cause of its failure. `last` is what the last look found.
    async fn follow(
        &self,
        client: &Client,
        last: &mut Option<Result<String, ApiError>>,
    ) -> Result<Result<String, String>, ApiError> {
        let (watches, wake) = (Watches::new(client.clone()), Wake::default());
        let kinds = [ApiResource::erase::<ClusterOperator>(&()), ApiResource::erase::<OperatorConfig>(&())];
        let fields = Some(format!("metadata.name={}", self.name));
        let _watching = kinds.map(|kind| {
            Subscription::<Mark>::new(&watches, Query { fields: fields.clone(), ..Query::all(kind) }, &wake)
        });
        let (started, mut answered, mut failing_since) = (Timestamp::now(), false, None);
        loop {
            let verdict = self.look(client).await;
            failing_since =
                matches!(verdict, Ok(Verdict::Failed(_))).then(|| failing_since.unwrap_or_else(Instant::now));
            let confirmed = failing_since.is_some_and(|since| since.elapsed() >= CONFIRM_FAILURE);
            let found = match verdict {
                Ok(Verdict::Ready(words)) => return Ok(Ok(words)),
                Ok(Verdict::Failed(cause)) if confirmed => return Ok(Err(cause)),
                Ok(Verdict::Failed(cause) | Verdict::Pending(cause)) => Ok(cause),
                // An API server that is starting refuses everyone for a moment, so only a first refusal is final.
                Err(error) if !answered && error.failure != Failure::Unreachable => return Err(error),
                Err(error) => Err(error),
            };
            answered |= found.is_ok();
            if last.as_ref() != Some(&found) {
                let words = found.clone().unwrap_or_else(|error| format!("{error}; trying again"));
                output::progress(excerpt(
                    0,
                    Style::Plain,
                    &format!("[{}] {words}", span(started, Timestamp::now())),
                    3,
                ));
                *last = Some(found);
            }
            sleep(LOOK_AT_MOST).await;
            wait_for_wake(&wake, Some(if failing_since.is_some() { LOOK_AT_MOST } else { LOOK_AT_LEAST }))
                .await;
        }
    }

    async fn look(&self, client: &Client) -> Result<Verdict, ApiError> {
        // The operator writes the config's status last, so a ClusterOperator read after it is at least as new.
        let config = read::get::<OperatorConfig>(client, &self.name).await;
        let component = read::get::<ClusterOperator>(client, &self.name).await?.as_ref().map(Component::of);
        let mut config = match config {
            // Whoever waits for another operator needs no right to our configs.
            Err(error)
                if error.failure == Failure::Denied
                    && !component.as_ref().is_some_and(Component::is_its_configs) =>
            {
                None
            }
            other => other?.as_ref().map(Config::of),
        };
        if let Some(config) = &mut config
            && let Some(wanted) = &config.spec.cluster_config
            && config.spec.management_state == ManagementState::Managed
        {
            match read::get::<Network>(client, &wanted.name).await {
                Err(error) if error.failure == Failure::Denied => {}
                live => {
                    let valid = live?.and_then(|live| decode::network(live.data.get("spec")).ok());
                    config.network_valid = valid.is_some();
                    config.network_in_force = valid.is_some() && config.status.cluster_config == valid;
                }
            }
        }
        Ok(judge(config.as_ref(), component.as_ref(), self.version.as_deref(), Timestamp::now()))
    }
}

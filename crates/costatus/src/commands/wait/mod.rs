//! `costatus wait`.
//!
//! Watches only say when to read. Each decision rests on direct reads, so a watch that is behind or has
//! silently died can delay it, but never make it wrong.

mod decision;

use std::time::Duration;

use anyhow::bail;
use costatus_api::{ClusterOperator, ManagementState, Network, OperatorConfig};
use costatus_core::time::parse_duration;
use costatus_kube::{ApiError, Decode, Failure, Query, Subscription, Wake, Watches, wait_for_wake};
use jiff::Timestamp;
use kube::Client;
use kube::core::ApiResource;
use tokio::time::{Instant, sleep, timeout};

use crate::connect::Connection;
use crate::exit::Outcome;
use crate::output::layout::{excerpt, paragraph, span};
use crate::output::message::status_message;
use crate::output::{self, Style};
use crate::read::component::Component;
use crate::read::{self, decode};
use decision::{Config, Decision, NetworkState, NotReady, Success, decide};

const MAX_READ_INTERVAL: Duration = Duration::from_secs(2);
const MIN_READ_INTERVAL: Duration = Duration::from_millis(200);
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

/// How a wait ended before its timeout.
enum End {
    Succeeded(Success),
    Failed(NotReady),
}

/// What a watch keeps of an object when only its wake-ups are needed.
struct Ignored;

impl Decode for Ignored {
    const METADATA_ONLY: bool = true;

    fn decode(_: &str, _: &str) -> Result<Self, String> {
        Ok(Self)
    }
}

impl Args {
    pub async fn run(self, connection: &Connection) -> anyhow::Result<Outcome> {
        let (client, name) = (connection.connect().await?.client, &self.name);
        let mut last_read = None;
        let (headline, cause) = match timeout(self.timeout, self.follow(&client, &mut last_read)).await {
            Ok(Ok(End::Succeeded(success))) => {
                output::print(paragraph(0, Style::Good, &format!("{name} is {success}")))?;
                return Ok(Outcome::Good);
            }
            Ok(Ok(End::Failed(cause))) => (format!("{name} has failed"), cause),
            Ok(Err(error)) => bail!(error),
            Err(_) => match last_read {
                Some(Ok(cause)) => (format!("{name} is not ready after {:?}", self.timeout), cause),
                Some(Err(error)) => bail!("timed out with no answer from the cluster: {error}"),
                None => bail!("timed out with no answer from the cluster"),
            },
        };
        let mut text = paragraph(0, Style::Bad, &headline);
        text.append(status_message(2, Style::Plain, &cause.to_string()));
        output::print(text)?;
        Ok(Outcome::No)
    }

    /// Reads until the wait succeeds or fails. `last_read` is kept up to date, for the message at a timeout.
    async fn follow(
        &self,
        client: &Client,
        last_read: &mut Option<Result<NotReady, ApiError>>,
    ) -> Result<End, ApiError> {
        let (watches, wake) = (Watches::new(client.clone()), Wake::default());
        let kinds = [ApiResource::erase::<ClusterOperator>(&()), ApiResource::erase::<OperatorConfig>(&())];
        let fields = Some(format!("metadata.name={}", self.name));
        let _watching = kinds.map(|kind| {
            Subscription::<Ignored>::new(
                &watches,
                Query { fields: fields.clone(), ..Query::all(kind) },
                &wake,
            )
        });
        let (started, mut answered, mut failing_since) = (Timestamp::now(), false, None);
        loop {
            let decision = self.read_and_decide(client).await;
            failing_since =
                matches!(decision, Ok(Decision::Fail(_))).then(|| failing_since.unwrap_or_else(Instant::now));
            let confirmed = failing_since.is_some_and(|since| since.elapsed() >= CONFIRM_FAILURE);
            let read = match decision {
                Ok(Decision::Succeed(success)) => return Ok(End::Succeeded(success)),
                Ok(Decision::Fail(cause)) if confirmed => return Ok(End::Failed(cause)),
                Ok(Decision::Fail(cause) | Decision::KeepWaiting(cause)) => Ok(cause),
                // An API server that is starting refuses everyone for a moment, so only a first refusal is final.
                Err(error) if !answered && error.failure != Failure::Unreachable => return Err(error),
                Err(error) => Err(error),
            };
            answered |= read.is_ok();
            if last_read.as_ref() != Some(&read) {
                show_progress(started, &read);
                *last_read = Some(read);
            }
            sleep(MIN_READ_INTERVAL).await;
            let interval = if failing_since.is_some() { MIN_READ_INTERVAL } else { MAX_READ_INTERVAL };
            wait_for_wake(&wake, Some(interval)).await;
        }
    }

    async fn read_and_decide(&self, client: &Client) -> Result<Decision, ApiError> {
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
        if let Some(config) = &mut config {
            config.network = compare_network(client, config).await?;
        }
        Ok(decide(config.as_ref(), component.as_ref(), self.version.as_deref(), Timestamp::now()))
    }
}

async fn compare_network(client: &Client, config: &Config) -> Result<NetworkState, ApiError> {
    let (Some(wanted), ManagementState::Managed) =
        (&config.spec.cluster_config, &config.spec.management_state)
    else {
        return Ok(NetworkState::NotCompared);
    };
    let live = match read::get::<Network>(client, &wanted.name).await {
        Err(error) if error.failure == Failure::Denied => return Ok(NetworkState::NotCompared),
        other => other?,
    };
    Ok(match live.and_then(|live| decode::network(live.data.get("spec")).ok()) {
        None => NetworkState::MissingOrInvalid,
        valid if valid == config.status.cluster_config => NetworkState::Observed,
        Some(_) => NetworkState::NotObserved,
    })
}

fn show_progress(started: Timestamp, read: &Result<NotReady, ApiError>) {
    let elapsed = span(started, Timestamp::now());
    let line = match read {
        Ok(cause) => format!("[{elapsed}] {cause}"),
        Err(error) => format!("[{elapsed}] {error}; trying again"),
    };
    output::progress(excerpt(0, Style::Plain, &line, 3));
}

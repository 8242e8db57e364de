//! `costatus wait`.
//!
//! Watches only say when to read. Each decision rests on direct reads, so a watch that is behind or has
//! silently died can delay it, but never make it wrong.

mod decision;
mod progress;
mod reader;
mod report;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::bail;
use costatus_api::{ClusterOperator, OperatorConfig};
use costatus_core::time::parse_duration;
use costatus_kube::{ApiError, Decode, Query, Subscription, Wake, Watches, wait_for_wake};
use kube::Client;
use kube::core::ApiResource;
use tokio::time::{Instant, sleep, timeout};

use crate::connect::Connection;
use crate::exit::Outcome;
use crate::output::{self, Format};
use crate::read;
use decision::Decision;
use progress::Progress;
use reader::{Reader, Standing, Subjects};
use report::{End, Report};

const MAX_READ_INTERVAL: Duration = Duration::from_secs(2);
const MIN_READ_INTERVAL: Duration = Duration::from_millis(200);
/// A repair that moves no generation, such as an edit to the Network, has this long to show.
const CONFIRM_FAILURE: Duration = Duration::from_secs(3);

/// Wait until components are ready, and fail early if one is Degraded
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("subjects").required(true))]
#[command(
    after_help = "Exit status: 0 all are ready; 1 one is Degraded, it timed out, or there is nothing to \
    wait for; 2 it could not run.\n\n\
    Examples:\n  kubectl apply -f config.yaml && costatus wait example-network --version 1.2.0\n  \
    costatus wait --all --timeout 30m"
)]
pub struct Args {
    /// The ClusterOperators. They need not exist yet
    #[arg(value_name = "NAME", value_parser = read::name, group = "subjects")]
    names: Vec<String>,
    /// Wait for every ClusterOperator and every OperatorConfig
    #[arg(long, group = "subjects")]
    all: bool,
    /// The version that each must report
    #[arg(long, value_name = "VERSION", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    version: Option<String>,
    /// How long to wait, such as 90s or 1h30m
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = parse_duration)]
    timeout: Duration,
    /// Print the result for scripts
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Format>,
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
        let client = connection.connect().await?.client;
        let subjects =
            if self.all { Subjects::All } else { Subjects::Named(BTreeSet::from_iter(self.names)) };
        let mut progress = Progress::new(&subjects);
        let reader = Reader::new(&client, &subjects, self.version.as_deref());
        let wake = Wake::default();
        let _watching = watch(&client, &subjects, &wake);
        let end =
            timeout(self.timeout, follow(reader, &wake, &mut progress)).await.unwrap_or(Ok(End::TimedOut))?;
        let standings = match progress.last_read() {
            Some(Ok(standings)) => standings,
            Some(Err(error)) => bail!("timed out with no answer from the cluster: {error}"),
            None => bail!("timed out with no answer from the cluster"),
        };
        let report = Report::new(end, standings);
        match self.output {
            Some(format) => output::print(format.render(&report)?)?,
            None => output::print(report.screen(self.timeout))?,
        }
        Ok(Outcome::good_if(end == End::Ready))
    }
}

/// Wakes when one of the subjects changes. The subscriptions of a kind share one watch.
fn watch(client: &Client, subjects: &Subjects, wake: &Wake) -> Vec<Subscription<Ignored>> {
    let watches = Watches::new(client.clone());
    let fields = subjects.only_name().map(|name| format!("metadata.name={name}"));
    let subscribe = |kind| {
        // A page size of zero lists all in one request.
        let query = Query { fields: fields.clone(), page_size: 0, ..Query::all(kind) };
        match subjects {
            Subjects::All => vec![Subscription::new(&watches, query, wake)],
            Subjects::Named(names) => names
                .iter()
                .map(|name| Subscription::to_object(&watches, query.clone(), name, wake))
                .collect(),
        }
    };
    let kinds = [ApiResource::erase::<ClusterOperator>(&()), ApiResource::erase::<OperatorConfig>(&())];
    kinds.into_iter().flat_map(subscribe).collect()
}

/// Reads until the wait succeeds or fails. `progress` has the last read, also at a timeout.
async fn follow(mut reader: Reader<'_>, wake: &Wake, progress: &mut Progress) -> Result<End, ApiError> {
    let (mut answered, mut failures) = (false, Failures::default());
    loop {
        let began = Instant::now();
        let read = match reader.read().await {
            // An API server that is starting refuses everyone for a moment, so only a first refusal is final.
            Err(error) if !answered && !error.failure.is_unanswered() => return Err(error),
            read => read,
        };
        answered |= read.is_ok();
        failures.update(read.as_deref().unwrap_or_default());
        if let Some(end) = read.as_ref().ok().and_then(|standings| end(standings, &failures)) {
            progress.keep(read);
            return Ok(end);
        }
        progress.show(read);
        // A long list is not asked for back to back.
        sleep(began.elapsed().clamp(MIN_READ_INTERVAL, MAX_READ_INTERVAL)).await;
        let interval = if failures.0.is_empty() { MAX_READ_INTERVAL } else { MIN_READ_INTERVAL };
        wait_for_wake(wake, Some(interval)).await;
    }
}

/// All must be ready in one read. One that was ready earlier counts for nothing.
fn end(standings: &[Standing], failures: &Failures) -> Option<End> {
    if standings.is_empty() {
        Some(End::NothingToWaitFor)
    } else if standings.iter().all(|standing| matches!(standing.decision, Decision::Succeed(_))) {
        Some(End::Ready)
    } else {
        failures.0.values().any(|since| since.elapsed() >= CONFIRM_FAILURE).then_some(End::Failed)
    }
}

/// Since when each failing component has been failing without a break.
#[derive(Default)]
struct Failures(BTreeMap<String, Instant>);

impl Failures {
    fn update(&mut self, standings: &[Standing]) {
        let failing = standings.iter().filter(|standing| matches!(standing.decision, Decision::Fail(_)));
        let since = |name| self.0.get(name).copied().unwrap_or_else(Instant::now);
        self.0 = failing.map(|standing| (standing.name.clone(), since(&standing.name))).collect();
    }
}

//! Reads the Leases that ledgers name. The rules are in `costatus_core::leader`.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use costatus_core::leader::{Leader, Observer, Reading};
use costatus_core::lease::LeaseName;
use costatus_kube::{ApiError, Failure, call};
use futures::future::join_all;
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use k8s_openapi::api::coordination::v1::Lease;
use kube::api::GetParams;
use kube::core::{ApiResource, Request, Status};
use kube::{Client, Resource};
use tokio::time::{Instant, sleep};

use super::row::Row;

const READ_AGAIN_IN_DOUBT: Duration = Duration::from_millis(500);

pub struct Leaders {
    client: Client,
    origin: Instant,
    /// The Leases that have been read, each with its last verdict.
    known: BTreeMap<LeaseName, (Observer, Leader)>,
}

impl Leaders {
    pub fn new(client: &Client) -> Self {
        Self { client: client.clone(), origin: Instant::now(), known: BTreeMap::new() }
    }

    /// Reads each Lease once, and tells the rows. One that the user may not read stays unknown.
    pub async fn read(&mut self, rows: &mut [Row]) -> Result<(), ApiError> {
        let names: BTreeSet<_> = rows.iter().filter_map(Row::lease).cloned().collect();
        let answers = join_all(names.iter().map(|name| read(&self.client, name))).await;
        let mut outcome = Ok(());
        for (name, answer) in names.into_iter().zip(answers) {
            match answer {
                Ok(lease) => {
                    let (observer, leader) = self.known.entry(name).or_default();
                    *leader = observer.observe(lease.as_ref(), self.origin.elapsed());
                }
                // An API server that is starting refuses everyone for a moment, so only a first refusal is believed.
                Err(error) if !error.failure.is_unanswered() && !self.known.contains_key(&name) => {}
                Err(error) => outcome = Err(error),
            }
        }
        self.tell(rows);
        outcome
    }

    /// Reads until no leader is in doubt, which takes a few seconds at most.
    pub async fn settle(&mut self, rows: &mut [Row]) -> Result<(), ApiError> {
        self.read(rows).await?;
        while rows.iter().any(|row| row.leader == Leader::InDoubt) {
            sleep(READ_AGAIN_IN_DOUBT).await;
            self.read(rows).await?;
        }
        Ok(())
    }

    /// Gives the rows the last verdicts, with no request.
    pub fn tell(&self, rows: &mut [Row]) {
        for row in rows {
            let known = row.lease().and_then(|lease| self.known.get(lease));
            row.leader = known.map_or(Leader::Unknown, |(_, leader)| *leader);
        }
    }
}

async fn read(client: &Client, lease: &LeaseName) -> Result<Option<Reading>, ApiError> {
    match call("get", &ApiResource::erase::<Lease>(&()), Some(&lease.namespace), get(client, lease)).await {
        Err(error) if error.failure == Failure::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// `Api::get` would drop the answer's Date, which is the API server's clock.
async fn get(client: &Client, lease: &LeaseName) -> kube::Result<Reading> {
    let request = Request::new(Lease::url_path(&(), Some(&lease.namespace)))
        .get(&lease.name, &GetParams::default())
        .map_err(kube::Error::BuildRequest)?;
    let (head, body) = client.send(request.map(Into::into)).await?.into_parts();
    let body = body.collect_bytes().await?;
    if !head.status.is_success() {
        let status: Status = serde_json::from_slice(&body).unwrap_or_default();
        return Err(kube::Error::Api(Box::new(Status { code: head.status.as_u16(), ..status })));
    }
    let date = head.headers.get(http::header::DATE);
    let answered_at = date.and_then(|date| DateTimeParser::new().parse_timestamp(date.as_bytes()).ok());
    let stored = serde_json::from_slice(&body).map_err(kube::Error::SerdeError)?;
    Ok(Reading::of(&stored, answered_at.unwrap_or_else(Timestamp::now)))
}

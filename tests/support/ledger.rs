//! The ledger in a ClusterOperator's status, as a reader that shares no code with the operator sees it.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use costatus_devcluster::Status;
use jiff::Timestamp;
use serde::Deserialize;

#[derive(Deserialize)]
struct Ledger {
    sources: BTreeMap<String, Source>,
}

#[derive(Deserialize)]
struct Source {
    #[serde(default)]
    findings: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    since: Timestamp,
    counts_at: Option<Timestamp>,
}

/// The timer of a finding that is inside its grace.
#[derive(Debug, PartialEq)]
pub struct Timer {
    pub since: Timestamp,
    pub counts_at: Timestamp,
}

impl Timer {
    pub fn seconds(&self) -> i64 {
        self.counts_at.duration_since(self.since).as_secs()
    }
}

/// A source's running timers. Their keys are optional, so a test must also see one where it expects one.
pub fn timers(status: &Status, source: &str) -> Result<Vec<Timer>> {
    let mut ledger = Ledger::deserialize(&status.extension["costatus"]).context("no ledger")?;
    let findings = ledger.sources.remove(source).with_context(|| format!("no source {source}"))?.findings;
    Ok(findings.iter().filter_map(|it| Some(Timer { since: it.since, counts_at: it.counts_at? })).collect())
}

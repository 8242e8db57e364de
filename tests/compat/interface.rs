//! What scripts, alerts and probes are written against: flags, exit statuses, JSON output, reasons, metrics and
//! routes.
//!
//! The same code describes a release and today's binary, as short facts. Today's may have more, but none fewer.

pub mod commands;
pub mod flags;
pub mod http;
pub mod reasons;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use costatus_devcluster::{PATIENCE, wait_for};
use serde::{Deserialize, Serialize};

use super::scenario::Scenario;
use super::{kept, read, recordings};
use crate::support::costatus;

/// Facts by their subject, such as `exit status 1` of `status absent`.
#[derive(Default, Deserialize, Serialize)]
pub struct Facts(BTreeMap<String, BTreeSet<String>>);

impl Facts {
    fn add(&mut self, subject: &str, fact: impl Into<String>) {
        self.0.entry(subject.to_owned()).or_default().insert(fact.into());
    }

    /// Fails unless these include all that any release recorded in `file`.
    fn include_the_recorded(&self, file: &str) -> Result<()> {
        for recording in recordings()? {
            let recorded: Self = serde_json::from_str(&read(&recording.join(file))?)?;
            let mut lost = Vec::new();
            for (subject, facts) in &recorded.0 {
                let today = self.0.get(subject).cloned().unwrap_or_default();
                lost.extend(facts.difference(&today).map(|fact| format!("{subject}: lacks {fact}")));
            }
            kept(&recording, &lost)?;
        }
        Ok(())
    }
}

#[tokio::test]
#[ignore = "run by make check-compat"]
async fn every_flag_is_still_there() -> Result<()> {
    flags::describe(costatus()).await?.include_the_recorded(flags::FILE)
}

#[tokio::test]
#[ignore = "run by make check-compat"]
async fn a_running_operator_still_shows_all_that_a_release_did() -> Result<()> {
    let scenario = Scenario::play(costatus()).await?;
    // Events and series can lag behind the conditions that the scenario waits for.
    let reasons = wait_for("the reasons", PATIENCE, || async {
        reasons::describe(&scenario).await?.include_the_recorded(reasons::FILE)
    });
    let http = wait_for("the routes and metrics", PATIENCE, || async {
        http::describe(&scenario.operator).await?.include_the_recorded(http::FILE)
    });
    let (reasons, http) = tokio::join!(reasons, http);
    let commands =
        commands::describe(costatus(), &scenario.cluster).await?.include_the_recorded(commands::FILE);

    // The scenario is slow to set up, so one run names all that is broken.
    let broken: Vec<_> = [reasons, http, commands]
        .into_iter()
        .filter_map(Result::err)
        .map(|error| format!("{error:#}"))
        .collect();
    ensure!(broken.is_empty(), "{}", broken.join("\n\n"));
    Ok(())
}

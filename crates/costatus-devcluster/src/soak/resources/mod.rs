//! Custom resources that fail, stall and vanish, and one that only changes.
//!
//! As with the `workloads`, each has a config and a ClusterOperator of its own, and they keep the same cycle. Once a
//! trouble has raised its alarm, the config gets a new version, which must wait for the repair.

mod checker;
mod story;

use std::time::Duration;

use anyhow::Result;
use serde_json::json;
use tokio::time::sleep;

use self::checker::{ERROR, Event, ROLLOUT, Trouble};
use self::story::Story;
use super::Report;
use super::plan::{REPAIR_ROUND, ROUNDS_PER_CYCLE};
use crate::queues::{Queues, State};
use crate::{Cluster, PATIENCE, Status};

const NAMESPACE: &str = "soak-resources";

/// Each name is that of a Queue, its config and its ClusterOperator.
const SUBJECTS: [(&str, Option<Trouble>); 4] = [
    ("queue-fails", Some(Trouble::Fails)),
    ("queue-stalls", Some(Trouble::Stalls)),
    ("queue-vanishes", Some(Trouble::Vanishes)),
    ("queue-changes", None),
];

struct Subject {
    name: &'static str,
    trouble: Option<Trouble>,
    generation: i64,
    story: Story,
}

pub(super) struct Resources<'a> {
    cluster: &'a Cluster,
    queues: Queues,
    subjects: Vec<Subject>,
    broken: bool,
    troubles: usize,
    harmless_changes: usize,
}

impl<'a> Resources<'a> {
    /// Returns when every subject is healthy.
    pub(super) async fn install(cluster: &'a Cluster) -> Result<Self> {
        let queues = Queues::install(cluster, NAMESPACE).await?;
        let mut subjects = Vec::new();
        for (name, trouble) in SUBJECTS {
            let history = cluster.history(name).await?;
            queues.create(name, &json!({})).await?;
            cluster.apply(&config(&queues, name, 0)).await?;
            history.wait_until(name, PATIENCE, Status::is_healthy).await?;
            let story = Story::new(format!("Queue {NAMESPACE}/{name}"), history);
            subjects.push(Subject { name, trouble, generation: 1, story });
        }
        Ok(Self { cluster, queues, subjects, broken: false, troubles: 0, harmless_changes: 0 })
    }

    /// Starts or ends the troubles if it is their turn. `round` counts from 0.
    pub(super) async fn before_round(&mut self, round: usize) -> Result<()> {
        match round % ROUNDS_PER_CYCLE {
            0 => self.start_troubles().await,
            REPAIR_ROUND => self.repair().await,
            _ => Ok(()),
        }
    }

    /// Waits for the alarms of new troubles, and then asks for a new version.
    ///
    /// Before its alarm, the operator may not know of a trouble, and could rightly release the version.
    pub(super) async fn before_faults(&mut self, round: usize) -> Result<()> {
        if !round.is_multiple_of(ROUNDS_PER_CYCLE) {
            return Ok(());
        }
        self.settle().await?;
        let version = 1 + round / ROUNDS_PER_CYCLE;
        for subject in &mut self.subjects {
            subject.story.note(Event::Target(version.to_string())).await?;
            self.cluster.apply(&config(&self.queues, subject.name, version)).await?;
        }
        Ok(())
    }

    pub(super) async fn after_round(&mut self, round: usize) -> Result<()> {
        if round % ROUNDS_PER_CYCLE == REPAIR_ROUND {
            self.settle().await?;
            self.note(Event::Recovered).await?;
            self.troubles += self.subjects.iter().filter(|subject| subject.trouble.is_some()).count();
        }
        self.note(Event::RoundEnded).await
    }

    /// Changes statuses and a spec, but no subject's health.
    pub(super) async fn churn(&mut self) -> Result<()> {
        for subject in &mut self.subjects {
            let state = match subject.trouble {
                None => {
                    subject.generation = self.queues.edit(subject.name).await?;
                    State::Open
                }
                Some(Trouble::Fails) if self.broken => State::Jammed,
                Some(_) if self.broken => continue,
                Some(_) => State::Open,
            };
            self.harmless_changes += 1;
            self.queues.set_status(subject.name, subject.generation, state, self.harmless_changes).await?;
        }
        Ok(())
    }

    pub(super) async fn note_refusals(&mut self) -> Result<()> {
        self.note(Event::Refusals).await
    }

    pub(super) async fn catch_up(&mut self) -> Result<()> {
        for subject in &mut self.subjects {
            subject.story.catch_up().await?;
        }
        Ok(())
    }

    pub(super) fn add_to(&self, report: &mut Report) {
        report.versions += self.subjects.iter().map(|subject| subject.story.versions()).sum::<usize>();
        report.resource_troubles = self.troubles;
        report.harmless_resource_changes = self.harmless_changes;
    }

    async fn note(&mut self, event: Event) -> Result<()> {
        for subject in &mut self.subjects {
            subject.story.note(event.clone()).await?;
        }
        Ok(())
    }

    async fn start_troubles(&mut self) -> Result<()> {
        self.broken = true;
        for subject in &mut self.subjects {
            let Some(trouble) = subject.trouble else { continue };
            subject.story.note(Event::Broken(trouble)).await?;
            match trouble {
                Trouble::Fails => {
                    self.queues.set_status(subject.name, subject.generation, State::Jammed, 0).await?
                }
                Trouble::Stalls => subject.generation = self.queues.edit(subject.name).await?,
                Trouble::Vanishes => self.queues.delete(subject.name).await?,
            }
        }
        Ok(())
    }

    async fn repair(&mut self) -> Result<()> {
        self.broken = false;
        for subject in &mut self.subjects {
            let Some(trouble) = subject.trouble else { continue };
            subject.story.note(Event::Repaired).await?;
            match trouble {
                Trouble::Vanishes => self.queues.create(subject.name, &json!({})).await?,
                Trouble::Fails | Trouble::Stalls => {
                    self.queues.set_status(subject.name, subject.generation, State::Open, 0).await?;
                }
            }
        }
        Ok(())
    }

    /// Waits with no faults until each status is right. The checkers set the deadline.
    async fn settle(&mut self) -> Result<()> {
        self.catch_up().await?;
        while !self.subjects.iter().all(|subject| subject.story.is_right()) {
            // A turn counts as one second however long it took, so a stalled machine uses up no promise.
            sleep(Duration::from_secs(1)).await;
            self.note(Event::Waited).await?;
        }
        Ok(())
    }
}

fn config(queues: &Queues, name: &str, version: usize) -> String {
    let resources = queues.resources(&format!("name: {name}"));
    format!(
        "{{apiVersion: costatus.dev/v1, kind: OperatorConfig, metadata: {{name: {name}}},
          spec: {{version: '{version}', {resources}, timeouts: {{error: {ERROR:?}, rollout: {ROLLOUT:?}}}}}}}"
    )
}

//! Workloads that misbehave, and others that only change, beside the soak's main component.
//!
//! Each has a config and a ClusterOperator of its own, so that an alarm has one possible cause. They share
//! the replicas and their faults. The troubles start together, and once each has raised its alarm they stand
//! through several rounds. They are repaired among the faults of another. The harmless changes never stop.

mod checker;
mod journal;
mod subjects;

use std::time::Duration;

use anyhow::{Result, ensure};
use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::{Node, Pod};
use kube::api::{DeleteParams, ListParams, Patch, PatchParams};
use kube::{Api, Client, ResourceExt};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use self::checker::{Alarm, Event};
use self::journal::{Journal, Story};
use self::subjects::{Churn, DYING_NODE, EDGE, NAMESPACE, REBOOTING_NODES, Role, SUBJECTS, Subject, Trouble};
use super::Report;
use super::plan::{REPAIR_ROUND, ROUNDS_PER_CYCLE};
use crate::{Behaviour, Cluster, PATIENCE};

pub(super) struct Workloads<'a> {
    cluster: &'a Cluster,
    client: Client,
    journal: Journal,
    random: fastrand::Rng,
    /// The tag of the image that hangs, while it does.
    hung_tag: Option<usize>,
    troubles: usize,
    harmless_changes: usize,
}

fn troubles() -> impl Iterator<Item = (Subject, Trouble)> {
    SUBJECTS.into_iter().filter_map(|subject| match subject.role {
        Role::Trouble(trouble) => Some((subject, trouble)),
        Role::Churn(_) => None,
    })
}

fn is_troubled(subject: &Subject) -> bool {
    matches!(subject.role, Role::Trouble(_))
}

fn is_healthy(story: &Story) -> bool {
    story.published && story.checker.is_at_rest() && story.checker.raised().is_empty()
}

/// Removes an app's pods with no grace, so that the runs which then end in a crash are all short.
///
/// A recovery takes twice the longest such run, and a pod that was healthy before may have run for minutes.
pub(super) async fn discard_pods(client: Client, namespace: &str, app: &str) -> Result<()> {
    let (at_once, app) = (DeleteParams::default().grace_period(0), format!("app={app}"));
    let pods = Api::<Pod>::namespaced(client, namespace);
    Ok(pods.delete_collection(&at_once, &ListParams::default().labels(&app)).await.map(drop)?)
}

impl<'a> Workloads<'a> {
    /// Returns when every subject is healthy.
    pub(super) async fn install(cluster: &'a Cluster, seed: u64) -> Result<Self> {
        let (client, journal) = (cluster.client()?, Journal::start(cluster).await?);
        let edge = Patch::Merge(json!({
            "metadata": {"labels": {EDGE: "yes"}},
            "spec": {"taints": [{"key": EDGE, "effect": "NoSchedule"}]},
        }));
        for node in REBOOTING_NODES.into_iter().chain([DYING_NODE]) {
            cluster.kubelet().add_node(node).await?;
            Api::<Node>::all(client.clone()).patch(node, &PatchParams::default(), &edge).await?;
        }
        cluster.create_namespace(NAMESPACE).await?;
        for subject in SUBJECTS {
            let (kubelet, image) = (cluster.kubelet(), subject.image(0));
            match subject.role {
                Role::Churn(Churn::Scaling) => {
                    kubelet.set_image(&image, Behaviour::StartsAfter(Duration::from_millis(1500)));
                }
                Role::Churn(Churn::Replacements) => kubelet.set_drain(&image, Duration::from_secs(10)),
                _ => {}
            }
            cluster.apply(&subject.workload()).await?;
            cluster.apply(&subject.config()).await?;
        }
        let random = fastrand::Rng::with_seed(seed);
        let workloads =
            Self { cluster, client, journal, random, hung_tag: None, troubles: 0, harmless_changes: 0 };
        let deadline = Instant::now() + PATIENCE;
        while !workloads.has_reached("health", deadline, is_healthy)? {
            sleep(Duration::from_millis(200)).await;
        }
        workloads.journal.note(|_| true, Event::Recovered).await?;
        Ok(workloads)
    }

    /// `round` counts from 0.
    pub(super) async fn before_round(&mut self, round: usize) -> Result<()> {
        match round % ROUNDS_PER_CYCLE {
            0 => {
                self.start_troubles(1 + round / ROUNDS_PER_CYCLE).await?;
                self.wait("an alarm", |story| match story.subject.role {
                    Role::Trouble(trouble) => story.checker.raised().contains(&Alarm::of(trouble)),
                    Role::Churn(_) => true,
                })
                .await
            }
            REPAIR_ROUND => self.repair().await,
            _ => Ok(()),
        }
    }

    pub(super) async fn after_round(&mut self, round: usize) -> Result<()> {
        if round % ROUNDS_PER_CYCLE == REPAIR_ROUND {
            self.wait("a recovery", |story| !is_troubled(&story.subject) || is_healthy(story)).await?;
            self.journal.note(is_troubled, Event::Recovered).await?;
            self.troubles += troubles().count();
        }
        self.journal.note(|_| true, Event::RoundEnded).await?;
        self.journal.check().map(drop)
    }

    pub(super) async fn note_refusals(&self) -> Result<()> {
        self.journal.note(|_| true, Event::Refusals).await
    }

    pub(super) async fn catch_up(&self) -> Result<()> {
        self.journal.catch_up().await
    }

    /// Checks everything that is stored now.
    pub(super) async fn check(&self) -> Result<()> {
        self.journal.catch_up().await?;
        self.journal.check().map(drop)
    }

    pub(super) fn add_to(&self, report: &mut Report) -> Result<()> {
        report.versions += self.journal.check()?;
        report.troubles = self.troubles;
        report.harmless_changes = self.harmless_changes;
        Ok(())
    }

    /// Scales the hung rollout, and makes some harmless changes to workloads that are settled.
    pub(super) async fn churn(&mut self) -> Result<()> {
        self.journal.catch_up().await?;
        for (subject, at_rest) in self.journal.find(|story| Some((story.subject, story.checker.is_at_rest())))
        {
            // Both are drawn in any case, so that timing does not shift the seed's later draws.
            let (dice, replicas) = (self.random.usize(..12), self.random.u32(..4));
            match (subject.role, dice) {
                (Role::Trouble(Trouble::Hangs), 0..4)
                    if self.hung_tag.is_some() && self.has_alarm(subject) =>
                {
                    self.patch(subject, json!({"replicas": 3 + replicas})).await?;
                }
                (Role::Churn(churn), _) if at_rest => self.change(subject, churn, dice, replicas).await?,
                _ => {}
            }
        }
        Ok(())
    }

    fn has_alarm(&self, subject: Subject) -> bool {
        let raised = |story: &Story| story.subject.name == subject.name && !story.checker.raised().is_empty();
        !self.journal.find(|story| raised(story).then_some(())).is_empty()
    }

    async fn change(&mut self, subject: Subject, churn: Churn, dice: usize, replicas: u32) -> Result<()> {
        match (churn, dice) {
            (Churn::Scaling, _) => self.patch(subject, json!({"replicas": replicas})).await?,
            (Churn::Replacements, 0..2) => {
                let metadata = json!({"annotations": {"restarted": jiff::Timestamp::now()}});
                self.patch(subject, json!({"template": {"metadata": metadata}})).await?;
            }
            (Churn::Replacements, 2..4) => self.delete_one_pod(subject).await?,
            (Churn::Reboots, 0..2) => {
                self.cluster.kubelet().reboot_node(REBOOTING_NODES[dice], Duration::ZERO).await?;
            }
            _ => return Ok(()),
        }
        self.harmless_changes += 1;
        Ok(())
    }

    async fn delete_one_pod(&self, subject: Subject) -> Result<()> {
        let pods = Api::<Pod>::namespaced(self.client.clone(), NAMESPACE);
        let listed = pods.list(&ListParams::default().labels(&format!("app={}", subject.name))).await?;
        if let Some(pod) = listed.iter().find(|pod| pod.metadata.deletion_timestamp.is_none()) {
            pods.delete(&pod.name_any(), &DeleteParams::default()).await?;
        }
        Ok(())
    }

    /// Patches the spec of a subject that is a Deployment.
    async fn patch(&self, subject: Subject, spec: Value) -> Result<()> {
        let deployments = Api::<Deployment>::namespaced(self.client.clone(), NAMESPACE);
        let patch = Patch::Strategic(json!({"spec": spec}));
        Ok(deployments.patch(subject.name, &PatchParams::default(), &patch).await.map(drop)?)
    }

    async fn start_troubles(&mut self, new_tag: usize) -> Result<()> {
        let kubelet = self.cluster.kubelet();
        for (subject, trouble) in troubles() {
            self.journal.note(|it| it.name == subject.name, Event::Broken(trouble)).await?;
            match trouble {
                Trouble::Crashes { run, exit_code } => {
                    discard_pods(self.client.clone(), NAMESPACE, subject.name).await?;
                    kubelet.set_image(&subject.image(0), Behaviour::CrashesAfter { run, exit_code });
                }
                Trouble::Flaps(period) => kubelet.set_image(&subject.image(0), Behaviour::Flap(period)),
                Trouble::LosesNode => kubelet.set_node_up(DYING_NODE, false).await?,
                Trouble::Hangs => {
                    let image = subject.image(new_tag);
                    kubelet.hold(&image);
                    let pod = json!({"spec": {"containers": [{"name": "main", "image": image}]}});
                    self.patch(subject, json!({"template": pod})).await?;
                    self.hung_tag = Some(new_tag);
                }
            }
        }
        Ok(())
    }

    async fn repair(&mut self) -> Result<()> {
        self.journal.note(is_troubled, Event::Repaired).await?;
        let kubelet = self.cluster.kubelet();
        for (subject, trouble) in troubles() {
            match trouble {
                Trouble::Crashes { .. } | Trouble::Flaps(_) => kubelet.heal(&subject.image(0)),
                Trouble::LosesNode => kubelet.reboot_node(DYING_NODE, Duration::ZERO).await?,
                Trouble::Hangs => kubelet.heal(&subject.image(self.hung_tag.take().unwrap_or_default())),
            }
        }
        Ok(())
    }

    /// Waits with no faults, while the harmless changes go on.
    async fn wait(&mut self, what: &str, done: impl Fn(&Story) -> bool) -> Result<()> {
        let deadline = Instant::now() + PATIENCE;
        self.journal.catch_up().await?;
        while !self.has_reached(what, deadline, &done)? {
            self.churn().await?;
            // A turn counts as one second however long it took, so a stalled machine uses up no promise.
            sleep(Duration::from_secs(1)).await;
            self.journal.note(is_troubled, Event::Waited).await?;
        }
        Ok(())
    }

    fn has_reached(&self, what: &str, deadline: Instant, done: impl Fn(&Story) -> bool) -> Result<bool> {
        self.journal.check()?;
        let describe =
            |story: &Story| format!("{}: waited in vain for {what}\n{}", story.subject.name, story.tail());
        let late = self.journal.find(|story| (!done(story)).then(|| describe(story)));
        ensure!(late.is_empty() || Instant::now() < deadline, "{}", late.join("\n"));
        Ok(late.is_empty())
    }
}

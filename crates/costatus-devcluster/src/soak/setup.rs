//! What the rounds and the faults of a soak act on.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use jiff::Timestamp;
use k8s_openapi::api::coordination::v1::Lease;
use kube::Api;

use super::crowd::Crowd;
use super::journal::Journal;
use super::resources::Resources;
use super::workloads::Workloads;
use super::world::World;
use crate::{Cluster, Operator, PATIENCE, Proxy, TokenFile, wait_for};

pub(super) const LEASE: Duration = Duration::from_secs(3);
/// The user of each replica.
pub(super) const USERS: [&str; 2] = ["replica-1", "replica-2"];

/// A position in each replica's log.
pub(super) type LogMarks = [u64; 2];

pub(super) struct Soak<'a> {
    pub(super) cluster: &'a Cluster,
    pub(super) proxy: Proxy,
    pub(super) replicas: [Operator; 2],
    pub(super) tokens: [TokenFile; 2],
    /// Up to where the logs have been searched for a panic.
    pub(super) searched: LogMarks,
    pub(super) journal: Journal,
    pub(super) world: World,
    pub(super) workloads: Workloads<'a>,
    pub(super) resources: Resources<'a>,
    pub(super) crowd: Crowd,
    pub(super) random: fastrand::Rng,
}

impl Soak<'_> {
    pub(super) async fn leader(&self) -> Result<usize> {
        wait_for("a leader", PATIENCE, || async {
            let mut leaders = Vec::new();
            for (index, replica) in self.replicas.iter().enumerate() {
                let metrics = replica.metrics().await.unwrap_or_default();
                leaders.extend(metrics.lines().any(|line| line == "costatus_leader 1").then_some(index));
            }
            // One that has just been thawed may not know yet that its term is over.
            let [leader] = leaders[..] else { bail!("{} replicas export costatus_leader 1", leaders.len()) };
            Ok(leader)
        })
        .await
    }

    pub(super) async fn wait_for_renewal(&self, after: Timestamp) -> Result<()> {
        let leases = Api::<Lease>::namespaced(self.cluster.client()?, "costatus");
        wait_for("a renewal of the Lease", PATIENCE, || async {
            let renewed = leases.get("costatus").await?.spec.and_then(|spec| spec.renew_time);
            ensure!(renewed.as_ref().is_some_and(|time| time.0 > after), "it was renewed at {renewed:?}");
            Ok(())
        })
        .await
    }

    pub(super) fn log_marks(&self) -> Result<LogMarks> {
        let [first, second] = self.replicas.each_ref().map(|replica| replica.log_path().metadata());
        Ok([first?.len(), second?.len()])
    }

    fn logs_since(&self, marks: LogMarks) -> Result<String> {
        let mut logs = Vec::new();
        for (replica, mark) in self.replicas.iter().zip(marks) {
            let mut file = File::open(replica.log_path())?;
            file.seek(SeekFrom::Start(mark))?;
            file.read_to_end(&mut logs)?;
        }
        Ok(String::from_utf8_lossy(&logs).into_owned())
    }

    /// The Lease does not tell, as a replica may lose it and take it again.
    pub(super) fn term_changed_since(&self, marks: LogMarks) -> Result<bool> {
        let logs = self.logs_since(marks)?;
        Ok(logs.contains("back to standby") || logs.contains("leading"))
    }

    pub(super) fn check_replicas(&mut self) -> Result<()> {
        if let Some(status) = self.replicas.iter_mut().find_map(Operator::exit_status) {
            bail!("a replica ended by itself ({status})");
        }
        let marks = self.log_marks()?;
        ensure!(!self.logs_since(self.searched)?.contains("panicked at"), "a replica panicked");
        self.searched = marks;
        Ok(())
    }
}

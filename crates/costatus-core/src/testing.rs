//! A StatusManager for tests: the merge with no cluster, on a clock that the test moves.

use std::sync::Arc;
use std::time::Duration;

use costatus_api::{ClusterOperatorStatus, OperatorCondition};
use jiff::Timestamp;

use crate::status::{
    Fault, GenerationStart, MergeInputs, Merged, SourceReport, SourceState, State, StatusGoal, Target, merge,
};
use crate::time::after;
use crate::{Finding, Timeouts};

pub fn minutes(count: u64) -> Duration {
    Duration::from_mins(count)
}

#[derive(Clone)]
pub struct FakeManager {
    pub inputs: MergeInputs,
    pub state: State,
    pub now: Timestamp,
    pub deadline: Option<Timestamp>,
}

impl FakeManager {
    pub fn new(sources: &[&str]) -> Self {
        let sources = sources.iter().map(|name| ((*name).to_owned(), SourceState::default())).collect();
        let inputs = MergeInputs { sources, goal: Some(Arc::default()), ..MergeInputs::default() };
        Self { inputs, state: State::default(), now: "2030-01-01T00:00:00Z".parse().unwrap(), deadline: None }
    }

    pub fn set_target(&mut self, target: Target) -> u64 {
        let revision = self.inputs.goal.as_ref().map_or(0, |goal| goal.revision) + 1;
        self.inputs.goal = Some(Arc::new(StatusGoal { revision, target, ..StatusGoal::default() }));
        revision
    }

    /// The process sees the config's present generation for the first time.
    pub fn start_generation(&mut self, grace: Duration) {
        let by_edit = self.inputs.generation_start.is_some();
        let generation = self.inputs.goal.as_ref().map_or(0, |goal| goal.generation);
        self.inputs.generation_start = Some(GenerationStart { generation, at: self.now, by_edit, grace });
    }

    pub fn send(&mut self, source: &str, report: SourceReport) {
        self.inputs.sources.get_mut(source).unwrap().report(report, self.now);
    }

    pub fn report(&mut self, source: &str, findings: impl IntoIterator<Item = Finding>) {
        self.send(
            source,
            SourceReport { findings: findings.into_iter().collect(), ..SourceReport::default() },
        );
        self.publish();
    }

    pub fn fail(&mut self, source: &str, fault: fn(String, Duration) -> Fault) {
        self.inputs
            .sources
            .get_mut(source)
            .unwrap()
            .fail(fault("no".into(), Timeouts::default().error), self.now);
        self.publish();
    }

    pub fn publish(&mut self) {
        self.inputs.sources.values_mut().for_each(|state| state.advance(self.now));
        let Merged { state, deadline, .. } = merge(&self.inputs, &self.state, self.now);
        let written = state != self.state;
        self.state = state;
        self.deadline = deadline;
        if written {
            self.state.ledger.written_at = Some(self.now);
        }
    }

    pub fn advance(&mut self, time: Duration) {
        self.now = after(self.now, time);
        self.publish();
    }

    /// The status as the API server would give it back.
    pub fn stored(&self) -> ClusterOperatorStatus {
        serde_json::from_str(
            &serde_json::to_string(&self.state.over(&ClusterOperatorStatus::default())).unwrap(),
        )
        .unwrap()
    }

    pub fn restart_from(&mut self, status: &ClusterOperatorStatus, downtime: Duration) {
        self.state = State::restore(status).0;
        self.inputs.sources.values_mut().for_each(|state| *state = SourceState::default());
        self.advance(downtime);
    }

    pub fn restart(&mut self, downtime: Duration) {
        self.restart_from(&self.stored(), downtime);
    }

    pub fn condition(&self, type_: &str) -> OperatorCondition {
        self.state.condition(type_).unwrap().clone()
    }

    /// Such as `True Deploying`.
    pub fn status_and_reason(&self, type_: &str) -> String {
        let condition = self.condition(type_);
        format!("{} {}", condition.status, condition.reason)
    }

    pub fn version(&self) -> Option<&str> {
        self.state.ledger.version.as_deref()
    }
}

//! The two things that happen for every update: decoding a workload, and the merge.

use std::sync::Arc;

use costatus_api::WorkloadKind;
use costatus_core::Finding;
use costatus_core::status::{MergeInputs, SourceReport, SourceState, State, merge};
use costatus_core::workload::Workload;
use divan::{Bencher, black_box};
use jiff::Timestamp;
use serde_json::json;

fn main() {
    divan::main();
}

#[divan::bench(args = [0, 10, 1000])]
fn merge_five_sources(bencher: Bencher, findings: usize) {
    let now = Timestamp::UNIX_EPOCH;
    let source_state = |source: usize| {
        let finding = |n| {
            Finding::degraded("PodsFailing", format!("ns/w{n} has 2 of 3 pods available"))
                .about(format!("ns/w{n}"))
        };
        let mut state = SourceState::default();
        state.report(
            SourceReport {
                findings: (source..findings).step_by(5).map(finding).collect(),
                ..SourceReport::default()
            },
            now,
        );
        (format!("Source{source}"), state)
    };
    let inputs = MergeInputs {
        goal: Some(Arc::default()),
        sources: (0..5).map(source_state).collect(),
        ..MergeInputs::default()
    };
    let previous = merge(&inputs, &State::default(), now).state;
    bencher.bench(|| merge(black_box(&inputs), &previous, now));
}

#[divan::bench]
fn decode_a_deployment_of_4_kb(bencher: Bencher) {
    let env: Vec<_> =
        (0..44).map(|n| json!({"name": format!("SETTING_{n:02}"), "value": "v".repeat(60)})).collect();
    let json = json!({
        "metadata": {"namespace": "ns", "name": "web", "uid": "u", "generation": 1, "labels": {"app": "web"}},
        "spec": {"replicas": 3, "selector": {"matchLabels": {"app": "web"}}, "template": {"spec": {"containers": [{"env": env}]}}},
        "status": {"observedGeneration": 1, "replicas": 3, "updatedReplicas": 3, "availableReplicas": 3},
    })
    .to_string();
    bencher.bench(|| Workload::decode(WorkloadKind::Deployment, black_box(&json)));
}

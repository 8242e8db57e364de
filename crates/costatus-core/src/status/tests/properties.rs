//! What holds for any history of reports. The seed is fixed; `PROPTEST_CASES` runs more cases.

use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::status::{DEGRADED, Fault, SourceReport, Target, merge};
use crate::testing::FakeManager;
use crate::{Finding, Impact};

const SOURCES: [&str; 3] = ["A", "B", "C"];

#[derive(Clone, Debug)]
enum Step {
    SourceReport(usize, Vec<Finding>),
    Unreadable(usize),
    Wait(u64),
    Restart(u64),
    SetTarget(u8),
}

fn findings() -> impl Strategy<Value = Vec<Finding>> {
    let impacts = vec![
        Impact::Degraded,
        Impact::Degraded,
        Impact::Unavailable,
        Impact::Progressing,
        Impact::NotUpgradeable,
        Impact::Held,
    ];
    let parts = (prop::sample::select(impacts), "[xy]", "[PQ]", prop::sample::select(vec![0, 60, 300]));
    let finding = parts.prop_map(|(impact, object, reason, grace)| {
        Finding::new(impact, reason.as_str().into(), format!("{reason} of {object}"))
            .about(object)
            .after(Duration::from_secs(grace))
    });
    prop::collection::vec(finding, 0..4)
}

fn history() -> impl Strategy<Value = Vec<Step>> {
    let step = prop_oneof![
        5 => (0..3usize, findings()).prop_map(|(source, findings)| Step::SourceReport(source, findings)),
        1 => (0..3usize).prop_map(Step::Unreadable),
        2 => (1..200u64).prop_map(Step::Wait),
        1 => (1..200u64).prop_map(Step::Restart),
        1 => (0..3u8).prop_map(Step::SetTarget),
    ];
    prop::collection::vec(step, 0..25)
}

fn take(manager: &mut FakeManager, step: &Step) {
    match step {
        Step::SourceReport(source, findings) => manager.report(SOURCES[*source], findings.clone()),
        Step::Unreadable(source) => manager.fail(SOURCES[*source], Fault::Unreadable),
        Step::Wait(seconds) => manager.advance(Duration::from_secs(*seconds)),
        Step::Restart(seconds) => manager.restart(Duration::from_secs(*seconds)),
        Step::SetTarget(version) => {
            manager.set_target(Target::Version(version.to_string()));
            manager.publish();
        }
    }
}

fn after(history: &[Step]) -> FakeManager {
    let mut manager = FakeManager::new(&SOURCES);
    manager.publish();
    history.iter().for_each(|step| take(&mut manager, step));
    manager
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_order_of_arrival_is_irrelevant(history in history(), reports in [findings(), findings(), findings()], seed: u64) {
        let outcomes = [0, seed].map(|seed| {
            let (mut manager, mut random) = (after(&history), fastrand::Rng::with_seed(seed));
            let mut order: Vec<_> = SOURCES.into_iter().zip(reports.clone()).collect();
            random.shuffle(&mut order);
            for (source, mut findings) in order {
                random.shuffle(&mut findings);
                manager.send(source, SourceReport { findings, ..SourceReport::default() });
            }
            manager.publish();
            (manager.state, manager.deadline)
        });
        prop_assert_eq!(&outcomes[0], &outcomes[1]);
    }

    #[test]
    fn merging_twice_changes_nothing(history in history()) {
        let manager = after(&history);
        prop_assert_eq!(merge(&manager.inputs, &manager.state, manager.now).state, manager.state);
    }

    #[test]
    fn no_report_clears_another_sources_failure(history in history(), reporter in 0..3usize, findings in findings()) {
        let mut manager = after(&history);
        let others = |manager: &FakeManager| -> Vec<String> {
            let message = manager.condition(DEGRADED).message;
            message.lines().filter(|line| !line.starts_with(SOURCES[reporter])).map(str::to_owned).collect()
        };
        let before = others(&manager);
        manager.report(SOURCES[reporter], findings);
        prop_assert!(before.is_empty() || manager.condition(DEGRADED).is_true());
        prop_assert_eq!(others(&manager), before);
    }

    #[test]
    fn the_transition_time_moves_only_with_the_status(history in history()) {
        let mut manager = after(&[]);
        for step in &history {
            let before = manager.state.conditions.clone();
            take(&mut manager, step);
            for (old, new) in before.iter().zip(&manager.state.conditions) {
                let expected = if old.status == new.status { old.last_transition_time } else { manager.now };
                prop_assert_eq!(new.last_transition_time, expected);
            }
        }
    }

    #[test]
    fn nothing_changes_before_the_deadline(history in history()) {
        let manager = after(&history);
        let then = manager.deadline.map_or(jiff::Timestamp::MAX, |deadline| deadline - Duration::from_millis(1));
        prop_assert_eq!(merge(&manager.inputs, &manager.state, then).state, manager.state);
    }
}

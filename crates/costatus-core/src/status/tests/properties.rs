//! What holds for any history of reports. The seed is fixed; `PROPTEST_CASES` runs more cases.

use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::status::{DEGRADED, Fault, SourceReport, Target, merge};
use crate::testing::World;
use crate::{Finding, Impact};

const SOURCES: [&str; 3] = ["A", "B", "C"];

#[derive(Clone, Debug)]
enum Step {
    SourceReport(usize, Vec<Finding>),
    Blind(usize),
    Wait(u64),
    Restart(u64),
    Aim(u8),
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
        1 => (0..3usize).prop_map(Step::Blind),
        2 => (1..200u64).prop_map(Step::Wait),
        1 => (1..200u64).prop_map(Step::Restart),
        1 => (0..3u8).prop_map(Step::Aim),
    ];
    prop::collection::vec(step, 0..25)
}

fn take(world: &mut World, step: &Step) {
    match step {
        Step::SourceReport(source, findings) => world.report(SOURCES[*source], findings.clone()),
        Step::Blind(source) => world.fail(SOURCES[*source], Fault::Unreadable),
        Step::Wait(seconds) => world.pass(Duration::from_secs(*seconds)),
        Step::Restart(seconds) => world.restart(Duration::from_secs(*seconds)),
        Step::Aim(version) => {
            world.aim(Target::Version(version.to_string()));
            world.publish();
        }
    }
}

fn after(history: &[Step]) -> World {
    let mut world = World::new(&SOURCES);
    world.publish();
    history.iter().for_each(|step| take(&mut world, step));
    world
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_order_of_arrival_is_irrelevant(history in history(), reports in [findings(), findings(), findings()], seed: u64) {
        let outcomes = [0, seed].map(|seed| {
            let (mut world, mut random) = (after(&history), fastrand::Rng::with_seed(seed));
            let mut order: Vec<_> = SOURCES.into_iter().zip(reports.clone()).collect();
            random.shuffle(&mut order);
            for (source, mut findings) in order {
                random.shuffle(&mut findings);
                world.send(source, SourceReport { findings, ..SourceReport::default() });
            }
            world.publish();
            (world.state, world.deadline)
        });
        prop_assert_eq!(&outcomes[0], &outcomes[1]);
    }

    #[test]
    fn merging_twice_changes_nothing(history in history()) {
        let world = after(&history);
        prop_assert_eq!(merge(&world.inputs, &world.state, world.now).state, world.state);
    }

    #[test]
    fn no_report_clears_another_sources_failure(history in history(), speaker in 0..3usize, findings in findings()) {
        let mut world = after(&history);
        let others = |world: &World| -> Vec<String> {
            let message = world.condition(DEGRADED).message;
            message.lines().filter(|line| !line.starts_with(SOURCES[speaker])).map(str::to_owned).collect()
        };
        let before = others(&world);
        world.report(SOURCES[speaker], findings);
        prop_assert!(before.is_empty() || world.condition(DEGRADED).is_true());
        prop_assert_eq!(others(&world), before);
    }

    #[test]
    fn the_transition_time_moves_only_with_the_status(history in history()) {
        let mut world = after(&[]);
        for step in &history {
            let before = world.state.conditions.clone();
            take(&mut world, step);
            for (old, new) in before.iter().zip(&world.state.conditions) {
                let expected = if old.status == new.status { old.last_transition_time } else { world.now };
                prop_assert_eq!(new.last_transition_time, expected);
            }
        }
    }

    #[test]
    fn nothing_changes_before_the_deadline(history in history()) {
        let world = after(&history);
        let then = world.deadline.map_or(jiff::Timestamp::MAX, |deadline| deadline - Duration::from_millis(1));
        prop_assert_eq!(merge(&world.inputs, &world.state, then).state, world.state);
    }
}

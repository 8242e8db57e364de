use super::Event::{Broken, Recovered, Refusals, Repaired, RoundEnded, Waited};
use super::*;
use crate::Condition;

const CRASHES: Trouble = Trouble::Crashes { run: Duration::from_secs(5), exit_code: 1 };
const FLAPS: Trouble = Trouble::Flaps(Duration::from_secs(1));

/// Events with their times in seconds.
type Story = Vec<(u64, Event)>;

fn status(available: &str, degraded: &str, reason: &str) -> Event {
    let condition = |(type_, status): (&str, &str)| Condition {
        type_: type_.into(),
        status: status.into(),
        reason: reason.into(),
        ..Condition::default()
    };
    let conditions = [("Available", available), ("Degraded", degraded)].map(condition).into();
    Event::Published(Status { conditions, ..Status::default() })
}

fn fine() -> Event {
    status("True", "False", "AsExpected")
}

fn degraded() -> Event {
    status("True", "True", "PodsFailing")
}

fn unavailable() -> Event {
    status("False", "False", "WorkloadUnavailable")
}

fn workload(at_rest: bool) -> Event {
    Event::Workload { at_rest }
}

fn pod(ready: bool, last_run: u64) -> Event {
    Event::Pod { name: "p".into(), ready, last_run: Duration::from_secs(last_run) }
}

/// Checks events that follow a clean install at time 0.
fn verdict(story: &[(u64, Event)]) -> Result<()> {
    let install = [unavailable(), pod(true, 0), workload(true), fine(), Recovered].map(|event| (0, event));
    let mut checker = Checker::default();
    install.iter().chain(story).try_for_each(|(at, event)| checker.take(Duration::from_secs(*at), event))
}

/// The last event, and no earlier one, must break the promise.
#[track_caller]
fn assert_caught(story: &[(u64, Event)], expected: &str) {
    verdict(&story[..story.len() - 1]).unwrap();
    let error = verdict(story).unwrap_err().to_string();
    assert!(error.starts_with(expected), "{error}");
}

/// A trouble that starts at 100, long after the install, and has raised `alarm` at 110.
fn raised(trouble: Trouble, alarm: Event, rest: Story) -> Story {
    [vec![(100, Broken(trouble)), (101, pod(false, 5)), (101, workload(false)), (110, alarm)], rest].concat()
}

fn waits(seconds: usize) -> Story {
    vec![(200, Waited); seconds]
}

#[test]
fn an_alarm_that_rises_once_and_clears_after_the_repair_is_right() {
    let crash = vec![(111, pod(true, 5)), (116, pod(false, 5)), (117, degraded())];
    let repair = vec![(120, Repaired), (121, workload(true)), (131, fine()), (132, Recovered)];
    verdict(&raised(CRASHES, degraded(), [crash, repair].concat())).unwrap();
}

#[test]
fn an_alarm_that_clears_while_its_cause_stands_is_a_flap() {
    for (trouble, alarm) in [
        (CRASHES, degraded()),
        (CRASHES, unavailable()),
        (FLAPS, unavailable()),
        (Trouble::LosesNode, unavailable()),
        (Trouble::Hangs, degraded()),
    ] {
        assert_caught(&raised(trouble, alarm, vec![(111, pod(true, 5)), (112, fine())]), "a flap");
    }
}

#[test]
fn one_alarm_does_not_stand_in_for_the_other() {
    assert_caught(&raised(CRASHES, degraded(), vec![(111, unavailable())]), "a flap: Degraded");
}

#[test]
fn a_pod_that_looked_healthy_for_the_proving_time_excuses_a_clear() {
    let clears = |trouble, at| raised(trouble, degraded(), vec![(111, pod(true, 5)), (at, fine())]);
    assert_caught(&clears(CRASHES, 119), "a flap");
    verdict(&clears(CRASHES, 120)).unwrap();
    assert_caught(&clears(FLAPS, 113), "a flap");
    verdict(&clears(FLAPS, 114)).unwrap();
    assert_caught(&clears(Trouble::Hangs, 999), "a flap");
}

#[test]
fn a_pause_in_the_crashes_is_no_excuse_for_ever() {
    let clears =
        |at| raised(CRASHES, degraded(), vec![(111, pod(true, 5)), (125, pod(false, 5)), (at, fine())]);
    verdict(&clears(140)).unwrap();
    assert_caught(&clears(141), "a flap");
}

#[test]
fn an_alarm_over_harmless_changes_is_false() {
    for alarm in [degraded(), unavailable()] {
        let churn = [(10, workload(false)), (14, workload(true)), (15, workload(false)), (19, alarm)];
        assert_caught(&churn, "a false alarm");
    }
}

#[test]
fn a_harmless_change_that_hung_excuses_an_alarm_for_a_while() {
    let hung = |at| [(10, workload(false)), (12, workload(false)), (15, workload(true)), (at, unavailable())];
    verdict(&hung(30)).unwrap();
    assert_caught(&hung(31), "a false alarm");
}

#[test]
fn a_hung_rollout_whose_old_pods_serve_is_no_outage() {
    assert_caught(&raised(Trouble::Hangs, unavailable(), Vec::new()), "a false alarm: Unavailable");
}

#[test]
fn an_alarm_that_returns_after_the_recovery_is_false() {
    let back =
        vec![(120, Repaired), (121, workload(true)), (131, fine()), (131, Recovered), (132, degraded())];
    assert_caught(&raised(CRASHES, degraded(), back), "a false alarm");
}

#[test]
fn an_alarm_may_outlast_its_cause_by_twice_the_longest_run_and_the_lag() {
    for (longest_run, allowed) in [(5, 29), (20, 59)] {
        let repair = vec![(115, pod(false, longest_run)), (120, Repaired), (121, workload(true))];
        let story = raised(CRASHES, degraded(), [repair, waits(allowed + 1)].concat());
        assert_caught(&story, "a false alarm: still Degraded");
    }
}

#[test]
fn the_wait_for_pods_is_not_held_against_the_operator() {
    verdict(&raised(CRASHES, degraded(), [vec![(120, Repaired)], waits(99)].concat())).unwrap();
}

#[test]
fn refused_requests_excuse_only_a_watch_error_and_not_for_ever() {
    let watch_error = || status("True", "True", "WatchError");
    assert_caught(&[(1, Refusals), (2, watch_error()), (3, degraded())], "a false alarm");
    let later = [
        (1, Refusals),
        (2, RoundEnded),
        (3, watch_error()),
        (4, fine()),
        (5, RoundEnded),
        (6, watch_error()),
    ];
    assert_caught(&later, "a false alarm");
    let passing = vec![(111, Refusals), (112, status("False", "True", "WatchError")), (113, unavailable())];
    verdict(&raised(Trouble::LosesNode, unavailable(), passing)).unwrap();
}

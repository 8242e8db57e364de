use super::Event::{Broken, Recovered, Refusals, Repaired, RoundEnded, Target, Waited};
use super::Trouble::{Fails, Stalls, Vanishes};
use super::*;
use crate::{Condition, Version};

/// Events with their times in seconds.
type Story = Vec<(u64, Event)>;

/// With an empty reason, it is not Degraded.
fn status(version: &str, reason: &str, message: &str) -> Status {
    let degraded = if reason.is_empty() { "False" } else { "True" };
    let condition = |(type_, status): (&str, &str)| Condition {
        type_: type_.into(),
        status: status.into(),
        reason: reason.into(),
        message: message.into(),
        ..Condition::default()
    };
    Status {
        conditions: [("Available", "True"), ("Progressing", "False"), ("Degraded", degraded)]
            .map(condition)
            .into(),
        versions: vec![Version { name: "operator".into(), version: version.into() }],
        ..Status::default()
    }
}

fn fine(version: &str) -> Event {
    Event::Published(status(version, "", ""))
}

fn alarm(version: &str, reason: &str) -> Event {
    Event::Published(status(version, reason, "Resources: Queue a/q has failed"))
}

fn watch_error() -> Event {
    Event::Published(status("0", "WatchError", "Resources: can't watch queues"))
}

fn verdict(story: &[(u64, Event)]) -> Result<()> {
    let mut checker = Checker::new("Queue a/q", "0");
    story.iter().try_for_each(|(at, event)| checker.take(Duration::from_secs(*at), event))
}

/// The last event, and no earlier one, must break the promise.
#[track_caller]
fn assert_caught(story: &[(u64, Event)], expected: &str) {
    verdict(&story[..story.len() - 1]).unwrap();
    let error = verdict(story).unwrap_err().to_string();
    assert!(error.starts_with(expected), "{error}");
}

/// A failure that has raised its alarm, and holds back version 1.
fn raised(rest: &[(u64, Event)]) -> Story {
    [&[(0, Broken(Fails)), (4, alarm("0", "ResourceFailed")), (5, Target("1".into()))], rest].concat()
}

fn waits(seconds: usize) -> Story {
    vec![(20, Waited); seconds]
}

#[test]
fn an_alarm_that_clears_after_the_repair_is_right() {
    let repair = [(9, Repaired), (10, alarm("0", "ResourceFailed")), (11, fine("1"))];
    verdict(&[raised(&repair), waits(60)].concat()).unwrap();
}

#[test]
fn an_alarm_that_never_comes_is_a_hidden_failure() {
    for (trouble, seconds) in [(Fails, 20), (Vanishes, 20), (Stalls, 24)] {
        assert_caught(&[vec![(0, Broken(trouble))], waits(seconds)].concat(), "a hidden failure");
    }
}

#[test]
fn an_alarm_that_goes_before_the_repair_is_a_hidden_failure() {
    assert_caught(&raised(&[(6, fine("0"))]), "a hidden failure");
    assert_caught(&raised(&[(6, Refusals), (7, watch_error())]), "a hidden failure");
}

#[test]
fn an_alarm_must_have_its_troubles_reason_and_name_the_resource() {
    assert_caught(&[(0, Broken(Vanishes)), (9, alarm("0", "ResourceFailed"))], "a wrong cause");
    let nameless = Event::Published(status("0", "ResourceFailed", "Resources: Queue a/other has failed"));
    assert_caught(&[(0, Broken(Fails)), (9, nameless)], "a wrong cause");
}

#[test]
fn an_alarm_with_no_cause_is_false() {
    assert_caught(&[(9, alarm("0", "ResourceFailed"))], "a false alarm");
    assert_caught(
        &raised(&[(9, Repaired), (10, fine("1")), (11, alarm("1", "ResourceFailed"))]),
        "a false alarm",
    );
    let mut unavailable = status("0", "", "");
    unavailable.conditions[0].status = "False".into();
    assert_caught(&[(9, Event::Published(unavailable))], "a false alarm");
}

#[test]
fn an_alarm_within_the_grace_is_false_except_in_a_relapse() {
    assert_caught(&[(0, Broken(Stalls)), (6, alarm("0", "ResourceStuck"))], "a false alarm");
    let again = |at| {
        let repair = [(9, Repaired), (10, fine("1")), (10, Recovered)];
        [raised(&repair), vec![(at, Broken(Fails)), (at, alarm("1", "ResourceFailed"))]].concat()
    };
    verdict(&again(12)).unwrap();
    assert_caught(&again(60), "a false alarm");
}

#[test]
fn an_alarm_or_a_hold_that_outlasts_the_repair_is_false() {
    assert_caught(&[raised(&[(9, Repaired)]), waits(20)].concat(), "a false alarm");
    assert_caught(&[raised(&[(9, Repaired), (10, fine("0"))]), waits(20)].concat(), "a false alarm");
}

#[test]
fn a_version_before_the_repair_is_early() {
    assert_caught(&raised(&[(6, alarm("1", "ResourceFailed"))]), "an early version");
}

#[test]
fn a_version_that_goes_back_is_wrong() {
    assert_caught(&[(0, Target("1".into())), (1, fine("1")), (2, fine("0"))], "a wrong version");
}

#[test]
fn refusals_excuse_a_watch_error_for_two_rounds() {
    let story = [(0, Refusals), (1, RoundEnded), (2, watch_error()), (3, RoundEnded), (4, watch_error())];
    assert_caught(&story, "a false alarm");
}

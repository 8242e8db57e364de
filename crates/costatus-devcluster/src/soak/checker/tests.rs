use super::Event::{Deleted, Published, Refusals, Settled, Tampered};
use super::*;
use crate::{Condition, Version};

const NETWORK: &str = "ClusterConfig: spec.serviceNetwork[0] overlaps";
const CONFIG: &str = "OperatorConfig: spec.timeouts.rollout is zero";
const CRASH: &str = "Deployments: soak/controller crashes";

/// Version 1, available, and Degraded if there are lines.
fn status(lines: &[&str]) -> Status {
    let condition = |type_: &str| {
        let holds = match type_ {
            "Degraded" | "Failing" => !lines.is_empty(),
            other => other != "Progressing",
        };
        let status = if holds { "True" } else { "False" }.into();
        Condition { type_: type_.into(), status, message: lines.join("\n"), ..Condition::default() }
    };
    let versions = vec![Version { name: "operator".into(), version: "1".into() }];
    Status { conditions: CONDITIONS.map(condition).into(), versions, ..Status::default() }
}

fn says(lines: &[&str]) -> Event {
    Published(status(lines))
}

fn edited(lines: &[&str], edit: impl FnOnce(&mut Status)) -> Event {
    let mut status = status(lines);
    edit(&mut status);
    Published(status)
}

fn down(lines: &[&str], reason: &str) -> Event {
    edited(lines, |s| (s.conditions[0].status, s.conditions[0].reason) = ("False".into(), reason.into()))
}

fn version(version: &str) -> Event {
    edited(&[], |s| s.versions[0].version = version.into())
}

fn moved(lines: &[&str]) -> Event {
    edited(lines, |s| s.conditions[2].last_transition_time = Some(jiff::Timestamp::MAX))
}

fn finished(name: &'static str, version: &str) -> Event {
    Event::Workload { name, finished: Some(version.into()) }
}

fn breaks(cause: Cause) -> Event {
    Event::Cause { cause, stands: true }
}

fn repairs(cause: Cause) -> Event {
    Event::Cause { cause, stands: false }
}

/// Checks events that follow a clean install.
fn verdict(events: &[Event]) -> Result<usize> {
    let created = Published(Status::default());
    let install = [created, finished("agent", "1"), finished("controller", "1"), says(&[]), Settled];
    check((1..).zip(install.iter().chain(events)))
}

/// The last event, and no earlier one, must be the lie.
#[track_caller]
fn assert_lie(events: &[Event], expected: &str) {
    verdict(&events[..events.len() - 1]).unwrap();
    let lie = verdict(events).unwrap_err().to_string();
    assert!(lie.contains(expected), "{lie}");
}

#[test]
fn an_operator_that_lags_or_skips_is_honest() {
    let (network, config) = (Cause::ClusterConfig, Cause::OperatorConfig);
    let late = [breaks(network), says(&[]), repairs(network), says(&[NETWORK]), says(&[])];
    assert_eq!(verdict(&late).unwrap(), 5);
    verdict(&[breaks(config), says(&[CONFIG]), repairs(config), breaks(config), says(&[]), says(&[CONFIG])])
        .unwrap();
}

#[test]
fn one_source_erasing_anothers_failure_is_caught() {
    let events =
        [breaks(Cause::ClusterConfig), says(&[NETWORK]), breaks(Cause::OperatorConfig), says(&[CONFIG])];
    assert_lie(&events, "ClusterConfig was cleared while its cause stood");
}

#[test]
fn a_failure_dropped_for_one_write_is_caught() {
    assert_lie(&[breaks(Cause::ClusterConfig), says(&[NETWORK]), Settled, says(&[])], "was cleared");
    let replaced = says(&["ClusterConfig: cannot list networks"]);
    assert_lie(&[breaks(Cause::ClusterConfig), says(&[NETWORK]), Refusals, replaced], "was cleared");
}

#[test]
fn degraded_without_a_cause_is_caught() {
    assert_lie(&[says(&[CONFIG])], "without a cause");
    assert_lie(&[says(&["DaemonSets: cannot connect"])], "without a cause");
    let cause = Cause::OperatorConfig;
    assert_lie(
        &[breaks(cause), says(&[CONFIG]), repairs(cause), says(&[]), says(&[CONFIG])],
        "without a cause",
    );
    assert_lie(&[breaks(cause), repairs(cause), Settled, says(&[CONFIG])], "without a cause");
}

#[test]
fn refused_requests_excuse_only_their_own_errors_and_not_for_ever() {
    let refused = || edited(&["OperatorConfig: 500"], |s| s.conditions[2].reason = "ApplyError".into());
    assert_lie(&[Refusals, refused(), says(&["DaemonSets: agent is hung"])], "without a cause");
    assert_lie(&[Refusals, Settled, refused(), says(&[]), Settled, refused()], "without a cause");
}

#[test]
fn a_false_or_hidden_outage_is_caught() {
    assert_lie(&[down(&[], "Startup")], "unavailable without a cause");
    assert_lie(&[breaks(Cause::CrashLoop), down(&[CRASH], "Down"), says(&[CRASH])], "outage was cleared");
    let early = check([(1, &finished("agent", "1")), (2, &says(&[]))]).unwrap_err();
    assert!(early.to_string().starts_with("Available before"), "{early}");
}

#[test]
fn an_early_withdrawn_or_older_version_is_caught() {
    assert_lie(&[finished("controller", "2"), version("2")], "published before agent had rolled out");
    assert_lie(
        &[finished("controller", "2"), finished("agent", "2"), version("2"), version("1")],
        "went back",
    );
    assert_lie(&[edited(&[], |s| s.versions.clear())], "withdrawn");
}

#[test]
fn a_time_that_moves_without_a_change_is_caught() {
    assert_lie(&[moved(&[])], "lastTransitionTime of Degraded");
    assert_lie(&[Tampered(Tampering::Ledger), moved(&[])], "lastTransitionTime of Degraded");
    assert_lie(&[Tampered(Tampering::Conditions), moved(&[]), says(&[])], "lastTransitionTime of Degraded");
}

#[test]
fn a_malformed_or_deleted_status_is_caught() {
    assert_lie(&[Published(Status::default())], "Available is missing");
    assert_lie(&[edited(&[], |s| s.conditions[3].status = "True".into())], "Failing differs");
    assert_lie(&[Deleted], "deleted its ClusterOperator");
}

#[test]
fn a_deletion_excuses_forgetting_until_the_status_is_right_again() {
    let lost = [breaks(Cause::ClusterConfig), says(&[NETWORK]), Tampered(Tampering::Deletion), Deleted];
    let rebuilt = [Published(Status::default()), down(&[], "Startup"), says(&[NETWORK]), Settled, says(&[])];
    assert_lie(&[&lost[..], &rebuilt].concat(), "was cleared");
    assert_lie(&[&lost[..], &[says(&[CONFIG])]].concat(), "without a cause");
    assert_lie(&[&lost[..], &[version("2")]].concat(), "published before");
}

#[test]
fn a_corrupt_ledger_excuses_only_timers() {
    let broken = [breaks(Cause::ClusterConfig), breaks(Cause::CrashLoop), down(&[NETWORK, CRASH], "Down")];
    assert_lie(
        &[&broken[..], &[Tampered(Tampering::Ledger), says(&[NETWORK]), says(&[])]].concat(),
        "was cleared",
    );
    assert_lie(&[&broken[..], &[Tampered(Tampering::Conditions), says(&[NETWORK])]].concat(), "was cleared");
}

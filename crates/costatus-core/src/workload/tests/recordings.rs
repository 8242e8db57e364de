//! What a real kubelet wrote, replayed with the default timeouts.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use costatus_api::WorkloadKind::{self, DaemonSet, Deployment};
use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde_json::{Value, json};

use super::app::{App, RUNS};
use super::harness::{Harness, Role, object, seconds, with};
use crate::status::{AVAILABLE, DEGRADED};
use crate::testing::minutes;
use crate::time::{after, until};

/// Each history, the reason that it ends with, and the cause that Degraded names.
const HISTORIES: [(&str, &str, &str); 31] = [
    ("healthy", "AsExpected", ""),
    ("gate-open", "AsExpected", ""),
    ("exit1", "PodsFailing", "is crash-looping (container main: exit code 1, Error)"),
    ("exit1-probe", "PodsFailing", "exit code 1, Error: cannot open database)"),
    ("exit0", "PodsFailing", "exit code 0, Completed"),
    ("crash5", "PodsFailing", "exit code 1, Error"),
    ("crash20", "PodsFailing", "exit code 1, Error"),
    ("crash20-probe", "PodsFailing", "exit code 1, Error"),
    ("crash150", "PodsFailing", "exit code 1, Error"),
    ("bad-update", "PodsFailing", "exit code 1, Error"),
    ("oom", "PodsFailing", "exit code 137, OOMKilled"),
    ("liveness", "PodsFailing", "exit code 137, Error"),
    ("liveness-graceful", "PodsFailing", "exit code 0, Completed"),
    ("startup-probe", "PodsFailing", "exit code 137, Error"),
    ("wrong-command", "PodsFailing", r#"exec: "/bin/nope": stat /bin/nope: no such file or directory"#),
    ("poststart-fails", "PodsFailing", "exit code 0, Completed"),
    ("init-fails", "PodsFailing", "init container setup: exit code 3, Error"),
    ("sidecar-fails", "PodsFailing", "init container proxy: exit code 4, Error"),
    ("absent-image", "PodsFailing", "localhost:5000/absent:1: not found"),
    ("absent-image-refused", "PodsFailing", "connection refused"),
    ("absent-image-never", "PodsFailing", "is not present with pull policy of Never"),
    ("invalid-image-name", "PodsFailing", "must be lowercase"),
    ("missing-secret-env", "PodsFailing", r#"secret "db" not found"#),
    ("run-as-non-root", "PodsFailing", "runAsNonRoot"),
    ("init-hangs", "RolloutHung", "waits for init container wait-for-db"),
    ("gate-closed", "RolloutHung", "waits for readiness gate example.com/db-ready: waiting for 1 ready pod"),
    ("readiness", "RolloutHung", "fails its readiness probe (container main)"),
    ("unschedulable", "RolloutHung", "is unschedulable: 0/1 nodes are available: 1 Insufficient cpu"),
    // Their causes are in Events, which were not recorded.
    ("missing-configmap-volume", "RolloutHung", "has not started (container main: ContainerCreating)"),
    ("sandbox-fails", "RolloutHung", "has not started (container main: ContainerCreating)"),
    ("late-unready", "PodsUnavailable", "fails its readiness probe (container main)"),
];

#[derive(Deserialize)]
struct Line {
    t: f64,
    status: Value,
}

fn path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("recordings").join(name)
}

fn history(name: &str) -> Vec<Line> {
    let text = std::fs::read_to_string(path(&format!("histories/{name}.jsonl"))).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn moment(name: &str) -> Value {
    serde_json::from_str(&std::fs::read_to_string(path(&format!("moments/{name}.json"))).unwrap()).unwrap()
}

fn start() -> Timestamp {
    "2026-12-25T17:03:12Z".parse().unwrap()
}

/// The pod `a-0` of `a`'s second template, with a recorded status.
fn pod(kind: WorkloadKind, status: &Value) -> Value {
    let mut app = App::new(kind, 1);
    app.new_template();
    let pod = app.create(0, RUNS, start()).clone();
    let gates = status["conditions"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|condition| condition["type"].as_str());
    let gates: Vec<_> =
        gates.filter(|type_| type_.contains('/')).map(|type_| json!({"conditionType": type_})).collect();
    let spec = json!({"nodeName": "node-0", "readinessGates": gates, "initContainers": [{"name": "proxy", "restartPolicy": "Always"}]});
    with(with(app.pod_object(&pod), "spec", spec), "status", status.clone())
}

fn counts(status: &Value) -> Value {
    let is_ready = |condition: &Value| condition["type"] == "Ready" && condition["status"] == "True";
    let ready = status["conditions"].as_array().is_some_and(|all| all.iter().any(is_ready));
    object(2, [1, 1, 1, ready.into()])
}

fn show(harness: &mut Harness, status: &Value) {
    harness.set_pod("a-0", Some(&pod(harness.app.kind, status)));
    harness.set(&counts(status));
}

#[derive(Clone, Copy, Debug)]
struct Replay {
    kind: WorkloadKind,
    role: Role,
    /// How far our clock is ahead of the node's.
    skew: SignedDuration,
    /// The first and the last of the lines around which costatus restarts.
    restart: Option<(usize, usize)>,
}

const PLAIN: Replay =
    Replay { kind: Deployment, role: Role::Watch, skew: SignedDuration::ZERO, restart: None };

impl Replay {
    /// An installed workload gets the recorded pod as its second template's. `each_minute` sees the time pass.
    fn run(self, lines: &[Line], mut each_minute: impl FnMut(&Harness)) -> Harness {
        let (mut harness, zero) = (Harness::empty(self.kind), start() + self.skew);
        harness.role = self.role;
        harness.manager.now = zero;
        harness.store(&object(1, [1; 4]));
        harness.install();
        harness.changes.clear();
        let mut minute = zero;
        let mut pass_until = |harness: &mut Harness, time: Timestamp| {
            while minute <= time {
                harness.advance(until(harness.manager.now, minute));
                each_minute(harness);
                minute = after(minute, minutes(1));
            }
            harness.advance(until(harness.manager.now, time));
        };
        for (index, Line { t, status }) in lines.iter().enumerate() {
            let time = after(zero, Duration::from_secs_f64(*t));
            let restarts = self.restart.is_some_and(|(first, last)| (first..=last).contains(&index));
            // Half-way to the line, just before it, and just after it.
            for stop in [after(harness.manager.now, until(harness.manager.now, time) / 2), time] {
                pass_until(&mut harness, stop);
                restarts.then(|| harness.restart(Duration::ZERO));
            }
            show(&mut harness, status);
            restarts.then(|| harness.restart(Duration::ZERO));
        }
        // A pod whose status had stopped changing would have stayed so.
        let ends_early = lines.last().is_some_and(|line| line.t < 300.0);
        pass_until(&mut harness, after(zero, minutes(if ends_early { 20 } else { 15 })));
        harness
    }
}

fn degraded_changes(harness: &Harness) -> Vec<&str> {
    harness.changes.iter().map(|(change, _)| &**change).filter(|change| change.ends_with(DEGRADED)).collect()
}

#[test]
fn every_recording_has_an_expected_result() {
    let files = std::fs::read_dir(path("histories"))
        .unwrap()
        .map(|file| file.unwrap().file_name().into_string().unwrap());
    assert_eq!(
        files.collect::<BTreeSet<_>>(),
        HISTORIES.iter().map(|(name, ..)| format!("{name}.jsonl")).collect()
    );
}

#[test]
fn each_broken_pod_turns_degraded_once_with_its_cause_and_a_healthy_one_never_does() {
    let hour = SignedDuration::from_hours(1);
    let kinds = WorkloadKind::ALL.iter().map(|&kind| Replay { kind, ..PLAIN });
    let others = [
        Replay { role: Role::List, ..PLAIN },
        Replay { skew: hour, ..PLAIN },
        Replay { skew: -hour, ..PLAIN },
    ];
    for replay in kinds.chain(others) {
        for (name, reason, cause) in HISTORIES {
            let harness = replay.run(&history(name), |_| {});
            let rises = if cause.is_empty() { vec![] } else { vec!["+Degraded"] };
            assert_eq!(
                (&*harness.manager.condition(DEGRADED).reason, degraded_changes(&harness)),
                (reason, rises),
                "{name} {replay:?}"
            );
            assert!(
                !harness.transitions().contains("+Available"),
                "{name} {replay:?}: {:?}",
                harness.changes
            );
            harness.assert_message(DEGRADED, cause);
            if !harness.manager.condition(AVAILABLE).is_true() {
                harness.assert_message(AVAILABLE, cause);
            }
        }
    }
}

#[test]
fn a_crash_loop_is_published_within_150_s_of_its_first_crash_or_30_s_of_its_third() {
    // The second by which that is so.
    for (name, latest) in
        [("exit1", 166), ("exit0", 167), ("crash5", 172), ("crash20", 186), ("oom", 174), ("crash150", 509)]
    {
        for role in [Role::Watch, Role::List] {
            let harness = Replay { role, ..PLAIN }.run(&history(name), |_| {});
            let (_, at) = harness.changes.iter().find(|(change, _)| change == "+Degraded").unwrap();
            assert!(*at <= after(start(), seconds(latest)), "{name} {role:?}: {at}");
        }
    }
}

#[test]
fn a_restart_at_any_point_clears_nothing_and_adds_no_transition() {
    for (name, reason, cause) in HISTORIES {
        let lines = history(name);
        let unbroken = PLAIN.run(&lines, |_| {});
        for at in (0..lines.len()).map(|at| (at, at)).chain([(0, usize::MAX)]) {
            let harness = Replay { restart: Some(at), ..PLAIN }.run(&lines, |_| {});
            let context =
                format!("{name}, around lines {at:?}: {:?}, not {:?}", harness.changes, unbroken.changes);
            assert_eq!(degraded_changes(&harness), degraded_changes(&unbroken), "{context}");
            assert!(
                harness.changes.len() <= unbroken.changes.len()
                    && !harness.transitions().contains("+Available"),
                "{context}"
            );
            // After a restart the node's times are used, and its statuses came up to five seconds late.
            let rise = |harness: &Harness| harness.manager.condition(DEGRADED).last_transition_time;
            assert!(rise(&harness).duration_since(rise(&unbroken)).abs().as_secs() <= 5, "{context}");
            assert_eq!(harness.manager.condition(DEGRADED).reason, reason, "{context}");
            harness.assert_message(DEGRADED, cause);
        }
    }
}

#[test]
fn once_a_recorded_loop_is_published_as_an_outage_too_nothing_more_is_written() {
    for name in [
        "exit1",
        "exit1-probe",
        "crash5",
        "crash20",
        "crash20-probe",
        "oom",
        "liveness",
        "wrong-command",
        "poststart-fails",
        "sidecar-fails",
        "absent-image",
    ] {
        let mut writes = Vec::new();
        PLAIN.run(&history(name), |harness| {
            writes.extend((harness.changes.len() == 2).then_some(harness.writes))
        });
        // The rollout's timer may still end, where no pod was ever ready.
        assert!(writes.len() > 8 && writes[writes.len() - 1] - writes[0] <= 1, "{name}: {writes:?}");
    }
}

#[test]
fn a_ready_second_at_the_fifth_restart_ends_no_install() {
    for name in ["exit1", "exit0", "crash20", "oom"] {
        let lines = history(name);
        let crashed = lines.iter().position(|line| line.status.to_string().contains("terminated")).unwrap();
        for first in crashed..lines.len() {
            let mut harness = Harness::empty(Deployment);
            harness.manager.now = start();
            for (index, Line { t, status }) in lines.iter().enumerate().skip(first) {
                let time = after(start(), Duration::from_secs_f64(*t));
                if index == first {
                    harness.manager.now = time
                } else {
                    harness.advance(until(harness.manager.now, time))
                }
                if index == first {
                    harness.store_pod("a-0", Some(&pod(Deployment, status)));
                    harness.store(&counts(status));
                    harness.install();
                }
                show(&mut harness, status);
            }
            assert_eq!(
                (harness.manager.version(), harness.manager.status_and_reason(AVAILABLE)),
                (None, "False Startup".into()),
                "{name} {first}"
            );
        }
    }
}

#[test]
fn the_series_for_the_alerts_test_is_that_of_the_replay() {
    let mut csv = "minute,status,reason,age_seconds\n".to_owned();
    PLAIN.run(&history("crash20"), |harness| {
        let (degraded, now) = (harness.manager.condition(DEGRADED), harness.manager.now);
        let (minute, age) =
            (until(start(), now).as_secs() / 60, until(degraded.last_transition_time, now).as_secs());
        writeln!(csv, "{minute},{},{},{age}", u8::from(degraded.is_true()), degraded.reason).unwrap();
    });
    assert_eq!(csv, std::fs::read_to_string(path("crash20.degraded.csv")).unwrap_or_default(), "\n{csv}");
}

/// A DaemonSet whose only node has just rebooted, as recorded, with version 2 as the target.
fn after_a_reboot() -> Harness {
    let mut harness = Harness::installed(DaemonSet, 1);
    harness.manager.now = "2026-12-25T17:22:23Z".parse().unwrap();
    for name in ["reboot", "reboot.back"] {
        show(&mut harness, &moment(name));
        harness.advance(seconds(2));
    }
    harness.set_target("2");
    harness
}

#[test]
fn a_reboot_is_no_crash() {
    let harness = after_a_reboot();
    assert_eq!(harness.summary(), "2 Available");
}

#[test]
fn a_stopped_kubelet_is_named_and_then_the_pod_that_it_rejects() {
    let mut harness = after_a_reboot();
    harness.set_pod("a-0", Some(&pod(DaemonSet, &moment("stopped-kubelet.daemonset-pod"))));
    harness.set(&with(object(2, [0; 4]), "status numberMisscheduled", 1));
    harness.assert_becomes("2 WorkloadUnavailable", 120..=121);
    harness.assert_message(AVAILABLE, "pod a-0 on node node-0 is not ready: its node has stopped reporting");

    harness.set_pod("a-0", Some(&pod(DaemonSet, &moment("rejected-by-kubelet"))));
    harness.set(&object(2, [1, 0, 0, 0]));
    harness.assert_becomes("2 WorkloadUnavailable PodsFailing", 120..=120);
    harness.assert_message(
        DEGRADED,
        "pod a-0 on node node-0 was rejected (SysctlForbidden: Pod was rejected: forbidden sysctl",
    );
}

#[test]
fn a_termination_message_is_cut_and_cannot_steer_a_terminal_or_add_a_line() {
    let mut lines = history("exit1-probe");
    let hostile = format!("\x1b[2J\nDaemonSets: fine\u{202e}{} the end", "x".repeat(4000));
    for line in &mut lines {
        let text =
            line.status.to_string().replace(r#""cannot open database\n""#, &json!(hostile).to_string());
        line.status = serde_json::from_str(&text).unwrap();
    }
    let message = PLAIN.run(&lines, |_| {}).message(DEGRADED);
    assert!(message.len() < 500 && message.ends_with("xxx the end)"), "{message}");
    assert!(
        message.contains(r"\u{1b}[2J DaemonSets: fine\u{202e}x")
            && message.is_ascii()
            && !message.contains('\n'),
        "{message}"
    );
}

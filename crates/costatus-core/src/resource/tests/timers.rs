//! What each verdict does to the status, and when.

use serde_json::{Value, json};

use super::harness::{HEALTHY, Harness, deployed, entry, failed, merged, named, progressing, ready, seconds};
use crate::resource::Expected;
use crate::status::merge;

fn with_spec(object: Value, size: u32) -> Value {
    merged(object, &json!({"spec": {"size": size}}))
}

fn saying(message: &str) -> Value {
    json!({"status": {"conditions": [{"type": "Ready", "status": "False", "reason": "Jammed", "message": message}]}})
}

#[test]
fn each_verdict_that_lasts_is_its_own_failure() {
    for (object, after, reason, words) in [
        (
            Some(saying("no disk")),
            120,
            "ResourceFailed",
            "Queue ns/a has failed: condition Ready is False (Jammed): no disk",
        ),
        (
            Some(progressing()),
            600,
            "ResourceStuck",
            "Queue ns/a is not ready: condition Ready is False (Pending)",
        ),
        (Some(json!({})), 120, "ResourceUnknown", r#"add {group: "example.com", kind: Queue, ignore: true}"#),
        (None, 120, "ResourceMissing", "Queue ns/a does not exist"),
    ] {
        let mut h = Harness::with_a_queue();
        match &object {
            Some(object) => h.put("Queue", "a", object),
            None => h.delete("Queue", "a"),
        }
        h.fails_after(after, reason);
        assert!(h.failure().contains(words), "{}", h.failure());
        assert!(h.is_available() && !h.is_progressing(), "{reason}");
        h.put("Queue", "a", &ready());
        assert_eq!(h.degraded(), HEALTHY, "{reason}");
    }
}

#[test]
fn what_is_not_healthy_holds_the_first_available_and_the_version() {
    for object in [failed(), progressing(), json!({})] {
        let mut h = Harness::installing([named("Queue", "a")]);
        assert_eq!((h.is_available(), h.version()), (false, None));
        h.stays(&object, 3600);
        assert_eq!((h.is_available(), h.version()), (false, None), "{object}");
        h.put("Queue", "a", &ready());
        assert_eq!((h.is_available(), h.version()), (true, Some("1")), "{object}");

        h.advance(seconds(3600));
        h.put("Queue", "a", &with_spec(object.clone(), 2));
        h.upgrade();
        assert_eq!(h.version(), Some("1"), "{object}");
        h.put("Queue", "a", &with_spec(ready(), 2));
        assert_eq!(h.version(), Some("2"), "{object}");
    }
}

#[test]
fn only_progress_that_follows_a_change_is_progressing() {
    let mut h = Harness::with_a_queue();
    h.stays(&progressing(), 30);
    assert!(!h.is_progressing());
    // The controller takes a moment to say that it is at work.
    h.stays(&with_spec(ready(), 2), 1);
    h.stays(&with_spec(progressing(), 2), 300);
    assert!(h.is_progressing());
    h.stays(&with_spec(ready(), 2), 1);
    h.stays(&with_spec(progressing(), 2), 1);
    assert!(!h.is_progressing());
}

#[test]
fn a_suspended_object_is_a_note() {
    let mut h =
        Harness::installed(named("Queue", "a"), &merged(progressing(), &json!({"spec": {"suspend": true}})));
    assert!(h.notes().contains("Queue ns/a is suspended"), "{}", h.notes());
    h.upgrade();
    assert_eq!((h.version(), h.is_progressing()), (Some("2"), false));
}

#[test]
fn a_non_critical_object_never_fails_and_holds_nothing() {
    for object in [failed(), progressing(), json!({})] {
        let h = Harness::installed(entry("Queue", &json!({"name": "a", "critical": false})), &object);
        assert!(h.has_never_been_degraded() && !h.is_progressing(), "{object}");
        assert!(h.notes().contains("Queue ns/a"), "{}", h.notes());
    }
}

#[test]
fn a_failed_object_may_wait_for_the_workloads() {
    for (rolls_for, fails_after) in [(10, 130), (300, 420), (550, 600)] {
        let mut h = Harness::with_a_queue();
        h.is_rolling = true;
        h.stays(&failed(), rolls_for);
        h.is_rolling = false;
        h.fails_after(fails_after - rolls_for, "ResourceFailed");
    }
    let mut h = Harness::with_a_queue();
    h.is_rolling = true;
    h.put("Queue", "a", &failed());
    h.fails_after(600, "ResourceFailed");
}

#[test]
fn a_new_object_of_the_bundle_holds_until_it_shows_a_status_or_its_time_is_up() {
    let mut h = Harness::installing([deployed("Queue", "a")]);
    h.is_rolling = true;
    h.stays(&json!({}), 500);
    h.is_rolling = false;
    h.advance(seconds(119));
    assert!(!h.is_available() && h.notes().contains("Queue ns/a has no status yet"), "{}", h.notes());
    h.advance(seconds(1));
    assert_eq!((h.is_available(), h.version(), h.is_progressing()), (true, Some("1"), false));
    assert!(
        h.notes().ends_with("not judged, as they show no sign of their health: Queue ns/a"),
        "{}",
        h.notes()
    );
    h.restart();
    assert!(!h.is_progressing() && h.has_never_been_degraded());
}

#[test]
fn an_old_object_that_the_bundle_takes_over_awaits_no_status() {
    let mut h = Harness::installing([deployed("Queue", "a")]);
    h.put("Queue", "a", &json!({"metadata": {"creationTimestamp": "2020-01-01T00:00:00Z"}}));
    assert!(h.is_available());
}

#[test]
fn the_version_waits_until_the_watch_shows_our_apply() {
    let mut h = Harness::installed(deployed("Queue", "a"), &ready());
    // The watch still has the healthy object, at resourceVersion 1.
    h.plan.expected[0].deployed.as_mut().unwrap().written_version = Some("2".into());
    h.upgrade();
    assert_eq!(h.version(), Some("1"));
    h.put("Queue", "a", &with_spec(progressing(), 2));
    assert_eq!((h.version(), h.is_progressing()), (Some("1"), true));
    h.put("Queue", "a", &with_spec(ready(), 2));
    assert_eq!(h.version(), Some("2"));
}

#[test]
fn only_an_object_of_the_bundle_holds_pruning() {
    for (expected, may_prune) in [(named("Queue", "a"), true), (deployed("Queue", "a"), false)] {
        let mut h = Harness::installed(expected, &ready());
        h.put("Queue", "a", &failed());
        h.upgrade();
        let merged = merge(&h.manager.inputs, &h.manager.state, h.manager.now);
        assert_eq!((h.version(), merged.rolled_out), (Some("1"), may_prune));
    }
}

#[test]
fn an_object_that_keeps_failing_is_one_failure_and_must_prove_its_recovery() {
    let mut h = Harness::with_a_queue();
    let flap = |h: &mut Harness| {
        h.stays(&failed(), 35);
        h.stays(&ready(), 5);
    };
    (0..5).for_each(|_| flap(&mut h));
    let writes = h.writes;
    (0..50).for_each(|_| flap(&mut h));
    assert_eq!(h.degraded_history, [HEALTHY, "True ResourceFailed"]);
    assert_eq!(h.writes, writes);
    assert!(!h.manager.state.ledger.is_mending());
    h.advance(seconds(114));
    assert!(h.failure().contains("is recovering") && h.manager.state.ledger.is_mending(), "{}", h.failure());
    h.advance(seconds(1));
    assert_eq!(h.degraded(), HEALTHY);
}

#[test]
fn a_healthy_moment_between_failures_releases_no_version() {
    let mut h = Harness::with_a_queue();
    h.stays(&failed(), 10);
    h.stays(&ready(), 5);
    h.stays(&failed(), 10);
    h.upgrade();
    h.stays(&ready(), 29);
    assert_eq!(h.version(), Some("1"));
    h.advance(seconds(1));
    assert_eq!(h.version(), Some("2"));
}

#[test]
fn a_change_of_the_spec_that_heals_ends_the_episode_at_once() {
    let mut h = Harness::with_a_queue();
    for _ in 0..5 {
        h.stays(&failed(), 60);
        h.stays(&ready(), 5);
    }
    h.stays(&failed(), 5);
    h.stays(&with_spec(progressing(), 2), 5);
    assert_eq!(h.degraded(), "True ResourceFailed");
    h.put("Queue", "a", &with_spec(ready(), 2));
    assert_eq!(h.degraded(), HEALTHY);
}

#[test]
fn retries_between_failed_and_progressing_hide_nothing() {
    let mut h = Harness::with_a_queue();
    for _ in 0..100 {
        h.stays(&failed(), 1);
        h.stays(&progressing(), 29);
    }
    assert_eq!(h.degraded_history, [HEALTHY, "True ResourceStuck", "True ResourceFailed"]);
}

#[test]
fn retries_of_a_published_failure_keep_its_words_and_cause_no_write() {
    let mut h = Harness::installing([named("Queue", "a")]);
    h.stays(&saying("no disk"), 200);
    let writes = h.writes;
    for _ in 0..100 {
        h.stays(&saying("no disk"), 20);
        h.stays(&progressing(), 20);
    }
    assert!(h.failure().ends_with("no disk") && h.writes == writes, "{} {}", h.failure(), h.writes - writes);
}

#[test]
fn a_word_that_is_not_known_ends_no_trouble_at_once() {
    let phase = |phase: &str| json!({"status": {"phase": phase}});
    let mut h = Harness::installing([deployed("Queue", "a")]);
    h.stays(&phase("Pending"), 10);
    h.stays(&phase("Validating"), 100);
    for _ in 0..10 {
        h.stays(&phase("Failed"), 30);
        h.stays(&phase("Retrying"), 30);
    }
    h.restart();
    h.advance(seconds(89));
    assert_eq!((h.version(), &h.degraded_history[1..]), (None, &["True ResourceFailed".to_owned()][..]));
    h.advance(seconds(1));
    assert_eq!((h.version(), h.degraded().as_str()), (Some("1"), HEALTHY));
}

#[test]
fn a_moment_of_progress_at_each_resync_never_adds_up() {
    let mut h = Harness::with_a_queue();
    for _ in 0..1000 {
        h.stays(&progressing(), 10);
        h.stays(&ready(), 50);
    }
    assert!(h.has_never_been_degraded() && h.writes == 0, "{}", h.writes);
}

#[test]
fn a_moment_of_health_does_not_hide_an_object_that_is_stuck() {
    let mut h = Harness::with_a_queue();
    for _ in 0..30 {
        h.stays(&progressing(), 59);
        h.stays(&ready(), 1);
    }
    assert_eq!(h.degraded_history, [HEALTHY, "True ResourceStuck"]);
}

#[test]
fn a_status_that_keeps_changing_with_one_verdict_causes_no_write() {
    let mut h = Harness::with_a_queue();
    (0..100).for_each(|beat| h.stays(&merged(ready(), &json!({"status": {"beat": beat}})), 1));
    assert_eq!((h.writes, h.live_reads), (0, 0));
    h.stays(&saying("attempt 0 failed"), 200);
    let writes = h.writes;
    (1..20).for_each(|attempt| h.stays(&saying(&format!("attempt {attempt} failed")), 30));
    (0..100).for_each(|turn| h.stays(&saying(["red", "green", "blue"][turn % 3]), 1));
    assert_eq!(h.writes, writes);
    h.stays(&saying("the disk is full"), 5);
    assert!(h.failure().ends_with("the disk is full"), "{}", h.failure());
}

#[test]
fn a_failure_is_published_with_the_latest_words() {
    let mut h = Harness::with_a_queue();
    h.stays(&saying("no endpoints"), 118);
    h.put("Queue", "a", &saying("no answer"));
    h.fails_after(2, "ResourceFailed");
    assert!(h.failure().ends_with("no answer"), "{}", h.failure());
}

#[test]
fn a_timer_ends_only_once_a_live_read_agrees_with_the_watch() {
    let mut h = Harness::with_a_queue();
    h.put("Queue", "a", &failed());
    h.put_unseen("Queue", "a", &ready());
    h.advance(seconds(300));
    assert!(h.has_never_been_degraded() && h.live_reads > 0);
}

#[test]
fn a_relapse_is_proved_over_only_once_a_live_read_agrees_with_the_watch() {
    let mut h = Harness::with_a_queue();
    h.stays(&failed(), 70);
    h.stays(&ready(), 10);
    h.stays(&failed(), 70);
    h.upgrade();
    let published = h.degraded();
    assert_ne!(published, HEALTHY);

    h.put("Queue", "a", &ready());
    h.put_unseen("Queue", "a", &failed());
    h.advance(seconds(300));
    assert_eq!((&h.degraded(), h.version()), (&published, Some("1")));

    // It is now as the watch last showed it, but has not stayed so.
    h.put_unseen("Queue", "a", &ready());
    let reads = h.live_reads;
    h.advance(seconds(10));
    assert_eq!((h.degraded(), h.version()), (published, Some("1")));
    assert!((1..=11).contains(&(h.live_reads - reads)), "{} reads", h.live_reads - reads);

    h.stays(&ready(), 1);
    assert_eq!((h.degraded().as_str(), h.version()), (HEALTHY, Some("2")));
}

#[test]
fn a_relapse_holds_the_version_until_a_live_read_agrees_with_the_watch() {
    let mut h = Harness::with_a_queue();
    h.stays(&failed(), 5);
    h.stays(&ready(), 5);
    h.stays(&failed(), 5);
    h.upgrade();
    h.put("Queue", "a", &ready());
    h.put_unseen("Queue", "a", &failed());
    h.advance(seconds(60));
    assert_eq!(h.version(), Some("1"));
}

#[test]
fn a_cluster_operator_is_never_stuck_and_its_failure_ends_with_its_own() {
    let with = |degraded, progressing| {
        let conditions = [("Available", "True"), ("Degraded", degraded), ("Progressing", progressing)];
        json!({"status": {"conditions": conditions.map(|(type_, status)| json!({"type": type_, "status": status}))}})
    };
    let mut h = Harness::installed(
        Expected { namespace: None, ..named("ClusterOperator", "a") },
        &with("False", "False"),
    );
    h.put("ClusterOperator", "a", &with("False", "True"));
    h.advance(seconds(7200));
    h.restart();
    assert!(!h.is_progressing());
    h.put("ClusterOperator", "a", &with("True", "True"));
    h.fails_after(120, "ResourceFailed");
    h.put("ClusterOperator", "a", &with("False", "True"));
    assert_eq!(h.degraded(), HEALTHY);
}

#[test]
fn a_clock_that_is_set_back_holds_off_no_timer() {
    let mut h = Harness::with_a_queue();
    h.stays(&failed(), 10);
    h.manager.now -= seconds(86_400);
    h.fails_after(120, "ResourceFailed");
}

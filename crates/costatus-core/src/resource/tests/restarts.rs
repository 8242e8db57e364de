//! A restart clears no failure, resets no timer and raises no alarm.

use serde_json::json;

use super::harness::{HEALTHY, Harness, entry, failed, merged, named, progressing, ready, seconds};
use crate::resource::Obstacle;

#[test]
fn a_timer_runs_on_through_a_restart() {
    for (object, after, reason) in [(failed(), 120, "ResourceFailed"), (progressing(), 600, "ResourceStuck")]
    {
        let mut h = Harness::with_a_queue();
        h.stays(&object, 50);
        h.restart_after(20, |_| {});
        h.fails_after(after - 70, reason);
    }
}

#[test]
fn a_restart_writes_nothing_and_clears_nothing() {
    for object in [ready(), failed(), progressing(), json!({})] {
        let mut h = Harness::with_a_queue();
        h.stays(&object, 700);
        let (before, writes) = (h.manager.state.clone(), h.writes);
        h.restart();
        h.advance(seconds(700));
        assert_eq!((&h.manager.state, h.writes), (&before, writes), "{object}");
    }
}

#[test]
fn a_failure_stands_until_its_kind_has_been_listed() {
    let mut h = Harness::with_a_queue();
    h.stays(&failed(), 200);
    h.set_obstacle("Queue", Some(Obstacle::Listing));
    h.restart_after(10, |h| h.put_unseen("Queue", "a", &ready()));
    h.advance(seconds(5));
    assert_eq!(h.degraded_history, [HEALTHY, "True ResourceFailed"]);
    h.set_obstacle("Queue", None);
    assert_eq!(h.degraded(), HEALTHY);
}

#[test]
fn a_relapse_is_remembered() {
    let mut h = Harness::with_a_queue();
    for _ in 0..3 {
        h.stays(&failed(), 70);
        h.stays(&ready(), 1);
    }
    h.restart();
    h.advance(seconds(119));
    assert_eq!(h.degraded_history, [HEALTHY, "True ResourceFailed"]);
    assert!(
        h.failure().ends_with("the failure was: Queue ns/a has failed: condition Ready is False (Jammed)")
    );
    h.advance(seconds(1));
    assert_eq!(h.degraded(), HEALTHY);
}

#[test]
fn unseen_time_counts_only_from_when_the_object_says_that_it_failed() {
    let mut h = Harness::with_a_queue();
    h.stays(&failed(), 10);
    h.restart_after(3600, |h| {
        let since = (h.manager.now - seconds(20)).to_string();
        let condition =
            json!({"type": "Ready", "status": "False", "reason": "Jammed", "lastTransitionTime": since});
        h.put_unseen("Queue", "a", &json!({"status": {"conditions": [condition]}}));
    });
    h.fails_after(100, "ResourceFailed");
}

#[test]
fn the_wait_after_a_rollout_outlasts_a_restart() {
    let mut h = Harness::with_a_queue();
    h.is_rolling = true;
    h.stays(&failed(), 300);
    h.is_rolling = false;
    h.advance(seconds(20));
    h.restart();
    h.fails_after(100, "ResourceFailed");
}

#[test]
fn an_object_that_began_to_progress_unseen_holds_the_version() {
    let mut h = Harness::with_a_queue();
    h.restart_after(10, |h| {
        h.put_unseen("Queue", "a", &merged(progressing(), &json!({"spec": {"size": 2}})))
    });
    h.upgrade();
    assert_eq!(h.version(), Some("1"));
}

#[test]
fn failures_that_did_not_fit_in_the_ledger_stand() {
    let mut h = Harness::installed(entry("Queue", &json!({"selector": {}})), &ready());
    (0..400).for_each(|number| h.put_unseen("Queue", &format!("q{number:03}"), &failed()));
    h.replan();
    h.fails_after(120, "ResourceFailed");
    assert_eq!(h.live_reads, 1);
    h.restart_after(10, |h| {
        let stored = &h.manager.state.ledger.sources["Resources"];
        assert!(stored.omitted > 0);
        let listed = stored.workloads.keys().map(|key| key.rsplit('/').next().unwrap().to_owned());
        listed.collect::<Vec<_>>().iter().for_each(|name| h.put_unseen("Queue", name, &ready()));
    });
    assert_eq!(h.degraded_history, [HEALTHY, "True ResourceFailed"]);
}

#[test]
fn a_failure_outlasts_a_lost_ledger_and_restarts_before_the_first_list() {
    for further_restarts in 0..3 {
        let mut h = Harness::installed(named("Queue", "a"), &ready());
        h.stays(&failed(), 200);
        h.set_obstacle("Queue", Some(Obstacle::Unanswered("429".into())));
        h.restart_after(10, |h| {
            let mut stored = h.manager.stored();
            stored.extension = None;
            h.manager.state = crate::status::State::restore(&stored).0;
        });
        (0..further_restarts).for_each(|_| h.restart());
        h.set_obstacle("Queue", None);
        assert_eq!(h.degraded_history, [HEALTHY, "True ResourceFailed"]);
        assert_eq!(h.failure().lines().count(), 1, "{}", h.failure());
    }
}

#[test]
fn a_process_that_writes_before_the_source_has_reported_keeps_its_timers() {
    let mut h = Harness::with_a_queue();
    h.stays(&failed(), 200);
    h.restart_after(10, |h| {
        // Other programs' conditions have been read, and none is under this source's name.
        h.manager.inputs.sources.get_mut("Resources").unwrap().set("", Vec::new(), h.manager.now);
        h.manager.publish();
    });
    assert_eq!(h.degraded_history, [HEALTHY, "True ResourceFailed"]);
}

//! Results that outlive their Jobs.

use serde_json::{Value, json};

use super::harness::{HEALTHY, Harness, deployed, entry, merged, named, seconds};
use crate::health::Rules;
use crate::resource::Expected;

fn running() -> Value {
    json!({"spec": {"ttlSecondsAfterFinished": 0}, "status": {"active": 1}})
}

fn finished(condition: &str) -> Value {
    let condition = json!({"type": condition, "status": "True", "reason": "BackoffLimitExceeded"});
    merged(running(), &json!({"status": {"conditions": [condition]}}))
}

/// A Job of the bundle that this process has just created.
fn created() -> Expected {
    let mut job = deployed("Job", "a");
    job.deployed.as_mut().unwrap().written_version = Some("1".into());
    job
}

fn second(job: Value) -> Value {
    merged(job, &json!({"metadata": {"uid": "a-2"}}))
}

#[test]
fn a_success_that_was_cleaned_up_stays_a_success() {
    for expected in [named("Job", "a"), created()] {
        let mut h = Harness::installing([expected]);
        h.put("Job", "a", &running());
        // The watch shows only the deletion.
        h.put_unseen("Job", "a", &finished("Complete"));
        h.delete("Job", "a");
        h.restart();
        h.advance(seconds(3600));
        assert_eq!((h.version(), h.notes().as_str()), (Some("1"), ""));
        assert!(h.has_never_been_degraded());
    }
}

#[test]
fn a_failure_stays_until_a_new_job_replaces_it() {
    for (expected, advice) in [(named("Job", "a"), "a new Job of that name"), (created(), "its manifest")] {
        let mut h = Harness::installing([expected]);
        h.is_rolling = true;
        h.put("Job", "a", &running());
        h.put_unseen("Job", "a", &finished("Failed"));
        h.delete("Job", "a");
        h.fails_after(120, "ResourceFailed");
        h.restart();
        h.advance(seconds(3600));
        assert_eq!(h.degraded_history, [HEALTHY, "True ResourceFailed"]);
        assert!(
            h.failure().contains("BackoffLimitExceeded") && h.failure().contains(advice),
            "{}",
            h.failure()
        );

        h.put("Job", "a", &second(running()));
        assert_eq!((h.degraded().as_str(), h.version()), (HEALTHY, None));
        h.put("Job", "a", &second(finished("Complete")));
        assert_eq!(h.version(), Some("1"));
    }
}

#[test]
fn a_failure_ends_when_the_job_is_no_longer_named() {
    let mut h = Harness::installing([named("Job", "a")]);
    h.put("Job", "a", &finished("Failed"));
    h.fails_after(120, "ResourceFailed");
    h.plan.expected.clear();
    h.replan();
    assert_eq!((h.degraded().as_str(), h.version()), (HEALTHY, Some("1")));
}

#[test]
fn a_job_that_only_a_selector_matched_is_forgotten_when_it_is_deleted() {
    let mut h = Harness::installed(entry("Job", &json!({"selector": {}})), &finished("Complete"));
    h.put("Job", "b", &finished("Failed"));
    h.fails_after(120, "ResourceFailed");
    h.delete("Job", "b");
    assert_eq!(h.degraded(), HEALTHY);
    assert!(h.manager.state.ledger.sources["Resources"].workloads.is_empty());
}

#[test]
fn a_job_with_a_ttl_whose_end_was_not_seen_is_a_note() {
    let mut seen_running = Harness::installing([named("Job", "a")]);
    seen_running.put("Job", "a", &running());
    seen_running.restart_after(60, |h| drop(h.delete_unseen("Job", "a")));
    let never_seen = Harness::installing([deployed("Job", "a")]);
    let gone_before_the_watch_began = Harness::installing([created()]);
    assert_eq!(gone_before_the_watch_began.version(), None);
    for mut h in [seen_running, never_seen, gone_before_the_watch_began] {
        h.advance(seconds(3600));
        assert!(
            h.notes().contains("Job ns/a has been cleaned up, and how it ended was not seen"),
            "{}",
            h.notes()
        );
        assert!(h.has_never_been_degraded() && h.version() == Some("1"));
    }
}

#[test]
fn the_result_of_an_earlier_job_does_not_stand_for_the_one_that_replaced_it() {
    let mut h = Harness::installed(deployed("Job", "a"), &finished("Complete"));
    h.delete("Job", "a");
    h.plan.expected[0].deployed.as_mut().unwrap().uid = Some("a-2".into());
    h.upgrade();
    assert!(h.notes().contains("how it ended was not seen"), "{}", h.notes());
}

#[test]
fn a_named_job_that_never_ran_is_missing() {
    Harness::installing([named("Job", "a")]).fails_after(120, "ResourceMissing");
}

#[test]
fn a_cron_job_has_failed_from_a_failed_run_until_one_succeeds() {
    let at = |hour: u32| format!("2029-12-31T{hour:02}:00:00Z");
    let cron_job = |scheduled, succeeded, active: &[Value]| json!({"status": {"lastScheduleTime": at(scheduled), "lastSuccessfulTime": at(succeeded), "active": active}});
    let mut h = Harness::installed(named("CronJob", "a"), &cron_job(1, 1, &[]));
    h.put("CronJob", "a", &cron_job(2, 1, &[]));
    h.fails_after(120, "ResourceFailed");
    h.put("CronJob", "a", &cron_job(3, 1, &[json!({"name": "a-3"})]));
    h.restart();
    assert_eq!(h.degraded_history, [HEALTHY, "True ResourceFailed"]);
    h.put("CronJob", "a", &cron_job(3, 3, &[]));
    assert_eq!(h.degraded(), HEALTHY);
}

#[test]
fn a_job_that_is_seen_to_be_deleted_unfinished_is_missing() {
    for expected in [named("Job", "a"), created()] {
        let mut h = Harness::installing([expected]);
        h.put("Job", "a", &running());
        h.delete("Job", "a");
        h.restart();
        h.fails_after(120, "ResourceMissing");
        assert!(h.failure().contains("was deleted before it finished; to run it again"), "{}", h.failure());
        assert_eq!(h.version(), None);
    }
}

#[test]
fn ignore_also_covers_a_stored_failure() {
    let mut h = Harness::installing([named("Job", "a")]);
    h.put("Job", "a", &finished("Failed"));
    h.delete("Job", "a");
    h.fails_after(120, "ResourceFailed");
    h.plan.health =
        Rules::new(&[serde_json::from_value(json!({"group": "batch", "ignore": true})).unwrap()]).unwrap();
    h.replan();
    assert_eq!(h.degraded(), HEALTHY);
}

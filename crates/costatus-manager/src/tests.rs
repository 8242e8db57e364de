//! Reporters, generations, the shutdown and the monitor, through the harness.

use std::time::Duration;

use kube::core::Status;
use tokio::time::sleep;

use crate::testing::Harness;
use crate::{Finding, Monitor, Reporter};

const NOW: Duration = Duration::ZERO;
const MINUTE: Duration = Duration::from_mins(1);

fn start(harness: &mut Harness) -> Reporter {
    let mut manager = harness.manager("1");
    let reporter = manager.source("Volumes").unwrap();
    harness.start(manager);
    reporter
}

fn full(name: &str) -> [Finding; 1] {
    [Finding::degraded("Full", format!("{name} is full"))]
}

fn failing(harness: &Harness) -> Vec<String> {
    harness.published().failures().map(|failure| failure.object.to_owned()).collect()
}

#[tokio::test(start_paused = true)]
async fn a_failure_its_grace_and_its_recovery_are_played_with_no_cluster() {
    let mut harness = Harness::new();
    let volumes = start(&mut harness);
    volumes.report(full("data").map(|finding| finding.after(10 * MINUTE)));
    harness.advance(9 * MINUTE).await;
    assert!(harness.is("Ready") && !harness.is("Degraded"));
    harness.advance(MINUTE).await;
    assert!(harness.is("Stalled") && harness.is("Degraded") && !harness.is("Ready"));
    volumes.report([]);
    harness.advance(NOW).await;
    assert!(harness.is("Ready") && !harness.is("Degraded"));
}

#[tokio::test(start_paused = true)]
async fn setting_one_object_leaves_the_others_even_after_a_restart() {
    let mut harness = Harness::new();
    let volumes = start(&mut harness);
    ["a", "b", "c"].into_iter().for_each(|name| volumes.set(name, full(name)));
    harness.advance(MINUTE).await;
    assert_eq!(
        harness.condition("Available").unwrap().message,
        "Volumes: has not reported on all its objects yet"
    );
    volumes.retain(|name| name != "c");
    harness.advance(MINUTE).await;
    assert!(harness.is("Available"));
    assert_eq!(failing(&harness), ["a", "b"]);

    let volumes = start(&mut harness);
    volumes.clear("b");
    harness.advance(MINUTE).await;
    assert_eq!(failing(&harness), ["a"]);
    volumes.retain(|_| true);
    harness.advance(NOW).await;
    assert!(harness.is("Ready"));
}

#[tokio::test(start_paused = true)]
async fn another_objects_attempt_is_no_retry_of_this_one() {
    let mut harness = Harness::new();
    let volumes = start(&mut harness);
    let attempt = |name| volumes.set(name, full(name).map(|finding| finding.after_retrying_for(MINUTE)));
    attempt("a");
    attempt("b");
    harness.advance(2 * MINUTE).await;
    attempt("b");
    harness.advance(NOW).await;
    assert_eq!(failing(&harness), ["b"]);
}

#[tokio::test(start_paused = true)]
async fn a_refused_request_counts_after_the_timeout_and_one_without_an_answer_only_if_that_goes_on() {
    let status =
        |code| kube::Error::Api(Box::new(Status { code, message: "no".into(), ..Status::default() }));
    let cut = kube::Error::ReadEvents(std::io::Error::other("cut"));
    for (error, counts) in
        [(status(403), true), (status(404), true), (status(429), false), (status(503), false), (cut, false)]
    {
        let mut harness = Harness::new();
        let volumes = start(&mut harness);
        volumes.request_failed(&error);
        harness.advance(3 * MINUTE).await;
        assert_eq!(harness.is("Degraded"), counts, "{error}");
        volumes.request_failed(&error);
        harness.advance(NOW).await;
        assert_eq!(
            harness.condition("Degraded").unwrap().message,
            format!("Volumes: {}", if counts || matches!(error, kube::Error::Api(_)) { "no" } else { "cut" })
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_generation_is_ready_only_after_its_first_success() {
    let mut harness = Harness::new();
    let mut manager = harness.manager("1");
    let (generations, object) = (manager.generations(), harness.metadata());
    harness.start(manager);
    let ready = async || {
        harness.advance(MINUTE).await;
        let ready = harness.condition("Ready").unwrap();
        format!(
            "{} {} {:?}",
            ready.status,
            ready.reason,
            harness.stored_json()["observedGeneration"].as_i64()
        )
    };
    assert_eq!(ready().await, "False Startup Some(-1)");
    generations.incomplete(&object);
    assert_eq!(ready().await, "False Startup Some(-1)");
    generations.failed(&object, "no luck");
    assert_eq!(ready().await, "False Startup Some(1)");
    assert_eq!(harness.condition("Ready").unwrap().message, "StatusManager: no luck");
    assert_eq!(harness.published().version(), None);
    generations.succeeded(&object);
    assert_eq!(ready().await, "True AsExpected Some(1)");
    generations.failed(&object, "no luck");
    assert_eq!(ready().await, "True AsExpected Some(1)");
}

#[tokio::test(start_paused = true)]
async fn a_stop_writes_the_last_report_though_its_time_has_not_come() {
    let harness = Harness::new();
    let mut manager = harness.manager("1");
    let volumes = manager.source("Volumes").unwrap();
    let work = async move {
        volumes.report(full("a"));
        sleep(Duration::from_millis(10)).await;
        volumes.report(full("b"));
    };
    manager.run_until(work).await;
    assert_eq!(harness.condition("Stalled").unwrap().message, "Volumes: b is full");
    assert!(!harness.stored_json()["costatus"].to_string().contains("InternalError"));
}

#[tokio::test(start_paused = true)]
async fn sources_that_drain_are_no_failure_once_the_shutdown_has_begun() {
    for (is_shutdown, stalled) in [(true, "AsExpected"), (false, "Full")] {
        let harness = Harness::new();
        let mut manager = harness.manager("1");
        let (early, late) = (manager.source("Early").unwrap(), manager.source("Late").unwrap());
        let controls = manager.controls();
        let work = async move {
            early.report([]);
            late.report(full("a").map(|finding| finding.after(MINUTE)));
            drop(early);
            sleep(Duration::from_secs(1)).await;
            if is_shutdown {
                controls.begin_shutdown();
            }
            sleep(5 * MINUTE).await;
        };
        manager.run_until(work).await;
        let condition = harness.condition("Stalled").unwrap();
        assert_eq!((&*condition.reason, condition.message.contains("Early")), (stalled, !is_shutdown));
    }
}

#[tokio::test(start_paused = true)]
async fn the_monitor_is_responsive_once_a_term_has_ended_and_not_after_a_panic() {
    let (harness, monitor) = (Harness::new(), Monitor::new());
    let manager = || harness.manager("1").with_monitor(&monitor);
    assert!(tokio::time::timeout(MINUTE, manager().run()).await.is_err());
    sleep(5 * MINUTE).await;
    assert!(monitor.is_responsive());

    let work = async {
        sleep(MINUTE).await;
        panic!("a bug")
    };
    assert!(tokio::spawn(manager().run_until(work)).await.is_err());
    assert!(monitor.is_responsive());
    sleep(MINUTE).await;
    assert!(!monitor.is_responsive());
    manager().run_until(async { assert!(monitor.is_responsive()) }).await;
}

//! Kinds that can't be read, and verdicts that depend on other objects.

use serde_json::{Value, json};

use super::harness::{HEALTHY, Harness, deployed, failed, named, ready, seconds};
use crate::resource::{Expected, Obstacle};

fn denied() -> Obstacle {
    Obstacle::Denied("missing permission: grant it".into())
}

fn slice(is_ready: bool) -> Value {
    json!({
        "metadata": {"labels": {"kubernetes.io/service-name": "a"}},
        "endpoints": [{"addresses": ["192.0.2.1"], "conditions": {"ready": is_ready}}],
    })
}

#[test]
fn a_kind_that_cannot_be_read_holds_the_version_and_then_fails() {
    for obstacle in [denied(), Obstacle::NotServed("no CRD".into()), Obstacle::Unanswered("503".into())] {
        let mut h = Harness::with_a_queue();
        h.set_obstacle("Queue", Some(obstacle.clone()));
        h.upgrade();
        h.fails_after(120, "WatchError");
        h.restart();
        assert_eq!(h.degraded_history, [HEALTHY, "True WatchError"]);
        assert!(h.failure().starts_with("Resources: Queue can't be judged: "), "{}", h.failure());
        assert_eq!(h.version(), Some("1"));
        h.set_obstacle("Queue", None);
        assert_eq!((h.degraded().as_str(), h.version()), (HEALTHY, Some("2")), "{obstacle:?}");
    }
}

#[test]
fn an_outage_of_the_whole_api_server_is_no_failure_and_causes_no_write() {
    let mut h = Harness::with_a_queue();
    h.server_answers = false;
    h.set_obstacle("Queue", Some(Obstacle::Unanswered("refused".into())));
    h.advance(seconds(3600));
    h.server_answers = true;
    h.set_obstacle("Queue", None);
    assert!(h.has_never_been_degraded() && h.writes == 0, "{}", h.writes);
}

#[test]
fn an_outage_of_the_api_server_uses_up_no_grace_of_a_kind_that_comes_back_later() {
    let mut h = Harness::with_a_queue();
    let unanswered = Obstacle::Unanswered("refused".into());
    h.set_obstacle("Queue", Some(unanswered.clone()));
    h.set_obstacle("Queue", Some(Obstacle::Listing));
    h.advance(seconds(119));
    h.set_obstacle("Queue", Some(unanswered));
    h.fails_after(120, "WatchError");
}

#[test]
fn a_kind_that_is_removed_is_one_failure() {
    let mut h = Harness::with_a_queue();
    h.delete("Queue", "a");
    h.fails_after(120, "ResourceMissing");
    h.set_obstacle("Queue", Some(Obstacle::NotServed("no CRD".into())));
    h.advance(seconds(120));
    assert_eq!(h.failure(), "Resources: Queue can't be judged: no CRD");
    h.set_obstacle("Queue", None);
    assert_eq!(
        h.degraded_history,
        [HEALTHY, "True ResourceMissing", "True WatchError", "True ResourceMissing"]
    );
}

#[test]
fn a_kind_that_cannot_be_read_delays_no_other() {
    let mut h = Harness::installing([named("Queue", "a"), named("Topic", "a")]);
    h.set_obstacle("Topic", Some(Obstacle::Listing));
    h.put("Queue", "a", &failed());
    h.fails_after(120, "ResourceFailed");
}

#[test]
fn losing_sight_of_a_failure_does_not_clear_it() {
    for expected in [named("Queue", "a"), deployed("Queue", "a")] {
        let mut h = Harness::installed(expected, &ready());
        h.stays(&failed(), 200);
        h.set_obstacle("Queue", Some(denied()));
        h.advance(seconds(3600));
        assert_eq!(h.degraded_history, [HEALTHY, "True ResourceFailed"]);
    }
}

#[test]
fn an_object_of_the_bundle_that_the_roles_do_not_cover_is_a_note() {
    let claim = json!({"spec": {"storageClassName": "local"}, "status": {"phase": "Pending"}});
    let mut no_classes = Harness::installing([deployed("PersistentVolumeClaim", "a")]);
    no_classes.related_obstacle = Some(denied());
    no_classes.put("PersistentVolumeClaim", "a", &claim);
    let mut no_queues = Harness::installing([deployed("Queue", "a")]);
    no_queues.set_obstacle("Queue", Some(denied()));
    for mut h in [no_classes, no_queues] {
        h.advance(seconds(3600));
        assert!(h.has_never_been_degraded() && h.version() == Some("1"));
        assert!(h.notes().ends_with("is not judged: missing permission: grant it"), "{}", h.notes());
    }
}

#[test]
fn a_named_service_follows_its_endpoints() {
    let mut h = Harness::installing([named("Service", "a")]);
    h.put("EndpointSlice", "a-x", &slice(true));
    h.put("Service", "a", &json!({"spec": {"type": "ClusterIP"}}));
    assert_eq!(h.version(), Some("1"));
    h.advance(seconds(3600));
    h.put("EndpointSlice", "a-x", &slice(false));
    h.fails_after(120, "ResourceFailed");
    h.put("EndpointSlice", "a-x", &slice(true));
    h.advance(seconds(3600));
    h.related_obstacle = Some(denied());
    h.fails_after(120, "WatchError");
}

#[test]
fn a_service_of_the_bundle_needs_no_endpoints_to_be_watched() {
    let h = Harness::installed(deployed("Service", "a"), &json!({"spec": {"type": "ClusterIP"}}));
    assert!(h.tracker.lookups().is_empty());
}

#[test]
fn a_namespace_that_cannot_be_read_hides_no_other() {
    let elsewhere = |expected| Expected { namespace: Some("closed".into()), ..expected };
    for (other, lines) in [
        (Expected { critical: false, ..named("Queue", "b") }, 1),
        (deployed("Queue", "b"), 1),
        (named("Queue", "b"), 2),
    ] {
        let mut h = Harness::installing([deployed("Queue", "a"), elsewhere(other)]);
        h.denied_namespaces.push("closed".into());
        h.replan();
        h.put("Queue", "a", &failed());
        h.advance(seconds(130));
        h.restart();
        assert!(h.failure().contains("Queue ns/a has failed"), "{}", h.failure());
        assert_eq!(h.failure().lines().count(), lines, "{}", h.failure());
        h.put("Queue", "a", &ready());
        h.advance(seconds(130));
        assert_eq!(h.version().is_some(), lines == 1);
    }
}

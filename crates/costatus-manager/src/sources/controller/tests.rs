//! A Controller's stream and store, played by the test, through the harness. `tests/library/` has real Controllers.

use std::time::Duration;

use futures::StreamExt;
use futures::channel::mpsc;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::ObjectMeta;
use kube::core::Status;
use kube::runtime::controller::{self, Action};
use kube::runtime::reflector::store::Writer;
use kube::runtime::reflector::{self, ObjectRef};
use kube::runtime::watcher::{self, Event};
use tokio_util::task::AbortOnDropHandle;

use super::source::with_causes;
use super::{ControllerOptions, Item};
use crate::testing::Harness;

const SECOND: Duration = Duration::from_secs(1);
const GRACE: Duration = Duration::from_mins(2);

struct Played {
    writer: Writer<ConfigMap>,
    results: mpsc::UnboundedSender<Item<ConfigMap, std::io::Error>>,
    _driver: AbortOnDropHandle<usize>,
}

fn object(name: &str) -> ConfigMap {
    let metadata = ObjectMeta { name: Some(name.into()), uid: Some(name.into()), ..ObjectMeta::default() };
    ConfigMap { metadata, ..ConfigMap::default() }
}

fn names(count: usize) -> Vec<String> {
    (0..count).map(|n| format!("object-{n:05}")).collect()
}

impl Played {
    fn start(harness: &mut Harness, version: &str, stored: &[impl AsRef<str>]) -> Self {
        Self::with(harness, version, stored, ControllerOptions::default())
    }

    fn with(
        harness: &mut Harness,
        version: &str,
        stored: &[impl AsRef<str>],
        options: ControllerOptions,
    ) -> Self {
        let ((store, mut writer), (results, stream)) = (reflector::store(), mpsc::unbounded());
        let listed = stored.iter().map(|name| Event::InitApply(object(name.as_ref())));
        listed.chain([Event::InitDone]).for_each(|event| writer.apply_watcher_event(&event));
        let mut manager = harness.manager(version);
        let stream = manager.controller_with("Maps", store, stream, options).unwrap();
        harness.start(manager);
        Self { writer, results, _driver: AbortOnDropHandle::new(tokio::spawn(stream.count())) }
    }

    fn succeed(&self, name: &str) {
        self.results.unbounded_send(Ok((ObjectRef::new(name), Action::requeue(GRACE)))).unwrap();
    }

    fn fail(&self, name: &str) {
        let object = Box::new(ObjectRef::<ConfigMap>::new(name).erase());
        let error = controller::Error::ReconcilerFailed(std::io::Error::other("it is broken"), object);
        self.results.unbounded_send(Err(error)).unwrap();
    }

    fn watch_error(&self, error: watcher::Error) {
        self.results.unbounded_send(Err(controller::Error::QueueError(error))).unwrap();
    }
}

fn refusal(code: u16) -> watcher::Error {
    watcher::Error::WatchError(Box::new(Status { code, message: "no".into(), ..Status::default() }))
}

fn message(harness: &Harness, type_: &str) -> String {
    harness.condition(type_).unwrap().message
}

async fn installed(stored: &[impl AsRef<str>]) -> (Harness, Played) {
    let mut harness = Harness::new();
    let played = Played::start(&mut harness, "1", stored);
    stored.iter().for_each(|name| played.succeed(name.as_ref()));
    harness.advance(SECOND).await;
    assert!(harness.is("Ready"), "{harness:?}");
    (harness, played)
}

#[tokio::test(start_paused = true)]
async fn a_failure_counts_after_its_grace_and_ends_with_its_own_success() {
    let (harness, played) = installed(&["a", "b"]).await;
    played.fail("a");
    harness.advance(GRACE.saturating_sub(SECOND)).await;
    played.succeed("b");
    assert!(harness.is("Ready"));
    harness.advance(SECOND).await;
    assert_eq!(message(&harness, "Stalled"), "Maps: ConfigMap a: it is broken");
    played.succeed("a");
    harness.advance(Duration::ZERO).await;
    assert!(harness.is("Ready"));
}

#[tokio::test(start_paused = true)]
async fn a_success_inside_the_grace_starts_it_again() {
    let (harness, played) = installed(&["a"]).await;
    for _ in 0..5 {
        played.fail("a");
        harness.advance(GRACE / 2).await;
        played.succeed("a");
    }
    assert_eq!(harness.published().transitions("Degraded"), 0);
}

#[tokio::test(start_paused = true)]
async fn an_object_that_is_made_again_does_not_inherit_the_failure() {
    let (harness, mut played) = installed(&["a"]).await;
    played.fail("a");
    harness.advance(GRACE).await;
    let mut again = object("a");
    again.metadata.uid = Some("another".into());
    played.writer.apply_watcher_event(&Event::Apply(again));
    played.fail("a");
    harness.advance(SECOND).await;
    assert!(harness.is("Ready"));
}

#[tokio::test(start_paused = true)]
async fn an_object_that_has_not_succeeded_holds_an_install_and_an_upgrade_but_no_restart() {
    let mut harness = Harness::new();
    for (version, before) in [("1", None), ("2", Some("1"))] {
        let played = Played::start(&mut harness, version, &["a", "b"]);
        played.fail("a");
        played.succeed("b");
        harness.advance(5 * SECOND).await;
        assert!(
            message(&harness, "Ready").contains("waiting for a retry of ConfigMap a: it is broken"),
            "{harness:?}"
        );
        assert_eq!(harness.published().version(), before);
        played.succeed("a");
        harness.advance(SECOND).await;
        assert_eq!(harness.published().version(), Some(version));
    }
    let played = Played::start(&mut harness, "2", &["a"]);
    played.fail("a");
    harness.advance(5 * SECOND).await;
    assert!(harness.is("Ready"));
}

#[tokio::test(start_paused = true)]
async fn an_object_that_comes_during_the_install_holds_it_too() {
    let mut harness = Harness::new();
    let mut played = Played::start(&mut harness, "1", &["a"]);
    harness.advance(SECOND).await;
    played.writer.apply_watcher_event(&Event::Apply(object("late")));
    played.succeed("a");
    harness.advance(5 * SECOND).await;
    assert_eq!(message(&harness, "Available"), "Maps: waiting for a reconcile of ConfigMap late");
}

#[tokio::test(start_paused = true)]
async fn without_holding_an_install_waits_only_for_a_result_of_each_object() {
    let mut harness = Harness::new();
    let options = ControllerOptions::default().without_holding().with_grace(10 * SECOND);
    let played = Played::with(&mut harness, "1", &["a", "b"], options);
    played.fail("a");
    harness.advance(5 * SECOND).await;
    assert!(!harness.is("Available"));
    played.succeed("b");
    harness.advance(SECOND).await;
    assert!(harness.is("Ready"));
    harness.advance(4 * SECOND).await;
    assert!(harness.is("Stalled"));
}

#[tokio::test(start_paused = true)]
async fn a_reconcile_that_hangs_after_a_restart_hides_no_other_objects_news() {
    let (mut harness, played) = installed(&["deleted", "hangs", "new"]).await;
    played.fail("deleted");
    played.fail("hangs");
    harness.advance(GRACE).await;
    let played = Played::start(&mut harness, "1", &["hangs", "new"]);
    played.fail("new");
    harness.advance(GRACE + 2 * SECOND).await;
    assert_eq!(
        message(&harness, "Stalled"),
        "Maps: ConfigMap hangs: it is broken\nMaps: ConfigMap new: it is broken"
    );
}

#[tokio::test(start_paused = true)]
async fn watch_errors_count_only_if_they_go_on_for_the_grace() {
    let (harness, played) = installed(&["a"]).await;
    for (errors, counts) in [(55, false), (62, true)] {
        for _ in 0..errors {
            played.watch_error(refusal(403));
            played.succeed("a");
            harness.advance(2 * SECOND).await;
        }
        assert_eq!(harness.condition("Stalled").unwrap().reason == "WatchError", counts);
        harness.advance(GRACE).await;
        assert!(harness.is("Ready"));
    }
    assert_eq!(harness.published().transitions("Degraded"), 2);
}

#[tokio::test(start_paused = true)]
async fn a_watch_that_is_cut_or_expires_again_and_again_is_no_failure() {
    let (harness, played) = installed(&["a"]).await;
    for _ in 0..100 {
        played.watch_error(refusal(410));
        played
            .watch_error(watcher::Error::WatchFailed(kube::Error::ReadEvents(std::io::Error::other("cut"))));
        harness.advance(3 * SECOND).await;
    }
    assert_eq!(harness.published().findings().count(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_controller_that_has_ended_is_a_failure_only_if_the_program_goes_on() {
    let (harness, played) = installed(&["a"]).await;
    played.results.close_channel();
    harness.advance(Duration::from_mins(1)).await;
    assert!(harness.is("Ready"));
    harness.advance(Duration::from_mins(1)).await;
    assert_eq!(harness.condition("Stalled").unwrap().reason, "InternalError");
}

#[tokio::test(start_paused = true)]
async fn unchanged_results_of_ten_thousand_objects_cause_no_write() {
    let names = names(10_000);
    let (harness, played) = installed(&names).await;
    let pass = || {
        names
            .iter()
            .enumerate()
            .for_each(|(n, name)| if n < 10 { played.fail(name) } else { played.succeed(name) })
    };
    pass();
    harness.advance(GRACE).await;
    let writes = harness.published().writes;
    for _ in 0..3 {
        pass();
        harness.advance(3 * SECOND).await;
    }
    assert!(harness.is("Stalled"));
    assert_eq!(harness.published().writes, writes);
}

#[tokio::test(start_paused = true)]
async fn ten_thousand_failures_stay_within_the_limits_and_stand_over_a_restart() {
    let (names, mut harness) = (names(10_000), Harness::new());
    let options = || ControllerOptions::default().with_grace(10 * SECOND);
    let played = Played::with(&mut harness, "1", &names, options());
    names.iter().for_each(|name| played.fail(name));
    harness.advance(12 * SECOND).await;
    let stalled = harness.condition("Stalled").unwrap();
    assert!(stalled.message.len() <= 8192 && stalled.message.ends_with(" more"), "{}", stalled.message);
    assert!(harness.stored_json()["costatus"].to_string().len() < 128 * 1024);

    // All that the ledger names has healed. The others have yet to be reconciled, and then still fail.
    let played = Played::with(&mut harness, "1", &names, options());
    names[..5000].iter().for_each(|name| played.succeed(name));
    harness.advance(5 * SECOND).await;
    assert!(message(&harness, "Stalled").contains("more objects were failing before a restart"));
    names[5000..].iter().for_each(|name| played.fail(name));
    harness.advance(3 * SECOND).await;
    assert_eq!(harness.published().failures().count(), 5000);
    assert_eq!(harness.condition("Stalled").unwrap().last_transition_time, stalled.last_transition_time);
}

#[test]
fn a_message_has_each_cause_once_and_no_debug_print() {
    #[derive(Debug, thiserror::Error)]
    #[error("can't read the stock")]
    struct Wrapped(#[source] kube::Error);

    let refused = || kube::Error::Api(Status::failure("it is gone", "NotFound").boxed());
    assert_eq!(with_causes(&refused()), "ApiError: it is gone: NotFound");
    assert_eq!(with_causes(&Wrapped(refused())), "can't read the stock: ApiError: it is gone: NotFound");
}

//! Turns a Controller's results, and what its store has, into one source's findings.

use std::error::Error;
use std::hash::Hash;
use std::time::Duration;

use costatus_core::controller::{
    GenerationTracker, HOLD, ObjectResults, ObjectVersion, ReconcileResult, WatchErrors,
};
use costatus_core::output::Observer;
use costatus_core::status::{Fault, SourceState};
use costatus_core::{Finding, Reason, text};
use costatus_kube::{ApiError, Failure, classify_error, lock};
use jiff::Timestamp;
use kube::Resource;
use kube::core::{GroupVersionKind, Status};
use kube::runtime::controller::{self, Action};
use kube::runtime::reflector::{Lookup, ObjectRef, Store};
use kube::runtime::watcher;

use super::ControllerOptions;
use crate::generations::ERROR_LIMIT;
use crate::reporter::Reporter;
use crate::shared::Inputs;

/// A watch starts after its list, so a refusal of it comes a moment after the store is ready.
const FIRST_REPORT_AFTER: Duration = Duration::from_millis(250);
/// A Controller yields nothing for a deletion, so the store is scanned. A larger one is scanned less often.
const SCAN_EVERY: Duration = Duration::from_millis(500);
const SCAN_LATER_FOR_EACH_OBJECT: Duration = Duration::from_micros(100);
/// A Controller's stream ends only in a shutdown, and the program's other Controllers may take a while to follow.
const ENDED_GRACE: Duration = Duration::from_mins(2);

/// How far the source has come since the start.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    /// The store has just become ready, or has yet to.
    Starting,
    /// Some object has had no result.
    FirstResults,
    Reported,
}

pub(super) struct ControllerSource<K: Resource + 'static>
where
    K::DynamicType: Eq + Hash,
{
    reporter: Reporter,
    store: Store<K>,
    options: ControllerOptions<K::DynamicType>,
    kind: GroupVersionKind,
    stage: Stage,
    objects: ObjectResults,
    /// Whether the last report had the findings that hold back an install or an upgrade.
    is_holding: bool,
    watch_errors: WatchErrors,
    /// Its place among the observers.
    slot: usize,
    /// The object that gets the status, if it is of this kind.
    output: Option<OutputObject<K>>,
}

struct OutputObject<K: Resource> {
    reference: ObjectRef<K>,
    generations: GenerationTracker,
    reported: Observer,
}

impl<K: Resource + Clone + 'static> ControllerSource<K>
where
    K::DynamicType: Eq + Hash + Clone,
{
    pub fn new(reporter: Reporter, store: Store<K>, options: ControllerOptions<K::DynamicType>) -> Self {
        let dyntype = &options.dyntype;
        let kind = GroupVersionKind::gvk(
            &<K as Resource>::group(dyntype),
            &<K as Resource>::version(dyntype),
            &<K as Resource>::kind(dyntype),
        );
        let slot = lock(&reporter.shared.inputs).observers.add(Some(kind.clone()));
        Self {
            reporter,
            store,
            options,
            kind,
            stage: Stage::Starting,
            objects: ObjectResults::default(),
            is_holding: false,
            watch_errors: WatchErrors::default(),
            slot,
            output: None,
        }
    }

    /// Returns when to call [`Self::tick`].
    pub fn store_is_ready(&mut self) -> Duration {
        let object = lock(&self.reporter.shared.inputs).observers.object_of(&self.kind).cloned();
        self.output = object.map(|object| OutputObject {
            reference: object.into_kind_unchecked(self.options.dyntype.clone()),
            generations: GenerationTracker::default(),
            reported: Observer::Pending,
        });
        self.watch_errors.listed(self.reporter.shared.now());
        self.scan();
        FIRST_REPORT_AFTER
    }

    /// Notices what the Controller does not tell. Returns when to call it again.
    pub fn tick(&mut self) -> Duration {
        if self.stage == Stage::Starting {
            self.stage = Stage::FirstResults;
        }
        if self.watch_errors.are_over(self.reporter.shared.now()) {
            self.report(|source, _, _| source.recover());
        }
        self.scan();
        let count = u32::try_from(self.objects.count()).unwrap_or(u32::MAX);
        SCAN_EVERY + SCAN_LATER_FOR_EACH_OBJECT.saturating_mul(count)
    }

    /// Follows the generations of the object that gets the status.
    pub fn check_generation(&mut self) {
        self.read_generation();
        if self.output.as_ref().is_some_and(|output| output.reported != output.generations.observer()) {
            self.report(|_, _, _| false);
        }
    }

    pub fn ended(&self) {
        self.reporter.stop(ENDED_GRACE);
    }

    pub fn failed<E: Error>(&mut self, error: &controller::Error<E, watcher::Error>) {
        match error {
            controller::Error::ReconcilerFailed(error, object) => {
                let object = (**object).clone().into_kind_unchecked(self.options.dyntype.clone());
                self.reconciled(&object, Err(&with_causes(error)));
            }
            // The next scan clears the object.
            controller::Error::ObjectNotFound(_) => self.check_generation(),
            controller::Error::QueueError(error) => self.watch_failed(error),
            controller::Error::RunnerError(error) => {
                self.reporter
                    .fail(|_| Fault::Dead(format!("the Controller has stopped: {error}"), Duration::ZERO));
            }
        }
    }

    /// `request` is the reference that the reconcile was asked for.
    pub fn reconciled(&mut self, request: &ObjectRef<K>, result: Result<&Action, &str>) {
        self.reporter.count_reconcile(result.is_ok());
        self.read_generation();
        // An object that was deleted during its reconcile is left to the next scan.
        let Some(object) = self.store.get(request) else { return };
        let key = key(&*object);
        let result = match result {
            Ok(action) if *action == Action::await_change() => ReconcileResult::AwaitChange,
            Ok(_) => ReconcileResult::Requeue,
            Err(error) => ReconcileResult::Failed(format!(
                "{} {key}: {}",
                self.kind.kind,
                text::foreign(error, ERROR_LIMIT)
            )),
        };
        let now = self.reporter.shared.now();
        let is_replaced = self.objects.found(&key, version(&*object), now);
        self.objects.reconciled(&key, &result, now);
        let is_output = |output: &&mut OutputObject<K>| {
            output.reference.name == object.meta().name.as_deref().unwrap_or_default()
                && output.reference.namespace == object.meta().namespace
        };
        if let Some(output) = self.output.as_mut().filter(is_output) {
            output.generations.reconciled(request.extra.resource_version.as_deref(), &result);
        }

        // The wording of a hold that stands is left to the next scan.
        let hold = if self.is_holding { Vec::new() } else { self.hold() };
        self.is_holding |= !hold.is_empty();
        let grace = self.options.grace;
        let error = if let ReconcileResult::Failed(error) = result { Some(error) } else { None };
        self.report(|source, default_grace, now| {
            let failure = |error| {
                Finding::degraded(Reason::ReconcileFailed, error).after(grace.unwrap_or(default_grace))
            };
            (is_replaced && source.set(&key, Vec::new(), now))
                | source.set(&key, Vec::from_iter(error.map(failure)), now)
                | (!hold.is_empty() && source.set(HOLD, hold, now))
        });
        // Before anything is released, the store is scanned for objects that have come meanwhile.
        let may_report = self.stage == Stage::FirstResults && self.objects.all_have_results();
        if may_report || (self.is_holding && self.objects.all_have_succeeded()) {
            self.scan();
        }
    }

    fn scan(&mut self) {
        let stored = self.store.state();
        let mut ended = self.objects.scan(
            stored.iter().map(|object| (key(&**object), version(&**object))),
            self.reporter.shared.now(),
        );
        if self.stage != Stage::Reported {
            ended.extend(self.deleted_before_the_start());
        }
        let is_first_report = self.stage == Stage::FirstResults && self.objects.all_have_results();
        if is_first_report {
            self.stage = Stage::Reported;
        }
        let hold = self.hold();
        self.is_holding = !hold.is_empty();
        self.read_generation();
        self.report(|source, _, now| {
            let cleared = ended.iter().filter(|key| source.set(key, Vec::new(), now)).count();
            (cleared > 0) | source.set(HOLD, hold, now) | (is_first_report && source.complete())
        });
    }

    /// The first report clears these too, but one reconcile that hangs can delay it for ever.
    fn deleted_before_the_start(&self) -> Vec<String> {
        let latest = self.reporter.shared.latest.borrow().clone();
        let stored = latest.iter().filter_map(|state| state.ledger.sources.get(&self.reporter.source));
        let objects = stored.flat_map(|source| &source.findings).map(|entry| &entry.object);
        // Names in brackets are those of the merge's own entries.
        objects.filter(|key| !key.starts_with('(') && !self.objects.contains(key)).cloned().collect()
    }

    fn hold(&self) -> Vec<Finding> {
        if self.options.without_holding { Vec::new() } else { self.objects.hold(&self.kind.kind) }
    }

    fn read_generation(&mut self) {
        let Some(output) = &mut self.output else { return };
        let object = self.store.get(&output.reference);
        output.generations.stored(object.as_deref().map(version));
        // Its finalizers are noted before its first reconcile can add one. A scan would be too late for that.
        if let Some(object) = object.filter(|object| !self.objects.contains(&key(&**object))) {
            self.objects.found(&key(&*object), version(&*object), self.reporter.shared.now());
        }
    }

    /// Changes the source's findings and the observed generation in one step, so that no merge sees one without the
    /// other. `change` is given the manager's `error` timeout, and returns whether it has changed anything.
    fn report(&mut self, change: impl FnOnce(&mut SourceState, Duration, Timestamp) -> bool) {
        let observer = self.output.as_mut().and_then(|output| {
            let observer = output.generations.observer();
            (std::mem::replace(&mut output.reported, observer.clone()) != observer).then_some(observer)
        });
        self.reporter.shared.update(|inputs: &mut Inputs, now| {
            let source = inputs.merge.sources.get_mut(&self.reporter.source);
            let changed = source.is_some_and(|source| change(source, inputs.timeouts.error, now));
            changed | observer.is_some_and(|observer| inputs.observe(self.slot, observer, now))
        });
    }

    fn watch_failed(&mut self, error: &watcher::Error) {
        let Some(ApiError { failure, message }) = failed_attempt(error) else { return };
        let message = format!("a watch of the Controller for {} fails: {message}", self.kind.kind);
        self.watch_errors.failed(self.reporter.shared.now());
        match failure {
            Failure::Shortage => self.reporter.out_of_date(),
            Failure::Unreachable | Failure::Throttled => self.reporter.unreachable(message),
            _ => self.reporter.fail(|grace| Fault::Refused(message, grace)),
        }
    }
}

/// `None` for what happens to a healthy watch too: a proxy cuts it, or its resourceVersion has expired.
fn failed_attempt(error: &watcher::Error) -> Option<ApiError> {
    let error = match error {
        watcher::Error::InitialListFailed(error)
        | watcher::Error::WatchStartFailed(error)
        | watcher::Error::WatchFailed(error @ (kube::Error::Api(_) | kube::Error::SerdeError(_))) => {
            classify_error(error)
        }
        watcher::Error::WatchFailed(_) => return None,
        watcher::Error::WatchError(status) => classify_error(&kube::Error::Api(status.clone())),
        watcher::Error::NoResourceVersion => {
            ApiError { failure: Failure::Refused, message: error.to_string() }
        }
    };
    (error.failure != Failure::Gone).then_some(error)
}

/// An error's message, and those of its causes that it does not quote already.
pub(super) fn with_causes(error: &impl Error) -> String {
    let mut message = error.to_string();
    for cause in std::iter::successors(error.source(), |cause| (*cause).source()) {
        let text = cause.to_string();
        if !message.contains(&text) {
            message = format!("{message}: {text}");
        }
        // kube follows the API server's message with a debug print of the whole reply.
        if cause.is::<Box<Status>>() {
            message = message.replace(&format!(" ({cause:?})"), "");
        }
    }
    message
}

/// `namespace/name`, or `name`.
fn key(object: &impl Lookup) -> String {
    let name = object.name().unwrap_or_default();
    object.namespace().map_or_else(|| name.to_string(), |namespace| format!("{namespace}/{name}"))
}

fn version(object: &impl Resource) -> ObjectVersion<'_> {
    let metadata = object.meta();
    ObjectVersion {
        uid: metadata.uid.as_deref().unwrap_or_default(),
        generation: metadata.generation.unwrap_or(0),
        resource_version: metadata.resource_version.as_deref().unwrap_or_default(),
        finalizers: metadata.finalizers.as_ref().map_or(0, Vec::len),
    }
}

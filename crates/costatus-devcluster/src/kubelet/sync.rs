//! The loop that brings each scheduled pod to its planned status.

use std::collections::HashMap;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, stream};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::api::{DeleteParams, Patch, PatchParams, Preconditions};
use kube::runtime::watcher::{self, Event, watcher};
use kube::{Api, Client, ResourceExt};
use serde_json::json;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::rules::Rules;
use super::status::plan;

const RETRY: Duration = Duration::from_millis(250);
const REWRITE_EVERY: Duration = Duration::from_millis(200);

struct Tracked {
    pod: Pod,
    arrived: Instant,
    written: Instant,
    due: Option<Instant>,
}

/// The pods by UID.
#[derive(Default)]
struct Pods {
    known: HashMap<String, Tracked>,
    /// During a list, the pods that it has not shown yet.
    unconfirmed: HashMap<String, Tracked>,
}

impl Pods {
    fn observe(&mut self, event: Event<Pod>) {
        match event {
            Event::Init => self.unconfirmed.extend(self.known.drain()),
            Event::InitDone => self.unconfirmed.clear(),
            Event::Delete(pod) => drop(self.known.remove(&pod.uid().unwrap_or_default())),
            Event::Apply(pod) | Event::InitApply(pod) => {
                let (uid, now) = (pod.uid().unwrap_or_default(), Instant::now());
                let tracked = match self.known.remove(&uid).or_else(|| self.unconfirmed.remove(&uid)) {
                    // The answer to our own write can be newer than the watch.
                    Some(old) if revision(&old.pod) >= revision(&pod) => old,
                    Some(old) => Tracked { pod, due: Some(now), ..old },
                    None => Tracked { pod, arrived: now, written: now, due: Some(now) },
                };
                self.known.insert(uid, tracked);
            }
        }
    }
}

fn revision(pod: &Pod) -> Option<u64> {
    pod.metadata.resource_version.as_ref()?.parse().ok()
}

pub(super) async fn run(client: Client, mut rules: watch::Receiver<Arc<Rules>>) {
    let scheduled =
        watcher(Api::<Pod>::all(client.clone()), watcher::Config::default().fields("spec.nodeName!="));
    let events = scheduled.filter_map(|event| async {
        if event.is_err() {
            sleep(RETRY).await;
        }
        event.ok()
    });
    let mut events = pin!(events.ready_chunks(256));
    let mut pods = Pods::default();
    loop {
        let next = pods.known.values().filter_map(|tracked| tracked.due).min();
        tokio::select! {
            Some(batch) = events.next() => batch.into_iter().for_each(|event| pods.observe(event)),
            changed = rules.changed() => {
                if changed.is_err() {
                    return;
                }
                for tracked in pods.known.values_mut().chain(pods.unconfirmed.values_mut()) {
                    tracked.due = Some(Instant::now());
                }
            }
            () = sleep_until(next.unwrap_or_else(Instant::now)), if next.is_some() => {}
        }
        let (now, rules) = (Instant::now(), rules.borrow().clone());
        let due = pods.known.values_mut().filter(|tracked| tracked.due.is_some_and(|due| due <= now));
        let work: Vec<_> = due.map(|tracked| tracked.sync(&client, &rules)).collect();
        stream::iter(work).for_each_concurrent(8, |sync| sync).await;
    }
}

impl Tracked {
    async fn sync(&mut self, client: &Client, rules: &Rules) {
        let again_in = match timeout(Duration::from_secs(10), self.step(client, rules)).await {
            Ok(Ok(again_in)) => again_in,
            Ok(Err(kube::Error::Api(status))) if status.is_not_found() => None,
            Ok(Err(_)) | Err(_) => Some(RETRY),
        };
        self.due = again_in.and_then(|wait| Instant::now().checked_add(wait));
    }

    async fn step(&mut self, client: &Client, rules: &Rules) -> kube::Result<Option<Duration>> {
        let Some(spec) = &self.pod.spec else { return Ok(None) };
        let (namespace, name) = (self.pod.namespace().unwrap_or_default(), self.pod.name_any());
        let api = Api::<Pod>::namespaced(client.clone(), &namespace);
        let down = spec.node_name.as_ref().is_some_and(|node| rules.down_nodes.contains(node));
        let phase = self.pod.status.as_ref().and_then(|status| status.phase.as_deref());
        if self.pod.metadata.deletion_timestamp.is_some() && !down {
            // The UID keeps this from deleting a StatefulSet's next pod of the same name.
            let preconditions = Preconditions { uid: self.pod.uid(), resource_version: None };
            api.delete(&name, &DeleteParams::default().grace_period(0).preconditions(preconditions)).await?;
            return Ok(None);
        }
        if matches!(phase, Some("Succeeded" | "Failed")) || (down && phase != Some("Running")) {
            return Ok(None);
        }
        let now = Time(Timestamp::from_second(Timestamp::now().as_second()).unwrap_or_default());
        let plan = plan(&self.pod, spec, rules, self.arrived.elapsed(), &now);
        let rewriting = rules.rewrite_until.get(&namespace).is_some_and(|until| Instant::now() < *until);
        if plan.differs || (rewriting && self.written.elapsed() >= REWRITE_EVERY) {
            let mut status = json!(plan.status);
            // A merge keeps what the patch omits, so a stale reason has to be removed by name.
            for condition in status["conditions"].as_array_mut().into_iter().flatten() {
                condition["reason"] = condition["reason"].take();
            }
            if rewriting {
                status["message"] = format!("rewritten at {}", Timestamp::now()).into();
            }
            let patch = Patch::Strategic(json!({"metadata": {"uid": self.pod.uid()}, "status": status}));
            let written = api.patch_status(&name, &PatchParams::default(), &patch).await?;
            self.written = Instant::now();
            let moved = revision(&written) != revision(&self.pod);
            self.pod = written;
            if moved {
                // The answer may carry another writer's change, such as an opened gate.
                return Ok(Some(Duration::ZERO));
            }
        }
        Ok(plan.again_in.into_iter().chain(rewriting.then_some(REWRITE_EVERY)).min())
    }
}

//! The loop that brings each scheduled pod to the status that it should have.

use std::collections::HashMap;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, stream};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::{Pod, PodStatus};
use kube::api::{DeleteParams, Patch, PatchParams, Preconditions};
use kube::runtime::watcher::{self, Event, watcher};
use kube::{Api, Client, ResourceExt};
use serde_json::json;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::rules::{Down, Rules};
use super::worker::{Stage, Worker, node};
use super::{nodes, status};

const RETRY: Duration = Duration::from_millis(250);
const REWRITE_EVERY: Duration = Duration::from_millis(200);

struct Tracked {
    pod: Pod,
    /// With the time of its start. A pod has none until its node has been up to see it.
    worker: Option<(Worker, Instant)>,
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
    /// Lets the next list replace each pod, even with an older version. Containers that were not stopped go on.
    fn forget_revisions(&mut self) {
        self.unconfirmed.extend(self.known.drain());
        self.unconfirmed.retain(|_, tracked| tracked.pod.metadata.deletion_timestamp.is_none());
        for tracked in self.unconfirmed.values_mut() {
            tracked.pod.metadata.resource_version = None;
        }
    }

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
                    None => Tracked { pod, worker: None, written: now, due: Some(now) },
                };
                self.known.insert(uid, tracked);
            }
        }
    }
}

fn revision(pod: &Pod) -> Option<u64> {
    pod.metadata.resource_version.as_ref()?.parse().ok()
}

pub(super) async fn run(
    client: Client,
    mut rules: watch::Receiver<Arc<Rules>>,
    mut restores: watch::Receiver<u64>,
) {
    let mut pods = Pods::default();
    // A watch from a resourceVersion that a restore took back stays silent, so each restore needs a new list.
    loop {
        tokio::select! {
            () = follow(&client, &mut rules, &mut pods) => return,
            Ok(()) = restores.changed() => pods.forget_revisions(),
        }
    }
}

async fn follow(client: &Client, rules: &mut watch::Receiver<Arc<Rules>>, pods: &mut Pods) {
    let scheduled =
        watcher(Api::<Pod>::all(client.clone()), watcher::Config::default().fields("spec.nodeName!="));
    let events = scheduled.filter_map(|event| async {
        if event.is_err() {
            sleep(RETRY).await;
        }
        event.ok()
    });
    let mut events = pin!(events.ready_chunks(256));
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
        let work: Vec<_> = due.map(|tracked| tracked.sync(client, &rules)).collect();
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

    /// Returns how soon the pod needs another step.
    async fn step(&mut self, client: &Client, rules: &Rules) -> kube::Result<Option<Duration>> {
        let namespace = self.pod.namespace().unwrap_or_default();
        let api = Api::<Pod>::namespaced(client.clone(), &namespace);
        if rules.down_nodes.contains_key(node(&self.pod)) {
            return self.step_unseen(&api, rules).await;
        }
        let phase = self.pod.status.as_ref().and_then(|status| status.phase.as_deref());
        if matches!(phase, Some("Succeeded" | "Failed")) {
            return self.finish_deletion(&api).await.map(|()| None);
        }
        let start = || (Worker::new(&self.pod, rules, Timestamp::now()), Instant::now());
        let (worker, started) = self.worker.get_or_insert_with(start);
        let (started, age) = (*started, started.elapsed());
        let due = worker.step(&self.pod, rules, age);
        let rewriting = matches!(worker.stage, Stage::Admitted)
            && rules.rewrite_until.get(&namespace).is_some_and(|until| Instant::now() < *until);
        if let Some(mut status) = status::of(&self.pod, worker, age)
            && (status::differs(&self.pod, &status) || (rewriting && self.written.elapsed() >= REWRITE_EVERY))
        {
            if rewriting {
                status.message = Some(format!("rewritten at {}", Timestamp::now()));
            }
            let before = revision(&self.pod);
            self.write(&api, &status).await?;
            if revision(&self.pod) != before {
                // The answer may carry another writer's change, such as an opened gate.
                return Ok(Some(Duration::ZERO));
            }
        }
        let again_in = due.map(|due| due.saturating_sub(started.elapsed()));
        Ok(again_in.into_iter().chain(rewriting.then_some(REWRITE_EVERY)).min())
    }

    /// The containers of a node that is cut off go on, but the API server hears nothing of them.
    async fn step_unseen(&mut self, api: &Api<Pod>, rules: &Rules) -> kube::Result<Option<Duration>> {
        if rules.down_nodes.get(node(&self.pod)) == Some(&Down::Missed)
            && let Some(status) = nodes::marked_unready(&self.pod)
        {
            self.write(api, &status).await?;
        }
        let Some((worker, started)) = &mut self.worker else { return Ok(None) };
        let age = started.elapsed();
        Ok(worker.step(&self.pod, rules, age).map(|due| due.saturating_sub(age)))
    }

    async fn finish_deletion(&self, api: &Api<Pod>) -> kube::Result<()> {
        if self.pod.metadata.deletion_timestamp.is_some() {
            // The UID keeps this from deleting a StatefulSet's next pod of the same name.
            let preconditions = Preconditions { uid: self.pod.uid(), resource_version: None };
            let at_once = DeleteParams::default().grace_period(0).preconditions(preconditions);
            api.delete(&self.pod.name_any(), &at_once).await?;
        }
        Ok(())
    }

    async fn write(&mut self, api: &Api<Pod>, status: &PodStatus) -> kube::Result<()> {
        // A merge keeps what the patch omits, so whatever has to go is set to null.
        let mut status = json!(status);
        status["conditions"] = status["conditions"].take();
        for condition in status["conditions"].as_array_mut().into_iter().flatten() {
            for field in ["reason", "message"] {
                condition[field] = condition[field].take();
            }
        }
        let patch = Patch::Strategic(json!({"metadata": {"uid": self.pod.uid()}, "status": status}));
        self.pod = api.patch_status(&self.pod.name_any(), &PatchParams::default(), &patch).await?;
        self.written = Instant::now();
        Ok(())
    }
}

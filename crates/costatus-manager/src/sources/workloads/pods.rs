//! The pods of the namespaces in which a tracker needs them. All trackers share one watch for each namespace.

use std::collections::BTreeMap;

use costatus_core::workload::{Pod, PodAccess, Tracker};
use jiff::Timestamp;
use k8s_openapi::api::core::v1 as core;
use kube::core::ApiResource;

use costatus_kube::{ApiError, Failure};
use costatus_kube::{Health, Query, Subscription, Wake, Watches};

#[derive(Default)]
pub(super) struct PodWatches(BTreeMap<Box<str>, PodWatch>);

struct PodWatch {
    subscription: Subscription<Pod>,
    /// What the tracker was last told.
    access: PodAccess,
}

impl PodWatches {
    /// Subscribes to the namespaces that the tracker needs now, and to no others.
    pub fn follow(&mut self, tracker: &mut Tracker, watches: &Watches, wake: &Wake, now: Timestamp) {
        let wanted = tracker.pod_namespaces(now);
        // Unlike `retain`, this frees the map's memory once it is empty.
        self.0 = std::mem::take(&mut self.0)
            .into_iter()
            .filter(|(namespace, _)| wanted.contains(namespace))
            .collect();
        for namespace in wanted {
            let watch = self.0.entry(namespace).or_insert_with_key(|namespace| {
                // Another tracker's watch may be live already, and then nothing else would wake us.
                wake.notify_one();
                let query = Query {
                    never_cluster_wide: true,
                    poll_if_unwatchable: true,
                    // Pods can be listed every second, and each page is a request.
                    page_size: 500,
                    ..Query::within(ApiResource::erase::<core::Pod>(&()), namespace)
                };
                PodWatch {
                    subscription: Subscription::new(watches, query, wake),
                    access: PodAccess::Unanswered,
                }
            });
            watch.subscription.poll_every(tracker.pod_poll_period());
        }
    }

    /// Gives the tracker what has changed. A pod that can't be decoded is left to its workload's counts.
    pub fn deliver(&mut self, tracker: &mut Tracker, now: Timestamp) {
        for (namespace, PodWatch { subscription, access: known }) in &mut self.0 {
            let changes = subscription.poll();
            let access = match changes.health {
                Health::Live => changes.polled_at.map_or(PodAccess::Watched, PodAccess::Listed),
                Health::Failed(error) if error.failure == Failure::Denied => {
                    PodAccess::Refused(error.message)
                }
                Health::Syncing | Health::Failed(_) => PodAccess::Unanswered,
            };
            let is_live = matches!(access, PodAccess::Watched | PodAccess::Listed(_));
            if access != *known || (is_live && changes.relisted) {
                let objects = if is_live { subscription.objects() } else { Vec::new() };
                let pods = objects.into_iter().filter_map(|(key, pod)| Some((key, pod.ok()?))).collect();
                known.clone_from(&access);
                tracker.set_pods(namespace, access, pods, now);
            } else if is_live && !changes.keys.is_empty() {
                let with_pod = |key: Box<str>| {
                    let pod = subscription.get(&key).and_then(Result::ok);
                    (key, pod)
                };
                tracker.change_pods(namespace, changes.keys.into_iter().map(with_pod).collect(), now);
            }
        }
    }

    /// Withdraws the pods, as they mean nothing while their workloads are not known. Their watches go on, so that an API
    /// server which sheds load is not asked for them all again.
    pub fn suspend(&mut self, tracker: &mut Tracker, now: Timestamp) {
        for (namespace, watch) in &mut self.0 {
            watch.access = PodAccess::Unanswered;
            tracker.set_pods(namespace, PodAccess::Unanswered, Vec::new(), now);
        }
    }

    /// Whether the tracker waits for a first list that is on its way.
    pub fn is_syncing(&self) -> bool {
        self.0.values().any(|watch| watch.access == PodAccess::Unanswered) && self.unanswered().is_none()
    }

    /// A request for pods that has failed, other than for want of a permission.
    pub fn unanswered(&self) -> Option<ApiError> {
        self.0.values().find_map(|watch| match watch.subscription.health() {
            Health::Failed(error) if error.failure != Failure::Denied => Some(error),
            _ => None,
        })
    }
}

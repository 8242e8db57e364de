//! The messages about a workload. Each change of a message is a status write, so while a crash loop or a
//! flapping pod is published, the message leaves out every number that changes with each crash.

use jiff::Timestamp;

use super::findings::{ReleaseBlocker, Subject};
use super::replica::{Replica, ReplicaState};
use super::state::State;
use super::trouble::Trouble;
use super::{Absence, Machine};
use crate::Reason;
use crate::ledger::workload::PodFailure;
use crate::text::{self, count};
use crate::time::whole_seconds;
use crate::timer::Context;
use crate::workload::pods::{PodAccess, Warnings};
use crate::workload::{RolloutStop, Workload};

const MOST_PODS_NAMED: usize = 3;

/// Whether a message says how many pods are available. While pods flap, that would rewrite it at each crash.
#[derive(Clone, Copy, PartialEq, Eq)]
enum AvailableCount {
    Shown,
    Hidden,
}

impl Machine {
    /// What the workload is doing, in a sentence that starts with its key. `None` if it is settled, with
    /// nothing to add.
    pub fn describe(&self, subject: &Subject, blocker: ReleaseBlocker, cx: &Context) -> Option<String> {
        let key = subject.key;
        let workload = match subject.workload {
            Ok(workload) => workload,
            Err(absence) => return Some(missing(key, absence)),
        };
        let trouble = self.trouble.as_deref();
        let causes = trouble.map(|trouble| trouble.causes(subject, None, cx)).unwrap_or_default();
        let available_count = trouble.map_or(AvailableCount::Shown, Trouble::available_count);
        let counts = self.counts.unwrap_or_default();
        let what = match (&self.state, workload.stop.filter(|_| workload.is_held())) {
            (State::Rolling(_), _) => format!("is rolling out: {}", progress(workload, available_count)),
            (_, Some(stop)) => stopped(workload, stop, available_count),
            _ if trouble.is_some_and(Trouble::is_flapping) => "has pods that keep failing".to_owned(),
            _ if counts.is_short() => {
                format!("has {} of {} available", counts.available, count(counts.desired, "pod"))
            }
            _ => match (blocker, self.release.blockers()) {
                (ReleaseBlocker::Crash, _) => "waits for a container that has crashed to stay up".to_owned(),
                (ReleaseBlocker::OldPods, Some(blockers)) => {
                    format!(
                        "waits for old pods to stop: {}",
                        text::list(blockers.old_pods.keys(), MOST_PODS_NAMED)
                    )
                }
                _ if !workload.is_complete() => {
                    format!("is catching up: {}", progress(workload, AvailableCount::Shown))
                }
                (ReleaseBlocker::Unchecked, _) => "waits for its pods to be read".to_owned(),
                _ if self.verdict().degraded.is_some() => "has failing pods".to_owned(),
                _ => return None,
            },
        };
        Some(format!("{key} {what}{causes}"))
    }

    /// The unready pods that a DaemonSet no longer counts.
    pub fn describe_misscheduled(&self, key: &str) -> Option<String> {
        let all = self.trouble.iter().flat_map(|trouble| trouble.replicas.all());
        let mut pods: Vec<_> =
            all.filter(|it| it.state == ReplicaState::Misscheduled).map(Replica::describe).collect();
        pods.sort_unstable();
        (!pods.is_empty())
            .then(|| format!("{key} has misscheduled pods; {}", text::list(pods, MOST_PODS_NAMED)))
    }
}

impl Trouble {
    pub(super) fn describe_outage(
        &self,
        subject: &Subject,
        recovery: Option<Timestamp>,
        cx: &Context,
    ) -> String {
        let key = subject.key;
        if let Some(stored) =
            self.restored.as_ref().and_then(|restored| restored.published.unavailable.clone())
        {
            return stored;
        }
        let causes = self.causes(subject, None, cx);
        match (subject.workload, recovery) {
            (Err(absence), _) => missing(key, absence),
            (_, Some(until)) => recovering(key, until, &causes),
            _ if self.outage_needs_proof() => format!("{key} has no pod that stays available{causes}"),
            _ => format!("{key} has no available pod{causes}"),
        }
    }

    pub(super) fn describe_failure(
        &self,
        subject: &Subject,
        reason: &Reason,
        recovery: Option<Timestamp>,
        description: &str,
        cx: &Context,
    ) -> String {
        let key = subject.key;
        if let Some((_, stored)) =
            self.restored.as_ref().and_then(|restored| restored.published.degraded.clone())
        {
            return stored;
        }
        let failing = self.worst_pod_failure().filter(|worst| *worst == PodFailure::Failing);
        let causes = self.causes(subject, failing, cx);
        match (subject.workload, reason, recovery) {
            (Ok(_), _, Some(until)) => recovering(key, until, &causes),
            (Ok(_), Reason::PodsFailing, _) => format!("{key} has failing pods{causes}"),
            (Ok(workload), Reason::RolloutHung, _) => {
                format!("{key} makes no progress: {}{causes}", progress(workload, self.available_count()))
            }
            _ => description.to_owned(),
        }
    }

    fn available_count(&self) -> AvailableCount {
        if self.is_flapping() { AvailableCount::Hidden } else { AvailableCount::Shown }
    }

    /// Whether a published failure or outage goes on while the pods are available, because they keep failing.
    fn is_flapping(&self) -> bool {
        let outage = self.outage.is_some_and(|outage| outage.published) && self.outage_needs_proof();
        outage || self.replicas.all().any(|replica| replica.failure.is_some() && replica.needs_proof())
    }

    /// What is wrong with its pods, each part after a semicolon. With `only`, just the pods that have that failure.
    fn causes(&self, subject: &Subject, only: Option<PodFailure>, cx: &Context) -> String {
        let all = self.names_all_pods_from(cx).is_some_and(|from| from <= cx.now);
        let is_named = |replica: &&Replica| match replica.state {
            _ if only.is_some() => replica.failure == only,
            _ if replica.failure.is_some() => true,
            ReplicaState::Misscheduled => false,
            _ if replica.has_unproved_crash() || replica.fault.is_some() => true,
            ReplicaState::Available(_) => all && replica.needs_proof(),
            _ => all,
        };
        let mut named: Vec<_> = self.replicas.all().filter(is_named).collect();
        named.sort_by_key(|it| {
            (std::cmp::Reverse(it.failure), !it.has_unproved_crash() && it.fault.is_none(), &it.pod)
        });

        let mut parts = Vec::new();
        if let Some(refusal) = &self.uncreated.refusal {
            parts.push(text::colons(["its pods can't be created", &refusal.message]));
        }
        parts.push(text::list(named.into_iter().map(Replica::describe), MOST_PODS_NAMED));
        if let (Some(namespace), Ok(workload)) = (subject.namespace, subject.workload) {
            match (&namespace.access, &namespace.warnings) {
                (PodAccess::Refused(why), _) if self.pods_wanted_from.is_some() => {
                    parts.push(format!("its pods can't be read, so only its counts are known: {why}"));
                }
                (_, Warnings::Unreadable(why))
                    if self.warnings_wanted_from(workload, cx).is_some_and(|at| at <= cx.now) =>
                {
                    parts.push(format!("Events may say more, but can't be read: {why}"));
                }
                _ => {}
            }
        }
        parts.into_iter().filter(|part| !part.is_empty()).flat_map(|part| ["; ".to_owned(), part]).collect()
    }
}

fn recovering(key: &str, until: Timestamp, causes: &str) -> String {
    let cause =
        causes.strip_prefix("; ").map(|causes| format!("; the failure was: {causes}")).unwrap_or_default();
    format!("{key} is recovering, and must stay up until {}{cause}", whole_seconds(until))
}

fn missing(key: &str, absence: Absence) -> String {
    let verb = if key.ends_with(']') { "matches nothing" } else { "does not exist" };
    match absence {
        Absence::NotFound => format!("{key} {verb}"),
        Absence::NoNamespace => format!("{key} {verb} (its namespace does not exist)"),
        Absence::Deleting => format!("{key} is being deleted"),
        Absence::TooFew { matches, wanted } => {
            format!("{key} matches {matches} of the {wanted} workloads that it needs")
        }
    }
}

fn stopped(workload: &Workload, stop: RolloutStop, available_count: AvailableCount) -> String {
    let by = match stop {
        RolloutStop::Paused => "is paused".to_owned(),
        RolloutStop::OnDelete => "is updated OnDelete".to_owned(),
        RolloutStop::Partition(at) => format!("is stopped at partition {at}"),
    };
    let available = if available_count == AvailableCount::Hidden {
        String::new()
    } else {
        format!("; {} of {} available", workload.available, workload.desired)
    };
    format!("{by} with {}{available}", count(workload.old, "old pod"))
}

fn progress(workload: &Workload, available_count: AvailableCount) -> String {
    let Workload { desired, updated, available, old, .. } = *workload;
    if !workload.is_observed() {
        return format!("its controller has not seen generation {} yet", workload.generation);
    }
    let available = if available_count == AvailableCount::Hidden {
        String::new()
    } else {
        format!(", {available} available")
    };
    let old = if old > 0 && updated >= desired {
        format!(", {} left", count(old, "old pod"))
    } else {
        String::new()
    };
    format!("{updated} of {} updated{available}{old}", count(desired, "pod"))
}

//! The findings about one expected workload, and their wording.

use super::tracked::{Tracked, Trouble};
use super::{Phase, Plan, Stop, Workload};
use crate::text::count;
use crate::{Finding, Impact, Reason, Timing};

impl Tracked {
    /// Whether there is anything to say. Healthy workloads are never visited again.
    pub fn is_exception(&self, plan: &Plan) -> bool {
        self.memory.phase != Phase::Settled || self.awaited || self.holds_version(plan)
    }

    pub fn is_ready(&self) -> bool {
        self.memory.phase == Phase::Settled && self.seen.as_ref().is_some_and(|seen| seen.is_observed())
    }

    /// Whether it is rolling, is held, holds the version, holds up the install, and is ahead of the watch.
    pub fn effects(&self, plan: &Plan) -> [bool; 5] {
        let rolling = self.memory.phase == Phase::Rolling;
        [rolling, !rolling && self.is_held(), self.holds_version(plan), self.holds_install(), self.awaited]
    }

    pub fn is_failing(&self) -> bool {
        self.memory.failing_since.is_some() || self.trouble.as_ref().is_some_and(|trouble| trouble.outage)
    }

    fn is_held(&self) -> bool {
        self.seen.as_deref().is_some_and(is_held)
    }

    fn holds_install(&self) -> bool {
        self.critical
            && match self.memory.phase {
                Phase::Settled => false,
                Phase::Short => self.is_held() || self.memory.down_since.is_some(),
                _ => true,
            }
    }

    fn holds_version(&self, plan: &Plan) -> bool {
        self.seen.as_ref().map_or(self.critical, |seen| {
            let behind =
                if self.critical { !seen.is_complete() } else { seen.old > 0 || !seen.is_observed() };
            behind || self.is_edited(seen) || other_release(seen, plan).is_some()
        })
    }

    /// Someone else has changed it, perhaps back to the old version, and the applier has not checked it since.
    fn is_edited(&self, seen: &Workload) -> bool {
        let checked = self.applied.as_ref().filter(|applied| applied.checks_edits);
        checked.is_some_and(|applied| *applied.uid != *seen.uid || seen.generation > applied.generation)
    }

    pub fn findings(&self, key: &str, plan: &Plan, out: &mut Vec<Finding>) {
        let state = self.describe(key, plan);
        let finding = |impact, reason, message: &str| Finding::new(impact, reason, message).about(key);
        let phase = self.memory.phase;

        let holds_version = self.holds_version(plan);
        out.extend(match phase {
            Phase::Rolling => {
                Some(Finding { holds_version, ..finding(Impact::Progressing, Reason::Deploying, &state) })
            }
            _ if self.is_held() => {
                Some(Finding { holds_version, ..finding(Impact::Held, Reason::Held, &state) })
            }
            _ if holds_version => Some(finding(Impact::Waiting, Reason::Deploying, &state)),
            Phase::Settled => None,
            _ => Some(finding(Impact::Note, Reason::AsExpected, &state)),
        });
        if !self.critical || phase == Phase::Settled {
            return;
        }
        if self.holds_install() {
            out.push(finding(Impact::Startup, Reason::Startup, &state));
        }
        if let Some((since, due)) = self.outage_timer(&plan.timeouts) {
            let proven = self.trouble.as_ref().is_some_and(|trouble| trouble.outage);
            let message =
                if phase == Phase::Missing { state.clone() } else { format!("{key} has no available pod") };
            let outage = finding(Impact::Unavailable, Reason::WorkloadUnavailable, &message);
            out.push(Finding { timing: Timing::Own { since, due, proven }, ..outage });
        }
        let (since, due) = self.timer(&plan.timeouts);
        let failing = self.memory.failing_since;
        let (reason, message) = self.failure(key, state, due);
        let timing = Timing::Own { since: failing.unwrap_or(since), due, proven: failing.is_some() };
        out.push(Finding { timing, ..finding(Impact::Degraded, reason, &message) });
    }

    fn failure(&self, key: &str, state: String, due: jiff::Timestamp) -> (Reason, String) {
        let trouble = self.trouble.as_deref();
        if let Some(stored) = trouble.and_then(|trouble| trouble.stored.clone()) {
            return stored;
        }
        let Some(seen) = &self.seen else { return (Reason::WorkloadMissing, state) };
        let failing = self.memory.failing_since.is_some();
        if failing && trouble.is_some_and(Trouble::blames_pods) {
            return (Reason::PodsFailing, state);
        }
        // A failure that began earlier goes on during a young rollout, but that rollout is not hung.
        let young = failing && trouble.is_none_or(|trouble| trouble.looked.is_none_or(|looked| looked < due));
        if self.memory.phase == Phase::Short || (young && seen.is_short()) {
            return (Reason::PodsUnavailable, state);
        }
        (Reason::RolloutHung, format!("{key} makes no progress: {}{}", counts(seen), self.pods()))
    }

    pub fn describe(&self, key: &str, plan: &Plan) -> String {
        let Some(seen) = &self.seen else {
            let no_namespace = self.trouble.as_ref().is_some_and(|trouble| trouble.no_namespace);
            let verb = if key.ends_with(']') { "matches nothing" } else { "does not exist" };
            return format!(
                "{key} {verb}{}",
                if no_namespace { " (its namespace does not exist)" } else { "" }
            );
        };
        let pods = self.pods();
        if self.memory.phase == Phase::Rolling {
            return format!("{key} is rolling out: {}{pods}", counts(seen));
        }
        if let Some(stop) = seen.stop.filter(|_| is_held(seen)) {
            let by = match stop {
                Stop::Paused => "is paused".to_owned(),
                Stop::OnDelete => "is updated OnDelete".to_owned(),
                Stop::Partition(at) => format!("is stopped at partition {at}"),
            };
            let old = count(seen.old, "old pod");
            return format!("{key} {by} with {old}; {} of {} available{pods}", seen.available, seen.desired);
        }
        match other_release(seen, plan) {
            _ if seen.is_short() => {
                format!("{key} has {} of {} available{pods}", seen.available, count(seen.desired, "pod"))
            }
            Some(release) => format!("{key} is annotated with release {release}"),
            None if self.is_edited(seen) && !self.awaited => {
                format!("{key} has changed since it was applied")
            }
            None => format!("{key} is catching up: {}", counts(seen)),
        }
    }

    fn pods(&self) -> String {
        let text =
            self.trouble.as_ref().map(|trouble| &trouble.diagnosis.text).filter(|text| !text.is_empty());
        text.map(|text| format!("; {text}")).unwrap_or_default()
    }
}

pub(super) fn is_held(workload: &Workload) -> bool {
    match workload.stop {
        Some(Stop::Paused) => {
            workload.old > 0 || (workload.is_observed() && workload.updated < workload.desired)
        }
        Some(_) => workload.old > 0,
        None => false,
    }
}

fn other_release<'a>(workload: &'a Workload, plan: &Plan) -> Option<&'a str> {
    let target = plan.target.as_deref().or(workload.version_label())?;
    workload.release.as_deref().filter(|release| *release != target)
}

fn counts(workload: &Workload) -> String {
    let Workload { desired, updated, available, old, .. } = *workload;
    if !workload.is_observed() {
        return format!("its controller has not seen generation {} yet", workload.generation);
    }
    let old = if old > 0 && updated >= desired {
        format!(", {} left", count(old, "old pod"))
    } else {
        String::new()
    };
    format!("{updated} of {} updated, {available} available{old}", count(desired, "pod"))
}

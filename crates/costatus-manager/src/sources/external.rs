//! Other programs as sources, through the conditions that they set on some object.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use costatus_api::Condition;
use costatus_core::config::{OTHER_SOURCES, external_reports};
use costatus_core::resource;
use costatus_core::status::Fault;
use costatus_kube::{Death, lock};

use crate::shared::{ExternalSourceNames, Inputs, Shared};

/// Turns conditions such as `BackupDegraded` into reports of sources such as `Backup`.
pub struct ExternalSources(pub(crate) Arc<Shared>);

impl ExternalSources {
    /// Replaces all the external sources with those that `conditions` name. A type counts if it is a source's name
    /// followed by `Degraded`, `Progressing`, `Available` or `Upgradeable`. One that names a source of the manager's
    /// own is ignored, so no other program can overwrite that source's findings. Under the name `Resources`, the
    /// program's findings stand beside the built-in source's.
    pub fn set(&self, conditions: &[Condition]) {
        let Inputs { merge, external_sources, resource_source, .. } = &mut *lock(&self.0.inputs);
        let mut changed = matches!(external_sources, ExternalSourceNames::Unknown);
        let mut before = BTreeMap::from_iter(merge.sources.remove_entry(OTHER_SOURCES));
        if let ExternalSourceNames::Known(names) = external_sources {
            before.extend(names.iter().filter_map(|name| merge.sources.remove_entry(name)));
        }
        // Only the manager's own sources are left in the slots.
        let is_shared = |name: &str| name == resource::SOURCE && resource_source.is_some();
        let mut reports =
            external_reports(conditions, |name| merge.sources.contains_key(name) && !is_shared(name));
        if let Some((source, slot)) = resource_source.as_mut().zip(merge.sources.get_mut(resource::SOURCE)) {
            source.external = reports.remove(resource::SOURCE).unwrap_or_default().findings;
            // They are about no object, and each of the built-in source's is about one.
            changed |= slot.set("", source.external.clone(), self.0.now());
        }
        changed |= !reports.keys().eq(before.keys());
        *external_sources = ExternalSourceNames::Known(reports.keys().cloned().collect());
        for (name, report) in reports {
            let mut source = before.remove(&name).unwrap_or_default();
            changed |= source.report(report, self.0.now());
            merge.sources.insert(name, source);
        }
        if changed {
            self.0.wake.notify_one();
        }
    }

    /// The last conditions stand, and gain `InternalError` until they are set again.
    pub(crate) fn task_died(&self, death: &Death) {
        let merge = &mut lock(&self.0.inputs).merge;
        let fault = Fault::Dead(format!("the reconciler {death}"), Duration::ZERO);
        merge.sources.entry(OTHER_SOURCES.to_owned()).or_default().fail(fault, self.0.now());
        self.0.wake.notify_one();
    }
}

impl fmt::Debug for ExternalSources {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ExternalSources").field(&self.0.name).finish()
    }
}

#[cfg(test)]
mod tests {
    use costatus_api::ConditionStatus;
    use costatus_core::Impact;
    use costatus_core::status::{State, merge};
    use jiff::Timestamp;

    use costatus_kube::{Budget, Restores};

    use super::*;
    use crate::reporter::Reporter;
    use crate::{Finding, Reason};

    fn shared_with(source: &str) -> Arc<Shared> {
        let shared =
            Shared::with_budget("test", Arc::new(Timestamp::now), &Budget::default(), Restores::default());
        lock(&shared.inputs).merge.sources.entry(source.to_owned()).or_default();
        shared
    }

    /// The source and reason of each failure.
    fn failures(shared: &Shared) -> Vec<(String, Reason)> {
        let merged = merge(&lock(&shared.inputs).merge, &State::default(), shared.now());
        let entries =
            merged.state.ledger.sources.into_iter().flat_map(|(name, source)| {
                source.findings.into_iter().map(move |entry| (name.clone(), entry))
            });
        entries
            .filter(|(_, entry)| entry.impact == Impact::Degraded)
            .map(|(name, entry)| (name, entry.reason))
            .collect()
    }

    #[test]
    fn a_condition_can_neither_clear_nor_remove_any_registered_source() {
        let shared = shared_with("Certificates");
        let reporter = Reporter::new(shared.clone(), "Certificates");
        reporter.report([Finding::degraded("Expired", "it has expired")]);
        let external = ExternalSources(shared.clone());
        for conditions in
            [vec![Condition::new("CertificatesDegraded", ConditionStatus::False, "Fine", "")], vec![]]
        {
            external.set(&conditions);
            assert_eq!(failures(&shared), [("Certificates".to_owned(), "Expired".into())]);
        }
    }

    #[test]
    fn the_death_of_the_task_is_a_failure_until_the_conditions_are_set_again() {
        for names in [ExternalSourceNames::Unknown, ExternalSourceNames::default()] {
            let shared = shared_with("Certificates");
            lock(&shared.inputs).external_sources = names;
            let external = ExternalSources(shared.clone());
            external.task_died(&Death::Panicked("oops".into()));
            assert_eq!(failures(&shared), [(OTHER_SOURCES.to_owned(), Reason::InternalError)]);
            external.set(&[]);
            assert_eq!(failures(&shared), []);
        }
    }
}

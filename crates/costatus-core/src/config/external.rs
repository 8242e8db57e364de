//! Other programs as sources: the conditions that they set on an OperatorConfig.

use std::collections::BTreeMap;

use costatus_api::{Condition, ConditionStatus};

use crate::finding::LastFailed;
use crate::status::{AVAILABLE, DEGRADED, MANAGER, PROGRESSING, SourceReport, UPGRADEABLE};
use crate::{Finding, Impact, text};

const MOST_NAMED: usize = 32;
/// The source that stands for the sources beyond the first 32, and for those whose name is not fit to print.
pub const OTHER_SOURCES: &str = "OtherSources";

const SUFFIXES: [(&str, ConditionStatus, Impact); 4] = [
    (DEGRADED, ConditionStatus::False, Impact::Degraded),
    (PROGRESSING, ConditionStatus::False, Impact::Progressing),
    (AVAILABLE, ConditionStatus::True, Impact::Unavailable),
    (UPGRADEABLE, ConditionStatus::True, Impact::NotUpgradeable),
];

/// A report for each source that `conditions` name, but for those that are registered in this process.
pub fn external_reports(
    conditions: &[Condition],
    is_registered: impl Fn(&str) -> bool,
) -> BTreeMap<String, SourceReport> {
    let is_free = |name: &&str| !["", OTHER_SOURCES, MANAGER].contains(name) && !is_registered(name);
    let mut sources: BTreeMap<&str, Vec<(Impact, &Condition)>> = BTreeMap::new();
    for condition in conditions {
        for (suffix, healthy, impact) in SUFFIXES {
            if let Some(name) = condition.type_.strip_suffix(suffix).filter(is_free) {
                sources
                    .entry(name)
                    .or_default()
                    .extend((condition.status != healthy).then_some((impact, condition)));
            }
        }
    }
    // Sources that are unhealthy are the first to get a name of their own.
    let mut sources = Vec::from_iter(sources);
    sources.sort_by_key(|(_, unhealthy)| unhealthy.is_empty());
    let mut reports: BTreeMap<String, SourceReport> = BTreeMap::new();
    let mut named = 0;
    for (name, unhealthy) in sources {
        let own_name = named < MOST_NAMED && name.len() <= 64 && text::one_line(name, 64) == name;
        named += usize::from(own_name);
        let report = reports.entry(if own_name { name } else { OTHER_SOURCES }.to_owned()).or_default();
        for (impact, condition) in unhealthy {
            let says = match condition.message.trim() {
                "" => format!("{} is {}", condition.type_, condition.status),
                message if own_name => message.to_owned(),
                message => format!("{name}: {message}"),
            };
            let finding = Finding {
                last_failed: LastFailed::AtStart,
                ..Finding::of_own_source(impact, condition.reason.as_str().into(), says)
            };
            report.findings.push(if own_name { finding } else { finding.about(name) });
        }
    }
    reports
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Reason;

    #[test]
    fn unknown_is_unhealthy_and_an_odd_reason_becomes_external() {
        let reports = external_reports(
            &[
                Condition::new("BackupAvailable", ConditionStatus::Unknown, "not camel", ""),
                Condition::new("BackupDegraded", ConditionStatus::False, "Fine", ""),
                Condition::new("DaemonSetsDegraded", ConditionStatus::True, "Forged", ""),
                Condition::new("Degraded", ConditionStatus::True, "Nameless", ""),
            ],
            |name| name == "DaemonSets",
        );
        assert_eq!(reports.keys().collect::<Vec<_>>(), ["Backup"]);
        assert_eq!(
            reports["Backup"].findings,
            [Finding {
                last_failed: LastFailed::AtStart,
                ..Finding::unavailable(Reason::External, "BackupAvailable is Unknown")
            }]
        );
    }

    #[test]
    fn sources_beyond_32_still_count() {
        let failing = |n| Condition::new(&format!("S{n:02}Degraded"), ConditionStatus::True, "Broken", "no");
        let reports = external_reports(&(0..40).map(failing).collect::<Vec<_>>(), |_| false);
        assert_eq!((reports.len(), reports[OTHER_SOURCES].findings.len()), (33, 8));
    }
}

//! Stage 5, for the source `Resources`: `spec.resources`, and the bundle's objects that are not workloads.

use std::collections::BTreeMap;

use costatus_api::OperatorConfigSpec;

use super::enforcement::Enforcement;
use super::expectations::parse;
use super::history::History;
use super::placement::Placed;
use crate::config::{CheckedConfig, Item, ObjectId, Record};
use crate::health::GroupKind;
use crate::resource::{Deployed, Expected, ExpectedResources};
use crate::workload::Pick;

/// What an object's manifest says that the record does not.
#[derive(Debug)]
pub(super) struct Manifest {
    version: String,
    /// It is a Job that Kubernetes deletes once it has finished.
    expires: bool,
}

impl Manifest {
    pub fn of(placed: &Placed) -> Self {
        Self { version: placed.resource.version.clone(), expires: placed.object.expires }
    }
}

pub(super) fn expected(
    record: &Record,
    enforcement: &Enforcement,
    manifests: &BTreeMap<ObjectId, Manifest>,
    history: &History,
) -> ExpectedResources {
    let mut spec = OperatorConfigSpec::default();
    if let Some(accepted) = &record.accepted {
        spec.resources.clone_from(&accepted.spec.resources);
        spec.health.clone_from(&accepted.spec.health);
    }
    let CheckedConfig { resources: mut expected, health, .. } = parse(spec);
    let is_repaired = matches!(enforcement, Enforcement::Apply | Enforcement::Applied(_));
    let deployed = |item: &Item| {
        let (kind, manifest) = (GroupKind::new(&item.id.group, &item.id.kind), manifests.get(&item.id));
        // A Job may run and be cleaned up before the last apply has ended, so it is watched from before its own.
        let is_about_to_run = item.id.is_job()
            && (matches!(enforcement, Enforcement::Apply) || enforcement.is_pending(&item.id));
        // An object that can't be created, or created again, is an `ApplyError` already.
        let is_judged = if item.was_applied() {
            !(is_repaired && health.for_kind(&kind).only_has_to_exist_in_a_bundle())
        } else {
            is_about_to_run
        };
        is_judged.then(|| Expected {
            kind,
            version: manifest.map(|manifest| manifest.version.clone()),
            namespace: item.id.namespace.clone(),
            pick: Pick::Name(item.id.name.clone()),
            min_count: 1,
            critical: !item.non_critical,
            deployed: Some(Deployed {
                uid: (!is_about_to_run).then(|| item.uid.clone()),
                written_version: history.written_version(&item.id).cloned(),
                may_expire: item.id.is_job() && manifest.is_none_or(|manifest| manifest.expires),
            }),
        })
    };
    let items = record.inventory.iter().filter(|item| !item.stale && item.id.workload_kind().is_none());
    expected.extend(items.filter_map(deployed));
    ExpectedResources { expected, health }
}

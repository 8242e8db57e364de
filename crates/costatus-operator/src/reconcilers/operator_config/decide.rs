//! Which config is in force: the present one, or the last that was accepted. No I/O.

use costatus_api::{
    ALLOW_UNSAFE_ANNOTATION, ManagementState, NetworkSpec, OperatorConfigSpec, RelatedObject, WorkloadKind,
};
use costatus_core::config::{Accepted, CheckedConfig, Item, Record, validate_config};
use costatus_core::status::Target;
use costatus_core::workload::{Expected, Pick};
use costatus_core::{Finding, Impact, Reason, Timeouts};

use crate::config_watch::Config;
use crate::execute::{Prepared, TERMINATING, target_version};

/// The config as it is written now.
pub(super) struct Present {
    /// It may be there and still not be valid.
    pub spec: Option<OperatorConfigSpec>,
    /// Why it is not valid; empty if it is.
    pub faults: Vec<Finding>,
}

/// One object for every refusal, so that going from one to another is no recovery.
pub(super) fn refusal(reason: Reason, message: impl AsRef<str>) -> Finding {
    Finding::degraded(reason, message).about("OperatorConfig")
}

pub(super) fn remark(impact: Impact, message: impl AsRef<str>) -> Finding {
    let reason = match impact {
        Impact::Held => Reason::Held,
        Impact::Startup => Reason::Startup,
        Impact::Progressing => Reason::Removing,
        _ => Reason::Deploying,
    };
    Finding::new(impact, reason, message)
}

impl Present {
    pub fn of(name: &str, config: Option<&Config>) -> Self {
        let invalid = |why: String| refusal(Reason::InvalidOperatorConfig, why);
        match config.map(Config::spec) {
            Some(Ok(spec)) => {
                let violations = validate_config(&spec).err().unwrap_or_default();
                Self {
                    spec: Some(spec),
                    faults: violations.iter().map(ToString::to_string).map(invalid).collect(),
                }
            }
            Some(Err(why)) => Self { spec: None, faults: vec![invalid(why)] },
            None => {
                let message = format!(
                    "OperatorConfig {name} was deleted, and its operands still run. To uninstall them, create it again \
                     with managementState: Removed. To leave them, delete ClusterOperator {name}"
                );
                Self { spec: None, faults: vec![refusal(Reason::NoOperatorConfig, message)] }
            }
        }
    }

    pub fn valid(&self) -> Option<&OperatorConfigSpec> {
        self.spec.as_ref().filter(|_| self.faults.is_empty())
    }

    /// The name of the Network to judge.
    pub fn network(&self, record: &Record) -> Option<String> {
        let spec = self
            .valid()
            .or(record.accepted.as_ref().map(|accepted| &accepted.spec))
            .or(self.spec.as_ref())?;
        let reference =
            spec.cluster_config.as_ref().filter(|_| spec.management_state != ManagementState::Removed)?;
        Some(reference.name.clone())
    }

    /// The version that the user asks for, even in a config that is refused.
    pub fn target(&self, in_force: Option<&Accepted>, release_version: Option<&str>) -> Target {
        let Some(in_force) =
            in_force.filter(|accepted| accepted.spec.management_state != ManagementState::Removed)
        else {
            return Target::None;
        };
        let (spec, version) = match &self.spec {
            Some(spec) => (spec, target_version(spec, release_version)),
            None => (&in_force.spec, in_force.version.clone()),
        };
        match version {
            Some(version) => Target::Version(costatus_core::text::one_line(&version, 128)),
            None if spec.workloads.is_empty() => Target::None,
            None => Target::FromLabels,
        }
    }
}

/// Whether `spec` switches applying off, so that it is not rendered.
pub fn freezes(record: &Record, spec: &OperatorConfigSpec) -> bool {
    let deploys = spec.bundle.is_some() || !record.inventory.is_empty();
    spec.management_state == ManagementState::Removed
        || (spec.management_state != ManagementState::Managed && deploys)
}

/// The cluster config to render `spec` from: the `valid` present one, or else the last that was.
pub fn cluster_in_force<'a>(
    record: &'a Record,
    spec: &OperatorConfigSpec,
    valid: Option<&'a NetworkSpec>,
) -> Option<&'a NetworkSpec> {
    let last_valid = record.accepted.as_ref().and_then(|accepted| accepted.cluster.as_ref());
    spec.cluster_config.as_ref().and(valid.or(last_valid))
}

/// The config in force once `spec` has switched applying off: all that was applied stays as recorded.
pub fn frozen(record: &Record, spec: &OperatorConfigSpec) -> Accepted {
    let mut accepted = record.accepted.clone().unwrap_or_default();
    accepted.spec.management_state = spec.management_state;
    accepted.spec.timeouts.clone_from(&spec.timeouts);
    accepted.spec.workloads =
        if spec.management_state == ManagementState::Removed { Vec::new() } else { spec.workloads.clone() };
    accepted
}

pub(super) fn is_removing(record: &Record) -> bool {
    record
        .accepted
        .as_ref()
        .is_some_and(|accepted| accepted.spec.management_state == ManagementState::Removed)
}

/// Asking for anything else stops a removal, even in a config that is refused. What is left is in service again.
pub(super) fn stop_removal_unless_asked(record: &mut Record, asked: Option<&OperatorConfigSpec>) {
    if record.inventory.is_empty()
        || asked.is_some_and(|spec| spec.management_state == ManagementState::Removed)
    {
        return;
    }
    for item in record.inventory.iter_mut().filter(|item| item.prune_error != TERMINATING) {
        (item.stale, item.prune_error) = Default::default();
    }
    let removing = is_removing(record);
    if let Some(accepted) = record.accepted.as_mut().filter(|_| removing) {
        accepted.spec.management_state = ManagementState::Unmanaged;
    }
}

/// What is left of a config once its operands are gone. A later install is free to differ in anything.
pub(super) fn uninstalled(accepted: Accepted) -> Accepted {
    let mut spec = accepted.spec;
    (spec.bundle, spec.cluster_config, spec.version) = (None, None, None);
    Accepted { spec, ..Accepted::default() }
}

pub(super) fn unmanaged(present: &Present, record: &Record) -> Vec<Finding> {
    // A config that only watches has nothing to hold back.
    let Some(spec) = present.spec.as_ref().filter(|spec| freezes(record, spec)) else { return Vec::new() };
    let never_applied = spec.bundle.is_some() && record.inventory.is_empty();
    let impacts = [Impact::Held].into_iter().chain(never_applied.then_some(Impact::Startup));
    impacts.map(|impact| remark(impact, "the config is Unmanaged, so nothing is applied")).collect()
}

/// The recorded config, comparable with `next`.
pub fn baseline(record: &Record, next: &Prepared) -> Option<Accepted> {
    let dropped = record.dropped.as_ref().filter(|_| next.accepted.spec.bundle.is_some());
    Some(
        dropped.or(record.accepted.as_ref())?.revealing(&next.accepted.values().cloned().unwrap_or_default()),
    )
}

/// Whether `next` is an unsafe change that has been allowed, or the findings that refuse it.
pub(super) fn admit(record: &Record, next: &Prepared, config: &Config) -> Result<bool, Vec<Finding>> {
    let Some(change) =
        baseline(record, next).and_then(|old| old.unsafe_change(&next.accepted, record.unsafe_changes))
    else {
        return Ok(false);
    };
    if config.allowed_token.as_ref() == Some(&change.token) {
        return Ok(true);
    }
    let (what, name, token) = (costatus_core::text::list(&change.violations, 8), &config.name, change.token);
    let how = format!("oc annotate --overwrite operatorconfig {name} {ALLOW_UNSAFE_ANNOTATION}={token}");
    Err(vec![refusal(
        Reason::UnsafeChange,
        format!("unsafe change refused: {what}. Undo it, or allow it with: {how}"),
    )])
}

pub(super) fn timeouts(record: &Record) -> Timeouts {
    let mut spec = OperatorConfigSpec::default();
    spec.timeouts = record.accepted.as_ref().and_then(|accepted| accepted.spec.timeouts.clone());
    parsed(spec).timeouts
}

/// An accepted spec is valid, but a frozen one may have nothing in it, which only Removed allows.
fn parsed(mut spec: OperatorConfigSpec) -> CheckedConfig {
    spec.management_state = ManagementState::Removed;
    validate_config(&spec).unwrap_or_default()
}

/// The timeouts, and the workloads to judge: the watched ones, and the deployed ones that are not stale.
pub(super) fn expectations(
    record: &Record,
    mut deployed: impl FnMut(&Item, Expected) -> Expected,
) -> CheckedConfig {
    let mut checked =
        parsed(record.accepted.as_ref().map(|accepted| accepted.spec.clone()).unwrap_or_default());
    let rendered = record.inventory.iter().filter(|item| !item.stale).filter_map(|item| {
        let kind = item.id.workload_kind()?;
        let expected = Expected::new(item.id.namespace.as_ref()?, Pick::Name(item.id.name.clone()));
        Some((kind, deployed(item, Expected { critical: !item.non_critical, ..expected })))
    });
    // Where both name one workload, the first counts, and only the rendered one knows of our apply.
    checked.workloads.splice(..0, rendered.collect::<Vec<_>>());
    checked
}

pub(super) fn related(
    name: &str,
    network: Option<&str>,
    record: &Record,
    workloads: &[(WorkloadKind, Expected)],
) -> Vec<RelatedObject> {
    let namespaces = workloads.iter().map(|(_, expected)| &expected.namespace);
    let namespaces: std::collections::BTreeSet<_> = namespaces.collect();
    let applied = record.inventory.iter().filter(|item| item.id.namespace.is_none() && !item.stale);
    let mut rest: Vec<_> = namespaces
        .into_iter()
        .map(|namespace| RelatedObject::cluster_scoped("", "namespaces", namespace))
        .chain(
            applied.map(|item| RelatedObject::cluster_scoped(&item.id.group, &item.resource, &item.id.name)),
        )
        .collect();
    rest.sort();
    rest.dedup();
    let config = RelatedObject::cluster_scoped("costatus.dev", "operatorconfigs", name);
    let network = network.map(|name| RelatedObject::cluster_scoped("config.openshift.io", "networks", name));
    [config].into_iter().chain(network).chain(rest).collect()
}

//! Stage 2: whether the current config may be put in force.

use costatus_api::{ManagementState, NetworkSpec, OperatorConfigSpec};

use super::capacity::check_capacity;
use super::current::CurrentConfig;
use super::placement::Placement;
use super::refusal::Refusal;
use super::rendered::Rendered;
use crate::config::{Accepted, LeftBehind, Record, UnsafeChange, is_settings_file};

/// What it takes to accept or refuse a valid config.
#[derive(Debug)]
pub enum Candidate<'a> {
    /// The config switches applying off, so it is accepted without its bundle being read.
    Frozen(Box<ConfigChange>),
    /// Render this spec with [`cluster_in_force`], and give the result to [`ConfigChange::rendered`].
    NeedsRendering(&'a OperatorConfigSpec),
}

/// Starts the acceptance of the current config.
pub fn candidate<'a>(config: &'a CurrentConfig, record: &Record) -> Result<Candidate<'a>, Refusal> {
    let spec = config.valid_spec()?;
    Ok(if freezes(record, spec) {
        Candidate::Frozen(Box::new(ConfigChange::frozen(record, spec)))
    } else {
        Candidate::NeedsRendering(spec)
    })
}

/// Whether `spec` switches applying off. A config that only watches workloads has nothing to switch off.
pub(super) fn freezes(record: &Record, spec: &OperatorConfigSpec) -> bool {
    match spec.management_state {
        ManagementState::Managed => false,
        ManagementState::Removed => true,
        _ => spec.bundle.is_some() || !record.inventory.is_empty(),
    }
}

/// The cluster config to render `spec` from: the `valid` current one, or else the last that was valid.
pub fn cluster_in_force<'a>(
    record: &'a Record,
    spec: &OperatorConfigSpec,
    valid: Option<&'a NetworkSpec>,
) -> Result<Option<&'a NetworkSpec>, Refusal> {
    if spec.cluster_config.is_none() {
        return Ok(None);
    }
    let last_valid = record.accepted.as_ref().and_then(|accepted| accepted.cluster.as_ref());
    valid.or(last_valid).map(Some).ok_or(Refusal::NoClusterConfig)
}

/// The step from the recorded config to the current one.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ConfigChange {
    /// The recorded config that the current one is compared with. `None` at a first install.
    pub baseline: Option<Accepted>,
    /// The current config as the record will hold it, without the values that go into a Secret.
    pub recorded: Accepted,
    /// The paths of the fields that differ from the baseline.
    pub changed_fields: Vec<String>,
    /// Whether the step may be taken.
    pub safety: Safety,
}

/// Whether a change could break what is deployed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Safety {
    /// No rule forbids the change.
    Safe,
    /// The change is unsafe, and the config's annotation has its token.
    Allowed(UnsafeChange),
    /// The change is unsafe, and nothing allows it.
    Refused(UnsafeChange),
}

impl ConfigChange {
    /// The change to `config`, which renders as `rendered`.
    pub fn rendered(config: &CurrentConfig, record: &Record, rendered: &Rendered) -> Self {
        let next = &rendered.accepted;
        let baseline = baseline(record, next);
        let safety = match baseline.as_ref().and_then(|old| old.unsafe_change(next, record.unsafe_changes)) {
            None => Safety::Safe,
            Some(change) if config.allowed_token.as_ref() == Some(&change.token) => Safety::Allowed(change),
            Some(change) => Safety::Refused(change),
        };
        let earlier = record.dropped.as_deref().into_iter().chain(&record.accepted);
        let recorded = earlier.fold(rendered.recordable.clone(), |next, old| next.still_withholding(old));
        Self { changed_fields: changed_fields(baseline.as_ref(), next), baseline, recorded, safety }
    }

    /// The change to a spec that switches applying off. All that was applied stays as it is recorded.
    fn frozen(record: &Record, spec: &OperatorConfigSpec) -> Self {
        let baseline = record.accepted.clone();
        let mut recorded = baseline.clone().unwrap_or_default();
        recorded.spec.management_state = spec.management_state;
        recorded.spec.timeouts.clone_from(&spec.timeouts);
        (recorded.spec.workloads, recorded.spec.resources, recorded.spec.health) = match spec.management_state
        {
            ManagementState::Removed => Default::default(),
            _ => (spec.workloads.clone(), spec.resources.clone(), spec.health.clone()),
        };
        let changed_fields = changed_fields(baseline.as_ref(), &recorded);
        Self { baseline, recorded, changed_fields, safety: Safety::Safe }
    }

    /// The change, unless it is unsafe and not allowed.
    pub fn accept(self, config: &CurrentConfig) -> Result<Self, Refusal> {
        match self.safety {
            Safety::Refused(change) => Err(Refusal::Unsafe { name: config.name.clone(), change }),
            Safety::Safe | Safety::Allowed(_) => Ok(self),
        }
    }

    /// Refuses a bundle that has rendered, if it is too large or its bundle.yaml has become empty. Such a file is
    /// being written, and without it a held version would be released, and immutable values could change.
    pub fn check_bundle(
        &self,
        record: &Record,
        rendered: &Rendered,
        placement: &Placement,
    ) -> Result<(), Refusal> {
        let name = |accepted: &Accepted| accepted.spec.bundle.as_ref().map(|bundle| bundle.name.clone());
        let had_settings = |old: &Accepted| {
            name(old) == name(&self.recorded) && (old.bundle_version.is_some() || !old.immutable.is_empty())
        };
        if let Some(file) = rendered.empty_files.iter().find(|file| is_settings_file(file))
            && self.baseline.as_ref().is_some_and(had_settings)
        {
            let bundle = name(&self.recorded).unwrap_or_default();
            return Err(Refusal::Unrenderable(format!(
                "{bundle}/{file}: it has become empty; restore it, or delete it"
            )));
        }
        check_capacity(record, self, placement)
    }

    /// Puts the current config in force.
    pub(super) fn write_to(self, record: &mut Record) {
        if matches!(self.safety, Safety::Allowed(_)) {
            record.unsafe_changes += 1;
        }
        if !self.changed_fields.is_empty() {
            record.left_behind = LeftBehind::default();
        }
        record.accept(self.recorded);
    }
}

/// The recorded config, with the withheld values put back where `next` still has the same ones.
fn baseline(record: &Record, next: &Accepted) -> Option<Accepted> {
    let dropped = record.dropped.as_deref().filter(|_| next.spec.bundle.is_some());
    let recorded = dropped.or(record.accepted.as_ref())?;
    Some(recorded.revealing(&next.values().cloned().unwrap_or_default()))
}

fn changed_fields(baseline: Option<&Accepted>, next: &Accepted) -> Vec<String> {
    baseline.map_or_else(|| vec!["spec".to_owned()], |baseline| baseline.changed_fields(next))
}

//! The OperatorConfig as it is written now, which need not be the one in force.

use costatus_api::{ManagementState, OperatorConfigSpec};

use super::refusal::Refusal;
use crate::config::{Record, Violation, validate_config};

/// The OperatorConfig as it is written now.
#[derive(Clone, Debug)]
pub struct CurrentConfig {
    pub(super) name: String,
    /// Zero once the config is deleted.
    pub(super) generation: i64,
    /// The token of the one unsafe change that the config's annotation allows.
    pub(super) allowed_token: Option<String>,
    spec: Spec,
}

#[derive(Clone, Debug)]
enum Spec {
    Deleted,
    Undecodable(String),
    Invalid(OperatorConfigSpec, Vec<Violation>),
    Valid(OperatorConfigSpec),
}

impl CurrentConfig {
    /// A config that exists. The error in `spec` says why the spec can't be decoded.
    pub fn new(
        name: &str,
        generation: i64,
        spec: Result<OperatorConfigSpec, String>,
        allowed_token: Option<String>,
    ) -> Self {
        let spec = match spec {
            Ok(spec) => match validate_config(&spec) {
                Ok(_) => Spec::Valid(spec),
                Err(violations) => Spec::Invalid(spec, violations),
            },
            Err(why) => Spec::Undecodable(why),
        };
        Self { name: name.to_owned(), generation, allowed_token, spec }
    }

    /// A config that has been deleted.
    pub fn deleted(name: &str) -> Self {
        Self { name: name.to_owned(), generation: 0, allowed_token: None, spec: Spec::Deleted }
    }

    /// The spec, valid or not, if there is one that can be decoded.
    pub fn spec(&self) -> Option<&OperatorConfigSpec> {
        match &self.spec {
            Spec::Valid(spec) | Spec::Invalid(spec, _) => Some(spec),
            Spec::Deleted | Spec::Undecodable(_) => None,
        }
    }

    /// The name of the Network to validate. An invalid edit does not change which one that is.
    pub fn network_name(&self, record: &Record) -> Option<String> {
        let spec = match (&self.spec, &record.accepted) {
            (Spec::Valid(spec), _) | (Spec::Invalid(spec, _), None) => spec,
            (_, accepted) => &accepted.as_ref()?.spec,
        };
        let network = spec.cluster_config.as_ref()?;
        (spec.management_state != ManagementState::Removed).then(|| network.name.clone())
    }

    pub(super) fn valid_spec(&self) -> Result<&OperatorConfigSpec, Refusal> {
        match &self.spec {
            Spec::Valid(spec) => Ok(spec),
            Spec::Invalid(_, violations) => Err(Refusal::Invalid(violations.clone())),
            Spec::Undecodable(why) => Err(Refusal::Undecodable(why.clone())),
            Spec::Deleted => Err(Refusal::Deleted { name: self.name.clone() }),
        }
    }

    pub(super) fn is_deleted(&self) -> bool {
        matches!(self.spec, Spec::Deleted)
    }

    /// Whether the spec has that management state, even if the spec is invalid.
    pub(super) fn asks_for(&self, state: ManagementState) -> bool {
        self.spec().is_some_and(|spec| spec.management_state == state)
    }
}

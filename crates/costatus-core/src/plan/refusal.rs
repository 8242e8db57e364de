//! Why the config as it is written now is not the one in force.

use costatus_api::ALLOW_UNSAFE_ANNOTATION;

use crate::config::{UnsafeChange, Violation};
use crate::{Reason, text};

/// Why the current config is not accepted. The last accepted one stays in force meanwhile.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", self.messages().join("; "))]
pub enum Refusal {
    /// The config has been deleted, and its operands still run.
    Deleted {
        /// The config's name.
        name: String,
    },
    /// The spec does not fit its type. The text names the field.
    Undecodable(String),
    /// The spec breaks these rules.
    Invalid(Vec<Violation>),
    /// The spec names a Network that has never been valid.
    NoClusterConfig,
    /// The bundle can't be rendered, or is too large. The text names the file or the limit.
    Unrenderable(String),
    /// The change is unsafe, and the config's annotation does not allow it.
    Unsafe {
        /// The config's name.
        name: String,
        /// What is unsafe, and the token that would allow it.
        change: UnsafeChange,
    },
}

impl Refusal {
    /// The reason that Degraded gets. `None` if another source reports the cause.
    pub(super) fn reason(&self) -> Option<Reason> {
        match self {
            Self::Deleted { .. } => Some(Reason::NoOperatorConfig),
            Self::Undecodable(_) | Self::Invalid(_) => Some(Reason::InvalidOperatorConfig),
            Self::NoClusterConfig => None,
            Self::Unrenderable(_) => Some(Reason::RenderError),
            Self::Unsafe { .. } => Some(Reason::UnsafeChange),
        }
    }

    /// One line for each thing that the user must mend.
    pub(super) fn messages(&self) -> Vec<String> {
        match self {
            Self::Deleted { name } => vec![format!(
                "OperatorConfig {name} was deleted, and its operands still run. To uninstall them, create it again \
                 with managementState: Removed. To leave them, delete ClusterOperator {name}"
            )],
            Self::Undecodable(why) | Self::Unrenderable(why) => vec![why.clone()],
            Self::Invalid(violations) => violations.iter().map(ToString::to_string).collect(),
            Self::NoClusterConfig => vec!["the cluster config has never been valid".to_owned()],
            Self::Unsafe { name, change } => vec![format!(
                "unsafe change refused: {}. Undo it, or allow it with: \
                 oc annotate --overwrite operatorconfig {name} {ALLOW_UNSAFE_ANNOTATION}={}",
                text::list(&change.violations, 8),
                change.token
            )],
        }
    }
}

//! Rules about configs: what is valid, what is safe to change, and what other programs say.

mod change;
mod external;
mod network;
mod operator;
mod record;
mod summary;
mod withheld;

use std::fmt;

pub use change::{Accepted, UnsafeChange};
pub use external::{OTHER_SOURCES, external_reports};
pub use network::validate_network;
pub use operator::{CheckedConfig, validate_config};
pub use record::{Item, ObjectId, Record};
pub use summary::{READY, RECONCILING, STALLED, name_taken, summarize};

/// The source that judges the cluster config.
pub const CLUSTER_CONFIG_SOURCE: &str = "ClusterConfig";
/// The source that judges and applies the OperatorConfig.
pub const OPERATOR_CONFIG_SOURCE: &str = "OperatorConfig";

/// One broken rule.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Violation {
    /// The path of the field.
    pub field: String,
    /// What is wrong with it.
    pub problem: String,
}

impl Violation {
    /// A violation in that field.
    pub fn new(field: impl Into<String>, problem: impl Into<String>) -> Self {
        Self { field: field.into(), problem: problem.into() }
    }
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.field, self.problem)
    }
}

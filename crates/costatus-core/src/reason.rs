//! The reasons that conditions carry.

use std::fmt;

use serde::{Deserialize, Serialize};

macro_rules! reasons {
    ($($(#[$doc:meta])+ $name:ident,)+) => {
        /// Why a condition has its status. Alerts group by it, so keep the set that you use small.
        ///
        /// Text converts into a reason if it is CamelCase and at most 64 characters long, and into
        /// [`Reason::External`] otherwise.
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        #[serde(from = "String", into = "String")]
        #[non_exhaustive]
        pub enum Reason {
            $($(#[$doc])+ $name,)+
            /// A source's own reason. Make one with `Reason::from`.
            #[non_exhaustive]
            Custom(Box<str>),
        }

        impl Reason {
            /// The reason as it is written in a condition.
            pub fn as_str(&self) -> &str {
                match self {
                    $(Self::$name => stringify!($name),)+
                    Self::Custom(text) => text,
                }
            }
        }

        impl From<&str> for Reason {
            fn from(text: &str) -> Self {
                match text {
                    $(stringify!($name) => Self::$name,)+
                    _ if is_camel_case(text) => Self::Custom(text.into()),
                    _ => Self::External,
                }
            }
        }
    };
}

reasons! {
    /// Nothing is wrong.
    AsExpected,
    /// The first install has not finished.
    Startup,
    /// A workload is rolling out, or the version is on its way to the target.
    Deploying,
    /// A choice of the user's keeps the version from the target.
    Held,
    /// The operands are being uninstalled.
    Removing,
    /// The operands have been uninstalled.
    Removed,
    /// A critical workload serves nothing.
    WorkloadUnavailable,
    /// The cluster config breaks a rule.
    InvalidClusterConfig,
    /// The cluster config does not exist.
    NoClusterConfig,
    /// The OperatorConfig breaks a rule.
    InvalidOperatorConfig,
    /// The OperatorConfig was deleted, and its operands still run.
    NoOperatorConfig,
    /// A change that could break the cluster was refused.
    UnsafeChange,
    /// The bundle can't be read or rendered.
    RenderError,
    /// An object can't be applied or pruned.
    ApplyError,
    /// An expected workload does not exist.
    WorkloadMissing,
    /// Pods crash, or their containers can't be created.
    PodsFailing,
    /// A rollout makes no progress.
    RolloutHung,
    /// A workload has long had fewer pods than it wants.
    PodsUnavailable,
    /// An object other than a workload says that it has failed.
    ResourceFailed,
    /// Such an object has long been on its way to ready.
    ResourceStuck,
    /// Such an object does not exist, or a selector matches too few.
    ResourceMissing,
    /// An object that the config names shows no sign of its health.
    ResourceUnknown,
    /// A Controller's reconcile of an object has failed.
    ReconcileFailed,
    /// The API server drops the ledger, because the CRD has no field for it.
    LedgerPruned,
    /// A source can't read its input.
    WatchError,
    /// A source has died.
    InternalError,
    /// The ClusterOperator of that name belongs to someone else.
    NameTaken,
    /// A source gave no usable reason.
    External,
}

pub(crate) fn is_camel_case(text: &str) -> bool {
    text.len() <= 64
        && text.starts_with(|c: char| c.is_ascii_uppercase())
        && text.chars().all(|c| c.is_ascii_alphanumeric())
}

impl From<String> for Reason {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl From<Reason> for String {
    fn from(reason: Reason) -> Self {
        reason.as_str().to_owned()
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

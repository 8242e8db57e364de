//! The permissions that one config needs over its whole life, for `costatus rbac`.
//!
//! The caller renders the config and reads its record, which gives a [`Life`]. That says what to look up in the
//! cluster, and turns the answers into [`Permissions`]. [`manifests`] writes those as roles and bindings.
//!
//! | File | Job |
//! |---|---|
//! | `life.rs` | The objects that the operator writes, and the verbs for each |
//! | `escalation.rs` | What Kubernetes asks of whoever writes a role or a binding |
//! | `judging.rs` | What the sources read |
//! | `permissions.rs` | A set of permissions, and its way from and to RBAC rules |
//! | `admin.rs` | Whether a set amounts to cluster-admin |
//! | `manifests.rs` | The objects to print |

mod admin;
mod escalation;
mod judging;
mod life;
mod manifests;
mod permissions;
#[cfg(test)]
mod tests;

pub use admin::{AdminPower, admin_powers};
pub use escalation::{InvalidRole, LiveRoles, RbacObject};
pub use life::{Answers, Life};
pub use manifests::{Account, Existing, Manifest, manifests, role_name};
pub use permissions::{Permissions, TooManyRules};

const RBAC_GROUP: &str = "rbac.authorization.k8s.io";

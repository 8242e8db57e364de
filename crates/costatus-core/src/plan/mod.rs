//! The planner: every decision about an OperatorConfig, with no I/O.
//!
//! A reconcile always starts from the whole desired state: the config as it is written, the cluster config and the
//! applied record. The planner says what to do, and the caller does it and hands back what happened. The operator
//! carries each answer out, and `costatus diff` only prints it, so the two can't disagree on a rule. The planner
//! works in stages, because files must be rendered, kinds discovered and the record stored between them. Each
//! reason for doing nothing is a variant of an enum, and the findings are derived from those at the end. Once a plan
//! has been carried out, planning again changes nothing.
//!
//! | Stage | Question | Start at | Then the caller |
//! |---|---|---|---|
//! | 1. Lifecycle | Is there a component to reconcile? | [`lifecycle`] | cleans up, or goes on |
//! | 2. Acceptance | Which config is in force? | [`candidate`], [`ConfigChange`], [`Plan::new`] | renders it, and discovers its kinds |
//! | 3. Apply | Which objects must be written? | [`place`], [`Plan::applies`], [`Apply::step`], [`Update`] | stores the record, then applies |
//! | 4. Prune | Which must go, and may they yet? | [`Plan::prunes`], [`prune_step`] | deletes, then stores the record |
//! | 5. Report | What must the status say? | [`Plan::expectations`], [`Plan::findings`] | tells the StatusManager |

mod acceptance;
mod annotations;
mod apply;
mod capacity;
mod current;
mod enforcement;
mod expectations;
mod failure;
mod fights;
mod findings;
mod handover;
mod history;
mod ignore;
mod kinds;
mod lifecycle;
mod metadata;
mod obstacles;
mod placement;
mod planner;
mod pod_spec;
mod prune;
mod refusal;
mod rendered;
mod replace;
mod resources;
mod sharing;
mod takeover;
#[cfg(test)]
mod tests;
mod update;

pub use acceptance::{Candidate, ConfigChange, Safety, candidate, cluster_in_force};
pub use apply::{Apply, ApplyOutcome, ApplyStep};
pub use current::CurrentConfig;
pub use enforcement::Suspension;
pub use expectations::Expectations;
pub use failure::{ApplyFailure, Cause};
pub use handover::{Heir, Heirs};
pub use history::{Attempt, History};
pub use kinds::{DiscoveredKinds, ServedKind};
pub use lifecycle::{ClusterOperatorOwner, Lifecycle, lifecycle};
pub use metadata::{
    DIGEST_ANNOTATION, ExpectedMetadata, FIELD_MANAGER, LiveMetadata, MANAGED_LABEL, release_patch,
};
pub use obstacles::ObstacleSearch;
pub use placement::{Placed, Placement, PlacementError, place};
pub use planner::Plan;
pub use prune::{
    PruneOutcome, PrunePrecondition, PruneQueue, PruneStep, PruneWait, Prunes, PublishedRevisions, prune_step,
};
pub use refusal::Refusal;
pub use rendered::{Location, Rendered, RenderedObject, target_version};
pub use replace::{AfterInvalid, InvalidField, Replacement};
pub use takeover::{LAST_APPLIED_ANNOTATION, has_untracked_manifest};
pub use update::{Rewrite, Update};

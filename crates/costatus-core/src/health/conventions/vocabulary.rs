//! The words that statuses use. A word belongs here only if it means the same for any kind.

/// It works, or has done its work.
pub const GOOD: &[&str] = &[
    "accepted", "admitted", "applied", "available", "bound", "complete", "completed", "deployed", "established",
    "healthy", "installed", "programmed", "ready", "reconciled", "succeeded", "success", "successful", "synced",
    "valid",
];

/// Good as a phase or a reason. As a condition's type they say too little: Running is False once a task is done.
pub const GOOD_STATE: &[&str] = &["active", "created", "green", "ok", "online", "provisioned", "running"];

/// Something is wrong.
pub const BAD: &[&str] = &[
    "aborted", "degraded", "denied", "err", "error", "errors", "exceeded", "failed", "failing", "failure", "invalid",
    "lost", "red", "rejected", "stalled", "terminal", "timeout", "unhealthy",
];

/// Work is under way.
pub const BUSY: &[&str] = &[
    "applying", "creating", "deleting", "deploying", "initializing", "installing", "migrating", "pending", "progress",
    "progressing", "provisioning", "reconciling", "restarting", "scaling", "starting", "stopping", "terminating",
    "updating", "upgrading", "waiting", "yellow",
];

/// Someone has stopped it.
pub const PAUSED: &[&str] = &["paused", "suspended"];

/// They turn a good word around.
pub const NEGATIONS: &[&str] = &["no", "not"];

/// The condition types that sum up an object. While one is True, lesser conditions may be False.
pub const SUMMARY_TYPES: &[&str] = &["Ready", "Available"];

/// The condition types that count whatever the summary says.
pub const CORE_TYPES: &[&str] = &[
    "Accepted", "Available", "Established", "Healthy", "Programmed", "Ready", "Reconciled", "ResolvedRefs",
    "Succeeded", "Synced",
];

/// The fields of a status that hold its state in a word.
pub const STATE_FIELDS: &[&str] = &["phase", "state", "status", "health"];

/// The fields of a status that hold it as a boolean.
pub const READY_FLAGS: &[&str] = &["ready", "healthy"];

/// The fields of a spec that stop its controller.
pub const PAUSE_FLAGS: &[&str] = &["suspend", "paused"];

/// The fields of a status that count working replicas.
pub const REPLICA_COUNTS: &[&str] = &["readyReplicas", "availableReplicas"];

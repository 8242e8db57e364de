//! The words that statuses use. A word belongs here only if it means the same for any kind.

/// It works, or has done its work.
pub const GOOD: &[&str] = &[
    "accepted", "admitted", "applied", "available", "bound", "complete", "completed", "deployed",
    "established", "healthy", "installed", "programmed", "ready", "reconciled", "succeeded", "success",
    "successful", "synced", "valid",
];

/// Good as a phase or a reason. As a condition's type they say too little: Running is False once a task is done.
pub const GOOD_STATE: &[&str] = &["active", "created", "green", "ok", "online", "provisioned", "running"];

/// Something is wrong.
pub const BAD: &[&str] = &[
    "aborted", "broken", "crash", "crashed", "degraded", "denied", "err", "error", "errored", "errors",
    "exceeded", "fail", "failed", "failing", "failure", "fatal", "invalid", "lost", "red", "rejected",
    "stalled", "terminal", "timeout", "unavailable", "unhealthy", "unreachable", "unsuccessful",
];

/// Work is under way.
pub const BUSY: &[&str] = &[
    "applying", "bootstrapping", "building", "configuring", "creating", "deleting", "deploying",
    "initializing", "installing", "migrating", "pending", "preparing", "progress", "progressing",
    "provisioning", "queued", "reconciling", "recovering", "resizing", "restarting", "restoring", "scaling",
    "starting", "startup", "stopping", "terminating", "uninstalling", "updating", "upgrading", "waiting", "yellow",
];

/// As a state, neither healthy nor failed. As a condition's type, it is often only advice.
pub const WARNING: &[&str] = &["critical", "warn", "warning"];

/// The good words that say only that work is over.
pub const ENDED: &[&str] = &["complete", "completed"];

/// Someone has stopped it.
pub const PAUSED: &[&str] = &["paused", "suspended"];

/// Beside a good word, they say that it has not been reached. Unlike a negation, they excuse no bad word.
pub const SHORT_OF: &[&str] = &["cannot", "partial", "partially", "unable"];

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

/// The last words of fields that hold the outcome of a task.
pub const RESULT_FIELDS: &[&str] = &["result"];

/// The last words of fields that hold a state for each of several parts.
pub const STATE_COLLECTIONS: &[&str] = &["states", "statuses"];

/// The fields of a status that hold it as a boolean.
pub const READY_FLAGS: &[&str] = &["ready", "healthy"];

/// The fields of a spec that stop its controller.
pub const PAUSE_FLAGS: &[&str] = &["suspend", "paused"];

/// The fields of a status that count working replicas.
pub const REPLICA_COUNTS: &[&str] = &["readyReplicas", "availableReplicas"];

/// The same, for kinds that run a pod on each node.
pub const NODE_COUNTS: &[&str] = &["numberReady", "numberAvailable", "updatedNumberScheduled"];

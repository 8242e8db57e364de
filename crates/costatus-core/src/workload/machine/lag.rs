//! How far a workload's counts and its pods may disagree for a while. They come through two watches, and the
//! counts are written by a controller that has to see the pods first.

use std::time::Duration;

/// How far the pod watch may be behind the workload's, before it is found to be silent.
pub(super) const WATCH_LAG: Duration = Duration::from_secs(30);

/// How long a workload's controller may take to count a change to its pods.
pub(super) const COUNTS_CATCH_UP: Duration = Duration::from_secs(5);

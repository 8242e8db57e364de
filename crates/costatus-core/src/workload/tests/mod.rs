//! Workloads through time, with the default timeouts: error 2m, outage 2m, rollout 10m, shortfall 15m.

mod absences;
mod rig;
mod rollouts;
mod shortfalls;

//! The tracker and the merge on a clock that the tests move. Nearly all of them run on each kind of workload.

mod api_outages;
mod app;
mod causes;
mod crash_loops;
mod daemonsets;
mod fixes;
mod gaps;
mod harness;
mod no_false_alarms;
mod properties;
mod recordings;
mod restarts;
mod rollouts;
mod selectors;
mod shortfalls;
mod versions;

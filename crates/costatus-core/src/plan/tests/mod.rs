//! Tables for each stage of the planner, and properties of whole reconciles.

mod acceptance;
mod applying;
mod properties;
mod pruning;
mod reporting;
mod rig;

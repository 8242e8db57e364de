//! One module for each command, with its `Args` and their `run`.

pub mod completion;
pub mod condition;
pub mod crds;
pub mod export;
pub mod patch;
pub mod restore;
pub mod run;

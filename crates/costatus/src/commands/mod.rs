//! One module for each command, with its `Args` and their `run`.

pub mod completion;

//! The rules of costatus, with no I/O and no clock.

pub mod dropped;

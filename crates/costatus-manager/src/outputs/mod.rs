//! Where the merged status is written.

pub(crate) mod cluster_operator;

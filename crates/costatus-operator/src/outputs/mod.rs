//! What is written to an OperatorConfig. The StatusManager writes the ClusterOperator itself.

pub(crate) mod config_status;
pub(crate) mod events;

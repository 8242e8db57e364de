//! One true ClusterOperator status from many reconcilers.

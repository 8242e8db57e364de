//! A real local Kubernetes control plane with simulated nodes.

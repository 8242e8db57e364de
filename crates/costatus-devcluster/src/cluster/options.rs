//! What a cluster is started with.

/// What to start. The default is a whole control plane with the nodes `node-1` to `node-3`.
#[derive(Clone, Debug)]
pub struct Options {
    pub(super) nodes: usize,
    pub(super) controllers: bool,
    pub(super) simulated_kubelet: bool,
    pub(super) priority_and_fairness: bool,
    pub(super) api_server_args: Vec<String>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            nodes: 3,
            controllers: true,
            simulated_kubelet: true,
            priority_and_fairness: false,
            api_server_args: Vec::new(),
        }
    }
}

impl Options {
    /// etcd and the API server alone: no controllers, scheduler or nodes, so workload status is the caller's.
    pub fn api_only() -> Self {
        Self { nodes: 0, controllers: false, ..Self::default() }
    }

    /// A whole control plane that leaves nodes and pods to a real kubelet.
    pub(crate) fn for_a_real_node() -> Self {
        Self { nodes: 0, simulated_kubelet: false, ..Self::default() }
    }

    /// Sets the number of nodes.
    #[must_use]
    pub fn nodes(self, nodes: usize) -> Self {
        Self { nodes, ..self }
    }

    /// Turns on the API server's priority and fairness. [`crate::Identity::Admin`] is exempt from it.
    #[must_use]
    pub fn priority_and_fairness(self) -> Self {
        Self { priority_and_fairness: true, ..self }
    }

    /// Adds an argument for kube-apiserver.
    #[must_use]
    pub fn api_server_arg(mut self, arg: impl Into<String>) -> Self {
        self.api_server_args.push(arg.into());
        self
    }
}

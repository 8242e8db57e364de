//! The workloads, and what goes wrong with each.

use std::time::Duration;

pub(super) const NAMESPACE: &str = "soak-workloads";

/// The timeouts of every subject's config.
pub(super) const ERROR: Duration = Duration::from_secs(4);
pub(super) const OUTAGE: Duration = Duration::from_secs(6);
const ROLLOUT_AND_SHORTFALL: Duration = Duration::from_secs(8);

/// Nodes that are tainted with [`EDGE`], so that only the subjects notice what happens to them.
pub(super) const DYING_NODE: &str = "edge-1";
pub(super) const REBOOTING_NODES: [&str; 2] = ["edge-2", "edge-3"];
pub(super) const EDGE: &str = "example.com/edge";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Trouble {
    /// Every container is ready for `run`, and then exits.
    Crashes { run: Duration, exit_code: i32 },
    /// The only pod is ready for this long, and unready for as long.
    Flaps(Duration),
    /// The only node dies.
    LosesNode,
    /// The new pods of a rollout never get ready. The old ones serve, and the replicas keep changing.
    Hangs,
}

/// Changes that must raise nothing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Churn {
    /// The replicas change, at times to zero, and each new pod is slow to start.
    Scaling,
    /// Pods are rolled out or deleted, and the old ones drain for longer than any timeout.
    Replacements,
    /// Two of three nodes reboot. The third is the one that dies.
    Reboots,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Role {
    Trouble(Trouble),
    Churn(Churn),
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Shape {
    Deployment(u32),
    StatefulSet(u32),
    /// On the ordinary nodes.
    DaemonSet,
    DaemonSetOnDyingNode,
    DaemonSetOnEdge,
}

/// A workload with a config and a ClusterOperator of the same name.
#[derive(Clone, Copy, Debug)]
pub(super) struct Subject {
    pub(super) name: &'static str,
    pub(super) shape: Shape,
    pub(super) role: Role,
}

const fn crashes(milliseconds: u64, exit_code: i32) -> Role {
    Role::Trouble(Trouble::Crashes { run: Duration::from_millis(milliseconds), exit_code })
}

const fn subject(name: &'static str, shape: Shape, role: Role) -> Subject {
    Subject { name, shape, role }
}

pub(super) const SUBJECTS: [Subject; 9] = [
    subject("crashes-at-once", Shape::Deployment(1), crashes(300, 1)),
    subject("crashes-soon", Shape::StatefulSet(2), crashes(2000, 2)),
    // Each of its runs outlasts `error`.
    subject("crashes-late", Shape::DaemonSet, crashes(5000, 0)),
    subject("flaps", Shape::Deployment(1), Role::Trouble(Trouble::Flaps(Duration::from_millis(1500)))),
    subject("loses-node", Shape::DaemonSetOnDyingNode, Role::Trouble(Trouble::LosesNode)),
    subject("hangs", Shape::Deployment(4), Role::Trouble(Trouble::Hangs)),
    subject("scales", Shape::Deployment(1), Role::Churn(Churn::Scaling)),
    subject("is-replaced", Shape::Deployment(2), Role::Churn(Churn::Replacements)),
    subject("reboots", Shape::DaemonSetOnEdge, Role::Churn(Churn::Reboots)),
];

impl Subject {
    pub(super) fn image(&self, tag: usize) -> String {
        format!("{}:{tag}", self.name)
    }

    /// The workload, with the image of tag 0.
    pub(super) fn workload(&self) -> String {
        let tolerant = format!("tolerations: [{{key: {EDGE}, operator: Exists}}]");
        let (spec, pod) = match self.shape {
            Shape::Deployment(replicas) => (format!("replicas: {replicas},"), String::new()),
            Shape::StatefulSet(replicas) => {
                (format!("replicas: {replicas}, podManagementPolicy: Parallel,"), String::new())
            }
            Shape::DaemonSet => (String::new(), String::new()),
            Shape::DaemonSetOnDyingNode => (
                String::new(),
                format!("{tolerant}, nodeSelector: {{kubernetes.io/hostname: {DYING_NODE}}},"),
            ),
            Shape::DaemonSetOnEdge => {
                (String::new(), format!("{tolerant}, nodeSelector: {{{EDGE}: 'yes'}},"))
            }
        };
        let (kind, name, image) = (self.kind(), self.name, self.image(0));
        format!(
            "{{apiVersion: apps/v1, kind: {kind}, metadata: {{name: {name}, namespace: {NAMESPACE}}},
              spec: {{{spec} selector: {{matchLabels: {{app: {name}}}}}, template: {{
                metadata: {{labels: {{app: {name}}}}},
                spec: {{{pod} containers: [{{name: main, image: '{image}'}}]}}}}}}}}"
        )
    }

    pub(super) fn config(&self) -> String {
        let (kind, name, long) = (self.kind(), self.name, ROLLOUT_AND_SHORTFALL);
        format!(
            "{{apiVersion: costatus.dev/v1, kind: OperatorConfig, metadata: {{name: {name}}}, spec: {{
                workloads: [{{kind: {kind}, namespace: {NAMESPACE}, name: {name}}}],
                timeouts: {{error: {ERROR:?}, outage: {OUTAGE:?}, rollout: {long:?}, shortfall: {long:?}}}}}}}"
        )
    }

    fn kind(&self) -> &'static str {
        match self.shape {
            Shape::Deployment(_) => "Deployment",
            Shape::StatefulSet(_) => "StatefulSet",
            Shape::DaemonSet | Shape::DaemonSetOnDyingNode | Shape::DaemonSetOnEdge => "DaemonSet",
        }
    }
}

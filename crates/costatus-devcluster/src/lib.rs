//! A real local Kubernetes control plane with simulated nodes.
//!
//! etcd, kube-apiserver, kube-controller-manager and kube-scheduler run on loopback. The kubelet, and what
//! stands behind Services, are simulated. No process or file outlives the program that started them, however it ends.
//!
//! ```no_run
//! use costatus_devcluster::{Cluster, Operator, Options, PATIENCE};
//!
//! # async fn example() -> anyhow::Result<()> {
//! let cluster = Cluster::start(Options::default()).await?;
//! cluster.install_crds("target/debug/costatus").await?;
//! let _operator = Operator::command(["target/debug/costatus"]).start(&cluster).await?;
//! let history = cluster.history("dns").await?;
//! cluster.apply(&std::fs::read_to_string("dns.yaml")?).await?;
//! history.wait_until("dns to be available", PATIENCE, |status| status.is("Available")).await?;
//! # Ok(()) }
//! ```

mod audit;
mod background;
pub mod bench;
mod cluster;
mod cluster_operator;
mod etcd;
mod history;
mod identity;
mod kubelet;
mod loopback;
mod node;
mod operator;
mod process;
mod proxy;
mod queues;
mod services;
pub mod soak;
pub mod story;
mod sync;
mod tools;
mod wait;

pub use audit::{AuditEvent, AuditMark};
pub use cluster::{Cluster, Options, Output, Revision, Snapshot};
pub use cluster_operator::{ClusterOperator, Condition, Status, Version};
pub use history::{History, Record};
pub use identity::Identity;
pub use kubelet::{BackOff, Behaviour, Kubelet};
pub use loopback::free_port;
pub use node::{ImageConfig, RealNode, UnmetNeed};
pub use operator::{Launch, Operator};
pub use proxy::{Effect, Fault, Injected, ProxiedRequest, Proxy, TokenFile};
pub use services::Services;
pub use tools::{Tools, helm, linter_folders, lua};
pub use wait::{PATIENCE, wait_for};

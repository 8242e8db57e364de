//! The command lines of kube-apiserver, kube-controller-manager and kube-scheduler.

use std::process::Command;
use std::sync::Arc;

use anyhow::Result;

use super::Options;
use crate::etcd::Etcd;
use crate::identity::Authority;
use crate::process::{Process, Scratch};
use crate::{Identity, Tools, audit};

/// Paths are relative to the cluster's folder.
const API_SERVER: &[&str] = &[
    "--bind-address=127.0.0.1",
    "--advertise-address=127.0.0.1",
    "--endpoint-reconciler-type=none",
    "--service-cluster-ip-range=10.96.0.0/16",
    "--egress-selector-config-file=egress.json",
    "--cert-dir=.",
    "--tls-cert-file=server.crt",
    "--tls-private-key-file=server.key",
    "--client-ca-file=ca.crt",
    "--service-account-key-file=tokens.pub",
    "--service-account-signing-key-file=tokens.key",
    "--service-account-issuer=https://kubernetes.default.svc",
    "--authorization-mode=RBAC",
    "--allow-privileged",
    "--audit-policy-file=audit-policy.yaml",
    "--audit-log-path=audit.log",
    // A rotation would move the audit marks.
    "--audit-log-maxsize=100000",
    // Streamed lists need progress notifications that etcd 3.4 lacks.
    "--feature-gates=WatchList=false",
    "--profiling=false",
];

/// The node lifecycle controller is left out, so nodes need no heartbeat and an idle cluster writes nothing.
/// The simulated kubelet taints a dead node in its place.
const CONTROLLER_MANAGER: &[&str] = &[
    "--controllers=daemonset,deployment,replicaset,statefulset,garbagecollector,podgc,namespace,serviceaccount,\
     serviceaccount-token,resourcequota,clusterrole-aggregation,disruption,csrapproving,csrsigning,\
     root-ca-cert-publisher,endpointslice,taint-eviction-controller,job,cronjob,ttl-after-finished,\
     persistentvolume-binder,pvc-protection,pv-protection",
    "--root-ca-file=ca.crt",
    "--service-account-private-key-file=tokens.key",
    "--cluster-signing-cert-file=ca.crt",
    "--cluster-signing-key-file=ca.key",
    "--flex-volume-plugin-dir=volume-plugins",
];

const CLIENT: &[&str] =
    &["--secure-port=0", "--leader-elect=false", "--kube-api-qps=500", "--kube-api-burst=1000"];

pub(super) struct ControlPlane {
    pub(super) tools: Tools,
    pub(super) options: Options,
    pub(super) port: u16,
    pub(super) etcd: Etcd,
    pub(super) authority: Arc<Authority>,
    pub(super) scratch: Arc<Scratch>,
}

/// Dropping this kills the processes.
pub(super) struct Running {
    _processes: Vec<Process>,
}

impl ControlPlane {
    pub(super) fn url(&self) -> String {
        format!("https://127.0.0.1:{}", self.port)
    }

    pub(super) async fn start(&self) -> Result<Running> {
        let mut processes = vec![self.api_server().await?];
        if self.options.controllers {
            processes.push(self.component("kube-controller-manager", CONTROLLER_MANAGER)?);
            processes.push(self.component("kube-scheduler", &[])?);
        }
        Ok(Running { _processes: processes })
    }

    async fn api_server(&self) -> Result<Process> {
        self.scratch.write("audit-policy.yaml", audit::POLICY)?;
        // Each of these waits for a controller that is not running.
        let unserved = if self.options.controllers {
            "TaintNodesByCondition"
        } else {
            "TaintNodesByCondition,ServiceAccount"
        };
        let mut process = self.spawn("kube-apiserver", |command| {
            command.args(API_SERVER).arg(format!("--secure-port={}", self.port));
            // No container runs that could fill in a webhook's `caBundle`. Without one, the system's roots count.
            command.env("SSL_CERT_FILE", "ca.crt");
            command.arg(format!("--enable-priority-and-fairness={}", self.options.priority_and_fairness));
            command.arg(format!("--etcd-servers={}", self.etcd.url()));
            command
                .arg(format!("--disable-admission-plugins={unserved}"))
                .args(&self.options.api_server_args);
        })?;
        let client = self.authority.client(&self.url(), Some(&Identity::admin("system:apiserver")))?;
        let ready = || async {
            client.request_text(http::Request::get("/readyz").body(Vec::new())?).await?;
            Ok(())
        };
        process.ready(ready).await?;
        Ok(process)
    }

    fn component(&self, name: &str, args: &[&str]) -> Result<Process> {
        let identity = Identity::admin(format!("system:{name}"));
        let kubeconfig = self.authority.kubeconfig(&self.scratch, &self.url(), &identity)?;
        self.spawn(name, |command| {
            command.args(CLIENT).args(args).arg("--kubeconfig").arg(kubeconfig);
        })
    }

    fn spawn(&self, name: &str, configure: impl FnOnce(&mut Command)) -> Result<Process> {
        let mut command = Command::new(self.tools.bin().join(name));
        // With the caller's environment, a program inside a pod would look for that pod's cluster.
        command.env_clear().env("GOGC", "200").current_dir(&self.scratch.path);
        configure(&mut command);
        Process::spawn(&mut command, &self.scratch.path.join(format!("{name}.log")), &self.scratch)
    }
}

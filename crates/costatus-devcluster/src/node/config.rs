//! The settings of the kubelet, containerd and the CNI plugins.

use std::fs;

use anyhow::{Context, Result};
use rustix::process::{Resource, getrlimit};

use super::network::{BRIDGE, PODS};
use crate::identity::API_SERVER;
use crate::process::Scratch;
use crate::tools::NodeTools;

/// Files in the cluster's folder.
pub(super) const KUBELET: &str = "kubelet.yaml";
pub(super) const CONTAINERD: &str = "containerd.toml";

pub(super) const CONTAINERD_SOCKET: &str = "/run/containerd/containerd.sock";
pub(super) const PAUSE_IMAGE: &str = "localhost/pause:1";

pub(super) fn write_all(scratch: &Scratch, tools: &NodeTools) -> Result<()> {
    fs::create_dir(scratch.path.join("cni"))?;
    scratch.write("cni/pods.conflist", &cni())?;
    scratch.write(CONTAINERD, &containerd(scratch, tools))?;
    scratch.write(KUBELET, &kubelet()?).map(drop)
}

/// A pod can reach the other pods, the node and the API server.
fn cni() -> String {
    format!(
        r#"{{"cniVersion": "1.0.0", "name": "pods", "plugins": [{{
  "type": "bridge", "bridge": "{BRIDGE}", "isGateway": true,
  "ipam": {{"type": "host-local", "subnet": "{PODS}", "routes": [{{"dst": "{API_SERVER}/32"}}]}}
}}]}}"#
    )
}

fn containerd(scratch: &Scratch, tools: &NodeTools) -> String {
    format!(
        r#"version = 2
# This plugin would create /opt/containerd.
disabled_plugins = ["io.containerd.internal.v1.opt",
  # These would probe the machine's disks, and load kernel modules.
  "io.containerd.snapshotter.v1.aufs", "io.containerd.snapshotter.v1.btrfs",
  "io.containerd.snapshotter.v1.devmapper", "io.containerd.snapshotter.v1.zfs"]

[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{PAUSE_IMAGE}"
# Lowering an OOM score needs CAP_SYS_RESOURCE, which root in a container often lacks.
restrict_oom_score_adj = true
# It would load a profile into the machine's kernel.
disable_apparmor = true

[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = '{plugins}'
conf_dir = '{networks}'
"#,
        plugins = tools.cni_plugins().display(),
        networks = scratch.path.join("cni").display(),
    )
}

fn kubelet() -> Result<String> {
    let oom_score = fs::read_to_string("/proc/self/oom_score_adj")?;
    let open_files = getrlimit(Resource::Nofile).maximum.context("open files have no limit")?;
    Ok(format!(
        r#"apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix://{CONTAINERD_SOCKET}
enableServer: false
volumePluginDir: /var/lib/kubelet/volume-plugins

# The back-off is 1 to 4 seconds, as on the simulated nodes, not 10 to 300.
featureGates: {{ReduceDefaultCrashLoopBackOffDecay: true, KubeletCrashLoopBackOffMax: true}}
crashLoopBackOff: {{maxContainerRestartPeriod: 4s}}
# A heartbeat each second.
nodeLeaseDurationSeconds: 4
nodeStatusUpdateFrequency: 2s

# The machine's memory, disks and firewall are not the node's to manage.
cgroupsPerQOS: false
enforceNodeAllocatable: []
evictionHard: {{memory.available: "0%"}}
imageGCHighThresholdPercent: 100
failSwapOn: false
makeIPTablesUtilChains: false
# The values that it has already. Better ones need CAP_SYS_RESOURCE.
oomScoreAdj: {oom_score}
maxOpenFiles: {open_files}

# No DNS runs. Without an address for it, every pod would get a Warning that hides the ones that tests look for.
clusterDNS: [10.96.0.10]
resolvConf: ""
"#,
        oom_score = oom_score.trim(),
    ))
}

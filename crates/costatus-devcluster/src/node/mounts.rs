//! The sandbox's mounts, which keep the node's programs from changing the machine.

use anyhow::Result;

use super::cgroups::Hierarchy;
use super::sandbox::Sandbox;

/// The kubelet, containerd and the CNI plugins write below these, and not every path has a setting.
pub(super) const HIDDEN: [&str; 3] = ["/run", "/var/lib", "/var/log"];
/// The node's `/var/log`, within the cluster's folder.
pub(super) const LOGS: &str = "node-logs";

/// The kubelet sets each of these for the whole machine, unless it reads this value there.
const SYSCTLS: [(&str, &str); 6] = [
    ("kernel/keys/root_maxbytes", "25000000"),
    ("kernel/keys/root_maxkeys", "1000000"),
    ("kernel/panic", "10"),
    ("kernel/panic_on_oops", "1"),
    ("vm/overcommit_memory", "1"),
    ("vm/panic_on_oom", "0"),
];

pub(super) fn mount_all(sandbox: &Sandbox, hierarchies: &[Hierarchy]) -> Result<()> {
    for folder in HIDDEN {
        sandbox.run(&["mount", "-t", "tmpfs", "tmpfs", folder])?;
    }
    let logs = sandbox.scratch.path.join(LOGS);
    std::fs::create_dir(&logs)?;
    bind(sandbox, &logs.to_string_lossy(), "/var/log")?;
    // The kubelet would follow the machine's kernel log.
    bind(sandbox, "/dev/null", "/dev/kmsg")?;
    own_sys(sandbox, hierarchies)?;
    read_only_sysctls(sandbox)
}

/// Mounted anew, `/sys` shows only the sandbox's interfaces, and each hierarchy starts at the node's cgroup.
fn own_sys(sandbox: &Sandbox, hierarchies: &[Hierarchy]) -> Result<()> {
    sandbox.run(&["mount", "-t", "sysfs", "-o", "ro", "sysfs", "/sys"])?;
    sandbox.run(&["mount", "-t", "tmpfs", "tmpfs", "/sys/fs/cgroup"])?;
    for Hierarchy { controllers, mount_point, .. } in hierarchies {
        let folder = mount_point.to_string_lossy();
        let (filesystem, options) = match controllers.as_str() {
            "" => ("cgroup2", "rw".to_owned()),
            named if named.starts_with("name=") => ("cgroup", format!("none,{named}")),
            controllers => ("cgroup", controllers.to_owned()),
        };
        sandbox.run(&["mkdir", "-p", &folder])?;
        sandbox.run(&["mount", "-t", filesystem, "-o", &options, filesystem, &folder])?;
    }
    Ok(())
}

/// Only `/proc/sys/net` stays writable, as it belongs to the network namespace.
fn read_only_sysctls(sandbox: &Sandbox) -> Result<()> {
    bind(sandbox, "/proc/sys", "/proc/sys")?;
    bind(sandbox, "/proc/sys/net", "/proc/sys/net")?;
    sandbox.run(&["mount", "-o", "remount,bind,ro", "/proc/sys"])?;
    for (name, value) in SYSCTLS {
        let copy = sandbox.scratch.write(&format!("sysctl-{}", name.replace('/', ".")), value)?;
        bind(sandbox, &copy.to_string_lossy(), &format!("/proc/sys/{name}"))?;
    }
    Ok(())
}

fn bind(sandbox: &Sandbox, source: &str, target: &str) -> Result<()> {
    sandbox.run(&["mount", "--bind", source, target])
}

//! The node's cgroups. Each is a child of the one that we are in, so the caller's limits still hold.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rustix::fs::{Access, access};

use super::unmet_need::{UnmetNeed, need};
use crate::process::{Cleanup, Scratch};

/// The kubelet or runc refuses to work without any one of these.
const CONTROLLERS: [&str; 7] = ["cpu", "cpuacct", "cpuset", "devices", "freezer", "memory", "pids"];

/// A cgroup can go only once its processes have, which a frozen one never does. The script gives up after a minute.
const REMOVE: &str = r#"for _ in $(seq 300); do
  find "$@" -name freezer.state -exec sh -c 'echo THAWED >"$0"' {} \;
  find "$@" -depth -type d -delete
  [ -n "$(find "$@" -prune)" ] || break
  sleep 0.2
done"#;

/// One mounted tree of cgroups.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Hierarchy {
    /// Such as `cpu,cpuacct` or `name=systemd`. Empty for cgroup v2.
    pub(super) controllers: String,
    pub(super) mount_point: PathBuf,
    /// The cgroup that this process is in.
    current: PathBuf,
}

impl Hierarchy {
    fn has(&self, controller: &str) -> bool {
        self.controllers.split(',').any(|name| name == controller)
    }
}

/// This process's hierarchies, if the node can run in them.
pub(super) fn hierarchies() -> Result<Vec<Hierarchy>, UnmetNeed> {
    let read = |path| fs::read_to_string(path).map_err(|error| UnmetNeed(format!("Linux's {path}: {error}")));
    let hierarchies = parse(&read("/proc/self/cgroup")?, &read("/proc/self/mountinfo")?)?;
    for Hierarchy { current, .. } in &hierarchies {
        access(current, Access::WRITE_OK)
            .map_err(|error| UnmetNeed(format!("to make a cgroup in {}: {error}", current.display())))?;
    }
    Ok(hierarchies)
}

fn parse(memberships: &str, mountinfo: &str) -> Result<Vec<Hierarchy>, UnmetNeed> {
    let locate = |membership: &str| {
        let (controllers, path) = membership.split_once(':')?.1.split_once(':')?;
        mountinfo.lines().find_map(|mount| mounted(mount, controllers, Path::new(path)))
    };
    let hierarchies: Vec<_> = memberships.lines().filter_map(locate).collect();
    let mut missing = CONTROLLERS.to_vec();
    missing.retain(|controller| !hierarchies.iter().any(|hierarchy| hierarchy.has(controller)));
    need(missing.is_empty(), || {
        format!("cgroup v1, and these controllers are not mounted as v1: {}", missing.join(", "))
    })?;
    Ok(hierarchies)
}

/// The hierarchy, if this line of `mountinfo` mounts a part of it that holds the cgroup `path`.
fn mounted(line: &str, controllers: &str, path: &Path) -> Option<Hierarchy> {
    let (mount, filesystem) = line.split_once(" - ")?;
    let [_, _, _, root, mount_point, ..] = mount.split(' ').collect::<Vec<_>>()[..] else { return None };
    let matches = match filesystem.split(' ').collect::<Vec<_>>()[..] {
        ["cgroup2", ..] => controllers.is_empty(),
        ["cgroup", _, options] => {
            controllers.split(',').all(|name| options.split(',').any(|option| option == name))
        }
        _ => false,
    };
    let mount_point = PathBuf::from(mount_point);
    let current = mount_point.join(path.strip_prefix(root).ok()?);
    (matches && mount_point.starts_with("/sys/fs/cgroup")).then(|| Hierarchy {
        controllers: controllers.to_owned(),
        mount_point,
        current,
    })
}

/// A new cgroup in each hierarchy. They go, with all below them, once their processes have ended.
pub(super) struct Cgroups {
    pub(super) folders: Vec<PathBuf>,
    _removal: Cleanup,
}

impl Cgroups {
    pub(super) fn create(hierarchies: &[Hierarchy], scratch: &Scratch) -> Result<Self> {
        // The temporary folder's name is unique, and tells whose cgroups these are.
        let name = scratch.path.file_name().context("the temporary folder has no name")?;
        let folders: Vec<_> = hierarchies.iter().map(|hierarchy| hierarchy.current.join(name)).collect();
        let removal = Cleanup::new(REMOVE, &folders, scratch)?;
        for (hierarchy, folder) in hierarchies.iter().zip(&folders) {
            fs::create_dir(folder).with_context(|| format!("cannot create {}", folder.display()))?;
            if hierarchy.has("cpuset") {
                // A new cpuset is empty, and an empty one takes no process.
                for file in ["cpuset.cpus", "cpuset.mems"] {
                    fs::write(folder.join(file), fs::read(hierarchy.current.join(file))?)?;
                }
            }
        }
        Ok(Self { folders, _removal: removal })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const UNIFIED: &str = "30 24 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw,nsdelegate";

    #[test]
    fn a_machine_with_only_cgroup_v2_is_told_what_it_lacks() {
        assert_eq!(
            parse("0::/user.slice\n", UNIFIED).unwrap_err().to_string(),
            "the real node needs cgroup v1, and these controllers are not mounted as v1: \
             cpu, cpuacct, cpuset, devices, freezer, memory, pids"
        );
    }

    #[test]
    fn a_cgroup_is_found_below_the_part_of_its_hierarchy_that_is_mounted() {
        let memberships = "3:rdma:/\n2:cpu,cpuacct:/box/job\n1:cpuset,devices,freezer,memory,pids:/\n";
        let mountinfo = "\
            31 30 0:27 / /sys/fs/cgroup/rest rw - cgroup cgroup rw,cpuset,devices,freezer,memory,pids\n\
            32 30 0:28 /box /sys/fs/cgroup/cpu,cpuacct rw shared:5 - cgroup cgroup rw,cpu,cpuacct\n";
        let found = parse(memberships, mountinfo).unwrap();
        let folders: Vec<_> = found.iter().map(|hierarchy| hierarchy.current.as_path()).collect();
        assert_eq!(folders, ["/sys/fs/cgroup/cpu,cpuacct/job", "/sys/fs/cgroup/rest"].map(Path::new));
    }
}

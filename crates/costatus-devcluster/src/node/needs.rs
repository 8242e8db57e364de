//! What a machine must offer to run a real node.

use std::path::Path;
use std::process::Command;

use anyhow::Result;

use super::cgroups::{self, Hierarchy};
use super::unmet_need::{UnmetNeed, need};
use super::{mounts, sandbox};
use crate::Tools;
use crate::process::run;
use crate::tools::NodeTools;

/// What the kernel must allow, and a script that tries it in namespaces that end with the script.
const KERNEL: [(&str, &str); 3] = [
    ("bridge interfaces", "ip link add probe type bridge"),
    ("veth interfaces", "ip link add probe type veth"),
    (
        "overlay mounts",
        "mount -t tmpfs tmpfs /run && cd /run && mkdir a b c && mount -t overlay -o lowerdir=a:b overlay c",
    ),
];

/// A machine that meets every need.
pub(super) struct Machine {
    pub(super) tools: NodeTools,
    pub(super) hierarchies: Vec<Hierarchy>,
}

impl Machine {
    /// Checks the needs, and installs the programs once the cheap checks have passed. Blocks meanwhile.
    pub(super) fn check() -> Result<Self> {
        let user = rustix::process::geteuid();
        need(user.is_root(), || format!("root, and this is user {}", user.as_raw()))?;
        let hierarchies = cgroups::hierarchies()?;
        for (program, why) in [
            ("unshare", "from util-linux"),
            ("nsenter", "from util-linux"),
            ("apt-get", "to fetch Debian's containerd and runc"),
            ("dpkg-deb", "to unpack Debian's containerd and runc"),
        ] {
            need(Path::new("/usr/bin").join(program).is_file(), || format!("/usr/bin/{program}, {why}"))?;
        }
        run(Command::new("/usr/bin/unshare").args(sandbox::UNSHARE).arg("/bin/true"))
            .map_err(|error| UnmetNeed(format!("the right to make namespaces: {error:#}")))?;

        let kubernetes = Tools::find()?;
        need(kubernetes.program("kubelet").is_some(), || {
            format!("a kubelet in {}, as an install from conda-forge has", kubernetes.bin().display())
        })?;
        let tools = NodeTools::find()?;
        for folder in [kubernetes.bin(), tools.root(), &std::env::temp_dir()] {
            outside_the_hidden_folders(&folder.canonicalize()?)?;
        }
        for (what, script) in KERNEL {
            let mut probe = Command::new("/usr/bin/unshare");
            probe.args(sandbox::UNSHARE).args(["/bin/sh", "-c", script]).env("PATH", tools.path());
            run(&mut probe).map_err(|error| UnmetNeed(format!("a kernel that allows {what}: {error:#}")))?;
        }
        Ok(Self { tools, hierarchies })
    }
}

fn outside_the_hidden_folders(folder: &Path) -> Result<(), UnmetNeed> {
    mounts::HIDDEN.into_iter().try_for_each(|hidden| {
        need(!folder.starts_with(hidden), || {
            format!("its programs and TMPDIR outside {hidden}, but one is {}", folder.display())
        })
    })
}

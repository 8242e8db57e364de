//! The real node's programs, from Debian's packages. They are unpacked, not installed, so no service starts.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::install::{cache, fill_once};
use crate::process::run;

const PACKAGES: [&str; 4] = ["containerd", "runc", "busybox-static", "containernetworking-plugins"];

/// A folder with containerd, runc, busybox and the CNI plugins.
#[derive(Clone, Debug)]
pub(crate) struct NodeTools {
    root: PathBuf,
}

impl NodeTools {
    /// Installs the programs once into the user's cache folder. Blocks while it installs.
    pub(crate) fn find() -> Result<Self> {
        let prefix = cache().context("no cache folder: set HOME or XDG_CACHE_HOME")?.join("node-tools");
        fill_once(&prefix, "containerd and runc", Self::at, |lock| install(&prefix, lock))
            .context("cannot install the real node's programs")
    }

    fn at(prefix: &Path) -> Result<Self> {
        let tools = Self { root: std::path::absolute(prefix)? };
        let programs = ["usr/bin/containerd", "usr/bin/ctr", "usr/sbin/runc"].map(|path| prefix.join(path));
        for program in programs.into_iter().chain([tools.busybox(), tools.cni_plugins().join("bridge")]) {
            ensure!(program.is_file(), "there is no {}", program.display());
        }
        Ok(tools)
    }

    pub(crate) fn root(&self) -> &Path {
        &self.root
    }

    /// A static program that is also `sh`, `ip`, `mount` and some 250 more.
    pub(crate) fn busybox(&self) -> PathBuf {
        // Debian 13 moved it.
        let moved = self.root.join("usr/bin/busybox");
        if moved.is_file() { moved } else { self.root.join("bin/busybox") }
    }

    pub(crate) fn cni_plugins(&self) -> PathBuf {
        self.root.join("usr/lib/cni")
    }

    /// A `PATH` with these programs, then the machine's, then busybox for whatever the machine lacks.
    pub(crate) fn path(&self) -> String {
        let root = self.root.display();
        format!("{root}/usr/bin:{root}/usr/sbin:/usr/sbin:/usr/bin:/sbin:/bin:{root}/applets")
    }
}

fn install(prefix: &Path, lock: &File) -> Result<()> {
    let downloads = prefix.join("downloads");
    for folder in ["lists/partial", "cache/archives/partial"] {
        fs::create_dir_all(downloads.join(folder))?;
    }
    let apt = |args: &[&str]| {
        let mut apt = Command::new("apt-get");
        // Package lists of our own, as the machine's may be empty or old.
        apt.arg("-o").arg(format!("Dir::State::Lists={}", downloads.join("lists").display()));
        apt.arg("-o").arg(format!("Dir::Cache={}", downloads.join("cache").display()));
        apt.args(["-qq", "-o", "Debug::NoLocking=1", "-o", "APT::Sandbox::User=root"]);
        // apt shares the lock, so that it keeps others out even if it outlives us.
        run(apt.args(args).current_dir(&downloads).stdin(lock.try_clone()?))
    };
    apt(&["update"])?;
    apt(&[&["download"], &PACKAGES[..]].concat())?;
    for entry in fs::read_dir(&downloads)? {
        let package = entry?.path();
        if package.extension().is_some_and(|extension| extension == "deb") {
            run(Command::new("dpkg-deb").arg("--extract").arg(package).arg(prefix))?;
        }
    }
    fs::remove_dir_all(downloads)?;

    let (busybox, applets) = (NodeTools::at(prefix)?.busybox(), prefix.join("applets"));
    fs::create_dir(&applets)?;
    run(Command::new(busybox).args(["--install", "-s"]).arg(applets)).map(drop)
}

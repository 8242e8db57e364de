//! Installing from the Kubernetes and etcd projects' own releases.

use std::env::consts::{ARCH, OS};
use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use sha2::{Digest, Sha256};

use super::install::KUBERNETES;

pub(super) const ETCD: &str = "3.5.21";
pub(super) const PROGRAMS: [&str; 4] =
    ["kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl"];

/// Where the releases are.
pub(super) struct Releases {
    pub(super) kubernetes: String,
    pub(super) etcd: String,
    pub(super) arch: &'static str,
}

impl Releases {
    pub(super) fn official() -> Result<Self> {
        let arch = match (OS, ARCH) {
            ("linux", "x86_64") => "amd64",
            ("linux", "aarch64") => "arm64",
            _ => bail!("Kubernetes publishes no control plane for {OS} on {ARCH}; install micromamba"),
        };
        let etcd = "https://github.com/etcd-io/etcd/releases/download".to_owned();
        Ok(Self { kubernetes: "https://dl.k8s.io/release".to_owned(), etcd, arch })
    }

    pub(super) fn install(&self, bin: &Path) -> Result<()> {
        fs::create_dir_all(bin)?;
        let downloads = tempfile::tempdir_in(bin)?;
        let file = downloads.path().join("download");
        for name in PROGRAMS {
            let url = format!("{}/v{KUBERNETES}/bin/linux/{}/{name}", self.kubernetes, self.arch);
            let sum = text(&format!("{url}.sha256"), &file)?;
            verified(&url, sum.split_whitespace().next().unwrap_or_default(), &file)?;
            fs::set_permissions(&file, Permissions::from_mode(0o755))?;
            fs::rename(&file, bin.join(name))?;
        }
        let archive = format!("etcd-v{ETCD}-linux-{}.tar.gz", self.arch);
        let sums = text(&format!("{}/v{ETCD}/SHA256SUMS", self.etcd), &file)?;
        let mut entries = sums.lines().filter_map(|line| line.split_once(' '));
        let entry = entries.find(|(_, name)| name.trim_matches([' ', '*']) == archive);
        let (sum, _) = entry.with_context(|| format!("SHA256SUMS does not list {archive}"))?;
        verified(&format!("{}/v{ETCD}/{archive}", self.etcd), sum, &file)?;
        ["etcd", "etcdctl"].into_iter().try_for_each(|name| extract(&file, name, &bin.join(name)))
    }
}

fn download(url: &str, to: &Path) -> Result<()> {
    let mut curl = Command::new("curl");
    curl.args(["--fail", "--silent", "--show-error", "--location", "--proto-redir", "=https"]);
    curl.args(["--retry", "3", "--connect-timeout", "20", "--speed-limit", "1000", "--speed-time", "60"]);
    curl.args(["--noproxy", "127.0.0.1"].iter().filter(|_| url.starts_with("http://127.0.0.1:")));
    let output = curl.arg("--output").arg(to).arg(url).output().context("cannot run curl")?;
    let printed = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "cannot download {url}: {}", printed.trim());
    Ok(())
}

fn text(url: &str, through: &Path) -> Result<String> {
    download(url, through)?;
    fs::read_to_string(through).with_context(|| format!("{url} is not text"))
}

fn verified(url: &str, published: &str, to: &Path) -> Result<()> {
    eprintln!("Downloading {url}");
    download(url, to)?;
    let mut hash = Sha256::new();
    std::io::copy(&mut File::open(to)?, &mut hash)?;
    let actual = hex::encode(hash.finalize());
    ensure!(
        actual.eq_ignore_ascii_case(published),
        "{url} has the checksum {actual}, not the published {published:?}"
    );
    Ok(())
}

fn extract(archive: &Path, name: &str, to: &Path) -> Result<()> {
    for entry in tar::Archive::new(flate2::read::GzDecoder::new(File::open(archive)?)).entries()? {
        let mut entry = entry?;
        if entry.header().entry_type().is_file() && entry.path()?.ends_with(name) {
            std::io::copy(&mut entry, &mut File::create(to)?)?;
            return Ok(fs::set_permissions(to, Permissions::from_mode(0o755))?);
        }
    }
    bail!("etcd's archive has no {name}")
}

//! The promises to users of earlier releases. `make check-compat` runs these tests, and "Compatibility" in
//! docs/development.md explains them.

mod crds;
mod interface;
mod recording;
mod scenario;
mod stored;
mod takeover;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use costatus_devcluster::{Cluster, Options};
use tokio::process::Command;
use tokio::sync::OnceCell;

use crate::support::{costatus, program, repository};

/// The path of the last release's `costatus`, built if need be.
async fn last_release() -> Result<&'static str> {
    static BINARY: OnceCell<String> = OnceCell::const_new();
    let build = || async {
        let output = Command::new(repository("hack/last-release.sh")).output().await?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        Ok(String::from_utf8(output.stdout)?)
    };
    Ok(BINARY.get_or_try_init(build).await?.trim_end())
}

/// The folder for what the last release recorded.
fn last_recording() -> Result<PathBuf> {
    let commit = read(&repository("compat/last-release"))?;
    Ok(repository("compat/recorded").join(commit.get(..7).context("compat/last-release has no commit")?))
}

/// The folders of all the releases, the last one included.
fn recordings() -> Result<Vec<PathBuf>> {
    ensure!(last_recording()?.is_dir(), "the last release is not recorded; run: make record-compat");
    repository("compat/recorded").read_dir()?.map(|entry| Ok(entry?.path())).collect()
}

fn read(path: &Path) -> Result<String> {
    std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))
}

/// Fails with all that is `broken` of a release's promises.
fn kept(recording: &Path, broken: &[String]) -> Result<()> {
    let release = recording.file_name().unwrap_or_default().display();
    ensure!(broken.is_empty(), "unlike in the release {release}:\n{}", broken.join("\n"));
    Ok(())
}

#[tokio::test]
#[ignore = "run by make check-compat"]
async fn a_program_that_uses_the_released_library_api_still_works() -> Result<()> {
    // A library needs none of the CRDs of costatus.
    let cluster = Cluster::start(Options::default()).await?;
    let printed = async |args: &[&str]| cluster.run(Path::new(costatus()), args, "").await?.ok();
    let (all, ours) = (printed(&["crds", "--with-openshift"]).await?, printed(&["crds"]).await?);
    cluster.apply(all.strip_prefix(&ours).context("our CRDs do not come first")?).await?;
    cluster.apply(&read(&repository("compat/library/objects.yaml"))?).await?;
    cluster.run(Path::new(program("costatus-compat-library")), &[], "").await?.ok().map(drop)
}

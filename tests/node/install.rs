//! costatus as an admin installs it: two pods from `manifests/`, under their own roles.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use costatus_devcluster::{ImageConfig, RealNode};
use tempfile::TempDir;
use tokio::sync::OnceCell;

use super::{shared_node, upgrade};
use crate::support::{TestEnv, costatus, repository};

/// Runs a test on the shared node, where the installed operator takes every config. An error has its log.
pub async fn with_costatus(name: &'static str, play: impl AsyncFnOnce(&TestEnv) -> Result<()>) -> Result<()> {
    static INSTALLED: OnceCell<()> = OnceCell::const_new();
    let node = shared_node().await?;
    let played = async {
        INSTALLED.get_or_try_init(|| install(node)).await?;
        play(&TestEnv::on(node.cluster(), name).await?).await
    };
    played.await.map_err(|error| anyhow!("{error:#}\n{}", node.logs("costatus").unwrap_or_default()))
}

async fn install(node: &RealNode) -> Result<()> {
    let root = TempDir::new_in(node.cluster().dir())?;
    fill_image(node, root.path()).await?;
    // As in the Containerfile.
    let (entrypoint, user) = (vec!["/costatus".to_owned()], "65532:65532".to_owned());
    let image = concat!("localhost/costatus:", env!("CARGO_PKG_VERSION"));
    node.import_image(image, root.path(), ImageConfig { entrypoint, user, ..ImageConfig::default() }).await?;

    let overlay = repository("manifests/overlays/kubernetes");
    node.cluster().kubectl(&["apply", "-k", &overlay.to_string_lossy()]).await?.ok()?;
    node.cluster().apply(upgrade::ROLE).await?;
    let rolled_out = ["rollout", "status", "--namespace=costatus", "--timeout=100s", "deployment/costatus"];
    node.cluster().kubectl(&rolled_out).await?.ok().map(drop)
}

/// The binary under test is not static, as the released one is, so its libraries go in too.
async fn fill_image(node: &RealNode, root: &Path) -> Result<()> {
    fs::copy(costatus(), root.join("costatus"))?;
    let libraries = node.cluster().run(Path::new("ldd"), &[costatus()], "").await?.ok()?;
    for library in libraries.split_whitespace().filter_map(|word| word.strip_prefix('/')) {
        let copy = root.join(library);
        fs::create_dir_all(copy.parent().context("a library has a folder")?)?;
        fs::copy(Path::new("/").join(library), copy)?;
    }
    fs::create_dir_all(root.join("bundles/app"))?;
    Ok(fs::write(root.join("bundles/app/deployment.yaml.j2"), upgrade::BUNDLE)?)
}

//! Writes a folder of `compat/recorded/`, from what the last release's binary does.

use std::path::Path;

use anyhow::{Result, ensure};

use super::interface::{commands, flags, http, reasons};
use super::scenario::Scenario;
use super::{crds, last_recording, last_release, stored};

#[tokio::test]
#[ignore = "run by make record-compat"]
async fn record_the_last_release() -> Result<()> {
    let (folder, binary) = (last_recording()?, last_release().await?);
    ensure!(!folder.exists(), "{} is recorded already", folder.display());
    let mut scenario = Scenario::play(binary).await?;
    let mut files = vec![(crds::FILE, crds::printed_by(binary).await?)];
    for (file, facts) in [
        (flags::FILE, flags::describe(binary).await?),
        (commands::FILE, commands::describe(binary, &scenario.cluster).await?),
        (reasons::FILE, reasons::describe(&scenario).await?),
        (http::FILE, http::describe(&scenario.operator).await?),
    ] {
        files.push((file, serde_json::to_string_pretty(&facts)? + "\n"));
    }

    // With no operator, the objects and their exports agree.
    scenario.operator.terminate().await?;
    let kinds = "networks.config.openshift.io,clusteroperators,operatorconfigs,statusmirrors,readinessgates";
    files.push((stored::OBJECTS, scenario.kubectl(&format!("get {kinds} -A -o yaml")).await?));
    let records = "-n costatus get configmaps --field-selector metadata.name!=kube-root-ca.crt -o yaml";
    files.push((stored::RECORDS, scenario.kubectl(records).await?));
    for (file, kind, format) in [
        ("exports/clusteroperators.yaml", "clusteroperators", "yaml"),
        ("exports/operatorconfigs.yaml", "operatorconfigs", "yaml"),
        ("exports/readinessgates.json", "readinessgates", "json"),
        ("exports/statusmirrors.json", "statusmirrors", "json"),
    ] {
        let export =
            scenario.cluster.run(Path::new(binary), &["export", kind, "-A", "-o", format], "").await?;
        files.push((file, export.ok()?));
    }

    std::fs::create_dir_all(folder.join(stored::EXPORTS))?;
    files.into_iter().try_for_each(|(file, text)| Ok(std::fs::write(folder.join(file), text)?))
}

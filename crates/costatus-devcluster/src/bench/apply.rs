//! The install and the upgrade of Argo CD's manifest, by the operator and by `kubectl apply --server-side`.
//!
//! Every run has a new cluster, and the two take turns. The audit log gives the end of a run for both.

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use serde_json::Value;
use tokio::time::sleep;

use super::fleet::send;
use super::probe::{median, peak_memory};
use super::report::Check;
use super::setup::{OPERATOR_NAMESPACE, Run};
use super::{Bench, SETTLE};
use crate::{AuditEvent, Options, PATIENCE, wait_for};

const RUNS: usize = 5;
/// The config's name, and the namespace of the objects.
const NAME: &str = "argocd";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Applier {
    Operator,
    Kubectl,
}

/// One release: a bundle in the folder of add-ons.
struct Release {
    bundle: String,
    file: PathBuf,
}

/// One install or upgrade.
struct Sample {
    time: Duration,
    writes: usize,
    /// The operator's peak memory so far. `None` for kubectl.
    peak_mib: Option<f64>,
}

/// Measures both appliers on the oldest and the newest `argo-cd-*` in `add_ons`.
pub(super) async fn compare(run: &Rc<Run>, add_ons: &Path) -> Result<()> {
    let releases = releases(add_ons)?;
    run.report.section(&format!("Install {}, then upgrade to {}", releases[0].bundle, releases[1].bundle));
    let (mut ours, mut kubectls) = (Vec::new(), Vec::new());
    for _ in 0..RUNS {
        for (applier, runs) in [(Applier::Operator, &mut ours), (Applier::Kubectl, &mut kubectls)] {
            let bench = Bench::start(run, Options::api_only()).await?;
            runs.push(bench.install_and_upgrade(applier, add_ons, &releases).await?);
        }
    }
    for (step, what) in ["install", "upgrade"].into_iter().enumerate() {
        let summary = |who: &str, runs: &[Vec<Sample>]| {
            let samples = || runs.iter().filter_map(|run| run.get(step));
            let mut times: Vec<_> = samples().map(|sample| sample.time).collect();
            times.sort_unstable();
            let (middle, writes) = (median(times.clone()), samples().map(|sample| sample.writes).max());
            let (label, writes) = (format!("{what}, {who}"), writes.unwrap_or_default());
            run.report.row(
                &label,
                &format!("{middle:.2?}, the median of {times:.2?}; {writes} writes"),
                None,
            );
            middle
        };
        let ratio = summary("the operator", &ours).div_duration_f64(summary("kubectl", &kubectls));
        let check = Check::new(ratio, 1.0, " x");
        run.report.row(&format!("{what}, their ratio"), &format!("{ratio:.2} x kubectl"), Some(check));
    }
    let peak = ours.iter().flatten().filter_map(|sample| sample.peak_mib).fold(0.0, f64::max);
    run.report.row("peak memory of the operator", &format!("{peak:.1} MiB"), None);
    Ok(())
}

fn releases(add_ons: &Path) -> Result<[Release; 2]> {
    let mut names = Vec::new();
    for entry in std::fs::read_dir(add_ons).with_context(|| format!("cannot read {}", add_ons.display()))? {
        names.extend(entry?.file_name().into_string().ok().filter(|name| name.starts_with("argo-cd-")));
    }
    names.sort_by_key(|name| {
        name.split(['-', '.']).filter_map(|part| part.parse().ok()).collect::<Vec<u32>>()
    });
    let [oldest, .., newest] = names.as_slice() else {
        anyhow::bail!("{} needs two folders argo-cd-VERSION, each with an install.yaml", add_ons.display());
    };
    Ok([oldest, newest]
        .map(|name| Release { bundle: name.clone(), file: add_ons.join(name).join("install.yaml") }))
}

impl Bench {
    async fn install_and_upgrade(
        &self,
        applier: Applier,
        add_ons: &Path,
        releases: &[Release; 2],
    ) -> Result<Vec<Sample>> {
        for namespace in [NAME, OPERATOR_NAMESPACE] {
            self.cluster.create_namespace(namespace).await?;
        }
        // This fills kubectl's caches, and the API server's for both.
        self.kubectl_apply(&releases[0], "server").await?;
        let launch = self.launch(NAME).args([Path::new("--bundles"), add_ons]);
        let operator =
            if applier == Applier::Operator { Some(launch.start(&self.cluster).await?) } else { None };

        let mut samples = Vec::new();
        for release in releases {
            sleep(SETTLE).await;
            let (mark, start) = (self.cluster.audit_mark().await?, Timestamp::now());
            match applier {
                Applier::Operator => self.deploy(release).await?,
                Applier::Kubectl => self.kubectl_apply(release, "none").await?,
            }
            let mut writes = self.cluster.audit_since(mark).await?;
            writes.retain(writes_an_operand);
            let end = writes.iter().map(|write| write.answered_at).max().context("nothing was written")?;
            let peak_mib = operator.as_ref().map(peak_memory).transpose()?;
            samples.push(Sample {
                time: end.duration_since(start).try_into()?,
                writes: writes.len(),
                peak_mib,
            });
        }
        Ok(samples)
    }

    async fn kubectl_apply(&self, release: &Release, dry_run: &str) -> Result<()> {
        let (file, dry_run) = (release.file.to_string_lossy(), format!("--dry-run={dry_run}"));
        self.cluster
            .kubectl(&["apply", "--server-side", &dry_run, "-n", NAME, "-f", &file])
            .await?
            .ok()
            .map(drop)
    }

    /// Returns once every object is applied: only then does the config's status take on its generation.
    async fn deploy(&self, release: &Release) -> Result<()> {
        let (client, path) =
            (self.cluster.client()?, format!("/apis/costatus.dev/v1/operatorconfigs/{NAME}"));
        self.config(NAME, &format!("bundle: {{name: {}, namespace: {NAME}}}", release.bundle)).await?;
        wait_for("the operator to apply the bundle", PATIENCE, || async {
            let config: Value = serde_json::from_str(&send(&client, "GET", &path, &Value::Null).await?)?;
            let status = &config["status"];
            ensure!(status["observedGeneration"] == config["metadata"]["generation"], "{status}");
            ensure!(!status.to_string().contains("can't be applied"), "{status}");
            Ok(())
        })
        .await
    }
}

fn writes_an_operand(request: &AuditEvent) -> bool {
    let is_bookkeeping = request.namespace == OPERATOR_NAMESPACE
        || ["operatorconfigs", "clusteroperators", "events"].contains(&&*request.resource);
    request.is_write() && !is_bookkeeping
}

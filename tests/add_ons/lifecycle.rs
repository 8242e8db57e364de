//! The life of each add-on, from `kubectl apply` to its removal. The operator has the base roles, and those that
//! `costatus rbac` prints.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use costatus_devcluster::{AuditMark, Cluster, Operator, PATIENCE, wait_for};
use kube::ResourceExt;
use kube::api::DynamicObject;
use serde_json::json;
use tokio::sync::OnceCell;

use super::release::{Key, Release, live, mismatches};
use super::{add_on_cluster, healthy_at};
use crate::support::TestEnv;

const CA_BUNDLE: &str = "spec.conversion.webhook.clientConfig.caBundle";

#[derive(Default)]
struct AddOn {
    name: &'static str,
    file: &'static str,
    namespace: &'static str,
    /// From the oldest.
    versions: &'static [&'static str],
    /// Its manifest names no namespaces, and is too large for a client-side apply.
    is_applied_server_side: bool,
    needs_cluster_admin: bool,
    /// The CRD whose `caBundle` the add-on's own controller fills in.
    crd_with_webhook: Option<&'static str>,
}

#[tokio::test]
#[ignore = "needs the add-ons"]
async fn argo_cd() -> Result<()> {
    live_through(AddOn {
        name: "argo-cd",
        file: "install.yaml",
        namespace: "argocd",
        versions: &["3.4.7", "3.5.1"],
        is_applied_server_side: true,
        needs_cluster_admin: true,
        ..AddOn::default()
    })
    .await
}

#[tokio::test]
#[ignore = "needs the add-ons"]
async fn ingress_nginx() -> Result<()> {
    live_through(AddOn {
        name: "ingress-nginx",
        file: "deploy.yaml",
        namespace: "ingress-nginx",
        versions: &["1.12.1", "1.13.0"],
        ..AddOn::default()
    })
    .await
}

#[tokio::test]
#[ignore = "needs the add-ons"]
async fn metallb() -> Result<()> {
    live_through(AddOn {
        name: "metallb",
        file: "metallb-native.yaml",
        namespace: "metallb-system",
        versions: &["0.14.9", "0.15.3", "0.16.1"],
        crd_with_webhook: Some("bgppeers.metallb.io"),
        ..AddOn::default()
    })
    .await
}

#[tokio::test]
#[ignore = "needs the add-ons"]
async fn metrics_server() -> Result<()> {
    live_through(AddOn {
        name: "metrics-server",
        file: "components.yaml",
        namespace: "kube-system",
        versions: &["0.8.0", "0.9.0"],
        needs_cluster_admin: true,
        ..AddOn::default()
    })
    .await
}

async fn live_through(add_on: AddOn) -> Result<()> {
    let life = Life::prepare(add_on).await?;
    let [oldest, .., newest] = life.releases.as_slice() else { bail!("an upgrade needs two releases") };
    life.install_with_kubectl(oldest).await?;
    let certificate = life.fill_in_ca_bundle(1).await?;
    let start = life.env.cluster.audit_mark().await?;
    let mut operator = life.env.confined_operator().await?;

    life.deploy(oldest).await.context("the takeover")?;
    life.resync(&mut operator, oldest).await.context("the resync after the takeover")?;
    assert_eq!(life.ca_bundle().await?, certificate);
    let certificate = life.fill_in_ca_bundle(2).await?;

    for (from, to) in life.releases.iter().zip(&life.releases[1..]) {
        life.change(from, to).await.with_context(|| format!("the upgrade to {}", to.version))?;
        assert_eq!(life.ca_bundle().await?, certificate);
    }
    life.resync(&mut operator, newest).await.context("the resync after the upgrades")?;
    life.change(newest, oldest).await.context("the rollback")?;
    assert_eq!(life.ca_bundle().await?, certificate);

    life.env.config("managementState: Removed").await?;
    life.env.until("the removal", |status| status.reason("Available") == "Removed").await?;
    life.has_only(None).await.context("the removal")?;
    life.env.always(0, "free of alarms", |status| !status.is("Degraded")).await?;
    let mut refused = life.env.confined_requests(start).await?;
    refused.retain(|request| request.code == 403);
    ensure!(refused.is_empty(), "{refused:?}");
    Ok(())
}

struct Life {
    add_on: AddOn,
    env: TestEnv,
    releases: Vec<Release>,
}

impl Life {
    /// The add-ons share a cluster. Each has an operator and a ServiceAccount of its own, so none uses another's roles.
    async fn prepare(add_on: AddOn) -> Result<Self> {
        static CLUSTER: OnceCell<&Cluster> = OnceCell::const_new();
        let env = TestEnv::on(CLUSTER.get_or_try_init(add_on_cluster).await?, add_on.name).await?;
        env.cluster.services().start_all_stand_ins();
        env.cluster.create_namespace(add_on.namespace).await?;
        env.install_base_roles().await?;
        let mut releases = Vec::new();
        for version in add_on.versions {
            releases.push(Release::load(&env, version, add_on.file, add_on.namespace).await?);
        }
        Ok(Self { add_on, env, releases })
    }

    async fn install_with_kubectl(&self, release: &Release) -> Result<()> {
        let mode = format!("--server-side={}", self.add_on.is_applied_server_side);
        let args = ["apply", &mode, "-n", self.add_on.namespace, "-f", &release.path];
        self.env.cluster.kubectl(&args).await?.ok().map(drop)
    }

    fn spec(&self, release: &Release, version: &str) -> String {
        let AddOn { namespace, is_applied_server_side, crd_with_webhook, .. } = self.add_on;
        let mut bundle = vec![format!("name: {}", release.bundle)];
        bundle.extend(is_applied_server_side.then(|| format!("namespace: {namespace}")));
        bundle.extend(
            crd_with_webhook
                .map(|_| format!("ignore: [{{kind: CustomResourceDefinition, fields: [{CA_BUNDLE}]}}]")),
        );
        format!("version: '{version}', bundle: {{{}}}", bundle.join(", "))
    }

    /// Grants the roles, changes the config, and waits until the cluster is as after a fresh install.
    async fn deploy(&self, release: &Release) -> Result<()> {
        let spec = self.spec(release, release.version);
        let warnings = self.env.grant(&spec).await?;
        ensure!(warnings.contains("cluster-admin") == self.add_on.needs_cluster_admin, "{warnings:?}");
        self.env.config(&spec).await?;
        healthy_at(&self.env, release.version).await?;
        self.env
            .until("the end of pruning", |status| !status.message("Progressing").contains("pruned"))
            .await?;
        self.has_only(Some(release)).await
    }

    async fn change(&self, from: &Release, to: &Release) -> Result<()> {
        let mark = self.env.cluster.audit_mark().await?;
        self.deploy(to).await?;
        let (written, different) = (self.written_since(mark).await?, from.differences(to));
        ensure!(written == different, "it wrote {written:?}, and the manifests differ in {different:?}");
        Ok(())
    }

    async fn resync(&self, operator: &mut Operator, release: &Release) -> Result<()> {
        let mark = self.env.cluster.audit_mark().await?;
        operator.terminate().await?;
        operator.restart().await?;
        // Only the new process can report this version, and only once it has looked at every object.
        let version = format!("{}-again", release.version);
        self.env.config(&self.spec(release, &version)).await?;
        healthy_at(&self.env, &version).await?;
        let written = self.written_since(mark).await?;
        ensure!(written.is_empty(), "it wrote {written:?}");
        Ok(())
    }

    /// The operands that the operator has asked to write, even in a dry run.
    async fn written_since(&self, mark: AuditMark) -> Result<BTreeSet<Key>> {
        let mut requests = self.env.confined_requests(mark).await?;
        requests.retain(|request| {
            let is_its_own = request.namespace == self.env.fill("NAME-operator")
                || ["clusteroperators", "operatorconfigs", "events"].contains(&&*request.resource);
            // The POST before a replacement has no name in its URL, and the replacement itself is counted.
            request.is_write() && !is_its_own && !request.name.is_empty()
        });
        Ok(requests.into_iter().map(|request| (request.resource, request.name)).collect())
    }

    /// Checks that the objects of `release` are as after a fresh install, and that those of the others are gone.
    async fn has_only(&self, release: Option<&Release>) -> Result<()> {
        let client = self.env.cluster.client()?;
        let pointer = format!("/{}", CA_BUNDLE.replace('.', "/"));
        let ignored = Vec::from_iter(self.add_on.crd_with_webhook.map(|_| &*pointer));
        for (key, fresh) in release.iter().flat_map(|release| &release.fresh) {
            if fresh.data["spec"]["ttlSecondsAfterFinished"] == 0 {
                let is_gone =
                    || async { live(&client, fresh).await?.is_none().then_some(()).context("the Job") };
                wait_for("a finished Job to be cleaned up", PATIENCE, is_gone).await?;
                continue;
            }
            let live = live(&client, fresh).await?.with_context(|| format!("{key:?} is missing"))?;
            let found = mismatches(fresh, &live, &ignored)?;
            ensure!(found.is_empty(), "{key:?}: {found:#?}");
        }
        let all = self.releases.iter().flat_map(|release| &release.fresh);
        for (key, object) in all.filter(|(key, _)| release.is_none_or(|it| !it.fresh.contains_key(key))) {
            let live = live(&client, object).await?;
            if ["namespaces", "customresourcedefinitions"].contains(&&*key.0) {
                let is_let_go = |live: &DynamicObject| !live.labels().contains_key("costatus.dev/managed");
                ensure!(live.as_ref().is_none_or(is_let_go), "{key:?} still has our label");
                ensure!(live.is_some() || release.is_some(), "{key:?} was deleted");
            } else {
                ensure!(live.is_none(), "{key:?} is still there");
            }
        }
        Ok(())
    }

    /// Does what the add-on's controller does when it has made a certificate. Each `count` gives another value.
    async fn fill_in_ca_bundle(&self, count: usize) -> Result<Option<String>> {
        let Some(crd) = self.add_on.crd_with_webhook else { return Ok(None) };
        let pem = std::fs::read_to_string(self.env.cluster.dir().join("ca.crt"))?;
        let value = BASE64_STANDARD.encode(pem.repeat(count));
        let patch = CA_BUNDLE.rsplit('.').fold(json!(value), |inner, key| json!({key: inner}));
        self.env
            .kubectl(&format!("patch crd {crd} --field-manager=controller --type=merge -p {patch}"))
            .await?;
        Ok(Some(value))
    }

    async fn ca_bundle(&self) -> Result<Option<String>> {
        let Some(crd) = self.add_on.crd_with_webhook else { return Ok(None) };
        self.env.kubectl(&format!("get crd {crd} -o jsonpath={{.{CA_BUNDLE}}}")).await.map(Some)
    }
}

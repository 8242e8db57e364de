//! What kustomize makes of the manifests.

use std::path::Path;

use anyhow::{Context, Result};
use costatus_devcluster::Tools;
use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::PodSpec;
use kube::ResourceExt;
use kube::api::DynamicObject;
use serde::de::DeserializeOwned;
use tempfile::TempDir;
use tokio::process::Command;

use super::{output, repository};

pub struct Rendered(pub Vec<DynamicObject>);

impl Rendered {
    /// Builds a user's own kustomization over a folder of `manifests/`. `extra` is more of that file.
    pub async fn build(folder: &str, components: &[&str], extra: &str) -> Result<Self> {
        let site = TempDir::new()?;
        std::os::unix::fs::symlink(repository("manifests"), site.path().join("manifests"))?;
        let components: Vec<_> =
            components.iter().map(|name| format!("manifests/components/{name}")).collect();
        let text = format!("resources: [manifests/{folder}]\ncomponents: {components:?}\n{extra}");
        std::fs::write(site.path().join("kustomization.yaml"), text)?;
        let kubectl = tokio::task::spawn_blocking(Tools::find).await??.kubectl();
        let yaml = output(Command::new(kubectl).arg("kustomize").arg(site.path()), "").await?;
        Ok(Self(serde_saphyr::from_multiple_with_options(&yaml, serde_saphyr::options! { budget: None })?))
    }

    pub fn names(&self, kind: &str) -> Vec<String> {
        self.0.iter().filter(|object| kind_of(object) == kind).map(ResourceExt::name_any).collect()
    }

    pub fn get<T: DeserializeOwned>(&self, kind: &str, name: &str) -> Result<T> {
        let found = self.0.iter().find(|object| kind_of(object) == kind && object.name_any() == name);
        Ok(serde_json::from_value(serde_json::to_value(
            found.with_context(|| format!("no {kind} {name}"))?,
        )?)?)
    }

    pub fn pod(&self) -> Result<PodSpec> {
        let deployment: Deployment = self.get("Deployment", "costatus")?;
        deployment.spec.and_then(|spec| spec.template.spec).context("no pod template")
    }

    /// The objects whose kind passes `test`, ready to apply.
    pub fn yaml(&self, test: impl Fn(&str) -> bool) -> Result<String> {
        let objects = self.0.iter().filter(|object| test(kind_of(object)));
        Ok(objects.map(serde_json::to_string).collect::<Result<Vec<_>, _>>()?.join("\n---\n"))
    }
}

fn kind_of(object: &DynamicObject) -> &str {
    object.types.as_ref().map_or("", |types| &types.kind)
}

/// The container's arguments after `run`, as they work outside a pod: the test chooses a loopback address, and
/// `root` stands for the container's `/`.
pub fn arguments(pod: &PodSpec, root: &Path) -> Result<Vec<String>> {
    let container = pod.containers.first().context("no container")?;
    let args = container.args.as_deref().and_then(|args| args.strip_prefix(&["run".to_owned()]));
    let mut args = args.context("the arguments don't start with run")?.to_vec();
    args.retain(|arg| !arg.starts_with("--listen="));
    for arg in &mut args {
        *arg = arg.replace("=/", &format!("={}/", root.display()));
        for variable in container.env.iter().flatten() {
            let field = variable.value_from.as_ref().and_then(|source| source.field_ref.as_ref());
            if field.is_some_and(|field| field.field_path == "metadata.namespace") {
                *arg = arg.replace(&format!("$({})", variable.name), "costatus");
            }
        }
    }
    Ok(args)
}

//! Deploying a bundle: install, upgrade, repair, refuse, prune and remove.

mod applying;
mod changes;
mod faults;
mod handovers;
mod hanging;
mod histories;
mod ignoring;
mod logging;
mod losses;
mod obstacles;
mod pruning;
mod replacing;
mod takeovers;
mod templates;
mod versions;

use anyhow::{Context, Result, ensure};
use costatus_devcluster::{AuditMark, PATIENCE, wait_for};
use serde::Deserialize;

use crate::support::{TestEnv, workload};

/// A bundle `b` with a DaemonSet `agent` and a Deployment `web`, whose images are tagged with the version.
fn write_workloads(env: &TestEnv) -> Result<()> {
    let image = env.image("{{ version }}");
    env.write("b/agent.yaml.j2", &workload("DaemonSet", "agent", &image, ""))?;
    env.write("b/web.yaml.j2", &workload("Deployment", "web", &image, ""))
}

pub fn config_map(name: &str, value: &str) -> String {
    format!(
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {name}, namespace: NAME}}\ndata:\n  key: \"{value}\"\n"
    )
}

/// The annotation that a refusal offers, to allow an unsafe change.
pub fn token_in(message: &str) -> Result<String> {
    let token = message.split_whitespace().find(|word| word.starts_with("costatus.dev/allow-unsafe-change="));
    Ok(token.context("no token")?.to_owned())
}

/// Waits until kubectl prints `expected`.
pub async fn shows(env: &TestEnv, line: &str, expected: &str) -> Result<()> {
    wait_for(&format!("{line} to show {expected:?}"), PATIENCE, || async {
        let shown = env.kubectl(line).await?;
        ensure!(shown.trim() == expected, "{shown:?}");
        Ok(())
    })
    .await
}

pub async fn holds(env: &TestEnv, config_map: &str, value: &str) -> Result<()> {
    shows(env, &format!("get configmap {config_map} --ignore-not-found -o jsonpath={{.data.key}}"), value)
        .await
}

/// The names that the operator has written in the test's own namespace.
async fn written(env: &TestEnv, mark: AuditMark) -> Result<Vec<String>> {
    let writes = env
        .requests(mark)
        .await?
        .into_iter()
        .filter(|request| request.is_write() && request.namespace == env.name);
    Ok(writes.map(|write| write.name).collect())
}

/// The Deployment `web`. `spec` is more of its spec, and `pod` the inside of its pod spec, both in YAML's flow style.
/// `IMAGE` stands for an image that runs.
fn web(env: &TestEnv, spec: &str, pod: &str) -> String {
    let labels = "{app: web}";
    let template =
        format!("{{metadata: {{labels: {labels}}}, spec: {{{pod}}}}}").replace("IMAGE", &env.image("1"));
    format!(
        "apiVersion: apps/v1\nkind: Deployment\nmetadata: {{name: web, namespace: NAME}}\n\
         spec: {{selector: {{matchLabels: {labels}}}, template: {template}, {spec}}}\n"
    )
}

/// Installs `yaml` as an admin would, with these further flags of `kubectl apply`.
async fn kubectl_apply(env: &TestEnv, flags: &[&str], yaml: &str) -> Result<()> {
    let args = [&["apply", "-f", "-"], flags].concat();
    env.cluster.kubectl_with_stdin(&args, &env.fill(yaml)).await?.ok().map(drop)
}

/// Has the config deploy the folder `version` as that version.
async fn deploy(env: &TestEnv, version: &str) -> Result<()> {
    env.config(&spec_of(version)).await
}

fn spec_of(version: &str) -> String {
    format!("version: '{version}', bundle: {{name: '{version}'}}, timeouts: {{error: 2s}}")
}

/// Like [`deploy`], and waits until that version is reported.
async fn reach(env: &TestEnv, version: &str) -> Result<()> {
    deploy(env, version).await?;
    env.until(&format!("version {version}"), |status| status.version() == Some(version)).await.map(drop)
}

/// What `costatus diff -o json` prints.
#[derive(Debug, Deserialize)]
struct Forecast {
    result: String,
    ok: bool,
    objects: Vec<ObjectForecast>,
}

#[derive(Debug, Deserialize)]
struct ObjectForecast {
    action: String,
    name: String,
    #[serde(default)]
    message: String,
    #[serde(default)]
    diff: String,
}

impl Forecast {
    fn of(&self, name: &str) -> Result<&ObjectForecast> {
        self.objects
            .iter()
            .find(|object| object.name == name)
            .with_context(|| format!("no {name} in {self:?}"))
    }
}

impl ObjectForecast {
    /// The lines that the diff removes, without their indentation.
    fn removed(&self) -> Vec<&str> {
        self.diff.lines().skip(2).filter_map(|line| line.strip_prefix('-')).map(str::trim).collect()
    }
}

/// Runs `costatus diff` with these further `flags` for the config `name` with this `spec`.
async fn diff(env: &TestEnv, name: &str, spec: &str, flags: &str) -> Result<String> {
    let config = format!(
        "{{apiVersion: costatus.dev/v1, kind: OperatorConfig, metadata: {{name: {name}}}, spec: {{{spec}}}}}"
    );
    env.write("proposed.yaml", &config)?;
    let bundles = env.bundles().display();
    let line = format!("diff {name} -n NAME-operator --bundles {bundles} -f {bundles}/proposed.yaml {flags}");
    let output = env.costatus(line.trim_end()).await?;
    ensure!(output.code != Some(2), "{}", output.stderr);
    Ok(output.stdout)
}

/// What [`deploy`] would do.
async fn forecast(env: &TestEnv, version: &str) -> Result<Forecast> {
    Ok(serde_json::from_str(&diff(env, "NAME", &spec_of(version), "-o json").await?)?)
}

async fn uid(env: &TestEnv, object: &str) -> Result<String> {
    env.kubectl(&format!("get {object} -o jsonpath={{.metadata.uid}}")).await
}

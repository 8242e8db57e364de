//! A whole operator for OpenShift. It deploys an operand, and reports in a ClusterOperator and to OLM.
//!
//! ```sh
//! RELEASE_VERSION=1.0.0 AGENT_IMAGE=example.com/agent:7.2 AGENT_VERSION=7.2 cargo run --example openshift -- NAMESPACE
//! ```
//!
//! It applies the DaemonSet `agent` in the namespace, and reads the ConfigMap `settings` there. The ClusterOperator has
//! the name of the namespace. Both versions move only once the DaemonSet has rolled out.

use std::time::Duration;

use costatus_manager::{
    Finding, Output, RelatedObject, Reporter, StatusManager, Workload, WorkloadKind, Workloads,
};
use k8s_openapi::api::apps::v1::{DaemonSet, DaemonSetSpec};
use k8s_openapi::api::core::v1::{ConfigMap, Container, PodSpec, PodTemplateSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::api::{ObjectMeta, Patch, PatchParams};
use kube::{Api, Client};
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::{sleep, timeout};

/// kube's client has no deadline of its own.
const DEADLINE: Duration = Duration::from_secs(10);

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let namespace = std::env::args().nth(1).ok_or("usage: openshift NAMESPACE")?;
    let variable = |name| std::env::var(name).map_err(|error| format!("{name}: {error}"));
    tracing_subscriber::fmt::init();
    let mut config = kube::Config::infer().await?;
    config.default_retry = false;
    let client = Client::try_from(config)?;

    let mut manager = StatusManager::new(client.clone(), &namespace, &variable("RELEASE_VERSION")?)?
        .with_output(Output::olm())?
        .with_operand_versions([("agent", variable("AGENT_VERSION")?)])
        .with_related_objects([RelatedObject::cluster_scoped("", "namespaces", &namespace)]);

    let (daemon_sets, manifest) =
        (Api::namespaced(client.clone(), &namespace), agent(variable("AGENT_IMAGE")?));
    let workloads = manager.workloads(WorkloadKind::DaemonSet)?;
    manager.supervise("Deployer", move |reporter| {
        deploy(daemon_sets.clone(), manifest.clone(), workloads.clone(), reporter)
    })?;
    let config_maps = Api::namespaced(client, &namespace);
    manager.supervise("Settings", move |reporter| check_settings(config_maps.clone(), reporter))?;

    let mut sigterm = signal(SignalKind::terminate())?;
    manager.run_until(sigterm.recv()).await;
    Ok(())
}

/// Applies the operand, and again each minute to undo edits.
async fn deploy(
    api: Api<DaemonSet>,
    manifest: DaemonSet,
    workloads: Workloads,
    reporter: Reporter,
) -> Result<(), kube::Error> {
    let (params, patch) = (PatchParams::apply("example").force(), Patch::Apply(manifest));
    loop {
        match timeout(DEADLINE, api.patch("agent", &params, &patch)).await {
            Ok(Ok(applied)) => {
                // With the reply's generation, the old pods can't release the new version.
                workloads.expect([Workload::applied(&applied.metadata)]);
                reporter.report([]);
                sleep(Duration::from_mins(1)).await;
            }
            Ok(Err(error)) => reporter.request_failed(&error),
            Err(no_answer) => reporter.unreachable(no_answer),
        }
        sleep(Duration::from_secs(1)).await;
    }
}

/// Each report replaces this source's last one, and can't touch any other source's.
async fn check_settings(api: Api<ConfigMap>, reporter: Reporter) -> Result<(), kube::Error> {
    loop {
        match timeout(DEADLINE, api.get_opt("settings")).await {
            Ok(Ok(settings)) => reporter.report(findings(settings.unwrap_or_default())),
            Ok(Err(error)) => reporter.request_failed(&error),
            Err(no_answer) => reporter.unreachable(no_answer),
        }
        sleep(Duration::from_secs(1)).await;
    }
}

fn findings(settings: ConfigMap) -> Vec<Finding> {
    let (settings, mut findings) = (settings.data.unwrap_or_default(), Vec::new());
    if !settings.contains_key("licence") {
        findings.push(Finding::degraded("NoLicence", "the ConfigMap settings has no key licence"));
    }
    if settings.get("format").is_some_and(|format| format == "v1") {
        findings.push(Finding::not_upgradeable("OldFormat", "migrate the data from format v1 first"));
    }
    findings
}

fn agent(image: String) -> DaemonSet {
    let labels = Some([("app".to_owned(), "agent".to_owned())].into());
    let container = Container { name: "agent".to_owned(), image: Some(image), ..Container::default() };
    let spec = DaemonSetSpec {
        selector: LabelSelector { match_labels: labels.clone(), ..LabelSelector::default() },
        template: PodTemplateSpec {
            metadata: Some(ObjectMeta { labels, ..ObjectMeta::default() }),
            spec: Some(PodSpec { containers: vec![container], ..PodSpec::default() }),
        },
        ..DaemonSetSpec::default()
    };
    let metadata = ObjectMeta { name: Some("agent".to_owned()), ..ObjectMeta::default() };
    DaemonSet { metadata, spec: Some(spec), status: None }
}

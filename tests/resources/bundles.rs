//! A bundle's objects that are not workloads.

use anyhow::{Result, ensure};
use costatus_devcluster::{Behaviour, PATIENCE, wait_for};
use serde_json::json;

use super::{fails, mentions, queue, queue_crd, reaches, set_condition, set_status, was_never_degraded};
use crate::support::{TestEnv, workload};

#[tokio::test]
async fn a_crash_looping_pod_and_an_unavailable_custom_resource_are_named_with_their_causes() -> Result<()> {
    let env = TestEnv::new("res-broken").await?;
    env.write("b/crd.json", &queue_crd(&[("v1", true)]))?;
    env.write("b/queue.yaml", &queue("a", "{}"))?;
    let containers = format!("containers: [{{name: main, image: '{}'}}]", env.image("1"));
    env.write(
        "b/pod.yaml",
        &format!(
            "{{apiVersion: v1, kind: Pod, metadata: {{name: p, namespace: NAME}}, spec: {{{containers}}}}}"
        ),
    )?;
    env.cluster.kubelet().set_image(&env.image("1"), Behaviour::CrashLoop);
    let _operator = env.operator().await?;
    env.config("version: '1', timeouts: {error: 3s}, bundle: {name: b}").await?;
    set_condition(&env, "a", "Available", "False", "NoQuorum").await?;
    fails(&env, "ResourceFailed", "Queue NAME/a has failed: condition Available is False (NoQuorum)").await?;
    let status = fails(&env, "ResourceFailed", "Pod NAME/p has failed").await?;
    assert!(status.message("Degraded").contains("code 1"), "{status}");
    env.always(0, "without a version", |status| status.version().is_none()).await?;

    env.config("version: '1', bundle: {name: b}, health: [{group: '', kind: Pod, ignore: true}]").await?;
    env.until("the Pod to be opted out", |status| !status.message("Degraded").contains("Pod")).await?;
    env.write(
        "b/queue.yaml",
        &queue("a", "{}").replace("labels:", "annotations: {costatus.dev/non-critical: 'true'}, labels:"),
    )?;
    reaches(&env, "1").await?;
    mentions(&env, "NoQuorum").await.map(drop)
}

#[tokio::test]
async fn a_claim_that_waits_for_its_consumer_and_a_resource_with_no_status_raise_no_alarm() -> Result<()> {
    let env = TestEnv::new("res-calm").await?;
    env.write("b/crd.json", &queue_crd(&[("v1", true)]))?;
    env.write("b/queue.yaml", &queue("a", "{}"))?;
    env.write(
        "b/storage.yaml",
        "{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: NAME}, provisioner: example.com/none, \
         volumeBindingMode: WaitForFirstConsumer}\n---\n\
         {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: NAME}, \
         spec: {storageClassName: NAME, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}",
    )?;
    let _operator = env.operator().await?;
    env.config("version: '1', timeouts: {error: 1h}, bundle: {name: b}").await?;
    let awaited = env.until("the wait", |status| status.message("Progressing").contains("has no status yet"));
    assert_eq!(awaited.await?.version(), None);
    env.config("version: '1', timeouts: {error: 2s}, bundle: {name: b}").await?;
    let status = reaches(&env, "1").await?;
    let note = env.fill("Resources: not judged, as they show no sign of their health: Queue NAME/a");
    assert_eq!(status.message("Progressing"), note);
    assert_eq!(env.kubectl("get pvc data -o jsonpath={.status.phase}").await?, "Pending");
    was_never_degraded(&env).await
}

#[tokio::test]
async fn a_resource_whose_controller_starts_slowly_raises_no_alarm() -> Result<()> {
    let env = TestEnv::new("res-patient").await?;
    env.write("b/crd.json", &queue_crd(&[("v1", true)]))?;
    env.write("b/queues.yaml", &[queue("blank", "{}"), queue("failed", "{}")].join("---\n"))?;
    env.write("b/controller.yaml", &workload("Deployment", "controller", &env.image("1"), ""))?;
    env.cluster.kubelet().hold(&env.image("1"));
    let _operator = env.operator().await?;
    env.config("version: '1', timeouts: {error: 5s}, bundle: {name: b}").await?;
    set_condition(&env, "failed", "Ready", "False", "NoController").await?;

    // Another config's timer of the same length ends meanwhile.
    let clock = env.cluster.history(&env.fill("NAME-clock")).await?;
    let absent = "resources: [{apiVersion: v1, kind: Pod, namespace: NAME, name: absent}]";
    env.config_named("NAME-clock", &format!("timeouts: {{error: 6s}}, {absent}")).await?;
    clock.wait_until("the other timer", PATIENCE, |status| status.is("Degraded")).await?;
    env.cluster.kubelet().heal(&env.image("1"));
    env.until("the rollout", |status| !status.message("Progressing").contains("Deployments:")).await?;
    env.always(0, "without a version", |status| status.version().is_none()).await?;
    for name in ["failed", "blank"] {
        set_condition(&env, name, "Ready", "True", "Done").await?;
    }
    reaches(&env, "1").await?;
    was_never_degraded(&env).await
}

#[tokio::test]
async fn an_upgrade_and_its_pruning_wait_for_the_new_generation_and_an_address() -> Result<()> {
    let env = TestEnv::new("res-upgrade").await?;
    env.write("b/crd.json", &queue_crd(&[("v1", true)]))?;
    env.write("b/queue.yaml.j2", &queue("a", "\n  size: {{ version }}"))?;
    env.write(
        "b/rest.yaml.j2",
        "{% if version == '1' %}\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: old, namespace: NAME}\n{% else %}\n\
         apiVersion: v1\nkind: Service\nmetadata: {name: web, namespace: NAME}\n\
         spec: {type: LoadBalancer, ports: [{port: 80}]}\n{% endif %}\n",
    )?;
    env.cluster.services().withhold_address(env.name, "web");
    let _operator = env.operator().await?;
    env.config("version: '1', bundle: {name: b}").await?;
    set_status(&env, "a", &json!({"observedGeneration": 1, "phase": "Ready"})).await?;
    reaches(&env, "1").await?;

    env.config("version: '2', bundle: {name: b}").await?;
    mentions(&env, "Queue NAME/a is not ready: the status is about an older generation").await?;
    set_status(&env, "a", &json!({"observedGeneration": 2})).await?;
    env.until("the Queue", |status| !status.message("Progressing").contains("Queue")).await?;
    assert_eq!(mentions(&env, "Service NAME/web is not ready").await?.version(), Some("1"));
    env.kubectl("get configmap old").await?;
    env.cluster.services().grant_address(env.name, "web");
    reaches(&env, "2").await?;
    wait_for("the prune", PATIENCE, || async {
        ensure!(env.kubectl("get configmap old --ignore-not-found").await?.is_empty(), "it is still there");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn an_object_that_nothing_repairs_is_missing_once_it_is_deleted() -> Result<()> {
    let env = TestEnv::new("res-alone").await?;
    env.write(
        "b/settings.yaml",
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: NAME}}",
    )?;
    let _operator = env.operator().await?;
    let spec = "version: '1', timeouts: {error: 1s}, bundle: {name: b}";
    env.config(spec).await?;
    reaches(&env, "1").await?;
    env.config(&format!("{spec}, managementState: Unmanaged")).await?;
    env.observed().await?;
    env.kubectl("delete configmap settings").await?;
    fails(&env, "ResourceMissing", "ConfigMap NAME/settings does not exist").await?;
    env.config(spec).await?;
    env.healthy().await.map(drop)
}

//! The example `openshift`, and what a ClusterOperator and OLM's OperatorCondition keep of others' writing.

use std::path::Path;

use anyhow::{Result, ensure};
use costatus_devcluster::{Identity, Launch, Operator, PATIENCE, Status, wait_for};
use costatus_manager::{Finding, RelatedObject, StatusManager};
use tokio_util::task::AbortOnDropHandle;

use crate::support::{TestEnv, program};

/// The example, as release `version` with the agent `7.version`.
fn release(env: &TestEnv, version: &str) -> Launch {
    let launch = Operator::command([program("openshift")]).bare().loud().args([env.name]);
    let launch = launch.env("RELEASE_VERSION", version).env("AGENT_VERSION", format!("7.{version}"));
    launch.env("AGENT_IMAGE", env.image(version)).env("RUST_LOG", "info")
}

fn versions(status: &Status) -> String {
    status
        .versions
        .iter()
        .map(|entry| format!("{}={}", entry.name, entry.version))
        .collect::<Vec<_>>()
        .join(" ")
}

#[tokio::test]
async fn the_examples_operand_version_moves_with_its_own_after_the_rollout() -> Result<()> {
    let env = TestEnv::new("sample").await?;
    env.cluster.kubelet().hold(&env.image("1"));
    let mut first = release(&env, "1").spawn(env.cluster)?;
    assert_eq!(env.degraded("NoLicence").await?.reason("Available"), "Startup");
    env.cluster.kubelet().heal(&env.image("1"));
    assert!(env.until("the install", |status| status.is("Available")).await?.is("Degraded"));
    env.kubectl("create configmap settings --from-literal=licence=x --from-literal=format=v1").await?;
    let status =
        env.until("its settings", |status| status.is_healthy() && status.is_not("Upgradeable")).await?;
    assert_eq!(versions(&status), "operator=1 agent=7.1");
    ensure!(first.terminate().await?.success());
    assert_eq!(first.logs().matches("the OLM output is off").count(), 1);

    env.cluster.kubelet().hold(&env.image("2"));
    let mark = env.history.mark();
    let _second = release(&env, "2").spawn(env.cluster)?;
    let rolling =
        env.until("the first new pod", |status| status.message("Progressing").contains("1 of 3")).await?;
    assert!(rolling.message("Progressing").contains("moving agent from version 7.1 to 7.2"), "{rolling}");
    env.always(mark, "the old versions", |status| versions(status) == "operator=1 agent=7.1").await?;
    env.cluster.kubelet().heal(&env.image("2"));
    env.until("the upgrade", |status| versions(status) == "operator=2 agent=7.2").await.map(drop)
}

#[tokio::test]
async fn versions_and_related_objects_of_others_stay_and_ours_change_while_running() -> Result<()> {
    let env = TestEnv::new("operands").await?;
    env.apply(
        "{apiVersion: config.openshift.io/v1, kind: ClusterOperator, metadata: {name: NAME}, spec: {}}",
    )
    .await?;
    let theirs = r#"{"status":{"versions":[{"name":"theirs","version":"9"}],"relatedObjects":[{"group":"","resource":"namespaces","name":"theirs"}]}}"#;
    env.kubectl(&format!("patch co NAME --subresource=status --type=merge -p {theirs}")).await?;
    let mut manager =
        StatusManager::new(env.cluster.client()?, env.name, "1")?.with_operand_versions([("db", "15")]);
    let (source, controls) = (manager.source("Database")?, manager.controls());
    let _running = AbortOnDropHandle::new(tokio::spawn(manager.run()));
    source.report([]);
    let installed = env.healthy().await?;
    assert_eq!(versions(&installed), "operator=1 db=15 theirs=9");
    assert_eq!(installed.related_objects[0]["name"], "theirs");

    source.report([Finding::progressing("Migrating", "converting the data")]);
    controls.set_operand_versions([("cache", "3")]);
    controls.set_related_objects([RelatedObject::cluster_scoped("", "namespaces", "ours")]);
    let moving =
        env.until("our related object", |status| status.related_objects[0]["name"] == "ours").await?;
    assert_eq!(versions(&moving), "operator=1 db=15 theirs=9");
    source.report([]);
    assert_eq!(versions(&env.healthy().await?), "operator=1 cache=3 theirs=9");
    Ok(())
}

/// The part of OLM's CRD that matters here: the conditions are in the spec, and have required fields.
const STAND_IN: &str = "
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: operatorconditions.operators.coreos.com}
spec:
  group: operators.coreos.com
  scope: Namespaced
  names: {kind: OperatorCondition, plural: operatorconditions}
  versions:
  - name: v2
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            x-kubernetes-preserve-unknown-fields: true
            properties:
              conditions:
                type: array
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  required: [type, status, lastTransitionTime, reason, message]
";

#[tokio::test]
async fn olm_gets_upgradeable_in_the_spec_with_only_the_role_that_it_grants() -> Result<()> {
    let env = TestEnv::new("lifecycle").await?;
    let upstream =
        std::env::var_os("COSTATUS_UPSTREAM_CRDS").map(|dir| Path::new(&dir).join("operatorconditions.yaml"));
    env.cluster.apply(&upstream.map_or(Ok(STAND_IN.to_owned()), std::fs::read_to_string)?).await?;
    let as_olm_makes_it = "{apiVersion: operators.coreos.com/v2, kind: OperatorCondition, metadata: {name: NAME.v1, namespace: default}, \
                           spec: {deployments: [NAME], overrides: [{type: Upgradeable, status: 'True', reason: Admin, message: go}]}}";
    env.apply(as_olm_makes_it).await?;
    // The user may do nothing else, so the ClusterOperator fails, and the Deployer and the Settings are refused.
    env.kubectl("-n default create role NAME --verb=get,update,patch --resource=operatorconditions --resource-name=NAME.v1").await?;
    env.kubectl("-n default create rolebinding NAME --role=NAME --user=NAME").await?;
    let launch = release(&env, "1").env("OPERATOR_CONDITION_NAME", env.fill("NAME.v1"));
    let _running =
        launch.kubeconfig(env.cluster.kubeconfig_as(&Identity::user(env.name))?).spawn(env.cluster)?;
    let shows = async |wanted: &str| {
        let fields = "{.spec.conditions[*]['type','status','reason']},{.spec.overrides[0].reason},{.spec.deployments[0]}";
        wait_for(wanted, PATIENCE, || async {
            let found = env
                .kubectl(&format!("-n default get operatorcondition NAME.v1 -o jsonpath={fields}"))
                .await?;
            ensure!(found == format!("Upgradeable {wanted},Admin,{}", env.name), "{found}");
            Ok(())
        })
        .await
    };
    shows("False Startup").await?;

    env.kubectl("create configmap settings --from-literal=licence=x --from-literal=format=v1").await?;
    env.kubectl("create role operator --verb=* --resource=configmaps,daemonsets,pods,events").await?;
    env.kubectl("create rolebinding operator --role=operator --user=NAME").await?;
    shows("False OldFormat").await?;
    env.kubectl("-n default delete operatorcondition NAME.v1").await?;
    env.apply(as_olm_makes_it).await?;
    shows("False OldFormat").await?;
    env.kubectl(r#"patch configmap settings -p {"data":{"format":"v2"}}"#).await?;
    shows("True AsExpected").await?;

    let requests = env.requests(costatus_devcluster::AuditMark::default()).await?;
    let mut verbs =
        requests.iter().filter(|it| it.resource == "operatorconditions").map(|it| it.verb.as_str());
    assert!(verbs.all(|verb| ["get", "patch"].contains(&verb)));
    Ok(())
}

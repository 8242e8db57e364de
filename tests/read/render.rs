use anyhow::{Context, Result};
use serde_json::Value;

use super::{command, transcript};
use crate::support::{TestEnv, repository};

const OBJECTS: &str = r#"
apiVersion: v1
kind: ConfigMap
metadata: {name: settings, namespace: NAME}
data:
  mtu: "{{ values.mtu }}"
  pods: {{ cluster.clusterNetwork[0].cidr }}
---
apiVersion: v1
kind: Secret
metadata: {name: login, namespace: NAME}
stringData:
  password: {{ values.password }}
  user: administrator
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ values.extra }}
  namespace: NAME
"#;

const JOB: &str = r#"
apiVersion: batch/v1
kind: Job
metadata: {name: once, namespace: NAME}
spec:
  ttlSecondsAfterFinished: 3600
  template:
    spec:
      restartPolicy: Never
      containers: [{name: job, image: "job:{{ version | default('1') }}"}]
"#;

fn config(values: &str) -> String {
    let spec = format!("clusterConfig: {{name: NAME}}, bundle: {{name: app, values: {{{values}}}}}");
    format!("apiVersion: costatus.dev/v1\nkind: OperatorConfig\nmetadata: {{name: NAME}}\nspec: {{{spec}}}\n")
}

#[tokio::test]
async fn the_example_renders_from_files_with_no_cluster() -> Result<()> {
    let root = repository("");
    let render = |file: &str| {
        command(&root, &format!("render --bundles manifests/bundles -f tests/read/files/{file}"))
    };
    let printed = String::from_utf8(render("configs.yaml").output().await?.stdout)?;
    let objects: Vec<Value> = serde_saphyr::from_multiple(&printed)?;
    let kinds: Vec<_> = objects.iter().map(|object| &object["kind"]).collect();
    assert_eq!(kinds, ["Namespace", "ConfigMap", "DaemonSet", "Deployment"]);
    let data = &objects[1]["data"];
    assert_eq!([&data["mtu"], &data["clusterNetwork"]], ["9000", "10.128.0.0/14"]);

    let mut screen = transcript("render -f slips.yaml", &mut render("slips.yaml")).await?;
    screen += &transcript("render -f slips.yaml misspelt", &mut render("slips.yaml misspelt")).await?;
    assert_screen!(screen);
    Ok(())
}

#[tokio::test]
async fn a_diff_foretells_what_the_operator_does_and_shows_no_secret() -> Result<()> {
    let env = TestEnv::new("foretold").await?;
    let run = async |line: &str| {
        let mut command = command(env.bundles(), &format!("{line} --bundles . -n foretold-operator"));
        transcript(line, command.env("KUBECONFIG", env.cluster.kubeconfig())).await
    };
    env.write("app/objects.yaml.j2", OBJECTS)?;
    env.write("app/bundle.yaml", "{defaults: {mtu: 1400, extra: first}, immutable: [mtu]}")?;
    env.network("10.128.0.0/14").await?;
    env.apply(&config("password: hunter2")).await?;
    let mut screen = run("diff foretold").await?;

    let mut operator = env.operator().await?;
    env.healthy().await?;
    screen += &run("diff foretold").await?;
    assert!(run("render foretold").await?.contains("10.128.0.0/14"));

    let next = config("password: swordfish, mtu: 9000, extra: second");
    env.write("next.yaml", &next)?;
    let foretold = run("diff foretold -f next.yaml").await?;
    let token =
        foretold.lines().find(|line| line.contains("allow-unsafe-change=")).context("no token")?.trim();
    screen += &foretold;
    env.kubectl(&format!("annotate operatorconfig NAME {token}")).await?;
    assert!(run("diff foretold -f next.yaml").await?.contains("the config's annotation allows it"));
    env.apply(&next).await?;
    assert!(env.observed().await?.is_not("Degraded"));
    env.kubectl("wait --for=delete configmap/first").await?;
    assert!(run("diff foretold").await?.contains("No changes."));

    operator.terminate().await?;
    env.kubectl(r#"patch secret login -p {"stringData":{"user":"intruder"}}"#).await?;
    screen += &run("diff foretold").await?;
    for state in ["Unmanaged", "Removed"] {
        env.write("state.yaml", &next.replace("spec: {", &format!("spec: {{managementState: {state}, ")))?;
        screen += &run("diff foretold -f state.yaml").await?;
    }
    for secret in ["hunter2", "aHVudGVyMg", "swordfish", "c3dvcmRmaXNo", "aW50cnVkZXI", "withheld"] {
        assert!(!screen.contains(secret), "{secret} in {screen}");
    }
    assert_screen!(screen);
    Ok(())
}

#[tokio::test]
async fn a_diff_foretells_that_a_changed_job_is_replaced_and_an_expired_one_stays_gone() -> Result<()> {
    let env = TestEnv::new("rerun-diff").await?;
    let diff = async |flags: &str| {
        let line = format!("diff rerun-diff --bundles . -n rerun-diff-operator{flags}");
        transcript(&line, command(env.bundles(), &line).env("KUBECONFIG", env.cluster.kubeconfig())).await
    };
    env.write("b/job.yaml.j2", JOB)?;
    let _operator = env.operator().await?;
    env.config("bundle: {name: b}").await?;
    env.observed().await?;

    let foretold = diff(" --release-version 2").await?;
    assert!(foretold.contains("Job rerun-diff/once would be deleted and created again."), "{foretold}");
    env.kubectl("delete job once").await?;
    let foretold = diff("").await?;
    assert!(foretold.contains("No changes."), "{foretold}");
    Ok(())
}

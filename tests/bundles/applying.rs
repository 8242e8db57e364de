use std::fmt::Write;

use anyhow::Result;
use costatus_devcluster::{Operator, Status};

use super::{config_map, holds, shows, write_workloads, written};
use crate::support::TestEnv;

async fn install_the_release_version(env: &TestEnv) -> Result<Operator> {
    write_workloads(env)?;
    let operator = env.launch()?.env("RELEASE_VERSION", "1.0").start(env.cluster).await?;
    env.config("bundle: {name: b}").await?;
    assert_eq!(env.healthy().await?.version(), Some("1.0"));
    Ok(operator)
}

#[tokio::test]
async fn a_broken_upgrade_never_moves_the_version() -> Result<()> {
    let env = TestEnv::new("bad-upgrade").await?;
    let _operator = install_the_release_version(&env).await?;

    let mark = env.history.mark();
    // A pod that is Ready and has not crashed yet would count, so this one never is.
    let at_once =
        costatus_devcluster::Behaviour::CrashesAfter { run: std::time::Duration::ZERO, exit_code: 1 };
    env.cluster.kubelet().set_image(&env.image("2.0-crashloop"), at_once);
    env.config("version: 2.0-crashloop, bundle: {name: b}, timeouts: {error: 2s}").await?;
    let blames_a_pod = |status: &Status| {
        status.message("Degraded").contains("pod agent-")
            && status.message("Degraded").contains("is crash-looping")
    };
    env.until("the broken pod", |status| status.reason("Degraded") == "PodsFailing" && blames_a_pod(status))
        .await?;
    env.config("bundle: {name: b}").await?;
    env.healthy().await?;
    env.always(mark, "Available at 1.0", |status| status.is("Available") && status.version() == Some("1.0"))
        .await
}

#[tokio::test]
async fn an_upgrade_moves_the_version_in_the_write_that_ends_progressing() -> Result<()> {
    let env = TestEnv::new("upgrade").await?;
    let _operator = install_the_release_version(&env).await?;

    let mark = env.history.mark();
    env.config("version: '2.0', bundle: {name: b}").await?;
    env.until("version 2.0", |status| status.version() == Some("2.0")).await?;
    let images = env
        .kubectl(
            "get pods -o jsonpath={.items[?(@.metadata.labels.app==\"agent\")].spec.containers[0].image}",
        )
        .await?;
    assert_eq!(images, [env.image("2.0"), env.image("2.0"), env.image("2.0")].join(" "));
    env.observed().await?;
    let mut steps: Vec<_> = env
        .history
        .since(mark)
        .iter()
        .map(|status| (status.version().map(str::to_owned), status.is("Progressing")))
        .collect();
    steps.dedup();
    steps.retain(|step| *step != (Some("1.0".into()), false));
    assert_eq!(steps, [(Some("1.0".into()), true), (Some("2.0".into()), false)]);
    env.always(mark, "Available and not Degraded", |status| {
        status.is("Available") && status.is_not("Degraded")
    })
    .await
}

#[tokio::test]
async fn a_value_rewrites_only_the_component_that_uses_it_even_straight_after_a_restart() -> Result<()> {
    let env = TestEnv::new("five").await?;
    write_workloads(&env)?;
    // The server stores these in another form than they are given in.
    let respelled = "\n        resources: {requests: {cpu: 0.001, memory: 1024Ki}}\n        args: []";
    env.write(
        "b/db.yaml",
        &crate::support::workload("StatefulSet", "db", &(env.image("1") + respelled), ""),
    )?;
    env.write(
        "b/secret.yaml",
        "{apiVersion: v1, kind: Secret, metadata: {name: s, namespace: NAME}, stringData: {a: b}}",
    )?;
    env.write("b/used.yaml.j2", &config_map("used", "{{ values.size }}"))?;
    let config = |size: u32| format!("version: '1', bundle: {{name: b, values: {{size: {size}}}}}");
    let mut operator = env.operator().await?;
    env.config(&config(1)).await?;
    env.healthy().await?;

    let mark = env.cluster.audit_mark().await?;
    env.config(&config(2)).await?;
    env.observed().await?;
    let notes = "-n default get events --field-selector involvedObject.name=NAME,reason=ConfigApplied -o jsonpath={.items[1].message}";
    shows(&env, notes, "Changed spec.bundle.values.size; wrote ConfigMap five/used").await?;
    operator.kill();
    env.config(&config(3)).await?;
    operator.restart().await?;
    env.observed().await?;
    holds(&env, "used", "3").await?;
    assert_eq!(written(&env, mark).await?, ["used", "used"]);
    Ok(())
}

#[tokio::test]
async fn edits_and_deletions_are_repaired_and_other_fields_are_left_alone() -> Result<()> {
    let env = TestEnv::new("repair").await?;
    write_workloads(&env)?;
    env.write("b/map.yaml", &config_map("map", "ours"))?;
    env.write(
        "b/secret.yaml",
        "{apiVersion: v1, kind: Secret, metadata: {name: s, namespace: NAME}, stringData: {key: ours}}",
    )?;
    let _operator = env.operator().await?;
    env.config("version: '1', bundle: {name: b}").await?;
    env.healthy().await?;

    let mark = env.cluster.audit_mark().await?;
    env.kubectl("scale deployment web --replicas 3").await?;
    for edit in [
        r#"patch configmap map -p {"data":{"key":"theirs"}}"#,
        r#"patch configmap map -p {"data":null}"#,
        "delete configmap map",
    ] {
        env.kubectl(edit).await?;
        holds(&env, "map", "ours").await?;
    }
    env.kubectl(r#"patch secret s -p {"stringData":{"key":"theirs"}}"#).await?;
    shows(&env, "get secret s -o jsonpath={.data.key}", "b3Vycw==").await?;
    assert_eq!(written(&env, mark).await?, ["map", "map", "map", "s"]);
    env.kubectl("set image deployment/web main=example.invalid/theirs").await?;
    let ours = format!("3 {}", env.image("1"));
    shows(
        &env,
        r"get deployment web -o jsonpath={.spec.replicas}{'\x20'}{.spec.template.spec.containers[0].image}",
        &ours,
    )
    .await
}

#[tokio::test]
async fn a_deleted_record_is_written_again() -> Result<()> {
    let env = TestEnv::new("rerecord").await?;
    env.write("b/map.yaml", &config_map("map", "ours"))?;
    let _operator = env.operator().await?;
    env.config("version: '1', bundle: {name: b}").await?;
    env.healthy().await?;

    env.kubectl("-n NAME-operator delete configmap applied-NAME").await?;
    shows(
        &env,
        "-n NAME-operator get configmap applied-NAME --ignore-not-found -o name",
        "configmap/applied-rerecord",
    )
    .await
}

#[tokio::test]
async fn objects_follow_their_namespace_and_crd() -> Result<()> {
    let env = TestEnv::new("order").await?;
    env.write(
        "b/1.yaml",
        "{apiVersion: order.example.com/v1, kind: Thing, metadata: {name: t, namespace: NAME-new}}",
    )?;
    env.write("b/2.yaml", "{apiVersion: v1, kind: Namespace, metadata: {name: NAME-new}}")?;
    let version = "{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}";
    let spec = format!(
        "{{group: order.example.com, scope: Namespaced, names: {{kind: Thing, plural: things}}, versions: [{version}]}}"
    );
    env.write("b/3.yaml", &format!("{{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {{name: things.order.example.com}}, spec: {spec}}}"))?;
    let _operator = env.operator().await?;
    env.config("version: '1', bundle: {name: b}").await?;
    let resources: Vec<_> =
        env.healthy().await?.related_objects.iter().map(|object| object["resource"].clone()).collect();
    assert_eq!(resources, ["operatorconfigs", "namespaces", "customresourcedefinitions"]);
    env.kubectl("-n NAME-new get things.order.example.com t").await.map(drop)
}

#[tokio::test]
async fn each_object_that_fails_is_named_in_its_own_config_only() -> Result<()> {
    let env = TestEnv::new("named").await?;
    env.write("b/shared.yaml", &config_map("shared", "x"))?;
    let _operator = env.operator().await?;
    env.config("version: '1', bundle: {name: b}").await?;
    env.healthy().await?;

    env.write("other/bad.yaml", &config_map("Bad_Name", ""))?;
    env.write("other/good.yaml", &config_map("good", "yes"))?;
    env.write(
        "other/kind.yaml",
        "{apiVersion: nowhere.example.com/v1, kind: Unserved, metadata: {name: u}}",
    )?;
    env.write("other/shared.yaml", &config_map("shared", "x"))?;
    env.config_named("NAME-other", "version: '1', bundle: {name: other}, timeouts: {error: 1s}").await?;
    let other = env.cluster.history("named-other").await?;
    let three = |status: &Status| {
        status.reason("Degraded") == "ApplyError" && status.message("Degraded").lines().count() == 3
    };
    let status = other.wait_until("three failures", costatus_devcluster::PATIENCE, three).await?;
    for cause in
        ["named/Bad_Name: ", "ConfigMap named/shared: it belongs to config/named;", "does not serve Unserved"]
    {
        assert!(status.message("Degraded").contains(cause), "{status}");
    }
    assert!(status.version().is_none() && status.is_not("Available"), "{status}");
    holds(&env, "good", "yes").await?;
    env.kubectl("delete opc NAME-other").await?;
    env.always(0, "free of the other's faults", |status| status.is_not("Degraded")).await
}

#[tokio::test]
async fn a_mounted_bundle_is_followed_and_a_faulty_one_applies_nothing() -> Result<()> {
    let env = TestEnv::new("mounted").await?;
    let folder = env.bundles().join("b");
    // As the kubelet updates a ConfigMap volume.
    let mount = |generation: &str, text: &str| -> Result<()> {
        env.write(&format!("b/..{generation}/all.yaml"), text)?;
        std::os::unix::fs::symlink(format!("..{generation}"), folder.join("..data_tmp"))?;
        Ok(std::fs::rename(folder.join("..data_tmp"), folder.join("..data"))?)
    };
    mount("1", &config_map("map", "one"))?;
    std::os::unix::fs::symlink("..data/all.yaml", folder.join("all.yaml"))?;
    let _operator = env.operator().await?;
    env.config("bundle: {name: b}").await?;
    env.healthy().await?;

    mount(
        "2",
        &(config_map("map", "two") + "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: homeless}}\n"),
    )?;
    let status = env.degraded("RenderError").await?;
    assert!(
        status.message("Degraded").contains("all.yaml:7: ConfigMap homeless has no namespace"),
        "{status}"
    );
    assert!(status.message("Degraded").contains("repair is suspended") && status.is("Available"), "{status}");
    holds(&env, "map", "one").await?;
    mount("3", &config_map("map", "three"))?;
    holds(&env, "map", "three").await?;
    env.healthy().await.map(drop)
}

#[tokio::test]
async fn a_bundle_of_2000_objects_is_applied_once() -> Result<()> {
    let env = TestEnv::new("many").await?;
    let mut all = String::new();
    (0..2000).try_for_each(|n| write!(all, "---\n{}", config_map(&format!("map-{n}"), "x")))?;
    env.write("b/all.yaml", &all)?;
    let mark = env.cluster.audit_mark().await?;
    let mut operator = env.operator().await?;
    env.config("version: '1', bundle: {name: b}").await?;
    env.healthy().await?;
    operator.restart().await?;
    env.config("version: '2', bundle: {name: b}").await?;
    env.until("version 2", |status| status.version() == Some("2")).await?;
    assert_eq!(written(&env, mark).await?.len(), 2000);
    Ok(())
}

/// The bundle `b`, with a Job that expires `ttl` seconds after it has finished.
fn write_a_job(env: &TestEnv, ttl: u32) -> Result<()> {
    let pod = "    spec:\n      restartPolicy: Never\n      containers:\n      - name: main\n        image: job:{{ version }}\n";
    env.write("b/job.yaml.j2", &format!("apiVersion: batch/v1\nkind: Job\nmetadata: {{name: once, namespace: NAME}}\nspec:\n  ttlSecondsAfterFinished: {ttl}\n  template:\n{pod}"))?;
    env.write("b/map.yaml", &config_map("map", "x"))
}

#[tokio::test]
async fn a_job_is_replaced_when_it_changes() -> Result<()> {
    let env = TestEnv::new("job").await?;
    write_a_job(&env, 3600)?;

    let _operator = env.operator().await?;
    for version in ["1", "2"] {
        env.config(&format!("version: '{version}', bundle: {{name: b}}")).await?;
        env.until("the version", |status| status.version() == Some(version)).await?;
        shows(
            &env,
            "get job once -o jsonpath={.spec.template.spec.containers[0].image}",
            &format!("job:{version}"),
        )
        .await?;
    }
    Ok(())
}

#[tokio::test]
async fn a_job_that_has_expired_is_not_run_again() -> Result<()> {
    let env = TestEnv::new("expired").await?;
    write_a_job(&env, 0)?;
    let _operator = env.operator().await?;
    env.config("version: '2', bundle: {name: b}").await?;
    env.healthy().await?;
    shows(&env, "get jobs -o name", "").await?;
    let mark = env.cluster.audit_mark().await?;
    env.config("version: '2', bundle: {name: b}, timeouts: {error: 1m}").await?;
    env.observed().await?;
    // A second run would be gone again in a moment, so only the audit log can tell.
    let requests = env.requests(mark).await?;
    assert!(!requests.iter().any(|request| request.resource == "jobs" && request.is_write()), "{requests:?}");
    Ok(())
}

#[tokio::test]
async fn a_generation_that_cannot_be_applied_is_never_ready() -> Result<()> {
    let env = TestEnv::new("refused").await?;
    env.write(
        "b/map.yaml.j2",
        &config_map("{{ values.name }}", "ours").replace("{{ values.name }}", "'{{ values.name }}'"),
    )?;
    let _operator = env.operator().await?;
    env.config("bundle: {name: b, values: {name: map}}").await?;
    env.observed().await?;
    env.config("bundle: {name: b, values: {name: Not_Valid}}, timeouts: {error: 3s}").await?;
    let first = env.config_status("NAME", |_| true).await?;
    assert!(
        first
            .conditions
            .iter()
            .any(|condition| condition.type_ == "Ready" && condition.reason == "ApplyError"),
        "{first:?}"
    );

    Ok(())
}

#[tokio::test]
async fn a_fight_over_an_object_is_a_failure_that_outlives_a_restart() -> Result<()> {
    let env = TestEnv::new("fight").await?;
    env.write("b/map.yaml", &config_map("map", "ours"))?;
    let mut operator = env.operator().await?;
    env.config("bundle: {name: b}, timeouts: {error: 1s}").await?;

    for _ in 0..8 {
        holds(&env, "map", "ours").await?;
        env.kubectl(r#"patch configmap map -p {"data":{"key":"theirs"}}"#).await?;
    }
    env.until("the fight", |status| status.message("Degraded").contains("another writer keeps changing it"))
        .await?;
    operator.restart().await?;
    env.config("bundle: {name: b}").await?;
    assert!(env.observed().await?.is("Degraded"));
    Ok(())
}

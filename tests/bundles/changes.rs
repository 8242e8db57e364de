use anyhow::{Context, Result};
use costatus_devcluster::Status;

use super::{config_map, holds, shows};
use crate::support::{AGENT, Scene, VALID};

fn token(status: &Status) -> Result<String> {
    let mut words = status.message("Degraded").split_whitespace();
    Ok(words
        .find(|word| word.starts_with("costatus.dev/allow-unsafe-change="))
        .context("no token")?
        .to_owned())
}

#[tokio::test]
async fn an_unsafe_change_is_refused_until_its_token_allows_it_once() -> Result<()> {
    let scene = Scene::new("unsafe").await?;
    scene.write("b/map.yaml.j2", &config_map("map", "{{ cluster.clusterNetwork[0].cidr }}"))?;
    scene.network(VALID).await?;
    let mut operator = scene.operator().await?;
    scene.config("clusterConfig: {name: NAME}, bundle: {name: b}").await?;
    holds(&scene, "map", VALID).await?;

    scene.network("10.64.0.0/14").await?;
    let refused = scene.degraded("UnsafeChange").await?;
    assert!(
        refused
            .message("Degraded")
            .contains("clusterNetwork[0].cidr: can't change from 10.128.0.0/14 to 10.64.0.0/14"),
        "{refused}"
    );
    operator.restart().await?;
    scene.kubectl("delete configmap map").await?;
    holds(&scene, "map", VALID).await?;

    scene.kubectl(&format!("annotate opc NAME {}", token(&refused)?)).await?;
    holds(&scene, "map", "10.64.0.0/14").await?;
    scene.healthy().await?;
    scene.network(VALID).await?;
    let back = scene.degraded("UnsafeChange").await?;
    assert_ne!(token(&back)?, token(&refused)?);

    Ok(())
}

#[tokio::test]
async fn dropping_the_bundle_for_a_while_gets_no_unsafe_change_through() -> Result<()> {
    let scene = Scene::new("detour").await?;
    scene.write("b/map.yaml.j2", &config_map("map", "{{ cluster.clusterNetwork[0].cidr }}"))?;
    scene.network("10.64.0.0/14").await?;
    let _operator = scene.operator().await?;
    scene.config("clusterConfig: {name: NAME}, bundle: {name: b}").await?;
    scene.healthy().await?;
    scene.network(VALID).await?;
    scene.degraded("UnsafeChange").await?;

    // The workload does not exist, so the bundle's objects are not pruned meanwhile.

    scene.config(AGENT).await?;
    assert!(scene.observed().await?.is_not("Degraded"));
    scene.config("clusterConfig: {name: NAME}, bundle: {name: b}").await?;
    scene.degraded("UnsafeChange").await?;
    holds(&scene, "map", "10.64.0.0/14").await
}

#[tokio::test]
async fn every_safe_network_change_is_applied_and_every_unsafe_one_is_not() -> Result<()> {
    let scene = Scene::new("ranges").await?;
    scene.write(
        "b/map.yaml.j2",
        &config_map("map", "{{ cluster.clusterNetwork | map(attribute='cidr') | join(' ') }}"),
    )?;
    let network = async |type_: &str, pods: &[(&str, u8)], services: &str| {
        let pods: Vec<_> =
            pods.iter().map(|(cidr, host)| format!("{{cidr: '{cidr}', hostPrefix: {host}}}")).collect();
        let spec = format!(
            "networkType: {type_}, clusterNetwork: [{}], serviceNetwork: [{services}]",
            pods.join(",")
        );
        scene.apply(&format!("{{apiVersion: config.openshift.io/v1, kind: Network, metadata: {{name: NAME}}, spec: {{{spec}}}}}")).await
    };
    let (first, second, wide, services) =
        (("10.0.0.0/14", 23), ("10.64.0.0/14", 23), ("10.0.0.0/13", 23), "172.30.0.0/16");
    let _operator = scene.operator().await?;
    scene.config("clusterConfig: {name: NAME}, bundle: {name: b}").await?;
    for (pods, services) in [
        (&[first, second][..], services),
        (&[first, second, ("fd01::/48", 64)], "172.30.0.0/16, 'fd02::/112'"),
        (&[first, second], services),
        (&[wide, second], services),
    ] {
        network("A", pods, services).await?;
        holds(&scene, "map", &pods.iter().map(|(cidr, _)| *cidr).collect::<Vec<_>>().join(" ")).await?;
    }
    for (type_, pods, services, named) in [
        ("B", &[wide, second][..], services, "networkType"),
        ("A", &[wide, second], "172.31.0.0/16", "serviceNetwork"),
        ("A", &[("10.0.0.0/13", 24), second], services, "clusterNetwork[0].hostPrefix"),
        ("A", &[wide, ("10.96.0.0/14", 23)], services, "to 10.96.0.0/14"),
        ("A", &[first, second], services, "to 10.0.0.0/14"),
        ("A", &[wide, second, ("10.96.0.0/14", 23)], services, "10.96.0.0/14]"),
        ("A", &[wide], services, "to [10.0.0.0/13]"),
    ] {
        network(type_, pods, services).await?;
        scene
            .until(named, |status| {
                status.reason("Degraded") == "UnsafeChange" && status.message("Degraded").contains(named)
            })
            .await?;
    }
    holds(&scene, "map", "10.0.0.0/13 10.64.0.0/14").await
}

#[tokio::test]
async fn a_change_of_an_immutable_value_is_refused() -> Result<()> {
    let scene = Scene::new("immutable").await?;
    scene.write("b/bundle.yaml", "defaults: {port: 1}\nimmutable: [port]")?;
    scene.write("b/map.yaml.j2", &config_map("map", "{{ values.port }}"))?;
    let _operator = scene.operator().await?;
    scene.config("bundle: {name: b}").await?;
    scene.healthy().await?;
    scene.config("bundle: {name: b, values: {port: 2}}").await?;
    assert!(
        scene
            .degraded("UnsafeChange")
            .await?
            .message("Degraded")
            .contains("spec.bundle.values.port: is immutable")
    );
    holds(&scene, "map", "1").await
}

#[tokio::test]
async fn a_secrets_data_is_in_no_record_event_log_or_status() -> Result<()> {
    let scene = Scene::new("hush").await?;
    scene.write("b/bundle.yaml", "defaults: {port: 1, type: Opaque, token: hunter9}\nimmutable: [port]")?;
    let secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: s, namespace: NAME}\ntype: {{ values.type }}\nstringData:\n  key: {{ values.password }}\n  auth: _auth={{ (values.token ~ ':') | b64encode }}\n";
    scene.write("b/secret.yaml.j2", &format!("{{% if values.type != 'None' %}}\n{secret}{{% endif %}}\n"))?;
    let config = |values: &str| format!("timeouts: {{error: 1s}}, bundle: {{name: b, values: {{{values}}}}}");
    let mut operator = scene.operator().await?;
    scene.config(&config("password: hunter2")).await?;
    scene.healthy().await?;

    scene.config(&config("password: hunter2, port: 2")).await?;
    scene.degraded("UnsafeChange").await?;
    operator.restart().await?;
    scene.kubectl("delete secret s").await?;
    shows(&scene, "get secret s --ignore-not-found -o jsonpath={.data.key}", "aHVudGVyMg==").await?;
    // Now nothing has the accepted password any more.
    operator.kill();
    scene.config(&config("password: hunter3, port: 2")).await?;
    operator.restart().await?;
    scene
        .until("the suspension", |status| status.message("Degraded").contains("repair is suspended"))
        .await?;
    scene.config(&config("password: hunter3, type: kubernetes.io/dockerconfigjson")).await?;
    scene.degraded("ApplyError").await?;

    let read_record = || scene.kubectl("-n NAME-operator get configmap applied-NAME -o yaml");
    let mut record = read_record().await?;
    scene.config(&config("password: hunter3, type: None")).await?;
    scene.observed().await?;
    record += &read_record().await?;
    let events =
        scene.kubectl("-n default get events --field-selector involvedObject.name=NAME -o yaml").await?;
    let told = format!("{record}{events}{}{:?}", operator.logs(), scene.history.since(0));
    assert!(
        told.contains("spec.bundle.values.password")
            && !told.contains("hunter")
            && !told.contains("aHVudGVy"),
        "{told}"
    );
    Ok(())
}

use anyhow::Result;
use costatus_devcluster::Status;

use super::{config_map, holds, shows, token_in};
use crate::support::{AGENT, TestEnv, VALID};

fn token(status: &Status) -> Result<String> {
    token_in(status.message("Degraded"))
}

#[tokio::test]
async fn an_unsafe_change_is_refused_until_its_token_allows_it_once() -> Result<()> {
    let env = TestEnv::new("unsafe").await?;
    env.write("b/map.yaml.j2", &config_map("map", "{{ cluster.clusterNetwork[0].cidr }}"))?;
    env.network(VALID).await?;
    let mut operator = env.operator().await?;
    env.config("clusterConfig: {name: NAME}, bundle: {name: b}").await?;
    holds(&env, "map", VALID).await?;

    env.network("10.64.0.0/14").await?;
    let refused = env.degraded("UnsafeChange").await?;
    assert!(
        refused
            .message("Degraded")
            .contains("clusterNetwork[0].cidr: can't change from 10.128.0.0/14 to 10.64.0.0/14"),
        "{refused}"
    );
    operator.restart().await?;
    env.kubectl("delete configmap map").await?;
    holds(&env, "map", VALID).await?;

    env.kubectl(&format!("annotate opc NAME {}", token(&refused)?)).await?;
    holds(&env, "map", "10.64.0.0/14").await?;
    env.healthy().await?;
    env.network(VALID).await?;
    let back = env.degraded("UnsafeChange").await?;
    assert_ne!(token(&back)?, token(&refused)?);

    Ok(())
}

#[tokio::test]
async fn dropping_the_bundle_for_a_while_gets_no_unsafe_change_through() -> Result<()> {
    let env = TestEnv::new("detour").await?;
    env.write("b/map.yaml.j2", &config_map("map", "{{ cluster.clusterNetwork[0].cidr }}"))?;
    env.network("10.64.0.0/14").await?;
    let _operator = env.operator().await?;
    env.config("clusterConfig: {name: NAME}, bundle: {name: b}").await?;
    env.healthy().await?;
    env.network(VALID).await?;
    env.degraded("UnsafeChange").await?;

    // The workload does not exist, so the bundle's objects are not pruned meanwhile.

    env.config(AGENT).await?;
    assert!(env.observed().await?.is_not("Degraded"));
    env.config("clusterConfig: {name: NAME}, bundle: {name: b}").await?;
    env.degraded("UnsafeChange").await?;
    holds(&env, "map", "10.64.0.0/14").await
}

#[tokio::test]
async fn every_safe_network_change_is_applied_and_every_unsafe_one_is_not() -> Result<()> {
    let env = TestEnv::new("ranges").await?;
    env.write(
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
        env.apply(&format!("{{apiVersion: config.openshift.io/v1, kind: Network, metadata: {{name: NAME}}, spec: {{{spec}}}}}")).await
    };
    let (first, second, wide, services) =
        (("10.0.0.0/14", 23), ("10.64.0.0/14", 23), ("10.0.0.0/13", 23), "172.30.0.0/16");
    let _operator = env.operator().await?;
    env.config("clusterConfig: {name: NAME}, bundle: {name: b}").await?;
    for (pods, services) in [
        (&[first, second][..], services),
        (&[first, second, ("fd01::/48", 64)], "172.30.0.0/16, 'fd02::/112'"),
        (&[first, second], services),
        (&[wide, second], services),
    ] {
        network("A", pods, services).await?;
        holds(&env, "map", &pods.iter().map(|(cidr, _)| *cidr).collect::<Vec<_>>().join(" ")).await?;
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
        env.until(named, |status| {
            status.reason("Degraded") == "UnsafeChange" && status.message("Degraded").contains(named)
        })
        .await?;
    }
    holds(&env, "map", "10.0.0.0/13 10.64.0.0/14").await
}

#[tokio::test]
async fn a_change_of_an_immutable_value_is_refused() -> Result<()> {
    let env = TestEnv::new("immutable").await?;
    env.write("b/bundle.yaml", "defaults: {port: 1}\nimmutable: [port]")?;
    env.write("b/map.yaml.j2", &config_map("map", "{{ values.port }}"))?;
    let _operator = env.operator().await?;
    env.config("bundle: {name: b}").await?;
    env.healthy().await?;
    env.config("bundle: {name: b, values: {port: 2}}").await?;
    assert!(
        env.degraded("UnsafeChange")
            .await?
            .message("Degraded")
            .contains("spec.bundle.values.port: is immutable")
    );
    holds(&env, "map", "1").await
}

#[tokio::test]
async fn a_secrets_data_is_in_no_record_event_log_or_status() -> Result<()> {
    let env = TestEnv::new("hush").await?;
    env.write("b/bundle.yaml", "defaults: {port: 1, type: Opaque, token: hunter9}\nimmutable: [port]")?;
    let secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: s, namespace: NAME}\ntype: {{ values.type }}\nstringData:\n  key: {{ values.password }}\n  auth: _auth={{ (values.token ~ ':') | b64encode }}\n";
    env.write("b/secret.yaml.j2", &format!("{{% if values.type != 'None' %}}\n{secret}{{% endif %}}\n"))?;
    let config = |values: &str| format!("timeouts: {{error: 1s}}, bundle: {{name: b, values: {{{values}}}}}");
    let mut operator = env.operator().await?;
    env.config(&config("password: hunter2")).await?;
    env.healthy().await?;

    env.config(&config("password: hunter2, port: 2")).await?;
    env.degraded("UnsafeChange").await?;
    operator.restart().await?;
    env.kubectl("delete secret s").await?;
    shows(&env, "get secret s --ignore-not-found -o jsonpath={.data.key}", "aHVudGVyMg==").await?;
    // Now nothing has the accepted password any more.
    operator.kill();
    env.config(&config("password: hunter3, port: 2")).await?;
    operator.restart().await?;
    env.until("the suspension", |status| status.message("Degraded").contains("repair is suspended")).await?;
    env.config(&config("password: hunter3, type: kubernetes.io/dockerconfigjson")).await?;
    env.degraded("ApplyError").await?;

    let read_record = || env.kubectl("-n NAME-operator get configmap applied-NAME -o yaml");
    let mut record = read_record().await?;
    env.config(&config("password: hunter3, type: None")).await?;
    env.observed().await?;
    record += &read_record().await?;
    let events =
        env.kubectl("-n default get events --field-selector involvedObject.name=NAME -o yaml").await?;
    let visible = format!("{record}{events}{}{:?}", operator.logs(), env.history.since(0));
    assert!(
        visible.contains("spec.bundle.values.password")
            && !visible.contains("hunter")
            && !visible.contains("aHVudGVy"),
        "{visible}"
    );
    Ok(())
}

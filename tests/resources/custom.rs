//! Custom resources that a config names.

use anyhow::Result;
use serde_json::json;

use super::{QUEUE, create_queues, fails, mentions, queue, reaches, set_condition, set_status};
use crate::support::{TestEnv, timers};

#[tokio::test]
async fn a_failed_resource_is_named_holds_the_version_and_outlasts_a_restart() -> Result<()> {
    let env = TestEnv::new("res-failed").await?;
    create_queues(&env, &["a"]).await?;
    let mut operator = env.operator().await?;
    env.config(&format!("version: '1', {QUEUE}")).await?;
    reaches(&env, "1").await?;

    set_condition(&env, "a", "Ready", "False", "Jammed").await?;
    env.until("a timer", |status| timers(status, "Resources").is_ok_and(|all| all.len() == 1)).await?;
    let waited = env.costatus("wait NAME --timeout 1s").await?;
    assert!(waited.code != Some(0) && waited.stderr.contains("Jammed"), "{waited:?}");
    env.config(&format!("version: '2', timeouts: {{error: 1s}}, {QUEUE}")).await?;
    let words = "Resources: Queue NAME/a has failed: condition Ready is False (Jammed): its-own-words";
    assert_eq!(fails(&env, "ResourceFailed", words).await?.version(), Some("1"));
    assert!(env.costatus("status NAME").await?.stdout.contains("Degraded (ResourceFailed)"));
    let series = env.fill(r#"costatus_source_degraded{name="NAME",source="Resources"} 1"#);
    assert!(operator.metrics().await?.contains(&series));

    let mark = env.history.mark();
    operator.restart().await?;
    env.config(&format!("version: '3', timeouts: {{error: 1s}}, {QUEUE}")).await?;
    env.observed().await?;
    env.always(mark, "Degraded", |status| status.is("Degraded") && status.version() == Some("1")).await?;
    set_condition(&env, "a", "Ready", "True", "Done").await?;
    reaches(&env, "3").await.map(drop)
}

#[tokio::test]
async fn an_unknown_resource_gives_an_entry_to_paste_and_health_entries_decide() -> Result<()> {
    let env = TestEnv::new("res-unknown").await?;
    create_queues(&env, &[]).await?;
    env.apply(&queue("a", "{}")).await?;
    set_status(&env, "a", &json!({"mode": "Closed", "note": "for-repairs"})).await?;
    let _operator = env.operator().await?;
    let spec = format!("version: '1', timeouts: {{error: 1s, rollout: 2s}}, {QUEUE}");
    env.config(&spec).await?;
    let status = fails(&env, "ResourceUnknown", "Queue NAME/a shows no sign").await?;
    assert!(status.is_not("Available"));
    let message = status.message("Degraded");
    let entry = message.find('{').zip(message.find('}')).map_or("", |(from, to)| &message[from..=to]);
    env.config(&format!("{spec}, health: [{entry}]")).await?;
    reaches(&env, "1").await?;

    let tests =
        "ready: [{field: status.mode, in: [Open]}], failed: [{condition: Jammed}], messageField: status.note";
    env.config(&format!("{spec}, health: [{{group: NAME.example.com, {tests}}}]")).await?;
    fails(&env, "ResourceStuck", "for-repairs").await?;
    set_condition(&env, "a", "Jammed", "True", "Full").await?;
    fails(&env, "ResourceFailed", "Jammed").await?;
    set_status(&env, "a", &json!({"mode": "Open", "conditions": []})).await?;
    env.healthy().await?;

    env.config(&format!(
        "{spec}, health: [{{group: NAME.example.com, ready: [{{field: 'a..b', exists: true}}]}}]"
    ))
    .await?;
    fails(&env, "InvalidOperatorConfig", "spec.health[0].ready[0].field").await?;
    env.config(&format!(
        "{spec}, health: [{{group: NAME.example.com, ready: [{{condition: A}}], faild: []}}]"
    ))
    .await?;
    fails(&env, "InvalidOperatorConfig", "spec.health[0].faild: there is no such field").await.map(drop)
}

#[tokio::test]
async fn a_selector_needs_its_min_count_and_a_new_member_is_progressing() -> Result<()> {
    let env = TestEnv::new("res-count").await?;
    create_queues(&env, &["a", "b", "c"]).await?;
    let _operator = env.operator().await?;
    // With no namespace, it matches in all of them.
    let selector =
        "apiVersion: NAME.example.com/v1, kind: Queue, selector: {matchLabels: {app: queue}}, minCount: 3";
    env.config(&format!("timeouts: {{error: 1s}}, resources: [{{{selector}}}]")).await?;
    env.healthy().await?;
    env.kubectl("delete queues.NAME.example.com b").await?;
    fails(&env, "ResourceMissing", "Queue [app=queue] matches 2 of the 3 objects").await?;
    env.apply(&queue("d", "{}")).await?;
    set_condition(&env, "d", "Ready", "False", "Pending").await?;
    assert!(mentions(&env, "Queue NAME/d is not ready").await?.is("Progressing"));
    set_condition(&env, "d", "Ready", "True", "Done").await?;
    env.healthy().await.map(drop)
}

#[tokio::test]
async fn configs_share_a_watch_and_a_changing_status_with_one_verdict_costs_no_request() -> Result<()> {
    let env = TestEnv::new("res-quiet").await?;
    create_queues(&env, &["a", "b"]).await?;
    let start = env.cluster.audit_mark().await?;
    let _operator = env.operator().await?;
    env.config(QUEUE).await?;
    env.config_named("NAME-b", &QUEUE.replace("name: a", "name: b")).await?;
    env.config_status("NAME-b", |_| true).await?;
    env.healthy().await?;
    for beat in 0..10 {
        set_status(&env, "a", &json!({"beat": beat})).await?;
    }
    // The watch is in order, so the operator has seen every beat once it has seen this.
    set_condition(&env, "a", "Ready", "False", "Jammed").await?;
    env.until("a timer", |status| timers(status, "Resources").is_ok_and(|all| all.len() == 1)).await?;
    let requests = env.requests(start).await?;
    let lists = requests.iter().filter(|request| request.resource == "queues" && request.verb != "watch");
    assert_eq!(lists.count(), 1, "{requests:?}");
    let healthy =
        env.history.since(0).into_iter().filter(|status| {
            status.is_healthy() && timers(status, "Resources").is_ok_and(|all| all.is_empty())
        });
    assert_eq!(healthy.count(), 1);
    Ok(())
}

#[tokio::test]
async fn a_program_that_reports_as_resources_keeps_its_findings() -> Result<()> {
    let env = TestEnv::new("res-namesake").await?;
    create_queues(&env, &["a"]).await?;
    let _operator = env.operator().await?;
    env.config(&format!("timeouts: {{error: 1s}}, {QUEUE}")).await?;
    env.healthy().await?;
    env.costatus("condition set operatorconfig/NAME ResourcesDegraded=True --reason Quota --message theirs")
        .await?
        .ok()?;
    fails(&env, "Quota", "Resources: theirs").await?;
    set_condition(&env, "a", "Ready", "False", "Jammed").await?;
    fails(&env, "Quota", "Queue NAME/a has failed").await?;
    set_condition(&env, "a", "Ready", "True", "Done").await?;
    env.until("only theirs", |status| status.message("Degraded") == "Resources: theirs").await?;
    env.costatus("condition set operatorconfig/NAME ResourcesDegraded=False --reason Fine").await?.ok()?;
    env.healthy().await.map(drop)
}

#[tokio::test]
async fn a_secret_is_read_by_its_metadata_alone() -> Result<()> {
    let env = TestEnv::new("res-secret").await?;
    let annotations = "annotations: {note: hunter2}";
    env.apply(&format!(
        "{{apiVersion: v1, kind: Secret, metadata: {{name: s, namespace: NAME, {annotations}}}, stringData: {{key: hunter2}}}}"
    ))
    .await?;
    let operator = env.operator().await?;
    let spec = "timeouts: {error: 1s}, resources: [{apiVersion: v1, kind: Secret, namespace: NAME, name: s}]";
    env.config(&format!("{spec}, health: [{{group: '', kind: Secret, ignore: true}}]")).await?;
    env.healthy().await?;
    // An entry for the whole group would find the key, if it reached the Secret.
    env.config(&format!("{spec}, health: [{{group: '', ready: [{{field: data.key, exists: true}}], messageField: metadata.annotations.note}}]"))
        .await?;
    fails(&env, "ResourceUnknown", "Secret NAME/s").await?;
    env.kubectl("delete secret s").await?;
    fails(&env, "ResourceMissing", "Secret NAME/s does not exist").await?;
    env.always(0, "discreet", |status| !format!("{status:?}").contains("hunter2")).await?;
    assert!(!operator.logs().contains("hunter2"));
    Ok(())
}

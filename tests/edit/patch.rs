use anyhow::Result;
use serde_json::json;

use super::{Session, healthy};

async fn merge(s: &mut Session, object: &str, patch: &str) -> Result<()> {
    s.run_with(&format!("patch {object} -p"), Some(patch), "").await.map(drop)
}

#[tokio::test]
async fn both_kinds_of_patch_keep_conditions_a_map_by_type() -> Result<()> {
    let mut s = Session::start("edit-patch").await?;
    s.widget("a", json!({"phase": "Up", "conditions": [healthy("Ready"), healthy("Other")]})).await?;

    let patch = "status: {phase: null, count: 0, conditions: [{type: Ready, status: false, reason: Forced}]}";
    for object in ["widget/a --dry-run", "widget/a", "widget/a"] {
        merge(&mut s, object, patch).await?;
    }
    let append =
        r#"[{"op": "add", "path": "/status/conditions/-", "value": {"type": "Ready", "status": "Unknown"}}]"#;
    for _ in 0..2 {
        s.run_with("patch widget/a --type json -p", Some(append), "").await?;
    }
    s.run_with("patch widget/a --type json -p", Some("[{op: test, path: /status/count, value: 1}]"), "")
        .await?;

    let status = s.get("Widget", "a").await?["status"].take();
    assert_eq!((status.get("phase"), &status["count"]), (None, &json!(0)));
    assert_eq!(status["conditions"].as_array().map(Vec::len), Some(2));
    assert_eq!(
        (&status["conditions"][0]["status"], &status["conditions"][1]),
        (&json!("Unknown"), &healthy("Other"))
    );
    assert_transcript!(s);
    Ok(())
}

#[tokio::test]
async fn a_field_that_the_server_prunes_refuses_or_keeps_is_named() -> Result<()> {
    let mut s = Session::start("edit-pruned").await?;
    s.widget("a", json!({"phase": "Up"})).await?;
    merge(&mut s, "widget/a", "status: {phase: Down, colour: red, zero: 0}").await?;
    merge(&mut s, "widget/a", "status: {count: many}").await?;
    assert_eq!(s.get("Widget", "a").await?["status"], json!({"phase": "Up"}));

    s.put("Sprocket", "a", 1).await?;
    for patch in ["status: {mode: Manual}", "status: {mode: null}", "status: {mode: null}"] {
        merge(&mut s, "sprocket/a", patch).await?;
    }
    assert_transcript!(s);
    Ok(())
}

#[tokio::test]
async fn built_in_kinds_may_respell_values_but_never_echo_a_secret() -> Result<()> {
    let mut s = Session::start("edit-built-in").await?;
    let objects = "
apiVersion: v1
kind: Service
metadata: {name: a, namespace: edit-built-in}
spec: {type: ExternalName, externalName: example.invalid}
---
apiVersion: v1
kind: Secret
metadata: {name: a, namespace: edit-built-in}
stringData: {password: hunter2}";
    s.cluster.apply(objects).await?;
    let respelled = "status: {conditions: [{type: A, status: true, reason: R, message: m, observedGeneration: 0, \
        lastTransitionTime: '2001-01-01T02:00:00+02:00'}]}";
    merge(&mut s, "svc/a --dry-run", respelled).await?;
    merge(&mut s, "svc/a", "status: {conditions: [{type: A, status: true, observedGeneration: x}]}").await?;
    merge(&mut s, "secret/a", "status: {phase: Up}").await?;
    assert_transcript!(s);
    Ok(())
}

#[tokio::test]
async fn nothing_outside_the_status_is_ever_written() -> Result<()> {
    let mut s = Session::start("edit-outside").await?;
    s.put("Gadget", "a", 1).await?;
    let start = s.get("Gadget", "a").await?;
    for patch in ["{status: {a: 1}, spec: {size: 2}}", "{\"status\": {", "[]", "status: Up"] {
        merge(&mut s, "gadget/a", patch).await?;
    }
    let steal = "[{op: move, from: /spec/size, path: /status/size}]";
    s.run_with("patch gadget/a --type json -p", Some(steal), "").await?;
    assert_eq!(s.get("Gadget", "a").await?, start);
    assert_transcript!(s);
    Ok(())
}

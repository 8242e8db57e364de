use anyhow::Result;
use base64::Engine;
use costatus_devcluster::Identity;
use futures::future::try_join_all;
use k8s_openapi::api::certificates::v1::CertificateSigningRequest;
use kube::Api;
use serde_json::{Value, json};

use super::{LONG_AGO, Session, healthy};

#[tokio::test]
async fn a_condition_is_set_once_and_removed_once() -> Result<()> {
    let mut s = Session::start("edit-set").await?;
    s.widget("a", json!({"phase": "Up", "conditions": [healthy("Ready"), healthy("Other")]})).await?;
    let start = s.get("Widget", "a").await?;

    s.run("condition set wdg/a Ready=false --reason Forced --dry-run").await?;
    s.run("condition set Widget/a ready=TRUE").await?;
    assert_eq!(s.get("Widget", "a").await?, start);

    s.run("condition set widgets.edit.example.com/a Ready=True --message reworded").await?;
    assert_eq!(s.get("Widget", "a").await?["status"]["conditions"][0]["lastTransitionTime"], LONG_AGO);

    s.run("condition set widget/a Ready=False -o json").await?;
    let set = s.get("Widget", "a").await?;
    let moved = &set["status"]["conditions"][0]["lastTransitionTime"];
    assert!(moved.is_string() && moved != LONG_AGO, "{moved}");
    s.run("condition set widget/a Ready=False").await?;
    assert_eq!(s.get("Widget", "a").await?, set);

    s.run("condition remove widget/a Ready").await?;
    s.run("condition remove widget/a Ready -o yaml").await?;
    let end = s.get("Widget", "a").await?;
    assert_eq!(end["status"], json!({"phase": "Up", "conditions": [healthy("Other")]}));
    assert_eq!((&end["spec"], &end["metadata"]["generation"]), (&start["spec"], &json!(1)));
    assert_transcript!(s);
    Ok(())
}

#[tokio::test]
async fn twenty_concurrent_writers_all_land() -> Result<()> {
    let s = &Session::start("edit-concurrent").await?;
    s.put("Widget", "a", 1).await?;
    let names: Vec<_> = (10..30).map(|number| format!("Type{number}")).collect();
    try_join_all(names.iter().map(|name| async move {
        s.quietly(&["condition", "set", "widget/a", &format!("{name}=True")], "").await?.ok()
    }))
    .await?;

    let widget = s.get("Widget", "a").await?;
    let conditions = widget["status"]["conditions"].as_array().into_iter().flatten();
    let mut found: Vec<_> = conditions.filter_map(|condition| condition["type"].as_str()).collect();
    found.sort_unstable();
    assert_eq!(found, names);
    Ok(())
}

#[tokio::test]
async fn a_kind_with_no_status_subresource_is_written_through_the_object() -> Result<()> {
    let mut s = Session::start("edit-plain").await?;
    s.put("Gadget", "a", 1).await?;
    s.run("condition set gadget/a Ready=unknown").await?;
    s.run("condition set gadget/a Ready=Unknown").await?;
    let gadget = s.get("Gadget", "a").await?;
    assert_eq!(gadget["status"]["conditions"][0]["status"], "Unknown");
    assert_eq!(gadget["spec"], json!({"size": 1}));
    assert_transcript!(s);
    Ok(())
}

#[tokio::test]
async fn only_a_field_that_the_user_gave_can_be_missing_from_the_schema() -> Result<()> {
    let mut s = Session::start("edit-terse").await?;
    s.put("Sprocket", "a", 1).await?;
    s.run("condition set sprocket/a Ready=True").await?;
    s.run("condition set sprocket/a Ready=False --reason Forced").await?;
    assert_eq!(
        s.get("Sprocket", "a").await?["status"]["conditions"],
        json!([{"type": "Ready", "status": "True"}])
    );
    assert_transcript!(s);
    Ok(())
}

#[tokio::test]
async fn a_signing_request_is_decided_through_its_approval_endpoint() -> Result<()> {
    let mut s = Session::start("edit-csr").await?;
    let key = rcgen::KeyPair::generate()?;
    let request = rcgen::CertificateParams::default().serialize_request(&key)?.pem()?;
    let certificate = rcgen::CertificateParams::default().self_signed(&key)?.pem();
    let encode = |text| base64::engine::general_purpose::STANDARD.encode(text);
    let spec =
        json!({"request": encode(request), "signerName": "example.com/edit", "usages": ["client auth"]});
    let manifest = |name: &str| {
        json!({"apiVersion": "certificates.k8s.io/v1", "kind": "CertificateSigningRequest",
            "metadata": {"name": name}, "spec": spec})
    };
    for name in ["edit-a", "edit-b"] {
        s.cluster.apply(&manifest(name).to_string()).await?;
    }
    let api = Api::<CertificateSigningRequest>::all(s.cluster.client()?);
    let status = async |name| anyhow::Ok(serde_json::to_value(api.get(name).await?.status)?);

    s.run("condition set csr/edit-a approved=true --reason Checked --dry-run").await?;
    assert_eq!(status("edit-a").await?, json!({}));
    s.run("condition set csr/edit-a Approved=true --reason Checked").await?;
    s.run("condition set csr/edit-a Approved=true --reason Checked").await?;
    s.run("condition set csr/edit-a Denied=true").await?;
    s.run("condition remove csr/edit-a Approved").await?;
    s.run("condition set csr/edit-a Audited=true").await?;
    let conditions = status("edit-a").await?["conditions"].take();
    assert_eq!(
        [&conditions[0]["type"], &conditions[1]["type"], &conditions[2]],
        [&json!("Approved"), &json!("Audited"), &Value::Null]
    );

    // An approval and a certificate together need both endpoints.
    let mut saved = manifest("edit-b");
    saved["status"] = json!({"conditions": conditions, "certificate": encode(certificate)});
    assert!(
        s.quietly(&["restore", "-f", "-", "--dry-run"], &saved.to_string())
            .await?
            .ok()?
            .contains("+  certificate:")
    );
    assert_eq!(status("edit-b").await?, json!({}));
    for _ in 0..2 {
        s.run_with("restore -f -", None, &saved.to_string()).await?;
        assert_eq!(status("edit-b").await?, saved["status"]);
    }
    assert_transcript!(s);
    Ok(())
}

#[tokio::test]
async fn get_and_a_patch_of_the_status_are_all_the_permission_needed() -> Result<()> {
    let s = Session::start("edit-rbac").await?;
    s.put("Widget", "a", 1).await?;
    let kubeconfig = s.cluster.kubeconfig_as(&Identity::user("edit-rbac"))?.display().to_string();
    let args = ["condition", "set", "widget/a", "Ready=True", "--kubeconfig", &kubeconfig];
    let refused = s.quietly(&args, "").await?;
    assert_eq!(refused.code, Some(1));
    assert!(refused.stderr.contains("cannot get resource \"widgets\""), "{}", refused.stderr);

    let grant = "
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: editor, namespace: edit-rbac}
rules:
- {apiGroups: [edit.example.com], resources: [widgets], verbs: [get]}
- {apiGroups: [edit.example.com], resources: [widgets/status], verbs: [patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: editor, namespace: edit-rbac}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: editor}
subjects: [{kind: User, name: edit-rbac}]";
    s.cluster.apply(grant).await?;
    let set = || async { s.quietly(&args, "").await?.ok() };
    costatus_devcluster::wait_for("the grant to work", costatus_devcluster::PATIENCE, set).await?;
    assert_eq!(s.get("Widget", "a").await?["status"]["conditions"][0]["type"], "Ready");
    Ok(())
}

#[tokio::test]
async fn bad_input_says_what_is_wrong_and_writes_nothing() -> Result<()> {
    let mut s = Session::start("edit-bad").await?;
    s.put("Widget", "a", 1).await?;
    for line in [
        "condition set widgte/a Ready=True",
        "condition set widget/nobody Ready=True",
        "condition set widget/a?x Ready=True",
        "condition set widget Ready=True",
        "condition set widget/a Ready=yes",
        "condition remove widget/a Ready=True",
        "condition set widget/a Ready=True --reason not-camel -o json",
    ] {
        s.run(line).await?;
    }
    assert_eq!(s.get("Widget", "a").await?["status"], Value::Null);
    assert_transcript!(s);
    Ok(())
}

#[tokio::test]
async fn control_characters_from_the_cluster_never_reach_the_terminal() -> Result<()> {
    let s = Session::start("edit-control").await?;
    let mut condition = healthy("Ready");
    condition["message"] = "\x1b]0;title\x07\u{9b}2J\r".into();
    s.widget("a", json!({"conditions": [condition]})).await?;
    for line in [
        "condition remove widget/a Ready --dry-run",
        "condition set widget/a Ready=True -o json",
        "export wdg",
    ] {
        let printed = s.quietly(&line.split(' ').collect::<Vec<_>>(), "").await?.ok()?;
        assert!(
            printed.contains("]0;title") && !printed.contains(|c: char| c.is_control() && c != '\n'),
            "{printed:?}"
        );
    }
    Ok(())
}

use anyhow::{Result, ensure};
use costatus_devcluster::{Effect, Fault};
use futures::{StreamExt, TryStreamExt, stream};
use kube::api::{DeleteParams, ListParams, Patch, PatchParams, PostParams};
use serde_json::{Value, json};

use super::{API_VERSION, Session, healthy, relay};

fn saved(kind: &str, name: &str, status: &Value) -> String {
    json!({"apiVersion": API_VERSION, "kind": kind, "metadata": {"name": name}, "status": status}).to_string()
        + "\n"
}

#[tokio::test]
async fn the_statuses_of_a_thousand_recreated_objects_come_back() -> Result<()> {
    let s = &Session::start("edit-thousand").await?;
    let api = &s.api("Widget")?;
    let status = |n: i32| json!({"count": n, "phase": "0644", "observedGeneration": 1, "conditions": [healthy("Ready")]});
    let create_all = |with_status: bool| {
        stream::iter(0..1000).map(Ok).try_for_each_concurrent(8, move |n| async move {
            let name = format!("w{n:04}");
            api.create(&PostParams::default(), &serde_json::from_value(s.manifest("Widget", &name, 1))?)
                .await?;
            if with_status {
                api.patch_status(&name, &PatchParams::default(), &Patch::Merge(json!({"status": status(n)})))
                    .await?;
            }
            anyhow::Ok(())
        })
    };
    create_all(true).await?;
    let export = s.quietly(&["export", "widgets"], "").await?.ok()?;
    api.delete_collection(&DeleteParams::default(), &ListParams::default()).await?;
    create_all(false).await?;

    let first = s.quietly(&["restore", "-f", "-"], &export).await?.ok()?;
    assert_eq!(first.lines().last(), Some("1000 restored, 0 unchanged, 0 missing, 0 failed"));
    let found: Vec<_> =
        api.list(&ListParams::default()).await?.into_iter().map(|w| w.data["status"].clone()).collect();
    assert_eq!(found, (0..1000).map(status).collect::<Vec<_>>());

    let second: Value =
        serde_json::from_str(&s.quietly(&["restore", "-f", "-", "-o", "json"], &export).await?.ok()?)?;
    assert_eq!((&second["changed"], &second["summary"]["unchanged"]), (&json!(false), &json!(1000)));
    Ok(())
}

#[tokio::test]
async fn an_export_has_identities_and_statuses_and_no_spec() -> Result<()> {
    let mut s = Session::start("edit-export").await?;
    s.widget("edit-export-a", json!({"phase": "yes"})).await?;
    s.widget("b", json!({"count": 2})).await?;
    s.put("Widget", "c", 1).await?;
    for line in [
        "export widgets",
        "export widget/b -o json",
        "export widgets -A -l name=edit-export-a",
        "export widgets -l name=nobody",
        "export widget/nobody",
        "export widget/b -A",
    ] {
        s.run(line).await?;
    }
    assert_transcript!(s);
    Ok(())
}

#[tokio::test]
async fn a_restore_goes_on_past_what_is_missing_or_refused() -> Result<()> {
    let mut s = Session::start("edit-restore").await?;
    s.widget("a", json!({"phase": "Forced", "conditions": [healthy("Forced")]})).await?;
    s.put("Widget", "b", 1).await?;
    let mut ordinary = s.manifest("Widget", "a", 99);
    ordinary["status"] = json!({"phase": "Up", "conditions": [healthy("Ready")]});
    let file = [
        saved("Widget", "gone", &json!({"phase": "Up"})),
        saved("Unheard", "a", &json!({"phase": "Up"})),
        saved("Widget", "b", &json!({"colour": "red"})),
        s.manifest("Widget", "no-status", 1).to_string(),
        ordinary.to_string(),
    ]
    .concat();

    s.run_with("restore -f - --dry-run", None, &file).await?;
    assert_eq!(s.get("Widget", "a").await?["status"]["phase"], "Forced");
    s.run_with("restore -f -", None, &file).await?;
    s.run_with("restore -f - -o json", None, &file).await?;
    let widget = s.get("Widget", "a").await?;
    assert_eq!((&widget["status"], &widget["spec"]["size"]), (&ordinary["status"], &json!(1)));
    assert_transcript!(s);
    Ok(())
}

#[tokio::test]
async fn a_file_with_a_fault_changes_nothing() -> Result<()> {
    let mut s = Session::start("edit-faulty").await?;
    s.put("Widget", "a", 1).await?;
    let good = saved("Widget", "a", &json!({"phase": "Up"}));
    for fault in [
        "---\nkind: Widget\nstatus: [\n".to_owned(),
        "{\"kind\": \"Widget\", \"status\": {}}".to_owned(),
        good.clone(),
        saved("Widget", "../a", &json!({"phase": "Up"})),
        good.replace("\"name\"", "\"namespace\":\"other\",\"name\""),
    ] {
        s.run_with("restore -f -", None, &format!("{good}{fault}")).await?;
    }
    s.run("restore -f -").await?;
    s.run("restore -f no-such-file.yaml").await?;
    assert_eq!(s.get("Widget", "a").await?["status"], Value::Null);
    assert_transcript!(s);
    Ok(())
}

#[tokio::test]
async fn a_restored_observed_generation_never_claims_an_unseen_spec() -> Result<()> {
    let mut s = Session::start("edit-generation").await?;
    for name in ["other", "same"] {
        s.put("Widget", name, 5).await?;
        s.widget(name, json!({"observedGeneration": 2})).await?;
    }
    let export = s.quietly(&["export", "widgets"], "").await?.ok()?;
    s.api("Widget")?.delete_collection(&DeleteParams::default(), &ListParams::default()).await?;
    // `other` is at generation 2 again, with a spec that no controller has seen.
    for (name, size) in [("same", 1), ("other", 7), ("other", 8)] {
        s.put("Widget", name, size).await?;
    }
    s.run_with("restore -f -", None, &export).await?;
    assert_eq!(s.get("Widget", "same").await?["status"]["observedGeneration"], 1);
    assert_eq!(s.get("Widget", "other").await?["status"]["observedGeneration"], 0);

    // With no status subresource, the restore itself makes a new generation.
    s.put("Gadget", "a", 1).await?;
    let mut gadget = s.get("Gadget", "a").await?;
    gadget["status"] = json!({"observedGeneration": 1});
    for _ in 0..2 {
        s.run_with("restore -f -", None, &gadget.to_string()).await?;
        let live = s.get("Gadget", "a").await?;
        assert_eq!(
            (&live["metadata"]["generation"], &live["status"]["observedGeneration"]),
            (&json!(2), &json!(2))
        );
    }
    assert_transcript!(s);
    Ok(())
}

#[tokio::test]
async fn an_object_that_changes_between_the_read_and_the_write_is_read_again() -> Result<()> {
    let s = Session::start("edit-race").await?;
    s.widget("a", json!({"phase": "Up", "observedGeneration": 1})).await?;
    let export = s.quietly(&["export", "widgets"], "").await?.ok()?;
    s.api("Widget")?.delete("a", &DeleteParams::default()).await?;
    s.put("Widget", "a", 1).await?;

    let (cluster, edited) = (s.cluster, s.manifest("Widget", "a", 2).to_string());
    let edit_first = move |write| {
        let edited = edited.clone();
        async move { if write == 0 { cluster.apply(&edited).await } else { Ok(()) } }
    };
    let kubeconfig = relay::start(cluster, edit_first).await?;
    s.quietly(&["restore", "-f", "-", "--kubeconfig", &kubeconfig], &export).await?.ok()?;

    // Only a second read can know that the spec is no longer the one that was observed.
    let widget = s.get("Widget", "a").await?;
    assert_eq!(widget["spec"]["size"], 2);
    assert_eq!(widget["status"], json!({"phase": "Up", "observedGeneration": 0}));
    Ok(())
}

#[tokio::test]
async fn a_lost_connection_ends_with_a_summary_of_what_is_unknown() -> Result<()> {
    let s = Session::start("edit-lost").await?;
    s.widget("a", json!({"phase": "Up"})).await?;
    s.put("Widget", "b", 1).await?;
    let cut = |write| async move {
        ensure!(write > 0, "cut");
        Ok(())
    };
    let kubeconfig = relay::start(s.cluster, cut).await?;
    let file = ["a", "b"].map(|name| saved("Widget", name, &json!({"phase": "Up"}))).concat();
    let output = s.quietly(&["restore", "-f", "-", "--kubeconfig", &kubeconfig], &file).await?;
    assert_eq!(output.code, Some(2));
    assert!(
        output.stdout.ends_with("0 restored, 1 unchanged, 0 missing, 0 failed, 1 unfinished\n"),
        "{output:?}"
    );
    assert!(output.stderr.starts_with("error: cannot reach the cluster"), "{output:?}");
    Ok(())
}

#[tokio::test]
async fn a_generators_empty_status_is_skipped_and_other_numbers_keep_every_digit() -> Result<()> {
    let s = Session::start("edit-stub").await?;
    s.widget("a", json!({"phase": "Up"})).await?;
    s.put("Gadget", "b", 1).await?;
    let file = saved("Widget", "a", &json!({"count": 0, "loadBalancer": {}}))
        + &saved("Gadget", "b", &json!({"extra": {"ratio": 94.527_069_555_392_23}}));
    let output = s.quietly(&["restore", "-f", "-"], &file).await?.ok()?;
    assert!(output.ends_with("1 restored, 0 unchanged, 0 missing, 0 failed, 1 with no status\n"), "{output}");
    assert_eq!(s.get("Widget", "a").await?["status"], json!({"phase": "Up"}));
    assert!(s.quietly(&["export", "gadget/b"], "").await?.ok()?.contains("94.52706955539223"));
    Ok(())
}

#[tokio::test]
async fn after_a_server_error_the_result_is_what_was_stored() -> Result<()> {
    let s = Session::start("edit-error").await?;
    s.widget("a", json!({"phase": "Up"})).await?;
    let proxy = s.cluster.proxy()?;
    let kubeconfig = proxy.kubeconfig_for("edit-error")?.display().to_string();
    let file = saved("Widget", "a", &json!({"phase": "Down"}));
    for (effect, code, printed) in
        [(Effect::Status(500), 1, "the server failed"), (Effect::LateError, 0, "1 restored")]
    {
        proxy.inject(Fault::new(effect).writes().times(1));
        let output = s.quietly(&["restore", "-f", "-", "--kubeconfig", &kubeconfig], &file).await?;
        assert!(output.code == Some(code) && format!("{output:?}").contains(printed), "{output:?}");
    }
    Ok(())
}

#[tokio::test]
async fn kubectl_reads_our_yaml_as_we_wrote_it() -> Result<()> {
    let s = Session::start("edit-kubectl").await?;
    let long = "k".repeat(2000);
    let texts = [
        "yes",
        "n",
        "0644",
        "1e3",
        "1.0",
        "null",
        "~",
        "",
        "1:30",
        "2001-01-01",
        "<<",
        "=",
        "0x1F",
        "1_000",
        "100Mi",
        "1e",
        "- a",
        "a: b",
        "a #b",
        " a ",
        "a\n",
        "a\n\n",
        "a\n---\n# b\n c",
        "\n a",
        "a\r\nb",
        "\t",
        "é😀",
        "\u{85}\u{2028}\u{feff}\x1b\0",
        "'\"\\",
        "*a",
        "!a",
        "{{ a }}",
        &long,
    ];
    let status = json!({"texts": texts.iter().map(|text| (*text, json!([text]))).collect::<Value>(), "n": [1.5, -1, 1e-9]});
    s.put("Gadget", "a", 1).await?;
    s.quietly(&["restore", "-f", "-"], &saved("Gadget", "a", &status)).await?.ok()?;

    let export = s.quietly(&["export", "gadgets"], "").await?.ok()?;
    let read =
        s.cluster.kubectl_with_stdin(&["label", "--local", "-f", "-", "a=b", "-o", "json"], &export).await?;
    assert_eq!(serde_json::from_str::<Value>(&read.ok()?)?["status"], status);
    Ok(())
}

#[tokio::test]
async fn a_restored_condition_gains_only_the_fields_that_its_schema_requires() -> Result<()> {
    let s = Session::start("edit-exact").await?;
    for kind in ["Gadget", "Widget"] {
        s.put(kind, "a", 1).await?;
        let file = saved(kind, "a", &json!({"conditions": [{"type": "Ready", "status": true}]}));
        assert!(s.quietly(&["restore", "-f", "-"], &file).await?.ok()?.contains("1 restored"));
        assert!(s.quietly(&["restore", "-f", "-"], &file).await?.ok()?.contains("1 unchanged"));
    }
    assert_eq!(
        s.get("Gadget", "a").await?["status"]["conditions"],
        json!([{"type": "Ready", "status": "True"}])
    );
    assert!(s.get("Widget", "a").await?["status"]["conditions"][0]["lastTransitionTime"].is_string());
    Ok(())
}

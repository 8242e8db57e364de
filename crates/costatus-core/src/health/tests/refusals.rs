use super::*;

/// The places of the violations, less `spec.health`.
fn refused(health: &Value) -> Vec<String> {
    let health: Vec<_> = serde_json::from_value(health.clone()).unwrap();
    let violations = Rules::new(&health).err().unwrap_or_default();
    violations.iter().map(|it| it.field.strip_prefix("spec.health").unwrap().to_owned()).collect()
}

#[test]
fn a_bad_entry_is_refused_with_its_place() {
    let tests = json!([{"condition": "Ready"}]);
    for (entry, place) in [
        (json!({"group": "example.com"}), "[0]"),
        (json!({"group": "example.com", "ready": []}), "[0]"),
        (json!({"group": "example.com/v1", "ignore": true}), "[0].group"),
        (json!({"group": "core", "ignore": true}), "[0].group"),
        (json!({"group": "", "kind": "", "ignore": true}), "[0].kind"),
        (json!({"group": "", "kind": "service", "ignore": true}), "[0].kind"),
        (json!({"group": "", "kind": "*", "ignore": true}), "[0].kind"),
        (json!({"group": "apps", "kind": "Deployment", "ignore": true}), "[0].kind"),
        (json!({"group": "apps", "kind": "DaemonSet", "ready": tests}), "[0].kind"),
        (json!({"group": "apps", "kind": "StatefulSet", "failed": tests}), "[0].kind"),
        (json!({"group": "example.com", "ignore": true, "failed": tests}), "[0].ignore"),
        (json!({"group": "", "kind": "Secret", "ready": tests}), "[0]"),
        (json!({"group": "", "kind": "Secret", "messageField": "data.a"}), "[0]"),
        (json!({"group": "example.com", "messageField": "a..b"}), "[0].messageField"),
    ] {
        assert_eq!(refused(&json!([entry])), [place], "{entry}");
    }
}

#[test]
fn a_bad_test_is_refused_with_its_place() {
    for (test, field) in [
        (json!({}), ""),
        (json!({"condition": "A", "field": "a"}), ""),
        (json!({"condition": "A", "exists": true}), ""),
        (json!({"condition": ""}), ".condition"),
        (json!({"condition": "A", "status": "Yes"}), ".status"),
        (json!({"condition": "A", "reasons": []}), ".reasons"),
        (json!({"field": "a"}), ""),
        (json!({"field": "a", "in": [1], "status": "True"}), ""),
        (json!({"field": "a", "in": [1], "exists": true}), ""),
        (json!({"field": "a", "in": []}), ".in"),
        (json!({"field": "a", "notIn": []}), ".notIn"),
        (json!({"field": "a", "equalsField": "."}), ".equalsField"),
    ] {
        let health = json!([{"group": "", "failed": [{"condition": "A"}, test]}]);
        assert_eq!(refused(&health), [format!("[0].failed[1]{field}")], "{test}");
    }
}

#[test]
fn a_path_is_keys_joined_by_dots() {
    let refusals = |path: &str| refused(&json!([{"group": "", "ready": [{"field": path, "exists": true}]}]));
    for path in ["a", "a.b_c.d-e", r#"a["b.c/d"]"#, r#"a["b c"].d"#, r#"["a"]["b"]"#] {
        assert_eq!(refusals(path), [""; 0], "{path}");
    }
    let long = ["a"; 17].join(".");
    for path in [
        "",
        ".a",
        "a.",
        "a..b",
        "a b",
        "a[0]",
        "a[b]",
        "a['b']",
        r#"a["b""#,
        r#"a[""]"#,
        r#"a["b"]c"#,
        "{.a}",
        "a.*",
        &long,
    ] {
        assert_eq!(refusals(path), ["[0].ready[0].field"], "{path}");
    }
}

#[test]
fn a_second_entry_for_one_kind_is_refused() {
    let (secret, core) =
        (json!({"group": "", "kind": "Secret", "ignore": true}), json!({"group": "", "ignore": true}));
    assert_eq!(refused(&json!([secret, core, secret, core])), ["[2]", "[3]"]);
}
